"""Averages over a run's sweeps, and their Monte Carlo error."""

import math

from .compiler import compiled
from .factor import as_candidate
from .layout import N_BATCHES, Array, Model, Record, Results, Scalar, Work
from .metric import fill_odds, pivot_of, ridge_of
from .moves import active_odds, inactive_odds
from .vectors import copy, fill, square

# An automatic run is long enough when the Monte Carlo variance is these shares of the
# posterior's. The first costs 0.13 dB of error.
_COEF_SHARE = 0.03
_INCLUSION_SHARE = 0.08


@compiled
def clear_summary(summary: Record, slabs: Array) -> None:
    """Start the averages of the hyperparameters."""
    summary.rate = summary.background = 0.0
    summary.noise = summary.scale = 1.0
    for slab in range(len(slabs)):
        record = slabs[slab]
        record.weight = record.count = record.scatter = 0.0
        record.variance, record.mean = 1.0, 0.0


@compiled
def add_to_summary(model: Model, summary: Record, slabs: Array, share: float) -> None:
    """Average in the hyperparameters; geometrically for those with heavy tails."""
    state = model.state
    summary.rate += share * state.rate
    summary.background += share * state.background * state.noise
    summary.noise *= state.noise**share
    summary.scale *= state.scale**share
    for slab in range(len(slabs)):
        average, current = slabs[slab], model.slabs[slab]
        average.weight += share * current.weight
        average.variance *= current.variance**share
        average.count += share
        step, surprise = share / average.count, current.mean - average.mean
        average.mean += step * surprise
        average.scatter += square(surprise * math.sqrt(share * (1 - step)))


@compiled
def _add_mean(work: Work, out: Array) -> None:
    """Add the whole vector E[w | g, configuration], which collinear columns need."""
    state, config = work.model.state, work.config
    for k in range(state.size):
        out[config.features[k]] += config.mean[k]
    background = state.background
    spread = work.spectrum.spread
    overlap = work.factor.overlap
    for j in range(len(out) if background > 0 else 0):
        out[j] += background * spread[j] * overlap[j]


@compiled
def clear_tally(work: Work) -> None:
    """Start the sums over the features, about the current mean."""
    tally = work.tally
    for batch in range(N_BATCHES):
        fill(tally.inclusion[batch], 0.0)
        fill(tally.coef[batch], 0.0)
    fill(tally.first_moment, 0.0)
    fill(tally.second_moment, 0.0)
    fill(tally.origin, 0.0)
    _add_mean(work, tally.origin)


@compiled
def _add_moments(work: Work, slab: int, in_slab: float, chances: Array) -> None:
    """Add each coefficient's moments in a slab, or outside all if ``in_slab`` is 0."""
    model, tally, spread = work.model, work.tally, work.spectrum.spread
    slack, overlap, origin = work.scratch.values, work.scratch.row, tally.origin
    first, second = tally.first_moment, tally.second_moment
    noise, level, record = model.state.noise, model.state.background, model.slabs[slab]
    ratio, mean_factor = noise / record.variance, record.mean
    precision = model.precision[slab]
    means, least = model.mean[slab], model.state.least_ridge
    for j in range(len(chances)):
        ridge = ridge_of(ratio * precision[j], least)
        # A coefficient is its background part plus ``damping`` times its slab part.
        background = level * spread[j]
        damping = 1 - background * slack[j]
        gain = in_slab * damping / pivot_of(slack[j], ridge)
        pull = overlap[j] + mean_factor * means[j] * ridge
        mean = background * overlap[j] + gain * pull - origin[j]
        first[j] += chances[j] * mean
        second[j] += chances[j] * (square(mean) + noise * damping * (gain + background))


@compiled
def tally_sweep(work: Work, batch: int) -> None:
    """Add the mean, and each feature's chance and moments given all the others."""
    model, scratch, features = work.model, work.scratch, work.config.features
    slack, overlap, odds = scratch.values, scratch.row, scratch.odds
    stay_out, inclusion = work.tally.chances, work.tally.inclusion[batch]
    _add_mean(work, work.tally.coef[batch])
    copy(work.factor.slack, slack)
    copy(work.factor.overlap, overlap)
    fill(stay_out, inactive_odds(model))
    for slab in range(len(odds)):
        fill_odds(model, slab, 0, slack, overlap, 0.0, odds[slab])
    for k in range(model.state.size):
        j = features[k]
        slack[j], overlap[j] = as_candidate(work, j)
        stay_out[j] = active_odds(model, j, slack[j], overlap[j], odds)
    totals = work.tally.totals
    copy(stay_out, totals)
    for slab in range(len(odds)):
        chances = odds[slab]
        for j in range(len(totals)):
            totals[j] += chances[j]
    for slab in range(-1, len(odds)):
        chances, in_slab = stay_out if slab < 0 else odds[slab], 1.0 * (slab >= 0)
        for j in range(len(totals)):
            chances[j] /= totals[j]
            inclusion[j] += in_slab * chances[j]
        _add_moments(work, max(slab, 0), in_slab, chances)


@compiled
def _combine(batches: Array, j: int, n_sweeps: int) -> tuple[Scalar, float]:
    """Return a mean over the sweeps, and its Monte Carlo variance by batch means."""
    total = batches[0, j]
    for batch in range(1, N_BATCHES):
        total += batches[batch, j]
    mean, scatter = total * (1 / n_sweeps), 0.0
    for batch in range(N_BATCHES):
        count = (n_sweeps + batch) // N_BATCHES
        scatter += square(batches[batch, j] - count * mean) / max(count, 1)
    return mean, scatter / ((N_BATCHES - 1) * n_sweeps)


@compiled
def batch_of(sweep: int, n_sweeps: int) -> int:
    """Return a sweep's batch. Batch b has (n_sweeps + b) // N_BATCHES of them."""
    batch = 0
    while sweep >= (n_sweeps + batch) // N_BATCHES:
        sweep -= (n_sweeps + batch) // N_BATCHES
        batch += 1
    return batch


@compiled
def conclude(work: Work, results: Results, index: int, n_sweeps: int) -> float:
    """Write a run's results, and return how many times longer it should have been."""
    tally, summary = work.tally, results.summaries[index]
    coef, variance = results.coef[index], results.variance[index]
    inclusion = results.inclusion[index]
    coef_error, coef_spread, inclusion_error, worst = 0.0, 1e-300, 0.0, 0.0
    inclusion_spread = 0.05  # Less doubt than this is not worth resolving.
    for j in range(len(coef)):
        coef[j], error = _combine(tally.coef, j, n_sweeps)
        drift = square(tally.first_moment[j]) / n_sweeps
        variance[j] = max(tally.second_moment[j] - drift, 0.0) / n_sweeps
        coef_error, coef_spread = coef_error + error, coef_spread + variance[j]
        inclusion[j], error = _combine(tally.inclusion, j, n_sweeps)
        inclusion_error, worst = inclusion_error + error, max(worst, error)
        inclusion_spread += inclusion[j] * (1 - inclusion[j])
    summary.n_sweeps, summary.mc_error = n_sweeps, math.sqrt(worst)
    coef_shortfall = coef_error / coef_spread / _COEF_SHARE
    return max(coef_shortfall, inclusion_error / inclusion_spread / _INCLUSION_SHARE)
