"""How to read a table. Each field is a command-line flag, a `datasets:` key and a keyword."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any


def option(default: Any, help: str, **flag: Any) -> Any:
    """A field whose metadata holds the arguments of its command-line flag."""
    return field(default=default, metadata={"help": help, **flag})


def several(help: str, metavar: str = "COL", **flag: Any) -> Any:
    return option((), help, metavar=metavar, **{"nargs": "+", "action": "extend", **flag})


def listed(value: Any) -> list[Any]:
    """An option's values, where a single one may stand for a list."""
    if value is None:
        return []
    return [value] if isinstance(value, str | int | float) else list(value)


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """Where the series is in a file, and how to transform it."""

    time: str | Sequence[str] | None = option(
        None,
        "the time column (default: found); repeat to join date and hour, or year, month, ...",
        metavar="COL",
        action="append",
    )
    recording: str | None = option(None, "the column of subjects, trials or runs", metavar="COL")
    columns: Sequence[str] = several("use only these variables")
    exclude: Sequence[str] = several("leave these out")
    variable: str | Sequence[str] = several("long table: the columns that name the variable")
    value: str | Sequence[str] = several("long table: the columns that hold the readings")
    log: bool | Sequence[str] = several("take logs of these, or of all", nargs="*", action="store")
    difference: bool | Sequence[str] = several(
        "use the change from step to step in these, or in all", nargs="*", action="store"
    )
    seasonal: str | int | Sequence[str | int] = several(
        "remove a cycle: day, week, year or a number of steps", "PERIOD"
    )
    missing: Sequence[str | float] = several("more spellings of a gap, such as -999", "TEXT")
    date_format: str | None = option(None, "how dates are spelt, as in %d/%m/%Y", metavar="FORMAT")
    delimiter: str | None = option(None, "such as ';', tab or space (default: found)", metavar="C")
    decimal: str | None = option(None, "the decimal mark (default: ',' after ';')", metavar="C")
    thousands: str | None = option(None, "the mark between thousands", metavar="C")
    encoding: str = option("utf-8-sig", "such as cp1252 or utf-16 (default: UTF-8)", metavar="NAME")
    skip_rows: int = option(0, "lines above the header", type=int, metavar="N")
    no_header: bool = option(False, "the first row is data", action="store_true")
    sheet: str | None = option(None, "a workbook's sheet (default: the first)", metavar="NAME")
