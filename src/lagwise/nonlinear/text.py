"""Another table's levels, put in the terms of the table that was fitted."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lagwise.adjust.baseline import Baseline
from lagwise.core.errors import InputError, quoted
from lagwise.core.series import Series
from lagwise.nonlinear.columns import Column


def as_fitted(series: Series, columns: Sequence[Column]) -> Series:
    """`series` with the fitted codes for its text. A level that the fit never saw is refused."""
    values, categories = series.values.copy(), dict(series.categories)
    changed = {name for it in series.transforms if isinstance(it, Baseline) for name in it.columns}
    for column in columns:
        if column.name not in series.variables:
            continue
        cells = values[:, series.variables.index(column.name)]
        seen, labels = ~np.isnan(cells), categories.get(column.name)
        if labels and not column.labels:
            raise InputError(
                f"The column {column.name!r} held numbers when the model was fitted, and now has "
                f"text: {quoted(labels, 3)}."
            )
        if column.levels is None or column.name in changed:
            continue
        present, places = np.unique(cells[seen], return_inverse=True)
        names = [labels[int(it)] if labels else f"{it:.15g}" for it in present]
        codes = dict(zip(column.level_names, column.levels, strict=True))
        in_any_case = {name.lower(): code for name, code in codes.items()}
        codes = {it: in_any_case[it.lower()] for it in names if it.lower() in in_any_case} | codes
        if new := [it for it in names if it not in codes]:
            raise InputError(
                f"The column {column.name!r} has {quoted(new)}, but the model knows only "
                f"{quoted(column.level_names)}. Fit it again, or list what is no reading as "
                "`missing`."
            )
        cells[seen] = np.array([codes[it] for it in names])[places]
        if column.labels:
            categories[column.name] = column.labels
    return replace(series, values=values, categories=categories)
