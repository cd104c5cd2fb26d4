"""Telling impulsive noise from a target that a linear model does not suit.

A skewed or mostly constant target leaves large residuals too. Setting those aside
would discard what there is to predict, so there only rows that are wild even among
the large ones may count as outliers.
"""

from collections.abc import Callable

import numpy as np

from ._design import Design
from ._engine.layout import Array, Targets

_WILD_AMONG_LARGE = 30.0
_FEWEST_PREDICTABLE = 5  # Fewer rows than this cannot pass the test below.
_APART = 4.0  # The typical outlier's deviation, over the largest of the clean rows.
_MOST_UNEXPLAINED = 0.25
_N_SUSPECT_COLUMNS = 3
SUSPECTED = 0.3
_WITHIN = 0.9  # Of a column's energy.
_ONE_ROW = 0.55  # Likewise; a column that two rows share alike falls short of it.
_MANY_COLUMNS = 8
_BEYOND_CHANCE = 4.0**2  # A squared score that chance gives once in 16,000 times.
_CLEAR_SHIFT = 0.1  # Per flagged row: they lie 0.3 standard deviations off the others.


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


def _predictability(design: Design, flagged: Array, fitted: Array) -> float:
    """Return how far beyond chance the fit, or some column, predicts the flags."""
    indicator = flagged - flagged.mean()
    products = design.correlate(indicator[None].astype(design.dtype))[0]
    suspects = np.abs(products).argsort()[-_N_SUSPECT_COLUMNS:]
    direction = fitted / (np.linalg.norm(fitted) or 1.0)
    vectors = np.concatenate([direction[None], design.take(suspects)])
    # The second variance keeps a vector with a few large entries from passing on them.
    variances = np.maximum(indicator.var(), np.abs(vectors) ** 2 @ indicator**2 / 3)
    scores = np.abs(vectors @ indicator) ** 2 / variances
    scores[1:] -= 2 * np.log(design.n_features)  # The suspects are the best of so many.
    return float(scores.max() - _BEYOND_CHANCE)


def _is_misfit(design: Design, values: Array, flagged: Array, fitted: Array) -> bool:
    """Say whether the flagged rows are where the matrix expects a poor fit."""
    predictability = _predictability(design, flagged, fitted)
    if predictability <= 0:
        return False
    roots = design.roots[~flagged]
    clean, residual = values[~flagged] / roots, (values - fitted)[~flagged] / roots
    if residual.var() >= _MOST_UNEXPLAINED * clean.var():
        return True
    # A good fit of the other rows is at stake, so a faint pattern is not enough. Nor is
    # a clear one in rows far beyond the target, as from a sensor that fails late.
    deviations = _deviations(values / design.roots)
    stand_apart = np.median(deviations[flagged]) > _APART * deviations[~flagged].max()
    return bool(predictability > _CLEAR_SHIFT * flagged.sum() and not stand_apart)


def _are_spikes(design: Design, flagged: Array, residual: Array) -> bool:
    """Say whether many columns lie within the flagged rows, as in a convolution."""
    products = design.correlate((np.sign(residual) * flagged)[None])[0]
    columns = design.take(np.abs(products).argsort()[-4 * _MANY_COLUMNS :])
    n_within = np.count_nonzero(np.abs(columns) ** 2 @ flagged > _WITHIN)
    return bool(n_within >= min(flagged.sum() / 4, _MANY_COLUMNS))


def _is_nearly_identity(design: Design) -> bool:
    """Say whether each column, of a sample, lies mostly in one row."""
    if 2 * design.n_features <= design.n_rows:
        return False
    sample = np.arange(0, design.n_features, 1 + design.n_features // 16)
    peaks = np.abs(design.take(sample)).max(axis=1)
    return bool(peaks.min() ** 2 > _ONE_ROW)


def withdraw_misfit(
    design: Design, targets: Targets, probs: Array, coefs: Callable[[], Array]
) -> bool:
    """Zero the counts where the matrix predicts the outliers, and say if it did."""
    flagged, withdrawn = probs > SUSPECTED, False
    n_flagged = flagged.sum(axis=1)
    if not (design.n_features and n_flagged.any()):
        return False
    if _is_nearly_identity(design):
        # A shift that is no larger than the signal may as well be a spike.
        deviations = _deviations(targets.values)
        signal = (deviations * ~flagged).max(axis=1)
        modest = (n_flagged > 0) & (deviations.max(axis=1) <= _APART * signal)
        targets.counts[modest], withdrawn = 0, bool(modest.any())
    testable = (n_flagged >= _FEWEST_PREDICTABLE) & (n_flagged < design.n_rows)
    if not testable.any():
        return withdrawn
    for k, coef in zip(testable.nonzero()[0], coefs()[testable], strict=True):
        values, fitted = targets.values[k], design.apply(coef[None])[0]
        are_spikes = _are_spikes(design, flagged[k], values - fitted)
        if are_spikes or _is_misfit(design, values, flagged[k], fitted):
            deviations, large = _deviations(values), flagged[k]
            if are_spikes:  # Most rows of a blurred spike are its faint tails.
                large = deviations >= np.median(deviations[large])
            _keep_the_wildest(deviations, large, targets.counts[k])
            withdrawn = True
    return withdrawn
