"""Plots over time, at a size that does not grow with the length of the table."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num, num2date

from lagwise.estimator.pictures import Course
from lagwise.report.drawing import RULE
from lagwise.report.palette import PALETTE
from lagwise.report.plots import Axis, Plot
from lagwise.report.text import format_cell, shorten

TRACE_BINS = 700
MOST_DIVIDERS = 50
MOST_NAMED_RECORDINGS = 6
MOST_LINES = len(PALETTE)
MOST_LANES = 24
LANE_HEIGHT = 0.8
LONGEST_STEP = 5  # in usual steps: a weekend is no break in working days
MOST_SWINGS = 20  # from bottom to top; lines with more would cover each other


def ranges_within(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Two rows for each bin of rows, its least and greatest values, which keep every spike."""
    ends = np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
    return np.stack(ends, axis=1).reshape(-1, values.shape[1])


@dataclass(frozen=True, eq=False)
class Bins:
    """Runs of rows that are too close to tell apart on the `axis`.

    Attributes
    ----------
    places
        Each row's place on the axis.
    starts
        The first row of each bin.
    breaks
        The rows that do not follow on from the one before, and begin a bin.
    dividers
        Those of them that begin a recording.
    """

    axis: Axis
    places: np.ndarray
    starts: np.ndarray
    breaks: np.ndarray
    dividers: np.ndarray

    @classmethod
    def of(cls, index: pd.Index) -> "Bins":
        axis, places, dividers = _lay_out_time(index)
        steps = np.diff(places)
        half = np.median(steps) / 2 if len(steps) else 0.5
        axis = replace(axis, start=places[0] - half, stop=places[-1] + half)
        longest = max(2 * half * LONGEST_STEP, (axis.stop - axis.start) / TRACE_BINS)
        breaks = np.union1d(dividers, np.flatnonzero(steps > longest) + 1)
        changes = np.diff(np.floor(TRACE_BINS * axis.share(places)), prepend=-1)
        return cls(axis, places, np.union1d(np.flatnonzero(changes), breaks), breaks, dividers)

    @property
    def half_step(self) -> float:
        return float(self.places[0] - self.axis.start)

    def broken(self, values: np.ndarray) -> np.ndarray:
        """Two `values` a bin, with NaN at each break."""
        return np.insert(values, 2 * np.searchsorted(self.starts, self.breaks), np.nan, axis=0)

    def ends(self, margin: float = 0) -> np.ndarray:
        lasts = np.append(self.starts[1:], len(self.places)) - 1
        ends = self.places[self.starts] - margin, self.places[lasts] + margin
        return self.broken(np.column_stack(ends).ravel())


def plot_course(course: Course) -> tuple[list[Plot], int]:
    """Its plots, and the number of columns that they have no room for."""
    table = course.values.iloc[:, : MOST_LANES if course.shares else MOST_LINES]
    if table.empty:
        return [], 0
    bins, names = Bins.of(table.index), [format_cell(name) for name in table]
    values = table.to_numpy(float)
    plots = (_plot_shares if course.shares else _plot_lines)(course, bins, names, values)
    for plot in plots:
        plot.rule(RULE, x=list(bins.places[bins.dividers] - bins.half_step))
    return plots, course.values.shape[1] - len(names)


def _plot_shares(course: Course, bins: Bins, names: list[str], values: np.ndarray) -> list[Plot]:
    """A lane a column, filled to its mean share. Its outline, the greatest, shows a brief spell."""
    overall = zip(names, np.nan_to_num(pd.DataFrame(values).mean()), strict=True)
    alt = f"A timeline of {course.y_label}: " + ", ".join(f"{a} {b:.0%}" for a, b in overall)
    lanes = Axis.of_levels(course.y_label, names, downwards=True)
    plot, x = Plot(course.title, alt, bins.axis, lanes, "lanes"), bins.ends(bins.half_step)
    counts = np.maximum(np.add.reduceat(np.isfinite(values), bins.starts), 1)
    means = np.add.reduceat(np.nan_to_num(values), bins.starts) / counts
    for style, shares in (("outline", np.fmax.reduceat(values, bins.starts)), ("area", means)):
        for lane, heights in enumerate(bins.broken(shares.repeat(2, axis=0)).T):
            floor = np.array(lane + LANE_HEIGHT / 2)
            plot.fill(style, PALETTE[lane % len(PALETTE)], x, floor, floor - LANE_HEIGHT * heights)
    return [plot]


def _plot_lines(course: Course, bins: Bins, names: list[str], values: np.ndarray) -> list[Plot]:
    """Smooth lines share a plot, and rough ones get one each."""
    lines = bins.broken(ranges_within(values, bins.starts))
    least, greatest = np.fmin.reduce(lines), np.fmax.reduce(lines)
    rough = (
        np.nansum(np.abs(np.diff(lines, axis=0)), axis=0) > MOST_SWINGS * (greatest - least)
    ).any()
    columns = list(range(len(names)))
    plots: list[Plot] = []
    for group in [[it] for it in columns] if rough else [columns]:
        spans = (
            f"{names[it]}, between {format_cell(least[it])} and {format_cell(greatest[it])}"
            for it in group
        )
        alt = f"{course.y_label} over time: {'; '.join(spans)}."
        up = Axis.over(course.y_label, lines[:, group].ravel())
        plot = Plot("" if plots else course.title, alt, bins.axis, up, "wide")
        if up.start < 0 < up.stop:
            plot.rule(RULE, y=[0])
        for column in group:
            plot.draw("trace" if rough else "line", PALETTE[column], bins.ends(), lines[:, column])
            plot.key[names[column]] = PALETTE[column]
        plots.append(plot)
    return plots


def _lay_out_time(index: pd.Index) -> tuple[Axis, np.ndarray, np.ndarray]:
    """The axis, each row's place on it, and the rows at which a recording begins."""
    rows, none = np.arange(len(index), dtype=float), np.zeros(0, dtype=int)
    if isinstance(index, pd.MultiIndex):
        firsts = np.flatnonzero(np.diff(index.codes[0], prepend=-2))
        noun = index.names[0] or "recording"
        axis = Axis.over(f"step, over {len(firsts):,} {noun}s laid end to end", rows, pad=0)
        if len(firsts) <= MOST_NAMED_RECORDINGS:
            middles = (firsts + np.append(firsts[1:], len(index)) - 1) / 2
            names = [shorten(str(index[row][0]), 18) for row in firsts]
            axis = replace(axis, label=str(noun), marked=list(zip(middles, names, strict=True)))
        return axis, rows, firsts[1:] if len(firsts) <= MOST_DIVIDERS else none
    if len(index) > 1 and index.is_monotonic_increasing and index[0] != index[-1]:
        if isinstance(index, pd.DatetimeIndex):
            days = date2num(index.to_numpy("M8[us]"))
            return _dated_axis(days, index.tz), days, none
        if index.dtype.kind in "iuf":
            places = index.to_numpy(float)
            counted = index.dtype.kind != "f" and index[0] == 0
            return Axis.over("step" if counted else "time", places, pad=0), places, none
    marked = np.unique((np.array([0.17, 0.5, 0.83]) * len(index)).astype(int))
    return Axis("time", 0, 1, [(row, str(index[row])) for row in marked]), rows, none


def _dated_axis(days: np.ndarray, zone: object) -> Axis:
    locator = AutoDateLocator(zone, minticks=2, maxticks=6)
    ticks = np.asarray(locator.tick_values(*num2date(days[[0, -1]], zone)))
    ticks = ticks[(days[0] <= ticks) & (ticks <= days[-1])]
    first, last = (f"{it:%Y-%m-%d}" for it in num2date(days[[0, -1]], zone))
    labels = ConciseDateFormatter(locator, zone).format_ticks(ticks) if len(ticks) else []
    span = first if first == last else f"{first} to {last}"
    return Axis(span, days[0], days[-1], list(zip(ticks, labels, strict=True)))
