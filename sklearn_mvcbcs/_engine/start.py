"""Finding a good configuration, and hyperparameters that suit it."""

import math

from .compiler import compiled
from .configuration import solve
from .factor import add, drop
from .hyperparameters import (
    apply_given,
    estimate_hyperparameters,
    guess_hyperparameters,
    split_slabs,
)
from .layout import Factor, Model, Work
from .matrix import fetch_likely, gram_of
from .message_passing import propose_by_message_passing
from .metric import fill_odds
from .moves import has_close_column
from .outliers import suspect_outliers, update_outliers
from .target import find_residual, whiten, whitened_residual_energy
from .tree_search import load_node, search
from .vectors import copy, energy, fill, largest, square

PATIENCE = 12.0  # How far below its best level, in log probability, a search goes on.
_MAX_SEARCHES = 8
_PAIRS_TRIED = 16
_PAIR_ODDS = 10.0
_MAX_SETTLING_STEPS = 40


@compiled
def settle(work: Work, with_outliers: bool, least_steps: int) -> float:
    """Fit the hyperparameters, and the outliers, to the current configuration.

    Returns the configuration's metric.
    """
    model, config = work.model, work.config
    state, score = model.state, 0.0
    for step in range(_MAX_SETTLING_STEPS):
        before = state.noise
        score = solve(work)[0]
        copy(config.mean[: state.size], config.coef)
        find_residual(work)
        if step == 0:
            split_slabs(model, config)
        if with_outliers:
            if step == 0:
                suspect_outliers(model, work.target)
            update_outliers(work)
        estimate_hyperparameters(work)
        whiten(work)
        if (
            step >= least_steps + min(state.n_outliers, 2)
            and state.noise > 0.9 * before
        ):
            break
    return score


@compiled
def search_and_settle(work: Work) -> None:
    """Search until new hyperparameters and outliers stop paying."""
    model, tree = work.model, work.tree
    settings, state = model.settings, model.state
    # A search that trusted a given noise would spend features on the outliers.
    state.learn_noise = settings.learn_noise or state.robust
    guess_hyperparameters(model)
    whiten(work)
    for _ in range(_MAX_SEARCHES):
        best = search(work, PATIENCE)[0]
        load_node(model, work.config, tree.nodes, best, work.scratch.path)
        settle(work, state.robust, 1)
        misfit = whitened_residual_energy(work, state.background)
        if state.overflow or misfit >= 0.6 * tree.nodes[best].misfit:
            break
    state.learn_noise = settings.learn_noise
    apply_given(model)
    whiten(work)


@compiled
def _background_evidence(model: Model, factor: Factor) -> float:
    """Return the score test for a background, in standard deviations.

    Noise leaves each inactive column an overlap of variance noise * slack. Many small
    coefficients leave more, and this shows without the spectrum.
    """
    state, n_observations = model.state, max(model.settings.n_observations, 1.0)
    excess, variance = 0.0, 1e-12
    for j in range(len(factor.slack)):
        if factor.position[j] < 0:
            excess += square(factor.overlap[j]) / state.noise - factor.slack[j]
            variance += factor.slack[j] ** 2
    # Correlated columns repeat one another, beyond the N / M of random ones.
    echo = energy(factor.rows[0]) if state.size else 0.0
    repeats = max(echo - len(factor.slack) / n_observations, 1.0)
    return excess / math.sqrt(variance * repeats / model.settings.half)


@compiled
def looks_hard(work: Work) -> bool:
    """Say whether the search may have missed a sparse signal, or a dense tail."""
    model = work.model
    settings, state = model.settings, model.state
    if not settings.spectrum_allowed or state.energy == 0:
        return False
    evidence = _background_evidence(model, work.factor)
    if not settings.spectrum_cheap:
        return evidence > 3.5
    unexplained = state.noise * settings.n_observations / state.energy
    load = state.size / max(settings.n_observations, 1.0)
    crowded = load > 0.12 and unexplained > 0.005
    return evidence > 2 or unexplained > 0.15 or crowded or load > 0.3


@compiled
def try_message_passing(work: Work) -> None:
    """Start from message passing's configuration, if it beats the current one."""
    state, features, saved = work.model.state, work.config.features, work.scratch.path
    score, size = solve(work)[0], state.size
    copy(features[:size], saved)
    propose_by_message_passing(work, 0.25)
    if settle(work, False, 1) < score:
        state.size = size
        copy(saved[:size], features)
        fill(work.config.slabs, 0)
        settle(work, False, 1)


@compiled
def add_hidden_pairs(work: Work) -> None:
    """Look two steps ahead, for correlated columns whose effects nearly cancel.

    Neither shows alone, so the search stops short of them and the sweeps are slow to
    find them.
    """
    model, factor, gram = work.model, work.factor, gram_of(work)
    state, odds, partners = model.state, work.tally.chances, work.scratch.values
    room = min(model.settings.max_active, len(work.config.features))
    if state.size == 0 or not has_close_column(work, work.config.features[:1], 0):
        return
    fill_odds(model, 0, 0, factor.slack, factor.overlap, 0.0, odds)
    for k in range(state.size):
        odds[work.config.features[k]] = 0.0
    for _ in range(_PAIRS_TRIED):
        first = largest(odds)
        if state.size + 2 > room or odds[first] == 0:
            return
        if gram.slot[first] < 0:
            fetch_likely(gram, first, odds, 0.0)
        add(work, first, 0)
        fill_odds(model, 0, 0, factor.slack, factor.overlap, 0.0, partners)
        for k in range(state.size):
            partners[work.config.features[k]] = 0.0
        second = largest(partners)
        if odds[first] * partners[second] > _PAIR_ODDS:
            add(work, second, 0)
            odds[second] = 0.0
        else:
            drop(work, first)
        odds[first] = 0.0
