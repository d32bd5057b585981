"""Logs, seasonal adjustment and differences, in that order."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from lagwise.data.clock import spell_time
from lagwise.data.convert import require_columns
from lagwise.data.options import TableOptions, listed
from lagwise.data.series import Series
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
    """Each column's mean cycle around its own level."""
    if period in _CALENDAR_DAYS:
        if series.times is None or series.times.dtype.kind != "M":
            raise InputError(
                f"A `seasonal` cycle of one {period} needs dates. Give a number of steps instead."
            )
        minutes = np.rint((series.times - np.datetime64(0, "D")) / np.timedelta64(1, "m"))
        length = _CALENDAR_DAYS[period] * 1440
        phases = minutes % length
        n_cycles = len(np.unique(minutes // length))
    elif period.isdigit() and int(period) > 1:
        phases = series.positions % int(period)
        n_cycles = int((series.lengths // int(period)).sum())
    else:
        raise InputError(
            f"`seasonal` takes day, week, year or a number of steps above 1, not {period!r}."
        )
    if period == "year":
        # A smooth curve needs only that the whole year was seen.
        if len(np.unique(phases * 4 // length)) < 4 or series.n_steps < 4 * YEARLY_HARMONICS:
            raise InputError("A `seasonal` cycle of one year needs readings from all its quarters.")
        cycle = _harmonic_fit(values, phases / length)
    elif n_cycles < FEWEST_CYCLES or len(np.unique(phases)) < 2:
        raise InputError(
            f"The `seasonal` period {period!r} must be longer than one step and occur at least "
            f"{FEWEST_CYCLES} times; the data covers it {n_cycles:,} times in "
            f"{series.n_steps:,} steps."
        )
    else:
        cycle = pd.DataFrame(values).groupby(phases).transform("mean").to_numpy()
    return cycle - pd.DataFrame(values).mean().to_numpy()


def _harmonic_fit(values: np.ndarray, phases: np.ndarray) -> np.ndarray:
    angles = 2 * np.pi * np.outer(phases, np.arange(1, YEARLY_HARMONICS + 1))
    design = np.column_stack([np.ones(len(phases)), np.sin(angles), np.cos(angles)])
    cycle = np.empty_like(values)
    for place, column in enumerate(values.T):
        seen = ~np.isnan(column)
        rows = design[seen]
        cycle[:, place] = design @ np.linalg.lstsq(rows.T @ rows, rows.T @ column[seen])[0]
    return cycle
