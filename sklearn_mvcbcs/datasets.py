"""Generators for the paper's problems."""

import math
from numbers import Integral, Real
from typing import Literal

import numpy as np
from scipy.stats import levy_stable
from sklearn.utils import check_scalar

from ._engine.layout import Array
from ._parameters import Seed, check_choice

__all__ = ["make_compressed_sensing", "noise_variance", "sample_sub_gaussian_scale"]


def sample_sub_gaussian_scale(
    alpha: float, size: int, random_state: Seed = None
) -> Array:
    """Draw the scale A of Definition 1.

    ``sqrt(A)`` times a Gaussian vector is sub-Gaussian alpha-stable.

    Parameters
    ----------
    alpha : float
        The characteristic exponent, in (0, 2]. It is 1 for Cauchy, and at 2 A is 1.
    size : int
        How many to draw.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the draws.

    Returns
    -------
    ndarray of shape (size,)
        Positive numbers with the Laplace transform ``exp(-s ** (alpha / 2))``.

    Examples
    --------
    >>> from sklearn_mvcbcs.datasets import sample_sub_gaussian_scale
    >>> sample_sub_gaussian_scale(2, size=3)
    array([1., 1., 1.])
    """
    if not 0 < check_scalar(alpha, "alpha", Real) <= 2:
        raise ValueError(f"alpha must be in (0, 2], not {alpha}.")
    if alpha == 2:
        return np.ones(size)
    scale = math.cos(math.pi * alpha / 4) ** (2 / alpha)
    rng = np.random.default_rng(random_state)
    with np.errstate(over="ignore", divide="ignore"):
        draws = levy_stable.rvs(alpha / 2, 1, scale=scale, size=size, random_state=rng)
    # Near alpha = 0 the tails run past what a float holds.
    return np.clip(np.nan_to_num(draws, nan=np.inf), 1e-250, 1e250)


def noise_variance(
    snr_db: float, slab_var: float, n_nonzero: float, n_measurements: int
) -> float:
    """Return the noise variance that eq. 13 gives a signal-to-noise ratio.

    Parameters
    ----------
    snr_db : float
        The ratio, in decibels.
    slab_var : float
        The variance of a spike.
    n_nonzero : float
        The number of spikes, ``lambda1 * N``.
    n_measurements : int
        M.

    Returns
    -------
    float
        The variance of the noise's underlying Gaussian.

    Examples
    --------
    >>> from sklearn_mvcbcs.datasets import noise_variance
    >>> round(noise_variance(10, 1.0, 8, 100), 6)
    0.008
    """
    return slab_var * n_nonzero / (n_measurements * 10 ** (snr_db / 10))


def make_compressed_sensing(
    n_measurements: int = 100,
    n_features: int = 400,
    n_nonzero: int = 8,
    *,
    snr_db: float = 15.0,
    slab_mean: float = 0.0,
    slab_var: float = 1.0,
    alpha: float = 2.0,
    scale: Literal["shared", "separate", "independent"] = "shared",
    random_state: Seed = None,
) -> tuple[Array, Array, Array]:
    """Generate ``g = Phi @ w + noise`` as in section 4 of the paper.

    Phi is Gaussian, with columns of unit norm. Spikes and noise are sub-Gaussian
    alpha-stable (Definition 1). At ``alpha=1`` that is half the covariance of eq. 3,
    so the Cauchy metric should be told half of each variance.

    Parameters
    ----------
    n_measurements : int, default=100
        M.
    n_features : int, default=400
        N.
    n_nonzero : int, default=8
        The number of spikes, at random places.
    snr_db : float, default=15.0
        The signal-to-noise ratio of eq. 13, which leaves out ``slab_mean``. Infinity
        gives no noise.
    slab_mean : float, default=0.0
        The spikes' location.
    slab_var : float, default=1.0
        The variance of the spikes' underlying Gaussian.
    alpha : float, default=2.0
        The characteristic exponent, in (0, 2]: 2 is Gaussian and 1 is Cauchy.
    scale : {"shared", "separate", "independent"}, default="shared"
        Whether signal and noise share one random scale, as eq. 5 assumes; have one
        each; or the noise has one for every measurement, which makes it impulsive.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the draws.

    Returns
    -------
    Phi : ndarray of shape (n_measurements, n_features)
        The measurement matrix.
    g : ndarray of shape (n_measurements,)
        The measurements.
    w : ndarray of shape (n_features,)
        The sparse signal.

    Examples
    --------
    >>> from sklearn_mvcbcs.datasets import make_compressed_sensing
    >>> Phi, g, w = make_compressed_sensing(alpha=1, random_state=0)
    >>> Phi.shape, int((w != 0).sum())
    ((100, 400), 8)
    """
    check_scalar(n_measurements, "n_measurements", Integral, min_val=1)
    check_scalar(n_features, "n_features", Integral, min_val=1)
    check_scalar(n_nonzero, "n_nonzero", Integral, min_val=0, max_val=n_features)
    check_scalar(slab_var, "slab_var", Real, min_val=0)
    check_choice(scale, "scale", ("shared", "separate", "independent"))
    rng = np.random.default_rng(random_state)
    Phi = rng.standard_normal((n_measurements, n_features))
    Phi /= np.linalg.norm(Phi, axis=0)
    support = rng.choice(n_features, n_nonzero, replace=False)
    spikes, noise = rng.standard_normal(n_nonzero), rng.standard_normal(n_measurements)
    scales = sample_sub_gaussian_scale(alpha, 1 + n_measurements, rng)
    noise_scales = {
        "shared": scales[0],
        "separate": scales[1],
        "independent": scales[1:],
    }
    variance = noise_variance(snr_db, slab_var, n_nonzero, n_measurements)
    w = np.zeros(n_features)
    w[support] = slab_mean + np.sqrt(scales[0] * slab_var) * spikes
    return Phi, Phi @ w + np.sqrt(noise_scales[scale] * variance) * noise, w
