"""Telling a trend, a unit root or explosive growth from mere persistence."""

import numpy as np

ORDER = 4  # of the autoregression behind the tests
FEWEST_ROWS = 40
GROWTH = 30.0
SUSPECT, UNIT_ROOT = -3.9, -2.6  # Dickey-Fuller statistics at about 0.3% and 10%
STABLE_ROOT = 0.95


def explodes(column: np.ndarray, bounds: np.ndarray) -> bool:
    """Whether the steps of the longest recording grow throughout, to `GROWTH` times their size."""
    longest = np.diff(bounds).argmax()
    readings = column[bounds[longest] : bounds[longest + 1]]
    steps = np.abs(np.diff(readings[~np.isnan(readings)]))
    if len(steps) < FEWEST_ROWS:
        return False
    eighths = steps[len(steps) % 8 :].reshape(8, -1).mean(axis=1)
    return bool(eighths[-1] > GROWTH * eighths[0] > 0 and (np.diff(eighths[3:]) > 0).all())
