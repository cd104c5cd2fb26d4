"""Moves between configurations, with the coefficients summed out."""

import math

import numpy as np

from .compiler import compiled
from .factor import add, as_candidate, drop, preview_drop
from .layout import Array, Model, Scalar, Work
from .matrix import account, fetch_likely, gram_of, locate
from .metric import common_odds, fill_odds, log_evidence
from .random import uniform, uniform_at
from .vectors import square

_BLOCK = 64  # Odds are computed this far ahead; a move makes the rest stale.
_SWEEPS_AHEAD = 16.0
_CLOSE = 0.6  # Columns this correlated are offered each other's place in every sweep.
_MOST_CLOSE_SWAPS = 12


@compiled
def _threshold(model: Model, sweep: int, feature: int) -> float:
    """Return the uniform number that decides a feature in a sweep, even a later one."""
    place = np.uint64(sweep * len(model.odds) + feature)
    return uniform_at(model.settings.seed - place)


@compiled
def _fetch_ahead(work: Work, feature: int) -> None:
    """Fetch a feature's Gram row with those that the next sweeps look set to add."""
    gram, model, factor = gram_of(work), work.model, work.factor
    priority = work.scratch.values
    if len(gram.wanted) > 1:
        fill_odds(model, 0, 0, factor.slack, factor.overlap, 0.0, priority)
        sweep, n_ahead = model.state.sweep, 1
        if model.state.background == 0:  # A new one would soon make the rows stale.
            n_joining = 1e-9
            for j in range(len(priority)):
                n_joining += min(priority[j], 1.0) * (gram.slot[j] < 0)
            n_ahead = int(min(1 + len(gram.wanted) / n_joining, _SWEEPS_AHEAD))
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
def active_odds(
    model: Model, feature: int, slack: float, overlap: Scalar, odds: Array
) -> float:
    """Write an active feature's odds for each slab; return those of leaving."""
    largest = -math.inf
    for slab in range(len(model.slabs)):
        fit, occam = log_evidence(model, slab, feature, slack, overlap)
        odds[slab, feature] = fit + math.log(occam * common_odds(model, slab))
        largest = max(largest, odds[slab, feature])
    for slab in range(len(model.slabs)):
        odds[slab, feature] = math.exp(odds[slab, feature] - largest)
    if largest > 200 or _is_forced(model, feature):
        return 0.0
    return math.exp(min(-largest - model.log_odds[feature], 200.0))


@compiled
def inactive_odds(model: Model) -> float:
    """Return an inactive feature's odds of staying so; lmax can leave it no choice."""
    return 1.0 if model.state.size < model.settings.max_active else 1e150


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
def sweep(work: Work, greedy: bool) -> int:
    """Add or drop each feature in turn by Gibbs sampling, and count the changes.

    ``greedy`` takes the likelier choice each time, which climbs to a mode.
    """
    model, config, factor = work.model, work.config, work.factor
    odds, position, n_features = work.scratch.odds, factor.position, len(model.odds)
    model.state.sweep += 1
    n_changes, fresh_until, number = 0, 0, model.state.sweep
    for j in range(n_features):
        if j >= fresh_until:
            fresh_until = min(j + _BLOCK, n_features)
            slacks, overlaps = factor.slack[j:], factor.overlap[j:]
            for slab in range(len(odds)):
                block = odds[slab][j:fresh_until]
                fill_odds(model, slab, j, slacks, overlaps, 0.0, block)
        place, stay_out = position[j], inactive_odds(model)
        if place >= 0:
            slack, overlap = as_candidate(work, j)
            stay_out = active_odds(model, j, slack, overlap, odds)
        join = odds[0, j]
        for slab in range(1, len(odds)):
            join += odds[slab, j]
        luck = 0.5 if greedy else _threshold(model, number, j)
        joins = luck * (join + stay_out) < join
        if place < 0 and not joins:
            continue
        slab = _pick_slab(model, odds, j, greedy)
        if place >= 0 and joins and slab == config.slabs[place]:
            continue
        if place >= 0:
            drop(work, j)
        if joins:
            if gram_of(work).slot[j] < 0:
                _fetch_ahead(work, j)
            add(work, j, slab)
        n_changes += 1
        fresh_until = 0
    account(work.plain, 50.0 * n_features)
    return n_changes


@compiled
def _propose_rival(work: Work, feature: int) -> tuple[int, int]:
    """Choose a feature and slab to replace ``feature``, or return -1.

    This is Metropolised Gibbs among the candidates with odds above 1. Weaker ones
    come and go in the sweeps, and leaving them out saves their Gram rows.
    """
    model, config, scratch = work.model, work.config, work.scratch
    place, odds, state = work.factor.position[feature], scratch.odds, model.state
    slack, overlap = as_candidate(work, feature)
    reference, occam = log_evidence(model, config.slabs[place], feature, slack, overlap)
    own = common_odds(model, config.slabs[place]) * model.odds[feature] * occam
    least = math.exp(min(-reference, 200.0))
    if own <= least or _is_forced(model, feature):
        return -1, -1
    preview_drop(work.factor, state.size, place, scratch)
    total = 0.0
    for slab in range(len(odds)):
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
    for slab in range(len(odds)):
        for j in range(odds.shape[1]):
            remaining -= odds[slab, j]
            if remaining < 0:
                accepted = luck * (max(total - odds[slab, j], 0.0) + own) < total
                return (j, slab) if accepted else (-1, -1)
    return -1, -1


@compiled
def has_close_column(work: Work, features: Array, k: int) -> bool:
    """Say whether another column is much like that of ``features[k]``."""
    gram, diagonal = gram_of(work), work.target.diagonal
    row = gram.cache[locate(gram, features, k)]
    least, n_close = square(_CLOSE) * diagonal[features[k]], 0
    for j in range(len(row)):
        n_close += square(row[j]) > least * diagonal[j]
    return n_close > 1


@compiled
def swap(work: Work) -> None:
    """Offer active features' places to all others.

    Now and then one, picked at random, may go to any rival. Those with a close column
    may go to another such, which keeps their number and so makes the move reversible.
    """
    state, waiting = work.model.state, work.scratch.path
    features, n_waiting = work.config.features, 0
    for turn in range(1 + _MOST_CLOSE_SWAPS if state.size else 0):
        if turn == 0:
            feature = features[int(uniform(state) * state.size)]
        elif n_waiting:
            pick = int(uniform(state) * n_waiting)
            n_waiting -= 1
            feature, waiting[pick] = waiting[pick], waiting[n_waiting]
        else:
            break
        # Left to the close swaps, twins alternate, which beats independent draws.
        rests = turn == 0 and state.sweep % 3 > 0
        rival, slab = (-1, -1) if rests else _propose_rival(work, feature)
        if rival >= 0 and turn > 0:
            is_close = has_close_column(
                work, work.scratch.counting[rival : rival + 1], 0
            )
            state.n_close_swaps += is_close
            rival = rival if is_close else -1
        if rival >= 0:
            drop(work, feature)
            add(work, rival, slab)
        for k in range(state.size if turn == 0 else 0):
            if has_close_column(work, features[: state.size], k):
                waiting[n_waiting] = features[k]
                n_waiting += 1
