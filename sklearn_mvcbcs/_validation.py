"""Checks on the arrays that users pass."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, aslinearoperator
from sklearn.utils import assert_all_finite, check_array

from ._engine.layout import Array

_BAND = 32  # Columns of a Gram matrix that are checked together, in the cache.


def is_complex(data: Any) -> bool:
    """Say whether an array, sparse matrix, table or list holds complex numbers."""
    if hasattr(data, "columns"):
        return any(
            getattr(dtype, "kind", "") == "c" for dtype in getattr(data, "dtypes", ())
        )
    dtype = data.dtype if hasattr(data, "dtype") else np.asarray(data).dtype
    return getattr(dtype, "kind", "") == "c"


def check_numbers(data: Any, name: str, finite: bool = True, **options: Any) -> Any:
    """Do as `check_array` does, but let complex numbers through."""
    if np.ma.is_masked(data):
        raise ValueError(
            f"{name} has masked values. Fill them or drop their rows first."
        )
    if (
        type(data) is np.ndarray
        and data.dtype.kind in "fc"
        and data.size
        and data.ndim in (2, 1 + options.get("ensure_2d", True))
    ):
        # Nothing to convert, and `check_array` takes as long as a small fit.
        array = data
    elif is_complex(data):
        array = data if sparse.issparse(data) else np.asarray(data, complex)
        check_array(array.real, input_name=name, ensure_all_finite=False, **options)
    else:
        array = check_array(
            data, input_name=name, dtype=float, ensure_all_finite=False, **options
        )
    if (
        finite
        and not np.isfinite(array.data if sparse.issparse(array) else array).all()
    ):
        assert_all_finite(array, input_name=name)
    return array


def check_matrix(matrix: Any, name: str, finite: bool = True) -> Any:
    """Return a dense array, a sparse matrix or a SciPy operator."""
    if isinstance(matrix, LinearOperator) or hasattr(matrix, "matvec"):
        operator = aslinearoperator(matrix)
        try:
            operator.rmatvec(np.zeros(operator.shape[0]))
        except NotImplementedError as error:
            raise TypeError(
                f"The operator {name} needs its adjoint, rmatvec."
            ) from error
        return operator
    return check_numbers(matrix, name, finite, accept_sparse=("csr", "csc"))


def check_targets(targets: Any, name: str, n_rows: int) -> Array:
    """Return one target, or a column for each."""
    array = check_numbers(targets, name, ensure_2d=False)
    if len(array) != n_rows:
        raise ValueError(
            "Found input variables with inconsistent numbers of samples: the matrix "
            f"has {n_rows} rows, and {name} has {len(array)}."
        )
    return array


def check_weights(sample_weight: Any, n_rows: int) -> Array:
    """Return one weight for each row."""
    if sample_weight is None:
        return np.ones(n_rows)
    if np.isscalar(sample_weight):
        sample_weight = np.full(n_rows, sample_weight)
    weights = check_array(
        sample_weight,
        ensure_2d=False,
        dtype=float,
        ensure_non_negative=True,
        input_name="sample_weight",
    )
    if weights.shape != (n_rows,):
        raise ValueError(
            f"sample_weight.shape == {weights.shape}, expected {(n_rows,)}."
        )
    if not weights.any():
        raise ValueError(
            "sample_weight is zero for every row; some weight must be non-zero."
        )
    return weights


def check_products(gram: Array, correlations: Array, energies: Array) -> None:
    """Refuse products that no data could have given."""
    if gram.shape[0] != gram.shape[1]:
        raise ValueError(f"Gram must be square, not of shape {gram.shape}.")
    if energies.shape != correlations.shape[:1]:
        raise ValueError("yy must hold one sum of squares for each column of Xy.")
    if energies.min() < 0 or gram.diagonal().real.min() < 0:
        raise ValueError(
            "yy and the diagonal of Gram are sums of squares, so not negative."
        )
    norms = np.sqrt(gram.diagonal().real)
    for first in range(0, len(gram), _BAND):
        rows, rest = slice(first, first + _BAND), slice(first, None)
        band, bound = gram[rest, rows], np.outer(norms[rest], norms[rows])
        asymmetry = np.abs(band - gram[rows, rest].conj().T)
        if (asymmetry > 1e-5 * bound).any() or (np.abs(band) > 1.001 * bound).any():
            raise ValueError(
                "Gram must be symmetric and positive semi-definite, as X'X is."
            )
    if (np.abs(correlations) > 1.001 * np.outer(np.sqrt(energies), norms)).any():
        raise ValueError(
            "Xy is too large for Gram and yy to have come from the same data."
        )


def column_names(table: Any) -> list[str] | None:
    """Return a table's column names, if they are all text."""
    names = list(getattr(table, "columns", ()))
    return names if names and all(isinstance(name, str) for name in names) else None
