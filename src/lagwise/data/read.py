"""A user's table, wide or long, becomes a `Series`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lagwise.data.clock import spell_time
from lagwise.data.convert import ROW_LABELS, as_series, find_clock
from lagwise.data.dates import join_times, parse_times
from lagwise.data.files import index_as_columns, read_file
from lagwise.data.options import TableOptions, listed
from lagwise.data.series import Series
from lagwise.data.shape import check_names, check_size, require_columns
from lagwise.data.transforms import transform
from lagwise.errors import InputError, quoted

_DRESSED_NUMBER = r"[-+(\u2212]?[$€£]?\s?[-\u2212]?\d[\d.,'\s\u00a0\u202f]*([eE][-+]?\d+)?[%€$)]?"


def read_table(source: str | Path | pd.DataFrame, **options: Any) -> Series:
    """Read a CSV, TSV, Parquet or xlsx file, or a DataFrame, for any estimator's `fit`.

    The keywords are the fields of `lagwise.data.options.TableOptions`.
    """
    chosen = TableOptions(**options)
    if isinstance(source, pd.DataFrame):
        table = index_as_columns(source)
        notes: list[str] = []
    else:
        table, notes = read_file(Path(source), chosen)
    check_size(*table.shape)
    check_names(table.columns)
    table = _blank_missing(table, listed(chosen.missing))
    long = bool(chosen.variable or chosen.value)
    excluded = listed(chosen.exclude)
    if not long:
        require_columns(excluded, table.columns)
        table = table.drop(columns=excluded)
    table, time = _set_clock(table, chosen)
    keys = [name for name in (chosen.recording, time) if name is not None]
    if long:
        table = _widen(table, keys, time, chosen)
        require_columns(excluded, table.columns)
        table = table.drop(columns=excluded)
    if wanted := [name for name in dict.fromkeys(listed(chosen.columns)) if name not in keys]:
        require_columns(wanted, table.columns)
        excluded += [name for name in table.columns if name not in {*wanted, *keys}]
        table = table[keys + wanted]
    if excluded:
        notes.append(f"Left out as asked: {quoted(excluded)}.")
    series = as_series(table, time=time, recording=chosen.recording)
    _refuse_dressed_numbers(series)
    return transform(replace(series, notes=(*notes, *series.notes)), chosen)


def read_pairs(path: str | Path, first: str, second: str) -> list[list[str]]:
    """The rows of two columns of names, as they are written: 007 and NA are names too."""
    table, _ = read_file(Path(path), TableOptions(variable=(first, second)))
    if not {first, second} <= set(table.columns):
        raise InputError(
            f"{path} needs the columns {first!r} and {second!r}, and has {quoted(table.columns)}."
        )
    table = table[[first, second]].dropna(how="all")
    if (blank := table.isna().any(axis=1)).any():
        raise InputError(f"Data row {blank.idxmax() + 1} of {path} lacks its {first} or {second}.")
    return table.astype(str).to_numpy().tolist()


def read_processes(path: str | Path) -> dict[str, list[str]]:
    """The columns of each process, from a table with the columns variable and process."""
    processes: dict[str, list[str]] = {}
    for variable, process in read_pairs(path, "variable", "process"):
        processes.setdefault(process, []).append(variable)
    return processes


def _blank_missing(table: pd.DataFrame, spellings: list[Any]) -> pd.DataFrame:
    """For cells that have a type already, and for -999.0 where the spelling is -999."""
    if not spellings:
        return table
    numbers = pd.to_numeric(pd.Series(spellings), errors="coerce").dropna()
    return table.mask(table.isin([*spellings, *numbers]))


def _set_clock(table: pd.DataFrame, options: TableOptions) -> tuple[pd.DataFrame, str | None]:
    """The table with one parsed time column and no blank rows, and that column's name."""
    parts, recording = listed(options.time), options.recording
    require_columns([*parts, *listed(recording)], table.columns)
    filled = table.notna().any(axis=1).to_numpy()
    if not filled.any():
        raise InputError("Every cell of the table is empty.")
    rows = table if filled.all() else table[filled]
    if not parts:
        numbers = np.zeros(len(rows)) if recording is None else pd.factorize(rows[recording])[0]
        others = rows.drop(columns=[*listed(recording), *listed(options.variable)], errors="ignore")
        labels = [name for name in ROW_LABELS if name in others]
        parts = listed(find_clock(others.drop(columns=labels), numbers))
        parts = parts or listed(find_clock(others[labels], numbers))
    rows = rows.drop(columns=[name for name in ROW_LABELS if name in rows and name not in parts])
    if not parts:
        if options.date_format:
            raise InputError("`date_format` is set, but no column was found. Name it as `time`.")
        if recording is None:  # with no clock, a blank row between others is a step not seen
            rows = table.iloc[filled.argmax() : len(filled) - filled[::-1].argmax()][rows.columns]
        return rows.reset_index(drop=True), None
    name = " ".join(parts) or "time"
    times = parse_times(join_times(rows[parts]).rename(name), options.date_format)
    return rows.drop(columns=parts).assign(**{name: times}).reset_index(drop=True), name


def _widen(
    table: pd.DataFrame, keys: list[str], time: str | None, options: TableOptions
) -> pd.DataFrame:
    """One column a variable, from a table with one row a reading."""
    naming, values = listed(options.variable), listed(options.value)
    if not naming or not values or time is None:
        raise InputError("A long table needs all of `time`, `variable` and `value`.")
    require_columns([*naming, *values], table.columns)
    if len({*keys, *naming, *values}) < len([*keys, *naming, *values]):
        raise InputError("`time`, `recording`, `variable` and `value` must name different columns.")
    for name in [*keys, *naming]:
        if (blank := table[name].isna()).any():
            raise InputError(f"The column {name!r} is empty in data row {blank.argmax() + 1}.")
    if (repeats := table.duplicated([*keys, *naming])).any():
        row = table[repeats].iloc[0]
        raise InputError(
            f"Data row {repeats.argmax() + 1} repeats {quoted(row[naming])} at the time "
            f"{spell_time(table[time].to_numpy()[repeats.argmax()])}. Remove the repeat, or name "
            "the column that tells the rows apart as `recording` or as a further `variable`."
        )
    n_variables = table.groupby(naming).ngroups * len(values)
    check_size(table.groupby(keys).ngroups, n_variables)
    wide = table.pivot(index=keys, columns=naming, values=values)
    wide.columns = [
        "_".join(map(str, [*labels, value] if len(values) > 1 else labels))
        for value, *labels in wide.columns
    ]
    check_names(wide.columns.append(pd.Index(keys)))
    return wide.reset_index()


def _refuse_dressed_numbers(series: Series) -> None:
    """Numbers such as 1,5 or 12% would otherwise pass for categories."""
    for name, labels in series.categories.items():
        text = pd.Series(labels)
        dressed = text.str.fullmatch(_DRESSED_NUMBER)
        if dressed.mean() > 0.5 and len(text) > 10:
            example = text[pd.to_numeric(text, errors="coerce").isna()].iloc[0]
            raise InputError(
                f"The column {name!r} holds numbers spelt like {example!r}. Give the marks as "
                "`decimal` and `thousands`, and save the numbers without units or signs such as %."
            )
