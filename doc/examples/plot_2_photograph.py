"""
A photograph from corrupted measurements
========================================

Every 16 x 16 block of a 512 x 512 photograph is measured by the same 102 random
patterns, which is 40% of its pixels, and 4% of the measurements are wild. The 1024
blocks are the targets of one call. The photograph is by Lav Varshney (CC0).
"""

import matplotlib.pyplot as plt
import numpy as np
import pywt

from sklearn_mvcbcs import bayesian_pursuit

rng = np.random.default_rng(0)
image = pywt.data.camera().astype(float)
blocks = image.reshape(32, 16, 32, 16).swapaxes(1, 2).reshape(1024, 256)
Phi = rng.normal(size=(102, 256)) / 16
g = Phi @ blocks.T + rng.normal(0, 0.5, (102, 1024))
g += (rng.random(g.shape) < 0.04) * rng.normal(0, 500, g.shape)

_, axes = plt.subplots(1, 3, figsize=(11, 4), layout="constrained")
axes[0].imshow(image, cmap="gray", vmin=0, vmax=255)
axes[0].set_title("Original")
for ax, robust in zip(axes[1:], (False, True), strict=True):
    posterior = bayesian_pursuit(
        Phi, g, basis="dct", signal_shape=(16, 16), robust=robust, n_jobs=2
    )
    recovered = (
        posterior.signal.reshape(32, 32, 16, 16).swapaxes(1, 2).reshape(512, 512)
    )
    psnr = 10 * np.log10(255**2 / np.mean((recovered - image) ** 2))
    ax.imshow(recovered, cmap="gray", vmin=0, vmax=255)
    ax.set_title(f"robust={robust}: PSNR {psnr:.1f} dB")
for ax in axes:
    ax.set_axis_off()
plt.show()
