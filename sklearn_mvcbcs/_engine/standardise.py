"""Copying a dense matrix into the engine's layout, with columns of unit norm."""

import math

from .compiler import compiled, entry_point
from .layout import Array
from .vectors import energy, square

_TILE_ROWS, _TILE_COLUMNS = 8, 256
CONSTANT = 1e-15  # A spread this small a share of the mean is only rounding.


@compiled
def _transpose(matrix: Array, first: int, end: int, out: Array) -> None:
    """Copy a range of columns into rows, by tiles that stay in the cache."""
    for start in range(0, len(matrix), _TILE_ROWS):
        rows = matrix[start : start + _TILE_ROWS]
        for j in range(first, end):
            part = out[j][start : start + _TILE_ROWS]
            for i in range(len(part)):
                part[i] = rows[i, j]


@compiled
def _scale(column: Array, factor: float) -> None:
    for i in range(len(column)):
        column[i] *= factor


@compiled
def _normalise(column: Array, roots: Array, shares: Array, mean: Array) -> float:
    """Centre, weight and scale a column in place, and return the norm it had."""
    # Measuring from one of its own values keeps a large offset from costing digits.
    origin = column[0] if len(shares) else 0 * column[0]
    offset = 0 * origin
    for i in range(len(shares)):
        offset += shares[i] * (column[i] - origin)
    mean[0] = origin + offset
    size, total = 0.0, 0.0
    for i in range(len(column)):
        value = (column[i] - origin - offset) * roots[i]
        column[i] = value
        size += abs(value.real) + abs(value.imag)
        total += square(value)
    if size <= CONSTANT * abs(mean[0]) * len(column) or size < 1e-300:
        return 0.0
    if 1e-100 < size < 1e100:
        size = 1.0
    else:  # The squares of such values overflow or vanish.
        _scale(column, 1 / size)
        total = energy(column)
    _scale(column, 1 / math.sqrt(total))
    return size * math.sqrt(total)


@entry_point
def standardise(
    matrix: Array, roots: Array, shares: Array, out: Array, means: Array, norms: Array
) -> None:
    """Fill ``out`` with standardised columns, and report their means and norms.

    ``roots`` are the weights' square roots. ``shares`` are the weights over their sum,
    or empty not to centre. If ``matrix`` is empty, ``out`` already holds the columns.
    A constant column gets a norm of 0, and one that is not finite a norm of NaN.
    """
    for first in range(0, len(out), _TILE_COLUMNS):
        end = min(first + _TILE_COLUMNS, len(out))
        _transpose(matrix, first, end, out)
        for j in range(first, end):
            norms[j] = _normalise(out[j], roots, shares, means[j:])
