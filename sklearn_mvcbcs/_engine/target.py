"""The target as the features see it: whitened by the background, and its residual.

A background of variance b, in units of the noise's, gives the measurements the
covariance I + b Phi D Phi'. In the spectrum's basis that is diagonal, so whitening
is one weight for each direction.
"""

from .compiler import compiled
from .layout import Model, Target, Work
from .matrix import account, forget, gram_of, subtract_fit
from .metric import TINY
from .vectors import copy, energy, fill, inner, square, subtract_rows


@compiled
def noise_floor(model: Model) -> float:
    """Return the least noise variance that the arithmetic can resolve."""
    return model.settings.noise_floor * model.state.energy + TINY


@compiled
def rotate(work: Work) -> None:
    """Express the cleaned target in the spectrum's basis, from its correlations."""
    target, spectrum, scratch = work.target, work.spectrum, work.scratch
    n_features = len(target.correlations)
    for j in range(n_features):
        scratch.row[j] = -spectrum.spread[j] * target.correlations[j]
    fill(target.rotated, 0.0)
    every = scratch.counting[:n_features]
    subtract_rows(target.rotated, spectrum.columns, every, scratch.row)
    for k in range(len(target.rotated)):
        target.rotated[k] *= 1 / spectrum.values[k]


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
        subtract_fit(work)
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
