"""A second starting point, for problems on which greedy steps mislead.

Vector approximate message passing (Rangan, Schniter and Fletcher) weighs all
features at once. It only proposes a configuration, which the metric then judges,
so its assumptions about the matrix cannot make a result wrong.
"""

import math

from .compiler import compiled
from .layout import Array, Work
from .matrix import account
from .random import uniform
from .vectors import bounded_exp, copy, energy, fill, inner, square, subtract_rows

# What an attempt takes the spikes for. Those of like size mislead greedy steps most.
GAUSSIAN, ALIKE, GUESS = range(3)

_N_ITERATIONS = 25
_STEP = 0.9  # Damping, against oscillation on small matrices.
_NOISE_SHARE = 1e-3
_FIRST_LOAD, _LARGEST_LOAD = 0.35, 0.8  # Active features for each observation.
_BOLDNESS = 0.75  # A guess understates its blur by this factor, to leave a false rest.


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
def pass_messages(work: Work, kind: int) -> bool:
    """Leave each feature's chance in ``factor.slack``, and say whether it locked on.

    A guess tilts each feature's odds at random. It holds the rate near the most that
    can be recovered, since the estimates of a run that is lost only mislead it.
    """
    half, rank = work.model.settings.half, len(work.spectrum.values)
    message, views, factors = work.factor.overlap, work.scratch.row, work.scratch.values
    n_features, total = len(message), energy(work.target.rotated)
    chances, tilts, guess = work.factor.slack, work.scratch.odds[0], kind == GUESS
    for j in range(n_features):
        message[j] = 0.0
        tilts[j] = 1.8 * uniform(work.model.state) - 0.9 if guess else 0.0
    load = 0.5 / (1 + math.log(n_features / rank)) if guess else _FIRST_LOAD
    # The share of the slab's power that lies in a common magnitude.
    flatness = 0.99 if guess else 0.9 * (kind == ALIKE)
    rate = min(load * rank / n_features, 0.5)
    slab, noise = total / (rate * n_features), _NOISE_SHARE * total / rank
    uncertainty = rate * slab
    for _ in range(_N_ITERATIONS * (1 + guess)):
        blur = _see_through_matrix(work, message, noise / uncertainty, views)
        blur = blur * (_BOLDNESS if guess else 1.0) + 1e-6 * noise
        # The slab is a Gaussian at plus or minus ``magnitude``.
        magnitude, width = math.sqrt(flatness * slab), (1 - flatness) * slab + blur
        shrink = 1 - blur / width
        odds = 0.5 * rate / (1 - rate) * (1 - shrink) ** half
        pull = (1 - shrink) * magnitude
        n_active, power, variance = 0.0, 0.0, 0.0
        for j in range(n_features):
            size = math.sqrt(square(views[j])) + 1e-100
            mirror = bounded_exp(-4 * half * magnitude * size / width)
            exponent = half * (size * size / blur - square(size - magnitude) / width)
            evidence = (1 + mirror) * bounded_exp(exponent + tilts[j])
            chance = 1 - 1 / (1 + odds * evidence)
            side = (1 - mirror) / (1 + mirror)
            mean = shrink * size + pull * side
            spread = shrink * blur + pull * pull * (1 - side * side)
            chances[j], factors[j] = chance, chance * mean / size
            n_active += chance
            power += chance * (mean * mean + spread)
            variance += chance * ((1 - chance) * mean * mean + spread)
        if not guess:
            rate = min(max(n_active, 1.0), _LARGEST_LOAD * rank) / (n_features + 1)
            slab = power / (n_active + 1e-100) + noise
        if blur < (0.1 if guess else 0.01) * slab * math.sqrt(rate):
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
def load_likely(work: Work) -> None:
    """Make current the features that the messages found likelier than not."""
    model, config, chances = work.model, work.config, work.factor.slack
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
