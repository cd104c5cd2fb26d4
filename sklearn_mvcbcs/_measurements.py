"""From the user's rows to the engine's: weights, repeated rows, units and order."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, aslinearoperator

from ._design import DenseDesign, Design, GramDesign, OperatorDesign, SparseDesign
from ._engine.layout import Array, Targets
from ._misfit import starting_counts
from ._parameters import Parameters
from ._prior import excluded_features
from ._repeats import count_observations


class Measurements(NamedTuple):
    """Targets that share a design, ready for the engine."""

    design: Design
    targets: Targets
    offsets: Array  # (n_targets,): what was subtracted before scaling.
    n_observations: float
    order: Array  # The design's rows, in an order that depends only on their values.
    source: Array  # For each of the user's rows: its row in the design, or -1.


def _take_rows(matrix: Any, rows: Array) -> Any:
    if isinstance(matrix, LinearOperator):
        selection = sparse.eye_array(matrix.shape[0], format="csr")[rows]
        return aslinearoperator(selection) @ matrix
    return sparse.csr_array(matrix)[rows] if sparse.issparse(matrix) else matrix[rows]


def _make_design(
    matrix: Any, weights: Array, parameters: Parameters, dtype: Any
) -> Design:
    implicit = SparseDesign if sparse.issparse(matrix) else OperatorDesign
    kind = DenseDesign if isinstance(matrix, np.ndarray) else implicit
    excluded = excluded_features(parameters, matrix.shape[1])
    with np.errstate(invalid="ignore", over="ignore"):
        design = kind(matrix, weights, parameters.fit_intercept, dtype, excluded)
    if not np.isfinite(design.scaling.norms).all():
        raise ValueError(
            "Input X (Phi) contains NaN, infinity, or values so large that a column's "
            "sum overflows. Impute or drop missing values first."
        )
    return design


@lru_cache(maxsize=4)
def _probes(n_features: int) -> Array:
    return np.random.default_rng(0).standard_normal((2, n_features))


def _sort_rows(design: Design) -> tuple[Array, Array]:
    """Order the rows by their values, and mark each that differs from the one before.

    Two random projections stand for a row. Taken after standardising, they have no
    units, and they work alike for dense, sparse and matrix-free input.
    """
    keys = design.apply(_probes(design.n_features)).real / design.roots
    order = keys[0].argsort()
    keys = keys.take(order, axis=1)
    gaps = np.abs(keys[:, 1:] - keys[:, :-1])
    typical = np.sqrt(design.n_features / design.roots.dot(design.roots))
    return order, gaps[0] + gaps[1] > 1e-12 * typical


def _count_indicators(design: Design) -> int:
    """Return the number of columns if the first few take two values each, or else 0."""
    columns = design.take(np.arange(min(design.n_features, 8))).real / design.roots
    low, high = columns.min(axis=1, keepdims=True), columns.max(axis=1, keepdims=True)
    inside = np.minimum(columns - low, high - columns) > 1e-6 * (high - low)
    return 0 if inside.any() else design.n_features


def _scaled_weights(weights: Array, total: float, parameters: Parameters) -> Array:
    """Weights are relative, unless a given noise variance makes them absolute."""
    if parameters.noise_var is not None:
        return weights
    weights = weights / weights.max()
    return weights * (total / weights.sum())


def _measure(
    design: Design,
    values: Array,
    counts: Array,
    order: Array,
    source: Array,
    parameters: Parameters,
) -> Measurements:
    """Standardise the targets, given as the rows of ``values``."""
    middle = design.n_rows // 2
    offsets = np.zeros(len(values), design.dtype)
    if parameters.fit_intercept:
        # A wild value would drag a mean, and drown the digits of all the others.
        offsets += np.partition(values, middle, axis=1)[:, middle]
    scaled = np.subtract(values, offsets[:, None], order="C")
    scaled *= design.roots
    units = np.abs(scaled).max(axis=1)
    units[units < 1e-300] = 1.0
    scaled /= units[:, None]
    centred = scaled
    if parameters.fit_intercept:
        centred = scaled - (scaled @ design.level)[:, None] * design.level
    energies = np.vecdot(centred, centred).real.copy()
    may_be_wild = np.empty((len(values), 0))
    if parameters.robust:
        may_be_wild = starting_counts(values, counts)
    targets = Targets(scaled, np.empty((len(units), 0)), units, energies, may_be_wild)
    n_observations = float(counts.sum()) - parameters.fit_intercept
    return Measurements(design, targets, offsets, n_observations, order, source)


def _merge_repeats(
    matrix: Any,
    target: Array,
    weights: Array,
    groups: Array,
    n_indicators: int,
    source: Array,
    parameters: Parameters,
) -> Measurements:
    """Merge identical rows; ``groups`` numbers the distinct rows of the matrix."""
    order = np.lexsort((target, groups))
    same_group = np.diff(groups[order]) == 0
    is_new = np.r_[True, ~same_group | (target[order][1:] != target[order][:-1])]
    merged = np.empty_like(order)
    merged[order] = is_new.cumsum() - 1
    summed, copies = np.bincount(merged, weights), np.bincount(merged).astype(float)
    rows, whole = order[is_new], (weights == weights.round()).all()
    counts = count_observations(
        groups[rows], target[rows], copies, summed if whole else copies, n_indicators
    )
    summed = _scaled_weights(summed, counts.sum(), parameters)
    design = _make_design(_take_rows(matrix, rows), summed, parameters, target.dtype)
    source = np.where(source < 0, -1, merged[source])
    values = target[None, rows]
    return _measure(design, values, counts, np.arange(len(rows)), source, parameters)


def from_rows(
    matrix: Any, targets: Array, weights: Array, parameters: Parameters
) -> Iterator[Measurements]:
    """Prepare targets, given as rows: together, or singly if matrix rows repeat."""
    dtype = np.result_type(matrix.dtype, targets.dtype)
    dtype = np.dtype(complex if dtype.kind == "c" else float)
    targets, source = targets.astype(dtype, copy=False), np.arange(len(weights))
    if not weights.all():
        kept = weights.nonzero()[0]
        source = np.where(weights > 0, (weights > 0).cumsum() - 1, -1)
        matrix = _take_rows(matrix, kept)
        targets = targets[:, kept]
        weights = weights[kept]
    scaled = _scaled_weights(weights, len(weights), parameters)
    design = _make_design(matrix, scaled, parameters, dtype)
    order, differs = _sort_rows(design)
    if differs.all():
        yield _measure(design, targets, np.ones(len(order)), order, source, parameters)
        return
    n_indicators = _count_indicators(design)
    del design
    groups = np.empty_like(order)
    groups[order] = np.r_[0, differs.cumsum()]
    for target in targets:
        yield _merge_repeats(
            matrix, target, weights, groups, n_indicators, source, parameters
        )


def from_gram(
    design: GramDesign, correlations: Array, energies: Array, n_observations: int
) -> Measurements:
    """Prepare targets that are known by their products, one target to a row."""
    units = np.sqrt(np.where(energies > 0, energies, 1.0))
    scaled = (
        correlations[:, design.scaling.live] / design.scaling.norms / units[:, None]
    )
    no_rows, none = np.empty((len(units), 0)), np.empty(0, np.intp)
    targets = Targets(
        no_rows.astype(design.dtype),
        np.ascontiguousarray(scaled),
        units,
        energies / units**2,
        no_rows,
    )
    offsets = np.zeros(len(units), design.dtype)
    return Measurements(design, targets, offsets, float(n_observations), none, none)
