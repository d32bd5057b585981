"""From a user's series to standardised columns that a linear model can be fitted to."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from lagwise.data.series import Series
from lagwise.errors import InputError, quoted
from lagwise.linear.limits import MOST_TERMS, check_rows, check_shape, count_windows, rows_needed
from lagwise.linear.moments import Moments
from lagwise.linear.outliers import find_absurd
from lagwise.linear.redundancy import find_combination, find_copy
from lagwise.linear.stationarity import Drift, find_drifts

FEWEST_READINGS = 20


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

    def supports(self, lags: int) -> bool:
        """Whether `lags` is within the limits, and the rows are enough for it."""
        size = len(self.kept)
        enough = count_windows(self.bounds, lags) >= rows_needed(size, lags)
        return enough and size * (lags + 1) <= MOST_TERMS

    def check_determined(self, moments: Moments) -> None:
        """Refuse a column that has no noise of its own, given the other columns and the past."""
        if (column := moments.determined) is not None:
            raise InputError(
                f"The column {self.names[column]!r} follows from earlier readings and other "
                "columns to rounding error. It may be a shifted copy, a moving average, a clock "
                "or a pure cycle: `exclude` it. If it is explosive, take its `log`; if it is very "
                "smooth, its `difference`."
            )


def _why_useless(readings: np.ndarray, fewest: int) -> str | None:
    if len(readings) < fewest:
        return f"it has only {len(readings):,} readings" if len(readings) else "it is empty"
    usual = np.partition(readings, len(readings) // 2)[len(readings) // 2]
    different = int(np.count_nonzero(np.abs(readings - usual) > 1e-14 * abs(usual)))
    if different > 2:
        return None
    return "it is constant" + f" in all but {different} of its readings" * (different > 0)


def _standardise(column: np.ndarray, readings: np.ndarray) -> tuple[float, float]:
    """Z-score `column` in place, without overflow. Returns its centre and scale."""
    reach = np.abs(readings).max()
    centre = (readings / reach).sum() / len(readings) * reach
    deviations = (readings - centre) / reach
    scale = np.sqrt(deviations @ deviations / len(readings)) * reach
    column -= centre
    column /= scale
    return centre, scale


def _drift_notes(drifts: dict[Drift, list[str]], refuse: bool) -> list[str]:
    faults = " ".join(
        f"There is {drift.what} in {quoted(names)}: {drift.remedy}."
        for drift, names in drifts.items()
        if drift.certain
    )
    if faults and refuse:
        raise InputError(
            f"The series must be stationary, or unrelated columns look linked. {faults} "
            "To fit them as they are, set `check_stationarity=False`."
        )
    return [faults] * bool(faults) + [
        f"The data cannot rule out {drift.what} in {quoted(names)}. If the series is not stable "
        f"by nature, {drift.remedy}."
        for drift, names in drifts.items()
        if not drift.certain
    ]


def _check_redundancy(values: np.ndarray, names: list[str], cause: str) -> None:
    if pair := find_copy(values):
        raise InputError(
            f"The columns {quoted(sorted(names[i] for i in pair))} are copies or multiples of each "
            f"other, to rounding error, so no effect can be credited to one of them. `exclude` "
            f"one.{cause}"
        )
    if members := find_combination(values):
        raise InputError(
            f"Each of the columns {quoted(sorted(names[i] for i in members))} is a weighted sum "
            f"of the others, to rounding error, so the data is rank-deficient. `exclude` one, "
            f"such as a total.{cause}"
        )


def prepare(series: Series, lags: int, *, check_stationarity: bool = True) -> Prepared:
    """Run the guards for a model of `lags` lags. What passes them does not depend on `lags`."""
    check_shape(series, lags)
    columns = np.array(series.values.T, order="C")
    fewest = min(max(FEWEST_READINGS, 2 * len(columns)), series.n_steps // 2)
    left_out, kept, units, absurd = {}, [], [], []
    for place, (name, column) in enumerate(zip(series.variables, columns, strict=True)):
        seen = np.flatnonzero(~np.isnan(column))
        readings = column[seen]
        if reason := _why_useless(readings, fewest):
            left_out[name] = reason
            continue
        faulty = find_absurd(readings)
        absurd += [(row, name, column[row]) for row in seen[faulty].tolist()]
        column[seen[faulty]] = np.nan
        kept.append(place)
        units.append(_standardise(column, readings[~faulty]))
    if not kept:
        name, reason = next(iter(left_out.items()))
        raise InputError(f"No column can be modelled. Of {name!r}, for one: {reason}.")
    check_rows(count_windows(series.bounds, lags), len(kept), lags)

    names, columns = [series.variables[place] for place in kept], columns[kept]
    drifts: dict[Drift, list[str]] = {}
    for name, drift in zip(names, find_drifts(columns, series.bounds), strict=True):
        if drift:
            drifts.setdefault(drift, []).append(name)
    notes = _drift_notes(drifts, check_stationarity)
    values = np.ascontiguousarray(columns.T)
    drifting = any(drift.certain for drift in drifts)
    _check_redundancy(values, names, f" {notes[0]}" if drifting else "")

    notes += [f"The column {name!r} was left out: {why}." for name, why in left_out.items()]
    if absurd:
        notes.append(
            f"Readings far from all others were treated as gaps: {len(absurd):,} in "
            f"{quoted(dict.fromkeys(name for _, name, _ in absurd))}."
        )
    rows, variables, readings = zip(*absurd, strict=True) if absurd else ((), (), ())
    outliers = pd.DataFrame(
        {
            "row": np.array(rows, dtype=np.int64),
            "variable": pd.array(variables, dtype="str"),
            "value": np.array(readings, dtype=float),
        },
        copy=False,
    )
    centre, scale = np.array(units).T
    return Prepared(
        values,
        series.bounds,
        series.variables,
        np.array(kept),
        centre,
        scale,
        left_out,
        outliers,
        tuple(notes),
    )
