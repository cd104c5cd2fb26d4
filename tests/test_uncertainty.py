import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from sklearn_mvcbcs import FBMPRegressor, MvCBayesianPursuit, bayesian_pursuit
from sklearn_mvcbcs._student import Laws

from . import naive

PRIOR = {"lambda1": 0.2, "slab_mean": 0.7, "slab_var": 2.0, "noise_var": 0.3}
EXHAUSTIVE = {"K": 1000, "lmax": 6, "robust": False, "fit_intercept": False}


def exact_cdf(exact, rows, values, noise_var):
    total = 0.0
    for prob, law in zip(exact.probs, exact.laws, strict=True):
        scale = (
            np.einsum("ij,jk,ik->i", rows, law.covariance, rows) + noise_var
        ) * law.scale
        total += prob * stats.t.cdf(
            values, law.dof, rows @ law.mean, np.sqrt(scale) + 1e-12
        )
    return total


@pytest.mark.parametrize(("n_sweeps", "tolerance"), [(0, 1e-3), (20_000, 0.02)])
@pytest.mark.parametrize("background_var", [0, 0.1])
def test_predictions_equal_brute_force(
    Estimator, rng, n_sweeps, tolerance, background_var
):
    Phi, g = naive.small_problem(0, 6, 7)
    prior, rows = PRIOR | {"background_var": background_var}, rng.normal(size=(5, 7))
    model = Estimator(n_sweeps=n_sweeps, **EXHAUSTIVE, **prior).fit(Phi, g)
    exact = naive.enumerate_posterior(Phi, g, 6, metric=Estimator._metric, **prior)
    mean, std = model.predict(rows, return_std=True)
    assert_allclose(mean, rows @ exact.coef, atol=3 * tolerance)
    assert_allclose(std, exact.std(rows, 0.3), rtol=tolerance)
    for end, tail in zip(
        model.predict_interval(rows, 0.9).T, (0.05, 0.95), strict=True
    ):
        assert_allclose(exact_cdf(exact, rows, end, 0.3), tail, atol=tolerance / 4)
    for end, tail in zip(
        model.posterior_.coef_interval(0.9).T, (0.05, 0.95), strict=True
    ):
        assert (exact_cdf(exact, np.eye(7), end - 1e-6, 0) < tail + tolerance / 2).all()
        assert (exact_cdf(exact, np.eye(7), end + 1e-6, 0) > tail - tolerance / 2).all()


@pytest.mark.parametrize("kind", [float, complex])
@pytest.mark.parametrize("background_var", [0, 0.1])
@pytest.mark.parametrize("n_rows", [6, 12])
def test_draws_and_signal_std_have_the_posterior_moments(
    rng, kind, background_var, n_rows
):
    Phi, g = naive.small_problem(1, n_rows, 7, kind)
    prior = PRIOR | {"background_var": background_var, "metric": "cauchy"}
    Psi = np.linalg.qr(naive.small_problem(2, 7, 7, kind)[0])[0]
    posterior = bayesian_pursuit(
        Phi @ Psi.conj().T, g, basis=Psi, n_sweeps=0, **EXHAUSTIVE, **prior
    )
    exact = naive.enumerate_posterior(Phi, g, 6, **prior)
    assert_allclose(posterior.signal, Psi @ exact.coef, atol=1e-3)
    assert_allclose(posterior.signal_std, exact.std(Psi), rtol=3e-3)
    assert_allclose(posterior.coef_std, exact.std(np.eye(7)), rtol=3e-3)
    draws = posterior.sample(100_000)
    assert_allclose(draws.mean(axis=0), exact.coef, atol=0.02)
    assert_allclose((draws @ Psi.T).std(axis=0), exact.std(Psi), rtol=0.03)
    lower, upper = posterior.coef_interval(0.8).T
    assert (
        np.mean((lower.real <= draws.real) & (draws.real <= upper.real), 0) > 0.79
    ).all()


def test_flat_prior_gives_the_student_t_of_least_squares(rng):
    X = rng.normal(size=(6, 1))
    y = 50 * X[:, 0] + 7 + rng.normal(size=6)
    model = MvCBayesianPursuit(
        slab_var=1e6, noise_var=1.0, **{"always_include": [0]} | naive.PAPER_MODE
    ).fit(X, y)
    fit, dof = stats.linregress(X[:, 0], y), 6
    misfit = np.sum((y - fit.slope * X[:, 0] - fit.intercept) ** 2) + fit.slope**2 / 1e6
    scale = np.sqrt((1 + misfit) / dof)
    law = stats.t(dof, fit.slope, scale / X.std() / np.sqrt(6))
    assert_allclose(model.posterior_.coef_interval()[0], law.interval(0.95), rtol=1e-5)
    assert stats.kstest(model.posterior_.sample(20_000)[:, 0], law.cdf).pvalue > 0.01
    at_centre = stats.t(dof, y.mean(), scale * np.sqrt(1 + 1 / 6)).interval(0.95)
    assert_allclose(model.predict_interval([[X.mean()]])[0], at_centre, rtol=1e-5)


@pytest.mark.parametrize("given", [True, False])
def test_simulation_based_calibration(Estimator, rng, given):
    """Draw from the prior and fit: probabilities and intervals must hold their word."""
    prior = {
        "lambda1": 0.1,
        "slab_var": 4.0,
        "noise_var": 1.0,
        "background_var": 0,
        "robust": False,
    }
    probs, truths, covered, hits = [], [], [], []
    for _ in range(400):
        scale = 1 / abs(rng.normal()) if Estimator is MvCBayesianPursuit else 1.0
        X = rng.normal(size=(70, 40))
        X[:, 1::2] = 0.95 * X[:, ::2] + 0.3 * X[:, 1::2]
        w = scale * rng.normal(0, 2, 40) * (rng.random(40) < 0.1)
        y = X @ w + scale * rng.normal(size=70)
        model = Estimator(**prior if given else {}).fit(X[:50], y[:50])
        lower, upper = model.predict_interval(X[50:]).T
        covered += list((lower < y[50:]) & (y[50:] < upper))
        hits += [w[members].any() for members in model.posterior_.credible_sets()]
        probs += list(model.inclusion_probs_)
        truths += list(w != 0)
    assert 0.93 < np.mean(covered) < 0.97
    assert len(hits) > 800
    assert np.mean(hits) > 0.95
    bins = np.digitize(probs, [0.05, 0.3, 0.7, 0.95])
    gaps = np.bincount(bins, np.subtract(probs, truths)) / np.bincount(bins)
    assert (np.abs(gaps) < [0.02, 0.06, 0.12, 0.12, 0.02]).all()


def test_summary_carries_names_and_sets(X, y):
    names = [f"$x_{j}" for j in range(60)]
    table = FBMPRegressor().fit(pd.DataFrame(X, columns=names), y).posterior_.summary()
    assert set(table.index[:2]) == {"$x_0", "$x_7"}
    assert_array_equal(np.sort(table["credible_set"])[-3:], [-1, 0, 1])
    assert table.loc["$x_0", "lower"] < 3 < table.loc["$x_0", "upper"]
    both = FBMPRegressor().fit(X, np.c_[y, -y]).posterior_.summary()
    assert both.loc[(1, 7), "coef"] == pytest.approx(2, abs=0.03)


def test_map_estimate_is_sparse(Estimator, X, y):
    model = Estimator(estimate="map").fit(X + 5, y)
    assert_array_equal(model.coef_.nonzero()[0], [0, 7])
    assert_array_equal(model.coef_ != 0, model.posterior_configs_[0])
    assert model.predict(X + 5).mean() == pytest.approx(y.mean(), abs=0.01)


@pytest.mark.parametrize("n_slabs", [1, 2])
@pytest.mark.parametrize("dense", [False, True])
def test_learned_values_are_accepted_back(Estimator, X, y, rng, n_slabs, dense):
    y = y + dense * X @ rng.normal(0, 0.2, 60)
    X = np.c_[X * np.logspace(-3, 3, 60), np.ones(40)]
    first = Estimator(n_slabs=n_slabs, slab_mean=None, n_sweeps=1000).fit(X, y)
    names = "lambda1", "slab_mean", "slab_var", "noise_var", "background_var"
    learned = {name: getattr(first, name + "_") for name in names}
    second = Estimator(n_slabs=n_slabs, n_sweeps=1000, **learned).fit(X, y)
    assert second.score(X, first.predict(X)) > 0.98
    for name in names:
        assert_array_equal(getattr(second, name + "_"), learned[name])


def test_tabulated_t_distributions_equal_scipys():
    dofs = np.array([100, 0.2, 1, 2, 5, 5, 30, 1e4, np.inf])
    sizes = np.r_[0, np.geomspace(1e-4, 1e6, 2000), np.inf]
    values = np.tile(np.r_[-sizes, sizes], (len(dofs), 1))
    expected = stats.t.cdf(values, dofs[:, None])
    assert_allclose(Laws(dofs).below(values), expected, rtol=5e-5, atol=1e-15)
