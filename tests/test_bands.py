"""Rates that differ between bands of neighbouring features."""

from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import betaln

from sklearn_mvcbcs import bayesian_pursuit
from sklearn_mvcbcs._engine import bands
from sklearn_mvcbcs.metrics import nmse

from . import naive


def compressible(rng, n_targets):
    """Return signals whose coefficients decay along the columns, as wavelets' do."""
    Phi = rng.normal(size=(70, 200))
    w = rng.normal(size=(n_targets, 200)) / (1 + (np.arange(200) / 15) ** 2)
    return Phi, Phi @ w.T, w


@pytest.mark.parametrize("forced", [[], [1]])
def test_bands_equal_enumeration(forced):
    n_rows, n_features, lmax = 10, 2 * bands.NARROWEST + 1, 4 + len(forced)
    Phi, g = naive.small_problem(6, n_rows, n_features)
    g += 2 * Phi[:, 5]
    is_free = ~np.isin(np.arange(n_features), forced)
    halves = np.split(np.arange(n_features), [n_features // 2])

    def log_prior(config, features, a, b):
        n_free, n_chosen = is_free[features].sum(), (config & is_free)[features].sum()
        return betaln(a + n_chosen, b + n_free - n_chosen) - betaln(a, b)

    configs, scores, laws = [], [], []
    for size in range(lmax + 1 - len(forced)):
        for chosen in combinations(is_free.nonzero()[0], size):
            config = np.isin(np.arange(n_features), [*chosen, *forced])
            variances = np.where(config, 2.0, 0.02)
            law = naive.condition(Phi, g, 0 * variances, variances, 0.3, "gaussian")
            one = log_prior(config, slice(None), 0.5, 9 + 4 * n_features / n_rows)
            two = sum(log_prior(config, half, *bands.BAND_PRIOR) for half in halves)
            prior = np.logaddexp(one, np.log(bands.BAND_ODDS) + two)
            configs.append(config)
            scores.append(law.log_likelihood + prior)
            laws.append(law)
    exact = naive.Exact(configs, scores, laws)

    given = {"slab_var": 2.0, "noise_var": 0.3, "background_var": 0.02, "lmax": lmax}
    posterior = bayesian_pursuit(
        Phi, g, metric="gaussian", always_include=forced, n_sweeps=400_000, **given
    )
    assert_allclose(posterior.inclusion_probs, exact.inclusion, atol=0.006)
    assert_allclose(posterior.coef, exact.coef, atol=0.012)


def test_a_natural_order_of_the_columns_lowers_the_error(rng):
    Phi, g, w = compressible(rng, 24)
    order = rng.permutation(200)
    natural = nmse(w, bayesian_pursuit(Phi, g).coef, decibels=True)
    arbitrary = nmse(
        w[:, order], bayesian_pursuit(Phi[:, order], g).coef, decibels=True
    )
    assert natural < arbitrary - 2


def test_bands_of_one_target_do_not_reach_the_next(rng):
    Phi, g, _ = compressible(rng, 24)
    g[:, 1::2] = Phi[:, -12:] + 0.5 * rng.normal(size=(70, 12))
    together = bayesian_pursuit(Phi, g).inclusion_probs
    assert_allclose(
        together[1], bayesian_pursuit(Phi, g[:, 1]).inclusion_probs, atol=1e-6
    )


def test_a_background_does_not_let_clean_rows_pass_for_wild(rng):
    Phi, g, _ = compressible(rng, 24)
    assert bayesian_pursuit(Phi, g).outlier_probs.sum(axis=1).mean() < 0.4
