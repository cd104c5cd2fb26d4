"""A matrix held in memory."""

from typing import Any

import numpy as np

from .._engine.layout import Array
from .._engine.standardise import standardise
from .base import Design, Scaling

_CACHED_BYTES = 2**20  # A matrix this small is read too quickly for long batches.


class DenseDesign(Design):
    """Keeps one standardised copy of the matrix, with each column contiguous."""

    def __init__(
        self, matrix: Array, weights: Array, centre: bool, dtype: Any, excluded: Array
    ) -> None:
        self.dtype = dtype
        shares, total_weight = self._set_rows(weights, centre)
        if matrix.flags.c_contiguous and matrix.dtype == dtype:
            source = matrix.view(np.ndarray)
            columns = np.empty(matrix.shape[::-1], dtype)
        else:
            source = np.empty((0, 0), dtype)
            columns = np.array(matrix.T, dtype, order="C")
        # Memory maps then need no compilation of their own.
        source.flags.writeable = False
        means, norms = np.empty(len(columns), dtype), np.empty(len(columns))
        standardise(source, self.roots, shares, columns, means, norms)
        norms[excluded] *= 0  # A column that is not finite still shows.
        live = norms.nonzero()[0]
        self.columns = columns if len(live) == len(columns) else columns[live]
        self.scaling = Scaling(means, live, norms[live], total_weight)
        self.batch = 4 if columns.nbytes <= _CACHED_BYTES else 16

    def apply(self, coefs: Array) -> Array:
        """Return ``Phi @ coef`` for each row of ``coefs``."""
        return coefs @ self.columns

    def correlate(self, vectors: Array) -> Array:
        """Return ``Phi' @ vector`` for each row of ``vectors``."""
        return (vectors.conj() @ self.columns.T).conj()

    def take(self, features: Array) -> Array:
        """Return some columns, as rows."""
        return self.columns[features]

    def gram(self) -> Array:
        """Return ``Phi' @ Phi``."""
        return self.columns.conj() @ self.columns.T

    def as_columns(self) -> Array:
        """Return all columns as the rows of an array."""
        return self.columns
