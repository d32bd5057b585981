"""From an adjusted series to the coded values that a nonlinear model is fitted to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from lagwise.adjust.baseline import Baseline
from lagwise.core.series import Series
from lagwise.nonlinear.columns import Column
from lagwise.regression.guards.prepared import Prepared
from lagwise.regression.moments import Moments

# Limits on cost.
MOST_ROWS, MOST_CELLS = 50_000, 2_000_000
RUN_LENGTH = 1_000  # of the evenly spaced runs that stand for a longer record


def baselines_of(series: Series) -> np.ndarray:
    """steps x variables: what was subtracted from `series` for its cycles, drifts and means."""
    total = np.zeros(series.values.shape)
    for transform in series.transforms:
        if isinstance(transform, Baseline):
            total = transform.invert(total, series)
    return total


def coded_values(
    columns: Sequence[Column], values: np.ndarray, baselines: np.ndarray
) -> np.ndarray:
    """Of adjusted `values[..., variable]`. Only a continuous column does without its baseline."""
    parts = (
        column.coded(values[..., place] + baselines[..., place] * (column.kind != "continuous"))
        for place, column in enumerate(columns)
    )
    return np.stack(list(parts), axis=-1)


def evenly_spaced_runs(bounds: np.ndarray, most_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """About `most_rows` rows from all over a record, and the bounds of their unbroken runs."""
    n_steps = bounds[-1]
    if n_steps <= most_rows:
        return np.arange(n_steps), bounds
    runs, share = np.arange(n_steps) // RUN_LENGTH, most_rows / n_steps
    rows = np.flatnonzero(np.ceil((runs + 1) * share) > np.ceil(runs * share))
    starts = (np.diff(rows, prepend=-2) > 1) | np.isin(rows, bounds)
    return rows, np.append(np.flatnonzero(starts), len(rows))


@dataclass(frozen=True, eq=False, kw_only=True)
class Coded(Prepared):
    """`values` are coded as their `columns` say.

    Attributes
    ----------
    rows
        Those of the series that it has.
    known
        steps x baselines, each over its `known_scale`. These series have no equation, but may act
        in any: a count keeps its cycle, and an effect may depend on the time of year.
    known_places
        The column whose baseline each one is.
    """

    columns: tuple[Column, ...]
    rows: np.ndarray
    known: np.ndarray
    known_places: np.ndarray
    known_scale: np.ndarray

    @classmethod
    def of(
        cls,
        data: Prepared,
        columns: Sequence[Column],
        baselines: np.ndarray,
        defined: np.ndarray | None,
    ) -> "Coded":
        """`baselines` are those of the series, of whose rows `data` has the `defined`, or all."""
        columns = tuple(
            replace(column, centre=centre, scale=scale) if column.kind == "continuous" else column
            for column, centre, scale in zip(columns, data.centre, data.scale, strict=True)
        )
        most_rows = min(MOST_ROWS, MOST_CELLS // len(columns))
        rows, bounds = evenly_spaced_runs(data.bounds, most_rows)
        notes = data.notes
        if len(rows) < len(data.values):
            notes += (f"To save time, {len(rows):,} rows from all over the data were fitted.",)
        origins = rows if defined is None else defined[rows]
        spread = (baselines := baselines[origins][:, data.kept]).std(axis=0)
        places = np.flatnonzero(spread > 1e-6 * data.scale)
        changes = {
            "values": coded_values(
                columns, data.centre + data.scale * data.values[rows], baselines
            ),
            "bounds": bounds,
            "centre": np.array([it.centre for it in columns]),
            "scale": np.array([it.scale for it in columns]),
            "notes": notes,
            "columns": columns,
            "rows": origins,
            "known": baselines[:, places] / spread[places],
            "known_places": places,
            "known_scale": spread[places],
        }
        return cls(**{name: getattr(data, name) for name in data.__dataclass_fields__} | changes)

    @property
    def typical(self) -> np.ndarray:
        """Each column's mean, deviation and autocorrelation."""
        mean, spread = np.nanmean(self.values, axis=0), np.nanstd(self.values, axis=0).clip(1e-12)
        products = (self.values[1:] - mean) * (self.values[:-1] - mean) / spread**2
        pairs = np.count_nonzero(~np.isnan(products), axis=0).clip(1)
        return np.array([mean, spread, np.nansum(products, axis=0) / pairs])

    @property
    def quantiles(self) -> pd.DataFrame:
        """Of each column's readings, evenly spaced from the least to the greatest."""
        found = np.nanquantile(self.values, np.linspace(0, 1, 51), axis=0, method="lower")
        parts = zip(self.columns, found.T, strict=True)
        return pd.DataFrame({column.name: column.readings(it) for column, it in parts})

    def check_determined(self, moments: Moments) -> None:
        """A timetable, such as the day of the week, may follow from its own past."""
        if (place := moments.determined) is not None and self.columns[place].kind == "continuous":
            super().check_determined(moments)
