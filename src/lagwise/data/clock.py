"""Times become steps of a regular clock, on which a skipped step is a gap."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lagwise.errors import InputError

# Loggers drift and times are rounded: an interval may miss whole steps by this share of a step.
JITTER = 0.25
MOST_STEPS_PER_ROW = 50
_SECONDS = {"day": 86400, "hour": 3600, "minute": 60}
_DAY = np.timedelta64(1, "D")


@dataclass(frozen=True, eq=False)
class Grid:
    """Row `order[i]` of a table is step `steps[i]` of the stacked recordings."""

    order: np.ndarray
    steps: np.ndarray
    bounds: np.ndarray
    times: np.ndarray | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class _Calendar:
    """Times as a count of `unit`, and the way back."""

    counts: np.ndarray
    to_times: Callable[[np.ndarray], np.ndarray]
    unit: str = ""

    def spell(self, interval: float) -> str:
        unit = self.unit
        if unit == "second":
            unit = next((name for name, size in _SECONDS.items() if interval >= size), unit)
            interval /= _SECONDS.get(unit, 1)
        count = f"{interval:.6g}"
        return f"{count} {unit}{'s' * (count != '1')}" if unit else count


def spell_time(time: np.generic) -> str:
    if isinstance(time, np.datetime64):
        return str(pd.Timestamp(time)).removesuffix(" 00:00:00")
    return f"{time:.15g}"


def rows_as_steps(recordings: np.ndarray) -> Grid:
    """The grid of a table with no clock, from each row's recording number."""
    order = np.argsort(recordings, kind="stable")
    return Grid(order, np.arange(len(order)), np.append(0, np.bincount(recordings).cumsum()))


def place_on_clock(times: np.ndarray, recordings: np.ndarray, name: str) -> Grid:
    """Sort each recording by `times` and find every row's step. `name` is for messages."""
    if not np.isfinite(times).all():
        raise InputError(f"The clock {name!r} has an infinite time. Correct or remove that row.")
    order = np.lexsort((times, recordings))
    same_recording = np.diff(recordings[order]) == 0
    notes = []
    if (np.diff(order)[same_recording] < 0).any():
        notes.append(f"The rows were sorted by {name!r}.")
    times = times[order]
    follows = np.flatnonzero(same_recording)

    def between(pair: int) -> str:
        rows = follows[pair] + np.arange(2)
        return " to ".join(f"{spell_time(times[row])} (data row {order[row] + 1})" for row in rows)

    repeats = follows[times[follows] == times[follows + 1]]
    if len(repeats):
        first, second = order[repeats[0] : repeats[0] + 2] + 1
        raise InputError(
            f"The time {spell_time(times[repeats[0]])} is repeated in {name!r}, in data rows "
            f"{first} and {second} ({len(repeats):,} repeats in all). Remove the repeats. If the "
            "table holds several recordings, name their column as `recording`; if it has a row "
            "for each variable, name the columns as `variable` and `value`."
        )
    if not len(follows):
        return Grid(order, np.arange(len(order)), np.arange(len(order) + 1), times)

    calendar = _choose_calendar(times, follows)
    intervals = np.diff(calendar.counts)[follows]
    # The lower quartile is one step even when most steps are skipped.
    rough = np.quantile(intervals, 0.25, method="lower")
    step = intervals[np.abs(intervals / rough - 1) < 2 * JITTER].mean()
    strides = np.maximum(np.rint(intervals / step), 1)
    misses = np.abs(intervals / step - strides)
    if misses.max() > JITTER:
        pair = int(np.argmax(misses > JITTER))
        raise InputError(
            f"The clock {name!r} is irregular: its usual step is {calendar.spell(rough)}, but "
            f"it is {calendar.spell(intervals[pair])} from {between(pair)}. Lags need equal "
            "steps, so resample the table to a regular clock."
        )
    if strides.sum() > MOST_STEPS_PER_ROW * len(times):
        raise InputError(
            f"The clock {name!r} spans {strides.sum():,.0f} steps of {calendar.spell(step)} but "
            f"has only {len(times):,} rows. Its longest gap is from {between(strides.argmax())}. "
            "Correct that time, or mark the separate stretches in a recording column."
        )
    advance = np.ones(len(times), dtype=np.int64)
    advance[follows + 1] = strides
    steps = advance.cumsum() - 1
    n_steps = steps[-1] + 1
    notes.append(f"The clock is {name!r}, in steps of {calendar.spell(step)}.")
    if misses.max() > 0.01:
        notes.append(f"Intervals that were up to {misses.max():.0%} of a step off were rounded.")
    if n_steps > len(times):
        notes.append(f"Skipped steps count as gaps: {n_steps - len(times):,} of {n_steps:,}.")
        filled = calendar.to_times(np.interp(np.arange(n_steps), steps, calendar.counts))
        filled = filled.astype(times.dtype)
        filled[steps] = times
        times = filled
    bounds = np.concatenate([[0], steps[1:][~same_recording], [n_steps]])
    return Grid(order, steps, bounds, times, tuple(notes))


def _choose_calendar(times: np.ndarray, follows: np.ndarray) -> _Calendar:
    """The unit in which the calendar's own steps (months, working days) are equal."""
    origin = times.min()
    if times.dtype.kind != "M":
        whole = np.rint if times.dtype.kind in "iu" else np.asarray
        return _Calendar(
            (times - origin).astype(float),
            lambda counts: origin + whole(counts).astype(times.dtype),
        )
    days = np.diff(times)[follows] / _DAY
    months = times.astype("M8[M]")
    if days.min() >= 25 and (days % days.min() != 0).any() and np.diff(months)[follows].all():
        into_month = np.minimum((times - months).min(), 27 * _DAY)
        return _Calendar(
            months.astype(float),
            lambda counts: np.rint(counts).astype("M8[M]") + into_month,
            "month",
        )
    if 1 - JITTER < days.min() < 1 + JITTER and days.sum() >= 14:
        dates = times.astype("M8[D]")
        week = np.bincount(pd.DatetimeIndex(dates).day_of_week, minlength=7) > 0
        if 5 <= week.sum() < 7:
            start = dates.min()
            return _Calendar(
                np.busday_count(start, dates, week).astype(float),
                lambda counts: np.busday_offset(start, np.rint(counts).astype(int), weekmask=week),
                "working day",
            )
    return _Calendar(
        (times - origin) / np.timedelta64(1, "s"),
        lambda counts: origin + np.rint(counts * 1e6).astype("m8[us]"),
        "second",
    )
