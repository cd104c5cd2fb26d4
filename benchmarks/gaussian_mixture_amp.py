"""EM-GM-AMP (Vila and Schniter, 2013), the peer to beat on compressible signals.

It has no Python package. This is its heavy-tailed mode: zero-mean components, whose
weights and variances are learned with the sparsity and the noise.
"""

import numpy as np
from scipy.special import softmax
from scipy.stats import norm

N_COMPONENTS = 4
DAMPING = 0.7


def lasso_boundary(undersampling):
    """Return the most spikes for each measurement that l1 minimisation recovers."""
    c = np.linspace(0.01, 5, 500)
    tail = (1 + c**2) * norm.cdf(-c) - c * norm.pdf(c)
    return np.max((1 - 2 / undersampling * tail) / (1 + c**2 - 2 * tail))


def denoise(views, blurs, weights, variances):
    """Return each component's responsibility, mean and variance for each view."""
    totals = variances[:, None] + blurs
    logs = np.log(weights)[:, None] - (np.log(totals) + views**2 / totals) / 2
    gains = variances[:, None] / totals
    return softmax(logs, axis=0), gains * views, gains * blurs


def em_gm_amp(Phi, g, n_rounds=20, n_steps=25):
    (M, N), squares = Phi.shape, Phi**2
    rate, noise = M / N * lasso_boundary(M / N), g @ g / (101 * M)
    power = (g @ g - M * noise) / (squares.sum() * rate)
    # The first component is the spike at zero.
    variances = np.arange(N_COMPONENTS + 1) / np.sqrt(N_COMPONENTS) * power
    weights = np.r_[1 - rate, np.full(N_COMPONENTS, rate / N_COMPONENTS)]
    coef, doubt, pull = np.zeros(N), np.full(N, rate * power), np.zeros(M)
    for _ in range(n_rounds):
        for _ in range(n_steps):
            spread = squares @ doubt
            pull = (g - Phi @ coef + spread * pull) / (spread + noise)
            blurs = 1 / (squares.T @ (1 / (spread + noise)))
            views = coef + blurs * (Phi.T @ pull)
            shares, means, rests = denoise(views, blurs, weights, variances)
            mean, moments = (shares * means).sum(axis=0), shares * (means**2 + rests)
            coef += DAMPING * (mean - coef)
            doubt += DAMPING * (moments.sum(axis=0) - mean**2 - doubt)
        weights = shares.mean(axis=1) + 1e-12
        variances = moments.mean(axis=1) / weights
        noise = np.mean((noise * pull) ** 2 + spread * noise / (spread + noise))
    return coef
