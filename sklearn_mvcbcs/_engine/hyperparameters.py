"""The hyperparameters that are not given: point estimates to start from, and draws.

Priors, none of which has a unit:

- the rate is beta (``metric.rate_prior``), and the slabs' weights are uniform;
- the noise variance is uniform in its logarithm;
- a slab's variance over the noise's is inverse gamma with shape 1/2;
- a slab's mean is Gaussian, and as wide as the whole target;
- where there is a background, the noise's share of the two is the cube
  of a uniform number.
"""

import math

from .bands import draw_rates
from .compiler import compiled
from .layout import Configuration, Model, Work
from .metric import TINY, is_wide, rate_prior, slab_prior
from .random import gamma, uniform, unit_noise
from .target import (
    log_determinant,
    noise_floor,
    visibility_of,
    whitened_residual_energy,
)
from .vectors import square

# The scale of a slab's prior. Around zero, a slab must be wider than the noise to
# mean anything; around a learned mean, it may be nearly a point.
SLAB_SCALE = 6.0
_SLAB_SCALE_WITH_MEAN = 0.02
_CLEAR_OF_BACKGROUND = 8.0
# Among the fits that look hard; the others have no background at all. On a wide matrix
# a background can pass for the noise, and a false one is costly.
_NO_BACKGROUND_ODDS = 0.15
_NO_BACKGROUND_ODDS_IF_WIDE = 1.0
_SHARE_POWER = 3

_WINDOW = 6.0
_LAST_QUANTILE = 0.998  # To whiten for still less noise would lose too many digits.

# The background has two coordinates. Wide data fix its sum with the noise, so one keeps
# that. Tall data fix the noise, so the other, log(sum / noise), keeps the noise.
_NOISE, _SCALE, _QUANTILE, _LOG_EXCESS, _FIRST_SLAB = range(5)


@compiled
def _given(model: Model, variance: float) -> float:
    """Convert a given variance to the target's unit, with the Cauchy scale."""
    state = model.state
    return min(max(variance / state.unit / state.unit, TINY), 1 / TINY) * state.scale


@compiled
def apply_given(model: Model) -> None:
    """Set the variances that follow from those given and from the Cauchy scale."""
    settings, state = model.settings, model.state
    if not state.learn_noise:
        floor = noise_floor(model) * state.scale
        state.noise = max(_given(model, settings.noise_var), floor)
    if settings.background_var > 0:
        state.background = _given(model, settings.background_var) / state.noise
    for slab in range(0 if settings.learn_slab else len(model.slabs)):
        model.slabs[slab].variance = _given(model, 1.0)


@compiled
def guess_hyperparameters(model: Model) -> None:
    """Set values for a first search: a wide slab, and little noise."""
    state = model.state
    state.scale, state.rate = 1.0, 0.5
    state.noise = max(3e-4 * state.energy, noise_floor(model))
    widen_slabs(model)


@compiled
def widen_slabs(model: Model) -> None:
    """Make what is learned of the slabs vague, so that it biases no coefficient."""
    settings, state = model.settings, model.state
    apply_given(model)
    for slab in range(len(model.slabs)):
        record = model.slabs[slab]
        record.weight = 1 / len(model.slabs)
        record.mean = 0.0 if settings.learn_mean else 1 / state.unit
        if settings.learn_slab:
            record.variance = max(state.energy / 4, SLAB_SCALE * state.noise)


@compiled
def _slab_scale(model: Model) -> float:
    return _SLAB_SCALE_WITH_MEAN if model.settings.learn_mean else SLAB_SCALE


@compiled
def _update_means(model: Model, config: Configuration, jitter: float) -> None:
    """Move each learned mean to its conditional mean, plus ``jitter`` deviations."""
    state = model.state
    for slab in range(len(model.slabs) if model.settings.learn_mean else 0):
        record = model.slabs[slab]
        precision, total = 1 / (state.energy + TINY), 0 * model.imaginary
        for k in range(state.size):
            if config.slabs[k] == slab:
                weight = model.precision[slab, config.features[k]] / record.variance
                precision, total = precision + weight, total + weight * config.coef[k]
        noise = jitter * unit_noise(model) / math.sqrt(precision)
        record.mean = total * (1 / precision) + noise


@compiled
def _count_slabs(model: Model, config: Configuration) -> None:
    for slab in range(len(model.slabs)):
        model.slabs[slab].count = model.slabs[slab].scatter = 0.0
    for k in range(model.state.size):
        slab, feature = config.slabs[k], config.features[k]
        deviation = config.coef[k] - slab_prior(model, slab, feature)[1]
        model.slabs[slab].count += 1
        model.slabs[slab].scatter += square(deviation) * model.precision[slab, feature]


@compiled
def split_slabs(model: Model, config: Configuration) -> None:
    """Deal the active features out to learned slabs, by value or else by size."""
    settings, size = model.settings, model.state.size
    for k in range(size if settings.learn_mean or settings.learn_slab else 0):
        rank = 0
        for i in range(size):
            if settings.learn_mean:
                rank += config.mean[i].real < config.mean[k].real
            else:
                rank += square(config.mean[i]) < square(config.mean[k])
        # Fused multiply-adds can round a modulus to less than itself.
        config.slabs[k] = min(rank, size - 1) * len(model.slabs) // size


@compiled
def estimate_hyperparameters(work: Work) -> None:
    """Fit the hyperparameters to ``config.coef`` and its residual."""
    model, config = work.model, work.config
    settings, state = model.settings, model.state
    if state.learn_noise:
        misfit = whitened_residual_energy(work, state.background)
        dof = max(settings.n_observations - state.size, 0.1 * state.size, 1.0)
        state.noise = max(misfit / dof, noise_floor(model))
    state.scale = 1.0
    apply_given(model)
    if settings.learn_rate:
        n_chosen, n_free = state.size - len(model.forced), len(model.odds)
        a, b = rate_prior(model)
        state.rate = (a + n_chosen) / (a + b + n_free)
    _update_means(model, config, 0.0)
    _count_slabs(model, config)
    for slab in range(len(model.slabs)):
        record = model.slabs[slab]
        record.weight = (1 + record.count) / (len(model.slabs) + state.size)
        if settings.learn_slab:
            # So few coefficients cannot show that they share a mean.
            scale = _slab_scale(model) if record.count > 3 else SLAB_SCALE
            least = scale * state.noise / settings.half
            record.variance = (record.scatter + least) / max(record.count, 0.5)


@compiled
def _noise_share(quantile: float) -> float:
    return (1 - max(quantile, 0.0)) ** _SHARE_POWER


@compiled
def _total_noise(model: Model) -> float:
    """Return the variance of the noise and a learned background together."""
    return model.state.noise / _noise_share(model.state.background_quantile)


@compiled
def _set_coordinate(work: Work, index: int, value: float) -> float:
    """Set one coordinate, and return the log density that its scale adds."""
    model, state, jacobian = work.model, work.model.state, 0.0
    if index == _NOISE:
        state.noise *= math.exp(value) / _total_noise(model)
    elif index == _SCALE:
        state.scale = math.exp(value)
    elif index >= _FIRST_SLAB:
        model.slabs[index - _FIRST_SLAB].variance = math.exp(value)
    else:
        if index == _LOG_EXCESS:
            jacobian = -value / _SHARE_POWER
            value = 1 - math.exp(jacobian)
            if not 0 < value < _LAST_QUANTILE:
                return -math.inf
        noise_share = _noise_share(value)
        if index == _QUANTILE:
            state.noise = _total_noise(model) * noise_share
        state.background_quantile = value
        # A background of 1 adds N / M to the variance of an average measurement.
        load = len(model.odds) / max(model.settings.n_observations, 1.0)
        state.background = (1 / noise_share - 1) / load
        state.visibility = visibility_of(work, state.background)
    apply_given(model)
    return jacobian


@compiled
def _log_density(work: Work, with_residual: bool) -> float:
    """Return the log posterior of the variances, given the coefficients."""
    model = work.model
    settings, state, half = model.settings, model.state, model.settings.half
    total = -0.5 * math.log(state.scale) - half / state.scale
    if with_residual:
        misfit = whitened_residual_energy(work, state.background)
        count = settings.n_observations + state.outlier_dof
        misfit += state.outlier_penalty * state.visibility
        misfit += (count + 1) * noise_floor(model)
        total += half * state.n_outliers * math.log(state.visibility)
        total -= half * (count * math.log(state.noise) + misfit / state.noise)
        total -= 1e-8 * state.noise / (state.energy + 1e20 * TINY) * state.learn_noise
        total -= half * log_determinant(work, state.background)
    floor = _total_noise(model) + _CLEAR_OF_BACKGROUND * state.background * state.noise
    for slab in range(len(model.slabs)):
        record = model.slabs[slab]
        variance = record.variance
        total -= half * (record.count * math.log(variance) + record.scatter / variance)
        if settings.learn_slab:
            ratio = variance / floor
            total -= 0.5 * math.log(ratio) + _slab_scale(model) / ratio
    return total


@compiled
def _slice_step(work: Work, index: int, value: float) -> None:
    """Draw one coordinate by slice sampling, shrinking a window around ``value``."""
    state, with_residual = work.model.state, index < _FIRST_SLAB
    height = _set_coordinate(work, index, value) + _log_density(work, with_residual)
    height += math.log(uniform(state))
    low = value - _WINDOW * uniform(state)
    high = low + _WINDOW
    if index == _QUANTILE:
        odds = (
            _NO_BACKGROUND_ODDS_IF_WIDE if is_wide(work.model) else _NO_BACKGROUND_ODDS
        )
        low, high = -odds * (state.n_bands == 1), _LAST_QUANTILE
    for _ in range(40):
        trial = low + (high - low) * uniform(state)
        jacobian = _set_coordinate(work, index, trial)
        if jacobian + _log_density(work, with_residual) >= height:
            return
        low, high = (trial, high) if trial < value else (low, trial)
    _set_coordinate(work, index, value)


@compiled
def draw_hyperparameters(work: Work) -> None:
    """Draw the Cauchy scale and all that is learned, given ``config.coef``."""
    model, config = work.model, work.config
    settings, state = model.settings, model.state
    if settings.learn_rate:
        draw_rates(work)
    _update_means(model, config, 1.0)
    _count_slabs(model, config)
    if len(model.slabs) > 1:
        total = 0.0
        for slab in range(len(model.slabs)):
            model.slabs[slab].weight = gamma(state, 1 + model.slabs[slab].count)
            total += model.slabs[slab].weight
        for slab in range(len(model.slabs)):
            model.slabs[slab].weight /= total

    any_given = not (state.learn_noise and settings.learn_slab)
    for index in range(_FIRST_SLAB + len(model.slabs)):
        if index == _NOISE and state.learn_noise:
            value = math.log(_total_noise(model))
        elif index == _SCALE and settings.cauchy and any_given:
            value = math.log(state.scale)
        elif index == _QUANTILE and settings.learn_background and state.whitening:
            value = state.background_quantile
        elif index == _LOG_EXCESS and state.background_quantile > 0:
            value = -math.log(_noise_share(state.background_quantile))
        elif index >= _FIRST_SLAB and settings.learn_slab:
            value = math.log(model.slabs[index - _FIRST_SLAB].variance)
        else:
            continue
        _slice_step(work, index, value)
