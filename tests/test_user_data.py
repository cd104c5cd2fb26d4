"""Data as people hold it, beyond the usual hard inputs."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.datasets import load_diabetes

from sklearn_mvcbcs import (
    FBMPRegressor,
    MvCBayesianPursuit,
    bayesian_pursuit,
    bayesian_pursuit_gram,
)


def test_a_background_does_not_hide_clear_effects(Estimator):
    X, y = load_diabetes(return_X_y=True, as_frame=True)
    model = Estimator(estimate="map").fit(X, y)
    table = model.posterior_.summary().loc[["bmi", "bp", "s5"]]
    assert model.background_var_.all()
    assert (table["inclusion_prob"] > 0.95).all()
    assert (table["credible_set"] >= 0).all()
    assert model.score(X, y) > 0.47


def test_a_dense_truth_has_a_useful_sparse_estimate(Estimator, rng):
    X = rng.normal(size=(200, 100))
    y = X @ rng.normal(size=(100, 2)) + 6 * rng.normal(size=(200, 2))
    together = Estimator(estimate="map").fit(X, y)
    assert together.score(X, y) > 0.4
    alone = Estimator().fit(X, y[:, 1]).map_coef_
    assert_allclose(together.posterior_.target(1).map_coef, alone, atol=1e-9)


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


@pytest.mark.parametrize("n_rows", [100, 2000])
@pytest.mark.parametrize("share", [0.2, 0.3])
@pytest.mark.parametrize("shift", [-999, 20])
def test_outliers_on_one_side(rng, n_rows, share, shift):
    X, wild = rng.normal(size=(n_rows, 20)), np.arange(n_rows) < share * n_rows
    y = 3 * X[:, 0] - 2 * X[:, 1] + 0.3 * rng.normal(size=n_rows) + shift * wild
    model = MvCBayesianPursuit().fit(X, y)
    assert (model.outlier_probs_[wild] > 0.9).all()
    assert_allclose([*model.coef_[:2], model.intercept_], [3, -2, 0], atol=0.2)


@pytest.mark.parametrize("n_wild", [7, 30])
def test_a_sensor_that_fails_at_the_end_of_a_series(rng, n_wild):
    X = np.c_[rng.normal(size=(300, 20)), np.arange(300)]
    y = 3 * X[:, 0] - 2 * X[:, 1] + 0.3 * rng.normal(size=300)
    model = MvCBayesianPursuit().fit(X, np.r_[y[:-n_wild], [-999] * n_wild])
    assert model.score(X, y) > 0.98


@pytest.mark.parametrize("seed", range(5))
def test_rows_of_high_leverage_are_not_outliers(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(100, 10))
    X[:, 0] = np.exp(5 * X[:, 0])
    y = X[:, 0] + X[:, 1] + 0.1 * rng.normal(size=100)
    assert MvCBayesianPursuit().fit(X, y).outlier_probs_.sum() < 2


@pytest.mark.parametrize("noise_var", [None, 1e-20])
def test_a_given_background_with_no_noise_keeps_its_error_bars(X, y, noise_var):
    model = FBMPRegressor(background_var=0.01, noise_var=noise_var).fit(X, y)
    rest, active = np.delete(X - X.mean(axis=0), [0, 7], axis=1), X[:, [0, 7]]
    active = active - active.mean(axis=0)
    precision = active.T @ np.linalg.pinv(0.01 * rest @ rest.T, 1e-10) @ active
    expected = np.sqrt(np.linalg.inv(precision).diagonal())
    assert_allclose(model.coef_std_[[0, 7]], expected, rtol=0.15)


@pytest.mark.parametrize("shape", [(30, 6), (5, 6)])
@pytest.mark.parametrize("imaginary", [0, 1j])
def test_a_background_on_some_features_only(rng, shape, imaginary):
    Phi = rng.normal(size=shape) + imaginary * rng.normal(size=shape)
    g, background = Phi @ rng.normal(size=6), np.array([0, 0, 0, 1e-9, 0.1, 0.3])
    prior = {"slab_var": 2, "noise_var": 0.1, "background_var": background}
    fit = bayesian_pursuit(
        Phi, g, metric="gaussian", lambda1=[1, 1, 0, 0, 0, 0], n_sweeps=0, **prior
    )
    gain = np.r_[2, 2, background[2:]][:, None] * Phi.conj().T
    expected = gain @ np.linalg.solve(Phi @ gain + 0.1 * np.eye(len(g)), g)
    assert_allclose(fit.coef, expected, atol=1e-9)


def test_a_prior_of_zero_excludes_a_feature(Estimator, rng):
    X = rng.normal(size=(60, 4))
    y = X[:, 0] + X[:, 1] + 0.1 * rng.normal(size=60)
    model = Estimator(lambda1=[0, 0.5, 0.5, 0.5]).fit(X, y)
    assert_allclose(model.coef_, [0, *Estimator(lambda1=0.5).fit(X[:, 1:], y).coef_])
    with pytest.raises(ValueError, match="whose lambda1 is 0"):
        model.set_params(always_include=[0]).fit(X, y)


@pytest.mark.parametrize("seed", range(5))
def test_rounding_in_single_precision_sums_is_not_signal(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(2000, 10)).astype(np.float32)
    y = 3 * X[:, 0] - 2 * X[:, 1] + np.float32(1e-3) * rng.standard_normal(2000, "f")
    fit = bayesian_pursuit_gram(X.T @ X, X.T @ y, y @ y, 2000)
    assert np.flatnonzero(fit.inclusion_probs > 0.5).tolist() == [0, 1]


def test_the_sparse_estimate_takes_over_a_collinear_background(rng):
    X = rng.normal(size=(100, 1)) + 0.05 * rng.normal(size=(100, 30))
    w = np.r_[100, -100, rng.normal(0.1, 0.3, 28)]
    y = X @ w + 0.01 * rng.normal(size=100)
    model = FBMPRegressor(estimate="map").fit(X, y)
    assert model.background_var_.all()
    assert np.count_nonzero(model.coef_) < 15
    assert model.score(X, y) > 0.99


@pytest.mark.parametrize("fit_intercept", [False, True])
@pytest.mark.parametrize("imaginary", [0, 1j])
def test_a_larger_sparse_matrix_equals_its_dense_copy(rng, fit_intercept, imaginary):
    X = rng.normal(1, 1, (400, 500)) + imaginary * rng.normal(size=(400, 500))
    X *= rng.random(X.shape) < 0.2
    X[:, 0], X[:, 1] = rng.normal(1e3, 1, 400), 0
    y = X[:, :6].sum(axis=1) + 0.3 * rng.normal(size=400)
    options = {"fit_intercept": fit_intercept, "sample_weight": rng.uniform(1, 2, 400)}
    dense, thin = (
        bayesian_pursuit(Phi, y, n_sweeps=0, robust=False, **options)
        for Phi in (X, sparse.csc_array(X))
    )
    assert_allclose(thin.coef, dense.coef, atol=1e-7)
    assert_allclose(thin.coef_std, dense.coef_std, atol=1e-7)
