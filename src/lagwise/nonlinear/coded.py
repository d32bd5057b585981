"""From an adjusted series to the coded values that a nonlinear model is fitted to."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from lagwise.core.series import Series
from lagwise.nonlinear.columns import Column
from lagwise.nonlinear.known import Known, baselines_of
from lagwise.regression.guards.prepared import Prepared
from lagwise.regression.guards.rows import defined_rows
from lagwise.regression.moments import Moments

# Limits on cost.
MOST_ROWS, MOST_CELLS = 50_000, 2_000_000
RUN_LENGTH = 1_000  # of the evenly spaced runs that stand for a longer record
RARE, RARE_RUNS = 0.01, 20  # the share of the rows, and the runs that are added for such a column


def coded_values(
    columns: Sequence[Column], values: np.ndarray, baselines: np.ndarray
) -> np.ndarray:
    """Of adjusted `values[..., variable]`. Only a continuous column does without its baseline."""
    parts = (
        column.coded(values[..., place] + baselines[..., place] * (column.kind != "continuous"))
        for place, column in enumerate(columns)
    )
    return np.stack(list(parts), axis=-1)


def evenly_spaced_runs(
    bounds: np.ndarray, most_rows: int, wanted: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """About `most_rows` rows from all over a record, and the bounds of their unbroken runs.

    The runs that hold the `wanted` rows are among them.
    """
    n_steps = bounds[-1]
    if n_steps <= most_rows:
        return np.arange(n_steps), bounds
    runs, share = np.arange(n_steps) // RUN_LENGTH, most_rows / n_steps
    taken = np.ceil((runs + 1) * share) > np.ceil(runs * share)
    rows = np.flatnonzero(taken if wanted is None else taken | np.isin(runs, runs[wanted]))
    starts = (np.diff(rows, prepend=-2) > 1) | np.isin(rows, bounds)
    return rows, np.append(np.flatnonzero(starts), len(rows))


def _rare_rows(values: np.ndarray) -> np.ndarray:
    """Some rows of each rare event or reading, which a part of the record might lack."""
    rows = []
    for column in values.T:
        seen = np.flatnonzero(~np.isnan(column))
        unusual = seen[column[seen] != np.median(column[seen])]
        if len(unusual) < RARE * len(column):
            rows += unusual[:: len(unusual) // RARE_RUNS + 1].tolist()
    return np.array(rows, dtype=int)


@dataclass(frozen=True, eq=False, kw_only=True)
class Coded(Prepared):
    """`values` are coded as their `columns` say.

    Attributes
    ----------
    rows
        Those of the series that it has.
    known, known_values
        The series that have no equation, and their values on those rows.
    """

    columns: tuple[Column, ...]
    rows: np.ndarray
    known: Known
    known_values: np.ndarray

    @classmethod
    def of(
        cls, data: Prepared, series: Series, columns: Sequence[Column], adjusts: Collection[str]
    ) -> "Coded":
        """From the `data` that the guards made of the adjusted `series`, and all its `columns`."""
        origins = np.arange(series.n_steps) if (rows := defined_rows(series)) is None else rows
        series = series.select(data.names)
        columns = tuple(
            replace(column, centre=centre, scale=scale) if column.kind == "continuous" else column
            for column, centre, scale in zip(
                (columns[it] for it in data.kept), data.centre, data.scale, strict=True
            )
        )
        readings = data.centre + data.scale * data.values
        values = coded_values(columns, readings, baselines_of(series)[origins])
        most_rows, notes = min(MOST_ROWS, MOST_CELLS // len(columns)), data.notes
        rare = _rare_rows(values) if len(values) > most_rows else None
        rows, bounds = evenly_spaced_runs(data.bounds, most_rows, rare)
        if len(rows) < len(values):
            notes += (f"To save time, {len(rows):,} rows from all over the data were fitted.",)
        known = Known.of(series, columns, adjusts)
        changes = {
            "values": values[rows],
            "bounds": bounds,
            "centre": np.array([it.centre for it in columns]),
            "scale": np.array([it.scale for it in columns]),
            "notes": notes,
            "columns": columns,
            "rows": origins[rows],
            "known": known,
            "known_values": known.along(series)[origins[rows]],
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
