"""Whether probabilities and error bars hold their word, and what robustness costs."""

from dataclasses import replace

import numpy as np

from sklearn_mvcbcs import MvCBayesianPursuit, bayesian_pursuit

from . import reference
from .harness import decibels
from .methods import coef_of, pick
from .problems import PAPER, PROBLEMS, draws, generator


def calibration(run):
    for name in ("paper", "offset", "crowded", "outliers", "correlated"):
        problem, rng = PROBLEMS[name], generator("new rows", run.seed)
        covered, hits, briers = [], [], []
        for draw in draws(name, run.pick(10, 100), run.seed):
            model = MvCBayesianPursuit(fit_intercept=False).fit(draw.Phi, draw.g)
            rows = problem.make_matrix(rng)
            fresh = rows @ draw.w + rng.normal(0, np.sqrt(draw.noise_var), len(rows))
            lower, upper = model.predict_interval(rows).T
            covered.append((lower < fresh) & (fresh < upper))
            hits += [
                draw.w[members].any() for members in model.posterior_.credible_sets()
            ]
            both = model.inclusion_probs_, reference.limit(problem, draw, 200)[1]
            briers.append(((np.array(both) - (draw.w != 0)) ** 2).sum(axis=1))
        ours, limit = np.mean(briers, axis=0)
        yield {
            "Problem": name,
            "95% intervals cover": f"{np.mean(covered):.1%}",
            "95% sets hold a true feature": f"{np.mean(hits):.1%} of {len(hits)}",
            "Brier score": f"{ours:.2f}",
            "The limit's": f"{limit:.2f}",
        }


def mean_and_median(truths, estimates):
    median = np.median(list(map(decibels, truths, estimates, strict=True)))
    return f"{decibels(truths, estimates):.2f} ({median:.1f})"


def options(run):
    count, rng = run.pick(10, 200), generator("options", run.seed)
    methods = pick("MvC", "LassoCV") | {
        "robust=False": coef_of(MvCBayesianPursuit, robust=False),
        "slab_mean=None": coef_of(MvCBayesianPursuit, slab_mean=None),
        "n_slabs=2": coef_of(MvCBayesianPursuit, n_slabs=2),
        "both": coef_of(MvCBayesianPursuit, n_slabs=2, slab_mean=None),
    }
    problems = {name: PROBLEMS[name] for name in ("paper", "offset", "signs")}
    problems["Cauchy noise"] = replace(PAPER, snr_db=25, cauchy_noise=True)
    for name, problem in problems.items():
        drawn = [problem.draw(rng) for _ in range(count)]
        estimates = {"Oracle": [reference.oracle(draw) for draw in drawn]}
        for label, method in methods.items():
            estimates[label] = [method(draw.Phi, draw.g) for draw in drawn]
        truths = [draw.w for draw in drawn]
        yield {"Problem": name} | {
            label: mean_and_median(truths, found) for label, found in estimates.items()
        }


def known_answers(run):
    data = np.load(run.data / "stackloss.npz")
    probs = MvCBayesianPursuit().fit(data["X"], data["y"]).outlier_probs_
    rows = ", ".join(
        f"{row + 1} ({probs[row]:.2f})" for row in probs.argsort()[::-1][:3]
    )
    yield {
        "Data": "stackloss",
        "Result": f"Likeliest outliers, counted from 1: rows {rows}",
    }
    data = np.load(run.data / "N3finemapping.npz")
    sets = bayesian_pursuit(data["X"], data["y"], fit_intercept=True).credible_sets()
    found = ", ".join(
        f"{np.count_nonzero(data['true_coef'][s])} of {len(s)}" for s in sets
    )
    yield {
        "Data": "N3finemapping",
        "Result": f"True effects in each credible set: {found}",
    }


def main(run):
    run.table("calibration", calibration(run))
    run.table("options", options(run))
    if run.data:
        run.table("known_answers", known_answers(run))
