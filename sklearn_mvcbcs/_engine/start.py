"""Finding a good configuration, and hyperparameters that suit it."""

import math

from .compiler import compiled
from .configuration import solve
from .exchange import exchange
from .factor import add, drop
from .hyperparameters import (
    apply_given,
    estimate_hyperparameters,
    guess_hyperparameters,
    split_slabs,
    widen_slabs,
)
from .layout import Array, Work
from .message_passing import GUESS, load_likely, pass_messages
from .moves import has_close_column
from .outliers import noise_of_majority, suspect_outliers, update_outliers
from .target import find_residual, rotate, whiten, whitened_residual_energy
from .tree_search import load_node, search
from .vectors import copy, fill, inner, largest, square

PATIENCE = 12.0  # How far below its best level, in log probability, a search goes on.
KEEP = 1.0
_BEYOND_DOUBT = 0.999
_MOST_GUESSES = 20
_FOR_ALL_GUESSES = 50_000  # Entries of the matrix.
_DOMINANT = 25.0  # A spike with this many rows' energy has no crowd of its like.
_MAX_SEARCHES = 14
_MAX_PUSHES = 3
_PAIR_RIDGE = 1e-4
_MAX_EXCHANGES = 4
_MAX_SETTLING_STEPS = 40


@compiled
def settle(work: Work, certainty: float, least_steps: int) -> float:
    """Fit the hyperparameters, and the outliers, to the current configuration.

    ``certainty`` is as in ``update_outliers``, or KEEP to leave the outliers as they
    are. Returns the configuration's metric.
    """
    model, config = work.model, work.config
    state, score = model.state, 0.0
    if model.settings.learn_mean:
        widen_slabs(model)
    for step in range(_MAX_SETTLING_STEPS):
        before = state.noise
        score = solve(work)[0]
        if state.overflow:
            break
        copy(config.mean[: state.size], config.coef)
        find_residual(work)
        if step == 0:
            split_slabs(model, config)
        if state.robust and certainty != KEEP:
            if step == 0:
                suspect_outliers(model, work.target)
            update_outliers(work, certainty)
        estimate_hyperparameters(work)
        whiten(work)
        if (
            step >= least_steps + min(state.n_outliers, 2)
            and state.noise > 0.9 * before
        ):
            break
    return score


@compiled
def _may_hide_outliers(work: Work, misfit: float) -> bool:
    """Say whether a poor fit has flagged rows, or a residual that most rows beat."""
    model, state = work.model, work.model.state
    if not (state.robust and misfit > 0.02 * state.energy):
        return False
    if state.n_outliers > 0.03 * model.settings.n_observations:
        return True
    if noise_of_majority(model, work.target) > 0.7 * state.noise:
        return False
    state.outlier_rate = 0.3  # Only a crowd of outliers can escape notice.
    return True


@compiled
def search_and_settle(work: Work) -> None:
    """Search until new hyperparameters and outliers stop paying."""
    model, tree = work.model, work.tree
    settings, state = model.settings, model.state
    # A search that trusted a given noise would spend features on the outliers.
    state.learn_noise = settings.learn_noise or state.robust
    guess_hyperparameters(model)
    whiten(work)
    n_pushes = 0
    for _ in range(_MAX_SEARCHES):
        best, n_nodes = search(work, PATIENCE)
        load_node(model, work.config, tree.nodes, best, work.scratch.path)
        if state.robust and state.n_outliers == 0:
            # A guessed slab shrinks the fit, most of all at rows of high leverage.
            settle(work, KEEP, 0)
        settle(work, 0.5, 1)
        for _ in range(_MAX_EXCHANGES):
            if state.overflow or not (state.n_outliers and exchange(work)):
                break
            settle(work, 0.5, 1)
        misfit = whitened_residual_energy(work, state.background)
        if state.overflow:
            break
        if misfit < 0.6 * tree.nodes[best].misfit:
            continue
        # Middling outliers and the signal hide each other. Fitting more features than
        # pay for themselves brings those outliers out.
        deepest = n_nodes - settings.beam_width
        is_deeper = deepest > best and tree.nodes[deepest].score > -math.inf
        can_push = is_deeper and n_pushes < _MAX_PUSHES
        if not (can_push and _may_hide_outliers(work, misfit)):
            break
        n_pushes += 1
        load_node(model, work.config, tree.nodes, deepest, work.scratch.path)
        settle(work, 0.2, 1)
    state.learn_noise = settings.learn_noise
    apply_given(model)
    whiten(work)


@compiled
def _count_guesses(work: Work) -> int:
    """Return how many random tries to allow. Luck counts for less on a large matrix."""
    state, n_observations = work.model.state, work.model.settings.n_observations
    for k in range(state.size):
        if square(work.config.mean[k]) * n_observations > _DOMINANT * state.energy:
            return 0
    n_entries = max(work.spectrum.columns.size, _FOR_ALL_GUESSES)
    return _MOST_GUESSES * _FOR_ALL_GUESSES // n_entries


@compiled
def try_message_passing(work: Work) -> bool:
    """Move to message passing's configuration if it is better; say if it locked on."""
    settings, state = work.model.settings, work.model.state
    features, saved = work.config.features, work.scratch.path
    if 0 < state.n_outliers < 0.05 * settings.n_observations:
        # With the signal not found, its own largest values pass for outliers.
        settle(work, _BEYOND_DOUBT, 1)
        rotate(work)
    best, size = solve(work)[0], state.size
    copy(features[:size], saved)
    for attempt in range(GUESS + _count_guesses(work)):
        locked = pass_messages(work, min(attempt, GUESS))
        if attempt >= GUESS and not locked:
            continue
        load_likely(work)
        score = settle(work, KEEP, 1)
        if score > best:
            best, size = score, state.size
            copy(features[:size], saved)
            if locked:
                return True
    state.size = size
    copy(saved[:size], features)
    fill(work.config.slabs, 0)
    settle(work, KEEP, 1)
    return False


@compiled
def _pair_gains(work: Work, out: Array) -> None:
    """Give the fall in Q from activating each feature together with the next."""
    plain, factor, cross = work.plain, work.factor, work.scratch.row
    slack, overlap, n_pairs = factor.slack, factor.overlap, len(out) - 1
    for j in range(n_pairs):
        cross[j] = inner(plain.columns[j], plain.columns[j + 1])
    for k in range(work.model.state.size):
        row = factor.rows[k]
        for j in range(n_pairs):
            cross[j] -= row[j].conjugate() * row[j + 1]
    out[n_pairs] = 0.0
    for j in range(n_pairs):
        pivot = max(slack[j], 0.0) + _PAIR_RIDGE
        left = max(slack[j + 1] - square(cross[j]) / pivot, 0.0) + _PAIR_RIDGE
        rest = overlap[j + 1] - cross[j].conjugate() * overlap[j] * (1 / pivot)
        free = factor.position[j] < 0 and factor.position[j + 1] < 0
        out[j] = (square(overlap[j]) / pivot + square(rest) / left) * free


@compiled
def add_hidden_pairs(work: Work) -> None:
    """Activate neighbouring columns whose effects nearly cancel, where that pays.

    Neither shows alone, so the search stops short of them and the sweeps are slow to
    find them. Neighbours are where correlation lies in spectra, series and genomes.
    """
    model, features = work.model, work.config.features
    state, gains = model.state, work.scratch.values
    if state.size == 0 or state.whitening or len(work.plain.columns) == 0:
        return
    while state.size + 2 <= model.settings.max_active and not state.overflow:
        if not has_close_column(work, features[:1], 0):
            return
        _pair_gains(work, gains)
        first, before = largest(gains), solve(work)[0]
        if not gains[first] > 12 * state.noise:
            return
        add(work, first, 0)
        add(work, first + 1, 0)
        if not state.overflow and not solve(work)[0] > before:
            drop(work, first + 1)
            drop(work, first)
            return
