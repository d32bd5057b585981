"""The cells of a table as numbers, with text as categories."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from lagwise.core.errors import InputError, quoted
from lagwise.core.series import Series

# pandas may hand a pattern to RE2, which cannot name a character by its code.
_MINUS, _SPACES = "\N{MINUS SIGN}", "\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"
_DRESSED_NUMBER = rf"[-+({_MINUS}]?[$€£]?\s?[-{_MINUS}]?\d[\d.,'\s{_SPACES}]*([eE][-+]?\d+)?[%€$)]?"
_ANSWERS = (("no", "yes"), ("n", "y"), ("off", "on"), ("f", "t"))


def blank_missing(table: pd.DataFrame, spellings: list[Any]) -> pd.DataFrame:
    """For cells that have a type already, and for -999.0 where the spelling is -999."""
    if not spellings:
        return table
    numbers = pd.to_numeric(pd.Series(spellings), errors="coerce").dropna()
    return table.mask(table.isin([*spellings, *numbers]))


def encode_cells(table: pd.DataFrame) -> tuple[np.ndarray, dict[str, tuple[str, ...]]]:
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
    """Numbers stored as text are numbers, as are True and False; other text is a category."""
    categorical = isinstance(column.dtype, pd.CategoricalDtype)
    codes, distinct = pd.factorize(column if categorical else column.astype("str"), sort=True)
    text = pd.Series(distinct.astype(str)).str.strip()
    text = text.mask(text == "")
    numbers = pd.to_numeric(text.str.replace(_MINUS, "-"), errors="coerce")
    truths = text.str.lower().map({"false": 0.0, "true": 1.0})
    if not categorical and truths.count() == text.count():
        numbers = truths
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


def check_finite(cells: np.ndarray, names: Sequence[str]) -> None:
    if (infinite := np.isinf(cells)).any():
        row, column = np.argwhere(infinite)[0]
        raise InputError(
            f"The column {names[column]!r} is infinite in data row {row + 1}. Correct it, or "
            "leave the cell empty (NaN) to make it a gap."
        )


def refuse_dressed_numbers(series: Series) -> None:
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


def answers_in_order(series: Series) -> Series:
    """With no as code 0 and yes as code 1, however each is spelt."""
    values, categories = series.values.copy(), dict(series.categories)
    for name, labels in series.categories.items():
        if pair := _answers_in(labels):
            numbers = [pair.index(it.lower()) for it in labels]
            column = values[:, series.variables.index(name)]
            column[:] = np.interp(column, range(len(labels)), numbers) + 0 * column
            spelt = dict(zip(numbers, labels, strict=True))
            categories[name] = tuple(spelt.get(number, it) for number, it in enumerate(pair))
    return replace(series, values=values, categories=categories)


def answers_as_numbers(series: Series) -> Series:
    """With yes and no as 1 and 0 among columns of numbers, for a model that takes no text."""
    answered = [name for name, labels in series.categories.items() if _answers_in(labels)]
    if not answered or len(series.categories) == len(series.variables):
        return series
    categories = {name: it for name, it in series.categories.items() if name not in answered}
    notes = (*series.notes, f"Yes and no were read as 1 and 0 in {quoted(answered)}.")
    return replace(answers_in_order(series), categories=categories, notes=notes)


def _answers_in(labels: Sequence[str]) -> tuple[str, ...]:
    return next((pair for pair in _ANSWERS if {it.lower() for it in labels} <= set(pair)), ())
