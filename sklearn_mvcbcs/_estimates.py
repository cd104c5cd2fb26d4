"""One chunk of the engine's output, turned into the user's features, rows and units."""

from collections.abc import Callable
from copy import copy
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator

from . import _student
from ._chunk import Chunk
from ._credible_sets import credible_sets
from ._engine.layout import Array
from ._measurements import Measurements
from ._mixture import Mixture, Projection
from ._parameters import Parameters
from ._prior import Prior

#: Summarises a projection, given the components' weights and degrees of freedom.
Statistic = Callable[[Projection, Array, Array], Array]


def _some_columns(rows: Any, features: Array) -> Any:
    if isinstance(rows, LinearOperator):
        selection = np.zeros((rows.shape[1], max(len(features), 1)))
        selection[features, np.arange(len(features))] = 1
        return (rows @ selection)[:, : len(features)]
    return (sparse.csr_array(rows) if sparse.issparse(rows) else rows)[:, features]


class Estimates:
    """Methods without an ``index`` answer for all the chunk's targets, as rows."""

    def __init__(
        self,
        chunk: Chunk,
        measurements: Measurements,
        prior: Prior,
        parameters: Parameters,
    ) -> None:
        self._chunk, self._scaling = chunk, measurements.design.scaling
        self._units = measurements.targets.units[chunk.targets]
        self._offsets = measurements.offsets[chunk.targets]
        self._source = measurements.source
        self._given, self._parameters = prior.given, parameters

    @property
    def n_targets(self) -> int:
        return len(self._units)

    @property
    def summaries(self) -> Array:
        """The engine's record of each target."""
        return self._chunk.results.summaries

    def only(self, index: int) -> Estimates:
        """Return the estimates of one target."""
        single, part = copy(self), slice(index, index + 1)
        single._chunk = self._chunk.only(index)
        single._units, single._offsets = self._units[part], self._offsets[part]
        return single

    def _widen(self, values: Array, missing: float = 0.0) -> Array:
        """Put the columns that were left out back on the last axis."""
        means, live, _, _ = self._scaling
        if len(live) == len(means):
            return values
        wide = np.full((*values.shape[:-1], len(means)), missing, values.dtype)
        wide[..., live] = values
        return wide

    def zero_coef(self, n_targets: int) -> Array:
        """Return room for the coefficients of any number of targets."""
        means = self._scaling.means
        return np.zeros((n_targets, len(means)), self._chunk.results.coef.dtype)

    def write_coef(self, out: Array) -> None:
        """Put the MMSE estimates in rows of `zero_coef`."""
        means, live, norms, _ = self._scaling
        if len(live) == len(means):
            self._chunk.coef(self._units, norms, out)
        else:
            out[:, live] = self._chunk.coef(self._units, norms)

    def inclusion_probs(self) -> Array:
        return self._widen(np.minimum(self._chunk.inclusion(), 1.0))

    def intercepts(self, coef: Array) -> Array:
        """Return the intercepts that go with these rows of coefficients."""
        if not self._parameters.fit_intercept:
            return np.zeros(self.n_targets)
        levels = self.summaries["level"] / np.sqrt(self._scaling.total_weight)
        return self._offsets + levels * self._units - coef @ self._scaling.means

    def outlier_probs(self) -> Array:
        probs = self._chunk.results.outlier_probs
        if probs.size == 0:
            return np.zeros((self.n_targets, len(self._source)))
        return probs[:, self._source] * (self._source >= 0)

    def _as_given(self, name: str) -> Array | None:
        value = getattr(self._parameters, name)
        return (
            None if value is None else np.repeat([value], self.n_targets, axis=0) * 1.0
        )

    def _per_feature(self, values: Array, power: int, missing: float) -> Array:
        """Convert standardised (n_targets, n) values to (n_targets, n, n_features)."""
        with np.errstate(over="ignore"):
            units = (self._units[:, None] / self._scaling.norms) ** power
        return self._widen(values[:, :, None] * units[:, None], missing)

    def _squeeze_slabs(self, values: Array) -> Array:
        return values[:, 0] if self._parameters.n_slabs == 1 else values

    def lambda1(self) -> Array:
        given = self._as_given("lambda1")
        return self.summaries["rate"] if given is None else given

    def slab_weights(self) -> Array:
        return self._chunk.results.slabs["weight"]

    def slab_mean(self) -> Array:
        if (given := self._as_given("slab_mean")) is not None:
            return given
        return self._squeeze_slabs(
            self._per_feature(self._chunk.results.slabs["mean"], 1, 0.0)
        )

    def slab_var(self) -> Array:
        if (given := self._as_given("slab_var")) is not None:
            return given
        total = self._chunk.results.slabs["variance"]
        if "background_var" not in self._given:
            total = total + self.summaries["background"][:, None]
        variance = self._per_feature(total, 2, 1.0) + self._given.get(
            "background_var", 0.0
        )
        return self._squeeze_slabs(variance)

    def background_var(self) -> Array:
        if (given := self._as_given("background_var")) is not None:
            return given
        return self._per_feature(self.summaries["background"][:, None], 2, 0.0)[:, 0]

    def noise_var(self) -> Array:
        given = self._as_given("noise_var")
        return self.summaries["noise"] * self._units**2 if given is None else given

    def ranked(self, index: int) -> tuple[sparse.csr_array, Array, Array]:
        """Return the configurations, their probabilities, and the MAP estimate."""
        mixture, parameters = Mixture(self._chunk.selecting(index)), self._parameters
        means, live, norms, _ = self._scaling
        all_given = len(self._given) == 4 and parameters.noise_var is not None
        exact = all_given and parameters.n_slabs == 1 and not parameters.robust
        holds, probs, best = mixture.ranked(exact, parameters.background_var is None)
        features, (rows, places) = live[mixture.features], holds.nonzero()
        entries = np.ones(len(rows), bool), (rows, features[places])
        coef = np.zeros(len(means), best.dtype)
        coef[features] = best * self._units[index] / norms[mixture.features]
        return sparse.csr_array(entries, (len(probs), len(means))), probs, coef

    def describe(
        self, index: int, rows: Any, statistic: Statistic, measured: bool = False
    ) -> Array:
        """Summarise ``rows @ w`` or, if ``measured``, new measurements there."""
        mixture = Mixture(self._chunk.only(index))
        means, live, norms, total_weight = self._scaling
        features, components = live[mixture.features], mixture.components
        centre = means[features] if measured else np.zeros(len(features))
        blocks = []
        rows = _some_columns(rows, features)
        for locations, scales in mixture.project(rows, centre, norms[mixture.features]):
            if measured:
                locations += components["level"][:, None] / np.sqrt(total_weight)
                scales += components["scale"][:, None] * (1 + 1 / total_weight)
            blocks.append(
                statistic(
                    Projection(locations, scales), mixture.weights, components["dof"]
                )
            )
        values = np.concatenate(blocks) * self._units[index]
        is_interval = values.ndim == 2  # A spread does not move with the offset.
        return values + self._offsets[index] if measured and is_interval else values

    def describe_coefficients(self, index: int, statistic: Statistic) -> Array:
        """Summarise each coefficient; only those that can be non-zero need work."""
        means, live, norms, _ = self._scaling
        chosen = Mixture(self._chunk.only(index)).features
        rows = sparse.csr_array(
            (norms[chosen], (np.arange(len(chosen)), live[chosen])),
            (len(chosen) + 1, len(means)),
        )
        found = self.describe(index, rows, statistic)[:-1]
        values = np.zeros((len(means), *found.shape[1:]), found.dtype)
        values[live[chosen]] = (found.T / norms[chosen]).T
        return values

    def coef_std(self, index: int) -> Array:
        if not self._chunk.sampled:
            return self.describe_coefficients(index, _student.deviation)
        deviations = np.sqrt(self._chunk.results.variance[index])
        return self._widen(deviations * self._units[index] / self._scaling.norms)

    def draw(self, index: int, n_draws: int, rng: np.random.Generator) -> Array:
        mixture = Mixture(self._chunk.only(index))
        means, live, norms, _ = self._scaling
        draws = np.zeros((n_draws, len(means)), means.dtype)
        units = self._units[index] / norms[mixture.features]
        draws[:, live[mixture.features]] = mixture.draw(n_draws, rng) * units
        return draws

    def credible_sets(
        self, index: int, level: float, min_correlation: float
    ) -> list[Array]:
        chunk = self._chunk.selecting(index)
        inclusion = chunk.inclusion()[0]
        found = credible_sets(Mixture(chunk), inclusion, level, min_correlation)
        return [self._scaling.live[members] for members in found]
