"""The result of a fit, in the user's units."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_scalar
lazy import pandas as pd

from . import _student
from ._engine.layout import Array
from ._estimates import Estimates, Statistic
from ._parameters import Seed, check_level, seed_of
from .bases import Basis


class Posterior:
    """The posterior of the coefficients, from `bayesian_pursuit` or an estimator.

    Attributes other than `coef` are computed when first read. With several targets,
    each array gains a first axis for the target, and what is not an array becomes a
    list.

    Examples
    --------
    >>> from sklearn_mvcbcs import bayesian_pursuit
    >>> from sklearn_mvcbcs.datasets import make_compressed_sensing
    >>> Phi, g, w = make_compressed_sensing(n_nonzero=3, slab_mean=4, random_state=0)
    >>> posterior = bayesian_pursuit(Phi, g)
    >>> bool((posterior.configs[0] == (w != 0)).all())
    True
    >>> posterior.coef_interval(0.95).shape
    (400, 2)
    """

    def __init__(
        self,
        n_targets: int,
        many: bool,
        feature_names: Sequence[str] | None,
        basis: Basis | None,
    ) -> None:
        self._n_targets, self._many, self._basis = n_targets, many, basis
        self._parts: dict[Estimates, slice] = {}
        #: The columns' names, or None.
        self.feature_names = feature_names

    def _append(self, part: Estimates) -> None:
        """Take the next targets, and fill in `coef` while others are being fitted."""
        if self._parts:
            start = next(reversed(self._parts.values())).stop
        else:
            start, self._coef = 0, part.zero_coef(self._n_targets)
        self._parts[part] = place = slice(start, start + part.n_targets)
        part.write_coef(self._coef[place])

    def _joined(self, read: Callable[[Estimates], Array]) -> Any:
        first = read(next(iter(self._parts)))
        if len(self._parts) == 1:
            return self._listed(first)
        # Filling one array, part by part, takes half the memory of concatenating.
        joined = np.empty((self._n_targets, *first.shape[1:]), first.dtype)
        for part, place in self._parts.items():
            joined[place] = read(part) if place.start else first
        return joined

    def _targets(self) -> Iterator[tuple[Estimates, int]]:
        return (
            (part, index) for part in self._parts for index in range(part.n_targets)
        )

    def _listed(self, values: list[Any] | Array) -> Any:
        return values if self._many else values[0]

    def _each(self, read: Callable[[Estimates, int], Array], axis: int = 0) -> Array:
        arrays = [read(part, index) for part, index in self._targets()]
        return np.stack(arrays, axis) if self._many else arrays[0]

    @cached_property
    def coef(self) -> Array:
        """The MMSE estimate (eq. 6), of shape (n_features,)."""
        return self._listed(self._coef)

    @cached_property
    def intercept(self) -> Any:
        """The intercept that goes with `coef`; 0 if none was fitted."""
        return self._intercept_for(self.coef)

    def _intercept_for(self, coef: Array) -> Any:
        rows = np.atleast_2d(coef)
        return self._joined(lambda part: part.intercepts(rows[self._parts[part]]))

    @cached_property
    def _ranked(self) -> list[tuple[sparse.csr_array, Array, Array]]:
        return [part.ranked(index) for part, index in self._targets()]

    @cached_property
    def map_coef(self) -> Array:
        """The MAP estimate (eq. 8): zero outside the most probable configuration."""
        return np.array(self._listed([best for _, _, best in self._ranked]))

    @property
    def map_intercept(self) -> Any:
        """The intercept that goes with `map_coef`."""
        return self._intercept_for(self.map_coef)

    @property
    def configs(self) -> Any:
        """The significant configurations, most probable first.

        Boolean, of shape (n_configs, n_features). They are stored as index lists, so
        each read builds the array anew.
        """
        return self._listed([configs.toarray() for configs, _, _ in self._ranked])

    @property
    def probs(self) -> Any:
        """The probabilities of `configs` relative to each other; they sum to 1."""
        return self._listed([probs for _, probs, _ in self._ranked])

    @cached_property
    def inclusion_probs(self) -> Array:
        """The probability that each feature is active."""
        return self._joined(Estimates.inclusion_probs)

    @cached_property
    def coef_std(self) -> Array:
        """The posterior standard deviation of each coefficient."""
        return self._each(Estimates.coef_std)

    @cached_property
    def outlier_probs(self) -> Array:
        """The probability that each training row is wild; zeros unless ``robust``."""
        return self._joined(Estimates.outlier_probs)

    @property
    def lambda1(self) -> Any:
        """The prior probability of being active, as given or learned."""
        return self._joined(Estimates.lambda1)

    @property
    def slab_mean(self) -> Any:
        """The slab's mean, as given or else learned for each feature."""
        return self._joined(Estimates.slab_mean)

    @property
    def slab_var(self) -> Any:
        """The slab's variance, as given or else learned for each feature."""
        return self._joined(Estimates.slab_var)

    @property
    def slab_weights(self) -> Array:
        """The learned share of each slab, of shape (n_slabs,)."""
        return self._joined(Estimates.slab_weights)

    @property
    def noise_var(self) -> Any:
        """The noise variance, as given or else learned for a row of average weight."""
        return self._joined(Estimates.noise_var)

    @property
    def background_var(self) -> Any:
        """The variance of inactive coefficients, as given or else learned for each."""
        return self._joined(Estimates.background_var)

    @property
    def n_sweeps(self) -> Any:
        """The number of sweeps that the estimates average, without the warm-up."""
        return self._joined(lambda part: part.summaries["n_sweeps"])

    @property
    def mc_error(self) -> Any:
        """The largest Monte Carlo standard error of an inclusion probability."""
        return self._joined(lambda part: part.summaries["mc_error"])

    @cached_property
    def signal(self) -> Array:
        """The signal ``Psi @ coef``, in ``signal_shape``; `coef` without a basis."""
        if self._basis is None:
            return self.coef
        flat = (self._basis.operator @ self.coef.T).T
        return flat.reshape(*flat.shape[:-1], *self._basis.signal_shape)

    @cached_property
    def signal_std(self) -> Array:
        """The posterior standard deviation of each sample of `signal`."""
        if self._basis is None:
            return self.coef_std
        operator = self._basis.operator
        flat = self._each(
            lambda part, k: part.describe(k, operator, _student.deviation)
        )
        return flat.reshape(self.signal.shape)

    def target(self, index: int) -> Posterior:
        """Return the posterior of one of several targets.

        Parameters
        ----------
        index : int
            The target's column in the measurements.

        Returns
        -------
        Posterior
            As from fitting that target alone.
        """
        part, place = list(self._targets())[index]
        single = Posterior(1, False, self.feature_names, self._basis)
        single._append(part.only(place))
        return single

    def coef_interval(self, level: float = 0.95) -> Array:
        """Return equal-tailed credible intervals for the coefficients.

        Parameters
        ----------
        level : float, default=0.95
            The probability of each interval.

        Returns
        -------
        ndarray of shape (n_features, 2)
            Lower and upper ends. Both are 0 for a feature that is very probably
            inactive. Complex ends bound the real and imaginary parts separately.
        """
        statistic = interval_at(level)
        return self._each(lambda part, k: part.describe_coefficients(k, statistic))

    def _describe_predictions(self, X: Any, statistic: Statistic) -> Array:
        return self._each(lambda part, k: part.describe(k, X, statistic, True), axis=1)

    def sample(self, n_draws: int = 1000, random_state: Seed = 0) -> Array:
        """Draw coefficient vectors from the posterior.

        Parameters
        ----------
        n_draws : int, default=1000
            How many to draw.
        random_state : int, RandomState, Generator or None, default=0
            Seeds the draws.

        Returns
        -------
        ndarray of shape (n_draws, n_features)
            Each row takes a configuration by its probability, then its coefficients.
        """
        check_scalar(n_draws, "n_draws", Integral, min_val=1)
        rng = np.random.default_rng(seed_of(random_state))
        return self._each(lambda part, k: part.draw(k, n_draws, rng))

    def credible_sets(self, level: float = 0.95, min_correlation: float = 0.5) -> Any:
        """Find small groups of correlated features, one of which is active.

        Parameters
        ----------
        level : float, default=0.95
            The least probability that a set holds an active feature.
        min_correlation : float, default=0.5
            The least absolute correlation between two columns of a set.

        Returns
        -------
        list of ndarray
            Disjoint arrays of feature indices, the most clear-cut first.
        """
        check_level(level)
        check_scalar(min_correlation, "min_correlation", Real, min_val=0, max_val=1)
        found = [
            part.credible_sets(k, level, min_correlation) for part, k in self._targets()
        ]
        return self._listed(found)

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """Tabulate the features, most probable first. This needs pandas.

        Parameters
        ----------
        level : float, default=0.95
            The probability of the intervals and the credible sets.

        Returns
        -------
        DataFrame
            Indexed by feature name or number, and by target if there are several, with
            the columns ``inclusion_prob``, ``coef``, ``std``, ``lower``, ``upper`` and
            ``credible_set`` (its number, or -1).
        """
        columns = self.inclusion_probs, self.coef, self.coef_std
        results = *columns, self.coef_interval(level), self.credible_sets(level)
        tables = []
        for inclusion, coef, std, ends, sets in (
            zip(*results, strict=True) if self._many else [results]
        ):
            member_of = np.full(len(coef), -1)
            for number, members in enumerate(sets):
                member_of[members] = number
            table = {"inclusion_prob": inclusion, "coef": coef, "std": std}
            table |= {
                "lower": ends[:, 0],
                "upper": ends[:, 1],
                "credible_set": member_of,
            }
            frame = pd.DataFrame(table, self.feature_names).rename_axis("feature")
            tables.append(
                frame.sort_values("inclusion_prob", ascending=False, kind="stable")
            )
        return (
            pd.concat(dict(enumerate(tables)), names=["target"])
            if self._many
            else tables[0]
        )

    def __repr__(self) -> str:
        n_features, n_targets = self.coef.shape[-1], self._n_targets
        return f"<Posterior of {n_features} coefficients for {n_targets} target(s)>"


def interval_at(level: float) -> Statistic:
    """Return the statistic that gives intervals of probability ``level``."""
    check_level(level)
    return partial(_student.interval, level=level)
