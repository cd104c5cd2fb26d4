"""Writing configurations out as the components of a posterior."""

import math

from .compiler import compiled
from .layout import Model, Record, Store, Work
from .metric import slab_prior, tail_of
from .target import noise_floor
from .vectors import copy, inner, subtract_rows


@compiled
def has_room(store: Store, n_components: int, size: int) -> bool:
    """Say whether this many components of this size would fit."""
    state = store.state
    entries_fit = state.n_entries + n_components * size <= len(store.entries)
    return entries_fit and state.n_components + n_components <= len(store.components)


@compiled
def _student_t(model: Model, misfit: float) -> tuple[float, float]:
    """Return the squared scale and the degrees of freedom, given Q."""
    settings, state = model.settings, model.state
    power, offset = tail_of(model)
    if state.learn_noise:
        offset = 0.0
    # A given slab or background pins the scale that a learned noise would free.
    pinned = not settings.learn_slab or settings.background_var > 0
    if power < 0.1 or (state.learn_noise and pinned):
        return state.noise, math.inf
    shape = power + settings.half * state.outlier_dof
    misfit += state.outlier_penalty * state.visibility
    scale = settings.half * (offset + misfit) / shape
    return max(scale, noise_floor(model)), 2 * shape


@compiled
def store_component(work: Work, weight: float, misfit: float) -> Record:
    """Append the current configuration, which must have been solved, and return it."""
    model, config, target = work.model, work.config, work.target
    spectrum, store = work.spectrum, work.store
    state, size = store.state, model.state.size
    component = store.components[state.n_components]
    component.first, component.length, component.weight = state.n_entries, size, weight
    component.scale, component.dof = _student_t(model, misfit)
    component.background = background = model.state.background
    component.level = inner(target.level, target.cleaned)
    for k in range(size):
        entry = store.entries[state.n_entries + k]
        entry.feature, entry.slab = config.features[k], config.slabs[k]
        entry.ridge = slab_prior(model, config.slabs[k], config.features[k])[0]
        entry.mean = config.mean[k]
    if background > 0:
        pull = store.pulls[state.n_components]
        copy(target.rotated, pull)
        subtract_rows(pull, spectrum.columns, config.features[:size], config.mean)
        for k in range(len(pull)):
            pull[k] *= background / (1 + background * spectrum.values[k])
    state.n_components += 1
    state.n_entries += size
    return component


@compiled
def load_component(work: Work, index: int) -> None:
    """Make a stored configuration the current one."""
    config, store = work.config, work.store
    component = store.components[index]
    work.model.state.size = component.length
    for k in range(component.length):
        entry = store.entries[component.first + k]
        config.features[k], config.slabs[k] = entry.feature, entry.slab
