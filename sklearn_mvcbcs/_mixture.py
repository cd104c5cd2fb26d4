"""One target's posterior as a mixture of Student t, in standardised units."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import get_lapack_funcs

from ._chunk import Chunk
from ._engine.layout import Array
from ._engine.metric import LEAST_PIVOT

_BLOCK_ENTRIES = 2**20
# Visit counts are shrunk towards the metric's probabilities by this many sweeps' worth.
_METRIC_SWEEPS = 200


class Projection(NamedTuple):
    """Linear functions of the coefficients: a row for each component."""

    locations: Array
    scales: Array  # Squared.


class Mixture:
    """The stored configurations of one target, each with its coefficients' law."""

    def __init__(self, chunk: Chunk) -> None:
        self._chunk, self._all, self._entries = chunk, chunk.components, chunk.entries
        self._sampled = chunk.sampled
        self._pulls = np.zeros(
            (len(self._all), chunk.pulls.shape[1]), chunk.pulls.dtype
        )
        self._pulls[self._all["background"] > 0] = chunk.pulls
        # A sampler's last component is the mode, which has no weight.
        self.components = self._all[:-1] if self._sampled else self._all
        self.weights = self.components["weight"] / self.components["weight"].sum()
        self.has_background = bool(self.components["background"].any())
        #: The features whose coefficients can differ from zero.
        self.features: Array = np.unique(self._entries["feature"])
        if self.has_background:
            self.features = np.arange(len(chunk.spectrum.spread))
        bounds = np.r_[0, self._all["length"].cumsum()].tolist()
        self._parts = list(map(slice, bounds[:-1], bounds[1:], strict=True))
        self._places = self.features.searchsorted(self._entries["feature"])
        self._means = self._entries["mean"]

    def membership(self) -> Array:
        """Return which of ``features`` each stored configuration holds."""
        holds = np.zeros((len(self._all), len(self.features)), bool)
        owners = np.arange(len(holds)).repeat(self._all["length"])
        holds[owners, self._places] = True
        return holds

    def ranked(
        self, metric_is_exact: bool, take_over: bool
    ) -> tuple[Array, Array, Array]:
        """Return distinct configurations, their probabilities, and the best's mean."""
        holds = self.membership()
        seen: dict[bytes, int] = {}
        label = np.array([seen.setdefault(row.tobytes(), len(seen)) for row in holds])
        probs = np.bincount(label, self._all["weight"])
        if self._sampled:
            scores = np.full(len(seen), -np.inf)
            np.maximum.at(scores, label, self._all["score"])
            by_metric = np.exp(scores - scores.max())
            probs = (
                by_metric
                + (not metric_is_exact) * probs * by_metric.sum() / _METRIC_SWEEPS
            )
        order = np.argsort(-probs, kind="stable")
        order = order[probs[order] > 0]
        members = np.flatnonzero(label == order[0])
        shares = self._all["weight"][members] + 1e-300
        if label[-1] == order[0] and self._sampled and metric_is_exact:
            members, shares = members[-1:], shares[-1:]
        examples = np.unique(label, return_index=True)[1]
        best = self._sparse_mean(members, shares / shares.sum(), take_over)
        return holds[examples[order]], probs[order] / probs.sum(), best

    def _sparse_mean(self, members: Array, shares: Array, take_over: bool) -> Array:
        """Average components that have the same active features, keeping only those.

        With ``take_over``, those features fit what they can of the background's part.
        """
        mean = np.zeros(len(self.features), self._means.dtype)
        for member, share in zip(members, shares, strict=True):
            part = self._parts[member]
            mean[self._places[part]] += share * self._means[part]
        if not self.has_background:
            return mean
        values, spread, columns = self._chunk.spectrum
        active, pull = self._places[part], shares @ self._pulls[members]
        if take_over:
            # Just to drop the background would undo cancellation between columns.
            mean[active] += np.linalg.lstsq(columns[active].T, values * pull, 1e-6)[0]
        else:
            mean[active] += spread[active] * (columns[active].conj() @ pull)
        return mean

    def gram(self, features: Array, others: Array, background: float = 0.0) -> Array:
        """Return a block of the Gram matrix, whitened for a background."""
        chunk = self._chunk
        if background == 0 and len(chunk.gram):
            covered = chunk.gram_features
            return chunk.gram[
                covered.searchsorted(features)[:, None], covered.searchsorted(others)
            ]
        values, _, columns = chunk.spectrum
        if len(values) == 0:
            return np.zeros((len(features), len(others)), self._means.dtype)
        return (columns[features].conj() / (1 + background * values)) @ columns[
            others
        ].T

    @cached_property
    def _roots(self) -> list[Array]:
        """For each component, R such that its covariance is scale R R'."""
        cholesky, invert = get_lapack_funcs(("potrf", "trtri"), dtype=self._means.dtype)
        roots = []
        for part, background in zip(
            self._parts, self.components["background"], strict=False
        ):
            features = self._entries["feature"][part]
            precision = self.gram(features, features, background)
            precision.flat[:: len(features) + 1] += (
                self._entries["ridge"][part] + LEAST_PIVOT
            )
            roots.append(
                invert(cholesky(precision)[0])[0] if len(features) else precision
            )
        return roots

    def project(self, rows: Any, centre: Array, norms: Array) -> Iterator[Projection]:
        """Describe ``((rows - centre) / norms) @ w`` over ``features``, in blocks."""
        step = 1 + _BLOCK_ENTRIES // (len(self.features) + len(self.components))
        for first in range(0, rows.shape[0], step):
            block = rows[first : first + step]
            block = block.toarray() if sparse.issparse(block) else block
            yield self._project_block(
                np.ascontiguousarray(((block - centre) / norms).T)
            )

    def _project_block(self, functions: Array) -> Projection:
        shape = (len(self.components), functions.shape[1])
        locations = np.empty(shape, np.result_type(functions, self._means))
        scales = np.zeros(shape)
        if self.has_background:
            values, spread, columns = self._chunk.spectrum
            seen = (columns.conj().T * spread) @ functions
            backgrounds = self.components["background"][:, None]
            shrunk = backgrounds / (1 + backgrounds * values)
            prior = spread @ np.abs(functions) ** 2
            scales = np.maximum(backgrounds * (prior - shrunk @ np.abs(seen) ** 2), 0)
        for k, (part, root) in enumerate(zip(self._parts, self._roots, strict=False)):
            active = functions[self._places[part]]
            locations[k] = self._means[part] @ active
            if self.has_background:
                active = active - (columns[self._places[part]] * shrunk[k]) @ seen
            spreads = root.T @ active
            scales[k] += np.einsum("ij,ij->j", spreads, spreads.conj()).real
        if self.has_background:
            locations += self._pulls[: shape[0]] @ seen
        return Projection(locations, scales * self.components["scale"][:, None])

    def draw(self, n_draws: int, rng: np.random.Generator) -> Array:
        """Draw the coefficients of ``features``."""
        is_complex = self._means.dtype.kind == "c"

        def noise(*shape: int) -> Array:
            if is_complex:
                return rng.normal(0, np.sqrt(0.5), (*shape, 2)).view(complex)[..., 0]
            return rng.standard_normal(shape)

        draws = np.zeros((n_draws, len(self.features)), self._means.dtype)
        chosen = rng.choice(len(self.weights), n_draws, p=self.weights)
        for k in np.unique(chosen):
            rows, component = np.flatnonzero(chosen == k), self.components[k]
            places, dof = self._places[self._parts[k]], component["dof"]
            deviations = np.zeros((len(rows), len(self.features)), draws.dtype)
            deviations[:, places] = noise(len(rows), len(places)) @ self._roots[k].T
            if component["background"] > 0:
                # Draw from the prior, then take off what the measurements would reveal.
                values, spread, columns = self._chunk.spectrum
                deviations += noise(*deviations.shape) * np.sqrt(
                    component["background"] * spread
                )
                revealed = deviations @ columns + noise(len(rows), len(values))
                shrunk = component["background"] / (
                    1 + component["background"] * values
                )
                deviations -= (revealed * shrunk) @ columns.conj().T * spread
                draws[rows] += spread * (columns.conj() @ self._pulls[k])
            scale = np.full(len(rows), component["scale"])
            if np.isfinite(dof):
                scale *= dof / rng.chisquare(dof, len(rows))
            draws[rows] += deviations * np.sqrt(scale)[:, None]
            draws[rows[:, None], places] += self._means[self._parts[k]]
        return draws
