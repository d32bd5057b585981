"""Regimes that the user names: by a column, by the dates of changes, or by groups of recordings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from lagwise.core.errors import InputError, quoted, require_columns
from lagwise.core.series import Series
from lagwise.regimes.switching import UNKNOWN
from lagwise.regression.guards.rows import LONGEST_FILLED

MOST_NAMED = 24  # a limit on cost, and a sign that a column holds amounts


def plain_times(breaks: Any) -> Any:
    """Dates as text, which a model file can hold. What needs no change is returned itself."""
    if isinstance(breaks, pd.Index | pd.Series | np.ndarray) and breaks.ndim == 1:
        breaks = list(breaks)
    dated = date, np.datetime64
    if not isinstance(breaks, list | tuple) or not any(isinstance(it, dated) for it in breaks):
        return breaks
    return [str(it).removesuffix(" 00:00:00") if isinstance(it, dated) else it for it in breaks]


@dataclass(frozen=True)
class Naming:
    """The settings `by`, `breaks` and `groups`, of which at most one is given."""

    by: str | None
    breaks: Sequence[Any] | None
    groups: Mapping[str, Any] | None

    @property
    def given(self) -> list[str]:
        return [name for name, value in vars(self).items() if value is not None]

    def fitted(self, series: Series) -> tuple[list[str], np.ndarray]:
        """The regimes' names, and each row's number among them."""
        if self.by is not None:
            if not self.is_by_recording(series):
                require_columns([self.by], series.variables)
            names = list(dict.fromkeys(_column(series, self.by).dropna()))
            if not 0 < len(names) <= MOST_NAMED:
                raise InputError(
                    f"`by` names the column {self.by!r}, which has {len(names):,} values. It must "
                    f"hold the names of 1 to {MOST_NAMED} regimes: group its values first."
                )
            if self.by in series.variables and self.by not in series.categories:
                names.sort(key=float)
        elif self.groups is not None:
            names = list(map(str, self.groups))
            self._check_groups(series)
        else:
            names = list(map(str, range(len(self.breaks or ()) + 1)))
            for moment in self.breaks or ():
                if len(set(_from(series, moment))) == 1:
                    raise InputError(
                        f"The table has no rows on one side of {moment!r}, which `breaks` holds."
                    )
        if len(names) > MOST_NAMED:
            raise InputError(
                f"`{self.given[0]}` makes {len(names):,} regimes; the limit is {MOST_NAMED}."
            )
        return names, self._labels(series, names)

    def labels(
        self, series: Series, names: list[str], fitted: Series, known: np.ndarray
    ) -> np.ndarray:
        """Each row's regime in another table, as far as that says.

        `fitted` has the fit's regimes, and `known` numbers each recording among the fit's, or -1.
        """
        if self.by is not None:
            tells = self.by in series.variables or self.is_by_recording(series)
        elif self.groups is not None:
            if series.recordings is None:
                regimes = fitted.values[fitted.bounds[:-1]].argmax(axis=1)
                return np.where(known < 0, UNKNOWN, regimes[known])[series.owners]
            tells = True
        elif series.times is None:
            # Rows that are counted from 0 may be from anywhere, unless all subjects count alike.
            alike = len(fitted.lengths) > 1 and series.steps.max() >= fitted.steps.max()
            tells = bool(self.breaks) and fitted.times is None
            tells = tells and bool(alike or series.steps[0] > 0 or (known >= 0).all())
        else:
            tells = bool(self.breaks) and series.clock.dated == fitted.clock.dated
        return self._labels(series, names) if tells else np.full(series.n_steps, UNKNOWN)

    def is_by_recording(self, series: Series) -> bool:
        """Whether each recording is a regime."""
        return series.recordings is not None and self.by == (series.clock.recording or False)

    def _labels(self, series: Series, names: list[str]) -> np.ndarray:
        if self.by is not None:
            column = _column(series, self.by)
            if period := dict(series.clock.slow_columns).get(self.by):
                column = column.ffill(limit=period)
            before, after = column.ffill(limit=LONGEST_FILLED), column.bfill(limit=LONGEST_FILLED)
            column = column.fillna(before.where(before == after))
            return pd.Index(names).get_indexer(column)
        if self.groups is not None:
            homes = {str(it): at for at, own in enumerate(self.groups.values()) for it in own}
            return np.array([homes.get(it, UNKNOWN) for it in _recordings(series)])[series.owners]
        return np.sum(
            [_from(series, it) for it in self.breaks or ()], axis=0, dtype=int
        ) + np.zeros(series.n_steps, int)

    def _check_groups(self, series: Series) -> None:
        assert self.groups is not None
        if not all(isinstance(it, list | tuple | np.ndarray) for it in self.groups.values()):
            raise InputError("`groups` must map each group's name to a list of its recordings.")
        named, present = (
            [str(it) for own in self.groups.values() for it in own],
            _recordings(series),
        )
        for wrong, fault in (
            (
                [it for it in named if it not in present],
                f"is not among {quoted(dict.fromkeys(present))}",
            ),
            ([it for it in named if named.count(it) > 1], "is named twice"),
            ([it for it in present if it not in named], "is in no group"),
        ):
            if wrong:
                raise InputError(
                    f"The recording {wrong[0]!r} {fault}. `groups` must name each recording once."
                )


def _column(series: Series, name: str) -> pd.Series:
    """As text."""
    if name not in series.variables:
        return pd.Series(np.array(series.recordings)[series.owners], dtype="str")
    codes, values = pd.factorize(series.select([name]).values[:, 0])
    labels = series.categories.get(name)
    words = [labels[int(it)] if labels else f"{it:.15g}" for it in values]
    return pd.Series(np.array([*words, None], dtype=object)[codes], dtype="str")


def _recordings(series: Series) -> Sequence[str]:
    return series.recordings or list(map(str, range(len(series.lengths))))


def _from(series: Series, moment: Any) -> np.ndarray:
    """Which rows are at or after `moment`: a date, a time on a numeric clock, or a row number."""
    if (local := series.local_times) is None:
        if isinstance(moment, bool) or not isinstance(moment, int | float | np.number):
            raise InputError(
                f"`breaks` holds {moment!r}, but the table has no dates. Give numbers, or name "
                "the column of dates as `time`."
            )
        return (series.steps if series.times is None else series.times) >= moment
    try:
        stamp = pd.to_datetime(str(moment), format="ISO8601")
    except ValueError:
        stamp = pd.NaT
    if pd.isna(stamp) or (not isinstance(moment, str) and not local.min() < stamp < local.max()):
        raise InputError(
            f"The table has dates, so `breaks` must hold dates such as 2021-03-28, not {moment!r}."
        )
    if stamp.tz is not None and series.utc_offsets is not None:
        return series.times >= stamp.tz_convert(None).to_datetime64()
    return local >= stamp.tz_localize(None).to_datetime64()
