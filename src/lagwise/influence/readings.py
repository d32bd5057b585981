"""Symbols on a clock: what the inference and learning code works on."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from lagwise.core.series import positions_within

GAP = -1
# Judgements: the first slices that may have laws of their own, and the recordings that each needs.
OPENING_SLICES, FEWEST_RECORDINGS = 8, 200
NO_TILT = np.empty((0, 0), np.float32)


def split_tilt(tilt: np.ndarray, sizes: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
    """For each chain, its factors as `rows` x states; a plain 1 if there is no tilt."""
    if not tilt.size:
        return [np.ones(1)] * len(sizes)
    return np.split(tilt[:, rows].T, np.cumsum(sizes)[:-1], axis=1)


@dataclass(frozen=True, eq=False)
class Readings:
    """Recordings of discrete columns, stacked.

    Attributes
    ----------
    symbols
        columns x rows, int16; `GAP` where nothing was observed.
    n_symbols
        The size of each column's alphabet.
    bounds
        Recording r is rows `bounds[r]:bounds[r + 1]`.
    tilt
        (chain, state) x rows, float32: a baseline's factors on each chain's law, or empty.
    """

    symbols: np.ndarray
    n_symbols: np.ndarray
    bounds: np.ndarray
    tilt: np.ndarray = field(default_factory=lambda: NO_TILT)

    @classmethod
    def from_sequences(cls, sequences: np.ndarray, n_symbols: list[int]) -> Self:
        """From an array of sequences x slices x columns."""
        count, length, width = sequences.shape
        symbols = np.ascontiguousarray(sequences.reshape(-1, width).T, np.int16)
        return cls(symbols, np.array(n_symbols), np.arange(count + 1) * length)

    @property
    def n_rows(self) -> int:
        return self.symbols.shape[1]

    @cached_property
    def positions(self) -> np.ndarray:
        return positions_within(self.bounds)

    @cached_property
    def following(self) -> np.ndarray:
        """For each row, how many more its recording has."""
        return np.repeat(self.bounds[1:], np.diff(self.bounds)) - np.arange(self.n_rows) - 1

    @cached_property
    def strata(self) -> np.ndarray:
        """For each row, which of the opening slices it is; all later ones share the last number.

        Chains that are still settling from their start move together, though unrelated.
        """
        common = np.bincount(self.positions)[:OPENING_SLICES] >= FEWEST_RECORDINGS
        return np.minimum(self.positions, np.count_nonzero(common))

    def stratum_means(self, values: np.ndarray) -> np.ndarray:
        """`values` (lines x rows) with each replaced by the mean of its stratum."""
        members = np.eye(self.strata.max() + 1, dtype=values.dtype)[self.strata]
        return (values @ members / members.sum(axis=0)) @ members.T

    def take(self, rows: np.ndarray) -> Self:
        """The given rising rows; each break in them starts a recording."""
        starts = (self.positions[rows] == 0) | (np.diff(rows, prepend=-2) > 1)
        bounds = np.append(np.flatnonzero(starts), len(rows))
        return type(self)(self.symbols.take(rows, axis=1), self.n_symbols, bounds)

    def windows(
        self, states: np.ndarray, lags: int, most: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Stretches of `states` that hold a slice and all its inputs.

        Gives windows x slices x chains, and the row at which each ends.
        """
        step = max(lags, 1)
        ends = rng.permutation(np.flatnonzero(self.positions >= step))[:most]
        return states[:, ends + np.arange(-step, 1)[:, None]].astype(np.intp).T, ends

    def delayed(self, values: np.ndarray, lag: int, fill: int = 0) -> np.ndarray:
        """`values` (rows last) as they were `lag` slices earlier, `fill` before a recording."""
        return np.where(self.positions >= lag, np.roll(values, lag, axis=-1), fill)
