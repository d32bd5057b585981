"""Users' columns as symbols and back: categories, whole-number states and quantile bins."""

import warnings
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from lagwise.core.errors import InputError, quoted
from lagwise.core.series import Series
from lagwise.core.tags import stored
from lagwise.influence.readings import GAP, Readings

MOST_LEVELS = 10  # a judgement: whole numbers with more values than this are binned
MOST_SYMBOLS = 64  # a limit on cost


@stored("influence.coding")
@dataclass(frozen=True, eq=False)
class Coding:
    """How one column's cells map to symbols.

    Attributes
    ----------
    name
        The column.
    labels
        Each symbol in words.
    values
        The number that stands for each symbol (a bin's median); None for text.
    cuts
        Where a continuous column was cut. A cell equal to a cut is in the lower bin.
    """

    name: str
    labels: tuple[str, ...]
    values: np.ndarray | None = None
    cuts: np.ndarray | None = None

    def encode(self, cells: np.ndarray, categories: tuple[str, ...] | None) -> np.ndarray:
        """A state or category that was never seen becomes a gap."""
        seen = ~np.isnan(cells)
        symbols = np.full(len(cells), GAP, np.int16)
        if self.values is None:
            codes = cells[seen].astype(int)
            if categories is None:  # a stretch of a text column may hold only numbers
                numbers, codes = np.unique(cells[seen], return_inverse=True)
                categories = tuple(f"{number:g}" for number in numbers)
            known = {label: symbol for symbol, label in enumerate(self.labels)}
            symbols[seen] = np.array([known.get(label, GAP) for label in categories], int)[codes]
        elif categories is not None:
            raise InputError(
                f"The column {self.name!r} held numbers when the model was fitted, but now holds "
                f"text: {quoted(categories, 3)}."
            )
        elif self.cuts is not None:
            symbols[seen] = np.searchsorted(self.cuts, cells[seen])
        else:
            for symbol, value in enumerate(self.values):
                symbols[cells == value] = symbol
        return symbols

    def decode(self, symbols: np.ndarray) -> np.ndarray:
        return (np.array(self.labels, object) if self.values is None else self.values)[symbols]


def _quantile_cuts(levels: np.ndarray, counts: np.ndarray, n_bins: int) -> np.ndarray:
    """Cuts between distinct values. Each shares out what is left, so a heavy tie takes one bin."""
    below, cuts, used = np.cumsum(counts)[:-1], [], 0
    for left in range(n_bins, 1, -1):
        taken = below[used - 1] if used else 0
        if used < len(below):
            used += np.abs(below[used:] - taken - (counts.sum() - taken) / left).argmin() + 1
            cuts.append((levels[used - 1] + levels[used]) / 2)
    return np.array(cuts)


def is_binned(levels: np.ndarray, n_bins: int) -> bool:
    """Whether a numeric column with these distinct `levels` has too many to be states."""
    return len(levels) > (max(MOST_LEVELS, n_bins) if (levels % 1 == 0).all() else n_bins)


def learn_coding(
    name: str, cells: np.ndarray, categories: tuple[str, ...] | None, n_bins: int
) -> Coding:
    """It has fewer than two symbols where the column is empty or constant."""
    cells = cells[~np.isnan(cells)]
    levels, counts = np.unique(cells, return_counts=True)
    if categories is not None:
        if len(levels) > MOST_SYMBOLS:
            raise InputError(
                f"The text column {name!r} has {len(levels):,} categories; the limit is "
                f"{MOST_SYMBOLS}. Merge its rare categories, or leave it out of `processes`."
            )
        return Coding(name, tuple(categories[int(level)] for level in levels))
    if not is_binned(levels, n_bins):
        return Coding(name, tuple(f"{level:.15g}" for level in levels), levels)
    cuts = _quantile_cuts(levels, counts, n_bins)
    bins = np.searchsorted(cuts, cells)
    medians = np.array([np.median(cells[bins == index]) for index in range(len(cuts) + 1)])
    labels = tuple(f"({low:.10g}, {high:.10g}]" for low, high in pairwise([-np.inf, *cuts, np.inf]))
    return Coding(name, labels, medians, cuts)


def code_processes(
    series: Series, groups: dict[str, list[str]], n_bins: int
) -> tuple[tuple[Coding, ...], dict[str, list[str]], dict[str, str]]:
    """The codings of the columns that vary, those columns by process, and why others are unused."""
    codings, unusable = [], {}
    processes: dict[str, list[str]] = {}
    for process, columns in groups.items():
        for name in columns:
            cells = series.values[:, series.variables.index(name)]
            coding = learn_coding(name, cells, series.categories.get(name), n_bins)
            if len(coding.labels) < 2:
                unusable[name] = "it is constant" if coding.labels else "it is empty"
                continue
            codings.append(coding)
            processes.setdefault(process, []).append(name)
    if not codings:
        raise InputError("Every column in `processes` is constant or empty: nothing to fit.")
    return tuple(codings), processes, unusable


def encode(series: Series, codings: tuple[Coding, ...]) -> Readings:
    series = series.select([coding.name for coding in codings])
    symbols = np.empty((len(codings), series.n_steps), np.int16)
    unknown = []
    for leaf, coding in enumerate(codings):
        cells = np.ascontiguousarray(series.values[:, leaf])
        symbols[leaf] = coding.encode(cells, series.categories.get(coding.name))
        if np.any((symbols[leaf] == GAP) & ~np.isnan(cells)):
            unknown.append(coding.name)
    if unknown:
        message = f"States that the model has never seen count as gaps, in {quoted(unknown)}."
        warnings.warn(message, stacklevel=4)
    n_symbols = np.array([len(coding.labels) for coding in codings])
    return Readings(symbols, n_symbols, np.asarray(series.bounds, np.int64))
