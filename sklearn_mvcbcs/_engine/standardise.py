"""Copying a dense matrix into the engine's layout, with columns of unit norm."""

import math

from .compiler import compiled, entry_point
from .layout import Array
from .vectors import square

_BAND = 64
CONSTANT = 1e-15  # A spread this small a share of the mean is only rounding.


@compiled
def _transpose(matrix: Array, out: Array) -> None:
    """Copy columns into rows, from bands of the matrix that stay in the cache."""
    for start in range(0, len(matrix), _BAND):
        band = matrix[start : start + _BAND]
        for j in range(len(out)):
            part = out[j][start : start + _BAND]
            for i in range(len(part)):
                part[i] = band[i, j]


@compiled
def _normalise(column: Array, roots: Array, shares: Array, mean: Array) -> float:
    """Centre, weight and scale a column in place, and return the norm it had."""
    # Measuring from one of its own values keeps a large offset from costing digits.
    origin = column[0] if len(shares) else 0 * column[0]
    offset = 0 * origin
    for i in range(len(shares)):
        offset += shares[i] * (column[i] - origin)
    mean[0] = origin + offset
    size = 0.0
    for i in range(len(column)):
        column[i] = (column[i] - origin - offset) * roots[i]
        size += abs(column[i].real) + abs(column[i].imag)
    if size <= CONSTANT * abs(mean[0]) * len(column) or size < 1e-300:
        return 0.0
    total, shrink = 0.0, 1 / size  # Squares of the raw values could overflow.
    for i in range(len(column)):
        column[i] *= shrink
    for i in range(len(column)):
        total += square(column[i])
    grow = 1 / math.sqrt(total)
    for i in range(len(column)):
        column[i] *= grow
    return size / grow


@entry_point
def standardise(
    matrix: Array, roots: Array, shares: Array, out: Array, means: Array, norms: Array
) -> None:
    """Fill ``out`` with standardised columns, and report their means and norms.

    ``roots`` are the weights' square roots. ``shares`` are the weights over their sum,
    or empty not to centre. If ``matrix`` is empty, ``out`` already holds the columns.
    A constant column gets a norm of 0, and one that is not finite a norm of NaN.
    """
    _transpose(matrix, out)
    for j in range(len(out)):
        norms[j] = _normalise(out[j], roots, shares, means[j:])
