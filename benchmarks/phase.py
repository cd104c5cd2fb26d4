"""Error over sparsity and the number of measurements: the phase transition."""

from itertools import product

import matplotlib.pyplot as plt
import numpy as np
from tqdm import tqdm

from sklearn_mvcbcs import MvCBayesianPursuit

from .harness import race
from .methods import coef_of, pick
from .problems import Problem, generator

N = 200
METHODS = pick("MvC", "LassoCV", "OMP-CV")
NOTABLE_LOSS = 0.3  # dB


def remedies(problem):
    return {
        "MvC, lambda1 given": coef_of(MvCBayesianPursuit, lambda1=problem.L / N),
        "MvC, 1000 sweeps": coef_of(MvCBayesianPursuit, n_sweeps=1000),
    }


def main(run):
    rng = generator("phase", run.seed)
    shares = np.linspace(0.1, 0.9, run.pick(3, 9))
    loads = np.linspace(0.1, 0.9, run.pick(3, 9))
    errors, lost = np.empty((len(METHODS), len(loads), len(shares))), []
    for (i, load), (j, share) in tqdm(
        list(product(enumerate(loads), enumerate(shares))), "phase"
    ):
        problem = Problem(round(share * N), N, round(load * share * N), 30)
        drawn = [problem.draw(rng) for _ in range(run.pick(3, 20))]
        found = race(METHODS, drawn)[0]
        errors[:, i, j] = list(found.values())
        if found["MvC"] > min(found.values()) + NOTABLE_LOSS:
            found |= race(remedies(problem), drawn)[0]
            levels = {name: f"{error:.1f}" for name, error in found.items()}
            lost.append({"M": problem.M, "L": problem.L} | levels)
    figure, axes = plt.subplots(
        1, 3, figsize=(11, 3.6), sharey=True, layout="constrained"
    )
    for ax, name, levels in zip(axes, METHODS, errors, strict=True):
        mesh = ax.pcolormesh(shares, loads, levels, vmin=-38, vmax=0, cmap="viridis_r")
        ax.set(title=name, xlabel="Measurements per feature, M / N")
    axes[0].set_ylabel("Spikes per measurement, L / M")
    figure.colorbar(mesh, ax=axes, label="Error, dB")
    run.figure("phase_transition", figure)
    run.table("phase_losses", lost or [{"Cells where a peer wins": "none"}])
