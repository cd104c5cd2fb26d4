"""A second starting point, for problems on which greedy steps mislead.

Vector approximate message passing (Rangan, Schniter and Fletcher) weighs all
features at once. It only proposes a configuration, which the metric then judges,
so its assumptions about the matrix cannot make a result wrong.
"""

import math

from .compiler import compiled
from .layout import Array, Work
from .matrix import account
from .random import unit_noise
from .vectors import bounded_exp, copy, energy, fill, inner, square, subtract_rows

_N_ITERATIONS = 25
_STEP = 0.9  # Damping, against oscillation on small matrices.
_NOISE_SHARE = 1e-3
_FIRST_LOAD, _LARGEST_LOAD = 0.35, 0.8  # Active features for each observation.
_FLAT = 0.9  # The share of a flat slab's power that lies in its common magnitude.


@compiled
def _see_through_matrix(work: Work, message: Array, trust: float, out: Array) -> float:
    """Estimate each coefficient as if seen directly; return that view's variance."""
    values, columns = work.spectrum.values, work.spectrum.columns
    residual = work.target.rotated_residual
    copy(work.target.rotated, residual)
    subtract_rows(residual, columns, work.scratch.counting[: len(out)], message)
    seen, misfit = 0.0, 0.0
    for k in range(len(values)):
        gain = 1 / (values[k] + trust)
        seen += values[k] * gain / len(out)
        misfit += square(residual[k]) * gain / len(values)
        residual[k] *= gain
    for j in range(len(out)):
        out[j] = message[j] + inner(columns[j], residual) * (1 / seen)
    account(work.plain, 4.0 * columns.size)
    return misfit * max(1 / seen - 1, 1e-3)


@compiled
def _pass_messages(work: Work, flatness: float, chances: Array) -> bool:
    """Iterate from the message in ``factor.overlap``; say whether it locked on."""
    half, rank = work.model.settings.half, len(work.spectrum.values)
    message, views, factors = work.factor.overlap, work.scratch.row, work.scratch.values
    n_features, total = len(message), energy(work.target.rotated)
    rate = min(_FIRST_LOAD * rank / n_features, 0.5)
    slab, noise = total / (rate * n_features), _NOISE_SHARE * total / rank
    uncertainty = rate * slab
    for _ in range(_N_ITERATIONS):
        blur = (
            _see_through_matrix(work, message, noise / uncertainty, views)
            + 1e-6 * noise
        )
        # The slab is a Gaussian at plus or minus ``magnitude``.
        magnitude, width = math.sqrt(flatness * slab), (1 - flatness) * slab + blur
        shrink = 1 - blur / width
        odds = 0.5 * rate / (1 - rate) * (1 - shrink) ** half
        pull = (1 - shrink) * magnitude
        n_active, power, variance = 0.0, 0.0, 0.0
        for j in range(n_features):
            size = math.sqrt(square(views[j])) + 1e-100
            mirror = bounded_exp(-4 * half * magnitude * size / width)
            exponent = half * (size * size / blur - (size - magnitude) ** 2 / width)
            chance = 1 - 1 / (1 + odds * (1 + mirror) * bounded_exp(exponent))
            side = (1 - mirror) / (1 + mirror)
            mean = shrink * size + pull * side
            spread = shrink * blur + pull * pull * (1 - side * side)
            chances[j], factors[j] = chance, chance * mean / size
            n_active += chance
            power += chance * (mean * mean + spread)
            variance += chance * ((1 - chance) * mean * mean + spread)
        rate = min(max(n_active, 1.0), _LARGEST_LOAD * rank) / (n_features + 1)
        slab = power / (n_active + 1e-100) + noise
        if blur < 1e-2 * slab * math.sqrt(rate):
            return True
        # Send back only what the prior added, not the view's own echo.
        echo = min(variance / (n_features * blur), 0.95)
        uncertainty = blur * echo / (1 - echo) + 1e-6 * noise
        for j in range(n_features):
            message[j] += _STEP * (
                (factors[j] - echo) / (1 - echo) * views[j] - message[j]
            )
    return False


@compiled
def propose_by_message_passing(work: Work, attempt: int) -> bool:
    """Make current the features found likelier than not; say whether it locked on.

    The first attempt takes the spikes for Gaussian. Later ones take them to be of
    like size, which misleads greedy steps most, and from the third on start at random.
    """
    model, config = work.model, work.config
    message, chances = work.factor.overlap, work.factor.slack
    fill(message, 0.0)
    deviation = math.sqrt(energy(work.target.rotated) / len(message))
    for j in range(len(message) if attempt > 1 else 0):
        message[j] = 0.5 * deviation * unit_noise(model)
    locked = _pass_messages(work, _FLAT if attempt else 0.0, chances)
    size = len(model.forced)
    for k in range(size):
        config.features[k] = model.forced[k]
        chances[model.forced[k]] = 0.0
    for j in range(len(chances)):
        if chances[j] > 0.5 and model.odds[j] > 0 and size < model.settings.max_active:
            if size == len(config.features):
                model.state.overflow = True
                break
            config.features[size] = j
            size += 1
    fill(config.slabs, 0)
    model.state.size = size
    return locked
