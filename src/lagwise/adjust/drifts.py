"""Terms with as many weights as the record supports: a wandering level and a changing cycle."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from lagwise.adjust.autoregression import Autoregressions
from lagwise.adjust.candidates import ROWS_A_WEIGHT, TREND_SIZES, Move
from lagwise.adjust.terms import Curve, Harmonics, LongWander, Phases, Term, Trend
from lagwise.adjust.timeline import Timeline
from lagwise.core.series import Series
from lagwise.core.tags import stored

WANDER_SIZES = (17, 22, 28, 36, 48, 64, 90, *(round(2 ** (it / 2)) for it in range(14, 40)))
ROWS_A_KNOT = 40  # of a long wander
BENT = 8  # the weights of a trend that may be the start of a wander
CHANGES_REVERT = 0.1  # the `reversion` for each row that a stationary column's changes exceed
SWINGS = (2, 4, 7, 11, 17, 26, 40)  # half waves over the record, of a harmonic's weights
CYCLES_A_SWING = 2.0  # a faster change would reach the next harmonic
MOST_CHANGING = 3  # harmonics
MOST_WEIGHTS = 120
MOST_CELLS = 2e7  # of a basis; a limit on cost
RIDGE = 0.02  # rows; holds a weight that lies in a gap near zero


def _share(timeline: Timeline, first: int, last: int) -> np.ndarray:
    return (timeline.steps - first) / (last - first)


@stored("wander")
@dataclass(frozen=True)
class Wander(Trend):
    """The same spline from B-splines, which stay well conditioned however many there are.

    Its last slope is soon over, so past the ends it follows the line that joins them.
    """

    ridge = RIDGE

    def basis(self, timeline: Timeline) -> np.ndarray:
        time = _share(timeline, self.first, self.last)
        apart = np.abs(time.clip(0, 1) * self.size - np.arange(-1, self.size + 2)[:, None])
        outer, inner = np.maximum(2 - apart, 0), np.maximum(1 - apart, 0)
        bumps = outer * outer * outer / 4 - inner * inner * inner
        bumps[2] -= bumps[0]
        bumps[-3] -= bumps[-1]
        # The line is counted in knots, so that the ridge leaves it alone.
        return np.vstack([time * self.size, bumps[2:-2]])


@stored("changing_cycle")
@dataclass(frozen=True)
class ChangingCycle(Curve):
    """How a cycle departs from its mean shape: harmonics whose weights are sums of slow cosines.

    Past the ends it keeps the shape that it had there.
    """

    period: float
    n_harmonics: int
    first: int
    last: int
    kind, ridge = "cycle", RIDGE

    def basis(self, timeline: Timeline) -> np.ndarray:
        waves = Harmonics("", 2 * self.n_harmonics, self.period).basis(timeline)
        swings = np.arange(1, self.size // len(waves) + 1)[:, None, None]
        time = _share(timeline, self.first, self.last).clip(0, 1)
        return (np.cos(np.pi * swings * time) * waves).reshape(self.size, -1)


def _room(timeline: Timeline) -> tuple[int, int, float]:
    """The first and the last step, and the most weights that a curve may have."""
    first, last, n_rows = int(timeline.steps.min()), int(timeline.steps.max()), len(timeline.steps)
    most = min(min(n_rows, last - first) / ROWS_A_WEIGHT, MOST_CELLS / n_rows, MOST_WEIGHTS)
    return first, last, most


def wanders(timeline: Timeline, above: int, banded: bool) -> list[Trend]:
    """Those of more weights than `above`. Only if `banded` may they be long ones."""
    first, last, most = _room(timeline)
    most_knots = max(most, banded * min(len(timeline.steps), last - first) / ROWS_A_KNOT)
    return [
        (Wander if it <= most else LongWander)("a slowly wandering level", it, first, last)
        for it in WANDER_SIZES
        if above < it <= most_knots
    ]


def coarse_wander(timeline: Timeline) -> Trend:
    """The finest that has a full basis."""
    curve = Trend("a curved trend", TREND_SIZES[-1], *_room(timeline)[:2])
    return [curve, *wanders(timeline, 0, banded=False)][-1]


def _summed_twice(series: Series) -> bool:
    """Whether some column's changes persist too. It is then as smooth as any wander."""
    changes = np.diff(series.values.T, axis=1, prepend=np.nan)
    changes[:, series.bounds[:-1]] = np.nan
    fits = Autoregressions.of(changes, series.bounds)
    return bool((fits.reversion < CHANGES_REVERT * fits.n_rows).any())


def wander_moves(
    terms: tuple[Term, ...], persistent: bool, timeline: Timeline, banded: bool
) -> Iterator[Move]:
    """A wander may show at no smaller size, as an autoregression mimics what that leaves of it."""
    present = next((it for it in terms if isinstance(it, Trend)), None)
    if (present.size >= BENT if present else persistent) and not _summed_twice(timeline.series):
        for term in wanders(timeline, present.size if present else 0, banded)[:3:2]:
            yield Move(term, present)


def changes(cycle: Harmonics | Phases, n_harmonics: int, timeline: Timeline) -> list[ChangingCycle]:
    """From the slowest to the fastest."""
    first, last, most = _room(timeline)
    if 2 * n_harmonics > min(cycle.size, cycle.period - 1):
        return []
    most_swings = min(most / n_harmonics / 2, (last - first) / cycle.period / CYCLES_A_SWING)
    detail = f"the slow change of {cycle.detail}"
    return [
        ChangingCycle(detail, 2 * n_harmonics * it, float(cycle.period), n_harmonics, first, last)
        for it in SWINGS
        if it <= most_swings
    ]
