"""Runs of consecutive rows within a recording."""

import numpy as np


def window_rows(bounds: np.ndarray, lags: int, usable: np.ndarray | None = None) -> np.ndarray:
    """The rows that have `lags` earlier rows in their own recording, all of them `usable`."""
    steps = np.arange(bounds[-1])
    first = np.repeat(bounds[:-1], np.diff(bounds))
    if usable is not None:
        first = np.maximum(first, np.maximum.accumulate(np.where(usable, 0, steps + 1)))
    return np.flatnonzero(steps - first >= lags)


def windows(values: np.ndarray, rows: np.ndarray, lags: int) -> np.ndarray:
    """x(k), x(k - 1), .., x(k - lags) side by side, for each k of `rows`."""
    steps = rows[:, None] - np.arange(lags + 1)
    # `take` is quicker, but first copies the whole of an array that is not stored by rows.
    found = values.take(steps, axis=0) if values.flags.c_contiguous else values[steps]
    return found.reshape(len(rows), (lags + 1) * values.shape[1])
