from contextlib import ExitStack

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from dask.distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import BaggingRegressor
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.impute import IterativeImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from sklearn_mvcbcs import FBMPRegressor, MvCBayesianPursuit


@parametrize_with_checks(
    [MvCBayesianPursuit(), FBMPRegressor(), MvCBayesianPursuit(n_sweeps=0)]
)
def test_estimator_checks(estimator, check):
    check(estimator)


def grid_search(model, n_jobs=None):
    grid = {"K": [1, 5], "lmax": [1, 4], "lambda1": [0.02, 0.1]}
    pipeline = make_pipeline(StandardScaler(), model)
    step = pipeline.steps[-1][0]
    return GridSearchCV(
        pipeline, {f"{step}__{k}": v for k, v in grid.items()}, cv=3, n_jobs=n_jobs
    )


@pytest.mark.parametrize("n_sweeps", [0, "auto"])
def test_grid_search_in_a_pipeline(Estimator, X, y, n_sweeps):
    search = grid_search(Estimator(n_sweeps=n_sweeps)).fit(X, y)
    assert search.best_estimator_[-1].lmax == 4
    assert search.best_score_ > 0.99


def test_selection_by_inclusion_probability(Estimator, X, y):
    by = {"importance_getter": "inclusion_probs_"}
    for selector in (
        SelectFromModel(Estimator(), threshold=0.5, **by),
        RFE(Estimator(), n_features_to_select=2, step=10, **by),
    ):
        assert_array_equal(selector.fit(X, y).get_support(indices=True), [0, 7])


def test_imputation_draws_from_the_posterior(Estimator, X, y):
    table = np.c_[y, X[:, :8]]
    table[:5, 0] = np.nan
    imputers = (
        IterativeImputer(Estimator(), sample_posterior=True, max_iter=2, random_state=s)
        for s in (0, 1)
    )
    first, second = (imputer.fit_transform(table)[:5, 0] for imputer in imputers)
    assert_allclose(first, y[:5], atol=0.4)
    assert 0.01 < np.std(first - second) < 0.3


def test_meta_regressors(Estimator, X, y):
    logged = TransformedTargetRegressor(Estimator(), func=np.log, inverse_func=np.exp)
    assert logged.fit(X, np.exp(y / 5)).score(X, np.exp(y / 5)) > 0.99
    assert BaggingRegressor(Estimator(), random_state=0).fit(X, y).score(X, y) > 0.99


def test_metadata_routing(Estimator, X, y, rng):
    weights = rng.uniform(0.5, 2, 40)
    with sklearn.config_context(enable_metadata_routing=True):
        scaler = StandardScaler().set_fit_request(sample_weight=False)
        pipeline = make_pipeline(
            scaler, Estimator().set_fit_request(sample_weight=True)
        )
        routed = pipeline.fit(X, y, sample_weight=weights).predict(X, return_std=True)
    assert_allclose(routed, Estimator().fit(X, y, weights).predict(X, True), atol=1e-7)


def test_features_by_name(Estimator, X, y):
    frame = pd.DataFrame(X).add_prefix("x")
    model = Estimator(always_include=["x9"]).fit(frame, y)
    assert model.inclusion_probs_[9] == 1
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame.iloc[:, ::-1])


@pytest.mark.parametrize("backend", ["dask", "loky"])
def test_other_processes_give_the_serial_result(X, y, rng, backend):
    targets = np.c_[y, rng.normal(size=(40, 9))]
    serial = MvCBayesianPursuit().fit(X, targets).predict(X, True)
    scores = grid_search(FBMPRegressor()).fit(X, y).cv_results_["mean_test_score"]
    with ExitStack() as stack:
        if backend == "dask":
            cluster = LocalCluster(
                n_workers=2,
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address=None,
            )
            stack.enter_context(Client(stack.enter_context(cluster)))
        # With no least size for memory maps, workers get read-only arrays.
        stack.enter_context(joblib.parallel_config(backend, max_nbytes=0))
        spread = MvCBayesianPursuit(n_jobs=2).fit(X, targets).predict(X, True)
        search = grid_search(FBMPRegressor(), n_jobs=2).fit(X, y)
    assert_array_equal(spread, serial)
    assert_array_equal(search.cv_results_["mean_test_score"], scores)
