import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_mvcbcs import MvCBayesianPursuit, bayesian_pursuit
from sklearn_mvcbcs.__main__ import main
from sklearn_mvcbcs.plotting import (
    CoefficientDisplay,
    ConfigurationDisplay,
    InclusionDisplay,
    SignalDisplay,
)

DISPLAYS = [CoefficientDisplay, ConfigurationDisplay, InclusionDisplay, SignalDisplay]


@pytest.fixture(autouse=True)
def _offscreen():
    plt.switch_backend("agg")
    yield
    plt.close("all")


@pytest.mark.parametrize("Display", DISPLAYS[:3])
def test_feature_names_stay_text(Display, X, y):
    names = [rf"_cost $\nonsense{{{j}$" for j in range(60)]
    display = Display.from_estimator(
        MvCBayesianPursuit().fit(pd.DataFrame(X, columns=names), y)
    )
    display.figure_.canvas.draw()
    assert {names[0], names[7]} <= {
        text.get_text() for text in display.ax_.findobj(Text)
    }


@pytest.mark.parametrize("Display", DISPLAYS)
@pytest.mark.parametrize("factor", [0, 1j])
def test_empty_and_complex_posteriors_draw(Display, X, y, factor):
    _, ax = plt.subplots()
    display = Display.from_posterior(bayesian_pursuit(X, factor * y), ax=ax)
    display.figure_.canvas.draw()
    assert display.ax_ is ax
    assert ax.has_data()


def test_coefficients_are_drawn_with_their_intervals(X, y):
    posterior = bayesian_pursuit(X, y)
    ax = CoefficientDisplay.from_posterior(posterior, level=0.8, max_features=2).ax_
    assert_array_equal(ax.lines[-1].get_xdata(), posterior.coef[[0, 7]])
    drawn = np.array(ax.collections[0].get_segments())[:, :, 0]
    assert_array_equal(drawn, posterior.coef_interval(0.8)[[0, 7]])


def test_flagged_measurements_are_marked(X, y):
    y[[4, 30]] += 50
    ax = SignalDisplay.from_posterior(bayesian_pursuit(X, y)).ax_
    marks = np.array(ax.child_axes[0].collections[0].get_segments())
    assert_array_equal(marks[:, 0, 0], [4, 30])


@pytest.mark.parametrize("n_sweeps", [0, "auto"])
def test_one_of_several_targets(X, y, n_sweeps):
    posterior = bayesian_pursuit(X, np.outer(y, np.arange(20)), n_sweeps=n_sweeps)
    with pytest.raises(ValueError, match=r"posterior\.target"):
        InclusionDisplay.from_posterior(posterior)
    assert_allclose(posterior.target(10).coef, posterior.coef[10])
    shown = InclusionDisplay.from_posterior(posterior.target(10))
    assert_array_equal(shown.inclusion_probs, posterior.inclusion_probs[10])


def test_main_job_beats_lasso_and_saves_a_picture(tmp_path, capsys):
    main([str(tmp_path / "ecg.png")])
    errors = {
        line[:18].strip(): line[18:28] for line in capsys.readouterr().out.splitlines()
    }
    assert float(errors["Bayesian pursuit"]) < float(errors["LassoCV"]) - 2
    assert plt.imread(tmp_path / "ecg.png").shape[:2] == (650, 900)
