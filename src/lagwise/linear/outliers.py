"""Absurd readings: cells that stand apart from everything else in their column."""

import numpy as np

LARGEST_SHARE = 0.05  # of a column's readings; more than that is a second regime, not a fault
APART = 5.0
APART_IF_SPARSE = 50.0  # for a column that is mostly one value, whose events differ widely


def _apart(sizes: np.ndarray) -> np.ndarray:
    """Which `sizes` lie above a gap of `APART` times near the top of their ranking.

    Heavy tails thin out gradually, so they seldom leave such a gap, whatever their kurtosis.
    """
    count = max(int(LARGEST_SHARE * len(sizes)), 1)
    top = np.sort(np.partition(sizes, len(sizes) - count - 1)[-count - 1 :])
    ratio = APART if 2 * np.count_nonzero(sizes) > len(sizes) else APART_IF_SPARSE
    jumps = np.flatnonzero((top[1:] > ratio * top[:-1]) & (top[:-1] > 0))
    return sizes > (top[jumps[0]] if len(jumps) else np.inf)


def _spikes(readings: np.ndarray) -> np.ndarray:
    """How far each reading lies from the median of itself and its two neighbours."""
    steps = np.diff(readings)
    into, back = steps[:-1], -steps[1:]
    inner = np.minimum(np.abs(into), np.abs(back)) * ((into > 0) == (back > 0))
    return np.concatenate([np.abs(steps[:1]), inner, np.abs(steps[-1:])])


def find_absurd(readings: np.ndarray) -> np.ndarray:
    """Which of one column's observed `readings` are far from all others, or from their neighbours.

    The second test finds a spike in a smooth series that stays within the series' range.
    """
    absurd = _apart(
        np.abs(readings - np.partition(readings, len(readings) // 2)[len(readings) // 2])
    )
    rest = np.flatnonzero(~absurd)
    steps, spikes = np.abs(np.diff(readings[rest])), _spikes(readings[rest])
    jumps = _apart(steps)
    if jumps.any():
        floor = steps[jumps].min()
        # The first and last readings have one neighbour, which may itself be the spike.
        spikes[[0, -1]] *= ~jumps[[1, -2]]
        absurd[rest[spikes >= floor]] = True
    return absurd
