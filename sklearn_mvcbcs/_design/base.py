"""What the rest of the package may ask of a measurement matrix."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from .._engine.layout import Array


class Scaling(NamedTuple):
    """How the user's columns relate to the standardised ones."""

    means: Array  # (n_features,)
    live: Array  # The columns that are not left out; only they are standardised.
    norms: Array  # (len(live),)
    total_weight: float  # Infinite if there is no intercept to be unsure of.


class Design(ABC):
    """A matrix whose columns are weighted, centred if need be, and of unit norm.

    Constant and ``excluded`` columns are left out. Vectors go in and out as the rows
    of an array.
    """

    dtype: np.dtype[Any]
    n_rows: int
    scaling: Scaling
    roots: Array  # Square roots of the rows' weights.
    level: Array  # The intercept's unit column, or zeros.
    batch: int = 1  # Gram rows that are worth fetching together.
    noise_floor: float = 1e-18  # As in the engine's settings.
    #: The columns as rows, for compiled code to apply; no rows if it cannot.
    columns: Array

    @property
    def n_features(self) -> int:
        """The number of columns that are not left out."""
        return len(self.scaling.live)

    def _set_rows(self, weights: Array, centre: bool) -> tuple[Array, float]:
        """Record the rows' weights; return their shares and sum, where centring."""
        self.n_rows, self.roots = len(weights), np.sqrt(weights)
        if not centre:
            self.level = np.zeros(self.n_rows)
            return np.empty(0), np.inf
        total = float(weights.sum())
        self.level = self.roots / np.sqrt(total)
        return weights / total, total

    @abstractmethod
    def apply(self, coefs: Array) -> Array:
        """Return ``Phi @ coef`` for each row of ``coefs``."""

    @abstractmethod
    def correlate(self, vectors: Array) -> Array:
        """Return ``Phi' @ vector`` for each row of ``vectors``."""

    def combine(self, features: Array, coef: Array) -> Array:
        """Return ``Phi[:, features] @ coef``."""
        full = np.zeros((1, self.n_features), self.dtype)
        full[0, features] = coef
        return self.apply(full)[0]

    def take(self, features: Array) -> Array:
        """Return some columns, as rows."""
        selection = np.zeros((len(features), self.n_features), self.dtype)
        selection[np.arange(len(features)), features] = 1
        return self.apply(selection)

    def gram_rows(self, features: Array) -> Array:
        """Return some rows of ``Phi' @ Phi``."""
        return self.correlate(self.take(features)).conj()

    def gram(self) -> Array:
        """Return ``Phi' @ Phi``."""
        step = max(self.batch, 2**21 // (self.n_rows + self.n_features))
        features = np.arange(self.n_features)
        blocks = np.split(features, features[step::step])
        return np.concatenate([self.gram_rows(block) for block in blocks])

    def as_columns(self) -> Array:
        """Return all columns as the rows of an array; only for a small, wide matrix."""
        return self.correlate(np.eye(self.n_rows, dtype=self.dtype)).conj().T
