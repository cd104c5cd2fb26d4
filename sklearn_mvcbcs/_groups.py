"""Freeing a group of rows that was taken for outliers as a whole.

The engine can trade wild rows for one column at a time. The reference level of a
categorical feature has no column: to move it, all the others must move together. A
fit by least absolute deviations finds such a move, having no local optimum to stay in.
"""

from collections.abc import Callable

import numpy as np

from ._design import Design
from ._engine.exchange import CAP
from ._engine.layout import Array, Targets
from ._misfit import SUSPECTED

_SMALLEST_GROUP = 2.5  # Two wild rows can agree by chance.
_ROWS_PER_COLUMN = 5
_MOST_COLUMNS, _FEWEST_COLUMNS, _MOST_ENTRIES = 128, 16, 2**22
_SAMPLED_ROWS = 32
_MOST_STEPS = 30
_SLIGHT, _CLEAN = 0.5, 2.5  # Standard deviations of the noise.


def _discrete_columns(design: Design, coef: Array) -> Array:
    """Return, as rows, those of the weightiest columns whose values repeat."""
    n_rows = design.n_rows
    affordable = _FEWEST_COLUMNS + _MOST_ENTRIES // n_rows
    count = min(n_rows // _ROWS_PER_COLUMN, _MOST_COLUMNS, affordable)
    columns = design.take(np.abs(coef).argsort()[::-1][:count])
    some = slice(None, None, 1 + n_rows // _SAMPLED_ROWS)
    steps = np.abs(np.diff(np.sort(columns[:, some] / design.roots[some])))
    ties = steps * design.roots.max() < 1e-9
    return columns[2 * ties.sum(axis=1) > ties.shape[1]]


def _least_absolute(columns: Array, errors: Array) -> Array:
    """Return what is left of ``errors``, in units of the noise, by reweighting."""
    for _ in range(_MOST_STEPS):
        weighted = columns.conj() / np.maximum(np.abs(errors), 1.0)
        step = np.linalg.lstsq(weighted @ columns.T, weighted @ errors)[0] @ columns
        errors = errors - step
        if np.abs(step).max() < _SLIGHT:
            break
    return errors


def _wrongly_flagged(
    design: Design, values: Array, flagged: Array, coef: Array
) -> Array:
    """Return the rows that a much better fit would explain."""
    columns, nothing = _discrete_columns(design, coef), np.zeros_like(flagged)
    if len(columns) == 0:
        return nothing
    errors, level = values - design.apply(coef[None])[0], design.level * ~flagged
    errors -= design.level * (level @ errors / (level @ level or 1.0))
    noise = max(errors[~flagged].std(), 1e-9 * np.abs(values[~flagged]).max(), 1e-100)
    before = errors / noise
    after = _least_absolute(np.vstack([columns, design.level]), before)
    old, new = np.minimum(np.abs([before, after]) ** 2, CAP).sum(axis=1)
    pays = old - new > _SMALLEST_GROUP * CAP + 2 * len(columns)
    moved = np.abs(after - before) > _SLIGHT
    return moved & (np.abs(after) < _CLEAN) if pays else nothing


def free_groups(
    design: Design, targets: Targets, probs: Array, coefs: Callable[[], Array]
) -> bool:
    """Zero the counts of groups that were wrongly flagged, and say if any were."""
    flagged, freed = probs > SUSPECTED, False
    testable = (probs.sum(axis=1) > _SMALLEST_GROUP) & ~flagged.all(axis=1)
    if not (design.n_features and testable.any()):
        return False
    for k, coef in zip(testable.nonzero()[0], coefs()[testable], strict=True):
        rows = _wrongly_flagged(design, targets.values[k], flagged[k], coef)
        freed |= bool(targets.counts[k, rows].any())
        targets.counts[k, rows] = 0
    return freed
