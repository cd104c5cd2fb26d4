"""Recover a real ECG from 35% random measurements, beside Lasso and OMP."""

import argparse
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import pywt
from sklearn.linear_model import LassoCV, OrthogonalMatchingPursuitCV
lazy import matplotlib.pyplot as plt

from . import MvCBayesianPursuit, Posterior, bayesian_pursuit
from ._engine.layout import Array
from .bases import make_basis
from .metrics import nmse
lazy from .plotting import SignalDisplay

_MEASURED_SHARE = 0.35
_SNR_DB = 30


def _timed(fit: Callable[[], Any]) -> tuple[Any, float]:
    start = perf_counter()
    return fit(), perf_counter() - start


def _save_picture(
    path: Path, ecg: Array, posterior: Posterior, peers: dict[str, Array]
) -> None:
    figure, axes = plt.subplots(
        3, figsize=(9, 6.5), sharex=True, sharey=True, layout="constrained"
    )
    SignalDisplay.from_posterior(posterior, truth=ecg, ax=axes[0])
    for ax, signal in zip(axes[1:], peers.values(), strict=True):
        ax.plot(ecg, color="black", linewidth=0.8)
        ax.plot(signal, color="C1", linewidth=1)
    signals = {"Bayesian pursuit": posterior.signal} | peers
    for ax, (name, signal) in zip(axes, signals.items(), strict=True):
        error = nmse(ecg, signal, decibels=True)
        ax.set(title=f"{name}: {error:.1f} dB", xlabel="Sample", ylabel="ECG")
        ax.label_outer()
    figure.savefig(path, dpi=100)


def main(arguments: list[str] | None = None) -> None:
    """Print each method's error and time, and save a picture."""
    parser = argparse.ArgumentParser("python -m sklearn_mvcbcs", description=__doc__)
    parser.add_argument(
        "picture",
        nargs="?",
        type=Path,
        default=Path("ecg.png"),
        help="where to save it (ecg.png)",
    )
    picture = parser.parse_args(arguments).picture
    if find_spec("matplotlib") is None:
        parser.error('the picture needs matplotlib: pip install ".[plot]"')
    if not picture.parent.is_dir():
        parser.error(f"there is no folder {picture.parent}")

    ecg, rng = pywt.data.ecg().astype(float), np.random.default_rng(0)
    ecg -= ecg.mean()
    Phi = rng.standard_normal((round(_MEASURED_SHARE * len(ecg)), len(ecg)))
    g = Phi @ ecg
    g += rng.normal(0, g.std() * 10 ** (-_SNR_DB / 20), len(g))
    print(f"ECG of {len(ecg)} samples, from {len(g)} measurements at {_SNR_DB} dB.")
    print("Loading the engine. The first time, it is compiled.", flush=True)
    MvCBayesianPursuit().fit(Phi[:5, :5], g[:5])

    posterior, seconds = _timed(lambda: bayesian_pursuit(Phi, g, basis="db4"))
    rows = {"Bayesian pursuit": (posterior.signal, seconds)}
    Psi = make_basis("db4", len(ecg)).operator
    design = (Psi.H @ Phi.T).T
    peers = {
        "LassoCV": LassoCV(fit_intercept=False, max_iter=10_000),
        "OMP-CV": OrthogonalMatchingPursuitCV(
            fit_intercept=False, max_iter=int(0.4 * len(g))
        ),
    }
    for name, peer in peers.items():
        fitted, seconds = _timed(partial(peer.fit, design, g))
        rows[name] = Psi @ fitted.coef_, seconds
    print(f"\n{'':18}{'error, dB':>10}{'time, s':>10}")
    for name, (signal, seconds) in rows.items():
        print(f"{name:18}{nmse(ecg, signal, decibels=True):10.1f}{seconds:10.2f}")
    _save_picture(picture, ecg, posterior, {name: rows[name][0] for name in peers})
    print(f"\nSaved {picture}")


if __name__ == "__main__":
    main()
