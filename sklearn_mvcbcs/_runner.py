"""Running the engine on chunks of targets, and giving it what it asks for."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from sklearn.utils.parallel import Parallel, delayed

from . import _workspace
from ._chunk import Chunk, Whitening
from ._design import Design
from ._design.spectrum import find_spectrum, no_spectrum
from ._engine import layout, matrix
from ._engine.driver import fit_targets
from ._engine.layout import Array, Matrix, Results, Spectrum, Store, Targets
from ._groups import free_groups
from ._hidden import hidden_by_background
from ._measurements import Measurements
from ._misfit import withdraw_misfit
from ._prior import Prior

_LARGEST_SHARED_GRAM = 4096
_ROWS_PER_TARGET = 64  # Gram rows that one target can be expected to visit.
_CHUNKS = 8
_CANDIDATES_PER_CHUNK = 2**22  # The search scores these in about ten milliseconds.
# In one chunk: targets that are sampled, or else targets times K.
_MOST_SAMPLED, _MOST_PATHS = 32, 1280
# The fit that follows the freeing of one group can strand another.
_REVISIONS = (free_groups, 3), (withdraw_misfit, 1)


def _writable(value: Any) -> Any:
    """Copy what another process sent read-only, which the engine is not built for."""
    if isinstance(value, np.ndarray):
        return value if value.flags.writeable else np.array(value)
    if isinstance(value, Targets | Spectrum | Prior):
        return type(value)(*map(_writable, value))
    return value


def _some(targets: Targets, part: slice) -> Targets:
    return Targets(*(array[part] for array in targets))


class _Job:
    """What the chunks of one fit share."""

    def __init__(self, measurements: Measurements, prior: Prior) -> None:
        self.design: Design = measurements.design
        self.order, self.prior = measurements.order, prior
        self.robust = measurements.targets.counts.size > 0
        self.spectrum = no_spectrum(self.design)
        self.cancelled = False
        n_targets, n_features = len(measurements.offsets), self.design.n_features
        worth_sharing = n_targets > 1 and n_features <= min(
            _LARGEST_SHARED_GRAM, n_targets * _ROWS_PER_TARGET
        )
        self.gram = None
        if n_features and (worth_sharing or self.design.n_rows == 0):
            self.gram = np.ascontiguousarray(self.design.gram())
        if prior.settings.background_var > 0:
            self.find_spectrum()

    def __setstate__(self, state: dict[str, Any]) -> None:
        for attributes in (state, vars(state["design"])):
            attributes.update(
                {name: _writable(value) for name, value in attributes.items()}
            )
        vars(self).update(state)

    def find_spectrum(self) -> None:
        if len(self.spectrum.values) == 0:
            n_rows, n_features = self.design.n_rows, self.design.n_features
            if len(self.design.columns) == 0:
                _workspace.check_memory(
                    3 * n_rows * n_features * self.design.dtype.itemsize,
                    "A background on a sparse matrix or an operator",
                    "Set background_var to 0 or None.",
                )
            self.spectrum = find_spectrum(self.design, self.prior.spread, self.robust)

    def run(self, part: slice, targets: Targets) -> Chunk:
        """Fit some targets, and again if the wrong rows were taken for outliers."""
        values, correlations, units, energies, counts = _writable(targets)
        if self.design.n_rows:
            correlations = self.design.correlate(values)
        targets = Targets(values, correlations, units, energies, counts.copy())
        run = _Run(self)
        chunk = run.fit(part, targets, self.prior)
        ones = np.ones(len(units)), np.ones(self.design.n_features)
        for revise, n_tries in _REVISIONS if self.robust else ():
            for _ in range(n_tries):
                probs, coefs = chunk.results.outlier_probs, partial(chunk.coef, *ones)
                if not revise(self.design, targets, probs, coefs):
                    break
                chunk = run.fit(part, targets, self.prior)
        if self.prior.settings.learn_background:
            self._select_without_background(run, chunk, targets)
        return chunk

    def _select_without_background(
        self, run: _Run, chunk: Chunk, targets: Targets
    ) -> None:
        for index in hidden_by_background(chunk):
            alone, prior = slice(index, index + 1), self.prior.without_background()
            sparse = run.fit(alone, _some(targets, alone), prior)
            chunk.sparse_fits[index] = sparse
            chunk.results.inclusion[index] = sparse.results.inclusion[0]
            errors = chunk.results.summaries["mc_error"]
            errors[index] = sparse.results.summaries["mc_error"][0]


class _Run:
    """One thread's dealings with the engine."""

    work: layout.Work

    def __init__(self, job: _Job) -> None:
        self.job, self.design = job, job.design
        self.capacity = _workspace.first_capacity(self.design, job.prior)
        self.plain = self._matrix(self.design.columns, whitened=False)

    def __call__(self, request: int, first: int, end: int) -> None:
        """Apply a matrix that the engine cannot. Python handles signals meanwhile."""
        design, work, part = self.design, self.work, slice(first, end)
        if self.job.cancelled:
            raise KeyboardInterrupt
        if request == matrix.GRAM_ROWS:
            features = work.plain.wanted[part]
            work.plain.cache[work.plain.slot[features]] = design.gram_rows(features)
        elif request == matrix.SUBTRACT_FIT:
            features, coef = work.config.features[part], work.config.coef[part]
            work.target.residual[:] -= design.combine(features, coef)
        elif request == matrix.CORRELATE_CHANGE:
            change = np.zeros((1, design.n_rows), design.dtype)
            change[0, work.outliers.changed[part]] = work.outliers.change[part]
            work.target.correlations[:] += design.correlate(change)[0]

    def _matrix(self, columns: Array, whitened: bool) -> Matrix:
        design, shared = self.design, None if whitened else self.job.gram
        unused = shared is not None or (whitened and len(columns) == 0)
        n_slots = 1 if unused else _workspace.cache_slots(design, self.capacity)
        batch = 32 if whitened else design.batch
        made = _workspace.make_matrix(
            columns, design.n_features, n_slots, batch, id(self), whitened
        )
        if shared is None:
            return made
        return made._replace(cache=shared, slot=np.arange(len(shared)))

    def fit(self, part: slice, targets: Targets, prior: Prior) -> Chunk:
        """Call the engine until it has finished, each time with what it lacked."""
        job, design = self.job, self.design
        settings, n_targets = prior.settings, len(targets.units)
        results = _workspace.make_results(
            design, prior, n_targets, targets.counts.shape[1]
        )
        n_components = settings.max_stored + 1 + n_targets * settings.beam_width * 8
        n_entries = n_components * self.capacity
        store = _workspace.make_store(design, n_components, n_entries, 0)
        done = 0
        while True:
            spectrum = job.spectrum
            rank = len(spectrum.values)
            if rank != store.pulls.shape[1]:
                store = _workspace.resize_store(design, store, 1, rank)
            whitened = self._matrix(spectrum.columns, whitened=True)
            self.work = _workspace.make_work(
                design,
                prior,
                spectrum,
                job.order,
                job.robust,
                self.plain,
                whitened,
                store,
                self.capacity,
            )
            done, status = fit_targets(self.work, targets, results, done)
            del self.work, whitened
            if status == layout.FINISHED:
                return self._keep(part, results, store, spectrum)
            if status == layout.NEEDS_SPECTRUM:
                job.find_spectrum()
            elif status == layout.NEEDS_STORAGE:
                store = _workspace.resize_store(design, store, 3, rank)
            else:
                self.capacity = int(min(2 * self.capacity, settings.max_active))
                if _workspace.cache_slots(design, self.capacity) > len(
                    self.plain.cache
                ):
                    self.plain = self._matrix(design.columns, whitened=False)

    def _keep(
        self, part: slice, results: Results, store: Store, spectrum: Spectrum
    ) -> Chunk:
        """Keep what was stored, and as little of the matrix as error bars need."""
        components = store.components[: store.state["n_components"]].copy()
        entries = store.entries[: store.state["n_entries"]].copy()
        features, gram = np.empty(0, np.intp), self.job.gram
        if gram is not None:
            features = np.arange(len(gram))
        elif len(spectrum.values):
            gram = np.empty((0, 0))
        else:
            features = np.bincount(entries["feature"]).nonzero()[0]
            slots = self.plain.slot[features]
            gram = self.plain.cache.take(
                slots[:, None] * self.design.n_features + features
            )
            for place in (slots < 0).nonzero()[0]:
                gram[place] = self.design.gram_rows(features[place, None])[0, features]
        pulls = store.pulls[components["background"].nonzero()]
        kept = Whitening(spectrum.values, spectrum.spread, spectrum.columns)
        return Chunk(
            part, results, components, entries, pulls, kept, features, gram, {}
        )


def _chunk_size(n_targets: int, n_features: int, settings: layout.Settings) -> int:
    """Return enough targets to repay a chunk's fixed cost, but leave some to share."""
    if settings.n_sweeps:
        return min(math.ceil(n_targets / _CHUNKS), _MOST_SAMPLED)
    n_candidates = n_targets * n_features * settings.beam_width * settings.max_active
    n_chunks = min(1 + n_candidates // _CANDIDATES_PER_CHUNK, _CHUNKS)
    return math.ceil(min(n_targets / n_chunks, _MOST_PATHS / settings.beam_width))


def _split(n_targets: int, size: int) -> list[slice]:
    """Cut the targets into chunks. Short ones at the end let workers finish as one."""
    edges = [*range(0, n_targets, size), n_targets]
    if len(edges) > _CHUNKS:
        last = n_targets - edges[-2]
        edges += [n_targets - last // 2, n_targets - last // 4]
    return [slice(*ends) for ends in pairwise(sorted(set(edges)))]


def run(
    measurements: Measurements, prior: Prior, n_jobs: int | None
) -> Iterator[Chunk]:
    """Fit all targets. Neither the chunks nor the results depend on ``n_jobs``."""
    job, targets = _Job(measurements, prior), measurements.targets
    n_targets, step = len(targets.units), 1
    if job.gram is not None:
        step = _chunk_size(n_targets, len(job.gram), prior.settings)
    tasks = [(part, _some(targets, part)) for part in _split(n_targets, step)]
    if len(tasks) == 1 or effective_n_jobs(n_jobs) == 1:
        finished = (job.run(*task) for task in tasks)  # Spares joblib's fixed cost.
    else:
        parallel = Parallel(n_jobs, prefer="threads", return_as="generator")
        finished = parallel(delayed(job.run)(*task) for task in tasks)
    try:
        yield from finished
    finally:
        # Only the main thread hears Ctrl-C; this tells the others.
        job.cancelled = True
