"""Deciding whether identical rows are separate observations.

A row that was copied, as a bootstrap does, is no new evidence, and to count it would
suggest that there is no noise. Copies count only where independent observations could
well have come out identical.
"""

import numpy as np

from ._engine.layout import Array

_FINEST_GRID = 1e5  # Steps across the targets' range.
_FEWEST_COPIES = 4


def _is_discrete(targets: Array, counts: Array) -> bool:
    """Say whether the targets of distinct rows often tie, or lie on a grid."""
    values, places, ties = np.unique(targets, return_inverse=True, return_counts=True)
    if len(values) == 1 or 4 * counts[ties[places] > 1].sum() >= counts.sum():
        return True
    gaps = np.abs(np.diff(values))
    if gaps.sum() > _FINEST_GRID * gaps.min():
        return False
    steps = gaps / gaps.min()
    return bool(np.abs(steps - steps.round()).max() < 1e-3)


def _is_tabulated(groups: Array, targets: Array, counts: Array) -> bool:
    """Say whether repeats of a row of the matrix commonly give different targets."""
    sizes, is_mixed = np.bincount(groups, counts), np.bincount(groups) > 1
    if not (is_mixed.any() and _is_discrete(targets, counts)):
        return False
    spread = np.abs(targets - targets[0])
    spread = spread / spread.max()
    means = np.bincount(groups, counts * spread) / sizes
    within = counts @ (spread - means[groups]) ** 2
    total = counts @ (spread - np.average(spread, weights=counts)) ** 2
    return bool(2 * is_mixed.sum() >= (sizes > 1).sum() or 4 * within >= total)


def count_observations(
    groups: Array, targets: Array, copies: Array, frequencies: Array, indicators: int
) -> Array:
    """Return how many observations each distinct row stands for.

    ``groups`` numbers the rows of the matrix, ``frequencies`` are the copies or their
    whole-number weights, and ``indicators`` is the number of columns if they only tell
    categories apart, or else 0.
    """
    if _is_tabulated(groups, targets, frequencies):
        return frequencies
    # Categories repeat by chance. With a column for each, only the copies can show that
    # there is no noise.
    n_groups = groups.max() + 1
    are_categories = (
        0 < indicators <= n_groups + 1 and copies.sum() >= _FEWEST_COPIES * n_groups
    )
    if are_categories and (n_groups <= indicators + 1 or _is_discrete(targets, copies)):
        return copies
    return np.ones(len(targets))
