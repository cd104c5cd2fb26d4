"""Moves between configurations, with the coefficients summed out."""

import math

import numpy as np

from .compiler import compiled
from .factor import add, as_candidate, drop, preview_drop
from .layout import (
    Array,
    Model,
    Scalar,
    Tally,
    Work,
)
from .matrix import account, fetch_likely, gram_of
from .metric import common_odds, fill_odds, log_evidence, pivot_of, slab_prior
from .random import uniform, uniform_at
from .vectors import square

_BLOCK = 64  # Odds are computed this far ahead; a move makes the rest stale.
_SWEEPS_AHEAD = 12
_SWAPS_PER_SWEEP = 6


@compiled
def _threshold(model: Model, sweep: int, feature: int) -> float:
    """Return the uniform number that decides a feature in a sweep, even a later one."""
    return uniform_at(
        model.settings.seed - np.uint64(sweep * len(model.odds) + feature)
    )


@compiled
def _fetch_ahead(work: Work, feature: int) -> None:
    """Fetch a feature's Gram row with those that the next sweeps look set to add."""
    gram, model, factor = gram_of(work), work.model, work.factor
    priority = work.scratch.values
    if len(gram.wanted) > 1:
        fill_odds(model, 0, 0, factor.slack, factor.overlap, 0.0, priority)
        sweep = model.state.sweep
        n_ahead = 1 if model.state.background > 0 else _SWEEPS_AHEAD
        for j in range(len(priority)):
            luck = 1.0
            for ahead in range(n_ahead):
                luck = min(luck, _threshold(model, sweep + ahead, j))
            priority[j] *= len(model.slabs) / luck
    fetch_likely(gram, feature, priority, 0.7)


@compiled
def _is_forced(model: Model, feature: int) -> bool:
    found = False
    for k in range(len(model.forced)):
        found |= model.forced[k] == feature
    return found


@compiled
def _active_odds(
    model: Model, feature: int, slack: float, overlap: Scalar, odds: Array
) -> float:
    """Write an active feature's odds for each slab; return those of leaving."""
    largest = -math.inf
    for slab in range(len(model.slabs)):
        fit, occam = log_evidence(model, slab, feature, slack, overlap)
        odds[slab, feature] = fit + occam + math.log(common_odds(model, slab))
        largest = max(largest, odds[slab, feature])
    for slab in range(len(model.slabs)):
        odds[slab, feature] = math.exp(odds[slab, feature] - largest)
    if _is_forced(model, feature):
        return 0.0
    return math.exp(min(-largest - model.log_odds[feature], 200.0))


@compiled
def _tally_feature(
    model: Model,
    tally: Tally,
    batch: int,
    j: int,
    slack: float,
    overlap: Scalar,
    odds: Array,
    stay_out: float,
    background: float,
) -> float:
    """Add a coefficient's moments given the rest; return its chance of being active."""
    noise = model.state.noise
    # The coefficient is its background part plus ``damping`` times its slab part.
    damping = 1 - background * slack
    inactive = background * overlap - tally.origin[j]
    total, first, second = stay_out, stay_out * inactive, stay_out * square(inactive)
    for slab in range(len(model.slabs)):
        ridge, mean = slab_prior(model, slab, j)
        inverse_pivot = 1 / pivot_of(slack, ridge)
        active = inactive + damping * (overlap + mean * ridge) * inverse_pivot
        total += odds[slab, j]
        first += odds[slab, j] * active
        second += odds[slab, j] * (square(active) + noise * damping**2 * inverse_pivot)
    share = 1 / total
    tally.first_moment[j] += first * share
    tally.second_moment[j] += second * share + noise * background * damping
    chance = (total - stay_out) * share
    tally.inclusion[batch, j] += chance
    return chance


@compiled
def _pick_slab(model: Model, odds: Array, feature: int, greedy: bool) -> int:
    chosen, total = 0, odds[0, feature]
    for slab in range(1, len(model.slabs)):
        total += odds[slab, feature]
        if greedy:
            chosen = slab if odds[slab, feature] > odds[chosen, feature] else chosen
        elif uniform(model.state) * total < odds[slab, feature]:
            chosen = slab
    return chosen


@compiled
def sweep(
    work: Work,
    spread: Array,
    batch: int,
    greedy: bool,
) -> int:
    """Add or drop each feature in turn by Gibbs sampling, and count the changes.

    ``greedy`` takes the likelier choice each time, which climbs to a mode.
    """
    gram, model, factor = gram_of(work), work.model, work.factor
    state, odds, n_features = model.state, work.scratch.odds, len(model.odds)
    state.sweep += 1
    n_changes, fresh_until = 0, 0
    for j in range(n_features):
        if j >= fresh_until:
            fresh_until = min(j + _BLOCK, n_features)
            for slab in range(len(model.slabs)):
                block = odds[slab][j:fresh_until]
                fill_odds(
                    model, slab, j, factor.slack[j:], factor.overlap[j:], 0.0, block
                )
        place, slack, overlap = factor.position[j], factor.slack[j], factor.overlap[j]
        stay_out = 1.0 if state.size < model.settings.max_active else 1e100
        if place >= 0:
            slack, overlap = as_candidate(work, j)
            stay_out = _active_odds(model, j, slack, overlap, odds)
        background = state.background * spread[j] if state.whitening else 0.0
        chance = _tally_feature(
            model, work.tally, batch, j, slack, overlap, odds, stay_out, background
        )
        joins = chance > (0.5 if greedy else _threshold(model, state.sweep, j))
        if place < 0 and not joins:
            continue
        slab = _pick_slab(model, odds, j, greedy)
        if place >= 0 and joins and slab == work.config.slabs[place]:
            continue
        if place >= 0:
            drop(work, j)
        if joins:
            if gram.slot[j] < 0:
                _fetch_ahead(work, j)
            add(work, j, slab)
        n_changes += 1
        fresh_until = 0
    account(gram, 100.0 * n_features)
    return n_changes


@compiled
def _propose_rival(work: Work, feature: int) -> tuple[int, int]:
    """Choose a feature and slab to replace ``feature``, or return -1.

    This is Metropolised Gibbs among the candidates with odds above 1. Weaker ones
    come and go in the sweeps, and leaving them out saves their Gram rows.
    """
    model, config = work.model, work.config
    factor, scratch = work.factor, work.scratch
    place, odds, state = factor.position[feature], scratch.odds, model.state
    slack, overlap = as_candidate(work, feature)
    reference, occam = log_evidence(model, config.slabs[place], feature, slack, overlap)
    own = (
        common_odds(model, config.slabs[place]) * model.odds[feature] * math.exp(occam)
    )
    least = math.exp(min(-reference, 200.0))
    if own <= least or _is_forced(model, feature):
        return -1, -1
    preview_drop(factor, state.size, place, scratch)
    total = 0.0
    for slab in range(len(model.slabs)):
        rivals = odds[slab]
        fill_odds(model, slab, 0, scratch.values, scratch.row, reference, rivals)
        for k in range(state.size):
            rivals[config.features[k]] = 0.0
        for j in range(len(rivals)):
            rivals[j] = rivals[j] if rivals[j] > least else 0.0
            total += rivals[j]
    luck = uniform(state)
    if luck * own >= total:  # No rival could be accepted.
        return -1, -1
    remaining = uniform(state) * total
    for slab in range(len(model.slabs)):
        for j in range(len(model.odds)):
            remaining -= odds[slab, j]
            if remaining < 0:
                accepted = luck * (max(total - odds[slab, j], 0.0) + own) < total
                return (j, slab) if accepted else (-1, -1)
    return -1, -1


@compiled
def swap(work: Work) -> None:
    """Offer the places of a few active features, picked at random, to all others."""
    model = work.model
    size, waiting = model.state.size, work.scratch.path
    for k in range(size):
        waiting[k] = work.config.features[k]
    for k in range(min(size, _SWAPS_PER_SWEEP)):
        pick = k + int(uniform(model.state) * (size - k))
        feature, waiting[pick] = waiting[pick], waiting[k]
        rival, slab = _propose_rival(work, feature)
        if rival >= 0:
            drop(work, feature)
            add(work, rival, slab)
