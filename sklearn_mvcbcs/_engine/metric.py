"""The Cauchy and Gaussian metrics of eq. 5, and their change in eq. 12.

A candidate is described by its ``slack``, its column's squared norm outside the
active columns, and its ``overlap``, that column's product with the residual.
"""

import math

from .compiler import compiled
from .layout import Array, Model, Scalar, Work
from .vectors import bounded_exp, log_ratio_above, square

# Limits past which rounding would decide: a column this close to the span of the
# active ones, a misfit this small a share of the energy, and a slab this narrow.
LEAST_PIVOT = 1e-12
_LEAST_MISFIT = 1e-14
_LARGEST_RIDGE = 1e10
SAFE_RIDGE = 1e-12
_NEARLY_DEPENDENT = 1e-5
TINY = 1e-120  # The product of two such variances is still a normal float.


@compiled
def ridge_of(ratio: float, least: float) -> float:
    """Keep a ratio of noise variance to slab variance within usable limits."""
    ridge = _LARGEST_RIDGE if ratio > _LARGEST_RIDGE else ratio
    return least if ridge < least else ridge


@compiled
def check_stability(work: Work, slab: int, feature: int, slack: float) -> None:
    """Stop the fit if nearly dependent columns are active with next to no ridge.

    Rounding can then make their Gram matrix indefinite, and the factor meaningless.
    """
    model, norm = work.model, work.target.diagonal[feature]
    if slack > _NEARLY_DEPENDENT * norm:
        return
    if slab_prior(model, slab, feature)[0] < SAFE_RIDGE * min(norm, 1.0):
        model.state.overflow = model.state.unstable = True


@compiled
def pivot_of(slack: float, ridge: float) -> float:
    """Return d, the coefficient's conditional precision in units of the noise's."""
    pivot = (slack if slack > 0.0 else 0.0) + ridge
    return pivot if pivot > LEAST_PIVOT else LEAST_PIVOT


@compiled
def slab_prior(model: Model, slab: int, feature: int) -> tuple[float, Scalar]:
    """Return a coefficient's ridge and prior mean."""
    record = model.slabs[slab]
    ratio = model.state.noise / record.variance
    ridge = ridge_of(ratio * model.precision[slab, feature], model.state.least_ridge)
    return ridge, record.mean * model.mean[slab, feature]


@compiled
def _parts_of_gain(slack: float, overlap: Scalar, mean: Scalar) -> tuple[float, float]:
    """Write q^2 / d - mean^2 ridge as a / d + b, which a narrow slab cannot cancel."""
    surprise = overlap - slack * mean
    return square(surprise), (mean.conjugate() * (overlap + surprise)).real


@compiled
def gain_of(slack: float, overlap: Scalar, mean: Scalar, inverse_pivot: float) -> float:
    """Return the fall in Q when a feature is activated."""
    over_pivot, rest = _parts_of_gain(slack, overlap, mean)
    return over_pivot * inverse_pivot + rest


@compiled
def tail_of(model: Model) -> tuple[float, float]:
    """Return the power and the offset in -power * log(offset + Q).

    Integrating out an unknown noise variance gives the Cauchy form, with nearly no
    offset. The Gaussian metric has no such term, and gets a power of 0.
    """
    settings, state = model.settings, model.state
    power = settings.half * settings.n_observations
    if state.learn_noise:
        share = _LEAST_MISFIT + settings.n_observations * state.least_ridge
        return power + TINY, share * state.whitened_energy + TINY
    if settings.cauchy:
        return power + 0.5, state.noise / state.scale
    return 0.0, state.noise


@compiled
def fit_term(model: Model, misfit: float) -> float:
    """Return the term of eq. 5 that depends on Q."""
    if misfit < _LEAST_MISFIT * model.state.whitened_energy:
        misfit = 0.0
    power, offset = tail_of(model)
    if power == 0:
        return -model.settings.half * misfit / offset
    return -power * math.log(offset + misfit)


@compiled
def is_wide(model: Model) -> bool:
    """Say whether there are more features than observations."""
    return len(model.odds) > model.settings.n_observations


@compiled
def rate_prior(model: Model) -> tuple[float, float]:
    """Return a and b in the Beta(a, b) prior of a learned rate.

    It expects about one feature in twenty to be active at most, and one for eight
    observations.
    """
    n_features = len(model.odds)
    crowding = n_features / max(model.settings.n_observations, 1.0)
    return 0.5 + model.state.middling, 1 + min(n_features / 2, 8.0) + 4 * crowding


@compiled
def size_term(model: Model, size: int) -> float:
    """Return the log prior odds of one more feature, with a learned rate summed out."""
    n_chosen = size - len(model.forced)
    if n_chosen < 0 or not model.settings.learn_rate:
        return 0.0
    a, b = rate_prior(model)
    return math.log((a + n_chosen) / (b + len(model.odds) - size - 1))


@compiled
def feature_term(model: Model, slab: int, feature: int, occam: float) -> float:
    """Return what a feature adds to eq. 5 through its prior and through eq. 11."""
    term = model.log_odds[feature] + model.settings.half * math.log(occam)
    return term + math.log(model.slabs[slab].weight) if len(model.slabs) > 1 else term


@compiled
def bound_changes(
    model: Model, slab: int, slack: Array, overlap: Array, misfit: float, out: Array
) -> None:
    """Bound eq. 12 from above for every feature, without a logarithm."""
    record, half = model.slabs[slab], model.settings.half
    ratio, mean_factor = model.state.noise / record.variance, record.mean
    precision, means, log_odds = model.precision[slab], model.mean[slab], model.log_odds
    power, offset = tail_of(model)
    # -log(1 - x) <= x / (1 - x); the Gaussian metric is linear as it is.
    slope, bend = (half, 0.0) if power == 0 else (power, 1.0)
    base, least = offset + bend * misfit, model.state.least_ridge
    for j in range(len(out)):
        ridge = ridge_of(ratio * precision[j], least)
        pivot = pivot_of(slack[j], ridge)
        over_pivot, rest = _parts_of_gain(slack[j], overlap[j], mean_factor * means[j])
        # Divisions limit this loop. With these three times the pivot, one is enough.
        gain, floor = over_pivot + rest * pivot, offset * pivot
        left = base * pivot - bend * gain
        change = slope * gain / (left if left > floor else floor)
        out[j] = change + half * log_ratio_above(ridge, pivot) + log_odds[j]


@compiled
def log_evidence(
    model: Model, slab: int, feature: int, slack: float, overlap: Scalar
) -> tuple[float, float]:
    """Return the exponent of a feature's Bayes factor, and its factor from eq. 11."""
    ridge, mean = slab_prior(model, slab, feature)
    inverse_pivot = 1 / pivot_of(slack, ridge)
    gain = gain_of(slack, overlap, mean, inverse_pivot)
    half, occam = model.settings.half, ridge * inverse_pivot
    return half * gain / model.state.noise, math.sqrt(occam) if half < 1 else occam


@compiled
def common_odds(model: Model, slab: int) -> float:
    """Return the factor of the prior odds that all features share."""
    rate = model.state.rate
    return model.slabs[slab].weight * rate / (1 - rate)


@compiled
def fill_odds(
    model: Model,
    slab: int,
    first: int,
    slack: Array,
    overlap: Array,
    reference: float,
    out: Array,
) -> None:
    """Give the odds of joining a slab, for the features from ``first`` on.

    The noise variance, and so the Cauchy scale, is held at its current draw. The
    odds are divided by exp(``reference``), which keeps strong rivals comparable.
    """
    record, half = model.slabs[slab], model.settings.half
    ratio, mean_factor = model.state.noise / record.variance, record.mean
    precision, means = model.precision[slab][first:], model.mean[slab][first:]
    prior_odds, common = model.odds[first:], common_odds(model, slab)
    slope, rounding = half / model.state.noise, 1e-11 * abs(reference)
    least = model.state.least_ridge
    for j in range(len(out)):
        ridge = ridge_of(ratio * precision[j], least)
        inverse_pivot = 1 / pivot_of(slack[j], ridge)
        gain = gain_of(slack[j], overlap[j], mean_factor * means[j], inverse_pivot)
        exponent = slope * gain - reference
        exponent = exponent if abs(exponent) > rounding else 0.0
        occam = ridge * inverse_pivot
        occam = math.sqrt(occam) if half < 1 else occam
        out[j] = common * prior_odds[j] * occam * bounded_exp(exponent)
