"""The engine's arrays against NumPy's."""

from typing import NamedTuple

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sklearn_mvcbcs._engine.compiler import compiled, entry_point
from sklearn_mvcbcs._engine.reference import refer_to


class Pair(NamedTuple):
    matrix: np.ndarray
    out: np.ndarray


@compiled
def copy_rows(pair, start, stop):
    rows = pair.matrix[start:stop]
    for i in range(len(rows)):
        row = rows[i][start:]
        for j in range(len(row)):
            pair.out[i, j] = row[j]
    return len(rows), rows.shape[1], rows.size, len(pair.matrix[:stop])


@compiled
def read(pair, i, j):
    return pair.matrix[i, j]


@entry_point
def copy_spans(pair, start, stop):
    return copy_rows(refer_to(pair), start, stop)


@entry_point
def read_span(pair, i, j):
    return read(refer_to(pair), i, j)


@pytest.mark.parametrize("dtype", ["f8", "c16", "i4,f8"])
@given(*[st.integers(0, 6)] * 4)
def test_spans_index_and_slice_as_arrays_do(dtype, n_rows, n_columns, start, stop):
    matrix = np.arange(1, 1 + n_rows * n_columns).reshape(n_rows, n_columns)
    ours, theirs = (
        Pair(matrix.astype(dtype), np.zeros(matrix.shape, dtype)) for _ in range(2)
    )
    assert copy_spans(ours, start, stop) == copy_rows(theirs, start, stop)
    assert (ours.out == theirs.out).all()


def test_an_array_with_strides_is_refused():
    with pytest.raises(TypeError, match="C-contiguous"):
        read_span(Pair(np.ones((3, 2)).T, np.ones((3, 2))), 0, 0)


@pytest.mark.skipif(not numba.config.BOUNDSCHECK, reason="Needs bounds checking.")
@pytest.mark.parametrize("place", [(-1, 0), (0, -1), (3, 0), (0, 2)])
def test_bounds_checking_covers_spans(place):
    pair = Pair(np.ones((3, 2)), np.ones((3, 2)))
    with pytest.raises(IndexError):
        read_span(pair, *place)
    with pytest.raises(IndexError):
        copy_spans(pair, -1, 2)
