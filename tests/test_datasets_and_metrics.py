import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from sklearn_mvcbcs.datasets import make_compressed_sensing, sample_sub_gaussian_scale
from sklearn_mvcbcs.metrics import nmse, sparsity_ratio


@pytest.mark.parametrize("alpha", [0.05, 0.5, 1, 1.5, 1.99, 2])
def test_scale_has_the_laplace_transform_of_definition_1(alpha):
    scales, s = sample_sub_gaussian_scale(alpha, 100_000, 0), np.array([0.3, 1, 3])
    assert_allclose(
        np.exp(-np.outer(s, scales)).mean(axis=1),
        np.exp(-(s ** (alpha / 2))),
        atol=0.006,
    )


def test_independent_noise_at_alpha_1_is_cauchy_with_half_the_variance():
    Phi, g, w = make_compressed_sensing(
        20_000, 2, 1, snr_db=0, alpha=1, scale="independent", random_state=0
    )
    assert (
        stats.kstest(g - Phi @ w, stats.cauchy(scale=np.sqrt(0.5 / 20_000)).cdf).pvalue
        > 0.01
    )


@pytest.mark.parametrize(("scale", "tied"), [("shared", True), ("separate", False)])
def test_only_a_shared_scale_fixes_the_snr(scale, tied):
    ratios = []
    for seed in range(8):
        Phi, g, w = make_compressed_sensing(
            600, 600, 600, snr_db=10, alpha=1, scale=scale, random_state=seed
        )
        assert_allclose(np.linalg.norm(Phi, axis=0), 1)
        ratios.append(w @ w / np.sum((g - Phi @ w) ** 2))
    assert np.allclose(ratios, 10, rtol=0.3) == tied


def test_nmse_averages_before_the_logarithm():
    assert nmse([[1, 0], [0, 2j]], [[1, 0], [0, 0]], decibels=True) == pytest.approx(
        -3.0103
    )


def test_sparsity_ratio_is_eq_14():
    assert sparsity_ratio([[1, 0, 0, 0], [0, 1, 1, 0]], 12) == 1.5 * 2 / 12


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nmse([0, 0], [1, 1]), "all zero"),
        (lambda: nmse([1, 0], [1]), "one shape"),
        (lambda: nmse([1], [np.nan]), "NaN"),
        (lambda: sparsity_ratio([1, 0], 5), "two axes"),
        (lambda: make_compressed_sensing(alpha=2.1), "alpha"),
        (lambda: make_compressed_sensing(n_nonzero=401), "n_nonzero"),
        (lambda: make_compressed_sensing(scale="joint"), "scale"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
