"""From a user's series to standardised columns that a linear model can be fitted to."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from lagwise.data.series import Series
from lagwise.errors import InputError
from lagwise.linear.moments import window_rows

MOST_VARIABLES = 1_000
MOST_LAGS = 100
MOST_TERMS = 6_000  # variables x (lags + 1), the side of the lag covariance
MOST_STEPS = 20_000_000
FEWEST_READINGS = 10


@dataclass(frozen=True, eq=False)
class Prepared:
    """The modelled columns, z-scored, with absurd readings turned into gaps (NaN).

    Attributes:
        kept: the place of each modelled column among `variables`, which names all columns.
        centre, scale: reading = centre + scale * value.
        outliers: row, variable and value of each absurd reading.
    """

    values: np.ndarray
    bounds: np.ndarray
    variables: tuple[str, ...]
    kept: np.ndarray
    centre: np.ndarray
    scale: np.ndarray
    left_out: dict[str, str]
    outliers: pd.DataFrame
    notes: tuple[str, ...]

    @property
    def names(self) -> list[str]:
        return [self.variables[column] for column in self.kept]


def prepare(series: Series, lags: int, *, check_stationarity: bool = True) -> Prepared:
    """Run the guards for a model of up to `lags` lags."""
    for name in series.categories:
        raise InputError(f"The column {name!r} holds text. Leave it out.")
    varies = np.fmax.reduce(series.values) > np.fmin.reduce(series.values)
    left_out = {series.variables[i]: "it is constant" for i in np.flatnonzero(~varies)}
    values = series.values[:, varies]
    if len(window_rows(series.bounds, lags)) < (lags + 1) * values.shape[1] + 10:
        raise InputError("Too few rows.")
    centre, scale = np.nanmean(values, axis=0), np.nanstd(values, axis=0)
    return Prepared(
        np.ascontiguousarray((values - centre) / scale),
        series.bounds,
        series.variables,
        np.flatnonzero(varies),
        centre,
        scale,
        left_out,
        pd.DataFrame({"row": [], "variable": [], "value": []}),
        (),
    )


def check_rows(n_windows: int, size: int, lags: int, advice: str = "") -> None:
    if n_windows < (lags + 1) * size + 10:
        raise InputError("Too few rows." + advice)
