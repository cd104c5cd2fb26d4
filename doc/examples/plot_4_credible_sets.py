"""
Credible sets among correlated features
=======================================

Where columns are nearly alike, the data cannot say which of them is active, but they
can say that one of a few is. Here 200 features come in blocks of five, correlated at
0.99, and three of them act.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from sklearn_mvcbcs import MvCBayesianPursuit
from sklearn_mvcbcs.plotting import (
    CoefficientDisplay,
    ConfigurationDisplay,
    InclusionDisplay,
)

rng = np.random.default_rng(3)
values = rng.normal(size=(150, 40)).repeat(5, axis=1) + 0.1 * rng.normal(
    size=(150, 200)
)
X = pd.DataFrame(values).add_prefix("marker ")
y = 2 * X["marker 21"] - X["marker 93"] + 0.7 * X["marker 160"] + rng.normal(size=150)

model = MvCBayesianPursuit().fit(X, y)
print(model.posterior_.summary().head(10).round(2))

InclusionDisplay.from_estimator(
    model, ax=plt.subplots(figsize=(9, 3.5), layout="constrained")[1]
)

# %%
# An interval that reaches zero belongs to a feature that a neighbour could replace. The
# map shows the same: each configuration takes one feature from each set.

_, (left, right) = plt.subplots(1, 2, figsize=(9, 4), layout="constrained")
CoefficientDisplay.from_estimator(model, max_features=12, ax=left)
ConfigurationDisplay.from_estimator(model, max_features=12, ax=right)
plt.show()
