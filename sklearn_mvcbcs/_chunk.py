"""What is kept of the engine's output."""

from typing import NamedTuple

import numpy as np

from ._engine.layout import Array, Results


class Whitening(NamedTuple):
    """The part of the engine's spectrum that error bars need."""

    values: Array
    spread: Array
    columns: Array


class Chunk(NamedTuple):
    """The engine's output for some targets, with what error bars need of the matrix."""

    targets: slice
    results: Results
    components: Array
    entries: Array
    pulls: Array  # A row for each component that has a background.
    spectrum: Whitening
    gram_features: Array  # The features that ``gram`` covers, in order.
    gram: Array
    #: Fits without a background, by target, where it hid which features are active.
    sparse_fits: dict[int, Chunk]

    @property
    def sampled(self) -> bool:
        """Whether the sampler ran, and so the engine has done the averaging."""
        return bool(self.results.summaries["n_sweeps"][0])

    def only(self, index: int) -> Chunk:
        """Return the chunk of one target."""
        results = Results(*(array[index : index + 1].copy() for array in self.results))
        first, length = results.summaries[["first", "length"]][0]
        components = self.components[first : first + length].copy()
        start = components["first"][0]
        entries = self.entries[start : start + components["length"].sum()]
        results.summaries["first"], components["first"] = 0, components["first"] - start
        skipped = np.count_nonzero(self.components["background"][:first])
        pulls = self.pulls[skipped:][: np.count_nonzero(components["background"])]
        own = {0: self.sparse_fits[index]} if index in self.sparse_fits else {}
        return self._replace(
            results=results,
            components=components,
            entries=entries,
            pulls=pulls,
            sparse_fits=own,
        )

    def selecting(self, index: int) -> Chunk:
        """Return the chunk that says which of one target's features are active."""
        return self.sparse_fits.get(index) or self.only(index)

    def _weights(self) -> Array:
        summaries, weights = self.results.summaries, self.components["weight"]
        totals = np.add.reduceat(weights, summaries["first"])
        return weights / totals.repeat(summaries["length"])

    def _scatter(self, values: Array, out: Array | None = None) -> Array:
        """Sum a value for each entry into zeros, of targets by features."""
        counts, n_features = self.results.summaries["length"], len(self.spectrum.spread)
        if out is None:
            out = np.zeros((len(counts), n_features), values.dtype)
        starts = (np.arange(len(counts)) * n_features).repeat(counts)
        places = starts.repeat(self.components["length"])
        places += self.entries["feature"]
        np.add.at(out.reshape(-1, copy=False), places, values)
        return out

    def coef(self, units: Array, norms: Array, out: Array | None = None) -> Array:
        """Return the MMSE estimates (eq. 6) for these units of targets and columns.

        If ``out`` is given, it must hold zeros.
        """
        if self.sampled:
            return np.divide(self.results.coef * units[:, None], norms, out=out)
        summaries, entries = self.results.summaries, self.entries
        weights = self._weights() * units.repeat(summaries["length"])
        shares = entries["mean"] / norms.take(entries["feature"])
        shares *= weights.repeat(self.components["length"])
        coef = self._scatter(shares, out)
        if self.pulls.size:
            pulls = np.add.reduceat(self.pulls * weights[:, None], summaries["first"])
            coef += (
                pulls @ self.spectrum.columns.conj().T * (self.spectrum.spread / norms)
            )
        return coef

    def inclusion(self) -> Array:
        """Return each feature's probability of being active."""
        if self.sampled:
            return self.results.inclusion
        return self._scatter(self._weights().repeat(self.components["length"]))
