"""A quick look at what a linear model leaves: is a search for curves worth its time?

The tests are self-normalised, so that heavy tails and volatility do not set them off.
"""

import numpy as np

from lagwise.core.graphs import reachable
from lagwise.core.series import positions_within
from lagwise.nonlinear.basis import Basis
from lagwise.nonlinear.coded import evenly_spaced_runs
from lagwise.nonlinear.selection import A_WEIGHT
from lagwise.regression.delays import standardised

FALSE_ALARMS = 0.05  # a judgement: an alarm costs only time
# Limits on cost.
MOST_ROWS = 5_000
MOST_FUNCTIONS = 6
MOST_OPERATIONS = 2e9  # on products


def _bar(n_tests: int) -> float:
    """Chi-squared passes this in any of `n_tests` with about the chance `FALSE_ALARMS`."""
    bound = 2 * np.log(max(n_tests, 1) / FALSE_ALARMS)
    return float(bound - np.log(np.pi * bound / 2))


def _tests(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Chi-squared for the sum of products of each row of `first` with each of `second`."""
    return (first @ second.T) ** 2 / (first**2 @ (second**2).T).clip(1e-9)


class Signs:
    """Tests of the `residuals` of `values`, up to the lag `near`, and for squares up to `far`.

    `present[effect, cause]` are the model's edges at lag 0.
    """

    def __init__(
        self,
        values: np.ndarray,
        residuals: np.ndarray,
        bounds: np.ndarray,
        present: np.ndarray,
        lags: tuple[int, int],
    ) -> None:
        rows, bounds = evenly_spaced_runs(bounds, MOST_ROWS)
        left, self.positions, self.present = residuals[rows], positions_within(bounds), present
        self.seen = ~np.isnan(left)
        self.left = np.ascontiguousarray(standardised(np.nan_to_num(left), self.seen).T, np.float32)
        self.size, self.n_rows = self.left.shape
        self.functions = np.zeros((self.size, MOST_FUNCTIONS, self.n_rows), np.float32)
        for own, column in zip(self.functions, values[rows].T, strict=True):
            if (seen := ~np.isnan(column)).sum() > MOST_FUNCTIONS:
                found = Basis.of("continuous", column[seen], MOST_FUNCTIONS)(column[seen])
                own[: len(found), seen] = found
        # A residual has every right to show in what it causes.
        self.earlier = ~(reachable(present) | np.eye(self.size, dtype=bool))
        self.near, self.far = np.minimum(lags, self.positions.max())

    def _curves(self) -> np.ndarray:
        """`[cause, effect]`: the best test of each pair, if it is beyond chance."""
        size, n_rows, best = self.size, self.n_rows, np.zeros((self.size, self.size))
        curves, squares = self.functions[:, 1:].reshape(-1, n_rows), self.functions[:, 1].copy()
        for lag in range(self.far + 1):
            later = self.left[:, lag:] * (self.positions[lag:] >= lag)
            found = _tests((curves if lag <= self.near else squares)[:, : n_rows - lag], later)
            found = (found.reshape(size, -1, size) - A_WEIGHT).cumsum(axis=1).max(axis=1) + A_WEIGHT
            best = np.maximum(best, found * (self.earlier if lag == 0 else 1))
        return best * (best > _bar(size**2 * (2 * self.near + self.far + 3)))

    def _products(self) -> float:
        size, lines = self.size, self.functions[:, 0].clip(-3, 3)
        affordable = int(np.sqrt(MOST_OPERATIONS / (2 * size * self.n_rows)) / size)
        if not (lags := [1, 0, *range(2, self.near + 1)][:affordable]):
            return 0.0
        factors = np.vstack([np.roll(lines, lag, axis=1) * (self.positions >= lag) for lag in lags])
        best = 0.0
        for effect, residual in enumerate(self.left):
            open_to = np.concatenate([self.earlier[:, effect] | (lag > 0) for lag in lags])
            found, own = (
                _tests(factors[open_to] * residual, factors[open_to]),
                np.flatnonzero(open_to) % size,
            )
            best = max(best, (found * (own[:, None] != own)).max(initial=0))
        return best * (best > _bar(size * len(factors) ** 2 // 2))

    def curvature(self) -> tuple[bool, float]:
        """Whether any shows, and the largest share of a residual that another variable's bends."""
        curves, products = self._curves(), self._products()
        across = max((curves * ~np.eye(self.size, dtype=bool)).max(), products)
        return bool(across or curves.any()), float(across / self.n_rows)

    def seems_reversed(self) -> bool:
        """Whether a noise's size follows a present cause, as when a curve is fitted backwards."""
        effects, causes = np.nonzero(self.present)
        sizes = standardised(np.abs(self.left.T), self.seen).T[effects, None]
        products = sizes * self.functions[causes, :2]
        found = products.sum(axis=2) ** 2 / (products**2).sum(axis=2).clip(1e-9)
        return bool(found.max(initial=0) > _bar(10 * found.size))
