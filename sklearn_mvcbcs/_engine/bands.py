"""A learned rate, which may differ between bands of neighbouring features.

The large coefficients of a compressible signal gather at its coarse scales or low
frequencies, which are neighbouring columns. So beside a background, on a wide matrix,
the features may fall into equal bands with a rate each. Every band costs evidence, so
columns in an arbitrary order tend to one rate.
"""

import math

from .compiler import compiled
from .layout import Array, Model, Work
from .metric import TINY, is_wide, rate_prior
from .random import beta, uniform
from .vectors import fill, total

BAND_ODDS = 0.2  # Of each number of bands, against one.
BAND_PRIOR = (0.2, 1.5)  # Of a band's rate.
MOST_BANDS = 16
NARROWEST = 8


@compiled
def _log_beta(a: float, b: float) -> float:
    return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)


@compiled
def _edges(model: Model, band: int, n_bands: int) -> tuple[int, int]:
    return band * len(model.odds) // n_bands, (band + 1) * len(model.odds) // n_bands


@compiled
def _beta_of_rate(
    model: Model, activity: Array, first: int, end: int
) -> tuple[float, float]:
    """Return a and b of a band's posterior. Forced features say nothing about it."""
    n_active, n_forced = total(activity[first:end]), 0
    for k in range(len(model.forced)):
        n_forced += first <= model.forced[k] < end
    return BAND_PRIOR[0] + n_active - n_forced, BAND_PRIOR[1] + end - first - n_active


@compiled
def merge_bands(model: Model) -> None:
    """Give all features one rate."""
    if model.state.n_bands > 1:
        fill(model.odds, 1.0)
        fill(model.log_odds, 0.0)
    model.state.n_bands = 1


@compiled
def set_band_odds(model: Model, activity: Array, at_random: bool) -> None:
    """Draw each band's rate, or take its mean, and tilt the features' odds to match."""
    state = model.state
    for band in range(state.n_bands):
        first, end = _edges(model, band, state.n_bands)
        a, b = _beta_of_rate(model, activity, first, end)
        rate = max(beta(state, a, b) if at_random else a / (a + b), TINY)
        tilt = rate / (1 - rate + TINY) * (1 - state.rate) / state.rate
        fill(model.odds[first:end], tilt)
        fill(model.log_odds[first:end], math.log(tilt))


@compiled
def draw_rates(work: Work) -> None:
    """Draw the number of bands with the rates summed out, and then the rates."""
    model, activity = work.model, work.scratch.values
    state, n_features = model.state, len(model.odds)
    a, b = rate_prior(model)
    n_chosen, n_left = state.size - len(model.forced), n_features - state.size
    state.rate = beta(state, a + n_chosen, b + n_left)
    if state.background == 0 or not is_wide(model):
        return
    fill(activity, 0.0)
    for k in range(state.size):
        activity[work.config.features[k]] = 1.0
    # The choice whose log probability is highest after Gumbel noise is a fair draw.
    best, chosen, n_bands = -math.inf, state.n_bands, 1
    score = _log_beta(a + n_chosen, b + n_left) - _log_beta(a, b)
    while True:
        score -= math.log(-math.log(uniform(state)))
        if score > best:
            best, chosen = score, n_bands
        n_bands *= 2
        if n_bands > min(MOST_BANDS, n_features // NARROWEST):
            break
        score = math.log(BAND_ODDS) - n_bands * _log_beta(BAND_PRIOR[0], BAND_PRIOR[1])
        for band in range(n_bands):
            first, end = _edges(model, band, n_bands)
            a, b = _beta_of_rate(model, activity, first, end)
            score += _log_beta(a, b)
    if chosen == 1:
        merge_bands(model)
    else:
        state.n_bands = chosen
        set_band_odds(model, activity, True)
