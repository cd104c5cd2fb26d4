"""The sampler against posteriors that are summed out in full."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import betaln, gammaln, softmax

from sklearn_mvcbcs import bayesian_pursuit
from sklearn_mvcbcs._engine import hyperparameters, outliers

from . import naive

METRICS = pytest.mark.parametrize("metric", ["cauchy", "gaussian"])
PRIOR = {"lambda1": 0.2, "slab_mean": 0.7, "slab_var": 2.0, "noise_var": 0.3}
LONG = {"n_sweeps": 40_000, "robust": False, "background_var": 0}


def assert_close(posterior, exact, tolerance=0.015):
    assert_allclose(posterior.inclusion_probs, exact.inclusion, atol=tolerance)
    assert_allclose(posterior.coef, exact.coef, atol=2 * tolerance)
    identity = np.eye(len(exact.coef))
    assert_allclose(posterior.coef_std, exact.std(identity), atol=2 * tolerance)
    expected = [exact.prob_of(config) for config in posterior.configs[:5]]
    assert_allclose(posterior.probs[:5], expected, atol=tolerance)


@METRICS
@pytest.mark.parametrize("kind", [float, complex])
@pytest.mark.parametrize("background_var", [0, 0.1])
@pytest.mark.parametrize("lmax", [2, 6])
def test_sampler_equals_enumeration(metric, kind, background_var, lmax):
    Phi, g = naive.small_problem(1, 6, 7, kind, correlation=0.5)
    prior = PRIOR | {"metric": metric, "background_var": background_var, "lmax": lmax}
    posterior = bayesian_pursuit(Phi, g, **LONG | prior)
    assert_close(posterior, naive.enumerate_posterior(Phi, g, **prior))


@METRICS
def test_twelve_columns_correlated_at_095(metric):
    Phi, g = naive.small_problem(2, 60, 12, correlation=0.95)
    prior = PRIOR | {"metric": metric, "slab_mean": 0.0, "lmax": 12}
    posterior = bayesian_pursuit(Phi, g, **LONG | prior)
    exact = naive.enumerate_posterior(Phi, g, **prior)
    assert_close(posterior, exact)
    assert (
        np.abs(posterior.inclusion_probs - exact.inclusion).max()
        < 5 * posterior.mc_error
    )


@METRICS
def test_mixture_of_slabs_equals_enumeration(metric):
    Phi, g = naive.small_problem(3, 10, 5)
    means, variances = np.array([0, 1.5, -0.5]), np.array([0, 0.2, 3.0])
    configs, scores, laws = [], [], []
    for labels in map(np.array, product(range(3), repeat=5)):
        law = naive.condition(Phi, g, means[labels], variances[labels], 0.3, metric)
        counts = np.bincount(labels, minlength=3)
        prior = counts @ np.log([0.7, 0.3, 0.3]) + betaln(1 + counts[1], 1 + counts[2])
        configs.append(labels > 0)
        scores.append(law.log_likelihood + prior)
        laws.append(law)
    slabs = {"n_slabs": 2, "slab_mean": means[1:], "slab_var": variances[1:]}
    posterior = bayesian_pursuit(
        Phi, g, metric=metric, lambda1=0.3, noise_var=0.3, **slabs, **LONG
    )
    assert_close(posterior, naive.Exact(configs, scores, laws))


def test_learned_hyperparameters_equal_quadrature():
    Phi, g = naive.small_problem(4, 12, 4)
    Phi /= np.linalg.norm(Phi, axis=0)
    rate_prior = 1 + 4 / 2 + 4 * 4 / 12
    configs, scores, laws = [], [], []
    for config in map(np.array, product([False, True], repeat=4)):
        size = config.sum()
        for ratio in np.geomspace(0.3, 1e8, 60):
            law = naive.condition(Phi, g, np.zeros(4), config * ratio, 1.0, "gaussian")
            Q = g @ (g - Phi @ law.mean)
            # The noise variance is summed out, which turns -Q / 2 into a logarithm.
            fit = law.log_likelihood + Q / 2 - 6 * np.log(Q) + gammaln(6)
            prior = -0.5 * np.log(ratio) - hyperparameters.SLAB_SCALE / ratio
            configs.append(config)
            scores.append(fit + prior + betaln(0.5 + size, rate_prior + 4 - size))
            laws.append(law._replace(scale=Q / 12, dof=12))
    assert_close(bayesian_pursuit(Phi, g, **LONG), naive.Exact(configs, scores, laws))


@METRICS
@pytest.mark.parametrize("background_var", [0, 0.3])
@pytest.mark.parametrize("fit_intercept", [False, True])
def test_outliers_equal_brute_force(metric, background_var, fit_intercept):
    """Enumerate the features, and average over outliers drawn from their prior."""
    Phi, g = naive.small_problem(5, 8, 3)
    g[4] += 3.5
    rng, n_draws = np.random.default_rng(0), 60_000
    # Large rates are rare and matter most, so draw more of them and weight back.
    rates = rng.beta(1 + outliers.RATE_PRIOR[0], outliers.RATE_PRIOR[1], (n_draws, 1))
    rates = np.where(
        np.arange(n_draws)[:, None] % 4,
        rates,
        rng.beta(*outliers.RATE_PRIOR, rates.shape),
    ).clip(1e-12)
    mean_rate = outliers.RATE_PRIOR[0] / sum(outliers.RATE_PRIOR)
    rate_weights = (rates[:, 0] < 0.5) / (1 + 3 * rates[:, 0] / mean_rate)
    proposed = np.maximum(rates, np.where(np.arange(8) == 4, 0.5, 0.15))
    wild = rng.random((n_draws, 8)) < proposed
    log_weights = np.log(
        np.where(wild, rates / proposed, (1 - rates) / (1 - proposed))
    ).sum(1)
    typical = outliers.LEAST_RATIO / rng.random((n_draws, 1)) ** 2
    noise = 0.3 * (1 + wild * typical / rng.exponential(size=(n_draws, 8)))
    # A flat prior on the intercept is a projection that removes the constant.
    contrasts = np.linalg.svd(np.ones((1, 8)))[2][1:] if fit_intercept else np.eye(8)
    A, b = contrasts @ Phi, contrasts @ g
    noise_covariance = np.einsum("ik,dk,jk->dij", contrasts, noise, contrasts)
    configs, scores, means = np.array(list(product([0, 1], repeat=3))), [], []
    for config in configs:
        variances = np.where(config, 2.0, background_var)
        R = A * variances @ A.T + noise_covariance
        residual = b - A @ (0.7 * config)
        solved = np.linalg.solve(R, residual)
        Q = solved @ residual
        fit = -Q / 2 if metric == "gaussian" else -(len(b) + 1) / 2 * np.log1p(Q)
        scores.append(fit - np.linalg.slogdet(R)[1] / 2 + config.sum() * np.log(0.25))
        means.append(0.7 * config + solved @ A * variances)
    probs = softmax(np.array(scores) + log_weights) * rate_weights
    probs /= probs.sum()

    options = {"robust": True, "background_var": background_var, "n_sweeps": 200_000}
    posterior = bayesian_pursuit(
        Phi, g, metric=metric, fit_intercept=fit_intercept, **PRIOR | options
    )
    assert_allclose(posterior.outlier_probs, probs.sum(axis=0) @ wild, atol=0.015)
    assert_allclose(posterior.inclusion_probs, probs.sum(axis=1) @ configs, atol=0.02)
    assert_allclose(posterior.coef, np.einsum("cd,cdj->j", probs, means), atol=0.03)


def test_automatic_length_grows_with_the_difficulty(rng):
    Phi = rng.normal(size=(80, 300))
    easy = bayesian_pursuit(Phi, Phi[:, :3].sum(axis=1) + 0.01 * rng.normal(size=80))
    hard = bayesian_pursuit(
        Phi, Phi @ (rng.normal(size=300) / np.arange(1, 301) ** 0.7)
    )
    assert hard.n_sweeps >= 2 * easy.n_sweeps
    assert easy.mc_error < hard.mc_error
