"""Timing methods in turns, and writing results."""

from dataclasses import dataclass
from pathlib import Path
from time import perf_counter

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from sklearn_mvcbcs.metrics import nmse


@dataclass
class Run:
    full: bool
    data: Path | None
    out: Path
    seed: int

    def pick(self, quick, full):
        return full if self.full else quick

    def table(self, name, rows):
        frame = pd.DataFrame(rows).fillna("")
        frame.to_csv(self.out / f"{name}.csv", index=False)
        print(f"\n{name}\n{frame.to_string(index=False)}", flush=True)

    def figure(self, name, figure):
        figure.savefig(self.out / f"{name}.png", dpi=80)
        plt.close(figure)


def timed(call, *arguments):
    start = perf_counter()
    return call(*arguments), perf_counter() - start


def median_times(calls, repeats):
    """Time calls in turns, after a warm-up, so that a busy machine slows all alike."""
    rounds = [[timed(call)[1] for call in calls.values()] for _ in range(1 + repeats)]
    return dict(zip(calls, np.median(rounds[1:], axis=0), strict=True))


def race(methods, draws):
    """Give every draw to each method in turn; return errors in dB, and mean seconds."""
    truths, found = [], {name: [] for name in methods}
    for draw in draws:
        for name, method in methods.items():
            if not truths:  # Compile and import off the clock.
                method(draw.Phi[:60, :80], draw.g[:60])
            found[name].append(timed(method, draw.Phi, draw.g))
        truths.append(draw.w)
    errors = {
        name: decibels(truths, [coef for coef, _ in runs])
        for name, runs in found.items()
    }
    return errors, {name: np.mean([t for _, t in runs]) for name, runs in found.items()}


def decibels(truths, estimates):
    return nmse(truths, estimates, decibels=True)


def milliseconds(seconds):
    return np.format_float_positional(1000 * seconds, 3, fractional=False, trim="-")
