"""A sparse matrix: an operator whose entries can be read."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from .._engine.compressed import add_lines
from .._engine.layout import Array
from .operator import OperatorDesign


def _sum_lines(matrix: Any, lines: Array, weights: Array, length: int) -> Array:
    """Sum weighted rows of a CSR matrix, or columns of a CSC one."""
    total = np.zeros(length, matrix.dtype)
    add_lines(matrix.indptr, matrix.indices, matrix.data, lines, weights, total)
    return total


class SparseDesign(OperatorDesign):
    """Keeps the entries by row and by column, and is never made dense."""

    def __init__(
        self, matrix: Any, weights: Array, centre: bool, dtype: Any, excluded: Array
    ) -> None:
        matrix = sparse.csr_array(matrix, dtype=dtype, copy=True)
        matrix.sum_duplicates()
        super().__init__(matrix, weights, centre, dtype, excluded)
        self._weights = weights

    @cached_property
    def _by_column(self) -> Any:
        return self._matrix.tocsc()

    @cached_property
    def _adjoint(self) -> Any:
        return self._matrix.T.conj(copy=False)

    def _moments(self, weights: Array, shares: Array) -> tuple[Array, Array]:
        """Return the columns' means and centred norms from a CSR matrix's entries."""
        matrix = self._matrix
        n_columns, column = matrix.shape[1], matrix.indices
        means = matrix.T @ shares if len(shares) else np.zeros(n_columns, matrix.dtype)
        entry_weights = np.repeat(weights, np.diff(matrix.indptr))
        sizes = np.bincount(column, np.abs(matrix.data), n_columns)
        sizes[sizes == 0] = 1  # Dividing by them keeps the squares from overflowing.
        deviations = np.abs(matrix.data - means[column]) / sizes[column]
        stored = np.bincount(column, entry_weights * deviations**2, n_columns)
        weight_of_zeros = weights.sum() - np.bincount(column, entry_weights, n_columns)
        weight_of_zeros[np.bincount(column, minlength=n_columns) == len(weights)] = 0
        implied = np.maximum(weight_of_zeros, 0) * np.abs(means / sizes) ** 2
        return means, sizes * np.sqrt(stored + implied)

    def _gram_row(self, feature: int) -> Array:
        means, live, norms, _ = self.scaling
        column, source = live[feature], self._by_column
        entries = slice(*source.indptr[column : column + 2])
        rows = source.indices[entries].astype(np.intp)
        if 2 * len(rows) > self.n_rows:  # A large mean has to come off first.
            return super().gram_rows(np.array([feature]))[0]
        weighted = (source.data[entries] / norms[feature]).conj() * self._weights[rows]
        products = _sum_lines(self._matrix, rows, weighted, len(means))
        return (products - weighted.sum() * means)[live] / norms

    def combine(self, features: Array, coef: Array) -> Array:
        """Return ``Phi[:, features] @ coef``, reading only those columns."""
        _, live, norms, _ = self.scaling
        raw = _sum_lines(
            self._by_column, live[features], coef / norms[features], self.n_rows
        )
        return self._centred((raw * self.roots)[None])[0]

    def gram_rows(self, features: Array) -> Array:
        """Return some rows of ``Phi' @ Phi``, reading only the rows that they touch."""
        return np.array([self._gram_row(feature) for feature in features])
