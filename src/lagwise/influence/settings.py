"""Refuses settings and processes that an influence network cannot use."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from lagwise.data.series import Series
from lagwise.data.shape import require_columns
from lagwise.errors import InputError, check_count, quoted
from lagwise.influence.coding import MOST_SYMBOLS

CHOICES = {"method": ("joint", "paper"), "criterion": ("bic", "aic", "likelihood")}
STRUCTURES = {"joint": ("search", "none"), "paper": ("search", "none", "tree", "random")}
# For each whole-number setting: its least and largest value, and what may stand for a number.
COUNTS: dict[str, tuple[int, float, tuple[Any, ...]]] = {
    "lags": (0, 24, ("auto",)),
    "max_lags": (1, 24, ()),
    "n_latents": (1, np.inf, ("auto",)),
    "n_states": (2, 12, ("auto",)),
    "n_bins": (2, MOST_SYMBOLS, ()),
    "max_parents": (0, np.inf, (None,)),
    "max_edges": (0, np.inf, (None,)),
    "max_parameters": (1, np.inf, (None,)),
    "em_iterations": (1, np.inf, ()),
    "search_iterations": (1, np.inf, (None,)),
    "n_restarts": (0, np.inf, ()),
    "tabu_length": (0, np.inf, ()),
    "random_state": (0, np.inf, ()),
}
MOST_COLUMNS = 2_000
MOST_COLUMNS_A_PROCESS = 100
MOST_CELLS = 50_000_000


def check_settings(model: Any) -> None:
    for name, allowed in CHOICES.items():
        if (value := getattr(model, name)) not in allowed:
            raise InputError(f"`{name}` must be one of {quoted(allowed)}, not {value!r}.")
    if isinstance(model.structure, str) and model.structure not in STRUCTURES[model.method]:
        raise InputError(
            f"With `method={model.method}`, `structure` must be a list of (cause, effect) or "
            f"one of {quoted(STRUCTURES[model.method])}, not {model.structure!r}."
        )
    for name, (least, most, words) in COUNTS.items():
        if (value := getattr(model, name)) not in words:
            check_count(f"`{name}`", value, least)
            if value > most:
                raise InputError(f"`{name}` is {value:,}; the limit is {most}. Lower it.")
    for name in ("bic_divisor", "pseudo_count"):
        if not isinstance(value := getattr(model, name), Real) or not 0 < float(value) < np.inf:
            raise InputError(f"`{name}` must be a positive number, not {value!r}.")
    if model.required and model.structure != "search":
        raise InputError("`required` needs `structure=search`. Drop one of them.")


def check_processes(processes: Any, series: Series) -> dict[str, list[str]]:
    """The columns of each process; without `processes`, each column is one."""
    given = {n: [n] for n in series.variables} if processes is None else processes
    if not isinstance(given, Mapping) or not given:
        raise InputError(f"`processes` must map names to lists of columns, not {given!r}.")
    groups: dict[str, list[str]] = {}
    owner: dict[str, str] = {}
    for name, columns in given.items():
        if isinstance(columns, str) or not 0 < np.size(columns) <= MOST_COLUMNS_A_PROCESS:
            raise InputError(
                f"The process {name!r} must be a list of 1 to {MOST_COLUMNS_A_PROCESS} columns."
            )
        groups[str(name)] = [str(column) for column in columns]
        for column in groups[str(name)]:
            if column in owner:
                raise InputError(
                    f"The column {column!r} is listed in {owner[column]!r} and again in "
                    f"{name!r}. Keep it in one process."
                )
            owner[column] = name
    require_columns(owner, series.variables)
    if len(owner) > MOST_COLUMNS or len(owner) * series.n_steps > MOST_CELLS:
        raise InputError(
            f"{series.n_steps:,} slices of {len(owner):,} columns are past the limits of "
            f"{MOST_COLUMNS:,} columns and {MOST_CELLS:,} cells. Use fewer columns or slices."
        )
    return groups
