"""
A grid search, against no tuning
================================

With ``n_sweeps=0`` the estimators run the paper's search alone, and ``K``, ``lmax`` and
``lambda1`` can be tuned like any other parameters. The default call needs none of it.
"""

from time import perf_counter

import matplotlib.pyplot as plt
from sklearn.linear_model import LassoCV, OrthogonalMatchingPursuitCV
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_mvcbcs import MvCBayesianPursuit
from sklearn_mvcbcs.datasets import make_compressed_sensing

Phi, g, w = make_compressed_sensing(1100, 400, 14, snr_db=15, random_state=1)
train, test = slice(100), slice(100, None)


def scaled(model):
    return Pipeline([("scale", StandardScaler()), ("model", model)])


grid = {
    "model__K": [1, 5, 20],
    "model__lmax": [5, 10, 20],
    "model__lambda1": [0.01, 0.05],
}
search = GridSearchCV(scaled(MvCBayesianPursuit(n_sweeps=0)), grid)
models = {
    "LassoCV": scaled(LassoCV(max_iter=10_000)),
    "OMP-CV": scaled(OrthogonalMatchingPursuitCV(max_iter=40)),
    "Search alone, tuned": search,
    "Default, untuned": scaled(MvCBayesianPursuit()),
}
errors, seconds = [], []
for model in models.values():
    start = perf_counter()
    model.fit(Phi[train], g[train])
    seconds.append(perf_counter() - start)
    errors.append(1 - model.score(Phi[test], g[test]))
print(search.best_params_)

_, (left, right) = plt.subplots(
    1, 2, figsize=(9, 2.6), sharey=True, layout="constrained"
)
left.barh(list(models), errors)
left.set_xlabel("Unexplained share of the test variance")
right.barh(list(models), seconds)
right.set_xlabel("Seconds to fit")
plt.show()
