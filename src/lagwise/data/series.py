"""The one container for multivariate series."""

from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True, eq=False)
class Series:
    """Recordings on a regular clock, stacked in time order.

    Attributes:
        values: steps x variables, float64; NaN is a cell that was not observed. A text column
            holds indices into its entry of `categories`.
        variables: the column names.
        bounds: recording r is rows `bounds[r]:bounds[r + 1]`. No lag crosses a bound.
        times: each row's time, where the data had a clock.
        recordings: each recording's name, where the data named them.
        categories: the labels of each text column.
        notes: what was done to the input on the way in, in plain words.
    """

    values: np.ndarray
    variables: tuple[str, ...]
    bounds: np.ndarray
    times: np.ndarray | None = None
    recordings: tuple[str, ...] | None = None
    categories: dict[str, tuple[str, ...]] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    @property
    def n_steps(self) -> int:
        return len(self.values)

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.bounds)

    @property
    def positions(self) -> np.ndarray:
        return positions_within(self.bounds)


def positions_within(bounds: np.ndarray) -> np.ndarray:
    """Each row's step within its own recording."""
    return np.arange(bounds[-1]) - np.repeat(bounds[:-1], np.diff(bounds))
