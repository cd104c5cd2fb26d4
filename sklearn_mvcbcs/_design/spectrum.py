"""The eigenvectors that whiten a background."""

import numpy as np
from scipy.linalg import eigh

from .._engine.layout import Array, Spectrum
from .base import Design

_RANK_CUT = 1e-12  # Eigenvalues below this share of the largest are rounding.


def _decompose(square: Array) -> tuple[Array, Array]:
    return eigh(square, driver="evd", check_finite=False)


def find_spectrum(design: Design, spread: Array, with_directions: bool) -> Spectrum:
    """Decompose ``Phi diag(spread) Phi'`` through the shorter side of the matrix."""
    wide = 0 < design.n_rows < design.n_features
    if wide:
        columns = design.as_columns()
        values, vectors = _decompose(columns.T @ columns.conj())
    else:
        values, vectors = _decompose(design.gram())
    keep = values > _RANK_CUT * values[-1]
    values, vectors = values[keep], vectors[:, keep]
    directions = np.empty((0, len(values)), design.dtype)
    if wide:
        columns, directions = columns @ vectors.conj(), vectors
    else:
        columns = vectors.conj() * np.sqrt(values)
        if with_directions:
            directions = design.apply((vectors / np.sqrt(values)).T).T
    dual = np.diag(1 / values).astype(design.dtype)
    if (spread != 1).any():
        # Turning within the range of Phi keeps the directions that have no background.
        values, turn = _decompose((columns.T * spread) @ columns.conj())
        values = np.maximum(values, 0)
        columns, directions = columns @ turn.conj(), directions @ turn
        dual = turn.T @ dual @ turn.conj()
    arrays = map(np.ascontiguousarray, (columns, directions, dual))
    return Spectrum(values, spread, *arrays)


def no_spectrum(design: Design) -> Spectrum:
    """Return the placeholder that the engine has until it asks for the spectrum."""
    empty = np.empty((0, 0), design.dtype)
    return Spectrum(np.empty(0), np.ones(design.n_features), empty, empty, empty)
