"""The deterministic terms of a baseline: curves in time, and means for groups of rows."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.sparse import csr_array

from lagwise.adjust.timeline import Timeline
from lagwise.core.tags import stored


@dataclass(frozen=True)
class Term(ABC):
    """`detail` completes "It was adjusted for ...", and `size` counts its free weights."""

    detail: str
    size: int
    kind: ClassVar[str]
    # A slow term competes with a column's own persistence, and may pass for a unit root.
    slow: ClassVar[bool] = False


@dataclass(frozen=True)
class Curve(Term):
    # Added to the sum of squares of each row of its basis.
    ridge: ClassVar[float] = 0.0

    @abstractmethod
    def basis(self, timeline: Timeline) -> np.ndarray:
        """`size` x rows."""


@dataclass(frozen=True)
class Levels(Term):
    @abstractmethod
    def codes(self, timeline: Timeline) -> np.ndarray:
        """Each row's group, from 0 to `size`."""


@stored("harmonics")
@dataclass(frozen=True)
class Harmonics(Curve):
    """A smooth cycle of `period` steps."""

    period: float
    kind = "cycle"

    def basis(self, timeline: Timeline) -> np.ndarray:
        wave = np.exp(2j * np.pi * (timeline.local_steps % self.period / self.period))
        waves = np.cumprod(np.broadcast_to(wave, (self.size // 2, len(wave))), axis=0)
        return np.concatenate([waves.real, waves.imag])


@stored("phases")
@dataclass(frozen=True)
class Phases(Levels):
    """A cycle of any shape, with a mean for each of its steps."""

    kind = "cycle"

    @property
    def period(self) -> int:
        return self.size + 1

    def codes(self, timeline: Timeline) -> np.ndarray:
        return timeline.local_steps % self.period


@stored("trend")
@dataclass(frozen=True)
class Trend(Curve):
    """A natural cubic spline with evenly spaced knots, which goes on straight past both ends."""

    first: int
    last: int
    kind, slow = "trend", True

    def basis(self, timeline: Timeline) -> np.ndarray:
        """Hastie, Tibshirani and Friedman, The Elements of Statistical Learning, eq. 5.4."""
        time = (timeline.steps - self.first) / (self.last - self.first)
        knots = np.linspace(0, 1, self.size + 1)[:, None]
        past = np.maximum(time - knots, 0)
        cubes = past * past * past
        bends = (cubes[:-1] - cubes[-1]) / (1 - knots[:-1])
        return np.vstack([time, bends[:-1] - bends[-1]])


@stored("long_wander")
@dataclass(frozen=True)
class LongWander(Trend):
    """A spline with too many knots for a full basis. Past the ends it follows their line."""

    def basis(self, timeline: Timeline) -> np.ndarray:
        raise TypeError("A long wander has only a sparse `design`.")

    def design(self, timeline: Timeline) -> csr_array:
        """rows x (`size` + 1) cubic B-splines, which sum to a constant."""
        from scipy.interpolate import BSpline  # slow to import, and only long tables need it

        time = (timeline.steps - self.first) / (self.last - self.first)
        knots, inside = np.arange(-3, self.size + 2) / (self.size - 2), time.clip(0, 1)
        bumps, ends = (BSpline.design_matrix(it, knots, 3, True) for it in (inside, [0.0, 1.0]))
        return bumps + csr_array((time - inside)[:, None]) @ (csr_array([[-1, 1]]) @ ends)


@stored("shift")
@dataclass(frozen=True)
class Shift(Curve):
    """A new level from `step` on."""

    step: int
    kind, slow = "shift", True

    def basis(self, timeline: Timeline) -> np.ndarray:
        return (timeline.steps >= self.step)[None].astype(float)


@stored("switch")
@dataclass(frozen=True)
class Switch(Shift):
    """Where a recorded column switches. What follows is its effect, so it is fitted but left in."""


@stored("time_effects")
@dataclass(frozen=True)
class TimeEffects(Levels):
    """What the recordings share at each of these `steps`. A later step keeps the last one's."""

    steps: tuple[int, ...]
    kind = "time"

    def codes(self, timeline: Timeline) -> np.ndarray:
        return np.maximum(np.searchsorted(self.steps, timeline.steps, side="right") - 1, 0)


@stored("recording_means")
@dataclass(frozen=True)
class RecordingMeans(Levels):
    """A mean for each of these subjects."""

    names: tuple[str, ...]
    kind = "recording"

    def codes(self, timeline: Timeline) -> np.ndarray:
        return timeline.subjects[0]


@dataclass(frozen=True)
class OwnCurve(Term):
    """A curve for which each of `size // width` subjects has weights of its own."""

    width: int

    @abstractmethod
    def basis(self, timeline: Timeline) -> np.ndarray:
        """`width` x rows."""


@stored("own_harmonics")
@dataclass(frozen=True)
class OwnHarmonics(OwnCurve):
    """A cycle of `period` steps, whose phase and size differ between subjects."""

    period: float
    kind = "cycle"

    def basis(self, timeline: Timeline) -> np.ndarray:
        return Harmonics("", self.width, self.period).basis(timeline)


@stored("own_lines")
@dataclass(frozen=True)
class OwnLines(OwnCurve):
    """A level for each subject, and its rise over the `length` steps of a typical one."""

    length: int
    kind, slow = "trend", True

    def basis(self, timeline: Timeline) -> np.ndarray:
        time = (timeline.steps - timeline.origin.steps[0]) / self.length
        return np.vstack([np.ones(len(time)), time])
