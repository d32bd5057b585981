"""Where readings are missing or were set aside, as the user knows the rows."""

import numpy as np
import pandas as pd

from lagwise.core.series import Series
from lagwise.data.clock import format_time

MOST_STRETCHES = 500


def locate(rows: np.ndarray, series: Series) -> pd.DataFrame:
    """Each row's recording, if there are several, and then its time or its step."""
    table = pd.DataFrame(index=range(len(rows)))
    if not series.is_one_record or (len(series.lengths) > 1 and series.times is None):
        numbers = series.owners[rows]
        table["recording"] = (
            np.array(series.recordings)[numbers] if series.recordings else numbers + 1
        )
    if series.times is None:
        return table.assign(step=series.positions[rows] + 1)
    times = series.times if series.local_times is None else series.local_times
    return table.assign(time=[format_time(time) for time in times[rows]])


def stretches(cells: np.ndarray, series: Series) -> tuple[pd.DataFrame, int]:
    """The longest runs of marked `cells` within a column and a recording, and the count of all.

    A run that all columns share is listed once.
    """
    opens, closes = cells.copy(), cells.copy()
    carried = cells[1:] & cells[:-1] & (np.diff(series.owners) == 0)[:, None]
    opens[1:] &= ~carried
    closes[:-1] &= ~carried
    (columns, firsts), lasts = np.nonzero(opens.T), np.nonzero(closes.T)[1]
    runs = pd.DataFrame({"column": columns, "first": firsts, "steps": lasts - firsts + 1})
    sharing = runs.groupby(["first", "steps"])["column"].transform("size")
    runs["shared"] = (sharing == cells.shape[1]) & (sharing > 1)
    runs = runs[~runs["shared"] | (runs["column"] == 0)]
    shown = runs.sort_values(["steps", "first"], ascending=[False, True]).head(MOST_STRETCHES)
    columns, firsts, steps, shared = (shown[name].to_numpy() for name in shown)
    table = locate(firsts, series).rename(columns={"time": "from", "step": "from step"})
    table.insert(0, "column", np.where(shared, "all columns", np.array(series.variables)[columns]))
    table["to"] = locate(firsts + steps - 1, series).iloc[:, -1]
    readings = np.where(shared, np.nan, series.values[firsts, columns])
    return table.assign(steps=steps, first_reading=readings), len(runs)
