"""The paper's search beside OMP, on one signal and on many."""

import numpy as np
import spams
from sklearn.linear_model import OrthogonalMatchingPursuit, orthogonal_mp_gram

from sklearn_mvcbcs import MvCBayesianPursuit

from .harness import decibels, median_times, milliseconds
from .methods import PAPER_MODE
from .problems import PAPER, PROBLEMS, draws, generator


def told(problem, draw, **options):
    """Return an estimator in paper mode that knows the hyperparameters."""
    prior = {
        "lambda1": problem.L / problem.N,
        "slab_var": problem.var,
        "noise_var": draw.noise_var,
    }
    return MvCBayesianPursuit(lmax=problem.L, **PAPER_MODE, **prior, **options)


def compare(setting, truths, calls, repeats):
    """Describe the first of two calls against the second."""
    errors = [f"{decibels(truths, call()):.1f}" for call in calls.values()]
    ours, theirs = median_times(calls, repeats).values()
    return {
        "Setting": setting,
        "Ours, ms": milliseconds(ours / (len(truths) if "signal" in setting else 1)),
        "Against": list(calls)[1],
        "Times as fast": f"{theirs / ours:.2f}",
        "Our error, dB": errors[0],
        "Theirs": errors[1],
    }


def single(run, name, count):
    problem, drawn = PROBLEMS[name], list(draws(name, count, run.seed))
    omp = OrthogonalMatchingPursuit(n_nonzero_coefs=problem.L, fit_intercept=False)
    calls = {
        label: lambda model=model: [model.fit(draw.Phi, draw.g).coef_ for draw in drawn]
        for label, model in (("ours", told(problem, drawn[0])), ("OMP, told L", omp))
    }
    return compare(
        f"One signal of {name}, K=5", [draw.w for draw in drawn], calls, run.pick(2, 9)
    )


def many(run):
    rng, repeats = generator("many", run.seed), run.pick(3, 15)
    Phi = np.asfortranarray(PAPER.make_matrix(rng))
    drawn = [PAPER.draw(rng, Phi) for _ in range(2000)]
    truths, g = np.array([d.w for d in drawn]), np.array([d.g for d in drawn]).T

    def fit(model, count=2000):
        return lambda: model.fit(Phi, g[:, :count]).coef_

    peers = {
        "spams.omp": lambda: spams.omp(g, Phi, L=PAPER.L, numThreads=1).T.toarray(),
        "orthogonal_mp_gram": lambda: (
            orthogonal_mp_gram(Phi.T @ Phi, Phi.T @ g, n_nonzero_coefs=PAPER.L).T
        ),
    }
    for K, (label, peer) in zip((1, 5), peers.items(), strict=True):
        calls = {"ours": fit(told(PAPER, drawn[0], K=K)), label: peer}
        yield compare(f"2000 targets, K={K}", truths, calls, repeats)
    for setting, count, make in (
        ("K=5", 2000, lambda n_jobs: told(PAPER, drawn[0], n_jobs=n_jobs)),
        (
            "defaults",
            run.pick(200, 2000),
            lambda n_jobs: MvCBayesianPursuit(fit_intercept=False, n_jobs=n_jobs),
        ),
    ):
        calls = {"ours": fit(make(2), count), "one core": fit(make(1), count)}
        yield compare(
            f"{count} targets, {setting}, two cores",
            truths[:count],
            calls,
            repeats // 2,
        )


def main(run):
    singles = [single(run, "paper", 50), single(run, "large", run.pick(1, 3))]
    run.table("batches", [*singles, *many(run)])
