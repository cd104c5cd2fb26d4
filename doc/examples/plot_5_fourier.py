"""
Complex Fourier measurements
============================

A radio channel has eight echoes among 2048 delays, and is probed at 120 frequencies.
The matrix is never formed: an operator applies it by FFT.
"""

import matplotlib.pyplot as plt
import numpy as np
from scipy import fft
from scipy.sparse.linalg import LinearOperator

from sklearn_mvcbcs import bayesian_pursuit
from sklearn_mvcbcs.metrics import nmse
from sklearn_mvcbcs.plotting import CoefficientDisplay

rng = np.random.default_rng(0)
n_delays = 2048
probed = rng.choice(n_delays, 120, replace=False)
channel = np.zeros(n_delays, complex)
channel[rng.choice(n_delays, 8, replace=False)] = rng.normal(size=(8, 2)) @ [1, 1j]


def measure(taps):
    return fft.fft(taps.ravel(), norm="ortho")[probed]


def adjoint(measurements):
    spectrum = np.zeros(n_delays, complex)
    spectrum[probed] = measurements.ravel()
    return fft.ifft(spectrum, norm="ortho")


Phi = LinearOperator((120, n_delays), measure, adjoint, dtype=complex)
g = Phi @ channel + rng.normal(0, 0.01, (120, 2)) @ [1, 1j]

posterior = bayesian_pursuit(Phi, g)
print(f"Error: {nmse(channel, posterior.coef, decibels=True):.1f} dB")

_, (left, right) = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
left.plot(np.abs(posterior.coef), label="estimate")
left.plot(channel.nonzero()[0], np.abs(channel[channel != 0]), "kx", label="truth")
left.set(xlabel="Delay", ylabel="Amplitude")
left.margins(y=0.15)
left.legend(loc="upper center", ncols=2)
CoefficientDisplay.from_posterior(posterior, max_features=10, ax=right)
plt.show()
