"""The loop over targets: search, sample, and report."""

import math

from .compiler import compiled, entry_point
from .configuration import solve
from .factor import rebuild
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
from .outliers import average_outliers, restart_outlier_sums
from .random import scramble
from .reference import refer_to
from .sampler import sample, score_samples
from .start import (
    PATIENCE,
    add_hidden_pairs,
    looks_hard,
    search_and_settle,
    settle,
    try_message_passing,
)
from .store import has_room, store_component
from .tally import add_to_summary, clear_summary
from .target import rotate, whiten
from .tree_search import load_node, search
from .vectors import copy, energy, fill, inner

# A configuration is significant within this much log probability of the best.
SIGNIFICANCE = 12.0
_OUTLIER_PASSES = 16


@compiled
def _begin(work: Work, targets: Targets, index: int) -> None:
    """Forget the last target, so that each is fitted as it would be alone."""
    model, target, outliers = work.model, work.target, work.outliers
    state = model.state
    state.unit, state.energy = targets.units[index], targets.energies[index]
    state.random, state.sweep, state.size = scramble(model.settings.seed), 0, 0
    state.background, state.background_quantile, state.whitened_for = 0.0, -0.5, -1.0
    state.outlier_rate = state.outlier_penalty = state.outlier_dof = 0.0
    state.n_outliers, state.overflow = 0, False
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
    if state.whitening:
        rotate(work)


@compiled
def _search_alone(work: Work, patience: float) -> bool:
    """Store the tree's significant configurations, if there is room for them."""
    model, tree = work.model, work.tree
    whiten(work)
    best, n_nodes = search(work, patience)
    for node in range(n_nodes):
        score = tree.nodes[node].score
        if score >= tree.nodes[best].score - SIGNIFICANCE:
            load_node(model, work.config, tree.nodes, node, work.scratch.path)
            if not has_room(work.store, 1, model.state.size):
                return False
            misfit = solve(work)[1]
            weight = math.exp(score - tree.nodes[best].score)
            stored = store_component(work, weight, misfit)
            stored.score = score
    return True


@compiled
def _fit_target(
    work: Work,
    results: Results,
    index: int,
) -> int:
    model, spectrum = work.model, work.spectrum
    settings, state = model.settings, model.state
    summary, slabs = results.summaries[index], results.slabs[index]
    wild = results.outlier_probs[index]
    learns = settings.learn_rate or settings.learn_mean or settings.learn_slab
    patience = math.inf
    if learns or settings.learn_noise or state.robust or settings.n_sweeps != 0:
        search_and_settle(work)
        patience = PATIENCE
    else:
        guess_hyperparameters(model)
    if state.overflow:
        return NEEDS_CAPACITY

    if settings.n_sweeps == 0:
        if state.robust:
            restart_outlier_sums(model, work.outliers)
            settle(work, True, _OUTLIER_PASSES)
            average_outliers(work, wild)
        clear_summary(summary, slabs)
        add_to_summary(model, summary, slabs, 1.0)
        if not _search_alone(work, patience):
            return NEEDS_STORAGE
        return NEEDS_CAPACITY if state.overflow else FINISHED

    if not has_room(work.store, settings.max_stored + 1, len(work.config.features)):
        return NEEDS_STORAGE
    rebuild(work)
    add_hidden_pairs(work)
    hard = state.whitening or looks_hard(work)
    if hard and not state.whitening:
        if len(spectrum.values) == 0:
            return NEEDS_SPECTRUM
        rotate(work)
        if len(spectrum.values) < len(model.odds):
            try_message_passing(work)
        state.whitening = settings.learn_background
        whiten(work)
        rebuild(work)
    sample(work, results, index, hard)
    if state.overflow:
        return NEEDS_CAPACITY
    if state.robust:
        average_outliers(work, wild)
    score_samples(work, summary, slabs)
    return NEEDS_CAPACITY if state.overflow else FINISHED


@compiled
def _fit_from(
    work: Work, targets: Targets, results: Results, first: int
) -> tuple[int, int]:
    stored = work.store.state
    for index in range(first, len(targets.values)):
        summary = results.summaries[index]
        summary.first, n_entries = stored.n_components, stored.n_entries
        _begin(work, targets, index)
        status = _fit_target(work, results, index)
        if status != FINISHED:
            stored.n_components, stored.n_entries = summary.first, n_entries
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
