"""Section 4 of the paper: two experiments, six figures, and what it leaves out."""

import math

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from tqdm import tqdm

from sklearn_mvcbcs import FBMPRegressor, MvCBayesianPursuit
from sklearn_mvcbcs.datasets import make_compressed_sensing, noise_variance
from sklearn_mvcbcs.metrics import nmse, sparsity_ratio

from .methods import PAPER_MODE, pick
from .problems import generator

FIRST = {
    "n_features": 400,
    "lambda1": 0.02,
    "slab_mean": 0,
    "slab_var": 1,
    "alpha": 1.0,
}
SECOND = {
    "n_features": 300,
    "lambda1": 0.03,
    "slab_mean": 3,
    "slab_var": 5,
    "n_measurements": 90,
}
# Definition 1 gives half the covariance of eq. 3, and each method is told its own.
CONVENTIONS = {"MvC": (MvCBayesianPursuit, 0.5), "FBMP": (FBMPRegressor, 1.0)}
SIGNIFICANT = math.exp(-6)
LABELS = {
    "n_measurements": "Number of measurements, M",
    "alpha": "Characteristic exponent, alpha",
    "taps": "Non-zero taps",
    "vectors": "Significant mixture vectors",
    "SpR": "Sparsity ratio, SpR",
    "MMSE": "NMSE, dB",
}


def one_run(rng, lambda1, others=None, **setting):
    n_nonzero, M = round(lambda1 * setting["n_features"]), setting["n_measurements"]
    Phi, g, w = make_compressed_sensing(
        n_nonzero=n_nonzero, random_state=rng, **setting
    )
    noise_var = noise_variance(setting["snr_db"], setting["slab_var"], n_nonzero, M)
    for method, (Estimator, factor) in CONVENTIONS.items():
        variances = {
            "slab_var": factor * setting["slab_var"],
            "noise_var": factor * noise_var,
        }
        model = Estimator(
            lambda1=lambda1, slab_mean=setting["slab_mean"], **variances, **PAPER_MODE
        )
        probs = model.fit(Phi, g).posterior_probs_
        configs = model.posterior_configs_[probs >= SIGNIFICANT * probs[0]]
        yield setting | {
            "method": method,
            "MMSE": nmse(w, model.coef_),
            "MAP": nmse(w, model.map_coef_),
            "taps": configs.sum(axis=1).mean(),
            "vectors": len(configs),
            "SpR": sparsity_ratio(configs, M),
        }
    for method, fit in (others or {}).items():
        yield setting | {"method": method, "MMSE": nmse(w, fit(Phi, g))}


def experiment(run, name, settings, others=None):
    rng = generator(name, run.seed)
    runs = [setting for setting in settings for _ in range(run.pick(10, 100))]
    return pd.DataFrame(
        row
        for setting in tqdm(runs, name)
        for row in one_run(rng, others=others, **setting)
    )


def vary(base, snrs, name, values):
    return [base | {"snr_db": snr, name: value} for snr in snrs for value in values]


def average(frame, by):
    means = frame.groupby(by, sort=False)[
        ["MMSE", "MAP", "taps", "vectors", "SpR"]
    ].mean()
    means[["MMSE", "MAP"]] = 10 * np.log10(means[["MMSE", "MAP"]])
    return means.reset_index()


def draw(run, number, frame, x, y):
    figure, ax = plt.subplots(figsize=(7, 3.8), layout="constrained")
    curves = average(frame, ["method", "snr_db", x]).groupby(["method", "snr_db"])
    for colour, ((method, snr_db), curve) in zip(
        ("#f4a582", "#ca0020", "#92c5de", "#0571b0"), curves, strict=True
    ):
        ax.plot(curve[x], curve[y], color=colour, label=f"{method}, {snr_db} dB")
        if y == "MMSE":
            ax.plot(curve[x], curve["MAP"], ":", color=colour, label="its MAP")
    ax.set(xlabel=LABELS[x], ylabel=LABELS[y], title=f"Figure {number}")
    figure.legend(loc="outside right center")
    run.figure(f"paper_figure_{number}", figure)


def main(run):
    counts = range(90, 121, run.pick(10, 1))
    alphas = np.linspace(1, 2, run.pick(3, 11)).round(1)
    first = experiment(
        run, "experiment 1", vary(FIRST, (10, 15), "n_measurements", counts)
    )
    second = experiment(run, "experiment 2", vary(SECOND, (8, 10), "alpha", alphas))
    for number, y in enumerate(("MMSE", "taps", "vectors", "SpR"), 1):
        draw(run, number, first, "n_measurements", y)
    for number, y in enumerate(("MMSE", "SpR"), 5):
        draw(run, number, second, "alpha", y)
    first["M"] = np.where(first["n_measurements"] <= 105, "90 to 105", "106 to 120")
    run.table("paper_experiment_1", average(first, ["snr_db", "M", "method"]).round(1))
    ends = second[second["alpha"].isin([1, 1.5, 2])]
    run.table(
        "paper_experiment_2", average(ends, ["snr_db", "alpha", "method"]).round(1)
    )

    base = FIRST | {"snr_db": 15, "n_measurements": 100}
    settings = [
        base | {"scale": scale} for scale in ("shared", "separate", "independent")
    ]
    settings.append(base | {"scale": "shared", "alpha": 2.0})
    others = pick("LassoCV", "OMP-CV") | {"defaults": pick("MvC")["MvC"]}
    errors = experiment(run, "beyond the paper", settings, others).groupby(
        ["alpha", "scale", "method"], sort=False
    )["MMSE"]
    mean, median = (
        10 * np.log10(errors.agg(how)).unstack(sort=False) for how in ("mean", "median")
    )
    cells = mean.map("{:.1f}".format) + median.map(" ({:.1f})".format)
    run.table("paper_left_out", cells.reset_index())
