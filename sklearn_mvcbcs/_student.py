"""Standard deviations and intervals of mixtures of Student t."""

import numpy as np
from scipy.optimize.elementwise import find_root
from scipy.special import ndtri, stdtr, stdtrit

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
    def below(value: Array, column: Array) -> Array:
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            standard = (value - locations[:, column]) / deviations[:, column]
        # An inactive coefficient is a point mass, which gives 0 / 0 at the point.
        standard[np.isnan(standard)] = np.inf
        return weights @ stdtr(dofs[:, None], standard)

    def excess(share: Array, low: Array, span: Array, column: Array) -> Array:
        # On the normal scale the function is nearly straight, which halves the steps.
        reached = below(low + share * span, column).clip(1e-300, 1 - 1e-16)
        return ndtri(reached) - ndtri(probability)

    # The mixture's quantile lies between those of its components.
    own = locations + deviations * stdtrit(dofs, probability)[:, None]
    low, high, columns = own.min(axis=0), own.max(axis=0), np.arange(own.shape[1])
    at_zero = weights @ ((deviations == 0) & (locations == 0))
    quantiles, unsettled = np.zeros(len(columns)), np.ones(len(columns), bool)
    has_atom = columns[at_zero > 0]
    up_to_zero = below(np.zeros(len(has_atom)), has_atom) - probability
    unsettled[has_atom] = (up_to_zero < 0) | (up_to_zero > at_zero[has_atom])
    columns, low, span = columns[unsettled], low[unsettled], (high - low)[unsettled]
    if len(columns):
        root = find_root(
            excess,
            (0.0, 1.0),
            args=(low, span, columns),
            tolerances={"fatol": 1e-5, "xatol": 1e-12},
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
