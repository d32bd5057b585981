"""Arrays, DataFrames and lists of them become a `Series`, and back."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lagwise.data.clock import Grid, place_on_clock, rows_as_steps
from lagwise.data.dates import looks_like_dates, parse_times
from lagwise.data.series import Series
from lagwise.data.shape import check_names, check_size, require_columns
from lagwise.errors import InputError

CLOCK_NAMES = ("time", "timestamp", "date", "datetime", "step")
# Such a column may as well be a measurement, so it is the clock only if it always rises.
COUNTER_NAMES = ("t", "year", "month", "week", "day", "hour", "index", "sample", "frame")
ROW_LABELS = ("", "Unnamed: 0")


def as_series(data: Any, *, time: str | None = None, recording: str | None = None) -> Series:
    """Return `data` as a `Series`; one that already is passes through."""
    if isinstance(data, Series):
        return data
    if isinstance(data, str | Path):
        raise InputError(f"{str(data)!r} is a path, not data. Read it with lagwise.read_table.")
    parts = _split(data)
    if time is None and recording is None and all(_is_plain(part) for part in parts):
        return _from_arrays(parts)
    frames = [_as_table(part) for part in parts]
    if len(frames) == 1:
        return _from_table(frames[0], time, recording)
    if recording is not None:
        raise InputError("Give either a list of recordings or a recording column, not both.")
    if any(frame.columns.has_duplicates for frame in frames):
        check_names(next(frame.columns for frame in frames if frame.columns.has_duplicates))
    numbers = np.repeat(np.arange(len(frames)), [len(frame) for frame in frames])
    return _from_table(pd.concat(frames), time, None, pd.factorize(numbers)[0])


def as_frame(series: Series, values: np.ndarray | None = None) -> pd.DataFrame:
    """`series`, or other `values` for its cells, as a table indexed by recording and time."""
    frame = pd.DataFrame(series.values if values is None else values, columns=series.variables)
    for name, labels in series.categories.items():
        frame[name] = pd.Categorical.from_codes(frame[name].fillna(-1).astype(int), labels)
    clock = pd.Index(series.positions if series.times is None else series.times, name="time")
    if len(series.lengths) == 1:
        return frame.set_axis(clock)
    names = np.repeat(series.recordings or np.arange(len(series.lengths)), series.lengths)
    return frame.set_axis(pd.MultiIndex.from_arrays([names, clock], names=["recording", "time"]))


def select_variables(series: Series, names: Sequence[str]) -> Series:
    """The columns `names` of `series`, in that order."""
    if tuple(names) == series.variables:
        return series
    require_columns(names, series.variables)
    places = {name: place for place, name in enumerate(series.variables)}
    return replace(
        series,
        values=series.values[:, [places[name] for name in names]],
        variables=tuple(names),
        categories={name: series.categories[name] for name in names if name in series.categories},
    )


def find_clock(table: pd.DataFrame, recordings: np.ndarray) -> str | None:
    """The column that holds the time, if one plainly does."""
    dated = [name for name, kind in table.dtypes.items() if kind.kind in "MmO"]
    dated = [name for name in dated if looks_like_dates(table[name])]
    named = [name for name in table.columns if name.strip().lower() in CLOCK_NAMES]
    candidates = dated or named
    if len(candidates) > 1:
        raise InputError(
            f"Both {candidates[0]!r} and {candidates[1]!r} look like the clock. Name the right "
            "one as `time` and leave the other out, or name both to join a date and an hour."
        )
    counters = (
        name
        for name in table.columns
        if (name.strip().lower() in COUNTER_NAMES or name in ROW_LABELS)
        and _rises(table[name], recordings)
    )
    return candidates[0] if candidates else next(counters, None)


def _split(data: Any) -> list[Any]:
    """One item a recording."""
    if isinstance(data, np.ndarray) and data.ndim == 3 and len(data):
        return list(data)
    listed = isinstance(data, list | tuple) and len(data) and np.ndim(data[0]) == 2
    return list(data) if listed else [data]


def _is_plain(part: Any) -> bool:
    return type(part) is np.ndarray and part.ndim == 2 and part.dtype.kind in "biuf"


def _from_arrays(parts: list[np.ndarray]) -> Series:
    widths = sorted({part.shape[1] for part in parts})
    if len(widths) > 1:
        raise InputError(
            f"Some recordings have {widths[0]} columns and some {widths[-1]}. Each must be steps "
            "x variables, with NaN for a variable that it lacks."
        )
    bounds = np.cumsum([0, *(len(part) for part in parts if len(part))])
    check_size(bounds[-1], widths[0])
    values = np.ascontiguousarray(np.concatenate(parts, dtype=float))
    names = tuple(f"x{column}" for column in range(widths[0]))
    _check_finite(values, names)
    return Series(values, names, bounds)


def _as_table(part: Any) -> pd.DataFrame:
    if isinstance(part, pd.DataFrame):
        return part
    try:
        return part.to_pandas() if hasattr(part, "to_pandas") else pd.DataFrame(part)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The data must be an array of steps x variables, a DataFrame or a list of them "
            f"({error})."
        ) from error


def _name(label: Any) -> str:
    if isinstance(label, tuple):
        return " ".join(map(str, label)).strip()
    return f"x{label}" if isinstance(label, int | np.integer) else str(label)


def _from_table(
    table: pd.DataFrame,
    time: str | None,
    recording: str | None,
    numbers: np.ndarray | None = None,
) -> Series:
    """`numbers` gives each row's recording where the table was joined from a list."""
    check_size(*table.shape)
    table = table.set_axis([_name(label) for label in table.columns], axis=1)
    time, recording = (None if name is None else _name(name) for name in (time, recording))
    if table.index.nlevels > 1 or table.index.name in {time, recording} - {None}:
        levels = [name or f"level {place}" for place, name in enumerate(table.index.names)]
        if len(levels) == 2 and time is None and recording is None and numbers is None:
            recording, time = levels[::-1] if _is_dated(table.index.levels[0]) else levels
        shadowed = [name for name in levels if name in table.columns]
        table = table.drop(columns=shadowed).reset_index(names=levels)
    check_names(table.columns)
    require_columns([name for name in (time, recording) if name is not None], table.columns)
    if time is not None and time == recording:
        raise InputError(f"{time!r} cannot be both the time and the recording column.")

    labels = None
    if recording is not None:
        numbers, distinct = pd.factorize(table.pop(recording), sort=True)
        if numbers.min() < 0:
            raise InputError(
                f"The recording column {recording!r} is empty in data row {numbers.argmin() + 1}. "
                "Fill it in on every row."
            )
        labels = tuple(map(str, distinct))
    elif numbers is None:
        numbers = np.zeros(len(table), dtype=np.intp)

    if time is None and not _is_dated(table.index):
        time = find_clock(table, numbers)
    if time is not None:
        grid = place_on_clock(parse_times(table.pop(time)), numbers, time or "the first column")
    else:
        grid = _grid_from_index(table.index, numbers)
    check_size(grid.bounds[-1], table.shape[1])
    cells, categories = _encode(table)
    _check_finite(cells, table.columns)
    values = np.full((grid.bounds[-1], table.shape[1]), np.nan)
    values[grid.steps] = cells[grid.order]
    names = tuple(table.columns)
    return Series(values, names, grid.bounds, grid.times, labels, categories, grid.notes)


def _is_dated(index: pd.Index) -> bool:
    return looks_like_dates(pd.Series(index[:100]))


def _rises(column: pd.Series, recordings: np.ndarray) -> bool:
    if column.dtype.kind not in "iuf":
        return False
    order = np.argsort(recordings, kind="stable")
    changes = np.diff(column.to_numpy(float, na_value=np.nan)[order])
    changes = changes[np.diff(recordings[order]) == 0]
    return bool(len(changes) and (changes > 0).all())


def _grid_from_index(index: pd.Index, recordings: np.ndarray) -> Grid:
    column = pd.Series(index, name=index.name or "the index")
    plain = rows_as_steps(recordings)
    if not _is_dated(index):
        if index.dtype.kind not in "iuf":
            return plain
        if index.name is None:
            # Row labels say nothing of time when recordings are interleaved or none was dropped.
            interleaved = np.count_nonzero(np.diff(recordings)) > recordings.max()
            if interleaved or np.isin(np.diff(index)[np.diff(recordings) == 0], 1).all():
                return plain
            if not _rises(column, recordings):
                raise InputError(
                    "The table has no time column, and its index is out of order or repeats. If "
                    "the index is the time, call sort_index(); if the rows are in time order, "
                    "call reset_index(drop=True); pass separate recordings as a list."
                )
    return place_on_clock(parse_times(column), recordings, str(column.name))


def _encode(table: pd.DataFrame) -> tuple[np.ndarray, dict[str, tuple[str, ...]]]:
    """The cells as numbers, and the labels of each text column."""
    if all(kind.kind in "biuf" for kind in table.dtypes):
        return table.to_numpy(float, na_value=np.nan), {}
    cells = np.empty(table.shape, order="F")
    categories = {}
    for place, (name, column) in enumerate(table.items()):
        if column.dtype.kind in "biuf":
            cells[:, place] = column.to_numpy(float, na_value=np.nan)
        elif column.dtype.kind == "O":
            cells[:, place], labels = _encode_text(column)
            if labels:
                categories[name] = labels
        else:
            raise InputError(
                f"The column {name!r} holds {column.dtype} values, which are neither real "
                "numbers nor categories. Leave it out."
            )
    return cells, categories


def _encode_text(column: pd.Series) -> tuple[np.ndarray, tuple[str, ...]]:
    """Numbers that were stored as text are numbers; other text is a category."""
    categorical = isinstance(column.dtype, pd.CategoricalDtype)
    codes, distinct = pd.factorize(column if categorical else column.astype("str"), sort=True)
    text = pd.Series(distinct.astype(str)).str.strip()
    text = text.mask(text == "")
    numbers = pd.to_numeric(text.str.replace("\N{MINUS SIGN}", "-"), errors="coerce")
    words = text.notna() & numbers.isna()
    if not words.any():
        return np.append(numbers.to_numpy(float), np.nan)[codes], ()
    if not categorical and numbers.count() > max(10, words.sum()):
        row = np.append(words, False)[codes].argmax()
        raise InputError(
            f"The column {column.name!r} holds numbers, but data row {row + 1} has "
            f"{column.iloc[row]!r}. Correct it or, if it means no reading, list it as `missing`."
        )
    recoded, labels = pd.factorize(text)
    return np.append(np.where(recoded < 0, np.nan, recoded), np.nan)[codes], tuple(labels)


def _check_finite(cells: np.ndarray, names: Sequence[str]) -> None:
    if (infinite := np.isinf(cells)).any():
        row, column = np.argwhere(infinite)[0]
        raise InputError(
            f"The column {names[column]!r} is infinite in data row {row + 1}. Correct it, or "
            "leave the cell empty (NaN) to make it a gap."
        )
