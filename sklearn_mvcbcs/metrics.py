"""The paper's measures of error and sparsity."""

import numpy as np
from numpy.typing import ArrayLike

__all__ = ["nmse", "sparsity_ratio"]


def nmse(w_true: ArrayLike, w_estimate: ArrayLike, *, decibels: bool = False) -> float:
    """Return the normalised mean squared error of section 4.

    It is the mean over signals of ``|w_estimate - w_true|^2 / |w_true|^2``.

    Parameters
    ----------
    w_true : array-like of shape (n_features,) or (n_signals, n_features)
        The true signals, real or complex. None may be all zero.
    w_estimate : array-like of the same shape
        Their estimates.
    decibels : bool, default=False
        Whether to return ``10 log10`` of the mean.

    Returns
    -------
    float
        0 is perfect, and answering zero scores 1, which is 0 dB.

    Examples
    --------
    >>> from sklearn_mvcbcs.metrics import nmse
    >>> round(nmse([0, 10], [1, 10], decibels=True))
    -20
    """
    truth, estimate = np.asarray(w_true) * 1.0, np.asarray(w_estimate) * 1.0
    if truth.shape != estimate.shape or truth.ndim not in (1, 2) or truth.size == 0:
        raise ValueError(
            "w_true and w_estimate must have one shape, of one or two axes and not "
            f"empty; they have {truth.shape} and {estimate.shape}."
        )
    if not (np.isfinite(truth).all() and np.isfinite(estimate).all()):
        raise ValueError("w_true and w_estimate must not contain NaN or infinity.")
    peaks = np.abs(truth).max(axis=-1, keepdims=True)
    if not peaks.all():
        raise ValueError("A signal in w_true is all zero, so it has no relative error.")
    errors = np.linalg.norm((estimate - truth) / peaks, axis=-1)
    mean = np.mean((errors / np.linalg.norm(truth / peaks, axis=-1)) ** 2)
    with np.errstate(divide="ignore"):
        return float(10 * np.log10(mean) if decibels else mean)


def sparsity_ratio(configs: ArrayLike, n_measurements: int) -> float:
    """Return the sparsity ratio of eq. 14; lower is sparser.

    It is the average number of active features in a significant configuration, times
    the number of such configurations, over the number of measurements.

    Parameters
    ----------
    configs : array-like of bool, of shape (n_configs, n_features)
        The significant configurations, such as ``posterior_configs_``.
    n_measurements : int
        M, the number of rows of Phi.

    Returns
    -------
    float
        The ratio.

    Examples
    --------
    >>> from sklearn_mvcbcs.metrics import sparsity_ratio
    >>> sparsity_ratio([[True, False, False], [True, True, False]], 8)
    0.375
    """
    active = np.asarray(configs, dtype=bool)
    if active.ndim != 2:
        raise ValueError(f"configs must have two axes, not the shape {active.shape}.")
    if not n_measurements > 0:
        raise ValueError(f"n_measurements must be positive, not {n_measurements}.")
    return float(active.sum() / n_measurements)
