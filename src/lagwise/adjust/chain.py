"""Transforms in sequence: those that options ask for, and those that a model repeats."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lagwise.adjust import unrecorded  # noqa: F401 (an old model's transforms need its tag)
from lagwise.adjust.cycles import cycle_of
from lagwise.adjust.difference import Difference
from lagwise.adjust.faults import Faults
from lagwise.adjust.log import Log
from lagwise.core.errors import InputError, quoted, require_columns
from lagwise.core.options import listed
from lagwise.core.series import Series
from lagwise.core.tags import stored
from lagwise.core.transform import Transform
from lagwise.data.frames import column_name
from lagwise.data.options import TableOptions


@stored("raw_faults")
@dataclass(frozen=True, eq=False)
class RawFaults(Faults):
    """Those found ahead of the options' transforms, after which a code would no longer repeat."""


def asked_for(transforms: Sequence[Transform]) -> list[Transform]:
    """Without the faults found in reading, which differ between tables read in the same way."""
    return [it for it in transforms if not isinstance(it, RawFaults)]


def apply_options(series: Series, options: TableOptions) -> Series:
    """Logs, seasonal adjustment and differences, in that order, once faults are gaps."""
    numeric = _chosen(series, True)
    transforms = [
        Log(_chosen(series, options.log)),
        *(cycle_of(numeric, str(period)) for period in listed(options.seasonal)),
        Difference(_chosen(series, options.difference)),
    ]
    changed = {name for it in transforms for name in it.columns}
    faults = RawFaults.found_in(series.select([it for it in numeric if it in changed]))
    for transform in (faults, *transforms):
        if transform.columns:
            series = transform.fit(series).apply(series)
    return series


def _chosen(series: Series, choice: Any) -> tuple[str, ...]:
    if isinstance(choice, bool):
        return tuple(name for name in series.variables if choice and name not in series.categories)
    names = tuple(dict.fromkeys(map(column_name, listed(choice))))
    require_columns(names, series.variables)
    _refuse_text(series, names)
    return names


def _refuse_text(series: Series, names: Sequence[str]) -> None:
    if text := [name for name in names if name in series.categories]:
        raise InputError(f"The column {text[0]!r} holds text, which cannot be transformed.")


@dataclass(frozen=True, eq=False)
class Adjusted:
    """Data on a model's scale, with the way back to the units in which it was passed.

    Attributes
    ----------
    given
        The data as it was passed.
    transforms
        Those of the model that the data had not been through.
    stages
        The data before each of them, and after the last.
    """

    given: Series
    transforms: tuple[Transform, ...]
    stages: tuple[Series, ...]

    @classmethod
    def of(cls, series: Series) -> "Adjusted":
        return cls(series, (), (series,))

    @classmethod
    def by(
        cls, transforms: Sequence[Transform], series: Series, fitted: Sequence[str] = ()
    ) -> "Adjusted":
        """`series` after those of a model's `transforms` that it still lacks.

        Transforms count if they change a column of `series`, or one of the `fitted` ones.
        """
        names = [*series.variables, *fitted]
        wanted, done = (
            [it for it in its if it.among(names)] for its in (transforms, series.transforms)
        )
        if done:
            wanted, done = asked_for(wanted), asked_for(done)
        if len(done) > len(wanted) or not all(
            ours.matches(theirs, series.variables)
            for ours, theirs in zip(wanted, done, strict=False)
        ):
            raise InputError(
                f"This series was read with {_options(done)}, but the model's was read with "
                f"{_options(wanted)}. Pass the plain table, or read it with the same options for "
                "the same columns."
            )
        data = cls.of(series)
        for transform in wanted[len(done) :]:
            _refuse_text(series, transform.columns)
            data = data.then(transform)
        return data

    def then(self, transform: Transform) -> "Adjusted":
        """After one more `transform`. A reading that it sets aside is a gap at every stage."""
        if not transform.columns:
            return self
        transform = transform.adapted(self.series)
        after, stages = transform.apply(self.series), self.stages
        if (
            not transform.lead_in
            and (lost := np.isnan(after.values) > np.isnan(self.series.values)).any()
        ):
            stages = tuple(stage.hiding(lost) for stage in stages)
        return Adjusted(self.given, (*self.transforms, transform), (*stages, after))

    @property
    def series(self) -> Series:
        return self.stages[-1]

    @property
    def look_back(self) -> int:
        """How many of the last rows it takes to restore those that follow them."""
        counts = [0]
        for transform, before in zip(self.transforms, self.stages, strict=False):
            if transform.lead_in:
                seen = ~np.isnan(before.select(transform.among(before.variables)).values)
                counts.append(int(seen[::-1].argmax(axis=0).max(initial=0)) + transform.lead_in)
        return max(counts)

    @property
    def without_level(self) -> list[str]:
        """The differenced columns of which some recording has no reading."""
        first = self.stages[0]
        summed = {name for it in self.transforms if it.lead_in for name in it.columns}
        blank = np.logical_and.reduceat(np.isnan(first.values), first.bounds[:-1]).sum(axis=0)
        return [
            name for name, it in zip(first.variables, blank, strict=True) if it and name in summed
        ]

    def restore(self, values: np.ndarray) -> np.ndarray:
        """`values[..., step, variable]`, which lie on the rows of `series`, in the units passed."""
        for transform, before in zip(self.transforms[::-1], self.stages[-2::-1], strict=True):
            values = transform.invert(values, before)
        return values

    def opening(self) -> Series:
        """Rows that stand for the data's start: each column's first readings, one a difference."""
        first, n_rows = self.stages[0], max(sum(it.lead_in for it in self.transforms), 1)
        seen = np.all([~np.isnan(np.roll(first.values, -it, axis=0)) for it in range(n_rows)], 0)
        seen[first.lengths[first.owners] - first.positions < n_rows] = False
        rows = seen.argmax(axis=0) + np.arange(n_rows)[:, None]
        values = np.take_along_axis(first.values, rows, axis=0)
        start = first.take(np.arange(1)).extended(n_rows - 1)
        return replace(start, values=values, notes=(), transforms=())

    def ahead(self, n_last: int, n_steps: int) -> "Adjusted":
        """The last `n_last` rows of each recording, and `n_steps` blank ones after them."""
        series = self.series
        rows = np.flatnonzero(series.lengths[series.owners] - series.positions <= n_last)
        stages = tuple(it.take(rows).extended(n_steps) for it in self.stages)
        return Adjusted(stages[0], self.transforms, stages)


def continued(opening: Series, transforms: Sequence[Transform], n_steps: int) -> Adjusted:
    """`n_steps` rows from `opening` on, through the fitted table's `transforms`.

    They are taken as they were adapted to that table: a row or two could not tell its level.
    """
    used = tuple(it for it in transforms if it.among(opening.variables))
    stages = [opening.take(np.arange(min(opening.n_steps, n_steps)))]
    stages[0] = stages[0].extended(n_steps - stages[0].n_steps)
    for transform in used:
        stages.append(transform.apply(stages[-1]))
    return Adjusted(stages[0], used, tuple(stages))


def _options(transforms: Sequence[Transform]) -> str:
    spelt = (f"`{it.option}` of {quoted(it.columns, 3)}" for it in transforms)
    return ", ".join(spelt) or "no transform"
