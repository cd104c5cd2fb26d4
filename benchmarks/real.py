"""Real signals and real regressions."""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.linear_model import BayesianRidge, LassoCV
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_mvcbcs import FBMPRegressor, MvCBayesianPursuit

from .gaussian_mixture_amp import em_gm_amp
from .harness import median_times, milliseconds, race
from .methods import METHODS, pick
from .problems import REGRESSIONS, SIGNALS, signal_draws

MODELS = {
    "MvC": MvCBayesianPursuit,
    "FBMP": FBMPRegressor,
    "LassoCV": LassoCV,
    "BayesianRidge": BayesianRidge,
}


def in_arbitrary_order(Phi, g):
    """Fit with the columns shuffled, which leaves no bands to learn."""
    order = np.random.default_rng(0).permutation(Phi.shape[1])
    return METHODS["MvC"](Phi[:, order], g)[order.argsort()]


def signals(run):
    for name in SIGNALS:
        seeds = range(run.seed, run.seed + run.pick(1, 6))
        drawn = (draw for seed in seeds for draw in signal_draws(run.data, name, seed))
        methods = pick("MvC", "FBMP", "LassoCV", "OMP-CV") | {"EM-GM-AMP": em_gm_amp}
        errors, times = race(methods | {"MvC, shuffled": in_arbitrary_order}, drawn)
        row = {"Signal": name} | {
            method: f"{error:.2f}" for method, error in errors.items()
        }
        yield row | {
            "MvC, ms": milliseconds(times["MvC"]),
            "x LassoCV": f"{times['LassoCV'] / times['MvC']:.1f}",
        }


def regressions(run):
    scores, folds = [], KFold(5, shuffle=True, random_state=0)
    for name in REGRESSIONS:
        data = np.load(run.data / f"{name}.npz")
        predict = partial(cross_val_predict, X=data["X"], y=data["y"], cv=folds)
        calls = {
            label: partial(predict, make_pipeline(StandardScaler(), Model()))
            for label, Model in MODELS.items()
        }
        scores.append(
            {label: r2_score(data["y"], call()) for label, call in calls.items()}
        )
        rivals = {label: calls[label] for label in ("MvC", "LassoCV")}
        times = median_times(rivals, run.pick(1, 5))
        row = {"Data": name} | {
            label: f"{score:.3f}" for label, score in scores[-1].items()
        }
        yield row | {
            "MvC, ms a fold": milliseconds(times["MvC"] / 5),
            "x LassoCV": f"{times['LassoCV'] / times['MvC']:.1f}",
        }
    yield {"Data": "mean"} | {
        label: f"{score:.3f}" for label, score in pd.DataFrame(scores).mean().items()
    }


def main(run):
    if run.data:
        run.table("signals", signals(run))
        run.table("regressions", regressions(run))
