"""The loop over targets: search, sample, and report."""

import math

from .compiler import compiled, entry_point
from .configuration import solve
from .hyperparameters import guess_hyperparameters
from .layout import (
    FINISHED,
    NEEDS_CAPACITY,
    NEEDS_SPECTRUM,
    NEEDS_STORAGE,
    Matrix,
    Results,
    Store,
    Tally,
    Targets,
    Tree,
    Work,
)
from .outliers import average_outliers, restart_outlier_sums
from .random import scramble
from .sampler import add_to_summary, clear_summary, sample, score_samples
from .start import PATIENCE, looks_hard, search_and_settle, settle, try_message_passing
from .store import has_room, store_component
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
        rotate(target, work.spectrum, work.scratch)


@compiled
def _search_alone(work: Work, tree: Tree, store: Store, patience: float) -> bool:
    """Store the tree's significant configurations, if there is room for them."""
    _, gram, model, config, _, target, _, spectrum, scratch = work
    whiten(gram, model, target, spectrum)
    best, n_nodes = search(gram, model, target, tree, scratch, patience)
    for node in range(n_nodes):
        score = tree.nodes[node].score
        if score >= tree.nodes[best].score - SIGNIFICANCE:
            load_node(model, config, tree.nodes, node, scratch.path)
            if not has_room(store, 1, model.state.size):
                return False
            misfit = solve(gram, model, config, target)[1]
            weight = math.exp(score - tree.nodes[best].score)
            stored = store_component(store, model, config, target, spectrum, weight, misfit)
            stored.score = score
    return True


@compiled
def _fit_target(
    work: Work,
    whitened: Matrix,
    tree: Tree,
    tally: Tally,
    store: Store,
    results: Results,
    index: int,
) -> int:
    plain, gram, model, config, factor, target, outliers, spectrum, scratch = work
    settings, state = model.settings, model.state
    summary, slabs = results.summaries[index], results.slabs[index]
    wild = results.outlier_probs[index]
    learns = settings.learn_rate or settings.learn_mean or settings.learn_slab
    best, patience = 0, math.inf
    if learns or settings.learn_noise or state.robust or settings.n_sweeps != 0:
        best, patience = search_and_settle(work, tree), PATIENCE
    else:
        guess_hyperparameters(model)
    if state.overflow:
        return NEEDS_CAPACITY

    if settings.n_sweeps == 0:
        if state.robust:
            restart_outlier_sums(model, outliers)
            settle(work, True, _OUTLIER_PASSES)
            average_outliers(plain, model, target, spectrum, outliers, scratch, wild)
        clear_summary(summary, slabs)
        add_to_summary(model, summary, slabs, 1.0)
        if not _search_alone(work, tree, store, patience):
            return NEEDS_STORAGE
        return NEEDS_CAPACITY if state.overflow else FINISHED

    if not has_room(store, settings.max_stored + 1, len(config.features)):
        return NEEDS_STORAGE
    if not state.whitening and looks_hard(work):
        if len(spectrum.values) == 0:
            return NEEDS_SPECTRUM
        rotate(target, spectrum, scratch)
        if len(spectrum.values) < len(model.odds):
            try_message_passing(work, tree, best)
        if settings.learn_background:
            state.whitening = True
            work = Work(
                plain, whitened, model, config, factor, target, outliers, spectrum, scratch
            )
            whiten(whitened, model, target, spectrum)
    coef, variance = results.coef[index], results.variance[index]
    inclusion = results.inclusion[index]
    sample(work, tally, store, summary, slabs, coef, variance, inclusion)
    if state.overflow:
        return NEEDS_CAPACITY
    if state.robust:
        average_outliers(plain, model, target, spectrum, outliers, scratch, wild)
    score_samples(work, tally, store, summary, slabs)
    return NEEDS_CAPACITY if state.overflow else FINISHED


@entry_point
def fit_targets(
    work: Work,
    whitened: Matrix,
    tree: Tree,
    tally: Tally,
    store: Store,
    results: Results,
    targets: Targets,
    first: int,
) -> tuple[int, int]:
    """Fit the targets from ``first`` on; return where and why the engine stopped."""
    for index in range(first, len(targets.values)):
        summary = results.summaries[index]
        summary.first, n_entries = store.state.n_components, store.state.n_entries
        _begin(work, targets, index)
        status = _fit_target(work, whitened, tree, tally, store, results, index)
        if status != FINISHED:
            store.state.n_components, store.state.n_entries = summary.first, n_entries
            return index, status
        summary.length = store.state.n_components - summary.first
        summary.level = inner(work.target.level, work.target.cleaned)
    return len(targets.values), FINISHED
