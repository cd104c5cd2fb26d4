"""The loop over targets: search, sample, and report."""

import math

from .bands import merge_bands
from .compiler import compiled, entry_point
from .factor import rebuild
from .hardness import looks_hard
from .hyperparameters import guess_hyperparameters
from .layout import (
    FINISHED,
    NEEDS_CAPACITY,
    NEEDS_SPECTRUM,
    NEEDS_STORAGE,
    Results,
    Targets,
    Work,
)
from .metric import SAFE_RIDGE, TINY, is_wide
from .outliers import DRAW, average_outliers, restart_outlier_sums
from .random import scramble
from .reference import refer_to
from .sampler import sample, score_samples
from .start import (
    PATIENCE,
    add_hidden_pairs,
    search_and_settle,
    settle,
    try_message_passing,
)
from .store import has_room, store_component
from .tally import add_to_summary, clear_summary
from .target import rotate, whiten
from .tree_search import search, solve_node
from .vectors import copy, energy, fill, inner

# A configuration is significant within this much log probability of the best.
SIGNIFICANCE = 12.0
_OUTLIER_PASSES = 16
_MAX_STARTS = 3
_MIDDLING_SHARE = 0.2


@compiled
def _begin(work: Work, targets: Targets, index: int) -> None:
    """Forget all that was found, so that each target is fitted as it would be alone."""
    model, target, outliers = work.model, work.target, work.outliers
    state = model.state
    state.unit, state.energy = targets.units[index], targets.energies[index]
    state.sweep = state.size = state.n_copies = 0
    state.background, state.background_quantile, state.whitened_for = 0.0, -0.01, -1.0
    state.outlier_rate = state.outlier_penalty = state.outlier_dof = 0.0
    state.middling, state.visibility = 0.0, 1.0
    state.n_outliers, state.peak_energy = 0, 0.0
    state.overflow = state.unstable = False
    merge_bands(model)
    state.learn_noise = model.settings.learn_noise
    state.whitening = model.settings.background_var > 0
    copy(targets.values[index], target.cleaned)
    copy(targets.correlations[index], target.correlations)
    fill(target.diagonal, 1.0)
    state.robust = energy(targets.counts[index]) > 0
    if state.robust:
        copy(targets.counts[index], outliers.counts)
        copy(target.cleaned, outliers.observed)
        fill(outliers.ratio, 0.0)
        fill(outliers.slot, -1)
    if state.whitening:
        rotate(work)


@compiled
def _search_alone(work: Work, results: Results, index: int) -> int:
    """Fit a target by the paper's search, and store its significant configurations."""
    model, nodes, settings = work.model, work.tree.nodes, work.model.settings
    learns = settings.learn_rate or settings.learn_mean or settings.learn_slab
    if learns or settings.learn_noise or model.state.robust:
        search_and_settle(work)
        patience = PATIENCE
    else:
        guess_hyperparameters(model)
        patience = math.inf
    if model.state.robust:
        restart_outlier_sums(model, work.outliers)
        settle(work, DRAW, _OUTLIER_PASSES)
        if model.state.overflow:
            return NEEDS_CAPACITY
        average_outliers(work, results.outlier_probs[index])
    clear_summary(results.summaries[index], results.slabs[index])
    add_to_summary(model, results.summaries[index], results.slabs[index], 1.0)
    whiten(work)
    best, n_nodes = search(work, patience)
    for node in range(n_nodes):
        score = nodes[node].score
        if node == best or score > nodes[best].score - SIGNIFICANCE:
            solve_node(work, node)
            if not has_room(work.store, 1, model.state.size):
                return NEEDS_STORAGE
            weight = math.exp(score - nodes[best].score)
            store_component(work, weight, nodes[node].misfit).score = score
    return FINISHED


@compiled
def _take_hard_path(work: Work) -> None:
    """Try another start and, unless that explains the target, allow a background."""
    model, state, hard = work.model, work.model.state, True
    rotate(work)
    if len(work.spectrum.values) < len(model.odds) and try_message_passing(work):
        rebuild(work)
        hard = looks_hard(work)
    state.hard, state.whitening = hard, hard and model.settings.learn_background
    # Between a background and the clear coefficients lie others, which few rows hide.
    unseen = max(1 - model.settings.n_observations / len(model.odds), 0.0)
    n_clear = state.size - len(model.forced)
    state.middling = _MIDDLING_SHARE * unseen * n_clear * state.whitening
    whiten(work)
    rebuild(work)


@compiled
def _search_and_sample(
    work: Work, targets: Targets, results: Results, index: int
) -> int:
    """Fit a target by sampling, from the best start that can be found."""
    settings, state = work.model.settings, work.model.state
    if not has_room(work.store, settings.max_stored + 1, len(work.config.features)):
        return NEEDS_STORAGE
    untried = doubtful = False
    for attempt in range(_MAX_STARTS):
        if attempt:
            _begin(work, targets, index)
        search_and_settle(work)
        if state.overflow:
            return NEEDS_CAPACITY
        rebuild(work)
        add_hidden_pairs(work)
        untried = settings.spectrum_allowed and not state.whitening and state.energy > 0
        doubtful = untried and looks_hard(work)
        # Among many outliers a start can go astray by chance, and seldom does twice.
        is_contaminated = state.n_outliers > 0.1 * settings.n_observations
        if not (doubtful and is_wide(work.model) and is_contaminated):
            break
    state.hard = state.whitening
    if doubtful or not sample(
        work, results, index, untried and settings.spectrum_cheap
    ):
        if len(work.spectrum.values) == 0:
            return NEEDS_SPECTRUM
        _take_hard_path(work)
        sample(work, results, index, False)
    if state.overflow:
        return NEEDS_CAPACITY
    if state.robust:
        average_outliers(work, results.outlier_probs[index])
    score_samples(work, results, index)
    return FINISHED


@compiled
def _fit_from(
    work: Work, targets: Targets, results: Results, first: int
) -> tuple[int, int]:
    state, stored = work.model.state, work.store.state
    for index in range(first, len(targets.values)):
        summary = results.summaries[index]
        summary.first, n_entries = stored.n_components, stored.n_entries
        for least_ridge in (TINY, SAFE_RIDGE):
            state.random = scramble(work.model.settings.seed)
            state.least_ridge = least_ridge
            _begin(work, targets, index)
            if work.model.settings.n_sweeps == 0:
                status = _search_alone(work, results, index)
            else:
                status = _search_and_sample(work, targets, results, index)
            status = NEEDS_CAPACITY if state.overflow else status
            if status != FINISHED:
                stored.n_components, stored.n_entries = summary.first, n_entries
            if not state.unstable:
                break
        if status != FINISHED:
            return index, status
        summary.length = stored.n_components - summary.first
        summary.level = inner(work.target.level, work.target.cleaned)
    return len(targets.values), FINISHED


@entry_point
def fit_targets(
    work: Work, targets: Targets, results: Results, first: int
) -> tuple[int, int]:
    """Fit the targets from ``first`` on; return where and why the engine stopped."""
    return _fit_from(refer_to(work), refer_to(targets), refer_to(results), first)
