"""Wild measurements: each row may carry a shift of its own.

This is the dictionary [Phi, I], except that the second part's coefficients are
drawn and taken off the target, not summed out. The Gram matrix then never changes,
and the cost is linear in the rows. A shift is Student t with 2 degrees of freedom:
Gaussian, with a variance of ``ratio`` times a row's own, where ratio is inverse gamma
with shape 1 and scale ``state.outlier_ratio``. A row's own variance is the noise's over
``state.visibility``: a learned background hides lesser shifts, so that any row could
claim one.
"""

import math

import numpy as np

from .compiler import compiled
from .layout import Array, Model, Outliers, Scalar, Target, Work
from .matrix import correlate_change
from .metric import TINY
from .random import beta, gamma, uniform, unit_noise
from .target import noise_floor, remove_level, rotate
from .vectors import bounded_exp, energy, fill, inner, square

# The outlier rate is Beta(*RATE_PRIOR). The scale of the ratios has the density
# x^(-3/2) above LEAST_RATIO, so that an outlier stands clear of the noise.
RATE_PRIOR = (0.25, 10.0)
LEAST_RATIO = 12.0
_LARGEST_RATE = 0.5
_NUMBERS_PER_ROW = 64
DRAW = 0.0


@compiled
def _median_square(model: Model, residual: Array) -> float:
    """Return a little more than the median, by bisection on a log scale."""
    high = math.log(energy(residual) + noise_floor(model))
    low = high - 64
    for _ in range(9):
        middle = (low + high) / 2
        cut, n_below = math.exp(middle), 0
        for i in range(len(residual)):
            n_below += square(residual[i]) < cut
        low, high = (low, middle) if 2 * n_below > len(residual) else (middle, high)
    return math.exp(high)


@compiled
def centre_on_majority(model: Model, target: Target) -> None:
    """Refit the intercept to the closer half of the rows, which no outlier drags."""
    residual, level = target.residual, target.level
    if level[0] == 0:
        return
    cut, total, weight = _median_square(model, residual), 0 * model.imaginary, TINY
    for i in range(len(residual)):
        share = level[i] * (square(residual[i]) < cut)
        total, weight = total + share * residual[i], weight + share * level[i]
    for i in range(len(residual)):
        residual[i] -= level[i] * total * (1 / weight)


@compiled
def noise_of_majority(model: Model, target: Target) -> float:
    """Centre the residual on most rows, and estimate the noise from its median."""
    residual = target.residual
    for _ in range(3):
        centre_on_majority(model, target)
    median_of_unit_noise = 0.455 if model.settings.half < 1 else 0.693
    fitted_share = min(model.state.size / len(residual), 0.9)
    return _median_square(model, residual) / median_of_unit_noise / (1 - fitted_share)


@compiled
def suspect_outliers(model: Model, target: Target) -> None:
    """Set the noise from the median residual, so that wild rows stand out at once."""
    state = model.state
    floor = noise_floor(model) if state.learn_noise else state.noise
    state.noise = max(noise_of_majority(model, target), floor)
    state.outlier_rate = max(state.outlier_rate, 0.05)
    state.outlier_ratio = 2 * LEAST_RATIO


@compiled
def _draw_ratio(model: Model, shift: Scalar, count: float, was_wild: bool) -> float:
    """Draw the variance of a row's shift, over a row's own."""
    state, half = model.state, model.settings.half
    if not was_wild:
        return state.outlier_ratio / -math.log(uniform(state))
    evidence = half * square(shift) * state.visibility / (state.noise * count)
    return (state.outlier_ratio + evidence) / gamma(state, 1 + half)


@compiled
def _draw_shifts(work: Work, certainty: float) -> int:
    """Draw each row's shift, given the intercept and with the background summed out.

    The result must not depend on the order of the rows. So each has random numbers of
    its own, and where a background ties them together they go in a fixed order.
    """
    model, outliers, directions = work.model, work.outliers, work.spectrum.directions
    state, half = model.state, model.settings.half
    residual, cleaned = work.target.residual, work.target.cleaned
    level = work.target.level
    rotated, kept = work.target.rotated_residual, work.whitened.row_weights
    rank = len(rotated) if state.background > 0 else 0
    prior_odds = state.outlier_rate / (1 - state.outlier_rate)
    slope = half / state.noise
    jitter = math.sqrt(state.noise) * (certainty == DRAW)
    intercept, stream, n_changed = jitter * unit_noise(model), state.random, 0
    for turn in range(len(residual)):
        i = outliers.order[turn] if rank else turn
        state.random = stream + np.uint64(_NUMBERS_PER_ROW * outliers.place[i])
        pull, precision = residual[i] - level[i] * intercept, 1.0
        for k in range(rank):
            pull -= directions[i, k] * (1 - kept[k]) * rotated[k]
            precision -= square(directions[i, k]) * (1 - kept[k])
        precision, was_wild = max(precision, 1e-12), outliers.ratio[i] > 0
        # Most rows are clean beyond doubt, which a cheap bound on their chance shows.
        luck = uniform(state) if certainty == DRAW else certainty
        bound, surprise = 1.0, slope * square(pull) / precision
        if surprise < 4 and not was_wild:
            bound = min(prior_odds * (1 + surprise * (1 + 3.2 * surprise)), 1.0)
        count = outliers.counts[i]
        if luck >= bound or count == 0:
            continue

        shift = outliers.observed[i] - cleaned[i]
        ratio = _draw_ratio(model, shift, count, was_wild) / state.visibility
        pivot = precision + 1 / ratio
        exponent = slope * square(pull + precision * shift) / pivot
        exponent += count * (math.log(prior_odds) - half * math.log(ratio * pivot))
        chance = 1 / (1 + bounded_exp(-exponent))
        outliers.probs[i] += chance / bound
        if luck < chance:
            if certainty != DRAW:  # Take the whole excess off at once.
                ratio = max(ratio, square(pull + precision * shift) / state.noise)
                pivot = precision + 1 / ratio
            outliers.ratio[i] = ratio * state.visibility
            change = (shift * (1 / ratio) - pull) * (1 / pivot)
            change += math.sqrt(state.noise / pivot) * unit_noise(model)
            cleaned[i] += change
        elif was_wild:
            outliers.ratio[i], change, cleaned[i] = 0.0, shift, outliers.observed[i]
        else:
            continue
        residual[i] += change
        for k in range(len(rotated) if state.whitening else 0):
            rotated[k] += directions[i, k].conjugate() * change
        outliers.changed[n_changed], outliers.change[n_changed] = i, change
        n_changed += 1
    state.random = stream + np.uint64(_NUMBERS_PER_ROW * len(residual))
    return n_changed


@compiled
def _draw_outlier_prior(work: Work) -> None:
    outliers = work.outliers
    state = work.model.state
    n_wild, n_all, inverse_ratios = 0.0, 0.0, 0.0
    state.n_outliers, state.outlier_penalty = 0, 0.0
    for i in range(len(outliers.ratio)):
        n_all += outliers.counts[i]
        if outliers.ratio[i] > 0:
            state.n_outliers += 1
            n_wild += outliers.counts[i]
            inverse_ratios += 1 / outliers.ratio[i]
            shift = outliers.observed[i] - work.target.cleaned[i]
            state.outlier_penalty += square(shift) / outliers.ratio[i]
    # A shift is one more Gaussian term; the copies that it stands for drop out.
    state.outlier_dof = 2 * state.n_outliers - n_wild
    rate = beta(state, RATE_PRIOR[0] + n_wild, RATE_PRIOR[1] + n_all - n_wild)
    if rate < _LARGEST_RATE:
        state.outlier_rate = max(rate, TINY)
    if state.n_outliers == 0:
        state.outlier_ratio = LEAST_RATIO / square(uniform(state))
        return
    ratio = gamma(state, state.n_outliers - 0.5) / inverse_ratios
    if ratio > LEAST_RATIO:
        state.outlier_ratio = ratio


@compiled
def _measure_cleaned(work: Work, n_changed: int) -> None:
    """Update the cleaned target's energy and correlations after a change to it."""
    state, outliers = work.model.state, work.outliers
    cleaned, unit = work.target.cleaned, work.target.level
    level, total = inner(unit, cleaned), 0.0
    for i in range(len(cleaned)):
        total += square(cleaned[i] - level * unit[i])
    state.peak_energy, state.energy = max(state.peak_energy, state.energy), total
    if state.peak_energy > 1e4 * total:
        # Subtracting changes from sums so much larger would leave their rounding error.
        state.peak_energy = total
        fill(work.target.correlations, 0.0)
        n_changed = len(cleaned)
        for i in range(n_changed):
            outliers.changed[i], outliers.change[i] = i, cleaned[i]
    correlate_change(work, n_changed)
    if state.whitening:
        rotate(work)


@compiled
def update_outliers(work: Work, certainty: float) -> None:
    """Draw the outliers and their prior, given the residual of the coefficients.

    A row is flagged if its chance of being wild is above ``certainty`` or, with DRAW,
    at random by that chance.
    """
    model, target = work.model, work.target
    n_changed = _draw_shifts(work, certainty)
    _draw_outlier_prior(work)
    model.state.n_outlier_draws += 1
    for i in range(len(target.cleaned)):
        work.outliers.average[i] += target.cleaned[i]
    if n_changed:
        remove_level(target)
        model.state.residual_energy = energy(target.residual)
        _measure_cleaned(work, n_changed)


@compiled
def restart_outlier_sums(model: Model, outliers: Outliers) -> None:
    """Leave the draws so far out of the averages."""
    model.state.n_outlier_draws = 0
    fill(outliers.probs, 0.0)
    fill(outliers.average, 0.0)


@compiled
def average_outliers(work: Work, probs: Array) -> None:
    """Report the outliers' probabilities, and clean the target by their mean shifts."""
    target, outliers = work.target, work.outliers
    share, n_changed = 1 / work.model.state.n_outlier_draws, 0
    for i in range(len(probs)):
        probs[i] = min(outliers.probs[i] * share, 1.0)
        change = outliers.average[i] * share - target.cleaned[i]
        if square(change) > 1e-26 * square(target.cleaned[i]):
            target.cleaned[i] += change
            outliers.changed[n_changed], outliers.change[n_changed] = i, change
            n_changed += 1
    if n_changed:
        _measure_cleaned(work, n_changed)
