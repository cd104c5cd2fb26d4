"""Small numerical loops, written so that they vectorise and compile quickly."""

import math

import numpy as np

from .compiler import compiled, out_of_line
from .layout import Array, Scalar

_CARRIER = 1.5 * 2**52  # Around this, floats are one apart.
_SPAN = 1024  # Entries of each row that a product keeps in the cache at a time.


@compiled
def square(value: Scalar) -> float:
    """Return the squared modulus."""
    return (value * value.conjugate()).real


@compiled
def energy(vector: Array) -> float:
    """Return the squared norm."""
    result = 0.0
    for i in range(len(vector)):
        result += square(vector[i])
    return result


@compiled
def total(vector: Array) -> float:
    """Return the sum."""
    result = 0.0
    for i in range(len(vector)):
        result += vector[i]
    return result


@compiled
def inner(left: Array, right: Array) -> Scalar:
    """Return the inner product, conjugating ``left``."""
    result: Scalar = 0.0
    for i in range(len(left)):
        result += left[i].conjugate() * right[i]
    return result


@compiled
@out_of_line
def copy(source: Array, out: Array) -> None:
    """Copy a vector. Slice assignment takes seconds to compile."""
    for i in range(len(source)):
        out[i] = source[i]


@compiled
@out_of_line
def fill(out: Array, value: Scalar) -> None:
    """Set every element of a vector."""
    for i in range(len(out)):
        out[i] = value


@compiled
def subtract_rows(out: Array, rows: Array, which: Array, weights: Array) -> None:
    """Subtract ``weights[k] * rows[which[k]]`` from ``out`` for every k.

    Four rows at a time save loads and stores. Past the end, the last row stands in,
    with a weight of zero.
    """
    last = len(which) - 1
    for k in range(0, len(which), 4):
        k1, k2, k3 = min(k + 1, last), min(k + 2, last), min(k + 3, last)
        a, b, c, d = rows[which[k]], rows[which[k1]], rows[which[k2]], rows[which[k3]]
        wa, wb = weights[k], weights[k1] * (k1 > k)
        wc, wd = weights[k2] * (k2 > k1), weights[k3] * (k3 > k2)
        for i in range(len(out)):
            out[i] -= wa * a[i] + wb * b[i] + wc * c[i] + wd * d[i]


@compiled
def _add_three(
    out: Array, k: int, last_k: int, j: int, x: Scalar, y: Scalar, z: Scalar
) -> None:
    if k <= last_k:
        row = out[k][j:]
        row[0] += x
        if len(row) > 1:
            row[1] += y
        if len(row) > 2:
            row[2] += z


@compiled
def multiply_rows(left: Array, right: Array, out: Array) -> None:
    """Put ``left @ right.T`` in the first rows of ``out``.

    With so few rows on the left, BLAS spends half its time repacking ``right``. Here
    four rows meet three in registers; past the end, the last row stands in.
    """
    last_k, last_j = len(left) - 1, len(right) - 1
    for k in range(len(left)):
        fill(out[k], 0.0)
    for start in range(0, right.shape[1], _SPAN):
        for j in range(0, len(right), 3):
            j1, j2 = min(j + 1, last_j), min(j + 2, last_j)
            x, y, z = right[j][start:], right[j1][start:], right[j2][start:]
            for k in range(0, len(left), 4):
                a, b = left[k][start:], left[min(k + 1, last_k)][start:]
                c = left[min(k + 2, last_k)][start:]
                d = left[min(k + 3, last_k)][start:]
                ax = ay = az = bx = by = bz = cx = cy = cz = dx = dy = dz = 0 * x[0]
                for i in range(min(len(x), _SPAN)):
                    ax, ay, az = ax + a[i] * x[i], ay + a[i] * y[i], az + a[i] * z[i]
                    bx, by, bz = bx + b[i] * x[i], by + b[i] * y[i], bz + b[i] * z[i]
                    cx, cy, cz = cx + c[i] * x[i], cy + c[i] * y[i], cz + c[i] * z[i]
                    dx, dy, dz = dx + d[i] * x[i], dy + d[i] * y[i], dz + d[i] * z[i]
                _add_three(out, k, last_k, j, ax, ay, az)
                _add_three(out, k + 1, last_k, j, bx, by, bz)
                _add_three(out, k + 2, last_k, j, cx, cy, cz)
                _add_three(out, k + 3, last_k, j, dx, dy, dz)


@compiled
def _eighth_power(x: float) -> float:
    return square(square(square(x)))


@compiled
def bounded_exp(x: float) -> float:
    """Return exp(x) to 2e-7 or better, with x clipped to [-120, 120].

    The library's exponential is a call, which no loop can vectorise.
    """
    x = -120.0 if x < -120.0 else x
    x = 120.0 if x > 120.0 else x
    t = x * (1 / 512)
    y = 1 / 120 + t * (1 / 720 + t * (1 / 5040))
    y = 1 + t * (1 + t * (1 / 2 + t * (1 / 6 + t * (1 / 24 + t * y))))
    return _eighth_power(_eighth_power(_eighth_power(y)))


@compiled
def log_ratio_above(x: float, y: float) -> float:
    """Return an upper bound on log(x / y) that is within 0.12, from their bits.

    AVX2 cannot convert integers to floats, so the difference rides in a float's digits.
    """
    top, bottom = np.float64(x).view(np.uint64), np.float64(y).view(np.uint64)
    bits = np.float64(_CARRIER).view(np.uint64) + (top >> np.uint64(13))
    carrier = np.uint64(bits - (bottom >> np.uint64(13))).view(np.float64)
    return float(carrier - _CARRIER) * (math.log(2) / 2**39) + 0.06


@compiled
def largest(values: Array) -> int:
    """Return the first place of the largest value, to about ten digits.

    A maximum over integers vectorises, so the place rides in each value's low bits.
    """
    mask, best = 1, -(2**63)
    while mask < len(values):
        mask = 2 * mask + 1
    for j in range(len(values)):
        bits: Scalar = np.float64(values[j]).view(np.int64)
        ordered = bits ^ ((bits >> 63) & (2**63 - 1))
        best = max(best, (ordered | mask) - j)
    return mask - (best & mask)
