"""The chain: sweeps over the features, with everything else drawn in between."""

from .bands import set_band_odds
from .compiler import compiled
from .configuration import prior_penalty, solve
from .factor import draw_coefficients, rebuild
from .hardness import is_overloaded, proved_hard
from .hyperparameters import draw_hyperparameters
from .layout import AUTO, Array, Model, Record, Results, Work
from .metric import is_wide
from .moves import swap, sweep
from .outliers import DRAW, restart_outlier_sums, update_outliers
from .store import load_component, store_component
from .tally import (
    add_to_summary,
    batch_of,
    clear_summary,
    clear_tally,
    conclude,
    tally_sweep,
)
from .target import find_residual, whiten, whitened_residual_energy
from .vectors import total

# The lengths of an automatic run. A small matrix makes sweeps cheap, so it gets more.
_FEWEST_SWEEPS = 24
_FEWEST_WHEN_HARD = 112
_CHEAP_CANDIDATES = 16_000
_CHEAP_ENTRIES = 2.5e6
_ROWS_PER_CANDIDATE = 10
_GROWTH_LIMIT = 4
_FEW_FEATURES = 32
_MANY_ROWS = 500
_FOR_CLOSE_COLUMNS = 256  # Credible sets have to see each of their members.


@compiled
def _refresh_period(work: Work, warming: bool) -> int:
    """Return the sweeps between draws of the hyperparameters and outliers.

    Each draw needs a new factor, whose cost grows with the square of the size.
    """
    state = work.model.state
    if len(work.model.odds) <= _FEW_FEATURES:
        return 1
    period = min(2 + state.size // 12, 8) + 4 * (state.background > 0)
    return period // 2 if warming or state.n_outliers > 1 + state.size // 2 else period


@compiled
def _outlier_period(model: Model) -> int:
    """Return the refreshes between draws of the outliers, each a pass over the rows.

    A hard run is long for the background's sake, which many rows need not share. But
    each wild row brings Monte Carlo error, so more of them need more draws.
    """
    state, n_rows = model.state, int(model.settings.n_observations)
    if not (state.hard and n_rows > _ROWS_PER_CANDIDATE * len(model.odds)):
        return 1
    allowed = max(n_rows // (2 * state.n_outliers + 1), 1)
    return min(1 + n_rows // _MANY_ROWS, _FEWEST_WHEN_HARD // _FEWEST_SWEEPS, allowed)


@compiled
def _run(
    work: Work, summary: Record, slabs: Array, n_sweeps: int, warming: bool
) -> None:
    """Run ``n_sweeps`` sweeps, and unless ``warming``, tally and store them."""
    model, config = work.model, work.config
    settings, state = model.settings, model.state
    clear_summary(summary, slabs)
    restart_outlier_sums(model, work.outliers)
    state.n_close_swaps = 0
    stride = -(-n_sweeps // settings.max_stored) | 1  # Odd, since twins alternate.
    period = _refresh_period(work, warming)
    outlier_period = period * _outlier_period(model)
    for index in range(n_sweeps):
        sweep(work, False)
        swap(work)
        if state.overflow:
            return
        excess = draw_coefficients(work)
        stores, refreshes = not warming and index % stride == 0, index % period == 0
        if not warming:
            if index == 0:
                clear_tally(work)
            tally_sweep(work, batch_of(index, n_sweeps))
            add_to_summary(model, summary, slabs, 1 / n_sweeps)
        if stores or refreshes:
            find_residual(work)
        if stores:
            misfit = whitened_residual_energy(work, state.background)
            misfit = max(misfit + prior_penalty(model, config) - excess, 0.0)
            store_component(work, 1.0, misfit)
        if refreshes:
            if state.robust and index % outlier_period == 0:
                update_outliers(work, DRAW)
            draw_hyperparameters(work)
            whiten(work)
            rebuild(work)


@compiled
def _automatic_lengths(model: Model) -> tuple[int, int]:
    """Return the length of an automatic run's first try, and its limit."""
    fewest = _FEWEST_WHEN_HARD if model.state.hard else _FEWEST_SWEEPS
    rows = int(model.settings.n_observations) // _ROWS_PER_CANDIDATE
    cheap = _CHEAP_CANDIDATES // (len(model.odds) + rows + 30)
    first = max(cheap, fewest)
    if model.state.hard:  # With a background, most sweeps compute their Gram rows anew.
        if is_wide(model):  # The chain is slow to tell a background from the noise.
            n_entries = len(model.odds) * model.settings.n_observations
            first = max(first, min(int(_CHEAP_ENTRIES / max(n_entries, 1.0)), 500))
        return first, max(_GROWTH_LIMIT * cheap, first)
    return first, max(_GROWTH_LIMIT * first, _FOR_CLOSE_COLUMNS)


@compiled
def sample(work: Work, results: Results, index: int, may_give_up: bool) -> bool:
    """Warm up and sample, or give up on a target that proves hard; say which it did.

    An automatic run that proves too short becomes the warm-up of a longer one.
    """
    model, stored = work.model, work.store.state
    summary, slabs = results.summaries[index], results.slabs[index]
    first = longest = model.settings.n_sweeps
    if first == AUTO:
        first, longest = _automatic_lengths(model)
    n_components, n_entries = stored.n_components, stored.n_entries
    length, warming = first // 4 + 1, True
    while True:
        _run(work, summary, slabs, length, warming)
        if model.state.overflow:
            return True
        wanted = first
        if not warming:
            shortfall = conclude(work, results, index, length)
            # Among so many features a learned rate wanders, and sweeps settle little.
            size = total(results.inclusion[index])
            is_futile = model.settings.learn_rate and is_overloaded(model, size)
            if shortfall > 1 and not is_futile:
                wanted = int(min(length * max(shortfall, 2.0), _GROWTH_LIMIT * first))
            if model.state.n_close_swaps > length / 4:
                wanted = max(wanted, _FOR_CLOSE_COLUMNS)
            wanted = min(wanted, longest)
            may_give_up = may_give_up and proved_hard(model, results, index)
            if not may_give_up and wanted < 1.5 * length:
                return True
        stored.n_components, stored.n_entries = n_components, n_entries
        if may_give_up and not warming:
            return False
        length, warming = wanted, False


@compiled
def score_samples(work: Work, results: Results, target: int) -> None:
    """Score the stored configurations alike, and add the mode nearest to the best.

    All are judged under the average hyperparameters. The mode gets no weight: it
    is there to be the MAP estimate, which a sampler seldom visits.
    """
    model, store, state = work.model, work.store, work.model.state
    summary, slabs = results.summaries[target], results.slabs[target]
    state.rate, state.noise, state.scale = summary.rate, summary.noise, summary.scale
    state.background = summary.background / summary.noise
    if state.n_bands > 1:
        set_band_odds(model, results.inclusion[target], False)
    for slab in range(len(slabs)):
        # Held at its average mean, a slab must be wider by that mean's own spread.
        slabs[slab].variance += slabs[slab].scatter
        model.slabs[slab] = slabs[slab]
    whiten(work)
    best = summary.first
    for index in range(summary.first, store.state.n_components):
        load_component(work, index)
        store.components[index].score = solve(work)[0]
        if store.components[index].score > store.components[best].score:
            best = index
    load_component(work, best)
    rebuild(work)
    for _ in range(10):
        if not sweep(work, True):
            break
    score, misfit = solve(work)
    store_component(work, 0.0, misfit).score = score
