"""The engine's data: named tuples of arrays, and records of scalars.

N is the number of features, M of measurements, and ``capacity`` the most active
features that the arrays have room for.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Record = Any  # One element of a structured array; compiled code changes it in place.
Scalar = Any  # Real or complex, as the data are.

AUTO = -1  # The value of settings.n_sweeps that leaves the length to the chain.
N_BATCHES = 4  # A run is cut in this many parts to measure its Monte Carlo error.

# Why the engine handed control back.
FINISHED, NEEDS_CAPACITY, NEEDS_SPECTRUM, NEEDS_STORAGE = range(4)


def _record(**fields: Any) -> np.dtype[Any]:
    return np.dtype(list(fields.items()), align=True)


class Settings(NamedTuple):
    """What holds for a whole fit."""

    half: float  # The Gaussian density's exponent: 1/2 if real, 1 if complex.
    n_observations: float  # Less one for an intercept.
    noise_var: float
    background_var: float
    noise_floor: float  # The least noise variance, as a share of the target's energy.
    beam_width: int
    max_active: int
    n_sweeps: int
    max_stored: int  # Sampled configurations kept for each target.
    seed: np.uint64
    cauchy: bool
    learn_rate: bool
    learn_mean: bool
    learn_slab: bool
    learn_noise: bool
    learn_background: bool
    spectrum_allowed: bool
    spectrum_cheap: bool


STATE = _record(
    unit=float,  # What the target was divided by.
    energy=float,  # Of the cleaned target, less the intercept's part.
    peak_energy=float,  # Its largest since the correlations were computed afresh.
    whitened_energy=float,
    residual_energy=float,
    noise=float,  # This and the slabs' variances include the Cauchy scale.
    scale=float,  # The Cauchy scale.
    background=float,  # As a multiple of the noise variance.
    background_quantile=float,  # Of its prior; negative where there is none.
    visibility=float,  # The share of a shift's energy that a learned one leaves.
    whitened_for=float,  # The background that the whitened Gram rows hold for.
    rate=float,  # lambda1, when it is learned.
    n_bands=np.int64,  # Of neighbouring features, with a learned rate each.
    middling=float,  # Active features that its prior expects for a background's sake.
    outlier_rate=float,
    outlier_ratio=float,  # A typical outlier's variance over a row's own.
    outlier_penalty=float,  # The outliers' term in the quadratic form.
    outlier_dof=float,  # What they add to the number of observations.
    n_outliers=np.int64,
    n_copies=np.int64,  # Of rows of the matrix, in ``Outliers.copies``.
    n_outlier_draws=np.int64,  # In the running sums.
    size=np.int64,  # Active features.
    sweep=np.int64,
    n_close_swaps=np.int64,  # Accepted in this run.
    random=np.uint64,
    learn_noise=bool,  # The first search does, even where the settings do not.
    robust=bool,
    hard=bool,  # The target is not plainly sparse.
    whitening=bool,
    least_ridge=float,
    overflow=bool,  # The fit cannot go on: it lacks room, or it is unstable.
    unstable=bool,
)

CACHE_STATE = _record(handle=np.int64, cursor=np.int64, work=float)

STORE_STATE = _record(n_components=np.int64, n_entries=np.int64)


class Dtypes(NamedTuple):
    """The records that hold real or complex numbers."""

    node: np.dtype[Any]
    slab: np.dtype[Any]
    entry: np.dtype[Any]
    component: np.dtype[Any]
    summary: np.dtype[Any]


@cache
def dtypes(number: np.dtype[Any]) -> Dtypes:
    """Return the record types for data of type ``number``."""
    return Dtypes(
        node=_record(
            parent=np.int64,
            feature=np.int64,
            slab=np.int64,
            key=np.uint64,  # XOR of its features' hashes.
            slack=float,  # This and the next are its feature's, as a candidate.
            overlap=number,
            misfit=float,  # Q, the quadratic form of eq. 5.
            log_weight=float,  # The other terms of eq. 5.
            score=float,
        ),
        slab=_record(
            weight=float, variance=float, mean=number, count=float, scatter=float
        ),
        entry=_record(feature=np.int32, slab=np.int32, ridge=float, mean=number),
        component=_record(
            first=np.int64,  # Its entries are first to first + length.
            length=np.int64,
            weight=float,
            score=float,
            scale=float,  # Squared scale of its Student t.
            dof=float,
            background=float,
            level=number,  # The target's coordinate along the intercept.
        ),
        summary=_record(
            first=np.int64,  # Its components are first to first + length.
            length=np.int64,
            n_sweeps=np.int64,
            rate=float,
            noise=float,
            scale=float,
            background=float,
            mc_error=float,
            level=number,
        ),
    )


class Matrix(NamedTuple):
    """A measurement matrix, with a cache of the rows of its Gram matrix."""

    state: Record
    columns: Array  # (N, M), or (0, M) where only Python can apply the matrix.
    row_weights: Array  # (M,), or empty for ones.
    cache: Array  # (n_slots, N)
    slot: Array  # (N,): where a feature's row is in the cache, or -1.
    owner: Array  # (n_slots,): the reverse.
    wanted: Array  # (batch,): features to fetch together.
    gathered: Array  # (batch, M)


class Model(NamedTuple):
    """The prior, and the current values of its hyperparameters."""

    settings: Settings
    state: Record
    slabs: Array  # (n_slabs,) records, whose variance and mean scale the arrays below.
    precision: Array  # (n_slabs, N)
    mean: Array  # (n_slabs, N)
    odds: Array  # (N,): prior odds of being active, over those of a learned rate.
    log_odds: Array
    forced: Array  # Features that are always active.
    imaginary: Scalar  # 1j, or 0.0 for real data.


class Configuration(NamedTuple):
    """The active features, and their coefficients' distribution."""

    features: Array  # (capacity,)
    slabs: Array  # (capacity,)
    cholesky: Array  # (capacity, capacity)
    mean: Array  # (capacity,)
    coef: Array  # (capacity,): a draw, or the mean.


class Targets(NamedTuple):
    """The targets to fit: weighted, and each divided by its unit."""

    values: Array  # (n, M)
    correlations: Array  # (n, N); left for each chunk to find if there are rows.
    units: Array  # (n,)
    energies: Array  # (n,): less the intercept's part.
    counts: Array  # (n, M), as in Outliers; (n, 0) unless outliers are sought.


class Target(NamedTuple):
    """One vector of measurements, as the features see it."""

    cleaned: Array  # (M,): with the outliers' shifts taken off.
    residual: Array  # (M,)
    level: Array  # (M,): the intercept's unit column, or zeros.
    correlations: Array  # (N,): of the columns with the cleaned target.
    overlap: Array  # (N,): the same after whitening.
    diagonal: Array  # (N,): of the whitened Gram matrix.
    rotated: Array  # (rank,): the cleaned target in the spectrum's basis.
    rotated_residual: Array  # (rank,)


class Outliers(NamedTuple):
    """Which measurements are wild, and by how much."""

    observed: Array  # (M,)
    ratio: Array  # (M,): a shift's variance over a row's own; 0 for a clean row.
    counts: Array  # (M,): observations that a row stands for; 0 if it cannot be wild.
    order: Array  # (M,): a visiting order that does not depend on the caller's.
    place: Array  # (M,): each row's place in that order.
    changed: Array  # (M,): rows whose shift has just changed.
    change: Array  # (M,)
    probs: Array  # (M,): running sum.
    average: Array  # (M,): running sum of the cleaned target.
    slot: Array  # Each row's place in ``copies``, or -1.
    copies: Array


class Spectrum(NamedTuple):
    """Eigenvectors U and eigenvalues of Phi D Phi', where D shapes the background."""

    values: Array  # (rank,)
    spread: Array  # (N,): D
    columns: Array  # (N, rank): Phi' U
    directions: Array  # (M, rank): U; without rows unless outliers are sought.
    dual: Array  # (rank, rank): the inverse of U' Phi Phi' U.


class Factor(NamedTuple):
    """The fast form of one configuration, where L L' = G_SS + ridge."""

    rows: Array  # (capacity, N): B = inverse(L) G_S:
    inverse: Array  # (capacity, capacity): inverse(L)
    solution: Array  # (capacity,): c
    position: Array  # (N,): a feature's place among the active, or -1.
    slack: Array  # (N,): each column's squared norm outside the active ones.
    overlap: Array  # (N,): each column's product with the residual.


class Scratch(NamedTuple):
    """Working arrays that hold nothing between calls."""

    weights: Array  # (capacity,)
    path: Array  # (capacity,) integers
    counting: Array  # 0, 1, 2, ...; never changed.
    row: Array  # (N,)
    values: Array  # (N,) reals
    odds: Array  # (n_slabs, N) reals


class Tree(NamedTuple):
    """The beam of section 3.2. Node 0 is the root; each level has K more."""

    nodes: Array  # (1 + capacity K,) records
    rows: Array  # (1 + capacity K, N): the row that each node adds to B.
    slack: Array  # (2 K, N): for this level and the last.
    overlap: Array  # (2 K, N)


class Tally(NamedTuple):
    """Sums over the sweeps of a run."""

    inclusion: Array  # (N_BATCHES, N)
    coef: Array  # (N_BATCHES, N)
    origin: Array  # (N,): moments are taken about this, to keep their digits.
    first_moment: Array  # (N,)
    second_moment: Array  # (N,)
    chances: Array  # (N,): working space, as is the next.
    totals: Array


class Store(NamedTuple):
    """Posteriors as mixtures, with a component for each configuration."""

    state: Record
    components: Array
    entries: Array  # One for each active feature of each component.
    pulls: Array  # (n_components, rank): the background's mean is D Phi' U pull.


class Results(NamedTuple):
    """What is reported for each target. Only sampling fills the (n, N) arrays."""

    summaries: Array  # (n,) records
    slabs: Array  # (n, n_slabs) records
    coef: Array
    variance: Array
    inclusion: Array
    outlier_probs: Array  # (n, M), or (n, 0) unless outliers are sought.


class Work(NamedTuple):
    """All that fitting one target needs."""

    plain: Matrix
    whitened: Matrix  # U' Phi, with weights for the background.
    model: Model
    config: Configuration
    factor: Factor
    target: Target
    outliers: Outliers
    spectrum: Spectrum
    scratch: Scratch
    tree: Tree
    tally: Tally
    store: Store
