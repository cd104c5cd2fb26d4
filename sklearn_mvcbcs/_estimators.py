"""The two scikit-learn estimators: parameters, validation, fitted attributes."""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _student
from ._engine.layout import Array
from ._parameters import Parameters, Seed, check_choice
from ._posterior import interval_at
from ._pursuit import bayesian_pursuit
from ._validation import check_matrix, check_targets, is_complex

_PARAMETERS_AND_ATTRIBUTES = """Parameters
    ----------
    K : int, default=5
        Configurations kept at each level of the search. It matters mostly with
        ``n_sweeps=0``.
    lmax : int, default=None
        The most features that may be active. By default it is the lesser of the
        numbers of rows and columns or, with ``lambda1`` given, the number that the
        prior exceeds with probability 1e-6.
    lambda1 : float or array-like of shape (n_features,), default=None
        The prior probability that a feature is active. Here and below, a number is
        held fixed, in the units of the data, and None is learned.
    slab_mean : float, array-like or None, default=0.0
        The mean of an active coefficient: one number, one for each feature, one for
        each slab, or of shape (n_slabs, n_features).
    slab_var : float or array-like, default=None
        The variance of an active coefficient, shaped as ``slab_mean``.
    noise_var : float, default=None
        The variance of the noise.
    background_var : float or array-like of shape (n_features,), default=None
        The variance of an inactive coefficient. None means 0 with ``n_sweeps=0``.
    n_slabs : int, default=1
        The number of Gaussians that an active coefficient may come from.
    robust : bool, default={robust}
        Whether single measurements may be wild.
    n_sweeps : int or "auto", default="auto"
        Sweeps of the sampler; 0 is the search alone.
    estimate : {{"mmse", "map"}}, default="mmse"
        What ``coef_`` and `predict` use; ``"map"`` is sparse.
    always_include : sequence of int or str, default=None
        Features that are in every configuration, by index or name.
    fit_intercept : bool, default=True
        Whether to add an intercept, with a flat prior.
    random_state : int, RandomState, Generator or None, default=0
        Seeds the sampler.
    n_jobs : int, default=None
        The number of joblib workers to spread the targets over.
    verbose : bool, default=False
        Whether to show a progress bar over the targets.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
        The estimate that ``estimate`` names.
    intercept_ : float or ndarray of shape (n_targets,)
        The intercept that goes with it.
    posterior_ : Posterior
        The whole result, with intervals, draws, credible sets and a summary table.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if X had them."""


def _from_posterior(name: str) -> property:
    return property(
        lambda self: getattr(self.posterior_, name),
        doc=f"`Posterior.{name}` of the fit.",
    )


def _refuse_beyond_arrays(X: Any, y: Any = None) -> None:
    if hasattr(X, "matvec"):
        raise TypeError(
            "An estimator takes arrays; pass an operator to bayesian_pursuit."
        )
    if is_complex(X) or is_complex(y):
        raise ValueError(
            "Complex data not supported by estimators; use bayesian_pursuit."
        )


class _BasePursuit(RegressorMixin, BaseEstimator):
    """All that the two estimators share; they differ in metric and one default."""

    _metric: ClassVar[Literal["cauchy", "gaussian"]]
    __metadata_request__predict: ClassVar = {"return_std": True}

    map_coef_ = _from_posterior("map_coef")
    posterior_configs_ = _from_posterior("configs")
    posterior_probs_ = _from_posterior("probs")
    inclusion_probs_ = _from_posterior("inclusion_probs")
    coef_std_ = _from_posterior("coef_std")
    outlier_probs_ = _from_posterior("outlier_probs")
    lambda1_ = _from_posterior("lambda1")
    slab_mean_ = _from_posterior("slab_mean")
    slab_var_ = _from_posterior("slab_var")
    slab_weights_ = _from_posterior("slab_weights")
    noise_var_ = _from_posterior("noise_var")
    background_var_ = _from_posterior("background_var")
    n_sweeps_ = _from_posterior("n_sweeps")
    mc_error_ = _from_posterior("mc_error")

    estimate: Literal["mmse", "map"]

    def _keep_parameters(self, arguments: dict[str, Any]) -> None:
        for name, value in arguments.items():
            if name != "self":
                setattr(self, name, value)

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Find the posterior of the coefficients.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The measurement matrix Phi.
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            The measurements g.
        sample_weight : array-like of shape (n_samples,), default=None
            Precisions of the rows: relative, or absolute if ``noise_var`` is given.

        Returns
        -------
        self
            The fitted estimator.
        """
        check_choice(self.estimate, "estimate", ("mmse", "map"))
        if y is None:
            validate_data(self, X, y)  # Raises scikit-learn's own message.
        _refuse_beyond_arrays(X, y)
        matrix = check_matrix(X, "X", finite=False)
        validate_data(self, X, skip_check_array=True)
        names = getattr(self, "feature_names_in_", None)
        self.posterior_ = posterior = bayesian_pursuit(
            matrix,
            check_targets(y, "y", matrix.shape[0]),
            sample_weight=sample_weight,
            feature_names=None if names is None else names.tolist(),
            metric=self._metric,
            **{
                name: getattr(self, name)
                for name in Parameters._fields
                if name != "metric"
            },
        )
        if self.estimate == "map":
            self.coef_, self.intercept_ = posterior.map_coef, posterior.map_intercept
        else:
            self.coef_, self.intercept_ = posterior.coef, posterior.intercept
        return self

    def _check_new_rows(self, X: Any) -> Any:
        check_is_fitted(self)
        _refuse_beyond_arrays(X)
        return validate_data(
            self, X, reset=False, accept_sparse="csr", dtype=np.float64
        )

    def predict(self, X: Any, return_std: bool = False) -> Array | tuple[Array, Array]:
        """Predict new measurements.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            New rows of the measurement matrix.
        return_std : bool, default=False
            Whether to return standard deviations too.

        Returns
        -------
        y_mean : ndarray of shape (n_samples,) or (n_samples, n_targets)
            The predictions.
        y_std : ndarray of the same shape
            If asked for: the standard deviation of a new measurement that is not an
            outlier. It includes the noise, and doubt about which features are active.
        """
        X = self._check_new_rows(X)
        mean = X @ self.coef_.T + self.intercept_
        if return_std:
            return mean, self.posterior_._describe_predictions(X, _student.deviation)
        return mean

    def predict_interval(self, X: Any, level: float = 0.95) -> Array:
        """Give equal-tailed intervals for new measurements that are not outliers.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            New rows of the measurement matrix.
        level : float, default=0.95
            The probability of each interval.

        Returns
        -------
        ndarray of shape (n_samples, 2) or (n_samples, n_targets, 2)
            Lower and upper ends.
        """
        X = self._check_new_rows(X)
        return self.posterior_._describe_predictions(X, interval_at(level))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.multi_output = True
        return tags


class MvCBayesianPursuit(_BasePursuit):
    __doc__ = f"""Bayesian sparse regression with a multivariate Cauchy prior.

    Signal and noise share one random scale, so configurations are ranked by

    .. math::
        -\\tfrac12 \\ln|R| - \\tfrac{{M + 1}}{{2}} \\ln(1 + \\zeta^T R^{{-1}} \\zeta)
        + \\ln p(\\tau),

    where :math:`R` and :math:`g - \\zeta` are the covariance and mean of the
    measurements under the configuration :math:`\\tau`. `bayesian_pursuit` states the
    model.

    {_PARAMETERS_AND_ATTRIBUTES.format(robust=True)}

    Examples
    --------
    >>> from sklearn_mvcbcs import MvCBayesianPursuit
    >>> from sklearn_mvcbcs.datasets import make_compressed_sensing
    >>> Phi, g, w = make_compressed_sensing(n_nonzero=3, slab_mean=4, random_state=0)
    >>> model = MvCBayesianPursuit().fit(Phi, g)
    >>> bool(((model.inclusion_probs_ > 0.5) == (w != 0)).all())
    True
    """
    _metric = "cauchy"

    def __init__(
        self,
        K: int = 5,
        lmax: int | None = None,
        lambda1: ArrayLike | None = None,
        *,
        slab_mean: ArrayLike | None = 0.0,
        slab_var: ArrayLike | None = None,
        noise_var: float | None = None,
        background_var: ArrayLike | None = None,
        n_slabs: int = 1,
        robust: bool = True,
        n_sweeps: int | Literal["auto"] = "auto",
        estimate: Literal["mmse", "map"] = "mmse",
        always_include: Sequence[int | str] | None = None,
        fit_intercept: bool = True,
        random_state: Seed = 0,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self._keep_parameters(locals())


class FBMPRegressor(_BasePursuit):
    __doc__ = f"""Fast Bayesian matching pursuit, with a Gaussian prior.

    Configurations are ranked by

    .. math::
        -\\tfrac12 \\ln|R| - \\tfrac12 \\zeta^T R^{{-1}} \\zeta + \\ln p(\\tau),

    where :math:`R` and :math:`g - \\zeta` are the covariance and mean of the
    measurements under the configuration :math:`\\tau`. `bayesian_pursuit` states the
    model.

    {_PARAMETERS_AND_ATTRIBUTES.format(robust=False)}

    Examples
    --------
    >>> from sklearn_mvcbcs import FBMPRegressor
    >>> from sklearn_mvcbcs.datasets import make_compressed_sensing
    >>> Phi, g, w = make_compressed_sensing(n_nonzero=3, slab_mean=4, random_state=0)
    >>> model = FBMPRegressor().fit(Phi, g)
    >>> bool(((model.inclusion_probs_ > 0.5) == (w != 0)).all())
    True
    """
    _metric = "gaussian"

    def __init__(
        self,
        K: int = 5,
        lmax: int | None = None,
        lambda1: ArrayLike | None = None,
        *,
        slab_mean: ArrayLike | None = 0.0,
        slab_var: ArrayLike | None = None,
        noise_var: float | None = None,
        background_var: ArrayLike | None = None,
        n_slabs: int = 1,
        robust: bool = False,
        n_sweeps: int | Literal["auto"] = "auto",
        estimate: Literal["mmse", "map"] = "mmse",
        always_include: Sequence[int | str] | None = None,
        fit_intercept: bool = True,
        random_state: Seed = 0,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self._keep_parameters(locals())
