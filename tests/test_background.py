"""A background beside the active features."""

from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_diabetes

from sklearn_mvcbcs import FBMPRegressor, bayesian_pursuit
from sklearn_mvcbcs._engine.target import log_determinant
from sklearn_mvcbcs._hidden import hidden_by_background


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


def test_a_background_on_tall_data_hides_no_outlier(rng):
    X = rng.normal(size=(100, 30))
    y = X @ rng.normal(0, 30, (30, 30)) + rng.normal(size=(100, 30))
    y[:5] += 5
    assert bayesian_pursuit(X, y).outlier_probs[:, :5].mean() > 0.45


def test_a_negligible_background_is_not_blamed_for_hiding_features():
    results = SimpleNamespace(
        summaries={"background": np.array([0.0, 1e-3, 1.0])},
        coef=np.ones((3, 5)),
        variance=np.ones((3, 5)),
        inclusion=np.full((3, 5), 0.2),
    )
    spectrum = SimpleNamespace(columns=np.eye(5))
    chunk = SimpleNamespace(results=results, spectrum=spectrum)
    assert hidden_by_background(chunk) == [2]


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


def test_the_sparse_estimate_takes_over_a_collinear_background(rng):
    X = rng.normal(size=(100, 1)) + 0.05 * rng.normal(size=(100, 30))
    w = np.r_[100, -100, rng.normal(0.1, 0.3, 28)]
    y = X @ w + 0.01 * rng.normal(size=100)
    model = FBMPRegressor(estimate="map").fit(X, y)
    assert model.background_var_.all()
    assert np.count_nonzero(model.coef_) < 15
    assert model.score(X, y) > 0.99


@pytest.mark.parametrize("background", [0.0, 1e-3, 1.0, 1e12])
def test_log_determinant_equals_the_naive_one(rng, background):
    Phi = rng.normal(size=(150, 300))
    spectrum = SimpleNamespace(values=np.linalg.eigvalsh(Phi @ Phi.T))
    naive = np.linalg.slogdet(np.eye(150) + background * Phi @ Phi.T).logabsdet
    assert_allclose(
        log_determinant(SimpleNamespace(spectrum=spectrum), background), naive
    )
