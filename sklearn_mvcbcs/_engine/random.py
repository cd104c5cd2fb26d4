"""Random numbers from SplitMix64.

NumPy's generators will not do: compiled code cannot restart one for each target,
nor look ahead in it, and numba's global one belongs to the user.
"""

import math

import numpy as np

from .compiler import compiled
from .layout import Model, Record, Scalar

_STEP = np.uint64(0x9E3779B97F4A7C15)


@compiled
def scramble(counter: np.uint64) -> np.uint64:
    """Return 64 random bits that depend on ``counter`` alone."""
    z = (counter + np.uint64(1)) * _STEP
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@compiled
def uniform_at(counter: np.uint64) -> float:
    """Return the number in (0, 1) that belongs to ``counter``."""
    return (np.int64(scramble(counter) >> np.uint64(12)) + 0.5) * 2.0**-52


@compiled
def uniform(state: Record) -> float:
    """Draw a number in (0, 1)."""
    state.random += np.uint64(1)
    return uniform_at(state.random)


@compiled
def normal(state: Record) -> float:
    """Draw a standard normal number."""
    radius = math.sqrt(-2 * math.log(uniform(state)))
    return radius * math.cos(2 * math.pi * uniform(state))


@compiled
def unit_noise(model: Model) -> Scalar:
    """Draw a real or circular complex normal number of variance 1."""
    value = normal(model.state)
    if model.imaginary == 0:
        return value + model.imaginary
    return (value + model.imaginary * normal(model.state)) * math.sqrt(0.5)


@compiled
def gamma(state: Record, shape: float) -> float:
    """Draw from a gamma distribution, by the method of Marsaglia and Tsang."""
    mode, shrink = shape - 1 / 3, 1.0
    if shape < 1:
        mode, shrink = mode + 1, uniform(state) ** (1 / shape)
    while mode > 0:
        x = normal(state)
        root = 1 + x / math.sqrt(9 * mode)
        if root > 0:
            cube = root * root * root
            bound = 0.5 * x * x + mode * (1 - cube + math.log(cube))
            if math.log(uniform(state)) < bound:
                return mode * cube * shrink
    return math.nan


@compiled
def beta(state: Record, successes: float, failures: float) -> float:
    """Draw from a beta distribution."""
    part = gamma(state, successes)
    return part / (part + gamma(state, failures))
