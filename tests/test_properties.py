import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose
from scipy import sparse

from sklearn_mvcbcs import FBMPRegressor, MvCBayesianPursuit
from sklearn_mvcbcs._runner import _split

MODELS = st.builds(
    lambda Estimator, **options: Estimator(**options),
    st.sampled_from([MvCBayesianPursuit, FBMPRegressor]),
    n_sweeps=st.sampled_from(["auto", 0]),
    fit_intercept=st.booleans(),
)


@st.composite
def problems(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    n_rows, n_features = draw(st.integers(12, 40)), draw(st.integers(4, 50))
    X = rng.normal(size=(n_rows, n_features)) * (rng.random((n_rows, n_features)) < 0.8)
    w = rng.normal(size=n_features) * (rng.random(n_features) < draw(st.floats(0, 0.5)))
    return X, X @ w + 0.2 * rng.standard_t(2, n_rows), rng


def outcome(model, X, y, weights=None, at=None):
    model.fit(X, y, weights)
    return np.concatenate(model.predict(X if at is None else at, return_std=True))


@given(MODELS, problems(), st.floats(-30, 30))
def test_units_of_columns_and_target(model, problem, log_unit):
    X, y, rng = problem
    units = 10.0 ** rng.uniform(-8, 8, X.shape[1])
    scaled = outcome(model, X * units, y * 10**log_unit) / 10**log_unit
    assert_allclose(scaled, outcome(model, X, y), atol=1e-6)


@given(MODELS, problems())
def test_row_order(model, problem):
    X, y, rng = problem
    order = rng.permutation(len(y))
    shuffled, probs = outcome(model, X[order], y[order], at=X), model.outlier_probs_
    assert_allclose(shuffled, outcome(model, X, y), atol=1e-6)
    assert_allclose(probs, model.outlier_probs_[order], atol=1e-6)


@given(MODELS, problems(), st.booleans())
def test_weights_equal_repeats(model, problem, replicated):
    X, y, rng = problem
    X[: 3 * replicated] = X[3]
    counts = np.r_[np.ones(8, int), rng.integers(0, 4, len(y) - 8)]
    rows = rng.permutation(np.arange(len(y)).repeat(counts))
    repeated = outcome(model, X[rows], y[rows], at=X)
    assert_allclose(outcome(model, X, y, counts), repeated, atol=1e-6)


@given(MODELS, problems())
def test_sparse_equals_dense(model, problem):
    X, y, rng = problem
    weights = rng.uniform(0.2, 3, len(y))
    dense = outcome(model, X, y, weights)
    assert_allclose(outcome(model, sparse.csr_array(X), y, weights), dense, atol=1e-6)


@settings(max_examples=300)
@given(MODELS, st.data(), st.integers(1, 8), st.integers(1, 8))
def test_finite_input_gives_finite_output(model, data, n_rows, n_features):
    numbers = st.floats(allow_nan=False, allow_infinity=False, width=32)
    X = data.draw(arrays(float, (n_rows, n_features), elements=numbers))
    y = data.draw(arrays(float, n_rows, elements=numbers))
    model.set_params(
        n_slabs=data.draw(st.integers(1, 3)),
        slab_mean=data.draw(st.sampled_from([0, None])),
    )
    assert np.isfinite(outcome(model, X, y)).all()
    assert np.isfinite(model.coef_std_).all()
    assert ((model.inclusion_probs_ >= 0) & (model.inclusion_probs_ <= 1)).all()


@settings(max_examples=200)
@given(MODELS, problems(), st.data())
def test_any_valid_parameters_give_finite_output(model, problem, data):
    variance = st.none() | st.floats(-25, 25).map(lambda power: 10**power)
    slab_var = data.draw(variance)
    background = (
        variance if slab_var is None else st.sampled_from([None, 0, slab_var / 9])
    )
    model.set_params(
        K=data.draw(st.integers(1, 30)),
        lmax=data.draw(st.none() | st.integers(1, 60)),
        lambda1=data.draw(st.none() | st.floats(1e-12, 1 - 1e-12)),
        slab_mean=data.draw(st.none() | st.floats(-1e6, 1e6)),
        slab_var=slab_var,
        noise_var=data.draw(variance),
        background_var=data.draw(background),
        n_slabs=data.draw(st.integers(1, 3)),
        n_sweeps=data.draw(st.sampled_from([0, 1, 3, "auto"])),
        always_include=data.draw(st.sampled_from([None, [1]])),
    )
    assert np.isfinite(outcome(model, *problem[:2])).all()
    assert model.posterior_configs_.sum(axis=1).max() <= (model.lmax or np.inf)


@given(st.integers(1, 500), st.integers(1, 40))
def test_chunks_hold_each_target_once_and_in_order(n_targets, size):
    chunks = [range(n_targets)[part] for part in _split(n_targets, size)]
    assert [target for chunk in chunks for target in chunk] == list(range(n_targets))
    assert all(0 < len(chunk) <= size for chunk in chunks)
