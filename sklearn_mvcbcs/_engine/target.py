"""The target as the features see it: whitened by the background, and its residual.

A background of variance b, in units of the noise's, gives the measurements the
covariance I + b Phi D Phi'. In the spectrum's basis that is diagonal, so whitening
is one weight for each direction.
"""

import math

from .compiler import compiled
from .layout import Model, Target, Work
from .matrix import account, forget, gram_of, subtract_fit
from .metric import TINY
from .vectors import copy, energy, fill, inner, square, subtract_rows

_LEAST_NOISE_SHARE = 1e-7  # Of a given background. Whitening for less loses all digits.


@compiled
def noise_floor(model: Model) -> float:
    """Return the least noise variance that the arithmetic can resolve."""
    settings, state = model.settings, model.state
    background = min(settings.background_var / state.unit / state.unit, 1 / TINY)
    share = max(settings.noise_floor, state.least_ridge)
    return share * state.energy + _LEAST_NOISE_SHARE * background + TINY


@compiled
def visibility_of(work: Work, background: float) -> float:
    """Return the share of a shift's energy that whitening leaves, in an average row."""
    values = work.spectrum.values
    n_observations = max(work.model.settings.n_observations, 1.0 * len(values))
    left = n_observations - len(values)
    for k in range(len(values)):
        left += 1 / (1 + background * values[k])
    return left / n_observations


@compiled
def log_determinant(work: Work, background: float) -> float:
    """Return that of the measurements' covariance, with few logarithms."""
    values, total, product = work.spectrum.values, 0.0, 1.0
    for k in range(len(values) if background > 0 else 0):
        product *= 1 + background * values[k]
        if product > 1e100:
            total, product = total + math.log(product), 1.0
    return total + math.log(product)


@compiled
def rotate(work: Work) -> None:
    """Express the cleaned target in the spectrum's basis, from its correlations."""
    target, spectrum, scratch = work.target, work.spectrum, work.scratch
    every, negated = scratch.counting[: len(scratch.row)], work.whitened.gathered[0]
    fill(negated, 0.0)
    subtract_rows(negated, spectrum.columns, every, target.correlations)
    for k in range(len(target.rotated)):
        target.rotated[k] = -inner(spectrum.dual[k], negated)


@compiled
def whiten(work: Work) -> None:
    """Bring the whitened target and Gram matrix up to date."""
    gram, model = gram_of(work), work.model
    target, spectrum = work.target, work.spectrum
    state = model.state
    state.whitened_energy = state.energy
    if not state.whitening:
        copy(target.correlations, target.overlap)
        return
    weights, weighted = gram.row_weights, gram.gathered[0]
    for k in range(len(weights)):
        weights[k] = 1 / (1 + state.background * spectrum.values[k])
        weighted[k] = weights[k] * target.rotated[k]
        state.whitened_energy -= (1 - weights[k]) * square(target.rotated[k])
    state.whitened_energy = max(state.whitened_energy, 0.0)
    for j in range(len(target.overlap)):
        column = spectrum.columns[j]
        overlap, norm = 0 * model.imaginary, 0.0
        for k in range(len(column)):
            overlap += column[k].conjugate() * weighted[k]
            norm += square(column[k]) * weights[k]
        target.overlap[j], target.diagonal[j] = overlap, norm
    if state.whitened_for != state.background:
        state.whitened_for = state.background
        forget(gram)
    account(gram, 4.0 * spectrum.columns.size)


@compiled
def remove_level(target: Target) -> None:
    """Take the intercept's part out of the residual."""
    level = inner(target.level, target.residual)
    for i in range(len(target.residual)):
        target.residual[i] -= level * target.level[i]


@compiled
def find_residual(work: Work) -> None:
    """Compute the residual of ``config.coef``, and its energy.

    The energy comes from the rows where there are any: the Gram matrix loses its
    digits as the noise vanishes.
    """
    plain, config, target = work.plain, work.config, work.target
    state = work.model.state
    features, coef = config.features[: state.size], config.coef[: state.size]
    if state.whitening:
        copy(target.rotated, target.rotated_residual)
        subtract_rows(target.rotated_residual, work.spectrum.columns, features, coef)
    if len(target.residual):
        copy(target.cleaned, target.residual)
        subtract_fit(work, 0, state.size)
        remove_level(target)
        state.residual_energy = energy(target.residual)
        account(plain, (state.size + 50.0) * len(target.residual))
        return
    total = state.energy
    for k in range(state.size):  # Without rows, the whole Gram matrix is at hand.
        gram_row = plain.cache[features[k]]
        pull = -2 * target.correlations[features[k]]
        for i in range(state.size):
            pull += gram_row[features[i]] * coef[i]
        total += (coef[k].conjugate() * pull).real
    state.residual_energy = max(total, 0.0)


@compiled
def whitened_residual_energy(work: Work, background: float) -> float:
    """Return the residual's energy after whitening for ``background``."""
    model, spectrum = work.model, work.spectrum
    total = model.state.residual_energy
    for k in range(len(spectrum.values) if background > 0 else 0):
        load = background * spectrum.values[k]
        total -= square(work.target.rotated_residual[k]) * load / (1 + load)
    return max(total, 1e-13 * model.state.residual_energy)
