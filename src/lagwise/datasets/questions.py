"""What the command line and a `datasets:` entry can ask of a fitted model.

Flags and the config schema are read from these, so numerical imports wait for an answer.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from lagwise.core.errors import InputError, quoted
from lagwise.core.settings import Count, Share, Whole

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from lagwise.core.series import Series
    from lagwise.estimator.continuous import ContinuousModel

# The name of a table's file, or a value or a list of them for each of some columns.
Values = str | Mapping[str, Any]
Label = str | float | Sequence[str | float]
FILE_SETTINGS = ("do", "future")


def _values(given: Values | None) -> Any:
    from lagwise.data.pairs import read_plan

    return read_plan(given) if isinstance(given, str) else given


def _label(given: Label | None) -> Any:
    if given is None or isinstance(given, str | int | float):
        return given
    return given[0] if len(given) == 1 else tuple(given)


@dataclass(frozen=True)
class Question(ABC):
    """The first line of a subclass's docstring is its command's help."""

    @abstractmethod
    def answer(self, model: "ContinuousModel", data: "Series") -> "pd.DataFrame":
        """In the units of `data`."""

    def first_printed_row(self, data: "Series") -> int:
        return 0


@dataclass(frozen=True)
class Effects(Question):
    """How large each effect is, with a band.

    Parameters
    ----------
    horizon : int, default 10
        The last step after the push.
    level : float, default 0.9
        The coverage of each band.
    """

    horizon: Whole = 10
    level: Share = 0.9

    def answer(self, model: "ContinuousModel", data: "Series") -> "pd.DataFrame":
        from lagwise.estimator.effects import effects

        return effects(model, data, self.horizon, self.level)


@dataclass(frozen=True)
class Variance(Question):
    """Whose noise makes up each variable's variance.

    Parameters
    ----------
    horizon : int, default 10
        The last step ahead.
    """

    horizon: Count = 10

    def answer(self, model: "ContinuousModel", data: "Series") -> "pd.DataFrame":
        return model.variance_decomposition(self.horizon)


@dataclass(frozen=True, kw_only=True)
class _Ahead(Question):
    """The settings of any forecast.

    Parameters
    ----------
    steps : int, optional
        How far to look ahead: by default, to the last step that a file names, or 10.
    level : float, default 0.9
        The coverage of the interval.
    of : str, optional
        The recording to continue, if there are several.
    """

    steps: Count | None = None
    level: Share = 0.9
    of: str | int | None = None

    def _recording(self, data: "Series") -> "Series":
        names = data.recordings or tuple(map(str, range(len(data.lengths))))
        if self.of is None and data.is_one_record:
            return data
        if str(self.of) not in names:
            raise InputError(
                f"Name the recording to continue as `of`: {quoted(dict.fromkeys(names), 5)}."
            )
        owners = [place for place, name in enumerate(names) if name == str(self.of)]
        return data.take((data.owners[:, None] == owners).any(axis=1).nonzero()[0])


@dataclass(frozen=True)
class Forecast(_Ahead):
    """What comes next.

    Parameters
    ----------
    future : str or dict, optional
        The coming values of columns that have no causes, or a file with a row for each step.
    """

    future: Values | None = None

    def answer(self, model: "ContinuousModel", data: "Series") -> "pd.DataFrame":
        return model.forecast(
            self._recording(data), self.steps, future=_values(self.future), level=self.level
        )


@dataclass(frozen=True)
class WhatIf(_Ahead):
    """What comes next if some columns are held.

    Parameters
    ----------
    do : str or dict
        The value of each, or a file with a row for each step.
    """

    do: Values

    def answer(self, model: "ContinuousModel", data: "Series") -> "pd.DataFrame":
        return model.what_if(self._recording(data), self.steps, _values(self.do), level=self.level)


@dataclass(frozen=True)
class Counterfactual(Question):
    """The table as it would have been, had some cells held other values.

    Parameters
    ----------
    do : str or dict
        The value of each column that is held, or a file of times and values.
    first, last : str or list, optional
        The first and the last time at which those values are held; by default, always. With
        several recordings, give the recording and then the time.
    bound : "least" or "most", optional
        Give that end of each cell's range over the graphs that fit the data as well.
    """

    do: Values
    first: Label | None = None
    last: Label | None = None
    bound: Literal["least", "most"] | None = None

    def answer(self, model: "ContinuousModel", data: "Series") -> "pd.DataFrame":
        import pandas as pd

        from lagwise.data.frames import row_labels

        do = _values(self.do)
        if self._has_period:
            if not isinstance(do, Mapping) or not all(map(pd.api.types.is_scalar, do.values())):
                raise InputError("`first` and `last` go with one value for each column.")
            do = pd.DataFrame(dict(do), row_labels(data)[self._period(data)])
        table = model.counterfactual(data, do, bound=self.bound)
        return table.reset_index(
            names=[f"({it})" if it in table else it for it in table.index.names]
        )

    def first_printed_row(self, data: "Series") -> int:
        """Earlier rows are as they were, and would fill the screen."""
        return int(self._period(data)[0]) if self._has_period else 0

    @property
    def _has_period(self) -> bool:
        return (self.first, self.last) != (None, None)

    def _period(self, data: "Series") -> "np.ndarray":
        from lagwise.data.labels import rows_between

        return rows_between(_label(self.first), _label(self.last), data)


@dataclass(frozen=True)
class Explain(Question):
    """Why one reading was high or low.

    Parameters
    ----------
    variable : str
        The reading's column.
    at : str or list
        Its time; with several recordings, its recording and then its time.
    steps : int, optional
        How far back to look.
    """

    variable: str
    at: Label
    steps: Count | None = None

    def answer(self, model: "ContinuousModel", data: "Series") -> "pd.DataFrame":
        return model.explain(data, self.variable, _label(self.at), steps=self.steps)


@dataclass(frozen=True)
class Unusual(Question):
    """The most unusual moments, and where each began.

    Parameters
    ----------
    count : int, default 10
        How many to list.
    """

    count: Count = 10

    def answer(self, model: "ContinuousModel", data: "Series") -> "pd.DataFrame":
        return model.unusual_moments(data, self.count)


QUESTIONS: dict[str, type[Question]] = {
    "effects": Effects,
    "variance": Variance,
    "forecast": Forecast,
    "what_if": WhatIf,
    "counterfactual": Counterfactual,
    "explain": Explain,
    "unusual": Unusual,
}
