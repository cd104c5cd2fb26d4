import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, aslinearoperator

from sklearn_mvcbcs import bayesian_pursuit, bayesian_pursuit_gram

BAD_PARAMETERS = {
    "K": [0, 2.5, None],
    "lmax": [-1, 1.5],
    "lambda1": [0, 1, -0.1, np.nan, "auto", [0.1, 0.2], np.full(60, 1.5)],
    "slab_mean": [np.inf, 1j, [1, 2]],
    "slab_var": [0, -1, np.nan],
    "noise_var": [0, -1, np.inf, np.nan, "1"],
    "background_var": [-1, np.inf],
    "n_slabs": [0, 1000],
    "robust": ["yes"],
    "n_sweeps": [-1, 0.5, "many"],
    "estimate": ["mean"],
    "always_include": [[60], ["age"], [0.5]],
    "fit_intercept": [None],
    "random_state": ["seed", -1],
    "n_jobs": [0, 1.5],
}


@pytest.mark.parametrize(
    ("name", "value"),
    [(name, value) for name, values in BAD_PARAMETERS.items() for value in values],
)
def test_bad_parameters_are_named(Estimator, X, y, name, value):
    with pytest.raises((ValueError, TypeError), match=name):
        Estimator(**{name: value}).fit(X, y)


def spoiled(array, value):
    array = array.astype(
        type(value)
        if isinstance(value, complex)
        else object
        if isinstance(value, str)
        else float
    )
    array.flat[3] = value
    return array


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda X, y: (spoiled(X, np.nan), y), "NaN"),
        (lambda X, y: (spoiled(X, np.inf), y), "infinity"),
        (lambda X, y: (sparse.csr_array(spoiled(X, np.inf)), y), "infinity"),
        (lambda X, y: (sparse.csr_array(spoiled(X, np.nan)), y), "NaN"),
        (lambda X, y: (np.c_[X, np.full(40, np.inf)], y), "infinity"),
        (lambda X, y: (X, spoiled(y, np.nan)), "y contains NaN"),
        (lambda X, y: (spoiled(X, "red"), y), "string"),
        (lambda X, y: (X, spoiled(y, "red")), "string"),
        (lambda X, y: (np.ma.masked_greater(X, 2), y), "masked"),
        (lambda X, y: (X, y[:-1]), "inconsistent numbers of samples"),
        (lambda X, y: (X[:, 0], y), "2D"),
        (lambda X, y: (X, y[:, None, None]), "dim 3"),
        (lambda X, y: (X[:0], y[:0]), "0 sample"),
        (lambda X, y: (X, y, -np.ones(40)), "Negative.*sample_weight"),
        (lambda X, y: (X, y, np.zeros(40)), "sample_weight is zero"),
        (lambda X, y: (X, y, np.ones(39)), "sample_weight.shape"),
        (
            lambda X, y: (spoiled(X, 1j), y),
            "Complex data not supported.*bayesian_pursuit",
        ),
        (
            lambda X, y: (X, pd.Series(1j * y)),
            "Complex data not supported.*bayesian_pursuit",
        ),
        (lambda X, y: (aslinearoperator(X), y), "operator to bayesian_pursuit"),
    ],
)
def test_bad_data_are_named(Estimator, X, y, spoil, message):
    with pytest.raises((ValueError, TypeError), match=message):
        Estimator().fit(*spoil(X, y))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "laplace"}, "metric"),
        ({"basis": "fourier"}, "basis"),
        ({"basis": np.eye(7)}, "basis has 7 rows"),
        ({"basis": "db20"}, "too short"),
        ({"basis": "dct", "signal_shape": (7, 7)}, "signal_shape"),
        ({"signal_shape": (6, 10)}, "give a basis"),
        ({"feature_names": ["a"]}, "feature_names"),
        ({"slab_var": 1, "background_var": 2}, "greater than background_var"),
        ({"lmax": 1, "always_include": [0, 1]}, "lmax=1"),
        ({"K": 10**7}, "Lower K or lmax"),
    ],
)
def test_bad_options_of_the_function(X, y, options, message):
    with pytest.raises(ValueError, match=message):
        bayesian_pursuit(X, y, **options)


def test_operator_without_an_adjoint(X, y):
    with pytest.raises(TypeError, match="adjoint"):
        bayesian_pursuit(LinearOperator(X.shape, X.dot), y)


def test_too_much_memory_is_refused(rng):
    X = rng.normal(size=(50, 20_000))
    with pytest.raises(ValueError, match=r"GiB of working memory.*Lower K or lmax"):
        bayesian_pursuit(X, X[:, 0], K=9000, lmax=50)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda G, c, e: (G[:, :5], c, e), "square"),
        (lambda G, c, e: (np.triu(G), c, e), "symmetric"),
        (lambda G, c, e: (G, c[:5], e), "inconsistent"),
        (lambda G, c, e: (G, c, e / 100), "same data"),
        (lambda G, c, e: (G, c, -e), "not negative"),
        (lambda G, c, e: (G, c, [e, e]), "yy must"),
    ],
)
def test_bad_sums_are_named(X, y, spoil, message):
    with pytest.raises(ValueError, match=message):
        bayesian_pursuit_gram(*spoil(X.T @ X, X.T @ y, y @ y), 40)


def test_sums_cannot_be_robust(X, y):
    with pytest.raises(ValueError, match="robust needs the rows"):
        bayesian_pursuit_gram(X.T @ X, X.T @ y, y @ y, 40, robust=True)


@pytest.mark.parametrize("level", [0, 1, 95, np.nan])
def test_bad_levels(Estimator, X, y, level):
    with pytest.raises(ValueError, match="level"):
        Estimator().fit(X, y).predict_interval(X, level)
