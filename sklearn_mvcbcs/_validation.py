"""Checks on the arrays that users pass."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, aslinearoperator
from sklearn.utils import assert_all_finite, check_array

from ._engine.layout import Array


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
        array = (
            data  # Nothing to convert, and `check_array` takes as long as a small fit.
        )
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


def column_names(table: Any) -> list[str] | None:
    """Return a table's column names, if they are all text."""
    names = list(getattr(table, "columns", ()))
    return names if names and all(isinstance(name, str) for name in names) else None
