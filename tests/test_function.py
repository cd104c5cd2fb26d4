"""What only the functions take: bases, complex data, operators and Gram matrices."""

import numpy as np
import pylops
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import fft, sparse
from scipy.sparse.linalg import aslinearoperator

from sklearn_mvcbcs import bayesian_pursuit, bayesian_pursuit_gram
from sklearn_mvcbcs.bases import make_basis
from sklearn_mvcbcs.metrics import nmse

from . import naive


@pytest.mark.parametrize("name", ["dct", "haar", "db4", "bior2.2"])
@pytest.mark.parametrize("shape", [64, 75, (16, 19)])
def test_bases_have_true_adjoints(name, shape):
    operator = make_basis(name, shape).operator
    Psi = operator @ np.eye(operator.shape[1])
    assert_allclose(operator.H @ np.eye(len(Psi)), Psi.T, atol=1e-12)
    if name != "bior2.2":
        assert_allclose(Psi @ Psi.T, np.eye(len(Psi)), atol=1e-10)


@pytest.mark.parametrize("container", [np.array, sparse.csr_array, aslinearoperator])
@pytest.mark.parametrize("name", ["dct", "db2", "matrix"])
@pytest.mark.parametrize("shape", [(144,), (12, 12)])
def test_signals_come_back_through_a_basis(rng, container, name, shape):
    basis = rng.normal(size=(144, 170)) if name == "matrix" else name
    operator = make_basis(basis, shape).operator
    w = np.zeros((operator.shape[1], 2))
    w[[0, 5, 30]] = [[3, 1], [-2, 1], [1, 4]]
    signals, Phi = operator @ w, rng.normal(size=(50, 144))
    posterior = bayesian_pursuit(
        container(Phi), Phi @ signals, basis=basis, signal_shape=shape
    )
    assert_allclose(posterior.signal, signals.T.reshape(2, *shape), atol=1e-6)
    assert posterior.signal_std.shape == (2, *shape)


def test_two_dimensional_dct_is_scipys(rng):
    coef = rng.normal(size=(4, 6))
    assert_allclose(
        make_basis("dct", (4, 6)).operator @ coef.ravel(),
        fft.idctn(coef, norm="ortho").ravel(),
    )


@pytest.mark.parametrize("container", [sparse.csc_array, aslinearoperator])
@pytest.mark.parametrize("kind", [float, complex])
@pytest.mark.parametrize("shape", [(25, 50), (50, 12)])
@pytest.mark.parametrize("fit_intercept", [False, True])
def test_implicit_matrices_equal_dense_ones(rng, container, kind, shape, fit_intercept):
    Phi, g = naive.small_problem(0, *shape, kind)
    g[3] += 30
    options = {
        "fit_intercept": fit_intercept,
        "sample_weight": rng.integers(0, 3, len(g)),
    }
    dense, implicit = (bayesian_pursuit(A, g, **options) for A in (Phi, container(Phi)))
    for name in ("coef", "intercept", "coef_std", "outlier_probs"):
        assert_allclose(getattr(implicit, name), getattr(dense, name), atol=1e-7)
    assert_allclose(implicit.coef_interval(), dense.coef_interval(), atol=1e-6)


@pytest.mark.parametrize("n_spikes", [6, 26])
def test_fourier_sampling_with_outliers(rng, n_spikes):
    Phi = fft.fft(np.eye(256), norm="ortho")[rng.choice(256, 90, replace=False)]
    w = np.exp(2j * np.pi * rng.random(256)) * (rng.permutation(256) < n_spikes)
    g = Phi @ w + 1 - 2j + rng.normal(0, 0.005, (90, 2)) @ [1, 1j]
    g[:4] += 10j
    posterior = bayesian_pursuit(Phi, g, fit_intercept=True)
    assert nmse(w, posterior.coef, decibels=True) < -33
    assert posterior.intercept == pytest.approx(1 - 2j, abs=0.02)
    assert_array_equal(np.flatnonzero(posterior.outlier_probs > 0.5), range(4))
    # Rows this orthogonal cannot tell the noise from a background.
    total = posterior.noise_var + posterior.background_var.mean()
    assert total == pytest.approx(5e-5, rel=0.5)
    assert sorted(np.concatenate(posterior.credible_sets())) == w.nonzero()[0].tolist()


def test_real_matrix_with_a_complex_target(X, y):
    assert bayesian_pursuit(X, 1j * y).coef[0] == pytest.approx(3j, abs=0.03)


def test_pylops_operator(rng):
    n, rows = 4096, np.sort(rng.choice(4096, 300, replace=False))
    operator = pylops.Restriction(n, rows) @ pylops.signalprocessing.DCT(n)
    w = rng.uniform(1, 2, n) * (rng.permutation(n) < 12)
    posterior = bayesian_pursuit(operator, operator @ w + 0.002 * rng.normal(size=300))
    assert_array_equal(posterior.map_coef != 0, w != 0)


def test_an_operators_error_reaches_the_caller(X, y):
    operator, calls = aslinearoperator(X), iter(range(4))

    def breaks_later(columns):
        if next(calls, None) is None:
            raise OSError("the instrument is off")
        return X @ columns

    operator._matmat = breaks_later
    with pytest.raises(OSError, match="instrument"):
        bayesian_pursuit(operator, y)


@pytest.mark.parametrize("kind", [float, complex])
@pytest.mark.parametrize("n_sweeps", [0, "auto"])
def test_gram_input_equals_the_rows(kind, n_sweeps):
    X, y = naive.small_problem(0, 200, 15, kind)
    X[:, 4], targets = 0, np.c_[y, y[::-1]]
    sums = X.conj().T @ X, X.conj().T @ targets, np.linalg.norm(targets, axis=0) ** 2
    from_sums = bayesian_pursuit_gram(*sums, 200, n_sweeps=n_sweeps)
    from_rows = bayesian_pursuit(X, targets, robust=False, n_sweeps=n_sweeps)
    assert_allclose(from_sums.coef, from_rows.coef, atol=1e-7)
    assert_allclose(from_sums.coef_interval(), from_rows.coef_interval(), atol=1e-6)


def test_error_bars_survive_a_full_cache(rng, monkeypatch):
    X = rng.normal(size=(60, 900))
    y = X[:, :4].sum(axis=1) + rng.normal(size=60)
    options = {"n_sweeps": 500, "background_var": 0}
    roomy = bayesian_pursuit(X, y, lmax=8, **options).coef_interval()
    monkeypatch.setattr("sklearn_mvcbcs._workspace._CACHE_BYTES", 0)
    assert_allclose(
        bayesian_pursuit(X, y, lmax=8, **options).coef_interval(), roomy, atol=1e-7
    )


def test_verbose_shows_progress(X, y, capsys):
    bayesian_pursuit(X, np.c_[y, y, y], verbose=True)
    assert "3/3" in capsys.readouterr().err
