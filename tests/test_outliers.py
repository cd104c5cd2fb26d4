"""Wild measurements as people have them, and clean rows that only look wild."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.linalg import toeplitz

from sklearn_mvcbcs import (
    MvCBayesianPursuit,
    bayesian_pursuit,
)


def test_outliers_on_one_side_that_hide_a_feature(rng):
    errors = []
    for _ in range(100):
        X, wild = rng.normal(size=(100, 20)), np.arange(100) < 20
        y = 3 * X[:, 0] - 2 * X[:, 1] + 0.3 * rng.normal(size=100) + 15 * wild
        errors.append(np.abs(MvCBayesianPursuit().fit(X, y).coef_[:2] - [3, -2]).max())
    assert np.count_nonzero(np.array(errors) > 0.2) <= 2


@pytest.mark.parametrize("n_rows", [100, 2000])
@pytest.mark.parametrize("share", [0.2, 0.3])
@pytest.mark.parametrize("shift", [-999, 20])
def test_outliers_on_one_side(rng, n_rows, share, shift):
    X, wild = rng.normal(size=(n_rows, 20)), np.arange(n_rows) < share * n_rows
    y = 3 * X[:, 0] - 2 * X[:, 1] + 0.3 * rng.normal(size=n_rows) + shift * wild
    model = MvCBayesianPursuit().fit(X, y)
    assert (model.outlier_probs_[wild] > 0.9).all()
    assert_allclose([*model.coef_[:2], model.intercept_], [3, -2, 0], atol=0.2)


@pytest.mark.parametrize("share", [0.0, 0.1, 0.3])
def test_many_rows_give_least_squares_on_the_clean_ones(rng, share):
    X, wild = rng.normal(size=(4000, 8)), np.arange(4000) < share * 4000
    y = X[:, :3].sum(axis=1) + rng.normal(size=4000)
    y[wild] += rng.choice([-1, 1], wild.sum()) * rng.uniform(30, 300, wild.sum())
    posterior = bayesian_pursuit(X, y)
    expected, deviation = (
        np.linalg.lstsq(X[~wild, :3], y[~wild])[0],
        1 / sum(~wild) ** 0.5,
    )
    assert_allclose(posterior.coef[:3], expected, atol=0.4 * deviation)
    assert_allclose(posterior.coef_std[:3], deviation, rtol=0.15)


@pytest.mark.parametrize("noise", [0.1, 1.5])
def test_chance_does_not_turn_outliers_into_misfit(rng, noise):
    X, shape = rng.normal(size=(200, 1)), (200, 1000)
    shifts = rng.normal(0, 15, shape) * (rng.random(shape) < 0.2)
    y = X + rng.normal(0, noise, shape) + shifts
    model = MvCBayesianPursuit(n_sweeps=0).fit(X, y)
    assert model.outlier_probs_.mean(axis=1).min() > 0.05


def test_a_faint_pattern_in_many_outliers_does_not_cost_a_good_fit(rng):
    X, wild = rng.normal(size=(3000, 5)), np.arange(3000) < 600
    X[wild] += 0.25 + X[~wild].mean(axis=0) - X[wild].mean(axis=0)
    y = X[:, 0] + 0.1 * rng.normal(size=3000) + wild * rng.normal(0, 10, 3000)
    model = MvCBayesianPursuit().fit(X, y)
    assert model.outlier_probs_[wild].mean() > 0.9
    assert model.noise_var_ == pytest.approx(0.01, rel=0.15)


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


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("wild", [10, 25, 999])
def test_outliers_among_rare_features(seed, wild):
    rng = np.random.default_rng(seed)
    X = rng.random((300, 20)) < 0.1
    y = 2 * X[:, 0] + X[:, 1] + 0.1 * rng.normal(size=300)
    y[:15] = wild
    assert_allclose(MvCBayesianPursuit().fit(X, y).coef_[:3], [2, 1, 0], atol=0.1)


@pytest.mark.parametrize("n_features", [1, 3])
@pytest.mark.parametrize("sign", [-1, 1])
def test_a_smaller_group_with_outliers_of_its_own_is_not_wild(rng, n_features, sign):
    X = rng.random((2000, n_features)) < 0.3
    y = sign * X[:, 0] + rng.normal(0, 0.03, 2000)
    y[:400] += rng.normal(0, 50, 400)
    model = MvCBayesianPursuit().fit(X, y)
    assert model.coef_[0] == pytest.approx(sign, abs=0.01)
    assert model.outlier_probs_[400:].mean() < 0.01


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("unit", [1, 0.6 + 0.8j])
@pytest.mark.parametrize(("n_levels", "n_rows"), [(6, 300), (20, 1000)])
def test_the_reference_level_is_not_wild(rng, container, unit, n_levels, n_rows):
    X, shape = np.eye(n_levels)[np.arange(n_rows) % n_levels, 1:], (n_rows, 10)
    X = np.c_[X, rng.normal(size=n_rows)]
    w = rng.uniform(100, 130, (n_levels, 10))
    w[-1] /= 100
    noise = rng.normal(size=shape) + (unit.imag and 1j * rng.normal(size=shape))
    wild, weights = rng.random(shape) < 0.1, rng.uniform(0.8, 1.2, n_rows)
    y = unit * X @ w + noise * np.where(wild, 5000, 1)
    fit = bayesian_pursuit(container(X), y, sample_weight=weights, fit_intercept=True)
    assert_allclose(X @ fit.coef.T + fit.intercept, unit * X @ w, atol=1)
    assert fit.outlier_probs.T[~wild].mean() < 0.01


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_a_rare_feature_does_not_take_half_of_a_wild_value(seed, container):
    rng = np.random.default_rng(seed)
    X, w = 1.0 * (rng.random((80, 150)) < 0.1), np.r_[2, -2, 3, 1, np.zeros(146)]
    y = X @ w + 0.1 * rng.normal(size=80)
    y[0] = -999
    coef = MvCBayesianPursuit().fit(container(X), y).coef_
    assert_allclose(coef, w, atol=0.5)


@pytest.mark.parametrize("fill", [1e16, 1e20, 9.97e36])
@pytest.mark.parametrize("fit_intercept", [False, True])
def test_fill_values(rng, fill, fit_intercept):
    X = rng.normal(size=(200, 20))
    y = 3 * X[:, 0] - 2 * X[:, 7] + 0.05 * rng.normal(size=200)
    model = MvCBayesianPursuit(fit_intercept=fit_intercept)
    model.fit(X, np.r_[[fill] * 3, y[3:]])
    assert np.flatnonzero(model.outlier_probs_ > 0.5).tolist() == [0, 1, 2]
    assert model.score(X, y) > 0.999


@pytest.mark.parametrize("seed", range(30))
def test_crowded_spikes_under_a_narrow_blur_are_not_outliers(seed):
    rng = np.random.default_rng(seed)
    Phi = toeplitz(np.exp(-0.5 * (np.arange(80) / 0.8) ** 2))
    w = rng.normal(size=80) * (rng.random(80) < 0.2)
    assert_allclose(bayesian_pursuit(Phi, Phi @ w).coef, w, atol=0.05)


def test_a_wild_row_under_a_narrow_blur_is_still_an_outlier(rng):
    Phi = toeplitz(np.exp(-0.5 * (np.arange(80) / 0.8) ** 2))
    w = 1.0 * (np.arange(80) % 16 == 3)
    g = Phi @ w + 0.01 * rng.normal(size=80) + 100 * (np.arange(80) == 42)
    assert_allclose(bayesian_pursuit(Phi, g).coef, w, atol=0.05)


def test_a_few_wild_rows_among_many_on_few_features(rng):
    X = rng.normal(size=(4000, 8))
    y = X @ np.arange(8) + rng.normal(size=4000)
    y[:5] += [30, -40, 200, 15, -1e4]
    fit = bayesian_pursuit(X, y)
    assert np.flatnonzero(fit.outlier_probs > 0.9).tolist() == [0, 1, 2, 3, 4]
    assert fit.outlier_probs[5:].sum() < 2
    assert np.abs(fit.coef - np.linalg.lstsq(X[5:], y[5:])[0])[1:].max() < 0.005
