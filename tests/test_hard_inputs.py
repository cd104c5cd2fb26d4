"""Inputs on which sparse regressors are known to go wrong, under default settings."""

import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import fft, linalg, sparse
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_val_score

from sklearn_mvcbcs import FBMPRegressor, MvCBayesianPursuit

pytestmark = pytest.mark.filterwarnings("error")


def support(model):
    return model.map_coef_.nonzero()[0].tolist()


def assert_same_fit(model, other, X, other_X=None, tolerance=1e-7):
    assert_allclose(model.inclusion_probs_, other.inclusion_probs_, atol=tolerance)
    assert_allclose(
        model.predict(X, return_std=True),
        other.predict(X if other_X is None else other_X, return_std=True),
        atol=tolerance,
    )


def assert_all_finite(model, X):
    posterior = model.posterior_
    results = model.coef_, model.coef_std_, model.map_coef_, model.inclusion_probs_
    results += (*model.predict(X, return_std=True), model.predict_interval(X))
    results += posterior.coef_interval(), posterior.sample(3), model.outlier_probs_
    assert all(np.isfinite(result).all() for result in results)
    assert model.posterior_probs_.sum() == pytest.approx(1)
    assert all(len(members) for members in posterior.credible_sets())


@pytest.mark.parametrize("noise", [1, 0])
def test_twin_columns_share_the_credit(Estimator, X, y, noise):
    y = noise * y + (1 - noise) * (3 * X[:, 0] - 2 * X[:, 7])
    X[:, 1] = X[:, 0]
    model = Estimator().fit(X, y)
    assert_allclose(model.inclusion_probs_[:2], 0.5, atol=0.08)
    assert model.coef_[:2].sum() == pytest.approx(3, abs=0.03)
    assert sorted(s.tolist() for s in model.posterior_.credible_sets()) == [[0, 1], [7]]


@pytest.mark.parametrize("rank", [2, 40])
def test_exact_fits(Estimator, X, rank):
    X = X[:, :rank] @ X[:rank]
    model = Estimator().fit(X, 2 * X[:, 3])
    assert_all_finite(model, X)
    assert_allclose(model.predict(X), 2 * X[:, 3], atol=1e-5)


def test_near_collinear_spectra(Estimator, rng):
    channels, amounts = np.linspace(0, 1, 100), rng.normal(size=(150, 12))
    peaks = np.exp(-(((channels - np.linspace(0, 1, 12)[:, None]) / 0.15) ** 2))
    X = (
        amounts @ peaks
        + 30 * rng.normal(size=(150, 1))
        + 1e-5 * rng.normal(size=(150, 100))
    )
    y = amounts[:, 5] + 0.1 * rng.normal(size=150)
    assert cross_val_score(Estimator(), X, y, cv=KFold(5)).mean() > 0.9


@pytest.mark.parametrize("n_sweeps", [0, "auto"])
@pytest.mark.parametrize("noise", [1e-9, 0])
def test_vanishing_noise(Estimator, X, rng, noise, n_sweeps):
    w = np.zeros(60)
    w[[0, 7]] = 3, -2
    model = Estimator(n_sweeps=n_sweeps).fit(X, X @ w + noise * rng.normal(size=40))
    assert support(model) == [0, 7]
    assert_allclose(model.coef_, w, atol=1e-6)


def test_coefficients_seven_orders_apart(Estimator, X, y):
    assert support(Estimator().fit(X, y + 1e7 * X[:, 30])) == [0, 7, 30]


@pytest.mark.parametrize("y_unit", [1e12, 1e-12, 1e200])
@pytest.mark.parametrize("x_units", [np.logspace(-6, 6, 60), np.full(60, 1e200)])
def test_units(Estimator, X, y, y_unit, x_units):
    plain, scaled = Estimator().fit(X, y), Estimator().fit(X * x_units, y * y_unit)
    assert_allclose(scaled.coef_ * x_units / y_unit, plain.coef_, atol=1e-8)
    assert_allclose(scaled.coef_std_ * x_units / y_unit, plain.coef_std_, atol=1e-8)
    assert_allclose(
        scaled.predict_interval(X * x_units) / y_unit,
        plain.predict_interval(X),
        atol=1e-6,
    )


@pytest.mark.parametrize(("x_shift", "y_shift"), [(1e6, 0), (0, 1e6)])
@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_large_offsets(Estimator, X, y, x_shift, y_shift, container):
    moved = container(X + x_shift)
    plain, model = Estimator().fit(X, y), Estimator().fit(moved, y + y_shift)
    assert_allclose(model.coef_, plain.coef_, atol=1e-7)
    assert_allclose(model.predict(moved, True)[1], plain.predict(X, True)[1], atol=1e-7)


@pytest.mark.parametrize("value", [0.0, 0.1, 1e9])
@pytest.mark.parametrize("container", [np.array, sparse.csc_array])
def test_constant_columns_change_nothing(Estimator, X, y, value, container):
    model = Estimator().fit(container(np.insert(X, 3, value, axis=1)), y)
    assert model.coef_[3] == model.inclusion_probs_[3] == 0
    assert_allclose(np.delete(model.coef_, 3), Estimator().fit(X, y).coef_, atol=1e-9)


def test_constant_column_is_ordinary_without_an_intercept(Estimator, X, y):
    X[:, 3] = 2
    assert Estimator(fit_intercept=False).fit(X, y + 10).coef_[3] == pytest.approx(
        5, abs=0.02
    )


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("n_sweeps", [0, "auto"])
@pytest.mark.parametrize("shape", [(1, 60), (2, 60), (3, 2), (40, 1), (1, 1), (40, 60)])
@pytest.mark.parametrize(("slope", "level"), [(1, 0), (0, 5), (0, 0)])
def test_degenerate_data(Estimator, X, y, fit_intercept, n_sweeps, shape, slope, level):
    model = Estimator(fit_intercept=fit_intercept, n_sweeps=n_sweeps)
    model.fit(X[: shape[0], : shape[1]], (slope * y + level)[: shape[0]])
    assert_all_finite(model, X[:, : shape[1]])
    if slope == 0 and fit_intercept:
        assert_allclose(model.predict(X[:, : shape[1]]), level, atol=1e-9)


SKEWS = {
    "hinge": lambda x, e: np.maximum(x + e - 1.6, 0),
    "blurred hinge": lambda x, e: np.maximum(x + e - 1.6, 0) + 0.02 * np.roll(e, 1),
    "exponential": lambda x, e: np.exp(0.7 * x + e),
    "rare": lambda x, e: 1.0 * (x + e > 2.4),
    "counts": lambda x, e: np.floor(np.exp(0.7 * x + e - 0.5)),
}


@pytest.mark.parametrize("skew", SKEWS)
@pytest.mark.parametrize("seed", range(4))
def test_skewed_targets_are_not_outliers(skew, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(5300, 20))
    y = SKEWS[skew](X[:, 0] + X[:, 1], rng.normal(0, 0.5, 5300))
    robust, plain = (
        MvCBayesianPursuit(robust=on).fit(X[:300], y[:300]).score(X[300:], y[300:])
        for on in (True, False)
    )
    assert robust > plain - 0.03


def test_a_wild_row_in_a_skewed_target_is_still_set_aside(rng):
    X = rng.normal(size=(300, 20))
    y = SKEWS["hinge"](X[:, 0] + X[:, 1], rng.normal(0, 0.5, 300))
    model = MvCBayesianPursuit().fit(X, y + 1e5 * (np.arange(300) == 9))
    assert model.outlier_probs_[9] > 0.99
    assert model.score(X, y) > 0.2


def test_outliers_under_a_sparse_matrix_are_not_misfit(rng):
    X = sparse.random_array(
        (1000, 2000), density=0.01, rng=rng, data_sampler=rng.standard_normal
    )
    y = X @ (np.arange(2000) < 10) + 0.02 * rng.normal(size=1000)
    y[:50] += rng.choice([-5, 5], 50)
    assert (MvCBayesianPursuit().fit(X, y).outlier_probs_[:50] > 0.5).mean() > 0.9


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "Phi",
    [
        np.eye(100),
        np.c_[np.eye(100), fft.idct(np.eye(100), norm="ortho", axis=0)],
        linalg.convolution_matrix([0.25, 1, 0.25], 100, "same"),
    ],
    ids=["identity", "identity and DCT", "convolution"],
)
def test_spikes_go_to_columns_not_outliers(Estimator, Phi, seed):
    rng, w = np.random.default_rng(seed), np.zeros(Phi.shape[1])
    w[[5, 20, 33, 60, 81]] = 4, -3, 5, 2, -6
    model = Estimator().fit(Phi, Phi @ w + 0.05 * rng.normal(size=100))
    assert_allclose(model.coef_, w, atol=0.25)
    assert model.outlier_probs_.max() < 0.5


@pytest.mark.parametrize("shape", [(500, 10), (200, 30), (1000, 100)])
def test_dense_truth_is_all_active(Estimator, rng, shape):
    X = rng.normal(size=shape)
    w = rng.choice([-1, 1], shape[1]) * rng.uniform(1, 3, shape[1])
    model = Estimator().fit(X, X @ w + rng.normal(size=shape[0]))
    assert model.inclusion_probs_.min() > 0.95
    assert model.map_coef_.all()


@pytest.mark.parametrize("shape", [(40, 60), (200, 20)])
def test_pure_noise(Estimator, rng, shape):
    fits = [
        Estimator().fit(rng.normal(size=shape), rng.normal(size=shape[0]))
        for _ in range(20)
    ]
    assert np.mean([fit.inclusion_probs_.max() < 0.5 for fit in fits]) >= 0.8
    assert np.mean([not fit.posterior_configs_[0].any() for fit in fits]) >= 0.8
    assert np.mean([fit.predict(rng.normal(size=shape)).var() for fit in fits]) < 0.15


@pytest.mark.parametrize("n_sweeps", [0, "auto"])
@pytest.mark.parametrize("shape", [(4, 9), (40, 5)])
def test_oversized_K_and_lmax_are_clipped(Estimator, X, y, n_sweeps, shape):
    model = Estimator(K=10**9, lmax=10**9, n_sweeps=n_sweeps)
    configs = model.fit(X[: shape[0], : shape[1]], y[: shape[0]]).posterior_configs_
    assert len(np.unique(configs, axis=0)) == len(configs)


def memory_map(array, folder):
    np.save(folder / "X.npy", array.astype(float))
    return np.load(folder / "X.npy", mmap_mode="r")


CONTAINERS = {
    "uint8": lambda X, _: X.astype(np.uint8),
    "bool": lambda X, _: X.astype(bool),
    "float32": lambda X, _: X.astype(np.float32),
    "big-endian": lambda X, _: X.astype(">f8"),
    "object": lambda X, _: X.astype(object),
    "list": lambda X, _: X.tolist(),
    "fortran": lambda X, _: np.asfortranarray(X, float),
    "strided": lambda X, _: X.astype(float).repeat(2, axis=1)[:, ::2],
    "memory map": memory_map,
    "frame": lambda X, _: pd.DataFrame(X),
    "nullable frame": lambda X, _: pd.DataFrame(X).astype("Int64"),
    "csr": lambda X, _: sparse.csr_matrix(X),
    "csc": lambda X, _: sparse.csc_array(X.astype(bool)),
    "coo": lambda X, _: sparse.coo_array(X.astype(np.float32)),
}


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("container", CONTAINERS)
def test_containers(Estimator, rng, tmp_path, container, weighted):
    X = 1 * (rng.random((40, 60)) < 0.3)
    y = 30 * X[:, 0] - 20 * X[:, 7] + rng.integers(0, 3, 40)
    weights = rng.uniform(0.5, 2, 40) if weighted else None
    held = CONTAINERS[container](X, tmp_path)
    before = pickle.dumps((held, y, weights))
    model = Estimator().fit(held, y, weights)
    assert_same_fit(model, Estimator().fit(1.0 * X, 1.0 * y, weights), held, X)
    after_X, after_y, after_weights = pickle.loads(before)
    dense = [
        a.toarray() if sparse.issparse(a) else np.asarray(a) for a in (held, after_X)
    ]
    assert_array_equal(*dense)
    assert_array_equal(y, after_y)
    assert_array_equal(weights, after_weights)


@pytest.mark.parametrize("columns", [0, [0], [0, 1, 2]])
def test_output_shapes_are_linear_regressions(Estimator, X, y, columns):
    targets = np.c_[y, -y, X[:, 3]][:, columns]
    model, linear = Estimator().fit(X, targets), LinearRegression().fit(X, targets)
    assert model.coef_.shape == model.coef_std_.shape == linear.coef_.shape
    assert np.shape(model.intercept_) == np.shape(linear.intercept_)
    assert {part.shape for part in model.predict(X, True)} == {linear.predict(X).shape}
    assert model.predict_interval(X).shape == (*targets.shape, 2)


@pytest.mark.parametrize("n_sweeps", [0, "auto"])
@pytest.mark.parametrize("repeats", [0, 5])
def test_each_target_is_fitted_as_alone(Estimator, X, y, rng, n_sweeps, repeats):
    X[:repeats] = X[-1]
    wild = y + 50 * (np.arange(40) == 9)
    targets = np.c_[
        y,
        X @ rng.normal(size=60),
        wild,
        np.zeros(40),
        1e9 * X[:, 3],
        rng.normal(size=(40, 14)),
    ]
    together = Estimator(n_sweeps=n_sweeps).fit(X, targets)
    stds = together.predict(X, True)[1]
    for k, target in enumerate(targets.T):
        alone = Estimator(n_sweeps=n_sweeps).fit(X, target)
        tolerance = 1e-7 * target.std() + 1e-50
        assert_allclose(together.coef_[k], alone.coef_, atol=tolerance)
        assert_allclose(stds[:, k], alone.predict(X, True)[1], atol=tolerance)
        assert_array_equal(
            together.posterior_configs_[k][0], alone.posterior_configs_[0]
        )


@pytest.mark.parametrize("garbage", [1e100, np.nan])
def test_rows_of_weight_zero_are_ignored(Estimator, X, y, garbage):
    dirty = np.r_[np.full((3, 60), garbage), X], np.r_[[1e100] * 3, y]
    model = Estimator().fit(*dirty, np.r_[0, 0, 0, np.ones(40)])
    assert_same_fit(model, Estimator().fit(X, y), X)
    assert model.outlier_probs_.shape == (43,)


@pytest.mark.parametrize("shape", [(40, 60), (200, 20)])
def test_weights_are_relative_precisions(Estimator, rng, shape):
    gains, precise = [], np.arange(shape[0]) % 2
    for _ in range(30):
        X, w = rng.normal(size=shape), 1.0 * (np.arange(shape[1]) < 4)
        y = X @ w + rng.normal(0, 0.4 / (1 + precise))
        fits = [
            Estimator().fit(X, y, unit * (1 + 3 * precise)) for unit in (1, 0.002, 1e4)
        ]
        assert_same_fit(fits[0], fits[1], X)
        assert_same_fit(fits[0], fits[2], X)
        gains.append(
            [np.sum((fit.coef_ - w) ** 2) for fit in (fits[0], Estimator().fit(X, y))]
        )
    weighted, unweighted = np.mean(gains, axis=0)
    assert weighted < unweighted


@pytest.mark.parametrize("n_features", [60, 12])
@pytest.mark.parametrize("bootstrap", [False, True])
def test_copied_rows_are_no_new_evidence(Estimator, X, y, rng, n_features, bootstrap):
    rows = rng.integers(0, 40, 40) if bootstrap else np.tile(np.arange(40), 3)
    model = Estimator().fit(X[rows, :n_features], y[rows])
    assert support(model) == [0, 7]
    assert model.outlier_probs_.shape == rows.shape


@pytest.mark.parametrize("tabulated", [False, True])
def test_identical_rows_of_a_table_are_evidence(Estimator, rng, tabulated):
    X = rng.integers(0, 2, (10_000, 3))
    y = rng.random(10_000) < 0.1 + X @ [0.3, 0.2, 0.15]
    table, counts = np.unique(np.c_[X, y], axis=0, return_counts=True)
    model = Estimator().fit(
        *(table[:, :3], table[:, 3], counts) if tabulated else (X, y)
    )
    linear = LinearRegression().fit(X, y)
    deviation = np.std(y - linear.predict(X))
    assert_allclose(model.coef_, linear.coef_, atol=0.003)
    assert_allclose(model.coef_std_, deviation / X.std(axis=0) / 100, rtol=0.1)
    assert_allclose(model.predict(X[:5], True)[1], deviation, rtol=0.03)


@pytest.mark.parametrize(
    ("shape", "density"),
    [((100_000, 20), 1), ((50, 100_000), 1), ((4000, 20_000), 0.003)],
)
def test_no_square_or_densified_array(Estimator, rng, shape, density):
    X = (
        rng.normal(size=shape)
        if density == 1
        else sparse.random_array(shape, density=density, rng=rng).tocsr()
    )
    y = X @ (np.arange(shape[1]) == 7) + 0.01 * rng.normal(size=shape[0])
    Estimator().fit(np.eye(3), [1, 2, 3])  # Compiling allocates too.
    tracemalloc.start()
    model = Estimator().fit(X, y)
    model.predict(X[:50], return_std=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert support(model) == [7]
    # Either square would take gigabytes, and the dense copy 640 MB.
    assert peak < 300e6


def test_fits_are_reproducible(Estimator, X, y, rng):
    targets = np.c_[y, rng.normal(size=(40, 20))]
    global_state = pickle.dumps(np.random.get_state())  # noqa: NPY002
    first = Estimator().fit(X, targets)
    with ThreadPoolExecutor(4) as pool:
        others = list(pool.map(lambda _: Estimator().fit(X, targets), range(4)))
    others += [Estimator(n_jobs=2).fit(X, targets), pickle.loads(pickle.dumps(first))]
    others.append(Estimator().fit(X[:9], y[:9]).fit(X, targets))
    for other in others:
        assert_array_equal(other.predict(X[:3], True), first.predict(X[:3], True))
    fresh = [
        FBMPRegressor(random_state=None).fit(X, y).inclusion_probs_ for _ in range(2)
    ]
    assert (fresh[0] != fresh[1]).any()
    assert pickle.dumps(np.random.get_state()) == global_state  # noqa: NPY002
