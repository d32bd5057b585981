"""The functions of one variable from which its effects are built, the simplest first."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lagwise.core.settings import Kind

# Set on simulations.
MOST_FUNCTIONS = 10  # enough for a wave of three periods
SQUASH = 2.5  # in robust standard deviations, the width over which a curve can wiggle
HARMONICS = 3  # of an angle
NEW = 1e-7  # of a function's sum of squares, which the earlier ones must leave
GRID_POINTS = 129


@dataclass(frozen=True, eq=False)
class Basis:
    """Functions that are orthonormal over the readings, so that the first few make a curve.

    For a number they span x, x^2 and the powers of a bounded, S-shaped function of x, which bend
    where the readings are and level off where they are few. An angle has its harmonics, and a
    category an indicator for each later level.

    Attributes
    ----------
    mixing
        Turns a constant and the raw functions into the orthonormal ones.
    grid
        Values between which the functions are as good as straight.
    """

    kind: Kind
    middle: float
    spread: float
    mixing: np.ndarray
    grid: np.ndarray

    @classmethod
    def of(cls, kind: Kind, values: np.ndarray, most: int = MOST_FUNCTIONS) -> "Basis":
        ordered = np.sort(values)
        distinct = ordered[np.diff(ordered, prepend=-np.inf) > 0]
        spaced = distinct[np.linspace(0, len(distinct) - 1, GRID_POINTS).astype(int)]
        low, middle, high = spaced[[20, GRID_POINTS // 2, -21]]
        if kind in ("binary", "category"):
            grid = distinct
        elif kind == "angle":
            grid = np.linspace(0, 2 * np.pi, 2 * GRID_POINTS)
        else:
            grid = np.union1d(spaced, np.linspace(distinct[0], distinct[-1], GRID_POINTS))
        spread = SQUASH * (high - low) / 2 or 1.0
        raw = _raw(kind, values, middle, spread, grid, min(most, len(distinct) - 1))
        return cls(kind, middle, spread, _orthonormalising(raw), grid)

    @property
    def width(self) -> int:
        return len(self.mixing)

    @cached_property
    def sizes(self) -> list[int]:
        """How many of the first functions an effect may use."""
        if self.kind == "category":
            return [self.width]
        every = 2 if self.kind == "angle" and self.width > 1 else 1
        return list(range(every, self.width + 1, every))

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """`[function, value]`."""
        count = self.mixing.shape[1] - 1
        return self.mixing @ _raw(self.kind, values, self.middle, self.spread, self.grid, count)


def _raw(
    kind: Kind, values: np.ndarray, middle: float, spread: float, grid: np.ndarray, most: int
) -> np.ndarray:
    """A constant, and up to `most` functions; a category has all that it needs."""
    raw = [np.ones(len(values))]
    if kind in ("binary", "category"):
        return np.array(raw + [values == level for level in grid[1:]])
    if kind == "angle":
        raw += [it(n * values) for n in range(1, HARMONICS + 1) for it in (np.cos, np.sin)]
        return np.array(raw[: max(most, 2) + 1])
    line = (values - middle) / spread
    bounded = line / np.sqrt(1 + line**2)
    # Chebyshev polynomials, as plain powers are too much alike.
    earlier, latest = raw[0], bounded
    raw += [line, line**2, bounded]
    while len(raw) <= most:
        earlier, latest = latest, 2 * bounded * latest - earlier
        raw.append(latest)
    return np.array(raw[: most + 1])


def _orthonormalising(raw: np.ndarray) -> np.ndarray:
    """Gram and Schmidt's weights, without the constant or a function that adds nothing."""
    products = raw @ raw.T / raw.shape[1]
    mixing = np.empty((0, len(raw)))
    for place, unit in enumerate(np.eye(len(raw))):
        left = unit - (mixing @ products[place]) @ mixing
        if (size := left @ products @ left) > NEW * products[place, place]:
            mixing = np.vstack([mixing, left / np.sqrt(size)])
    return mixing[1:]
