"""A configuration's Cholesky state over all features: add and drop a column."""

import math

from .compiler import compiled
from .layout import Array, Factor, Model, Scalar, Scratch, Work
from .matrix import account, gram_of, locate
from .metric import check_stability, pivot_of, slab_prior
from .random import unit_noise
from .vectors import copy, fill, square, subtract_rows


@compiled
def pivot_step(
    model: Model, slab: int, feature: int, slack: float, overlap: Scalar
) -> tuple[float, Scalar]:
    """Return 1 over a candidate's diagonal entry of L, and its entry of c."""
    ridge, mean = slab_prior(model, slab, feature)
    scale = 1 / math.sqrt(pivot_of(slack, ridge))
    return scale, (overlap + mean * ridge) * scale


@compiled
def eliminate(
    rows: Array,
    path: Array,
    feature: int,
    gram_row: Array,
    scale: float,
    weights: Array,
    out: Array,
) -> None:
    """Make a feature's row of B: its Gram row, less what those on ``path`` explain."""
    for k in range(len(path)):
        weights[k] = rows[path[k], feature].conjugate() * scale
    for j in range(len(out)):
        out[j] = gram_row[j] * scale
    subtract_rows(out, rows, path, weights)


@compiled
def absorb(
    row: Array, solution: Scalar, sign: float, slack: Array, overlap: Array
) -> None:
    """Update every candidate for a new row of B (eq. 10); a sign of -1 undoes it."""
    for j in range(len(row)):
        value = row[j]
        slack[j] -= sign * square(value)
        overlap[j] -= value.conjugate() * (sign * solution)


@compiled
def _append(work: Work, k: int) -> None:
    gram, model, config = gram_of(work), work.model, work.config
    factor, scratch = work.factor, work.scratch
    feature, slab = config.features[k], config.slabs[k]
    slack, overlap = factor.slack[feature], factor.overlap[feature]
    check_stability(work, slab, feature, slack)
    scale, solution = pivot_step(model, slab, feature, slack, overlap)
    gram_row = gram.cache[locate(gram, config.features[: model.state.size], k)]
    above, weights = scratch.counting[:k], scratch.weights
    eliminate(factor.rows, above, feature, gram_row, scale, weights, factor.rows[k])
    absorb(factor.rows[k], solution, 1.0, factor.slack, factor.overlap)
    factor.solution[k] = solution
    factor.position[feature] = k

    inverse_row = factor.inverse[k][: k + 1]
    for i in range(k):
        factor.inverse[i, k] = 0
        inverse_row[i] = 0
    inverse_row[k] = scale
    subtract_rows(inverse_row, factor.inverse, above, weights)
    account(gram, (k + 4.0) * (len(gram_row) + k))


@compiled
def rebuild(work: Work) -> None:
    """Compute the factor afresh, for the current target and hyperparameters."""
    factor, target = work.factor, work.target
    copy(target.diagonal, factor.slack)
    copy(target.overlap, factor.overlap)
    fill(factor.position, -1)
    for k in range(work.model.state.size):
        _append(work, k)


@compiled
def add(work: Work, feature: int, slab: int) -> None:
    """Activate a feature, or report that there is no room for it."""
    config = work.config
    state = work.model.state
    if state.size == len(config.features):
        state.overflow = True
        return
    config.features[state.size] = feature
    config.slabs[state.size] = slab
    state.size += 1
    _append(work, state.size - 1)


@compiled
def _rotate(upper: Array, lower: Array, a: Scalar, b: Scalar) -> None:
    for j in range(len(upper)):
        x, y = upper[j], lower[j]
        upper[j] = b * x - a * y
        lower[j] = a.conjugate() * x + b.conjugate() * y


@compiled
def drop(work: Work, feature: int) -> None:
    """Deactivate a feature: Givens rotations move it to the last row, which goes."""
    model, config, factor = work.model, work.config, work.factor
    place, last = factor.position[feature], model.state.size - 1
    inverse, solution = factor.inverse, factor.solution
    for k in range(place, last):
        a, b = inverse[k, place], inverse[k + 1, place]
        norm = math.sqrt(square(a) + square(b))
        a, b = a * (1 / norm), b * (1 / norm)
        _rotate(factor.rows[k], factor.rows[k + 1], a, b)
        _rotate(inverse[k][: last + 1], inverse[k + 1], a, b)
        _rotate(solution[k : k + 1], solution[k + 1 :], a, b)
        for i in range(place, last):
            inverse[k, i] = inverse[k, i + 1]
        config.features[k] = config.features[k + 1]
        config.slabs[k] = config.slabs[k + 1]
        factor.position[config.features[k]] = k
    absorb(factor.rows[last], solution[last], -1.0, factor.slack, factor.overlap)
    factor.position[feature] = -1
    model.state.size = last


@compiled
def marginal(factor: Factor, size: int, place: int) -> tuple[Scalar, float]:
    """Return an active coefficient's mean, and its variance over the noise's."""
    mean: Scalar = 0.0
    variance = 0.0
    for k in range(place, size):
        mean += factor.inverse[k, place].conjugate() * factor.solution[k]
        variance += square(factor.inverse[k, place])
    return mean, variance


@compiled
def as_candidate(work: Work, feature: int) -> tuple[float, Scalar]:
    """Return the slack and overlap that an active feature would have if dropped."""
    model, factor = work.model, work.factor
    place = factor.position[feature]
    mean, variance = marginal(factor, model.state.size, place)
    ridge, prior_mean = slab_prior(model, work.config.slabs[place], feature)
    precision = 1 / variance  # To divide a complex number by zero would raise.
    return precision - ridge, mean * precision - prior_mean * ridge


@compiled
def preview_drop(factor: Factor, size: int, place: int, scratch: Scratch) -> None:
    """Find all slacks and overlaps without one feature, leaving the factor as it is.

    They are left in ``scratch.values`` and ``scratch.row``.
    """
    mean, variance = marginal(factor, size, place)
    scale = 1 / math.sqrt(variance)
    for k in range(place, size):
        scratch.weights[k - place] = -factor.inverse[k, place].conjugate() * scale
    row, slack, solution = scratch.row, scratch.values, mean * scale
    fill(row, 0.0)
    subtract_rows(row, factor.rows, scratch.counting[place:size], scratch.weights)
    for j in range(len(row)):
        slack[j] = factor.slack[j] + square(row[j])
        row[j] = factor.overlap[j] + row[j].conjugate() * solution


@compiled
def draw_coefficients(work: Work) -> float:
    """Set the coefficients' mean and draw them; return what the draw adds to Q."""
    model, factor, size = work.model, work.factor, work.model.state.size
    mean = work.config.mean
    coef = work.config.coef
    deviation = math.sqrt(model.state.noise)
    excess = 0.0
    for k in range(size):
        noise = deviation * unit_noise(model)
        solution = factor.solution[k]
        row = factor.inverse[k]
        excess += square(noise)
        mean[k] = coef[k] = 0.0
        for i in range(k + 1):
            mean[i] += row[i].conjugate() * solution
            coef[i] += row[i].conjugate() * (solution + noise)
    return excess
