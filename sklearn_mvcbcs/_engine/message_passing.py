"""A second starting point, for problems on which greedy steps mislead.

Vector approximate message passing (Rangan, Schniter and Fletcher) weighs all
features at once. It only proposes a configuration, which the metric then judges,
so its assumptions about the matrix cannot make a result wrong.
"""

import math

from .compiler import compiled
from .layout import (
    Work,
)
from .matrix import account, gram_of
from .vectors import bounded_exp, copy, energy, fill, inner, square, subtract_rows

_N_ITERATIONS = 40
_STEP = 0.8  # Damping, against oscillation on small matrices.
_NOISE_SHARE = 1e-3


@compiled
def propose_by_message_passing(
    work: Work,
    load: float,
) -> None:
    """Make current the features that message passing finds likelier than not.

    ``load`` is the first guess at the active features for each observation. The
    factor's arrays serve as working space.
    """
    model, config, factor = work.model, work.config, work.factor
    target, spectrum, scratch = work.target, work.spectrum, work.scratch
    n_features, rank = len(model.odds), len(spectrum.values)
    half, values, residual = (
        model.settings.half,
        spectrum.values,
        target.rotated_residual,
    )
    message, estimate, chances = factor.overlap, scratch.row, factor.slack
    every = scratch.counting[:n_features]
    rate = min(load * rank / n_features, 0.5)
    slab = energy(target.rotated) / (rate * n_features)
    noise = _NOISE_SHARE * energy(target.rotated) / rank
    uncertainty = rate * slab
    fill(message, 0.0)
    for _ in range(_N_ITERATIONS):
        # The linear step: every coefficient as if seen directly, through some noise.
        copy(target.rotated, residual)
        subtract_rows(residual, spectrum.columns, every, message)
        seen, misfit = 0.0, 0.0
        for k in range(rank):
            gain = 1 / (values[k] + noise / uncertainty)
            seen += values[k] * gain
            misfit += square(residual[k]) * gain
            residual[k] *= gain
        seen /= n_features
        blur = misfit / rank * max(1 / seen - 1, 1e-3) + 1e-6 * noise
        for j in range(n_features):
            estimate[j] = message[j] + inner(spectrum.columns[j], residual) * (1 / seen)

        # The sparse step: shrink each one under the spike and slab.
        shrink = slab / (slab + blur)
        odds, slope = rate / (1 - rate) * (1 - shrink) ** half, half * shrink / blur
        n_active, power, variance = 0.0, 0.0, 0.0
        for j in range(n_features):
            chance = 1 - 1 / (1 + odds * bounded_exp(slope * square(estimate[j])))
            size = shrink * shrink * square(estimate[j])
            chances[j] = chance
            n_active += chance
            power += chance * (size + shrink * blur)
            variance += chance * ((1 - chance) * size + shrink * blur)
        rate = min(max(n_active, 1.0), 0.5 * rank) / (n_features + 1)
        slab = power / n_active + noise
        echo = min(variance / (n_features * blur), 0.95)
        uncertainty = blur * echo / (1 - echo) + 1e-6 * noise
        for j in range(n_features):
            fresh = (chances[j] * shrink - echo) / (1 - echo) * estimate[j]
            message[j] += _STEP * (fresh - message[j])
        account(gram_of(work), 4.0 * spectrum.columns.size)
        if blur < 1e-2 * slab * math.sqrt(rate):
            break

    size = len(model.forced)
    for k in range(size):
        config.features[k] = model.forced[k]
        chances[model.forced[k]] = 0.0
    for j in range(n_features):
        if chances[j] > 0.5 and model.odds[j] > 0 and size < model.settings.max_active:
            if size == len(config.features):
                model.state.overflow = True
                break
            config.features[size] = j
            size += 1
    fill(config.slabs[:size], 0)
    model.state.size = size
