"""The choice of a baseline for columns of states, made on the indicators of those states."""

from collections.abc import Collection
from dataclasses import replace
from zlib import crc32

import numpy as np
import pandas as pd

from lagwise.adjust.baseline import Baseline
from lagwise.adjust.inputs import Inputs
from lagwise.adjust.search import BaselineSearch
from lagwise.adjust.timeline import Timeline
from lagwise.core.series import Series
from lagwise.influence.coding import Coding
from lagwise.influence.readings import GAP, Readings

# Judgements.
# In fewer steps, a chain's start passes for a trend, and its memory for a base rate.
FEWEST_STEPS = {"cycle": 25, "trend": 25, "shift": 25, "recording": 25, "time": 8}
FEWEST_VISITS = 20  # to a state, and away from it
FEWEST_BLOCKS, BLOCKS_A_RECORDING, LONGEST_BLOCK = 100, 20, 10  # the last in steps
FEWEST_SWITCHES = 20  # a state with fewer is a schedule
LEAST_UNEXPLAINED = 0.1  # of its variance; so is a state of which the baseline leaves less
SCHEDULE_LAGS = 6  # over which the others may follow one
# Limits on cost.
STATES_A_COLUMN = 4
MOST_CELLS = 5_000_000

State = tuple[int, int]
"""A column and one of its symbols."""


def _telling_states(series: Series, readings: Readings, codings: tuple[Coding, ...]) -> list[State]:
    """The common states of the columns that are not binned, less one that the others imply.

    Bins count too where recordings had means of their own, as their spreads may differ as well.
    """
    baselines = (it for it in series.transforms if isinstance(it, Baseline))
    centred = any(term.kind == "recording" for it in baselines for term in it.terms)
    states = []
    for leaf, coding in enumerate(codings):
        if coding.cuts is None or centred:
            counts = np.bincount(readings.symbols[leaf] + 1, minlength=len(coding.labels) + 1)[1:]
            common = np.argsort(-counts, kind="stable")[:-1][:STATES_A_COLUMN]
            visits = np.minimum(counts, counts.sum() - counts)
            states += [(leaf, int(it)) for it in common if visits[it] >= FEWEST_VISITS]
    return states[:: len(states) * readings.n_rows // MOST_CELLS + 1]


def _subjects(series: Series, readings: Readings) -> tuple[str, ...]:
    """Unnamed recordings are known by their symbols. One that takes up another's steps is of it."""
    if series.recordings is not None:
        return series.recordings
    steps, firsts = series.steps, series.bounds[1:-1]
    fresh = steps[firsts] <= steps[firsts - 1]
    parts = np.split(readings.symbols, firsts[fresh], axis=1)
    names = [f"#{crc32(part.tobytes()):x}" for part in parts]
    return tuple(names[it] for it in np.append(0, np.cumsum(fresh)))


def indicators_of(series: Series, readings: Readings, states: Collection[State]) -> Series:
    """On the clock of `series`, whether each of `states` was seen."""
    leaves, symbols = np.array(list(states)).T
    cells = readings.symbols[leaves].T
    return replace(
        series.select(()),
        values=np.where(cells == GAP, np.nan, cells == symbols),
        variables=tuple(f"{leaf}={symbol}" for leaf, symbol in states),
        recordings=_subjects(series, readings),
        transforms=(),
    )


def _search(indicators: Series, kinds: Collection[str]) -> BaselineSearch:
    """With no inputs: a tilt leaves no effect in, so `_is_needed` judges the schedules."""
    return BaselineSearch(indicators, kinds, Inputs.of(indicators.select(())), banded=False)


def _in_blocks(indicators: Series) -> Series:
    """Shares of runs of steps. Noisy readings hide a chain's long memory from a few single lags."""
    most = indicators.n_steps // FEWEST_BLOCKS, np.median(indicators.lengths) // BLOCKS_A_RECORDING
    length = int(np.clip(min(most), 1, LONGEST_BLOCK))
    firsts = np.flatnonzero(indicators.positions % length == 0)
    seen = ~np.isnan(indicators.values)
    sums, counts = (
        np.add.reduceat(it, firsts, dtype=float) for it in (np.nan_to_num(indicators.values), seen)
    )
    blocks = indicators.take(firsts, np.searchsorted(firsts, indicators.bounds))
    return replace(blocks, values=sums / np.where(counts > 0, counts, np.nan))


def _schedules(indicators: Series, residuals: np.ndarray) -> np.ndarray:
    """Which states time all but fixes, such as those of a timer or of a switch seldom thrown."""
    held = pd.DataFrame(indicators.values).ffill().diff().to_numpy()
    switches = np.count_nonzero(np.abs(held[indicators.positions > 0]) > 0, axis=0)
    left = np.nanvar(residuals, axis=1) / np.nanvar(indicators.values, axis=0)
    return (switches < FEWEST_SWITCHES) | (left < LEAST_UNEXPLAINED)


def _beside(indicators: Series, schedules: np.ndarray) -> Series:
    """What the recent past of the `schedules` leaves of the other states."""
    rest = indicators.select(np.array(indicators.variables)[~schedules].tolist())
    held = pd.DataFrame(indicators.values[:, schedules]).ffill().bfill().to_numpy()
    rows, positions = np.arange(len(held)), indicators.positions
    past = (held[rows - np.minimum(lag, positions)] for lag in range(SCHEDULE_LAGS + 1))
    design = np.column_stack([np.ones(len(held)), *past])
    values = rest.values.copy()
    for column in values.T:
        seen = ~np.isnan(column)
        column -= design @ np.linalg.lstsq(design[seen], column[seen])[0]
    return replace(rest, values=values)


def _is_needed(search: BaselineSearch) -> bool:
    """Whether neither a driver that some column records nor the chains' memory explains it."""
    if (schedules := _schedules(search.series, search.best.residuals)).all():
        return False
    if schedules.any():
        search = _search(_beside(search.series, schedules), search.kinds)
    terms = search.best.terms
    if terms and all(it.slow or it.kind == "recording" for it in terms):
        terms = _search(_in_blocks(search.series), {*search.kinds} - {"cycle"}).best.terms
    return bool(terms)


def choose_terms(
    series: Series, readings: Readings, codings: tuple[Coding, ...], kinds: Collection[str]
) -> tuple[tuple[State, ...], Baseline] | None:
    """The states that call for any of the `kinds` of term, and their indicators' baseline."""
    span = np.ptp(Timeline.of(series).steps) + 1
    usable = {kind for kind, fewest in FEWEST_STEPS.items() if kind in kinds and span >= fewest}
    if not usable or not (states := _telling_states(series, readings, codings)):
        return None
    indicators = indicators_of(series, readings, states)
    if np.median(np.bincount(Timeline.of(indicators).subjects[0])) < FEWEST_STEPS["recording"]:
        usable.discard("recording")
    search = _search(indicators, usable)
    if (shares := search.baseline()) is None or not _is_needed(search):
        return None
    return tuple(states[it] for it in indicators.places(shares.columns)), shares.fit(indicators)
