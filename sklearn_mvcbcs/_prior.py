"""Hyperparameters, given or learned: between the user's units and the engine's."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import bdtrc

from ._design import Design
from ._engine.layout import AUTO, Array, Settings
from ._parameters import Parameters

MAX_BEAM_WIDTH = 10_000
_IMPROBABLE = 1e-6  # The prior probability of more than lmax active features.
_STORED_WHEN_AUTOMATIC = 256
_MOST_STORED = 20_000
_CHEAP_SPECTRUM = 1e8  # M N min(M, N), below which a hunch justifies the spectrum.
_LARGEST_IMPLICIT_SPECTRUM = 2**22  # M N, above which it would undo the sparsity.


class Prior(NamedTuple):
    """The model's arrays for the standardised columns, and what the user gave."""

    settings: Settings
    precision: Array
    mean: Array
    odds: Array
    forced: Array
    spread: Array
    given: dict[str, Array]  # By parameter name, over all of the user's features.

    def without_background(self) -> Prior:
        """Return this prior for a plain fit, which never turns to the spectrum."""
        plain = self.settings._replace(learn_background=False, spectrum_allowed=False)
        return self._replace(settings=plain)


def _as_array(
    value: Any, name: str, shape: tuple[int, ...], dtype: Any = float
) -> Array:
    """Check one number, one for each feature or, if there are slabs, each slab."""
    array = np.asarray(value)
    if array.dtype.kind not in ("iufc" if np.dtype(dtype).kind == "c" else "iuf"):
        raise TypeError(f"{name} must be None or hold real numbers, not {value!r}.")
    if len(shape) == 2 and shape[0] > 1 and array.shape == shape[:1]:
        array = array[:, None]
    elif array.shape not in ((), shape[-1:], shape):
        raise ValueError(
            f"{name} has shape {array.shape}; give one number, or one for each of the "
            f"{shape[-1]} features"
            + (", or one for each slab." if len(shape) == 2 else ".")
        )
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite.")
    return np.full(shape, array, dtype)


def _given_arrays(
    parameters: Parameters, n_features: int, dtype: Any
) -> dict[str, Array]:
    per_feature, per_slab = (n_features,), (parameters.n_slabs, n_features)
    given = {
        name: _as_array(value, name, shape, kind)
        for name, value, shape, kind in (
            ("lambda1", parameters.lambda1, per_feature, float),
            ("background_var", parameters.background_var, per_feature, float),
            ("slab_var", parameters.slab_var, per_slab, float),
            ("slab_mean", parameters.slab_mean, per_slab, dtype),
        )
        if value is not None
    }
    if "lambda1" in given:
        rates = given["lambda1"]
        open_ends = np.ndim(parameters.lambda1) == 0 and rates[0] in (0, 1)  # type: ignore[arg-type]
        if rates.min() < 0 or rates.max() > 1 or open_ends:
            raise ValueError(
                "lambda1 must lie strictly between 0 and 1; given for each feature, it "
                "may also be 0 or 1."
            )
    background = given.get("background_var", np.zeros(1))
    if background.min() < 0:
        raise ValueError("background_var must not be negative.")
    if "slab_var" in given and not (given["slab_var"] > background).all():
        raise ValueError("slab_var must be positive, and greater than background_var.")
    return given


def excluded_features(parameters: Parameters, n_features: int) -> Array:
    """Return the features that a ``lambda1`` of 0 keeps out of the model."""
    if np.ndim(parameters.lambda1) == 0:  # type: ignore[arg-type]
        return np.empty(0, np.intp)
    given = _given_arrays(parameters, n_features, complex)
    has_background = given.get("background_var", 0.0) > 0
    return np.flatnonzero((given["lambda1"] == 0) & np.logical_not(has_background))


def _forced_indices(
    chosen: Any, n_features: int, names: Sequence[str] | None
) -> list[int]:
    items = np.atleast_1d(np.asarray(chosen, dtype=object)).tolist()
    if len(items) == n_features and all(
        isinstance(item, bool | np.bool_) for item in items
    ):
        return np.flatnonzero(items).tolist()
    indices = []
    for item in items:
        if isinstance(item, str):
            if names is None or item not in names:
                raise ValueError(
                    f"always_include names {item!r}, which is not a column name."
                )
            item = list(names).index(item)
        if isinstance(item, bool) or not isinstance(item, int | np.integer):
            raise TypeError(f"always_include takes indices or names, not {item!r}.")
        if not -n_features <= item < n_features:
            raise ValueError(
                f"always_include has index {item}, with {n_features} features."
            )
        indices.append(int(item))
    return indices


def _max_active(lmax: int | None, rates: Array | None, n_forced: int, most: int) -> int:
    """Return lmax, past which section 3.2 takes active features to be improbable."""
    if lmax is not None and lmax < n_forced:
        raise ValueError(
            f"lmax={lmax} is less than the {n_forced} features always included."
        )
    if lmax is None and rates is not None and len(rates):
        # Equal rates have the heaviest tail of all those with the same mean.
        tails = bdtrc(np.arange(min(len(rates), most) + 1), len(rates), rates.mean())
        lmax = n_forced + max(int((tails > _IMPROBABLE).sum()), 1)
    return max(most if lmax is None else min(lmax, most), n_forced)


def _beam_width(K: int, n_features: int, max_active: int, n_slabs: int) -> int:
    """Clip K to the number of configurations on the widest level."""
    depth = min(int(max_active), 32)  # Deeper than this, there are more than any K.
    widest = math.comb(n_features, min(depth, n_features // 2)) * int(n_slabs) ** depth
    if min(K, widest) > MAX_BEAM_WIDTH:
        raise ValueError(
            f"K={K} is past the limit of {MAX_BEAM_WIDTH} configurations a level, "
            "which bounds the search's memory and time. Lower K or lmax."
        )
    return int(min(K, widest))


def make_prior(
    parameters: Parameters,
    design: Design,
    n_observations: float,
    names: Sequence[str] | None,
    seed: int,
) -> Prior:
    """Check the hyperparameters, and express them for columns of unit norm."""
    means, live, norms, _ = design.scaling
    given = _given_arrays(parameters, len(means), design.dtype)
    n_rows, n_features = design.n_rows or int(n_observations), len(live)

    is_forced = np.zeros(len(means), bool)
    if parameters.always_include is not None:
        is_forced[_forced_indices(parameters.always_include, len(means), names)] = True
        if "lambda1" in given and not given["lambda1"][is_forced].all():
            raise ValueError("always_include names a feature whose lambda1 is 0.")
    is_forced, odds, rates = is_forced[live], np.ones(n_features), None
    if "lambda1" in given:
        is_forced |= given["lambda1"][live] == 1
        rates = given["lambda1"][live[~is_forced]]
        odds[~is_forced] = rates / (1 - rates)
    forced = is_forced.nonzero()[0]
    max_active = _max_active(
        parameters.lmax, rates, len(forced), min(n_rows, n_features)
    )

    shape = (parameters.n_slabs, n_features)
    precision = np.ones(shape)
    mean = np.ones(shape, design.dtype)
    spread = np.ones(n_features)
    background_var = 0.0
    if "slab_mean" in given:
        mean *= given["slab_mean"].take(live, axis=1) * norms
    if "slab_var" in given:
        # The engine adds the slab to the background.
        excess = given["slab_var"] - given.get("background_var", 0.0)
        precision /= np.maximum(excess.take(live, axis=1) * norms * norms, 1e-300)
    if "background_var" in given and given["background_var"][live].any():
        spread = given["background_var"][live] * norms * norms
        background_var = spread.mean()
        spread = spread / background_var

    automatic, size = parameters.n_sweeps == "auto", n_rows * n_features
    at_hand = len(design.columns) > 0 or design.n_rows == 0
    n_sweeps = AUTO if automatic else int(parameters.n_sweeps)
    settings = Settings(
        half=1.0 if design.dtype.kind == "c" else 0.5,
        n_observations=float(n_observations),
        noise_var=float(parameters.noise_var or 0.0),
        background_var=float(background_var),
        noise_floor=design.noise_floor,
        beam_width=_beam_width(
            parameters.K, n_features, max_active, parameters.n_slabs
        ),
        max_active=int(max_active),
        n_sweeps=n_sweeps,
        max_stored=_STORED_WHEN_AUTOMATIC if automatic else min(n_sweeps, _MOST_STORED),
        seed=np.uint64(seed),
        cauchy=parameters.metric == "cauchy",
        learn_rate=parameters.lambda1 is None,
        learn_mean=parameters.slab_mean is None,
        learn_slab=parameters.slab_var is None,
        learn_noise=parameters.noise_var is None,
        learn_background=parameters.background_var is None,
        spectrum_allowed=size > 0 and (at_hand or size <= _LARGEST_IMPLICIT_SPECTRUM),
        spectrum_cheap=size * min(n_rows, n_features) <= _CHEAP_SPECTRUM,
    )
    return Prior(settings, precision, mean, odds, forced, spread, given)
