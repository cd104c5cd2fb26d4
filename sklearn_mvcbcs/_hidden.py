"""Noticing a learned background that hides which features are active.

A background is meant for a tail of small coefficients, but it can explain a dense
truth as well as the slab does. It then predicts well and calls nothing active, so that
question is put to a fit without it.
"""

import numpy as np

from ._chunk import Chunk

_CLEARLY_NOT_ZERO = 4.0  # Posterior standard deviations.
_LEAST_SHARE = 0.2  # Of the energy that the inactive features explain.


def hidden_by_background(chunk: Chunk) -> list[int]:
    """Return the targets whose background holds most of the fit, or a clear effect."""
    results, columns = chunk.results, chunk.spectrum.columns
    chosen = results.summaries["background"].nonzero()[0]
    if len(chosen) == 0:
        return []
    coef, inactive = results.coef[chosen], results.inclusion[chosen] < 0.5
    clear = np.abs(coef) ** 2 > _CLEARLY_NOT_ZERO**2 * results.variance[chosen]
    hidden = np.linalg.norm((coef * inactive) @ columns, axis=1)
    shown = np.linalg.norm((coef * ~inactive) @ columns, axis=1)
    # Doubt among many features also leaves them inactive, with no background to blame.
    background = results.summaries["background"][chosen] * len(columns)
    holds_most = (hidden > shown) & (background > _LEAST_SHARE * hidden**2)
    return chosen[holds_most | (clear & inactive).any(axis=1)].tolist()
