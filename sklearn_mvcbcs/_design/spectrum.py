"""The eigenvectors that whiten a background."""

import numpy as np
from scipy.linalg import eigh

from .._engine.layout import Array, Spectrum
from .base import Design

_RANK_CUT = 1e-12  # Eigenvalues below this share of the largest are rounding.


def find_spectrum(design: Design, spread: Array, with_directions: bool) -> Spectrum:
    """Decompose ``Phi diag(spread) Phi'`` through the shorter side of the matrix."""
    roots = np.sqrt(spread)
    wide = 0 < design.n_rows < design.n_features
    if wide:
        scaled = design.as_columns() * roots[:, None]
        square = scaled.T @ scaled.conj()
    else:
        square = design.gram() * roots * roots[:, None]
    values, vectors = eigh(square, driver="evd", overwrite_a=True, check_finite=False)
    keep = values > _RANK_CUT * values[-1]
    values, vectors = values[keep], vectors[:, keep]
    directions = np.empty((0, len(values)), design.dtype)
    if wide:
        columns = scaled @ vectors.conj()
        directions = vectors
    else:
        columns = vectors.conj() * np.sqrt(values)
        if with_directions:
            directions = design.apply((vectors * roots[:, None] / np.sqrt(values)).T).T
    columns /= roots[:, None]
    return Spectrum(
        values, np.ascontiguousarray(directions), np.ascontiguousarray(columns), spread
    )


def no_spectrum(design: Design) -> Spectrum:
    """Return the placeholder that the engine has until it asks for the spectrum."""
    empty = np.empty((0, 0), design.dtype)
    return Spectrum(np.empty(0), empty, empty, np.ones(design.n_features))
