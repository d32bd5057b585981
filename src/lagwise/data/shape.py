"""Refuses a table of the wrong size, or with the wrong column names."""

from collections.abc import Iterable
from difflib import get_close_matches

import pandas as pd

from lagwise.errors import InputError, quoted

MOST_COLUMNS = 5_000
MOST_CELLS = 500_000_000


def require_columns(wanted: Iterable[str], present: Iterable[str]) -> None:
    """Refuse the first wanted name that is not present, with the likeliest correction."""
    names = dict.fromkeys(present)
    for name in wanted:
        if name not in names:
            close = get_close_matches(str(name), names, 1)
            hint = f"Did you mean {close[0]!r}?" if close else f"The columns are {quoted(names)}."
            raise InputError(f"The data has no column {name!r}. {hint}")


def check_size(n_steps: int | None, n_columns: int) -> None:
    """Refuse an empty or oversized table. `n_steps` is None while only its header is known."""
    if n_columns > MOST_COLUMNS:
        raise InputError(
            f"The data has {n_columns:,} columns; the limit is {MOST_COLUMNS:,}. Rows must be "
            "time steps: if the table is transposed, transpose it back."
        )
    if n_steps is None:
        return
    if not n_steps or not n_columns:
        raise InputError(f"The data has {n_steps} rows and {n_columns} variables: nothing to fit.")
    if n_steps * n_columns > MOST_CELLS:
        raise InputError(
            f"{n_steps:,} steps of {n_columns:,} variables are past the limit of {MOST_CELLS:,} "
            "cells. Use fewer columns or a coarser clock."
        )


def check_names(names: pd.Index) -> None:
    if names.has_duplicates:
        raise InputError(f"Two columns are named {names[names.duplicated()][0]!r}. Rename one.")
