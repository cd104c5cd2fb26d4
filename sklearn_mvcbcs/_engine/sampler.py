"""The chain: sweeps over the features, with everything else drawn in between."""

import math

from .compiler import compiled
from .configuration import draw_coefficients, prior_penalty, solve
from .factor import rebuild
from .hyperparameters import draw_hyperparameters
from .layout import AUTO, N_BATCHES, Array, Model, Record, Tally, Work
from .moves import swap, sweep
from .outliers import restart_outlier_sums, update_outliers
from .store import load_component, store_component
from .target import find_residual, whiten, whitened_residual_energy
from .vectors import fill, square

# An automatic run stops when its Monte Carlo variance is this share of the posterior
# variance, which costs 0.17 dB, and no inclusion probability is off by more than this.
_VARIANCE_SHARE = 0.04
_INCLUSION_ERROR = 0.08
_CHEAP_WORK = 2e5  # Candidates weighed in the time that calling a fit takes anyway.


@compiled
def _clear(tally: Tally, summary: Record, slabs: Array) -> None:
    for batch in range(N_BATCHES):
        fill(tally.inclusion[batch], 0.0)
        fill(tally.coef[batch], 0.0)
    fill(tally.first_moment, 0.0)
    fill(tally.second_moment, 0.0)
    clear_summary(summary, slabs)


@compiled
def clear_summary(summary: Record, slabs: Array) -> None:
    """Zero the averages of the hyperparameters."""
    summary.rate = summary.background = 0.0
    for slab in range(len(slabs)):
        slabs[slab].weight, slabs[slab].variance, slabs[slab].mean = 0.0, 1.0, 0.0
    summary.noise = summary.scale = 1.0


@compiled
def add_to_summary(model: Model, summary: Record, slabs: Array, share: float) -> None:
    """Average in the hyperparameters; geometrically for those with heavy tails."""
    state = model.state
    summary.rate += share * state.rate
    summary.background += share * state.background * state.noise
    summary.noise *= state.noise**share
    summary.scale *= state.scale**share
    for slab in range(len(slabs)):
        slabs[slab].weight += share * model.slabs[slab].weight
        slabs[slab].mean += share * model.slabs[slab].mean
        slabs[slab].variance *= model.slabs[slab].variance ** share


@compiled
def _add_mean(work: Work, out: Array) -> None:
    """Add the whole vector E[w | g, configuration], which collinear columns need."""
    state, config = work.model.state, work.config
    for k in range(state.size):
        out[config.features[k]] += config.mean[k]
    for j in range(len(out) if state.background > 0 else 0):
        out[j] += state.background * work.spectrum.spread[j] * work.factor.overlap[j]


@compiled
def _run(work: Work, summary: Record, slabs: Array, n_sweeps: int) -> None:
    """Run and tally ``n_sweeps`` sweeps."""
    model, config, tally = work.model, work.config, work.tally
    settings, state = model.settings, model.state
    fill(tally.origin, 0.0)
    solve(work)
    _add_mean(work, tally.origin)
    _clear(tally, summary, slabs)
    restart_outlier_sums(model, work.outliers)
    stride = -(-n_sweeps // settings.max_stored)
    # New hyperparameters need a new factor, which costs the square of the size.
    period = min(1 + state.size // 32 * 2, 8)
    for index in range(n_sweeps):
        batch = index * N_BATCHES // n_sweeps
        sweep(work, work.spectrum.spread, batch, False)
        swap(work)
        if state.overflow:
            break
        solve(work)
        _add_mean(work, tally.coef[batch])
        add_to_summary(model, summary, slabs, 1 / n_sweeps)
        excess = draw_coefficients(model, config)
        find_residual(work)
        if index % stride == 0:
            misfit = whitened_residual_energy(work, state.background)
            misfit = max(misfit + prior_penalty(model, config) - excess, 0.0)
            store_component(work, 1.0, misfit)
        if index % period == 0:
            if state.robust:
                update_outliers(work)
            draw_hyperparameters(work)
            whiten(work)
            rebuild(work)


@compiled
def _combine(batches: Array, j: int, n_sweeps: int) -> tuple[complex, float]:
    """Return a mean over the sweeps, and its Monte Carlo variance by batch means."""
    total = batches[0, j]
    for batch in range(1, N_BATCHES):
        total += batches[batch, j]
    mean, scatter = total * (1 / n_sweeps), 0.0
    for batch in range(N_BATCHES):
        # Ceiling divisions, which match how the sweeps were dealt out.
        count = -batch * n_sweeps // N_BATCHES - -(batch + 1) * n_sweeps // N_BATCHES
        scatter += square(batches[batch, j] - count * mean) / max(count, 1)
    return mean, scatter / ((N_BATCHES - 1) * n_sweeps)


@compiled
def _conclude(
    tally: Tally,
    summary: Record,
    n_sweeps: int,
    coef: Array,
    variance: Array,
    inclusion: Array,
) -> float:
    """Write a run's results, and return how many times longer it should have been."""
    coef_error, total_variance, worst = 0.0, 1e-300, 0.0
    for j in range(len(coef)):
        coef[j], error = _combine(tally.coef, j, n_sweeps)
        coef_error += error
        inclusion[j], error = _combine(tally.inclusion, j, n_sweeps)
        worst = max(worst, error)
        drift = square(tally.first_moment[j]) / n_sweeps
        variance[j] = max(tally.second_moment[j] - drift, 0.0) / n_sweeps
        total_variance += variance[j]
    summary.n_sweeps, summary.mc_error = n_sweeps, math.sqrt(worst)
    return max(
        coef_error / total_variance / _VARIANCE_SHARE, worst / _INCLUSION_ERROR**2
    )


@compiled
def _first_length(model: Model) -> int:
    """Return the length of an automatic run's first try."""
    return min(max(int(_CHEAP_WORK / 10 / (len(model.odds) + 40)), 24), 400)


@compiled
def sample(
    work: Work,
    summary: Record,
    slabs: Array,
    coef: Array,
    variance: Array,
    inclusion: Array,
) -> None:
    """Warm up and sample.

    An automatic run that proves too short becomes the warm-up of a longer one.
    """
    model, store = work.model, work.store
    automatic = model.settings.n_sweeps == AUTO
    n_sweeps = _first_length(model) if automatic else model.settings.n_sweeps
    longest = 6 * n_sweeps if automatic else n_sweeps
    n_components, n_entries = store.state.n_components, store.state.n_entries
    rebuild(work)
    length, warm = n_sweeps // 4 + 1, False
    while True:
        store.state.n_components, store.state.n_entries = n_components, n_entries
        _run(work, summary, slabs, length)
        if model.state.overflow:
            return
        if warm:
            shortfall = _conclude(
                work.tally, summary, length, coef, variance, inclusion
            )
            if not shortfall > 1 or 1.5 * length > longest:
                return
            n_sweeps = int(min(length * max(shortfall, 2.0), longest))
        length, warm = n_sweeps, True


@compiled
def score_samples(work: Work, summary: Record, slabs: Array) -> None:
    """Score the stored configurations alike, and add the mode nearest to the best.

    All are judged under the average hyperparameters. The mode gets no weight: it
    is there to be the MAP estimate, which a sampler seldom visits.
    """
    model, store = work.model, work.store
    state = model.state
    state.rate, state.noise, state.scale = summary.rate, summary.noise, summary.scale
    state.background = summary.background / summary.noise
    for slab in range(len(slabs)):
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
        if not sweep(work, work.spectrum.spread, 0, True):
            break
    score, misfit = solve(work)
    store_component(work, 0.0, misfit).score = score
