"""Baselines as known series: they have no equation, but may act in any.

A count keeps its cycle, so its equation needs the cycle as a term. With a continuous column's
baseline, an effect may depend on the time of day or year.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import logit

from lagwise.adjust.baseline import Baseline
from lagwise.adjust.choice import choose_adjustments
from lagwise.core.series import Series
from lagwise.core.tags import stored
from lagwise.core.transform import Transform
from lagwise.nonlinear.columns import Column

BASELINE_KINDS = {"cycle", "trend", "shift", "recording", "time"}
MOST_MARKS = 4  # of a category's commonest levels; a limit on cost
LEAST_RATE = 0.05  # a judgement: of its mean, below which a baseline's rate is not believed


def baselines_of(series: Series) -> np.ndarray:
    """steps x variables: what was subtracted from `series` for its cycles, drifts and means."""
    total = np.zeros(series.values.shape)
    for transform in series.transforms:
        if isinstance(transform, Baseline):
            total = transform.invert(total, series)
    return total


@stored("mark")
@dataclass(frozen=True, eq=False)
class Mark:
    """A number that stands for the column at `place`, which has no baseline of its own.

    It marks one `level`, or else is the cosine of an angle less the `phase`.
    """

    place: int
    level: int | None = None
    phase: float = 0.0

    def of(self, series: Series, columns: Sequence[Column]) -> np.ndarray:
        coded = columns[self.place].coded(series.values[:, self.place])
        return (
            np.cos(coded - self.phase) if self.level is None else (coded == self.level) + 0 * coded
        )


def _marks(series: Series, columns: Sequence[Column]) -> tuple[Mark, ...]:
    marks = []
    for place, (column, cells) in enumerate(zip(columns, series.values.T, strict=True)):
        if column.kind == "angle":
            marks += [Mark(place), Mark(place, phase=np.pi / 2)]
        elif column.labels or column.kind == "category":
            counts = np.bincount(column.coded(cells[~np.isnan(cells)]).astype(int))
            commonest = np.argsort(-counts, kind="stable")[: 1 if len(counts) == 2 else MOST_MARKS]
            marks += [Mark(place, level) for level in commonest.tolist()]
    return tuple(marks)


@stored("known_series")
@dataclass(frozen=True, eq=False)
class Known:
    """The baselines of the `columns`, and then those of the `marks`, that are `used`.

    Attributes
    ----------
    marks_baseline
        The transform that would take the baselines out of the marks.
    means, centre, scale
        Of each column and mark; and of each used series, on the scale of its equation's link.
    """

    columns: tuple[Column, ...]
    marks: tuple[Mark, ...]
    marks_baseline: Transform | None
    means: np.ndarray
    used: np.ndarray
    centre: np.ndarray
    scale: np.ndarray

    @classmethod
    def of(cls, series: Series, columns: tuple[Column, ...], adjusts: Collection[str]) -> "Known":
        """For the modelled `columns` of an adjusted `series`."""
        none = np.zeros(0)
        known = cls(columns, _marks(series, columns), None, none, none, none, none)
        marked = known._marked(series)
        chosen = choose_adjustments(marked, marked.variables, BASELINE_KINDS.intersection(adjusts))
        means = np.nanmean(np.hstack([series.values, marked.values]), axis=0)
        known = replace(known, marks_baseline=next(iter(chosen.transforms), None), means=means)
        used = np.flatnonzero(np.ptp(known._shifts(series), axis=0) > 0)
        linked = replace(known, used=used)._linked(series)
        varies = linked.std(axis=0) > 0
        return replace(
            known,
            used=used[varies],
            centre=linked.mean(axis=0)[varies],
            scale=linked.std(axis=0)[varies],
        )

    @property
    def owners(self) -> np.ndarray:
        """The column that each known series belongs to."""
        return np.array([*range(len(self.columns)), *(it.place for it in self.marks)])[self.used]

    @property
    def as_columns(self) -> list[Column]:
        units = zip(self.owners, self.centre, self.scale, strict=True)
        return [
            Column(f"the baseline of {self.columns[owner].name}", "continuous", centre, scale)
            for owner, centre, scale in units
        ]

    def changes(self) -> tuple[tuple[str, str, str], ...]:
        """Rows of `adjustments_` for the columns whose marks have a baseline."""
        found = [] if self.marks_baseline is None else self.marks_baseline.changes()
        rows = (
            (
                self.columns[self.marks[int(mark)].place].name,
                kind,
                detail.replace("taken out", "allowed for"),
            )
            for mark, kind, detail in found
        )
        return tuple(dict.fromkeys(rows))

    def _marked(self, series: Series) -> Series:
        values = np.reshape(
            [it.of(series, self.columns) for it in self.marks], (-1, series.n_steps)
        )
        names = tuple(map(str, range(len(self.marks))))
        return replace(series, values=values.T, variables=names, categories={}, transforms=())

    def adapted(self, series: Series) -> Self:
        """For the recordings of another table."""
        if self.marks_baseline is None:
            return self
        return replace(self, marks_baseline=self.marks_baseline.adapted(self._marked(series)))

    def _shifts(self, series: Series) -> np.ndarray:
        of_marks = np.zeros((series.n_steps, len(self.marks)))
        if self.marks_baseline is not None:
            of_marks = self.marks_baseline.invert(of_marks, self._marked(series))
        return np.hstack([baselines_of(series), of_marks])

    def _linked(self, series: Series) -> np.ndarray:
        """So that a line of its own baseline gives a column any rate, also one never seen."""
        levels, size = (self.means + self._shifts(series))[:, self.used], len(self.columns)
        for level, place, mean in zip(levels.T, self.used, self.means[self.used], strict=True):
            if place < size and (column := self.columns[place]).kind != "continuous":
                level[:], mean = ((it - column.centre) / column.scale for it in (level, mean))
                is_chance = column.kind == "binary"
            elif not (is_chance := place >= size and self.marks[place - size].level is not None):
                continue
            least = LEAST_RATE * mean
            most = 1 - LEAST_RATE * (1 - mean) if is_chance else np.inf
            level[:] = (logit if is_chance else np.log)(level.clip(least, most))
        return levels

    def along(self, series: Series) -> np.ndarray:
        """steps x known series, standardised."""
        return (self._linked(series) - self.centre) / self.scale
