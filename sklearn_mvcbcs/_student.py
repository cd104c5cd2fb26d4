"""Standard deviations and intervals of mixtures of Student t."""

from functools import lru_cache

import numpy as np
from scipy.optimize.elementwise import find_root
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from ._engine.layout import Array
from ._mixture import Projection

_GAUSSIAN_DOF = 1e12
_N_KNOTS, _KNOT_SPACING = 512, 1 / 64


@lru_cache(maxsize=512)
def _normal_scores(dof: float) -> Array:
    knots = np.arange(_N_KNOTS + 1) * _KNOT_SPACING
    return -ndtri(stdtr(dof, -np.sqrt(dof * np.expm1(knots**2 / dof))))


class Laws:
    """The standard t distributions of a mixture's components, one to a row.

    SciPy's distribution function would be nearly all of an interval's time. Its normal
    score is almost linear in sqrt(dof log(1 + t^2 / dof)), so a short table serves.
    """

    def __init__(self, dofs: Array) -> None:
        self.dofs = np.minimum(dofs, _GAUSSIAN_DOF)[:, None]
        distinct, table_of = np.unique(self.dofs, return_inverse=True)
        scores = np.array([_normal_scores(dof) for dof in distinct])
        self._scores, self._steps = scores[:, :-1].ravel(), np.diff(scores).ravel()
        self._starts = table_of * _N_KNOTS

    def below(self, values: Array) -> Array:
        """Return the probabilities of being below these values."""
        places = np.sqrt(self.dofs * np.log1p(values**2 / self.dofs)) / _KNOT_SPACING
        knots = np.minimum(places, _N_KNOTS - 1).astype(np.intp)
        entries = self._starts + knots
        scores = self._scores[entries] + self._steps[entries] * (places - knots)
        return ndtr(np.copysign(scores, values))


def deviation(projection: Projection, weights: Array, dofs: Array) -> Array:
    """Return standard deviations. Where a t has none, its scale stands in."""
    locations, scales = projection
    inflation = 1 + 2 / np.where(dofs > 2, dofs - 2, np.inf)
    between = np.abs(locations - weights @ locations) ** 2
    return np.sqrt((weights * inflation) @ scales + weights @ between)


def _quantile(
    locations: Array, deviations: Array, weights: Array, laws: Laws, probability: float
) -> Array:
    def below(value: Array, column: Array) -> Array:
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            standard = (value - locations[:, column]) / deviations[:, column]
            # An inactive coefficient is a point mass, which gives 0 / 0 at the point.
            standard[np.isnan(standard)] = np.inf
            return weights @ laws.below(standard)

    def excess(share: Array, low: Array, span: Array, column: Array) -> Array:
        # On the normal scale the function is nearly straight, which halves the steps.
        reached = below(low + share * span, column).clip(1e-300, 1 - 1e-16)
        return ndtri(reached) - ndtri(probability)

    # The mixture's quantile lies between those of its components.
    own = locations + deviations * stdtrit(laws.dofs, probability)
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
    deviations, laws = np.sqrt(scales), Laws(dofs)
    tails = (1 - level) / 2, (1 + level) / 2
    return np.stack(
        [_quantile(locations, deviations, weights, laws, p) for p in tails], -1
    )
