"""The smaller pictures of one data set: heat maps, the series and the choice of order."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from lagwise.data.series import Series
from lagwise.report.drawing import GAP, NEUTRAL, POSITIVE, drawing_style, shorten

MOST_LABELS = 40
MOST_TRACES = 40
MOST_MAPS = 12
TRACE_BINS = 700


def draw_lag_maps(edges: pd.DataFrame, names: list[str], signed: bool) -> Figure:
    """Strength by cause and effect, at each of the first lags that have an edge."""
    lags = sorted(set(edges["lag"]))[:MOST_MAPS]
    index = pd.Index(names)
    limit = (
        float(np.clip(edges["strength"].abs().max(), 1e-3, 1))
        if signed
        else edges["strength"].max()
    )
    side = float(np.clip(0.14 * len(names) + 1.6, 2.6, 5))
    n_columns = min(len(lags), int(10.5 // side))
    n_rows = -(-len(lags) // n_columns)
    with drawing_style():
        figure = Figure(figsize=(side * n_columns + 0.9, side * n_rows + 0.2), layout="constrained")
        panels = [figure.add_subplot(n_rows, n_columns, place + 1) for place in range(len(lags))]
        for place, (axes, lag) in enumerate(zip(panels, lags, strict=True)):
            terms = edges[edges["lag"] == lag]
            cells = np.full((len(names), len(names)), np.nan)
            cells[index.get_indexer(terms["cause"]), index.get_indexer(terms["effect"])] = terms[
                "strength"
            ]
            image = axes.imshow(
                cells,
                cmap="coolwarm" if signed else "viridis_r",
                vmin=-limit if signed else 0,
                vmax=limit,
                interpolation="none",
            )
            axes.set_title(f"lag {lag}")
            _label_map(axes, names, place % n_columns == 0, place + n_columns >= len(lags))
        beyond = "both" if edges["strength"].abs().max() > limit else "neither"
        figure.colorbar(image, ax=panels, shrink=0.7 / n_rows, label="strength", extend=beyond)
    return figure


def _label_map(axes: Axes, names: list[str], left: bool, bottom: bool) -> None:
    labels = [shorten(name, 18) for name in names] if len(names) <= MOST_LABELS else []
    size = 8 if len(names) < 20 else 7
    axes.set_xticks(range(len(labels) * bottom), labels * bottom, rotation=90, size=size)
    axes.set_yticks(range(len(labels) * left), labels * left, size=size)
    axes.tick_params(length=0)
    axes.set(xlabel="effect" * bottom, ylabel="cause" * left)
    axes.spines[:].set_visible(True)
    if labels:
        lines, ends = np.arange(len(names) - 1) + 0.5, (-0.5, len(names) - 0.5)
        axes.hlines(lines, *ends, color="#e8ecf0", linewidth=0.5)
        axes.vlines(lines, *ends, color="#e8ecf0", linewidth=0.5)


def draw_series(series: Series, outliers: pd.DataFrame) -> Figure:
    """The first columns, each on its own scale, over bands that mark the gaps."""
    names = list(series.variables[:MOST_TRACES])
    values = series.values[:, : len(names)].copy()
    outliers = outliers[outliers["variable"].isin(names)]
    cells = outliers["row"].to_numpy(int), pd.Index(names).get_indexer(outliers["variable"])
    starts = np.unique(np.linspace(0, series.n_steps, TRACE_BINS, endpoint=False).astype(int))
    missing = (
        np.add.reduceat(np.isnan(values), starts) / np.diff(starts, append=len(values))[:, None]
    )
    bands = np.tile(to_rgba(GAP), (*missing.T.shape, 1))
    bands[..., 3] = np.where(missing > 0, 0.25 + 0.75 * missing, 0).T
    values[cells] = np.nan
    # The range within each bin keeps every spike, at a size that does not grow with the data.
    low, high = np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
    bottom, top = np.fmin.reduce(low), np.fmax.reduce(high)
    traces = np.stack([low, high], axis=1).reshape(-1, len(names))
    traces = (
        np.arange(len(names))
        + 0.42
        - 0.84 * (traces - bottom) / np.where(top > bottom, top - bottom, 1)
    )
    times = series.times if len(series.lengths) == 1 else None
    dated = times is not None and times.dtype.kind == "M"
    clock = np.arange(series.n_steps) if times is None else date2num(times) if dated else times
    with drawing_style():
        height = len(names) * (0.5 if len(names) <= 12 else 0.3) + 0.6
        figure = Figure(figsize=(10.5, height), layout="constrained")
        axes = figure.add_subplot()
        axes.imshow(
            bands,
            extent=(clock[0], clock[-1], len(names) - 0.5, -0.5),
            aspect="auto",
            interpolation="none",
        )
        axes.plot(
            np.repeat(clock[starts], 2), traces, color=NEUTRAL, linewidth=0.6, rasterized=True
        )
        axes.plot(clock[cells[0]], cells[1], "x", color=POSITIVE, markersize=5, rasterized=True)
        if len(series.lengths) <= 50:
            axes.vlines(
                clock[series.bounds[1:-1]], -0.5, len(names) - 0.5, "#9aa5b1", linewidth=0.7
            )
        axes.set_yticks(range(len(names)), [shorten(name) for name in names])
        axes.tick_params(axis="y", length=0)
        if dated:
            axes.xaxis.set_major_locator(locator := AutoDateLocator())
            axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
        else:
            axes.set_xlabel("step" if times is None else "time")
    return figure


def draw_order_scores(order_scores: pd.DataFrame, chosen: int) -> Figure:
    with drawing_style():
        figure = Figure(figsize=(4.6, 2.6), layout="constrained")
        axes = figure.add_subplot()
        axes.plot(order_scores["lags"], order_scores["score"], "o-", color=NEUTRAL, markersize=4)
        axes.axvline(chosen, color=POSITIVE, linestyle=":", label="chosen")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set(xlabel="lags", ylabel="score (lower is better)")
        axes.legend(frameon=False)
    return figure
