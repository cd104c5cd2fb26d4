"""An operator, standardised without being formed."""

from functools import cached_property
from typing import Any

import numpy as np

from .._engine.layout import Array
from .._engine.standardise import CONSTANT
from .base import Design, Scaling

_BLOCK_ENTRIES = 2**19


class OperatorDesign(Design):
    """Applies the user's operator, and standardises on the way in and out."""

    def __init__(
        self, matrix: Any, weights: Array, centre: bool, dtype: Any, excluded: Array
    ) -> None:
        self.dtype = dtype
        shares, total_weight = self._set_rows(weights, centre)
        self._matrix = matrix
        means, norms = self._moments(weights, shares)
        norms[excluded] *= 0
        rounding = CONSTANT * self.n_rows * np.abs(means) * self.roots.max() + 1e-300
        live = np.flatnonzero(~(norms <= rounding))
        self.scaling = Scaling(means.astype(dtype), live, norms[live], total_weight)
        self.columns = np.empty((0, self.n_rows), dtype)

    @cached_property
    def _adjoint(self) -> Any:
        return self._matrix.H

    def _moments(self, weights: Array, shares: Array) -> tuple[Array, Array]:
        """Return the columns' means and centred norms, from min(M, N) products."""
        operator = self._matrix
        n_rows, n_columns = operator.shape
        means = operator.rmatvec(shares).conj() if len(shares) else np.zeros(n_columns)
        squares = np.zeros(n_columns)
        n_probes = min(n_rows, n_columns)
        step = 1 + _BLOCK_ENTRIES // max(n_rows, n_columns)
        for first in range(0, n_probes, step):
            probes = np.eye(n_probes, min(step, n_probes - first), -first)
            part = slice(first, first + step)
            if n_rows < n_columns:
                deviations = operator.rmatmat(probes) - means.conj()[:, None]
                squares += (deviations * deviations.conj()).real @ weights[part]
            else:
                deviations = operator.matmat(probes) - means[part]
                squares[part] = weights @ (deviations * deviations.conj()).real
        norms = np.sqrt(squares)
        # A transform leaves rounding error where a column should be zero.
        norms[norms < 1e-14 * norms.max()] = 0
        return means, norms

    def _centred(self, vectors: Array) -> Array:
        return vectors - (vectors @ self.level)[:, None] * self.level

    def apply(self, coefs: Array) -> Array:
        """Return ``Phi @ coef`` for each row of ``coefs``."""
        raw = np.zeros((self._matrix.shape[1], len(coefs)), self.dtype)
        raw[self.scaling.live] = (coefs / self.scaling.norms).T
        return self._centred((self._matrix @ raw).T * self.roots)

    def correlate(self, vectors: Array) -> Array:
        """Return ``Phi' @ vector`` for each row of ``vectors``."""
        raw = self._adjoint @ (self._centred(vectors) * self.roots).T
        return np.ascontiguousarray(raw[self.scaling.live].T / self.scaling.norms)
