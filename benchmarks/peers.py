"""The methods from other packages, each at its best settings."""

import abess
import numpy as np
import pysusie
from skglm import MCPRegression
from sklearn.model_selection import KFold

from .methods import coef_of, size_cap


def best_subset(Phi, g, path_type="seq"):
    scale = 100 / g.std()  # abess's answer depends on the units, and is best in these.
    sizes = {"support_size": range(size_cap(Phi) + 1)}
    if path_type == "gs":
        sizes = {"s_min": 0, "s_max": size_cap(Phi)}
    return (
        coef_of(abess.LinearRegression, path_type=path_type, **sizes)(Phi, g * scale)
        / scale
    )


def best_subset_with_outliers(Phi, g):
    return best_subset(np.c_[Phi, np.eye(len(g))], g)[: Phi.shape[1]]


def mcp_cv(Phi, g):
    """Five-fold cross-validation along skglm's warm-started path."""
    Phi = Phi * np.sqrt(len(g))  # MCP's curvature assumes columns of unit variance.
    alphas = np.abs(Phi.T @ g).max() / len(g) * np.geomspace(1, 0.01, 30)
    model, errors = MCPRegression(fit_intercept=False), 0
    for train, test in KFold(5).split(Phi):
        coefs = model.path(Phi[train], g[train], alphas)[1]
        errors += ((Phi[test] @ coefs - g[test, None]) ** 2).sum(axis=0)
    return model.path(Phi, g, alphas[: errors.argmin() + 1])[1][:, -1] * np.sqrt(len(g))


def susie(Phi, g, n_effects=10):
    fit = pysusie.susie(Phi, g, L=n_effects, intercept=False)
    return np.asarray(pysusie.coef_susie(fit))[-Phi.shape[1] :]


PEERS = {
    "abess": best_subset,
    "abess gs": lambda Phi, g: best_subset(Phi, g, "gs"),
    "abess [Phi, I]": best_subset_with_outliers,
    "MCP-CV": mcp_cv,
    "SuSiE": susie,
}
