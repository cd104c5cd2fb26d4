"""What can be reached: an oracle, and a sampler that is told the truth.

The sampler shares no code with the package, so that it can judge it. It keeps the
M x M inverse of eq. 10, and treats wild rows as features of the dictionary [Phi, I].
"""

import numba
import numpy as np


def oracle(draw):
    """Least squares on the true support, without the wild rows."""
    support, clean = np.flatnonzero(draw.w), ~draw.wild
    w = np.zeros(len(draw.w))
    w[support] = np.linalg.lstsq(draw.Phi[:, support][clean], draw.g[clean])[0]
    return w


@numba.njit(cache=True)
def _gibbs(gram, products, active, variances, means, log_odds, uniforms):
    """``gram`` and ``products`` are A' inv(R) A and A' inv(R) (g - mean), kept so."""
    n_sweeps, n_columns = uniforms.shape
    coef, inclusion = np.zeros(n_columns), np.zeros(n_columns)
    start, active = active, np.zeros(n_columns, np.bool_)
    for sweep in range(-1, n_sweeps):
        for j in range(n_columns):
            sign = -1.0 if active[j] else 1.0
            variance, mean = sign * variances[j], sign * means[j]
            growth = 1 + variance * gram[j, j]
            moved = products[j] - mean * gram[j, j]
            fall = mean * (products[j] + moved) + variance * moved**2 / growth
            change = 0.5 * (fall - np.log(growth)) + sign * log_odds[j]
            flip_chance = 1 / (1 + np.exp(-change))
            if sweep >= 0:
                inclusion[j] += 1 - flip_chance if active[j] else flip_chance
            if start[j] if sweep < 0 else uniforms[sweep, j] < flip_chance:
                row = gram[j].copy()
                products -= (mean + variance * moved / growth) * row
                for i in range(n_columns):
                    factor = variance / growth * row[i]
                    for k in range(n_columns):
                        gram[i, k] -= factor * row[k]
                active[j] = not active[j]
        if sweep >= 0:
            coef += active * (means + variances * products)
    return coef / n_sweeps, inclusion / n_sweeps


def limit(problem, draw, n_sweeps=500, most_columns=1000):
    """Return the mean and inclusion probabilities of a Gibbs run from the truth.

    For speed, a very wide problem keeps the true columns and those that best match the
    oracle's residual, and a tall one is told its wild rows.
    """
    Phi, g, wild = draw.Phi, draw.g, draw.wild
    if problem.M > problem.N and wild.any():
        Phi, g, wild = Phi[~wild], g[~wild], np.zeros(0, bool)
    match = np.abs(draw.Phi.T @ (draw.g - draw.Phi @ oracle(draw)))
    kept = np.sort(np.argsort(np.where(draw.w != 0, -np.inf, -match))[:most_columns])
    columns, active = Phi[:, kept], draw.w[kept] != 0
    priors = [(problem.var, problem.mean, problem.L / problem.N)] * len(kept)
    if wild.any():
        columns, active = np.c_[columns, np.eye(len(g))], np.r_[active, wild]
        wild_var = 100 * np.mean((Phi @ draw.w) ** 2)
        priors += [(wild_var, 0.0, problem.wild_share)] * len(g)
    variances, means, rates = np.array(priors).T.copy()
    uniforms = np.random.default_rng(0).random((n_sweeps, len(active)))
    gram = columns.T @ columns / draw.noise_var
    products = columns.T @ g / draw.noise_var
    found = _gibbs(
        gram, products, active, variances, means, np.log(rates / (1 - rates)), uniforms
    )
    coef, inclusion = np.zeros((2, problem.N))
    coef[kept], inclusion[kept] = (values[: len(kept)] for values in found)
    return coef, inclusion
