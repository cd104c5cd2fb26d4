"""Bases in which signals are sparse: the matrix Psi of ``signal = Psi @ w``."""

import math
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pywt
from scipy import fft
from scipy.sparse.linalg import LinearOperator, aslinearoperator
from sklearn.utils import check_scalar

from ._engine.layout import Array
from ._validation import check_matrix

__all__ = ["Basis", "make_basis"]


class Basis(NamedTuple):
    """A synthesis operator, and the shape of the signals that it makes."""

    #: Maps coefficients to a flattened signal; ``operator.H`` is its adjoint.
    operator: LinearOperator
    #: The signal's shape before it is flattened in C order.
    signal_shape: tuple[int, ...]


class _Transform(LinearOperator):
    def _rmatvec(self, column: Array) -> Array:
        return self._rmatmat(column.reshape(-1, 1))  # Older SciPy does not derive it.


class _Cosines(_Transform):
    """The orthonormal inverse DCT-II over all of a signal's axes."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__(float, (math.prod(shape),) * 2)
        self._signal_shape, self._axes = shape, tuple(range(1, len(shape) + 1))

    def _transform(self, transform: Any, columns: Array) -> Array:
        signals = columns.T.reshape(-1, *self._signal_shape)
        transformed = transform(signals, norm="ortho", axes=self._axes)
        return transformed.reshape(len(signals), -1).T

    def _matmat(self, columns: Array) -> Array:
        return self._transform(fft.idctn, columns)

    def _rmatmat(self, columns: Array) -> Array:
        return self._transform(fft.dctn, columns)


class _Wavelets(_Transform):
    """Periodic wavelets, on a grid that is extended until it halves evenly."""

    def __init__(self, name: str, shape: tuple[int, ...]) -> None:
        self._name, self._signal_shape = name, shape
        self._axes = tuple(range(1, len(shape) + 1))
        self._level = pywt.dwtn_max_level(shape, name)
        if self._level == 0:
            raise ValueError(
                f"A signal of shape {shape} is too short for the wavelet {name!r}."
            )
        self._grid = tuple(length + -length % 2**self._level for length in shape)
        self._inside = (slice(None), *map(slice, shape))
        # PyWavelets' places are for one signal; widen them to any number.
        coarse, *details = self._analyse(np.zeros((1, *self._grid)))[1]
        self._places = [(slice(None), *coarse[1:])] + [
            {key: (slice(None), *place[1:]) for key, place in level.items()}
            for level in details
        ]
        super().__init__(float, (math.prod(shape), math.prod(self._grid)))

    def _analyse(self, grids: Array) -> Any:
        # The adjoint reverses the synthesis filters; it need not be the inverse.
        adjoint = pywt.Wavelet(filter_bank=pywt.Wavelet(self._name).inverse_filter_bank)
        bands = pywt.wavedecn(grids, adjoint, "periodization", self._level, self._axes)
        return pywt.coeffs_to_array(bands, axes=self._axes)

    def _matmat(self, columns: Array) -> Array:
        bands = pywt.array_to_coeffs(columns.T.reshape(-1, *self._grid), self._places)
        grids = pywt.waverecn(bands, self._name, "periodization", self._axes)
        return grids[self._inside].reshape(len(grids), -1).T

    def _rmatmat(self, columns: Array) -> Array:
        grids = np.zeros(
            (columns.shape[1], *self._grid), np.result_type(columns, float)
        )
        grids[self._inside] = columns.T.reshape(-1, *self._signal_shape)
        return self._analyse(grids)[0].reshape(len(grids), -1).T


def make_basis(basis: Any, signal_shape: int | tuple[int, ...]) -> Basis:
    """Build the basis that `~sklearn_mvcbcs.bayesian_pursuit` uses.

    Parameters
    ----------
    basis : str, array-like, sparse matrix or LinearOperator
        ``"dct"``, the name of a discrete wavelet in PyWavelets, or Psi itself, with a
        row for each sample of the signal.
    signal_shape : int or tuple of int
        The shape of one signal. A named transform acts on all its axes. Wavelets are
        periodic and go to PyWavelets' deepest level; a length that does not halve so
        often is extended, which adds a few coefficients.

    Returns
    -------
    Basis
        The operator and the signal's shape.

    Examples
    --------
    >>> from sklearn_mvcbcs.bases import make_basis
    >>> make_basis("db4", (32, 32)).operator.shape
    (1024, 1024)
    """
    lengths = np.atleast_1d(signal_shape).tolist()
    shape = tuple(check_scalar(n, "signal_shape", Integral, min_val=1) for n in lengths)
    if not isinstance(basis, str):
        operator = aslinearoperator(check_matrix(basis, "basis"))
        if operator.shape[0] != math.prod(shape):
            raise ValueError(
                f"basis has {operator.shape[0]} rows, for signals of "
                f"{math.prod(shape)} samples."
            )
        return Basis(operator, shape)
    if basis == "dct":
        return Basis(_Cosines(shape), shape)
    if basis not in pywt.wavelist(kind="discrete"):
        raise ValueError(
            "basis must be 'dct', a name from pywt.wavelist(kind='discrete'), a matrix "
            f"or an operator, not {basis!r}."
        )
    return Basis(_Wavelets(basis, shape), shape)
