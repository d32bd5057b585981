"""Columns over time, at a cost that does not grow with the length of the table."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.figure import Figure

from lagwise.core.series import Series
from lagwise.data.clock import format_time
from lagwise.estimator.views import scaled_name
from lagwise.report.courses import MOST_DIVIDERS, MOST_NAMED_RECORDINGS, TRACE_BINS, ranges_within
from lagwise.report.drawing import GAP, NEUTRAL, POSITIVE, RULE, add_axes, drawing_style, measure
from lagwise.report.text import format_cell, shorten

HALF_HEIGHT = 0.42  # of a trace, in lines
WIDTH = 760  # points


def draw_series(series: Series, aside: np.ndarray) -> Figure:
    """Each column on its own scale. `aside` masks the readings that were not used."""
    names = series.variables
    labels = _labels(series, names)
    with drawing_style():
        height = len(names) * (36 if len(names) <= 12 else 22)
        figure, margin = Figure(figsize=(WIDTH / 72, (height + 40) / 72)), _margin(labels)
        axes = add_axes(figure, margin, 36, WIDTH - 15 - margin, height)
        _draw_traces(axes, series, aside)
        axes.set_yticks(range(len(names)), labels)
    return figure


def draw_before_and_after(before: Series, after: Series, aside: np.ndarray) -> Figure:
    """Two panels of the same columns, with each trace's least and greatest value beside it."""
    names, room = before.variables, 50
    labels = _labels(before, names)
    # The right panel names only the columns that are on another scale there.
    rescaled = [
        new if new != old else "" for old, new in zip(labels, _labels(after, names), strict=True)
    ]
    with drawing_style():
        height, margin = 48 * len(names), _margin(labels)
        figure = Figure(figsize=(WIDTH / 72, (height + 58) / 72))
        between = _margin(rescaled) if any(rescaled) else 0
        width = (WIDTH - margin - between) / 2 - room
        sides = {"before": (before, aside), "after": (after.hiding(aside), np.zeros_like(aside))}
        for place, (title, (series, marked)) in enumerate(sides.items()):
            axes = add_axes(figure, margin + place * (width + room + between), 36, width, height)
            _label_ranges(axes, *_draw_traces(axes, series, marked))
            axes.set_title(title, y=1, pad=6, size=10)
            axes.set_yticks(range(len(names)), rescaled if place else labels)
    return figure


def _labels(series: Series, names: tuple[str, ...]) -> list[str]:
    return [scaled_name(series.transforms, it).removesuffix(it) + shorten(it) for it in names]


def _margin(labels: list[str]) -> float:
    return 12 + max(measure(label, 9)[0] for label in labels)


def _label_ranges(axes: Axes, least: np.ndarray, greatest: np.ndarray) -> None:
    for line, ends in enumerate(zip(least, greatest, strict=True)):
        for value, side in zip(ends, (1, -1), strict=True):
            spot = 1.01, line + 0.75 * side * HALF_HEIGHT
            style = {"size": 7, "va": "center", "color": "#52606d"}
            axes.text(*spot, format_cell(value), style, transform=axes.get_yaxis_transform())


def _draw_traces(axes: Axes, series: Series, aside: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A line a column, over bands that mark its gaps. Returns the ends of each one's scale.

    Readings that were set `aside` have no say in the scale, and are crosses as near as it allows.
    """
    lines = np.arange(len(series.variables))
    divided = series.bounds[1:-1] if len(series.lengths) <= MOST_DIVIDERS else series.bounds[:0]
    even = np.unique(np.linspace(0, series.n_steps, TRACE_BINS, endpoint=False).astype(int))
    starts = np.union1d(even, divided)
    places = _lay_out_time(axes, series)
    half_step = (places[-1] - places[0]) / max(series.n_steps - 1, 1) / 2 or 0.5
    extent = places[0] - half_step, places[-1] + half_step, len(lines) - 0.5, -0.5

    sizes = np.diff(even, append=series.n_steps)[:, None]
    missing = np.add.reduceat(np.isnan(series.values), even) / sizes
    bands = np.tile(to_rgba(GAP), (*missing.T.shape, 1))
    bands[..., 3] = np.where(missing > 0, 0.25 + 0.75 * missing, 0).T
    axes.imshow(bands, extent=extent, aspect="auto", interpolation="none")

    values = np.where(aside, np.nan, series.values)
    ranges = ranges_within(values, starts)
    bottom, top = np.fmin.reduce(ranges), np.fmax.reduce(ranges)

    def heights(values: np.ndarray) -> np.ndarray:
        shares = (values - np.nan_to_num(bottom)) / np.where(top > bottom, top - bottom, 1)
        return lines + HALF_HEIGHT * (1 - 2 * np.clip(shares, 0, 1))

    breaks = 2 * np.searchsorted(starts, divided)
    traces = heights(ranges)
    axes.plot(
        np.insert(np.repeat(places[starts], 2), breaks, np.nan),
        np.insert(traces, breaks, np.nan, axis=0),
        color=NEUTRAL,
        linewidth=0.6,
        rasterized=True,
    )
    if aside.any():
        crosses = heights(np.fmax.reduceat(np.where(aside, series.values, np.nan), starts))
        axes.plot(places[starts], crosses, "x", color=POSITIVE, markersize=4, rasterized=True)
    axes.vlines(places[divided] - half_step, *extent[2:], RULE, linewidth=0.7)
    axes.set(xlim=extent[:2], ylim=extent[2:])
    axes.tick_params(axis="y", length=0)
    return bottom, top


def _lay_out_time(axes: Axes, series: Series) -> np.ndarray:
    """Label the axis, and return each row's place on it. Recordings are laid end to end."""
    dates, n_recordings = series.local_times, len(series.lengths)
    times = series.times if dates is None else dates
    if n_recordings == 1:
        if dates is not None:
            axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=8))
            axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
            return date2num(dates)
        axes.set_xlabel("step" if times is None else "time")
        return (series.steps if times is None else times).astype(float)
    if series.is_one_record and times is not None:
        rows = (np.array([0.17, 0.5, 0.83]) * series.n_steps).astype(int)
        axes.set_xticks(rows, [format_time(time) for time in times[rows]])
        axes.set_xlabel(f"{n_recordings:,} stretches, without the breaks between them")
    elif series.recordings and n_recordings <= MOST_NAMED_RECORDINGS:
        middles = series.bounds[:-1] + series.lengths / 2
        axes.set_xticks(middles, [shorten(name, 54 // n_recordings) for name in series.recordings])
        axes.set_xlabel("recording")
    else:
        axes.set_xlabel(f"step, over {n_recordings:,} recordings laid end to end")
    return np.arange(series.n_steps, dtype=float)
