"""Methods as functions from (Phi, g) to coefficients: ours and scikit-learn's."""

from sklearn.linear_model import ARDRegression, LassoCV, OrthogonalMatchingPursuitCV

from sklearn_mvcbcs import FBMPRegressor, MvCBayesianPursuit

PAPER_MODE = {
    "n_sweeps": 0,
    "robust": False,
    "background_var": 0,
    "fit_intercept": False,
}


def size_cap(Phi):
    return min(int(0.4 * Phi.shape[0]), Phi.shape[1], 100)


def coef_of(estimator, **parameters):
    return lambda Phi, g: estimator(fit_intercept=False, **parameters).fit(Phi, g).coef_


def omp_cv(Phi, g):
    return coef_of(OrthogonalMatchingPursuitCV, max_iter=size_cap(Phi))(Phi, g)


METHODS = {
    "MvC": coef_of(MvCBayesianPursuit),
    "FBMP": coef_of(FBMPRegressor),
    "search alone": coef_of(MvCBayesianPursuit, n_sweeps=0, robust=False),
    "LassoCV": coef_of(LassoCV),
    "OMP-CV": omp_cv,
    "ARD": coef_of(ARDRegression),
}


def pick(*names):
    return {name: METHODS[name] for name in names}
