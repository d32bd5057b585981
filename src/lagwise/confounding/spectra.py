"""The cross-spectra of a design's columns, averaged over bands of frequency.

Each column is a series of its own, so lags, long delays, further terms and row weights need no
special care, and the mean over the bands is the design's covariance.
"""

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft

from lagwise.regression.design import Design

# A delay of 3 steps turns by under 0.3 radians within a band, which blurs 1% of a driver's power.
BANDS = 32
# How many steps sooner or later than the first one a driver may reach another variable. It is
# also the longest memory of a driver and of a variable's own noise, and the usual order of a VAR.
REACH = 5


def adjoint(matrices: np.ndarray) -> np.ndarray:
    return matrices.conj().swapaxes(-1, -2)


class Spectra:
    """Of the columns of `design`.

    Attributes
    ----------
    coefficients
        `[band, frequency, column]`, the Fourier transform.
    density
        `[band, column, column]`, the mean of each coefficient times the other's conjugate.
    angles
        The middle of each band, in radians a step.
    """

    def __init__(self, design: Design) -> None:
        self.design, length = design, len(design.rows)
        series = design.filtered(np.eye(design.width), design.moments.means)
        each = next_fast_len(-(-length // (2 * BANDS)), real=True)
        self.coefficients = rfft(series, 2 * BANDS * each, axis=0)[:-1].reshape(BANDS, each, -1)
        self.density = self.coefficients.swapaxes(1, 2) @ self.coefficients.conj() / (each * length)
        self.angles = np.pi * (np.arange(BANDS) + (1 - 1 / each) / 2) / BANDS
        self._real = np.ascontiguousarray(self.density.real)

    def covariance(self, weights: np.ndarray) -> np.ndarray:
        """Of the columns, with each band counted by its weight."""
        return (weights @ self._real.reshape(BANDS, -1)).reshape(self._real.shape[1:])

    def shifts(self, first: int, last: int) -> np.ndarray:
        """`[band, delay]`: the factor of each delay from `first` to `last`."""
        return np.exp(-1j * np.outer(self.angles, np.arange(first, last + 1)))

    def in_time(self, coefficients: np.ndarray) -> np.ndarray:
        """rows x series, from their `[band, frequency, series]`."""
        flat = coefficients.reshape(-1, coefficients.shape[2])
        return irfft(flat, 2 * len(flat), axis=0)[: len(self.design.rows)]


def cross_moments(cross: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """`[a, b * n_shifts + shift]`: each series a times each shifted b, from `cross[band, a, b]`."""
    return (cross.reshape(BANDS, -1).T @ shifts.conj()).real.reshape(cross.shape[1], -1)


def lag_moments(density: np.ndarray, shifts: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The covariance of all shifts of the series of this `density`, laid out as above."""
    count, span = density.shape[1], shifts.shape[1]
    turns = (shifts * weights[:, None])[:, :, None] * shifts[:, None].conj()
    blocks = (density.reshape(BANDS, -1).T @ turns.reshape(BANDS, -1)).real
    return blocks.reshape(count, count, span, span).swapaxes(1, 2).reshape(2 * [count * span])
