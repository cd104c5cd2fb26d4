"""Error over sparsity and the number of measurements: the phase transition."""

from itertools import product

import matplotlib.pyplot as plt
import numpy as np
from tqdm import tqdm

from .harness import race
from .methods import pick
from .problems import Problem, generator

N = 200
METHODS = pick("MvC", "LassoCV", "OMP-CV")


def main(run):
    rng = generator("phase", run.seed)
    shares = np.linspace(0.1, 0.9, run.pick(3, 9))
    loads = np.linspace(0.1, 0.9, run.pick(3, 9))
    errors, lost = np.empty((len(METHODS), len(loads), len(shares))), []
    for (i, load), (j, share) in tqdm(
        list(product(enumerate(loads), enumerate(shares))), "phase"
    ):
        problem = Problem(round(share * N), N, round(load * share * N), 30)
        errors[:, i, j] = list(
            race(METHODS, (problem.draw(rng) for _ in range(run.pick(3, 20))))[
                0
            ].values()
        )
        if errors[0, i, j] > errors[1:, i, j].min():
            levels = {
                name: f"{error:.1f}"
                for name, error in zip(METHODS, errors[:, i, j], strict=True)
            }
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
