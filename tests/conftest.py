import numpy as np
import pytest
from hypothesis import settings

from sklearn_mvcbcs import FBMPRegressor, MvCBayesianPursuit

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, database=None
)
settings.load_profile("seeded")


@pytest.fixture(params=[MvCBayesianPursuit, FBMPRegressor])
def Estimator(request):
    return request.param


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def X(rng):
    return rng.normal(size=(40, 60))


@pytest.fixture
def y(X, rng):
    return 3 * X[:, 0] - 2 * X[:, 7] + 0.05 * rng.normal(size=40)
