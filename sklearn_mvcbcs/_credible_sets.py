"""Small groups of correlated features, one of which is active."""

import numpy as np

from ._engine.layout import Array
from ._mixture import Mixture

_SAME_COLUMN = 1 - 1e-9


def credible_sets(
    mixture: Mixture, inclusion: Array, level: float, min_correlation: float
) -> list[Array]:
    """Grow disjoint sets, each from the likeliest feature that is still free.

    A set takes the feature that adds most to the probability that it holds an active
    one, among those correlated with all its members, until that reaches ``level``.
    """
    holds = mixture.membership()[: len(mixture.weights)]
    visited = holds.any(axis=0)
    holds, features = holds[:, visited], mixture.features[visited]
    inclusion, weights = inclusion[features], mixture.weights
    free, sets = np.ones(len(features), bool), []
    for lead in np.argsort(-(weights @ holds), kind="stable"):
        if not free[lead] or weights @ holds[:, lead] < 0.02:
            continue
        eligible, members = free.copy(), np.zeros(len(features), bool)
        newest = lead
        while True:
            correlations = np.abs(mixture.gram(features[newest, None], features)[0])
            members |= eligible & (correlations >= _SAME_COLUMN)
            members[newest] = True
            eligible &= ~members & (correlations >= min_correlation)
            missed = weights * ~holds[:, members].any(axis=1)
            # The inclusion probabilities are smoother than the counts, and bound them.
            if min(1 - missed.sum(), inclusion[members].sum()) >= level:
                sets.append(features[members])
                free &= ~members
                break
            gains = (missed @ holds + 1e-6 * inclusion) * eligible
            if not gains.any():
                break
            newest = gains.argmax()
    return sets
