"""A modelled column: from its readings to the values that its equation works on, and back."""

from dataclasses import dataclass

import numpy as np

from lagwise.core.settings import Kind
from lagwise.core.tags import stored
from lagwise.nonlinear.kinds import full_turn, is_whole

FEW_RATINGS = 12  # a judgement: whole numbers with no more values are a scale with two ends
PILE = 0.02  # a judgement: the share of the readings at a limit
ROUNDING = 1e-9  # what is left of an exact zero once a baseline has come and gone


@stored("column")
@dataclass(frozen=True, eq=False)
class Column:
    """Coded values are z-scores, radians, the numbers of levels, counts, or scaled amounts.

    Attributes
    ----------
    centre, scale
        Reading = centre + scale * coded value, where the kind has no levels.
    levels, labels
        The readings of a binary or categorical column, and their text if they are codes.
    whole, limits
        Whether a continuous column's readings are whole numbers, and the range they must lie in.
    """

    name: str
    kind: Kind
    centre: float = 0.0
    scale: float = 1.0
    levels: np.ndarray | None = None
    labels: tuple[str, ...] = ()
    whole: bool = False
    limits: tuple[float, float] = (-np.inf, np.inf)

    @classmethod
    def of(cls, name: str, kind: Kind, readings: np.ndarray, labels: tuple[str, ...]) -> "Column":
        """From the readings as they were given. A continuous one gets its units later."""
        if kind in ("binary", "category"):
            levels = np.unique(readings)
            centre, scale = (levels[0], np.ptp(levels)) if len(levels) == 2 else (0.0, 1.0)
            return cls(name, kind, centre, scale, levels, labels)
        if kind == "angle":
            start, length = full_turn(readings)
            return cls(name, kind, start, length / (2 * np.pi))
        if kind == "amount":
            return cls(
                name, kind, scale=float(readings.sum() / max(np.count_nonzero(readings), 1)) or 1.0
            )
        (low, high), whole = (readings.min(), readings.max()), is_whole(readings)
        if kind == "continuous" and whole and len(np.unique(readings)) <= FEW_RATINGS:
            return cls(name, kind, whole=True, limits=(low, high))
        # A value that readings pile up on, at an end of their range, is a floor or a ceiling.
        piles = [
            np.count_nonzero(readings == it) > max(PILE * len(readings), 2) for it in (low, high)
        ]
        low = low if piles[0] else 0.0 if low >= 0 else -np.inf
        return cls(name, kind, whole=whole, limits=(low, high if piles[1] else np.inf))

    @property
    def is_ordered(self) -> bool:
        """Whether more and less mean something."""
        return self.kind not in ("category", "angle")

    @property
    def level_names(self) -> tuple[str, ...]:
        levels = () if self.levels is None else self.levels.tolist()
        return tuple(self.labels[int(it)] if self.labels else f"{it:.15g}" for it in levels)

    def coded(self, readings: np.ndarray) -> np.ndarray:
        if self.levels is None:
            return self.nearest((readings - self.centre) / self.scale)
        return np.interp(readings, self.levels, np.arange(len(self.levels))).round()

    def nearest(self, values: np.ndarray) -> np.ndarray:
        """The coded values that this kind can take."""
        if self.levels is not None:
            return values.round().clip(0, len(self.levels) - 1)
        if self.kind == "angle":
            return values % (2 * np.pi)
        if self.kind == "count":
            return values.round().clip(0)
        return np.where(values < ROUNDING, 0.0, values) if self.kind == "amount" else values

    def readings(self, values: np.ndarray) -> np.ndarray:
        if self.levels is None:
            return self.centre + self.scale * values
        return np.interp(values, np.arange(len(self.levels)), self.levels)

    def of_its_kind(self, readings: np.ndarray) -> np.ndarray:
        """The nearest readings that the column could hold."""
        if self.kind == "continuous":
            return (readings.round() if self.whole else readings).clip(*self.limits) + 0.0
        return self.readings(self.coded(readings))

    def typical(self, values: np.ndarray) -> np.ndarray:
        """One coded value for the draws along the first axis: their mean, mode or median."""
        if self.levels is not None:
            return np.argmax([(values == it).sum(axis=0) for it in range(len(self.levels))], 0)
        if self.kind == "angle":
            return self.nearest(np.angle(np.exp(1j * values).sum(axis=0)))
        if self.kind == "continuous":
            return values.mean(axis=0)
        return np.quantile(values, 0.5, axis=0, method="lower")
