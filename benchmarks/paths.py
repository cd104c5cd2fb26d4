"""The time of every feature, through the interface that users call."""

import numpy as np
import pandas as pd
import pywt
from scipy import fft, sparse
from scipy.sparse.linalg import LinearOperator
from sklearn.model_selection import GridSearchCV

from sklearn_mvcbcs import (
    FBMPRegressor,
    MvCBayesianPursuit,
    bayesian_pursuit,
    bayesian_pursuit_gram,
)

from .harness import decibels, median_times, milliseconds, race, timed
from .methods import pick
from .problems import Problem, generator

SHAPES = Problem(60, 170, 5, 20), Problem(700, 3100, 35, 20)
EXTREMES = (
    Problem(60, 10_000, 3, 20),
    Problem(1000, 1000, 20, 20),
    Problem(500, 2000, 120, 20),
    Problem(20, 10, 3, 20),
    Problem(3000, 200, 200, 20),
    Problem(50_000, 30, 10, 20),
    Problem(50_000, 30, 10, 20, wild_share=0.1),
)


def sampled_dct(n_rows, n_features, rng):
    rows = rng.choice(n_features, n_rows, replace=False)

    def forward(coefs):
        return fft.dct(coefs, norm="ortho", axis=0)[rows]

    def adjoint(values):
        full = np.zeros((n_features, *values.shape[1:]))
        full[rows] = values
        return fft.idct(full, norm="ortho", axis=0)

    return LinearOperator(
        (n_rows, n_features), forward, adjoint, forward, float, adjoint
    )


def calls_on(problem, rng):
    Phi, g, w, *_ = problem.draw(rng)
    M, N = Phi.shape
    noise, weights = g - Phi @ w, rng.uniform(0.5, 2, M)
    thin = sparse.csr_array(Phi * (rng.random(Phi.shape) < 20 / M))
    operator, frame = sampled_dct(M, N, rng), pd.DataFrame(Phi).add_prefix("x")
    rotated = Phi + 1j * problem.make_matrix(rng)
    targets = np.array([problem.draw(rng, Phi).g for _ in range(20)]).T
    compressible = Phi @ (rng.choice([-1, 1], N) / np.arange(1, N + 1) ** 0.8)
    wild = g + 10 * g.std() * rng.normal(size=M) * (rng.random(M) < 0.1)
    uneven = Phi @ w + noise / np.sqrt(weights)
    sums = Phi.T @ Phi, Phi.T @ g, g @ g, M
    cosines = fft.idct(Phi, norm="ortho")
    model = MvCBayesianPursuit().fit(Phi, g)
    grid = GridSearchCV(
        MvCBayesianPursuit(n_sweeps=0), {"K": [1, 5], "lmax": [5, 40]}, cv=3
    )
    return {
        "MvCBayesianPursuit.fit": lambda: MvCBayesianPursuit().fit(Phi, g),
        "FBMPRegressor.fit": lambda: FBMPRegressor().fit(Phi, g),
        "bayesian_pursuit": lambda: bayesian_pursuit(Phi, g),
        "with 10% outliers": lambda: bayesian_pursuit(Phi, wild),
        "with a compressible signal": lambda: bayesian_pursuit(Phi, compressible),
        "with pure noise": lambda: bayesian_pursuit(Phi, noise),
        "with weights": lambda: bayesian_pursuit(Phi, uneven, sample_weight=weights),
        "with a DataFrame": lambda: MvCBayesianPursuit().fit(frame, g),
        "with a sparse matrix": lambda: bayesian_pursuit(thin, thin @ w + noise / 3),
        "with an operator": lambda: bayesian_pursuit(
            operator, operator @ w + noise / 3
        ),
        "with complex data": lambda: bayesian_pursuit(rotated, rotated @ w + noise),
        "with a basis": lambda: bayesian_pursuit(cosines, g, basis="dct").signal,
        "with 20 targets": lambda: bayesian_pursuit(Phi, targets),
        "bayesian_pursuit_gram": lambda: bayesian_pursuit_gram(*sums),
        "GridSearchCV, 13 fits": lambda: grid.fit(Phi, g),
        "predict, M rows": lambda: model.predict(Phi),
        "with return_std": lambda: model.predict(Phi, return_std=True),
        "predict_interval": lambda: model.predict_interval(Phi),
        "credible_sets": model.posterior_.credible_sets,
        "1000 draws": model.posterior_.sample,
        "summary": model.posterior_.summary,
    }


def big_jobs(run, rng):
    operator, w = sampled_dct(1500, 32_768, rng), np.zeros(32_768)
    w[rng.choice(len(w), 40, replace=False)] = rng.normal(size=40)
    g = operator @ w
    posterior, seconds = timed(
        bayesian_pursuit, operator, g + rng.normal(0, g.std() / 30, 1500)
    )
    yield {
        "Job": "40 spikes in 32,768 from 1500 DCT rows, as an operator",
        "Seconds": f"{seconds:.1f}",
        "Error, dB": f"{decibels(w, posterior.coef):.1f}",
    }
    side = run.pick(128, 512)
    image = pywt.data.camera()[:side, :side].astype(float)
    blocks = image.reshape(side // 16, 16, -1, 16).swapaxes(1, 2).reshape(-1, 256)
    Phi = rng.normal(size=(90, 256))
    posterior, seconds = timed(
        lambda: bayesian_pursuit(
            Phi, Phi @ blocks.T, basis="dct", signal_shape=(16, 16)
        )
    )
    error = decibels(blocks.ravel(), posterior.signal.ravel())
    yield {
        "Job": f"A {side} x {side} photograph in blocks, from 35%",
        "Seconds": f"{seconds:.1f}",
        "Error, dB": f"{error:.1f}",
    }
    yield {
        "Job": "Its signal_std",
        "Seconds": f"{timed(lambda: posterior.signal_std)[1]:.1f}",
    }


def extremes(run, rng):
    for problem in EXTREMES:
        drawn = (problem.draw(rng) for _ in range(run.pick(1, 10)))
        errors, times = race(pick("MvC", "LassoCV"), drawn)
        yield {
            "Problem": problem.label + ", outliers" * (problem.wild_share > 0),
            "MvC, ms": milliseconds(times["MvC"]),
            "x LassoCV": f"{times['LassoCV'] / times['MvC']:.1f}",
        } | {f"{name}, dB": f"{error:.1f}" for name, error in errors.items()}


def main(run):
    rng, rows = generator("paths", run.seed), {}
    for problem in SHAPES:
        for path, seconds in median_times(
            calls_on(problem, rng), run.pick(1, 5)
        ).items():
            rows.setdefault(path, {"Path": path})[f"{problem.M} x {problem.N}, ms"] = (
                milliseconds(seconds)
            )
    run.table("paths", rows.values())
    run.table("big_jobs", big_jobs(run, rng))
    run.table("extremes", extremes(run, rng))
