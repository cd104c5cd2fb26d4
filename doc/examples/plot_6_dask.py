"""
Beyond one machine, with Dask
=============================

Data too tall for memory are reduced to a few sums, which is all that a fit needs. Many
targets, or a grid search, are spread over the workers by joblib's Dask backend. The
cluster here lives in this process; give ``Client`` an address to use a real one.
"""

import dask
import dask.array as da
import joblib
import matplotlib.pyplot as plt
import numpy as np
from dask.distributed import Client

from sklearn_mvcbcs import MvCBayesianPursuit, bayesian_pursuit_gram
from sklearn_mvcbcs.plotting import CoefficientDisplay

client = Client(
    processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
)

rng, n_rows = da.random.default_rng(0), 500_000
X = rng.normal(size=(n_rows, 50), chunks=(50_000, 50))
y = (
    5
    + 0.05 * X[:, 3]
    - 0.02 * X[:, 17]
    + 0.01 * X[:, 40]
    + rng.normal(size=n_rows, chunks=50_000)
)

# %%
# For an intercept, centre the data and give up one row.

X_mean, y_mean = dask.compute(X.mean(axis=0), y.mean())
X_centred, y_centred = X - X_mean, y - y_mean
sums = dask.compute(
    X_centred.T @ X_centred, X_centred.T @ y_centred, y_centred @ y_centred
)
posterior = bayesian_pursuit_gram(*sums, n_rows - 1)
print(f"Intercept: {y_mean - X_mean @ posterior.coef:.3f}")
CoefficientDisplay.from_posterior(posterior, max_features=6)
plt.show()

# %%
# Many targets on the cluster give the same result as on one core.

Phi = np.random.default_rng(0).normal(size=(60, 200))
targets = Phi[:, :64] + Phi[:, 100:164]
with joblib.parallel_config(backend="dask"):
    spread = MvCBayesianPursuit(n_jobs=-1).fit(Phi, targets)
print(np.array_equal(spread.coef_, MvCBayesianPursuit().fit(Phi, targets).coef_))
client.close()
