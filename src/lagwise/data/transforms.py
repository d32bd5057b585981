"""Logs, seasonal adjustment and differences, in that order."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from lagwise.data.clock import spell_time
from lagwise.data.options import TableOptions, listed
from lagwise.data.series import Series
from lagwise.data.shape import require_columns
from lagwise.errors import InputError, quoted

YEARLY_HARMONICS = 6
FEWEST_CYCLES = 3
_CALENDAR_DAYS = {"day": 1, "week": 7, "year": 365.2425}


def transform(series: Series, options: TableOptions) -> Series:
    if not (options.log or options.seasonal or options.difference):
        return series
    values, notes = series.values.copy(), list(series.notes)
    if columns := _choose(series, options.log):
        _check_positive(series, columns)
        values[:, columns] = np.log(values[:, columns])
        notes.append(f"Natural logs were taken of {_describe(series, columns)}.")
    for period in listed(options.seasonal):
        columns = _choose(series, True)
        values[:, columns] -= _cycle(series, values[:, columns], str(period))
        length = f"one {period}" if period in _CALENDAR_DAYS else f"{period} steps"
        notes.append(f"The mean cycle of {length} was taken out of {_describe(series, columns)}.")
    if columns := _choose(series, options.difference):
        values[:, columns] = np.diff(values[:, columns], axis=0, prepend=np.nan)
        values[series.bounds[:-1, None], columns] = np.nan
        notes.append(f"The change from step to step was used for {_describe(series, columns)}.")
    return replace(series, values=values, notes=tuple(notes))


def _choose(series: Series, choice: Any) -> list[int]:
    if isinstance(choice, bool):
        names = [name for name in series.variables if choice and name not in series.categories]
    else:
        names = list(dict.fromkeys(listed(choice)))
    require_columns(names, series.variables)
    if text := [name for name in names if name in series.categories]:
        raise InputError(f"The column {text[0]!r} holds text, which cannot be transformed.")
    return [series.variables.index(name) for name in names]


def _describe(series: Series, columns: list[int]) -> str:
    if len(columns) == len(series.variables) - len(series.categories):
        return "every numeric column"
    return quoted([series.variables[column] for column in columns])


def _check_positive(series: Series, columns: list[int]) -> None:
    if (bad := series.values[:, columns] <= 0).any():
        row, place = np.argwhere(bad)[0]
        where = f"step {row + 1}" if series.times is None else spell_time(series.times[row])
        raise InputError(
            f"The column {series.variables[columns[place]]!r} has no log: it is zero or negative "
            f"in {bad[:, place].sum():,} rows, first at {where}. List only positive columns under "
            "`log`, or list that value as `missing`."
        )


def _cycle(series: Series, values: np.ndarray, period: str) -> np.ndarray:
    """Each column's mean cycle, around zero."""
    # One absurd reading would otherwise come back in every cycle.
    frame = pd.DataFrame(values)
    low, high = frame.quantile([0.01, 0.99]).to_numpy()
    frame = frame.mask((values < 2 * low - high) | (values > 2 * high - low))
    if period in _CALENDAR_DAYS:
        if series.times is None or series.times.dtype.kind != "M":
            raise InputError(
                f"A `seasonal` cycle of one {period} needs dates. Give a number of steps instead."
            )
        clock = np.rint((series.times - np.datetime64(0, "D")) / np.timedelta64(1, "m"))
        length = _CALENDAR_DAYS[period] * 1440
        if period == "year":
            return _yearly_cycle(frame.to_numpy(), clock / length)
    elif period.isdecimal() and int(period) > 1:
        clock, length = series.positions, int(period)
    else:
        raise InputError(
            f"`seasonal` takes day, week, year or a number of steps above 1, not {period!r}."
        )
    phases, distinct = pd.factorize(clock % length)
    if len(distinct) < 2:
        raise InputError(f"The clock is too coarse to show a `seasonal` cycle of one {period}.")
    if series.n_steps < FEWEST_CYCLES * len(distinct):
        raise InputError(
            f"The `seasonal` period {period!r} must occur at least {FEWEST_CYCLES} times, which "
            f"{series.n_steps:,} steps do not allow."
        )
    means = _detrend(frame, series, len(distinct)).groupby(phases).mean()
    return (means - means.mean()).fillna(0).to_numpy()[phases]


def _detrend(frame: pd.DataFrame, series: Series, window: int) -> pd.DataFrame:
    """Less the mean over one period, or slow swings would leak into the cycle through the gaps."""
    steps_left = np.repeat(series.lengths, series.lengths) - series.positions
    inside = (series.positions >= window // 2) & (steps_left > window // 2)
    if inside.mean() < 0.5:  # the recordings are too short to have a trend of their own
        return frame
    trend = frame.interpolate(limit_area="inside").rolling(window, center=True).mean()
    trend[~inside] = np.nan
    return frame - trend


def _yearly_cycle(values: np.ndarray, years: np.ndarray) -> np.ndarray:
    phases = np.sort(years % 1)
    if np.diff(phases, append=phases[0] + 1).max() > 0.26 or len(years) < 4 * YEARLY_HARMONICS:
        raise InputError(
            "A `seasonal` cycle of one year needs 24 steps, from all through the year."
        )
    angles = 2 * np.pi * np.outer(years, np.arange(1, YEARLY_HARMONICS + 1))
    waves = np.column_stack([np.sin(angles), np.cos(angles)])
    # A trend can be told from the cycle only once the cycle has repeated.
    trend = (years - years.mean()) * (np.ptp(years) > 2)
    design = np.column_stack([waves, np.ones(len(years)), trend])
    cycle = np.empty_like(values)
    for place, column in enumerate(values.T):
        seen = ~np.isnan(column)
        rows = design[seen]
        cycle[:, place] = waves @ np.linalg.lstsq(rows.T @ rows, rows.T @ column[seen])[0][:-2]
    return cycle - cycle.mean(axis=0)
