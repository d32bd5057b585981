"""The Bessel functions of a von Mises law, from tables, as a fit needs them on every row and step.

Each is held as a smooth function of 1 / (1 + x), by a cubic in each of many equal pieces.
"""

from collections.abc import Callable

import numpy as np
from numba import njit
from scipy.special import i0e, i1e

PIECES = 2048  # enough for twelve digits


def _table(function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """`[piece, power]`."""
    points = (np.polynomial.chebyshev.chebpts1(4) + 1) / 2
    values = function(PIECES / (np.arange(PIECES)[:, None] + points) - 1)
    return values @ np.linalg.inv(np.vander(points)).T


_LOG_I0 = _table(lambda x: np.log(i0e(x)) + np.log1p(x) / 2)
_RATIO = _table(lambda x: i1e(x) / i0e(x) * (1 + x) / x)


@njit(cache=True, nogil=True, error_model="numpy")
def _look_up(table: np.ndarray, x: np.ndarray) -> np.ndarray:
    found = np.empty(len(x))
    for row in range(len(x)):
        place = PIECES / (1 + x[row])
        piece = int(place) if 0 <= place < PIECES else PIECES - 1
        cubic, at = table[piece], place - piece
        found[row] = ((cubic[0] * at + cubic[1]) * at + cubic[2]) * at + cubic[3]
    return found


def log_scaled_i0(x: np.ndarray) -> np.ndarray:
    """log I0(x) - x, for x >= 0."""
    return _look_up(_LOG_I0, x.ravel()).reshape(x.shape) - np.log1p(x) / 2


def resultant_over_length(x: np.ndarray) -> np.ndarray:
    """I1(x) / (x I0(x)), for x >= 0."""
    return _look_up(_RATIO, x.ravel()).reshape(x.shape) / (1 + x)
