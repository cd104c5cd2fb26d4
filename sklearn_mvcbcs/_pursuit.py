"""The public functions: prepare, search, sample, summarise."""

from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from numbers import Integral
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse.linalg import aslinearoperator
from sklearn.utils import check_scalar
from tqdm import tqdm

from . import _runner
from ._design import GramDesign
from ._engine.layout import Array
from ._estimates import Estimates
from ._measurements import Measurements, from_gram, from_rows
from ._parameters import Parameters, Seed, check_parameters, seed_of
from ._posterior import Posterior
from ._prior import excluded_features, make_prior
from ._validation import (
    check_matrix,
    check_numbers,
    check_products,
    check_targets,
    check_weights,
    column_names,
)
from .bases import Basis, make_basis


def _fit(
    groups: Iterable[Measurements],
    n_targets: int,
    many: bool,
    parameters: Parameters,
    names: Sequence[str] | None,
    basis: Basis | None = None,
) -> Posterior:
    seed = seed_of(parameters.random_state)
    posterior = Posterior(n_targets, many, names, basis)
    bar = tqdm(total=n_targets, unit="target") if parameters.verbose else nullcontext()
    with bar as progress:
        for measurements in groups:
            prior = make_prior(
                parameters,
                measurements.design,
                measurements.n_observations,
                names,
                seed,
            )
            for chunk in _runner.run(measurements, prior, parameters.n_jobs):
                part = Estimates(chunk, measurements, prior, parameters)
                posterior._append(part)
                if progress is not None:
                    progress.update(part.n_targets)
    return posterior


def _as_rows(targets: Array) -> Array:
    return targets.reshape(len(targets), -1).T


def bayesian_pursuit(
    Phi: Any,
    g: ArrayLike,
    *,
    basis: Any = None,
    signal_shape: int | tuple[int, ...] | None = None,
    sample_weight: ArrayLike | None = None,
    feature_names: Sequence[str] | None = None,
    metric: Literal["cauchy", "gaussian"] = "cauchy",
    K: int = 5,
    lmax: int | None = None,
    lambda1: ArrayLike | None = None,
    slab_mean: ArrayLike | None = 0.0,
    slab_var: ArrayLike | None = None,
    noise_var: float | None = None,
    background_var: ArrayLike | None = None,
    n_slabs: int = 1,
    robust: bool | None = None,
    n_sweeps: int | Literal["auto"] = "auto",
    always_include: Sequence[int | str] | None = None,
    fit_intercept: bool = False,
    random_state: Seed = 0,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Posterior:
    r"""Find the posterior of a sparse ``w`` from ``g = Phi @ w + noise``.

    Each coefficient is active with probability :math:`\lambda_1`, and

    .. math::
        w_j \mid \text{active} \sim N(\mu_1, A \sigma_1^2), \quad
        w_j \mid \text{inactive} \sim N(0, A \sigma_0^2), \quad
        \text{noise} \sim N(0, A \sigma_\eta^2 I).

    The scale :math:`A` is 1 for the Gaussian metric. For the Cauchy metric it is
    random, and makes signal and noise jointly multivariate Cauchy. A beam search finds
    the best sets of active features, and a collapsed sampler explores around them.
    A hyperparameter given as a number is held fixed, in the units of the data; None is
    learned.

    Parameters
    ----------
    Phi : array-like, sparse matrix or LinearOperator of shape (M, N)
        The measurement matrix, real or complex. An operator needs its adjoint.
    g : array-like of shape (M,) or (M, n_targets)
        The measurements, real or complex. Each column is fitted as it would be alone.
    basis : str, array-like, sparse matrix or LinearOperator, default=None
        Psi, in which the signal is sparse: ``"dct"``, a PyWavelets name, a matrix or an
        operator. Phi then measures the signal itself, ``g = Phi @ Psi @ w``, and the
        features are the columns of Psi.
    signal_shape : int or tuple of int, default=None
        The shape of the signal that Phi measures flattened, for a 2-D basis.
    sample_weight : array-like of shape (M,), default=None
        Precisions of the rows: relative, or absolute if ``noise_var`` is given.
    feature_names : sequence of str, default=None
        Names for ``always_include`` and the results; by default a DataFrame's.
    metric : {"cauchy", "gaussian"}, default="cauchy"
        The metric of `MvCBayesianPursuit` or of `FBMPRegressor`.
    K : int, default=5
        Configurations kept at each level of the search.
    lmax : int, default=None
        The most features that may be active. By default it is min(M, N) or, with
        ``lambda1`` given, the number that the prior exceeds with probability 1e-6.
    lambda1 : float or array-like of shape (N,), default=None
        The prior probability that a feature is active.
    slab_mean : float, array-like or None, default=0.0
        The mean of an active coefficient: one number, one for each feature, one for
        each slab, or of shape (n_slabs, N).
    slab_var : float or array-like, default=None
        The variance of an active coefficient, shaped as ``slab_mean``.
    noise_var : float, default=None
        The variance of the noise.
    background_var : float or array-like of shape (N,), default=None
        The variance of an inactive coefficient. Only the sampler learns it, so None
        means 0 with ``n_sweeps=0``.
    n_slabs : int, default=1
        The number of Gaussians that an active coefficient may come from. Their
        weights are learned.
    robust : bool, default=None
        Whether single measurements may be wild. By default, true for the Cauchy metric.
    n_sweeps : int or "auto", default="auto"
        Sweeps of the sampler; 0 is the search alone. ``"auto"`` runs longer where the
        Monte Carlo error calls for it.
    always_include : sequence of int or str, default=None
        Features that are in every configuration.
    fit_intercept : bool, default=False
        Whether to add an intercept, with a flat prior.
    random_state : int, RandomState, Generator or None, default=0
        Seeds the sampler.
    n_jobs : int, default=None
        The number of joblib workers to spread the targets over.
    verbose : bool, default=False
        Whether to show a progress bar over the targets.

    Returns
    -------
    Posterior
        Estimates, configurations, error bars and credible sets.

    See Also
    --------
    MvCBayesianPursuit : The estimator with the Cauchy metric.
    FBMPRegressor : The estimator with the Gaussian metric.
    bayesian_pursuit_gram : The same from ``X'X`` and ``X'y``.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_mvcbcs import bayesian_pursuit
    >>> signal = np.cos(np.pi * 9 * (np.arange(256) + 0.5) / 256)
    >>> Phi = np.random.default_rng(0).normal(size=(30, 256))
    >>> posterior = bayesian_pursuit(Phi, Phi @ signal, basis="dct")
    >>> posterior.map_coef.nonzero()[0].tolist()
    [9]
    >>> np.allclose(posterior.signal, signal)
    True
    """
    robust = metric == "cauchy" if robust is None else robust
    arguments = locals()
    parameters = Parameters._make(arguments[name] for name in Parameters._fields)
    check_parameters(parameters)
    # The design finds what is not finite as it standardises, which saves a pass.
    matrix = check_matrix(Phi, "Phi", finite=False)
    targets = check_targets(g, "g", matrix.shape[0])
    weights = check_weights(sample_weight, matrix.shape[0])

    synthesis = None
    if basis is not None:
        synthesis = make_basis(
            basis, matrix.shape[1] if signal_shape is None else signal_shape
        )
        operator = synthesis.operator
        if operator.shape[0] != matrix.shape[1]:
            raise ValueError(
                f"signal_shape={signal_shape} does not fit Phi's "
                f"{matrix.shape[1]} columns."
            )
        if isinstance(matrix, np.ndarray):
            matrix = (
                operator.rmatmat(matrix.conj().T.astype(np.result_type(matrix, float)))
                .conj()
                .T
            )
        else:
            matrix = aslinearoperator(matrix) @ operator
    elif signal_shape is not None:
        raise ValueError(
            "signal_shape is the shape of a basis's signal; give a basis too."
        )
    if feature_names is None:
        feature_names = column_names(Phi if basis is None else basis)
    elif len(feature_names) != matrix.shape[1]:
        raise ValueError(
            f"feature_names must have one name for each of {matrix.shape[1]} features."
        )

    rows = _as_rows(targets)
    groups = from_rows(matrix, rows, weights, parameters)
    many = targets.ndim == 2
    return _fit(groups, len(rows), many, parameters, feature_names, synthesis)


def bayesian_pursuit_gram(
    Gram: ArrayLike, Xy: ArrayLike, yy: ArrayLike, n_samples: int, **parameters: Any
) -> Posterior:
    """Find the posterior from sums over the rows, for data too tall for memory.

    There are no rows, so there are no outliers and no intercept. For an intercept,
    centre the sums and pass ``n_samples - 1``.

    Parameters
    ----------
    Gram : array-like of shape (N, N)
        ``X.T @ X``, with ``X.T`` conjugated if it is complex.
    Xy : array-like of shape (N,) or (N, n_targets)
        ``X.T @ y``.
    yy : float or array-like of shape (n_targets,)
        ``y @ y`` for each target.
    n_samples : int
        The number of rows of X.
    **parameters
        Those of `bayesian_pursuit` from ``metric`` on, except ``robust`` and
        ``fit_intercept``.

    Returns
    -------
    Posterior
        As from `bayesian_pursuit` with ``robust=False``.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_mvcbcs import bayesian_pursuit_gram
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(1000, 20))
    >>> y = 2 * X[:, 3] + rng.normal(size=1000)
    >>> posterior = bayesian_pursuit_gram(X.T @ X, X.T @ y, y @ y, 1000)
    >>> posterior.map_coef.nonzero()[0].tolist()
    [3]
    """
    for name in ("robust", "fit_intercept"):
        if parameters.get(name):
            raise ValueError(
                f"{name} needs the rows, which sums over them do not hold."
            )
    defaults = bayesian_pursuit.__kwdefaults__ or {}
    values = {name: defaults[name] for name in Parameters._fields} | parameters
    checked = Parameters(**values)._replace(robust=False)
    check_parameters(checked)
    check_scalar(n_samples, "n_samples", Integral, min_val=1)
    gram = check_numbers(Gram, "Gram")
    correlations = check_targets(Xy, "Xy", len(gram))
    energies = check_numbers(np.atleast_1d(np.real(yy)), "yy", ensure_2d=False).astype(
        float
    )
    rounding = max(float(np.finfo(sums.dtype).eps) for sums in (gram, correlations))
    dtype = np.result_type(gram, correlations, float)
    gram, rows = gram.astype(dtype, copy=False), _as_rows(correlations).astype(dtype)
    check_products(gram, rows, energies)
    names = column_names(Gram)
    excluded = excluded_features(checked, len(gram))
    design = GramDesign(gram, rounding / n_samples, excluded)
    measurements = from_gram(design, rows, energies, n_samples)
    return _fit([measurements], len(rows), correlations.ndim == 2, checked, names)
