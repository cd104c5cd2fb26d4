"""One configuration on its own: its metric and its mean (eq. 7)."""

import math

from .compiler import compiled
from .layout import Configuration, Model, Work
from .matrix import account, gram_of, locate
from .metric import (
    check_stability,
    feature_term,
    fit_term,
    gain_of,
    pivot_of,
    size_term,
    slab_prior,
)
from .vectors import energy, inner, square


@compiled
def solve(work: Work) -> tuple[float, float]:
    """Find the mean of the active coefficients, and return eq. 5 and its Q.

    ``config.cholesky`` is left holding the conjugate of L.
    """
    gram, model = gram_of(work), work.model
    config, target = work.config, work.target
    size = model.state.size
    features = config.features[:size]
    misfit, log_weight = model.state.whitened_energy, 0.0
    for k in range(size):
        feature, slab, row = features[k], config.slabs[k], config.cholesky[k]
        gram_row = gram.cache[locate(gram, features, k)]
        for i in range(k):
            above = config.cholesky[i]
            product = gram_row[features[i]].conjugate() - inner(above[:i], row)
            row[i] = product / above[i].real
        slack = target.diagonal[feature] - energy(row[:k])
        overlap = target.overlap[feature] - inner(row[:k], config.mean)
        ridge, mean = slab_prior(model, slab, feature)
        check_stability(work, slab, feature, slack)
        pivot = pivot_of(slack, ridge)
        row[k] = math.sqrt(pivot)
        config.mean[k] = (overlap + mean * ridge) / row[k].real
        misfit -= gain_of(slack, overlap, mean, 1 / pivot)
        log_weight += size_term(model, k) + feature_term(
            model, slab, feature, ridge / pivot
        )
        account(gram, 0.5 * k * k + 100.0)
    solution = config.mean
    for k in range(size - 1, -1, -1):
        row = config.cholesky[k]
        solution[k] = value = solution[k] / row[k].real
        for i in range(k):
            solution[i] -= row[i] * value
    return log_weight + fit_term(model, misfit), max(misfit, 0.0)


@compiled
def prior_penalty(model: Model, config: Configuration) -> float:
    """Return the prior's part of Q at ``config.coef``."""
    penalty = 0.0
    for k in range(model.state.size):
        ridge, mean = slab_prior(model, config.slabs[k], config.features[k])
        penalty += ridge * square(config.coef[k] - mean)
    return penalty
