"""Bayesian compressed sensing and sparse regression for scikit-learn."""

from ._estimators import FBMPRegressor, MvCBayesianPursuit
from ._posterior import Posterior
from ._pursuit import bayesian_pursuit, bayesian_pursuit_gram

__version__ = "0.3.3"

__all__ = [
    "FBMPRegressor",
    "MvCBayesianPursuit",
    "Posterior",
    "bayesian_pursuit",
    "bayesian_pursuit_gram",
]
