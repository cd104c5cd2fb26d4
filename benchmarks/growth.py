"""Time and peak memory at ten times the size, and start-up."""

import os
import subprocess
import sys
import tempfile
import tracemalloc
from dataclasses import replace

import numpy as np
from scipy import sparse

from sklearn_mvcbcs import MvCBayesianPursuit

from .harness import median_times, milliseconds
from .problems import Problem, generator

BASE = Problem(500, 2000, 10, 20)
CASES = {
    "rows": ((BASE, 1), (replace(BASE, M=5000), 1)),
    "rows, tall with 10% outliers": tuple(
        (Problem(M, 100, 10, 20, wild_share=0.1), 1) for M in (10_000, 100_000)
    ),
    "columns": ((BASE, 1), (replace(BASE, N=20_000), 1)),
    "columns, sparse": ((BASE, 1), (replace(BASE, N=20_000), 1)),
    "spikes": ((replace(BASE, M=1000), 1), (replace(BASE, M=1000, L=100), 1)),
    "targets": ((Problem(), 200), (Problem(), 2000)),
}
FIRST_FIT = """
import time, numpy as np, sklearn.linear_model
start = time.perf_counter()
from sklearn_mvcbcs import MvCBayesianPursuit
X = np.random.default_rng(0).normal(size=(100, 400))
MvCBayesianPursuit().fit(X, X[:, 0] + X[::-1, 1] / 10)
print(time.perf_counter() - start)
"""


def job(name, problem, n_targets, rng):
    Phi = problem.make_matrix(rng)
    if "sparse" in name:
        Phi *= 4.5 * (rng.random(Phi.shape) < 0.05)
    g = np.array([problem.draw(rng, Phi).g for _ in range(n_targets)]).T
    Phi = sparse.csr_array(Phi) if "sparse" in name else Phi
    size = (
        Phi.data.nbytes + Phi.indices.nbytes if "sparse" in name else Phi.nbytes
    ) + g.nbytes
    return (lambda: MvCBayesianPursuit().fit(Phi, g)), size


def peak_memory(call):
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def measure(name, cases, rng, repeats):
    """Return the times, peaks and input sizes of one draw of each case."""
    calls, sizes = zip(*(job(name, *case, rng) for case in cases), strict=True)
    times = median_times(dict(enumerate(calls)), repeats)
    return list(times.values()), list(map(peak_memory, calls)), sizes


def growth(run):
    rng = generator("growth", run.seed)
    for name, cases in CASES.items():
        problem, n_targets = cases[1]
        # The sampler's length varies from draw to draw, so one draw would mislead.
        n_draws = run.pick(1, 8 if n_targets == 1 else 1)
        found = [measure(name, cases, rng, run.pick(1, 3)) for _ in range(n_draws)]
        times, peaks, sizes = np.mean(found, axis=0)
        yield {
            "Ten times the": name,
            "Up to": problem.label + f", {n_targets} targets" * (n_targets > 1),
            "ms": milliseconds(times[1]),
            "Time ratio": f"{times[1] / times[0]:.1f}",
            "Input, MB": f"{sizes[1] / 1e6:.0f}",
            "Peak, MB": f"{peaks[1] / 1e6:.0f}",
            "Memory ratio": f"{peaks[1] / peaks[0]:.1f}",
        }


def start_up(run):
    seconds = []
    for _ in range(run.pick(1, 3)):
        with tempfile.TemporaryDirectory() as cache:
            command = [sys.executable, "-c", FIRST_FIT]
            variables = os.environ | {"NUMBA_CACHE_DIR": cache}
            seconds.append(
                [
                    float(subprocess.check_output(command, env=variables))
                    for _ in range(2)
                ]
            )
    first, later = np.median(seconds, axis=0)
    yield {
        "First fit ever, s": f"{first:.1f}",
        "Import and first fit in a later process, s": f"{later:.2f}",
    }


def main(run):
    run.table("growth", growth(run))
    run.table("start_up", start_up(run))
