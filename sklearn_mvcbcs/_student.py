"""Standard deviations and intervals of mixtures of Student t."""

import numpy as np
from scipy.optimize.elementwise import find_root
from scipy.special import stdtr, stdtrit

from ._engine.layout import Array
from ._mixture import Projection

_GAUSSIAN_DOF = 1e12


def deviation(projection: Projection, weights: Array, dofs: Array) -> Array:
    """Return standard deviations. Where a t has none, its scale stands in."""
    locations, scales = projection
    inflation = 1 + 2 / np.where(dofs > 2, dofs - 2, np.inf)
    between = np.abs(locations - weights @ locations) ** 2
    return np.sqrt((weights * inflation) @ scales + weights @ between)


def _quantile(
    locations: Array, deviations: Array, weights: Array, dofs: Array, probability: float
) -> Array:
    def excess(value: Array, column: Array) -> Array:
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            standard = (value - locations[:, column]) / deviations[:, column]
        # An inactive coefficient is a point mass, which gives 0 / 0 at the point.
        below = stdtr(dofs[:, None], np.nan_to_num(standard, nan=np.inf))
        return weights @ below - probability

    # The mixture's quantile lies between those of its components.
    own = locations + deviations * stdtrit(dofs, probability)[:, None]
    low, high, columns = own.min(axis=0), own.max(axis=0), np.arange(own.shape[1])
    at_zero = weights @ ((deviations == 0) & (locations == 0))
    quantiles, unsettled = np.zeros(len(columns)), np.ones(len(columns), bool)
    has_atom = columns[at_zero > 0]
    up_to_zero = excess(np.zeros(len(has_atom)), has_atom)
    unsettled[has_atom] = (up_to_zero < 0) | (up_to_zero > at_zero[has_atom])
    columns, low, span = columns[unsettled], low[unsettled], (high - low)[unsettled]
    if len(columns):
        root = find_root(
            lambda share, low, span, column: excess(low + share * span, column),
            (0.0, 1.0),
            args=(low, span, columns),
            tolerances={
                "fatol": 1e-7 * min(probability, 1 - probability),
                "xatol": 1e-12,
            },
        )
        # A bracket fails only where it is too narrow to matter.
        quantiles[columns] = low + np.nan_to_num(root.x, nan=0.5) * span
    return quantiles


def interval(
    projection: Projection, weights: Array, dofs: Array, level: float
) -> Array:
    """Return equal-tailed intervals; for complex values, of both parts apart."""
    locations, scales = projection
    if np.iscomplexobj(locations):
        real = interval(Projection(locations.real, scales / 2), weights, dofs, level)
        imaginary = interval(
            Projection(locations.imag, scales / 2), weights, dofs, level
        )
        return real + 1j * imaginary
    deviations, dofs = np.sqrt(scales), np.minimum(dofs, _GAUSSIAN_DOF)
    tails = (1 - level) / 2, (1 + level) / 2
    return np.stack(
        [_quantile(locations, deviations, weights, dofs, p) for p in tails], -1
    )
