"""Telling a hard target: one whose sparse signal, or dense tail, may have been missed.

The test for a background has little power on a small matrix. There the spectrum is
cheap, so it is enough that much is unexplained or many features are active.
"""

import math

from .compiler import compiled
from .layout import Factor, Model, Results, Work
from .vectors import energy, square, total

_FEW_FEATURES = 64  # With no more than this, the spectrum is cheaper than a doubt.
_EVIDENCE, _STRONG_EVIDENCE = 2.5, 3.5
_NEARLY_EXACT, _POOR = 0.003, 0.35  # Unexplained shares of the energy.
_SAFE_LOAD, _HEAVY_LOAD = 0.12, 0.3  # Active features for each observation.
_DIFFUSE = 0.1  # Past this variance over energy, an estimate has not locked on.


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
            variance += square(factor.slack[j])
    # Correlated columns repeat one another, beyond the N / M of random ones.
    echo = energy(factor.rows[0]) if state.size else 0.0
    repeats = max(echo - len(factor.slack) / n_observations, 1.0)
    return excess / math.sqrt(variance * repeats / model.settings.half)


@compiled
def is_overloaded(model: Model, size: float) -> bool:
    """Say whether more features are active than the observations can single out."""
    return size > _HEAVY_LOAD * model.settings.n_observations


@compiled
def _is_crowded(model: Model, size: float, noise: float) -> bool:
    """Say whether many features are active, and yet leave something to explain."""
    n_observations = model.settings.n_observations
    # The more rows there are for each feature, the more a greedy search can find.
    safe_load = _SAFE_LOAD * max(2 * n_observations / len(model.odds), 1.0)
    is_inexact = noise * n_observations > _NEARLY_EXACT * model.state.energy
    return is_inexact and size > 2 + safe_load * n_observations


@compiled
def looks_hard(work: Work) -> bool:
    """Judge by the current configuration, and its factor."""
    model = work.model
    settings, state = model.settings, model.state
    n_observations = settings.n_observations
    evidence = _background_evidence(model, work.factor)
    if not settings.spectrum_cheap:
        return evidence > _STRONG_EVIDENCE
    is_small = len(model.odds) <= min(_FEW_FEATURES, n_observations)
    return (
        evidence > _EVIDENCE
        or (is_small and settings.learn_background)
        or state.noise * n_observations > _POOR * state.energy
        or is_overloaded(model, 1.0 * state.size)
        or _is_crowded(model, 1.0 * state.size, state.noise)
    )


@compiled
def proved_hard(model: Model, results: Results, index: int) -> bool:
    """Judge by a run of the sampler."""
    size, noise = total(results.inclusion[index]), results.summaries[index].noise
    is_wide = total(results.variance[index]) > _DIFFUSE * energy(results.coef[index])
    return is_wide or _is_crowded(model, size, noise)
