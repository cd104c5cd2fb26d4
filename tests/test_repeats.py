"""Which repeated rows are evidence."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sklearn_mvcbcs import (
    MvCBayesianPursuit,
)


@pytest.mark.parametrize("rounded", [False, True])
def test_one_replicate_does_not_turn_weights_into_counts(Estimator, X, rng, rounded):
    X[1] = X[0]
    y = 3 * X[:, 0] - 2 * X[:, 7] + 0.5 * rng.normal(size=40)
    y = y.round(1) + np.eye(40)[0] if rounded else y
    plain, rows = Estimator().fit(X, y).coef_, np.tile(np.arange(40), 3)
    assert_allclose(Estimator().fit(X, y, np.full(40, 100)).coef_, plain, atol=1e-8)
    assert_allclose(Estimator().fit(X[rows], y[rows]).coef_, plain, atol=1e-8)


@pytest.mark.parametrize("n_features", [3, 10])
def test_weights_stay_relative_where_features_repeat(Estimator, rng, n_features):
    X, weights = rng.integers(0, 2, (300, n_features)), np.tile([1.0, 4.0], 150)
    y = X[:, 0] + rng.normal(size=300) / np.sqrt(weights)
    spreads = [Estimator().fit(X, y, c * weights).coef_std_ for c in (0.002, 1, 1e4)]
    assert_allclose(spreads, [spreads[0]] * 3, rtol=1e-6)


@pytest.mark.parametrize(("n_levels", "first"), [(2, 1), (10, 0), (10, 1), (50, 0)])
def test_a_price_table_is_reproduced(Estimator, rng, n_levels, first):
    levels = np.arange(1000) % n_levels
    X, y = np.eye(n_levels)[levels, first:], rng.normal(size=n_levels)[levels]
    assert_allclose(Estimator().fit(X, y).predict(X), y, atol=1e-3)


def test_zeros_of_a_zero_inflated_target_all_count(Estimator, rng):
    X = rng.integers(0, 2, (2000, 5))
    y = (rng.random(2000) < 0.05 + 0.1 * X[:, 0]) * rng.gamma(2, 500, 2000)
    difference = y[X[:, 0] == 1].mean() - y[X[:, 0] == 0].mean()
    assert Estimator().fit(X, y).coef_[0] == pytest.approx(difference, rel=0.15)


def test_a_logical_rule_is_fitted_as_by_least_squares(Estimator, rng):
    X = rng.integers(0, 2, (500, 2))
    assert_allclose(Estimator().fit(X, X[:, 0] * X[:, 1]).coef_, 0.5, atol=0.07)


@pytest.mark.parametrize("seed", range(5))
def test_a_price_table_with_slips(seed):
    rng = np.random.default_rng(seed)
    X, prices = np.eye(10).repeat(20, axis=0), 3 * rng.normal(size=10)
    y = X @ prices
    rounded = (y + 0.1 * rng.normal(size=200)).round()
    y[[5, 45]] = -999
    assert_allclose(
        MvCBayesianPursuit().fit(X, y).predict(np.eye(10)), prices, atol=0.01
    )
    assert_allclose(
        MvCBayesianPursuit().fit(X, rounded).predict(X), X @ prices, atol=0.6
    )
