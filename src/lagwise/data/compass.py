"""Points of the compass, such as a wind's NNE, as bearings."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from lagwise.core.errors import quoted
from lagwise.core.series import Series

BEARING = "degrees from north"
_POINTS = "N NNE NE ENE E ESE SE SSE S SSW SW WSW W WNW NW NNW"
_DEGREES = {point: 22.5 * place for place, point in enumerate(_POINTS.split())}
FEWEST_POINTS = 5  # fewer may be regions, or a yes and a no


def compass_as_degrees(series: Series, angles: Collection[str], others: Collection[str]) -> Series:
    """For each text column of such points: known `angles`, no known `others`, and any of many."""
    names = [
        name
        for name, labels in series.categories.items()
        if (name in angles or (len(labels) >= FEWEST_POINTS and name not in others))
        and all(it.upper() in _DEGREES for it in labels)
    ]
    if not names:
        return series
    values, categories = series.values.copy(), dict(series.categories)
    for name, place in zip(names, series.places(names), strict=True):
        degrees = [_DEGREES[it.upper()] for it in categories.pop(name)]
        values[:, place] = np.interp(values[:, place], range(len(degrees)), degrees)
    units = (series.units or {}) | dict.fromkeys(names, BEARING)
    notes = (*series.notes, f"Points of the compass were read as degrees in {quoted(names)}.")
    return replace(series, values=values, categories=categories, units=units, notes=notes)
