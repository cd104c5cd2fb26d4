"""Default fits on the kinds of problem where a simpler method fails."""

import numpy as np
import pytest
from sklearn.linear_model import LassoCV

from sklearn_mvcbcs import FBMPRegressor, MvCBayesianPursuit, bayesian_pursuit
from sklearn_mvcbcs.datasets import make_compressed_sensing
from sklearn_mvcbcs.metrics import nmse


def least_squares(Phi, g, w, rows=slice(None)):
    estimate = np.zeros(len(w))
    estimate[w != 0] = np.linalg.lstsq(Phi[rows][:, w != 0], g[rows])[0]
    return estimate


def signs_problem(seed):
    Phi, _, w = make_compressed_sensing(n_nonzero=20, random_state=seed)
    noise = np.random.default_rng(seed).normal(0, 0.014, 100)
    return Phi, Phi @ np.sign(w) + noise, np.sign(w)


def test_equal_spikes_that_mislead_the_search():
    problems = [signs_problem(seed) for seed in range(20)]
    truths = [w for _, _, w in problems]

    def error(fit):
        return nmse(truths, [fit(*problem) for problem in problems], decibels=True)

    oracle = error(least_squares)
    assert (
        error(lambda Phi, g, _: bayesian_pursuit(Phi, g, n_sweeps=0).coef) > oracle + 15
    )
    assert error(lambda Phi, g, _: bayesian_pursuit(Phi, g).coef) < oracle + 0.8
    two_means = {"n_slabs": 2, "slab_mean": None}
    assert (
        error(lambda Phi, g, _: bayesian_pursuit(Phi, g, **two_means).coef) < oracle - 3
    )


@pytest.mark.parametrize("seed", range(5))
def test_neighbours_that_cancel_are_found(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(200, 1000))
    for j in range(1, 1000):
        X[:, j] = 0.97 * X[:, j - 1] + 0.243 * X[:, j]
    y = X[:, 100] + X[:, 600] - X[:, 601] + 0.3 * rng.normal(size=200)
    sets = FBMPRegressor().fit(X, y).posterior_.credible_sets()
    assert {100, 600, 601} <= set(np.concatenate(sets))


@pytest.mark.parametrize("n_sweeps", [0, "auto"])
@pytest.mark.parametrize("size", [10, 1e9])
@pytest.mark.parametrize(("n_rows", "n_features"), [(100, 400), (3000, 30)])
def test_a_fifth_of_the_rows_wild(rng, n_sweeps, size, n_rows, n_features):
    Phi, g, w = make_compressed_sensing(n_rows, n_features, snr_db=25, random_state=1)
    wild = rng.permutation(n_rows) < n_rows // 5
    shifts = wild * rng.normal(0, size * g.std(), n_rows)
    model = MvCBayesianPursuit(n_sweeps=n_sweeps).fit(Phi, g + shifts + 3)
    assert nmse(w, model.coef_) < 3 * nmse(w, least_squares(Phi, g, w, ~wild))
    assert model.intercept_ == pytest.approx(3, abs=0.05 * g.std())
    assert (model.outlier_probs_[np.abs(shifts) > g.std()] > 0.95).all()
    assert model.outlier_probs_[~wild].mean() < 0.05


def test_outliers_without_other_noise(X):
    y = 3 * X[:, 0] - 2 * X[:, 7] + 40 * np.isin(range(40), [3, 9, 20])
    model = MvCBayesianPursuit().fit(X, y)
    np.testing.assert_allclose(model.coef_[[0, 7]], [3, -2], atol=1e-6)


def test_outliers_with_the_noise_given(X, y):
    y[[3, 9, 20]] += 40
    model = MvCBayesianPursuit(noise_var=0.05**2).fit(X, y)
    np.testing.assert_array_equal(model.map_coef_.nonzero()[0], [0, 7])


def test_independent_cauchy_noise():
    options = {
        "alpha": 1,
        "scale": "independent",
        "snr_db": 25,
        "slab_var": 1e-6,
        "slab_mean": 1,
    }
    problems = [
        make_compressed_sensing(**options | {"snr_db": -35}, random_state=s)
        for s in range(20)
    ]
    truths = [w for _, _, w in problems]
    robust, plain = (
        nmse(
            truths,
            [bayesian_pursuit(Phi, g, robust=on).coef for Phi, g, _ in problems],
            decibels=True,
        )
        for on in (True, False)
    )
    assert robust < -20
    assert plain > robust + 10


@pytest.mark.parametrize("n_wild", [0, 6])
def test_compressible_signals_get_a_background(rng, n_wild):
    truths, ours, lasso, noticed = [], [], [], []
    for _ in range(20):
        Phi = rng.normal(size=(80, 200))
        w = rng.choice([-1, 1], 200) / np.arange(1, 201) ** 0.7
        g = Phi @ w
        posterior = bayesian_pursuit(Phi, g + 50 * g.std() * (np.arange(80) < n_wild))
        noticed.append((posterior.background_var > 0).all())
        assert (posterior.outlier_probs[:n_wild] > 0.9).all()
        truths.append(w)
        ours.append(posterior.coef)
        lasso.append(
            LassoCV(fit_intercept=False, eps=0.02).fit(Phi[n_wild:], g[n_wild:]).coef_
        )
    # So few rows leave about one tail in forty looking like noise.
    assert np.mean(noticed) >= 0.85
    assert nmse(truths, ours) < nmse(truths, lasso)


def test_many_active_features_outgrow_the_first_workspace(rng):
    X = rng.normal(size=(900, 260))
    w = rng.choice([-2.0, 2.0], 260) * (np.arange(260) < 210)
    model = FBMPRegressor().fit(X, X @ w + rng.normal(size=900))
    assert model.map_coef_[:210].all()
    assert nmse(w, model.coef_, decibels=True) < -30


@pytest.mark.parametrize("seed", [61, 361, 593, 1300, 1586, 1794, 1930])
def test_equal_spikes_that_mislead_message_passing_too(seed):
    Phi, g, w = signs_problem(seed)
    assert nmse(w, bayesian_pursuit(Phi, g).coef, decibels=True) < -30


@pytest.mark.parametrize("n_sweeps", [0, "auto"])
@pytest.mark.parametrize("robust", [False, True])
@pytest.mark.parametrize("shape", [(60, 5), (60, 60), (40, 100)])
def test_an_exact_fit_is_never_given_up(rng, n_sweeps, robust, shape):
    for _ in range(40):
        Phi, w = rng.integers(0, 2, shape), np.r_[1, -1, -1, np.zeros(shape[1] - 3)]
        model = MvCBayesianPursuit(n_sweeps=n_sweeps, robust=robust).fit(Phi, Phi @ w)
        np.testing.assert_allclose(model.coef_, w, atol=1e-6)
