"""
An ECG with error bars
======================

An electrocardiogram of 1024 samples is measured 400 times at random, and twelve of the
measurements are hit by impulses. One call recovers the signal, says how sure it is,
and names the bad measurements.
"""

import matplotlib.pyplot as plt
import numpy as np
import pywt

from sklearn_mvcbcs import bayesian_pursuit
from sklearn_mvcbcs.metrics import nmse
from sklearn_mvcbcs.plotting import SignalDisplay

rng = np.random.default_rng(0)
ecg = pywt.data.ecg() - pywt.data.ecg().mean()
Phi = rng.normal(size=(400, 1024)) / 20
g = Phi @ ecg + rng.normal(size=400)
hit = np.sort(rng.choice(400, 12, replace=False))
g[hit] += rng.choice([-500, 500], 12)

posterior = bayesian_pursuit(Phi, g, basis="db4")

inside = np.abs(posterior.signal - ecg) < 1.96 * posterior.signal_std
print(f"Error: {nmse(ecg, posterior.signal, decibels=True):.1f} dB")
print(f"Samples inside the 95% band: {inside.mean():.0%}")
print("Hit:    ", hit)
print("Flagged:", np.flatnonzero(posterior.outlier_probs > 0.5))

_, ax = plt.subplots(figsize=(9, 4), layout="constrained")
SignalDisplay.from_posterior(posterior, truth=ecg, ax=ax)
plt.show()
