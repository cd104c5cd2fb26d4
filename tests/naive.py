"""The paper's formulas with dense matrices, to check the fast ones against."""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

PAPER_MODE = {"n_sweeps": 0, "robust": False, "background_var": 0, "n_slabs": 1}


def small_problem(seed=0, n_rows=12, n_features=7, kind=float, correlation=0.0):
    """Return columns of unequal norm, and a noisy target on two of them."""
    rng = np.random.default_rng(seed)

    def normal(*shape):
        real = rng.normal(size=shape)
        return real + 1j * rng.normal(size=shape) if kind is complex else real

    common = np.sqrt(correlation) * normal(n_rows, 1)
    Phi = common + np.sqrt(1 - correlation) * normal(n_rows, n_features)
    Phi *= rng.uniform(0.2, 0.6, n_features)
    return Phi, Phi[:, [0, 2]] @ [1.5, -1.0] + 0.5 * normal(n_rows)


class Gaussian(NamedTuple):
    """Eq. 5 without the prior, eq. 7, and the coefficients' scale matrix."""

    log_likelihood: float
    mean: np.ndarray
    covariance: np.ndarray
    scale: float
    dof: float


def condition(Phi, g, means, variances, noise, metric):
    half, n_rows = 1.0 if np.iscomplexobj(Phi) else 0.5, len(g)
    cross = variances[:, None] * Phi.conj().T
    R = Phi @ cross + np.diag(np.broadcast_to(noise, n_rows))
    residual = g - Phi @ means
    Q = (residual.conj() @ np.linalg.solve(R, residual)).real
    fit, scale, dof = -half * Q, 1.0, np.inf
    if metric == "cauchy":
        dof = 2 * half * n_rows + 1
        fit, scale = -dof / 2 * np.log1p(Q), 2 * half * (1 + Q) / dof
    gain = np.linalg.solve(R, cross.conj().T).conj().T
    return Gaussian(
        fit - half * np.linalg.slogdet(R)[1],
        means + gain @ residual,
        np.diag(variances) - gain @ cross.conj().T,
        scale,
        dof,
    )


def score(Phi, g, active, metric, lambda1, slab_mean, slab_var, noise_var, **others):
    """Return eq. 5 for a boolean configuration, and its conditional law."""
    variances = np.where(active, slab_var, others.get("background_var", 0.0))
    law = condition(Phi, g, active * slab_mean, variances, noise_var, metric)
    with np.errstate(divide="ignore"):
        log_prior = np.log(np.where(active, lambda1, 1 - np.asarray(lambda1))).sum()
    return law.log_likelihood + log_prior, law


class Exact:
    """A posterior, from a list of configurations with their scores and laws."""

    def __init__(self, configs, scores, laws):
        self.configs, self.probs, self.laws = np.array(configs), softmax(scores), laws
        self.inclusion = self.probs @ self.configs
        self.coef = self.probs @ [law.mean for law in laws]

    def std(self, rows, noise_var=0.0):
        total = 0.0
        for prob, law in zip(self.probs, self.laws, strict=True):
            within = np.einsum("ij,jk,ik->i", rows, law.covariance, rows.conj()).real
            within = (within + noise_var) * law.scale * (1 + 2 / (law.dof - 2))
            total += prob * (within + np.abs(rows @ (law.mean - self.coef)) ** 2)
        return np.sqrt(total)

    def prob_of(self, config):
        return self.probs[(self.configs == config).all(axis=1)].sum()


def _exact(Phi, g, configs, prior):
    scored = [score(Phi, g, config, **prior) for config in configs]
    return Exact(configs, *zip(*scored, strict=True))


def enumerate_posterior(Phi, g, lmax=np.inf, **prior):
    configs = np.array(list(product([False, True], repeat=Phi.shape[1])))
    return _exact(Phi, g, configs[configs.sum(axis=1) <= lmax], prior)


def beam(Phi, g, K, lmax, **prior):
    """Run section 3.2, ranking by eq. 5 and merging duplicates."""
    features = np.arange(Phi.shape[1])
    level = kept = [frozenset()]

    def as_config(support):
        return np.isin(features, list(support))

    for _ in range(lmax):
        children = {node | {j} for node in level for j in features if j not in node}
        level = sorted(
            children, key=lambda s: -score(Phi, g, as_config(s), **prior)[0]
        )[:K]
        kept = kept + level
    return _exact(Phi, g, [as_config(support) for support in kept], prior)
