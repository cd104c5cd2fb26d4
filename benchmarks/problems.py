"""The synthetic problems, and pieces of real signals."""

import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import fft, signal

from sklearn_mvcbcs.bases import make_basis
from sklearn_mvcbcs.datasets import noise_variance

REGRESSIONS = "riboflavin", "eyedata", "gasoline", "tecator", "diabetes64", "uscrime"
SIGNALS = "ecg", "camera", "seismic_trace"


class Draw(NamedTuple):
    Phi: np.ndarray
    g: np.ndarray
    w: np.ndarray
    noise_var: float = 0.0
    wild: np.ndarray | None = None


@dataclass(frozen=True)
class Problem:
    """M x N with L spikes, which are Gaussian or, if ``signs``, plus or minus 1."""

    M: int = 100
    N: int = 400
    L: int = 8
    snr_db: float = 15
    mean: float = 0.0
    var: float = 1.0
    signs: bool = False
    matrix: str = "gaussian"
    wild_share: float = 0.0
    cauchy_noise: bool = False

    @property
    def label(self):
        return f"{self.M} x {self.N}, L={self.L}"

    @property
    def is_large(self):
        return self.M * self.N > 10**6

    def make_matrix(self, rng):
        shape = self.M, self.N
        if self.matrix == "dct":
            unit_rows = np.eye(self.N)[rng.choice(self.N, self.M, replace=False)]
            Phi = fft.idct(unit_rows, norm="ortho")
        elif self.matrix == "binary":
            Phi = rng.integers(0, 2, shape).astype(float)
        else:
            Phi = rng.standard_normal(shape)
        if self.matrix == "ar1":
            Phi[:, 1:] *= np.sqrt(1 - 0.9**2)
            Phi = signal.lfilter([1], [1, -0.9], Phi)
        return Phi / np.linalg.norm(Phi, axis=0)

    def draw(self, rng, Phi=None):
        Phi = self.make_matrix(rng) if Phi is None else Phi
        spikes = rng.normal(self.mean, np.sqrt(self.var), self.L)
        w = np.zeros(self.N)
        w[rng.choice(self.N, self.L, replace=False)] = (
            np.sign(spikes) if self.signs else spikes
        )
        power = self.mean**2 + self.var
        noise_var = noise_variance(self.snr_db, power, self.L, self.M)
        noise = rng.standard_cauchy if self.cauchy_noise else rng.standard_normal
        clean = Phi @ w
        g = clean + np.sqrt(noise_var) * noise(self.M)
        wild = rng.permutation(self.M) < self.wild_share * self.M
        g[wild] += rng.normal(0, 10 * np.sqrt(np.mean(clean**2)), wild.sum())
        return Draw(Phi, g, w, noise_var, wild)


PAPER = Problem()
PROBLEMS = {
    "paper": PAPER,
    "offset": Problem(snr_db=10, mean=3, var=5),
    "crowded": Problem(L=25, snr_db=30),
    "signs": Problem(L=20, snr_db=30, signs=True),
    "outliers": Problem(snr_db=25, wild_share=0.1),
    "correlated": Problem(200, 1000, 10, signs=True, matrix="ar1"),
    "large": Problem(1000, 5000, 50, 20),
    "tall": Problem(20000, 500, 20, 10),
    "subsampled": Problem(matrix="dct"),
}
VARIANTS = {
    "small": Problem(40, 120, 4, 20),
    "medium": Problem(300, 1500, 25, 20),
    "square": Problem(250, 250, 30, 20),
    "binary": Problem(matrix="binary", snr_db=25),
    "outliers20": replace(PROBLEMS["outliers"], wild_share=0.2),
    "tall_outliers": Problem(5000, 100, 10, 20, wild_share=0.2),
}


def generator(name, seed):
    return np.random.default_rng([zlib.crc32(name.encode()), seed])


def draws(name, count, seed):
    problem, rng = (PROBLEMS | VARIANTS)[name], generator(name, seed)
    return (problem.draw(rng) for _ in range(count))


def signal_draws(folder: Path, name, seed):
    """Yield 24 mean-free pieces of 256 samples, each under 90 measurements at 30 dB."""
    data, rng = np.load(folder / f"{name}.npz"), generator(name, seed)
    if "image" in data:
        blocks = data["image"].astype(float).reshape(32, 16, 32, 16).swapaxes(1, 2)
        pieces = blocks.reshape(-1, 256)
        pieces, basis = pieces[pieces.std(axis=1) > 15], make_basis("dct", (16, 16))
    else:
        pieces = np.lib.stride_tricks.sliding_window_view(data["signal"], 256)
        basis = make_basis("db4", 256)
    for piece in pieces[np.linspace(0, len(pieces) - 1, 24).astype(int)]:
        w = basis.operator.H @ (piece - piece.mean())
        Phi = Problem(90, 256).make_matrix(rng)
        deviation = np.sqrt(np.mean((Phi @ w) ** 2) / 1000)
        yield Draw(Phi, Phi @ w + rng.normal(0, deviation, 90), w)
