"""Telling impulsive noise from a target that a linear model does not suit.

A skewed or mostly constant target leaves large residuals too. Setting those aside
would discard what there is to predict, so there only rows that are wild even among
the large ones may count as outliers.
"""

import numpy as np

from ._design import Design
from ._engine.layout import Array

_WILD_AMONG_LARGE = 30.0
_FEWEST_PREDICTABLE = 5  # Fewer rows than this cannot pass the test below.
_N_SUSPECT_COLUMNS = 3
_MARGIN = 1.6  # Standard deviations beyond the largest that chance gives N columns.


def _deviations(values: Array) -> Array:
    middle = values.shape[-1] // 2
    return np.abs(values - np.partition(values, middle)[..., middle, None])


def _keep_the_wildest(deviations: Array, large: Array, counts: Array) -> None:
    typical = np.median(deviations[large]) if large.any() else np.inf
    counts[deviations <= _WILD_AMONG_LARGE * typical] = 0


def starting_counts(values: Array, counts: Array) -> Array:
    """Return each target's counts, with 0 for the rows that cannot be outliers."""
    deviations = _deviations(values)
    per_target = np.empty(values.shape)
    per_target[:] = counts
    tied = 2 * ((deviations == 0) @ counts) >= counts.sum()
    tied |= ((values == values.min(axis=1)[:, None]) @ counts) * 2 >= counts.sum()
    for target in tied.nonzero()[0]:
        _keep_the_wildest(
            deviations[target], deviations[target] > 0, per_target[target]
        )
    return per_target


def _is_predicted(design: Design, flagged: Array) -> bool:
    """Test whether some column predicts which rows were flagged."""
    indicator = flagged - flagged.mean()
    products = np.abs(design.correlate(indicator[None].astype(design.dtype))[0])
    suspects = products.argsort()[-_N_SUSPECT_COLUMNS:]
    # The second variance keeps a column with a few large entries from passing on them.
    variances = np.maximum(
        indicator.var(), np.abs(design.take(suspects)) ** 2 @ indicator**2 / 2
    )
    threshold = np.sqrt(2 * np.log(2 * design.n_features)) + _MARGIN
    return bool((products[suspects] > threshold * np.sqrt(variances)).any())


def withdraw_misfit(design: Design, values: Array, probs: Array, counts: Array) -> bool:
    """Zero ``counts`` where the matrix predicts the outliers; say if it did so."""
    flagged, withdrawn = probs > 0.5, False
    for target in (flagged.sum(axis=1) >= _FEWEST_PREDICTABLE).nonzero()[0]:
        if design.n_features and _is_predicted(design, flagged[target]):
            _keep_the_wildest(
                _deviations(values[target]), flagged[target], counts[target]
            )
            withdrawn = True
    return withdrawn
