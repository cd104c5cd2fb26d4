"""Data on which rounding could decide."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.linalg import toeplitz

from sklearn_mvcbcs import (
    FBMPRegressor,
    bayesian_pursuit,
    bayesian_pursuit_gram,
)


@pytest.mark.parametrize("noise_var", [None, 1e-20])
def test_a_given_background_with_no_noise_keeps_its_error_bars(X, y, noise_var):
    model = FBMPRegressor(background_var=0.01, noise_var=noise_var).fit(X, y)
    rest, active = np.delete(X - X.mean(axis=0), [0, 7], axis=1), X[:, [0, 7]]
    active = active - active.mean(axis=0)
    precision = active.T @ np.linalg.pinv(0.01 * rest @ rest.T, 1e-10) @ active
    expected = np.sqrt(np.linalg.inv(precision).diagonal())
    assert_allclose(model.coef_std_[[0, 7]], expected, rtol=0.15)


@pytest.mark.parametrize("seed", range(5))
def test_rounding_in_single_precision_sums_is_not_signal(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(2000, 10)).astype(np.float32)
    y = 3 * X[:, 0] - 2 * X[:, 1] + np.float32(1e-3) * rng.standard_normal(2000, "f")
    fit = bayesian_pursuit_gram(X.T @ X, X.T @ y, y @ y, 2000)
    assert np.flatnonzero(fit.inclusion_probs > 0.5).tolist() == [0, 1]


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


@pytest.mark.parametrize("n_sweeps", [0, "auto"])
@pytest.mark.parametrize("width", [4, 6, 10, 15])
@pytest.mark.parametrize("noise", [0, 1e-8])
def test_noiseless_deconvolution(Estimator, rng, n_sweeps, width, noise):
    X = toeplitz(np.exp(-0.5 * (np.arange(200) / width) ** 2))
    w = rng.permuted(
        rng.uniform(1, 3, (200, 8)) * (np.arange(200) < 8)[:, None], axis=0
    )
    y = X @ w + noise * rng.normal(size=w.shape)
    model = Estimator(n_sweeps=n_sweeps).fit(X, y)
    mean, std = model.predict(X, return_std=True)
    assert np.isfinite(std).all()
    errors = (mean - y).std(axis=0)
    assert (errors.max() if n_sweeps else np.median(errors)) < 1e-3


def test_the_search_alone_keeps_its_whole_beam_under_a_blur(rng):
    X = toeplitz(np.exp(-0.5 * (np.arange(150) / 3) ** 2))
    w = rng.permuted(rng.normal(size=(200, 150)) * (np.arange(150) < 6), axis=1)
    y = X @ w.T + 4e-4 * rng.normal(size=(150, 200))
    errors = ((FBMPRegressor(n_sweeps=0).fit(X, y).coef_ - w) ** 2).sum(axis=1)
    assert np.mean(errors < 0.03 * (w**2).sum(axis=1)) > 0.75


def test_features_stay_included_however_poor_the_fit(X, y):
    model = FBMPRegressor(noise_var=1e-30, always_include=[1, 2]).fit(X[:, 1:5], y)
    assert model.posterior_configs_[:, [1, 2]].all()


@pytest.mark.parametrize("unit", [1e-170, 1e140])
def test_configurations_do_not_depend_on_extreme_units(Estimator, X, y, unit):
    plain, scaled = Estimator().fit(X, y), Estimator().fit(X, unit * y)
    assert_allclose(scaled.posterior_probs_, plain.posterior_probs_, atol=1e-6)
    assert_allclose(scaled.map_coef_ / unit, plain.map_coef_, atol=1e-6)
