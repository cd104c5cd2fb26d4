"""Pictures of a posterior, in the manner of scikit-learn's displays.

This module needs matplotlib: install the ``plot`` extra.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, Self

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike
from scipy.stats import norm
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted

from ._engine.layout import Array
from ._parameters import check_level
from ._posterior import Posterior

__all__ = [
    "CoefficientDisplay",
    "ConfigurationDisplay",
    "InclusionDisplay",
    "SignalDisplay",
]

_LONGEST = 40  # A longer name would squeeze the axes away, so it loses its middle.
_MOST_LABELLED_SETS = 10


def _likeliest(posterior: Posterior, count: int) -> Array:
    check_scalar(count, "max_features", Integral, min_val=1)
    return np.argsort(-posterior.inclusion_probs, kind="stable")[:count]


def _labels(posterior: Posterior, features: Array) -> list[str]:
    names = posterior.feature_names
    labels, half = (
        (str(j if names is None else names[j]) for j in features),
        _LONGEST // 2,
    )
    return [s if len(s) <= _LONGEST else f"{s[:half]}…{s[-half:]}" for s in labels]


def _one_target(posterior: Posterior) -> Posterior:
    if posterior.coef.ndim > 1:
        raise ValueError(
            "A display shows one target; choose it with posterior.target(k)."
        )
    return posterior


@dataclass(eq=False)
class _Display(ABC):
    #: The axes drawn on, once `plot` has run.
    ax_: Axes = field(init=False, repr=False)

    @property
    def figure_(self) -> Any:
        """The figure that holds ``ax_``."""
        return self.ax_.figure

    @abstractmethod
    def _draw(self, ax: Axes) -> None: ...

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on ``ax``, or on a new figure, and return the display."""
        self.ax_ = plt.subplots(layout="constrained")[1] if ax is None else ax
        self._draw(self.ax_)
        return self

    @classmethod
    @abstractmethod
    def from_posterior(cls, posterior: Posterior) -> Self:
        """Draw a posterior."""

    @classmethod
    def from_estimator(cls, estimator: Any, **options: Any) -> Self:
        """Draw a fitted estimator's posterior, with the options of `from_posterior`."""
        check_is_fitted(estimator)
        return cls.from_posterior(estimator.posterior_, **options)


@dataclass(eq=False)
class CoefficientDisplay(_Display):
    """The likeliest features' coefficients, with credible intervals.

    Parameters
    ----------
    coef : ndarray of shape (n,)
        The estimates.
    intervals : ndarray of shape (n, 2)
        Their lower and upper ends.
    labels : sequence of str
        The features' names.
    level : float
        The intervals' probability.
    """

    coef: Array
    intervals: Array
    labels: Sequence[str]
    level: float

    @classmethod
    def from_posterior(
        cls,
        posterior: Posterior,
        *,
        level: float = 0.95,
        max_features: int = 20,
        ax: Axes | None = None,
    ) -> Self:
        """Draw the ``max_features`` likeliest features, with intervals at ``level``."""
        shown = _likeliest(_one_target(posterior), max_features)
        intervals = posterior.coef_interval(level)[shown]
        return cls(
            posterior.coef[shown], intervals, _labels(posterior, shown), level
        ).plot(ax)

    def _draw(self, ax: Axes) -> None:
        places = np.arange(len(self.coef))
        ax.axvline(0, color="0.7", linewidth=1)
        ax.hlines(places, *self.intervals.real.T, color="C0")
        ax.plot(self.coef.real, places, "o", color="C0", label="real part")
        if np.iscomplexobj(self.coef):
            ax.hlines(places + 0.25, *self.intervals.imag.T, color="C1")
            ax.plot(
                self.coef.imag, places + 0.25, "s", color="C1", label="imaginary part"
            )
            ax.legend()
        ax.set_yticks(places, self.labels, parse_math=False, usetex=False)
        ax.set_ylim(len(places) - 0.4, -0.6)
        ax.set(
            xlabel=f"Coefficient, with {100 * self.level:g}% interval", ylabel="Feature"
        )


@dataclass(eq=False)
class InclusionDisplay(_Display):
    """Every feature's inclusion probability, with the credible sets ringed.

    Parameters
    ----------
    inclusion_probs : ndarray of shape (n_features,)
        The probabilities.
    credible_sets : sequence of ndarray
        The features of each set.
    labels : sequence of str
        The name of each set's likeliest feature.
    """

    inclusion_probs: Array
    credible_sets: Sequence[Array]
    labels: Sequence[str]

    @classmethod
    def from_posterior(
        cls, posterior: Posterior, *, level: float = 0.95, ax: Axes | None = None
    ) -> Self:
        """Draw the probabilities, and the credible sets at ``level``."""
        probs = _one_target(posterior).inclusion_probs
        sets = posterior.credible_sets(level)
        leads = np.array([members[probs[members].argmax()] for members in sets], int)
        return cls(probs, sets, _labels(posterior, leads)).plot(ax)

    def _draw(self, ax: Axes) -> None:
        ax.plot(self.inclusion_probs, ".", color="0.25", markersize=4)
        rings, texts = [], []
        for members, label in zip(self.credible_sets, self.labels, strict=True):
            probs = self.inclusion_probs[members]
            rings += ax.plot(
                members, probs, "o", fillstyle="none", markersize=9, markeredgewidth=1.5
            )
            texts.append(
                label + (f" and {len(members) - 1} more" if len(members) > 1 else "")
            )
        if 0 < len(rings) <= _MOST_LABELLED_SETS:
            # matplotlib would drop a name that starts with an underscore.
            blanks = [" "] * len(rings)
            legend = ax.legend(
                rings,
                blanks,
                title="Credible sets",
                loc="upper left",
                bbox_to_anchor=(1, 1),
            )
            for entry, text in zip(legend.get_texts(), texts, strict=True):
                entry.set(text=text, parse_math=False, usetex=False)
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        ax.set(xlabel="Feature", ylabel="Inclusion probability", ylim=(-0.05, 1.05))


@dataclass(eq=False)
class ConfigurationDisplay(_Display):
    """A map of the most probable configurations, each as wide as its probability.

    Parameters
    ----------
    configs : ndarray of bool, of shape (n_configs, n)
        Which of the features shown are active in each configuration.
    probs : ndarray of shape (n_configs,)
        The configurations' probabilities.
    labels : sequence of str
        The features' names.
    """

    configs: Array
    probs: Array
    labels: Sequence[str]

    @classmethod
    def from_posterior(
        cls,
        posterior: Posterior,
        *,
        max_configs: int = 30,
        max_features: int = 20,
        ax: Axes | None = None,
    ) -> Self:
        """Draw the top ``max_configs``, over the likeliest features that they use."""
        check_scalar(max_configs, "max_configs", Integral, min_val=1)
        configs = _one_target(posterior).configs[:max_configs]
        shown = _likeliest(posterior, max_features)
        used = configs[:, shown].any(axis=0)
        shown = shown[used] if used.any() else shown
        return cls(
            configs[:, shown], posterior.probs[:max_configs], _labels(posterior, shown)
        ).plot(ax)

    def _draw(self, ax: Axes) -> None:
        edges = np.r_[0, self.probs.cumsum()]
        rows = np.arange(len(self.labels) + 1) - 0.5
        ax.pcolormesh(
            edges,
            rows,
            self.configs.T,
            cmap="Blues",
            vmin=-0.1,
            vmax=1.3,
            edgecolors="white",
            linewidth=0.4,
        )
        ax.set_yticks(rows[1:] - 0.5, self.labels, parse_math=False, usetex=False)
        ax.set(
            xlabel="Configurations, by cumulative probability",
            ylabel="Feature",
            ylim=rows[[-1, 0]],
        )


@dataclass(eq=False)
class SignalDisplay(_Display):
    """A one-dimensional signal with its error band, and the flagged measurements.

    Parameters
    ----------
    signal : ndarray of shape (n_samples,)
        The estimate. Of a complex one, the real part is drawn.
    half_width : ndarray of shape (n_samples,)
        Half the band's width.
    truth : ndarray of shape (n_samples,) or None
        The true signal, if it is known.
    outlier_probs : ndarray of shape (n_measurements,)
        Each measurement's probability of being wild.
    """

    signal: Array
    half_width: Array
    truth: Array | None
    outlier_probs: Array

    @classmethod
    def from_posterior(
        cls,
        posterior: Posterior,
        *,
        level: float = 0.95,
        truth: ArrayLike | None = None,
        ax: Axes | None = None,
    ) -> Self:
        """Draw the signal, in the band that a Gaussian of its spread has at ``level``.

        Flagged measurements are not samples of the signal, so they get a strip of
        their own above it.
        """
        check_level(level)
        signal = _one_target(posterior).signal
        if signal.ndim > 1:
            raise ValueError(
                "SignalDisplay shows a 1-D signal; show an image with imshow."
            )
        share = np.sqrt(0.5) if np.iscomplexobj(signal) else 1.0
        half_width = norm.isf((1 - level) / 2) * share * posterior.signal_std
        known = None if truth is None else np.asarray(truth)
        return cls(signal, half_width, known, posterior.outlier_probs).plot(ax)

    def _draw(self, ax: Axes) -> None:
        signal, samples = self.signal.real, np.arange(len(self.signal))
        band = signal - self.half_width, signal + self.half_width
        ax.fill_between(
            samples, *band, color="C0", alpha=0.25, linewidth=0, label="error band"
        )
        if self.truth is not None:
            ax.plot(self.truth.real, color="black", linewidth=0.8, label="truth")
        ax.plot(signal, color="C0", linewidth=1, label="estimate")
        ax.set(xlabel="Sample", ylabel="Signal", xlim=(-0.5, len(signal) - 0.5))
        ax.legend(ncols=3)
        flagged = np.flatnonzero(self.outlier_probs > 0.5)
        n_rows = len(self.outlier_probs)
        if len(flagged):
            strip = ax.inset_axes(
                (0, 1.02, 1, 0.05), xlim=(-0.5, n_rows - 0.5), ylim=(0, 1), yticks=[]
            )
            strip.vlines(flagged, 0, 1, color="C3")
            strip.xaxis.tick_top()
            strip.set_title(
                f"{len(flagged)} of {n_rows} measurements flagged", fontsize="medium"
            )
