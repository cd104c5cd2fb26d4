"""Run the benchmarks on one thread, and write their tables and plots."""

import argparse
import platform
import warnings
from importlib import import_module, metadata
from pathlib import Path

import matplotlib
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_info, threadpool_limits

from .harness import Run

SECTIONS = "synthetic", "real", "trust", "batches", "paths", "growth", "phase", "paper"
PACKAGES = [
    "numpy",
    "scipy",
    "scikit-learn",
    "numba",
    "abess",
    "skglm",
    "pysusie",
    "spams-bin",
]


def describe_machine():
    installed = {package.name: package.version for package in metadata.distributions()}
    kernels = {
        str(pool.get("architecture"))
        for pool in threadpool_info()
        if pool["user_api"] == "blas"
    }
    return {
        "Processor": platform.machine(),
        "BLAS kernel": ", ".join(sorted(kernels)),
        "Threads": str(max(pool["num_threads"] for pool in threadpool_info())),
        "Python": platform.python_version(),
    } | {name: installed[name] for name in PACKAGES if name in installed}


def main():
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument(
        "sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; all by default"
    )
    parser.add_argument(
        "--full", action="store_true", help="the draws and sizes of the manual"
    )
    parser.add_argument(
        "--data",
        type=Path,
        help="folder of real data sets; without it they are skipped",
    )
    parser.add_argument(
        "--out", type=Path, default=Path("results"), help="where to write (results)"
    )
    parser.add_argument("--seed", type=int, default=2028, help="seeds the draws")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"no such section: {', '.join(unknown)}")
    matplotlib.use("agg")
    modules = [
        import_module(f"benchmarks.{name}") for name in options.sections or SECTIONS
    ]
    options.out.mkdir(parents=True, exist_ok=True)
    run = Run(options.full, options.data, options.out, options.seed)
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        run.table("machine", [describe_machine()])
        for module in modules:
            module.main(run)


if __name__ == "__main__":
    main()
