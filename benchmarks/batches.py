"""The paper's search beside OMP, on one signal and on many."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import spams
from sklearn.base import clone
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
        f"One signal of {name}, K=5", [draw.w for draw in drawn], calls, run.pick(2, 25)
    )


def many(run, truths, fit, model):
    Phi, g = fit.args
    peers = {
        "spams.omp": lambda: spams.omp(g, Phi, L=PAPER.L, numThreads=1).T.toarray(),
        "orthogonal_mp_gram": lambda: (
            orthogonal_mp_gram(Phi.T @ Phi, Phi.T @ g, n_nonzero_coefs=PAPER.L).T
        ),
    }
    for K, (label, peer) in zip((1, 5), peers.items(), strict=True):
        calls = {"ours": partial(fit, model, K=K), label: peer}
        yield compare(f"2000 targets, K={K}", truths, calls, run.pick(3, 25))


def fit_targets(Phi, g, model, **options):
    return clone(model).set_params(**options).fit(Phi, g).coef_


def two_cores(run, fits):
    """Time one core against two, in turns with a job that shares nothing at all."""
    square = np.ones((1000, 1000))
    with ThreadPoolExecutor(2) as pool:
        for setting, (fit, repeats) in fits.items():
            calls = {n_jobs: partial(fit, n_jobs=n_jobs) for n_jobs in (1, 2)}
            calls["in turn"] = lambda: list(map(square.dot, [square] * 4))
            calls["at once"] = lambda: list(pool.map(square.dot, [square] * 4))
            times = median_times(calls, run.pick(1, repeats))
            yield {
                "Setting": setting,
                "One core, ms": milliseconds(times[1]),
                "Speed-up on two": f"{times[1] / times[2]:.2f}",
                "That of matrix products": f"{times['in turn'] / times['at once']:.2f}",
            }


def main(run):
    rng = generator("many", run.seed)
    Phi = np.asfortranarray(PAPER.make_matrix(rng))
    drawn = [PAPER.draw(rng, Phi) for _ in range(2000)]
    truths, g = np.array([d.w for d in drawn]), np.array([d.g for d in drawn]).T
    fit, model = partial(fit_targets, Phi, g), told(PAPER, drawn[0])
    singles = [single(run, "paper", 50), single(run, "large", run.pick(1, 3))]
    run.table("batches", [*singles, *many(run, truths, fit, model)])
    defaults = partial(fit, MvCBayesianPursuit(fit_intercept=False))
    tenfold = partial(fit_targets, Phi, np.tile(g, 10), model)
    fits = {  # The shorter the job, the more turns its median needs.
        "2000 targets, defaults": (defaults, 11),
        "2000 targets, paper mode": (partial(fit, model), 101),
        "20,000 targets, paper mode": (tenfold, 21),
    }
    run.table("two_cores", two_cores(run, fits))
