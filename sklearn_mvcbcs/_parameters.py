"""The parameters that the estimators and the functions share, and their checks."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_scalar

MAX_SLABS = 16
MAX_SWEEPS = 10**8

Seed = int | np.random.RandomState | np.random.Generator | None


class Parameters(NamedTuple):
    """What the user asked for; `bayesian_pursuit` documents each field."""

    metric: Literal["cauchy", "gaussian"]
    K: int
    lmax: int | None
    lambda1: ArrayLike | None
    slab_mean: ArrayLike | None
    slab_var: ArrayLike | None
    noise_var: float | None
    background_var: ArrayLike | None
    n_slabs: int
    robust: bool
    n_sweeps: int | Literal["auto"]
    always_include: Sequence[int | str] | None
    fit_intercept: bool
    random_state: Seed
    n_jobs: int | None
    verbose: bool


def check_choice(value: Any, name: str, choices: tuple[str, ...]) -> None:
    """Refuse a value that is not one of ``choices``."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {choices}, not {value!r}.")


def check_level(level: float) -> None:
    """Refuse a probability level outside (0, 1)."""
    if not 0 < check_scalar(level, "level", Real) < 1:
        raise ValueError(f"level must be between 0 and 1, not {level}.")


def check_parameters(parameters: Parameters) -> None:
    """Check the scalars. `_prior` checks what depends on the number of features."""
    check_choice(parameters.metric, "metric", ("cauchy", "gaussian"))
    check_scalar(parameters.K, "K", Integral, min_val=1)
    check_scalar(parameters.n_slabs, "n_slabs", Integral, min_val=1, max_val=MAX_SLABS)
    if parameters.lmax is not None:
        check_scalar(parameters.lmax, "lmax", Integral, min_val=0)
    if isinstance(parameters.n_sweeps, str):
        check_choice(parameters.n_sweeps, "n_sweeps", ("auto",))
    else:
        check_scalar(
            parameters.n_sweeps, "n_sweeps", Integral, min_val=0, max_val=MAX_SWEEPS
        )
    noise_var = parameters.noise_var
    if (
        noise_var is not None
        and not 0 < check_scalar(noise_var, "noise_var", Real) < np.inf
    ):
        raise ValueError(f"noise_var must be positive and finite, not {noise_var}.")
    check_scalar(parameters.robust, "robust", (bool, np.bool_))
    check_scalar(parameters.fit_intercept, "fit_intercept", (bool, np.bool_))
    check_scalar(parameters.verbose, "verbose", (Integral, np.bool_))
    if (
        parameters.n_jobs is not None
        and check_scalar(parameters.n_jobs, "n_jobs", Integral) == 0
    ):
        raise ValueError("n_jobs must not be 0.")


def seed_of(random_state: Seed) -> int:
    """Return a seed. None gives a fresh one, and leaves NumPy's global generator be."""
    if isinstance(random_state, Integral):
        return (
            int(check_scalar(random_state, "random_state", Integral, min_val=0)) % 2**64
        )
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(2**63))
    if not isinstance(random_state, np.random.RandomState):
        raise TypeError(
            "random_state must be an integer, a RandomState, a Generator or None, "
            f"not {random_state!r}."
        )
    return int(random_state.randint(2**31))
