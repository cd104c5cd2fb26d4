"""Trading wild rows for features, and features for wild rows, at the start.

A column with few entries, such as a 0/1 feature, and the shifts of its rows can stand
in for each other. Each holds the other in place, so neither the search nor the sampler
makes the trade. Here it is judged by a squared error that is capped for each row.
"""

import math

from .compiler import compiled
from .layout import Array, Scalar, Work
from .matrix import correlate_change, subtract_fit
from .outliers import centre_on_majority, suspect_outliers, update_outliers
from .target import find_residual, whiten
from .vectors import copy, energy, fill, largest, square

CAP = 20.0  # What a wild row costs, in noise variances.
_MOSTLY_WILD = 0.4  # The share of a column's energy that lies in wild rows.
_ALIGNED = 6.0  # A column's squared product with the shifts' signs, over chance.
_MOST_CANDIDATES = 24
_MOST_TRIALS = 12


@compiled
def _load_column(work: Work, k: int) -> None:
    """Put minus the k-th active column, times its coefficient, in the residual."""
    target = work.target
    fill(target.residual, 0.0)
    subtract_fit(work, k, k + 1)
    centre_on_majority(work.model, target)


@compiled
def _gain(work: Work, errors: Array, step: Scalar) -> float:
    """Return the fall in capped error from adding ``step`` times the loaded column."""
    column, counts, total = work.target.residual, work.outliers.counts, 0.0
    precision = 1 / work.model.state.noise
    for i in range(len(errors)):
        cap = CAP * counts[i] if counts[i] else math.inf
        total += min(square(errors[i]) * precision, cap)
        total -= min(square(errors[i] + step * column[i]) * precision, cap)
    return total


@compiled
def _move(errors: Array, column: Array, step: Scalar) -> None:
    for i in range(len(errors)):
        errors[i] += step * column[i]


@compiled
def _drop_unsupported(work: Work, errors: Array) -> None:
    """Drop the features that make as many rows wild as they explain."""
    config, state, column = work.config, work.model.state, work.target.residual
    ratio, back = work.outliers.ratio, 0 * work.model.imaginary - 1
    for k in range(state.size - 1, len(work.model.forced) - 1, -1):
        _load_column(work, k)
        wild = 0.0
        for i in range(len(column)):
            wild += square(column[i]) * (ratio[i] > 0)
        if (
            wild > _MOSTLY_WILD * energy(column)
            and _gain(work, errors, back) > -CAP / 2
        ):
            _move(errors, column, back)
            state.size = last = state.size - 1
            config.features[k], config.slabs[k] = (
                config.features[last],
                config.slabs[last],
            )
            config.coef[k] = config.coef[last]


@compiled
def _find_alignments(work: Work, out: Array) -> None:
    """Give each column's squared product with the signs of the shifts, over chance."""
    outliers, target, count = work.outliers, work.target, 0
    n_wild = 1e-3
    for i in range(len(outliers.ratio)):
        shift = outliers.observed[i] - target.cleaned[i]
        if square(shift) > 0:
            outliers.changed[count] = i
            outliers.change[count] = shift * math.sqrt(
                outliers.counts[i] / square(shift)
            )
            count, n_wild = count + 1, n_wild + outliers.counts[i]
    copy(target.correlations, work.scratch.row)
    fill(target.correlations, 0.0)
    correlate_change(work, count)
    for j in range(len(out)):
        out[j] = (
            square(target.correlations[j]) * work.model.settings.n_observations / n_wild
        )
    copy(work.scratch.row, target.correlations)


@compiled
def _best_step(work: Work, errors: Array) -> tuple[Scalar, float]:
    """Try the coefficients that would clear one of the loaded column's wild rows."""
    column, rows, count = work.target.residual, work.outliers.changed, 0
    least = energy(column) / len(column)
    for turn in range(len(column)):
        rows[count] = i = work.outliers.order[turn]
        is_wild = square(errors[i]) > CAP * work.model.state.noise
        count += is_wild and square(column[i]) > least
    best, most, n_trials = 0 * work.model.imaginary, 0.0, min(count, _MOST_TRIALS)
    for trial in range(n_trials):
        # Repeated rows come sorted by the target, so the first are the least typical.
        i = rows[(2 * trial + 1) * count // (2 * n_trials)]
        step = -errors[i] * column[i].conjugate() * (1 / square(column[i]))
        gain = _gain(work, errors, step)
        if gain > most:
            best, most = step, gain
    return best, most


@compiled
def _adopt_aligned(work: Work, errors: Array) -> bool:
    """Refit the columns that follow the shifts, and say whether any cleared rows."""
    config, state, alignments = work.config, work.model.state, work.scratch.values
    _find_alignments(work, alignments)
    room, adopted = min(len(config.features), work.model.settings.max_active), False
    for _ in range(_MOST_CANDIDATES):
        feature, k = largest(alignments), state.size
        if k >= room or not alignments[feature] > _ALIGNED:
            break
        alignments[feature] = 0.0
        config.features[k], config.slabs[k], config.coef[k] = feature, 0, 1.0
        _load_column(work, k)
        step, gain = _best_step(work, errors)
        if gain > 1.2 * CAP:  # More than one row is cleared.
            _move(errors, work.target.residual, step)
            place = 0
            while config.features[place] != feature:
                place += 1
            config.coef[k], adopted = 0.0, True
            config.coef[place] += step
            state.size += place == k
    return adopted


@compiled
def exchange(work: Work) -> bool:
    """Make the trades that pay, flag the rows anew, and say whether there were any."""
    model, target, outliers = work.model, work.target, work.outliers
    errors, size = outliers.average, model.state.size  # No average has begun yet.
    for i in range(len(errors)):
        errors[i] = target.residual[i] + (outliers.observed[i] - target.cleaned[i])
    _drop_unsupported(work, errors)
    traded = model.state.size < size
    traded |= _adopt_aligned(work, errors)
    find_residual(work)
    if traded:
        suspect_outliers(model, target)
        update_outliers(work, 0.5)
        whiten(work)
    return traded
