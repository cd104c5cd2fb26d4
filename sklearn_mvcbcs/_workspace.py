"""Allocating the engine's arrays, within a stated limit."""

import numpy as np

from ._design import Design
from ._engine import layout
from ._engine.layout import Array, Matrix, Spectrum, Store
from ._prior import Prior

MAX_WORKING_BYTES = 4 * 2**30
_FIRST_TREE_BYTES = 2**25
_CACHE_BYTES = 2**23
_LINE_BYTES = 64


def check_memory(n_bytes: float, purpose: str, remedy: str) -> None:
    """Refuse, before allocating, working memory past the limit."""
    if n_bytes > MAX_WORKING_BYTES:
        raise ValueError(
            f"{purpose} would need {n_bytes / 2**30:.3g} GiB of working memory, and "
            f"the limit is {MAX_WORKING_BYTES / 2**30:.0f} GiB. {remedy}"
        )


def first_capacity(design: Design, prior: Prior) -> int:
    """Return how many active features to make room for; it doubles when too few."""
    settings = prior.settings
    goes_to_lmax = settings.n_sweeps == 0 and not (
        settings.learn_noise or settings.learn_slab
    )
    level_bytes = settings.beam_width * design.n_features * design.dtype.itemsize
    affordable = min(max(_FIRST_TREE_BYTES // (level_bytes + 1), 16), 96)
    wanted = settings.max_active if goes_to_lmax else affordable + len(prior.forced)
    return max(int(min(wanted, settings.max_active)), 1)


def _aligned(n_rows: int, n_columns: int, dtype: np.dtype) -> Array:
    """Allocate from the start of a cache line, so that vector stores straddle none."""
    raw = np.empty(n_rows * n_columns * dtype.itemsize + _LINE_BYTES, np.uint8)
    return np.ndarray((n_rows, n_columns), dtype, raw, -raw.ctypes.data % _LINE_BYTES)


def make_matrix(
    columns: Array,
    n_features: int,
    n_slots: int,
    batch: int,
    handle: int,
    whitened: bool,
) -> Matrix:
    """Return a matrix with an empty cache."""
    state = np.zeros(1, layout.CACHE_STATE)
    state["handle"] = handle
    batch = min(batch, n_slots)
    return Matrix(
        state[0],
        columns,
        np.ones(columns.shape[1] if whitened else 0),
        np.empty((n_slots, n_features), columns.dtype),
        np.full(n_features, -1),
        np.full(n_slots, -1),
        np.zeros(batch, np.int64),
        np.empty((batch, columns.shape[1] if len(columns) else 0), columns.dtype),
    )


def cache_slots(design: Design, capacity: int) -> int:
    """Return how many Gram rows to keep."""
    affordable = _CACHE_BYTES // (design.n_features * design.dtype.itemsize + 1)
    return max(min(design.n_features, max(6 * capacity, affordable)), 1)


def make_work(
    design: Design,
    prior: Prior,
    spectrum: Spectrum,
    order: Array,
    robust: bool,
    plain: Matrix,
    whitened: Matrix,
    store: Store,
    capacity: int,
) -> layout.Work:
    """Allocate what fitting one target at a time needs."""
    settings, number = prior.settings, design.dtype
    n_features, n_rows, rank = design.n_features, design.n_rows, len(spectrum.values)
    n_slabs, width = len(prior.precision), settings.beam_width
    n_nodes, n_wild = 1 + capacity * width, n_rows if robust else 0
    check_memory(
        ((n_nodes + 4 * width + 12 * capacity) * n_features + 2 * capacity**2)
        * number.itemsize,
        f"A search with K={width} to a depth of {capacity} over {n_features} features",
        "Lower K or lmax.",
    )

    def numbers(*shape: int) -> Array:
        return np.empty(shape, number)

    def integers(length: int) -> Array:
        return np.empty(length, np.int64)

    with np.errstate(divide="ignore"):
        log_odds = np.log(prior.odds)
    model = layout.Model(
        settings,
        np.zeros(1, layout.STATE)[0],
        np.zeros(n_slabs, layout.dtypes(number).slab),
        prior.precision,
        prior.mean,
        prior.odds.copy(),  # Bands change it, and threads share the prior.
        log_odds,
        prior.forced,
        1j if number.kind == "c" else 0.0,
    )
    config = layout.Configuration(
        integers(capacity),
        integers(capacity),
        numbers(capacity, capacity),
        *numbers(2, capacity),
    )
    n_buffers = 2 * width if width > 1 else 1
    # Aligning takes time, so the arrays of the hottest loops share two blocks.
    rows = _aligned(2 + n_nodes + n_buffers, n_features, number)
    reals = _aligned(2 + n_buffers, n_features, np.dtype(float))
    overlap, scratch_row, tree_rows = rows[0], rows[1], rows[2:]
    slack, scratch_values, tree_slack = reals[0], reals[1], reals[2:]
    tree = layout.Tree(
        np.empty(n_nodes, layout.dtypes(number).node),
        tree_rows[:n_nodes],
        tree_slack,
        tree_rows[n_nodes:],
    )
    factor = layout.Factor(
        tree.rows,  # The search is over before the factor is used.
        numbers(capacity, capacity),
        numbers(capacity),
        integers(n_features),
        slack,
        overlap,
    )
    target = layout.Target(
        numbers(n_rows),
        numbers(n_rows),
        design.level,
        numbers(n_features),
        numbers(n_features),
        np.empty(n_features),
        numbers(rank),
        numbers(rank),
    )
    place = integers(len(order))
    place[order] = np.arange(len(order))
    outliers = layout.Outliers(
        numbers(n_wild),
        np.empty(n_wild),
        np.empty(n_wild),
        order,
        place,
        integers(n_wild),
        numbers(n_wild),
        np.zeros(n_wild),
        np.zeros(n_wild, number),
        integers(n_wild),
        numbers(n_wild // 3 if len(design.columns) else 0, n_features),
    )
    scratch = layout.Scratch(
        numbers(capacity),
        integers(capacity),
        np.arange(n_features),
        scratch_row,
        scratch_values,
        np.empty((n_slabs, n_features)),
    )
    tally = layout.Tally(
        np.empty((layout.N_BATCHES, n_features)),
        numbers(layout.N_BATCHES, n_features),
        numbers(n_features),
        numbers(n_features),
        *np.empty((3, n_features)),
    )
    parts = model, config, factor, target, outliers, spectrum, scratch, tree, tally
    return layout.Work(plain, whitened, *parts, store)


def make_results(
    design: Design, prior: Prior, n_targets: int, n_wild: int
) -> layout.Results:
    """Allocate the reports of some targets."""
    types = layout.dtypes(design.dtype)
    shape = (n_targets, design.n_features if prior.settings.n_sweeps else 0)
    return layout.Results(
        np.zeros(n_targets, types.summary),
        np.zeros((n_targets, len(prior.precision)), types.slab),
        np.empty(shape, design.dtype),
        np.empty(shape),
        np.empty(shape),
        np.zeros((n_targets, n_wild)),
    )


def make_store(design: Design, n_components: int, n_entries: int, rank: int) -> Store:
    """Allocate an empty store."""
    types = layout.dtypes(design.dtype)
    check_memory(
        n_entries * types.entry.itemsize + n_components * rank * design.dtype.itemsize,
        "Storing the posterior",
        "Lower K, lmax or n_sweeps, or fit fewer targets in one call.",
    )
    return Store(
        np.zeros(1, layout.STORE_STATE)[0],
        np.empty(n_components, types.component),
        np.empty(n_entries, types.entry),
        np.empty((n_components, rank), design.dtype),
    )


def resize_store(design: Design, store: Store, growth: int, rank: int) -> Store:
    """Return a larger store with the same contents."""
    used = store.state
    larger = make_store(
        design, growth * len(store.components), growth * len(store.entries), rank
    )
    larger.components[: used["n_components"]] = store.components[: used["n_components"]]
    larger.entries[: used["n_entries"]] = store.entries[: used["n_entries"]]
    if rank == store.pulls.shape[1]:
        larger.pulls[: used["n_components"]] = store.pulls[: used["n_components"]]
    return larger._replace(state=used)
