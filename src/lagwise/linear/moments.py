"""Lag covariances across recordings, and the least-squares fits that need nothing else."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtrs

from lagwise.errors import InputError

BLOCK_CELLS = 1 << 18  # windows are gathered this many cells at a time, to stay in the cache
NEARLY_COMPLETE = 0.95  # the `Sample.share` above which filled cells change little
NO_NOISE = 1e-13  # of a variance; below this, rounding error decides a regression


def window_rows(bounds: np.ndarray, lags: int, usable: np.ndarray | None = None) -> np.ndarray:
    """The rows that have `lags` earlier rows in their own recording, all of them `usable`."""
    steps = np.arange(bounds[-1])
    first = np.repeat(bounds[:-1], np.diff(bounds))
    if usable is not None:
        first = np.maximum(first, np.maximum.accumulate(np.where(usable, 0, steps + 1)))
    return np.flatnonzero(steps - first >= lags)


def windows(values: np.ndarray, rows: np.ndarray, lags: int) -> np.ndarray:
    """x(k), x(k - 1), .., x(k - lags) side by side, for each k of `rows`."""
    return values.take(rows[:, None] - np.arange(lags + 1), axis=0).reshape(len(rows), -1)


def row_blocks(n_rows: int, width: int) -> list[slice]:
    length = max(BLOCK_CELLS // width, 1024)
    return [slice(start, start + length) for start in range(0, n_rows, length)]


@dataclass(frozen=True, eq=False)
class Moments:
    """The means and covariance of `windows`: entry `lag * size + variable`."""

    means: np.ndarray
    covariance: np.ndarray
    lags: int

    @property
    def size(self) -> int:
        return len(self.means) // (self.lags + 1)

    def truncate(self, lags: int) -> "Moments":
        """The same rows with fewer lags."""
        width = (lags + 1) * self.size
        return Moments(self.means[:width], self.covariance[:width, :width].copy(), lags)

    def intercept(self, matrices: np.ndarray) -> np.ndarray:
        """The intercept that gives `matrices[lag, effect, cause]` residuals of mean zero."""
        return self.means[: self.size] - side_by_side(matrices) @ self.means

    @cached_property
    def _attempt(self) -> tuple[np.ndarray, int | None]:
        """The Cholesky factor, with lag 1 first and the present last, and `determined`."""
        factor, failed = dpotrf(np.roll(self.covariance, (-self.size,) * 2, (0, 1)), lower=True)
        if failed:
            return factor, (failed - 1) % self.size
        left = factor.diagonal() ** 2 / np.roll(self.covariance.diagonal(), -self.size)
        return factor, int(left.argmin()) % self.size if left.min() < NO_NOISE else None

    @property
    def determined(self) -> int | None:
        """A variable that the rest of the window leaves no noise, if there is one."""
        return self._attempt[1]

    @property
    def _factor(self) -> np.ndarray:
        if self.determined is not None:
            raise InputError(
                "Some columns and their lags determine each other to rounding error, so their "
                "effects cannot be told apart. `exclude` derived columns, or use fewer `lags`."
            )
        return self._attempt[0]

    def innovation_covariances(self) -> np.ndarray:
        """`[order]`: the covariance left by a least-squares VAR of each order from 0 to `lags`."""
        blocks = self._factor[-self.size :].reshape(self.size, -1, self.size).transpose(1, 0, 2)
        return np.cumsum((blocks @ blocks.transpose(0, 2, 1))[::-1], axis=0)[::-1]

    def reduced_form(self) -> np.ndarray:
        """The least-squares VAR (eq. 7) as `[lag, effect, cause]`, with zeros at lag 0."""
        size, factor = self.size, self._factor
        slopes = dtrtrs(factor[:-size, :-size], factor[-size:, :-size].T, lower=True, trans=1)[0]
        matrices = np.zeros((self.lags + 1, size, size))
        matrices[1:] = slopes.reshape(self.lags, size, size).transpose(0, 2, 1)
        return matrices


def side_by_side(matrices: np.ndarray) -> np.ndarray:
    """`[lag, effect, cause]` as `[effect, lag * size + cause]`."""
    return matrices.transpose(1, 0, 2).reshape(matrices.shape[1], -1)


def by_lag(wide: np.ndarray, size: int) -> np.ndarray:
    """`[effect, lag * size + cause]` as `[lag, effect, cause]`."""
    return wide.reshape(len(wide), -1, size).transpose(1, 0, 2)


def lag_moments(values: np.ndarray, rows: np.ndarray, lags: int) -> Moments:
    """The moments of the windows that end at `rows`. `values` should be roughly centred."""
    width = (lags + 1) * values.shape[1]
    sums, products = np.zeros(width), np.zeros((width, width))
    for block in row_blocks(len(rows), width):
        part = windows(values, rows[block], lags)
        sums += np.ones(len(part)) @ part
        products += part.T @ part
    means = sums / len(rows)
    return Moments(means, products / len(rows) - np.outer(means, means), lags)


@dataclass(frozen=True, eq=False)
class Sample:
    """Complete windows to fit.

    Attributes:
        values: steps x variables, with no gap in any window that ends at one of `rows`.
        n_rows: how many rows of real data stand behind them. Where gaps were filled, `rows`
            may run over several completions, and a sum over `rows` counts `weight` times.
        shares: `[lag, effect, cause]`, the share of a term's evidence that rests on observed
            cells and not on filled ones; None where nothing was filled.
    """

    values: np.ndarray
    rows: np.ndarray
    lags: int
    n_rows: int
    shares: np.ndarray | None = None

    @property
    def size(self) -> int:
        return self.values.shape[1]

    @property
    def weight(self) -> float:
        return self.n_rows / len(self.rows)

    @property
    def share(self) -> float:
        """The typical share of a term's evidence that rests on observed cells."""
        return 1.0 if self.shares is None else float(self.shares.mean())

    def truncate(self, lags: int) -> "Sample":
        """The same rows with fewer lags."""
        shares = None if self.shares is None else self.shares[: lags + 1]
        shorter = Sample(self.values, self.rows, lags, self.n_rows, shares)
        vars(shorter)["moments"] = self.moments.truncate(lags)
        return shorter

    @cached_property
    def moments(self) -> Moments:
        return lag_moments(self.values, self.rows, self.lags)

    @cached_property
    def _only_block(self) -> np.ndarray | None:
        """The windows of a small sample, which are worth keeping."""
        small = len(self.rows) * (self.lags + 1) * self.size <= 16 * BLOCK_CELLS
        return windows(self.values, self.rows, self.lags) if small else None

    def residuals(self, matrices: np.ndarray, intercept: np.ndarray) -> np.ndarray:
        """rows x variables, with each variable contiguous in memory."""
        filters = -side_by_side(matrices)
        filters[:, : self.size] += np.eye(self.size)
        return self.filtered(filters, intercept)

    def filtered(self, filters: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """rows x filters: each of the `filters` applied to each window, less its offset."""
        if self._only_block is not None:
            result = filters @ self._only_block.T
        else:
            result = np.empty((len(filters), len(self.rows)))
            for block in row_blocks(len(self.rows), filters.shape[1]):
                result[:, block] = filters @ windows(self.values, self.rows[block], self.lags).T
        result -= offsets[:, None]
        return result.T

    def correlate(self, signals: np.ndarray) -> np.ndarray:
        """The sum over rows of each column of `signals` times the centred windows."""
        if self._only_block is not None:
            total = signals.T @ self._only_block
        else:
            total = sum(
                signals[block].T @ windows(self.values, self.rows[block], self.lags)
                for block in row_blocks(len(self.rows), (self.lags + 1) * self.size)
            )
        return total - signals.sum(axis=0)[:, None] * self.moments.means
