import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import binom

from sklearn_mvcbcs import bayesian_pursuit
from sklearn_mvcbcs._engine.driver import SIGNIFICANCE
from sklearn_mvcbcs._engine.vectors import bounded_exp, largest, log_ratio_above
from sklearn_mvcbcs.datasets import make_compressed_sensing
from sklearn_mvcbcs.metrics import nmse

from . import naive

METRICS = pytest.mark.parametrize("metric", ["cauchy", "gaussian"])
PRIOR = {"lambda1": 0.2, "slab_mean": 0.7, "slab_var": 2.0, "noise_var": 0.3}


def assert_matches(posterior, exact):
    """The search keeps just the significant configurations, with eq. 5's odds."""
    significant = exact.probs >= exact.probs.max() * np.exp(-SIGNIFICANCE)
    assert len(posterior.probs) == significant.sum()
    expected = np.array([exact.prob_of(config) for config in posterior.configs])
    assert_allclose(posterior.probs, expected / expected.sum(), rtol=1e-8)
    assert (np.diff(posterior.probs) <= 0).all()
    means = np.array([law.mean for law in exact.laws])
    weights = exact.probs * significant
    assert_allclose(posterior.coef, weights @ means / weights.sum(), atol=1e-9)
    best = exact.probs.argmax()
    assert_allclose(posterior.map_coef, means[best] * exact.configs[best], atol=1e-9)


@METRICS
@pytest.mark.parametrize("kind", [float, complex])
@pytest.mark.parametrize("background_var", [0, 0.05])
@pytest.mark.parametrize("n_rows", [7, 12])
def test_wide_beam_equals_enumeration(metric, kind, background_var, n_rows):
    Phi, g = naive.small_problem(0, n_rows, 8, kind)
    prior = PRIOR | {"metric": metric, "background_var": background_var}
    if kind is complex:
        prior["slab_mean"] = 0.7 - 0.4j
    posterior = bayesian_pursuit(Phi, g, K=10**6, lmax=7, **naive.PAPER_MODE | prior)
    assert_matches(posterior, naive.enumerate_posterior(Phi, g, lmax=7, **prior))


@METRICS
@given(
    seed=st.integers(0, 10**6),
    K=st.integers(1, 6),
    lmax=st.integers(0, 5),
    slab_mean=st.floats(-3, 3),
    log_slab_var=st.floats(-4, 4),
    correlation=st.floats(0, 0.95),
)
def test_search_equals_a_naive_beam(
    metric, seed, K, lmax, slab_mean, log_slab_var, correlation
):
    Phi, g = naive.small_problem(seed, 10, 14, correlation=correlation)
    rates = np.random.default_rng(seed).uniform(0.05, 0.5, 14)
    prior = PRIOR | {"metric": metric, "lambda1": rates, "slab_mean": slab_mean}
    prior["slab_var"] = np.exp(log_slab_var)
    posterior = bayesian_pursuit(Phi, g, K=K, lmax=lmax, **naive.PAPER_MODE | prior)
    assert_matches(posterior, naive.beam(Phi, g, K, lmax, **prior))


@pytest.mark.parametrize("n_sweeps", [0, 5000])
def test_always_include_is_a_rate_of_one(n_sweeps):
    Phi, g = naive.small_problem()
    options = naive.PAPER_MODE | PRIOR | {"K": 100, "lmax": 7, "n_sweeps": n_sweeps}
    posterior = bayesian_pursuit(Phi, g, always_include=[5, 3], **options)
    rates = np.where(np.isin(range(7), [3, 5]), 1, 0.2)
    exact = naive.enumerate_posterior(
        Phi, g, metric="cauchy", **PRIOR | {"lambda1": rates}
    )
    assert posterior.configs[:, [3, 5]].all()
    assert_allclose(posterior.inclusion_probs, exact.inclusion, atol=0.01)
    by_rate = bayesian_pursuit(Phi, g, **options | {"lambda1": rates})
    assert_array_equal(by_rate.coef, posterior.coef)


@pytest.mark.parametrize("n_sweeps", [0, "auto"])
def test_a_rate_of_zero_excludes_a_feature(X, y, n_sweeps):
    rates = np.r_[0.0, np.full(59, 0.05)]
    posterior = bayesian_pursuit(
        X, y, lambda1=rates, n_sweeps=n_sweeps, background_var=0
    )
    assert posterior.inclusion_probs[0] == posterior.coef[0] == 0


def test_lmax_follows_lambda1(rng):
    Phi = rng.normal(size=(200, 30))
    posterior = bayesian_pursuit(Phi, Phi @ 2.0 ** np.arange(30), lambda1=0.02)
    assert posterior.configs.sum(axis=1).max() == binom.isf(1e-6, 30, 0.02)


@pytest.mark.parametrize("n_slabs", [1, 2])
def test_search_learns_what_is_not_given(n_slabs):
    Phi, g, w = make_compressed_sensing(200, slab_mean=5, snr_db=10, random_state=0)
    posterior = bayesian_pursuit(Phi, g, n_sweeps=0, slab_mean=None, n_slabs=n_slabs)
    assert nmse(w, posterior.coef, decibels=True) < -30
    assert posterior.noise_var == pytest.approx(np.var(g - Phi @ w), rel=0.15)
    assert posterior.lambda1 == pytest.approx(0.02, rel=0.3)
    assert posterior.slab_mean.mean() == pytest.approx(w.sum() / 8, rel=0.1)


@given(st.floats(-120, 120))
def test_fast_exponential(x):
    assert bounded_exp(x) == pytest.approx(np.exp(x), rel=2e-7, abs=0)


@given(st.floats(1e-300, 1e300), st.floats(1e-300, 1e300))
def test_fast_logarithm_brackets_the_true_one(x, y):
    assert 0 <= log_ratio_above(x, y) - (np.log(x) - np.log(y)) <= 0.12


@given(st.lists(st.floats(allow_nan=False, width=32), min_size=1, max_size=70))
def test_fast_argmax(values):
    assert values[largest(np.array(values))] == max(values)
