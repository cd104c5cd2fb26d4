"""A matrix that is known only by its Gram matrix."""

import numpy as np

from .._engine.layout import Array
from .base import Design, Scaling


class GramDesign(Design):
    """Has no rows, so it answers only for the Gram matrix."""

    def __init__(self, gram: Array, rounding: float, excluded: Array) -> None:
        """``rounding`` is the sums' relative error, over their number of rows."""
        self.dtype, self.noise_floor = gram.dtype, max(1e-14, 4 * rounding)
        _, total_weight = self._set_rows(np.empty(0), centre=False)
        norms = np.sqrt(gram.diagonal().real)
        norms[excluded] = 0
        live = norms.nonzero()[0]
        norms = norms[live]
        self.scaling = Scaling(
            np.zeros(len(gram), self.dtype), live, norms, total_weight
        )
        self.columns = np.empty((0, 0), self.dtype)
        self._gram = gram if len(live) == len(gram) else gram[np.ix_(live, live)]
        self._gram = self._gram * (1 / norms)
        self._gram *= 1 / norms[:, None]

    def apply(self, coefs: Array) -> Array:
        """Return no rows for each row of ``coefs``."""
        return np.empty((len(coefs), 0), self.dtype)

    def correlate(self, vectors: Array) -> Array:
        """Return zeros: there are no rows to correlate with."""
        return np.zeros((len(vectors), self.n_features), self.dtype)

    def gram_rows(self, features: Array) -> Array:
        """Return some rows of the Gram matrix."""
        return self._gram[features]

    def gram(self) -> Array:
        """Return the Gram matrix."""
        return self._gram
