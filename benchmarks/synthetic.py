"""Error and time on the synthetic problems, beside the peers and the limit."""

import matplotlib.pyplot as plt
import numpy as np
from tqdm import tqdm

from sklearn_mvcbcs.metrics import nmse

from . import reference
from .harness import decibels, milliseconds, race
from .methods import METHODS
from .peers import PEERS
from .problems import PROBLEMS, VARIANTS, draws

OURS = "MvC", "FBMP", "search alone"
# A fast peer that suits each problem.
RIVALS = {
    "paper": "OMP-CV",
    "offset": "OMP-CV",
    "crowded": "abess",
    "signs": "ARD",
    "outliers": "abess [Phi, I]",
    "correlated": "abess gs",
    "large": "abess gs",
    "tall": "abess gs",
}


def contestants(name, problem):
    names = [*OURS, "LassoCV", "OMP-CV", "abess gs"]
    if name in PROBLEMS and problem.N <= 400:
        names += ["ARD", "abess", "MCP-CV", "SuSiE"]
    if problem.wild_share and problem.M < problem.N:
        names.append("abess [Phi, I]")
    return {method: (METHODS | PEERS)[method] for method in names}


def plot(results):
    figure, axes = plt.subplots(3, 3, figsize=(12, 9), layout="constrained")
    styles = dict(zip(METHODS | PEERS, "*Phos^vD<>X", strict=True))
    colours = dict(zip(styles, (*plt.cm.tab20.colors[::2], "black"), strict=True))
    handles = {}
    for ax, (name, (errors, times, limit)) in zip(
        axes.flat, results.items(), strict=False
    ):
        handles["limit"] = ax.axhline(limit, color="0.6", linestyle="--")
        for method, error in errors.items():
            style = {
                "color": colours[method],
                "markersize": 12 if method == "MvC" else 7,
            }
            (handles[method],) = ax.plot(
                1000 * times[method], error, styles[method], **style
            )
        ax.set(title=name, xscale="log", xlabel="Time, ms", ylabel="Error, dB")
        ax.tick_params(which="minor", labelbottom=False)
    figure.legend(handles.values(), handles, loc="outside upper center", ncols=6)
    return figure


def close_calls(run):
    """Measure the gap to the limit closely, where a few weak draws rule the mean."""
    for name, count in (("offset", 2000), ("small", 10_000)):
        problem, errors = (PROBLEMS | VARIANTS)[name], []
        for draw in draws(name, run.pick(100, count), run.seed):
            found = METHODS["MvC"](draw.Phi, draw.g), reference.limit(problem, draw)[0]
            errors.append([nmse(draw.w, coef) for coef in found])
        ours, limit = np.transpose(errors)
        sets = ours.reshape(-1, 50).sum(axis=1) / limit.reshape(-1, 50).sum(axis=1)
        low, high = 10 * np.log10(np.quantile(sets, [0.1, 0.9]))
        yield {
            "Problem": name,
            "Draws": len(errors),
            "MvC - limit": f"{10 * np.log10(ours.sum() / limit.sum()):.2f}",
            "The middle 80% of sets of 50": f"{low:.2f} to {high:.2f}",
        }


def main(run):
    accuracy, speed, results = [], [], {}
    for name, problem in tqdm((PROBLEMS | VARIANTS).items(), "synthetic"):
        count = run.pick(1, 5) if problem.is_large else run.pick(5, 100)
        drawn = list(draws(name, count, run.seed))
        errors, times = race(contestants(name, problem), drawn)
        truths = [draw.w for draw in drawn]
        oracle = decibels(truths, [reference.oracle(draw) for draw in drawn])
        limit = decibels(
            truths,
            [reference.limit(problem, draw, run.pick(100, 500))[0] for draw in drawn],
        )
        results[name] = errors, times, limit
        best = min((method for method in errors if method not in OURS), key=errors.get)
        levels = {"Oracle": oracle, "Limit": limit} | {
            m: errors[m] for m in (*OURS, "LassoCV")
        }
        accuracy.append(
            {"Problem": name}
            | {column: f"{level:.1f}" for column, level in levels.items()}
            | {
                "Best peer": f"{errors[best]:.1f} ({best})",
                "MvC - limit": f"{errors['MvC'] - limit:.2f}",
            }
        )
        rival = RIVALS.get(name, "abess gs")
        search_ratio = times["abess gs"] / times["search alone"]
        search_gap = errors["search alone"] - errors["abess gs"]
        speed.append(
            {
                "Problem": name,
                "MvC, ms": milliseconds(times["MvC"]),
                "x LassoCV": f"{times['LassoCV'] / times['MvC']:.1f}",
                "x rival": f"{times[rival] / times['MvC']:.1f}",
                "Rival, dB": f"{errors[rival]:.1f} ({rival})",
                "x SuSiE": f"{times['SuSiE'] / times['MvC']:.0f}"
                if "SuSiE" in times
                else "",
                "Search alone x abess gs": f"{search_ratio:.1f}",
                "Search alone - abess gs, dB": f"{search_gap:.1f}",
            }
        )
    run.table("accuracy", accuracy)
    run.table("close_calls", close_calls(run))
    run.table("speed", speed)
    run.figure("error_against_time", plot(results))
