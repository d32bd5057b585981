"""The figures of an experiment, each drawn from its score table and an entry of `figures.yaml`."""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator
from matplotlib.transforms import ScaledTranslation

from lagwise.core.errors import InputError
from lagwise.report.metrics import name_of

PANEL_INCHES = (3.1, 2.5)
PANELS_A_ROW = 4
LINE_INCHES, LEGEND_INCHES = 0.3, 0.2
DODGE_POINTS, MOST_DODGED = 3.0, 18.0  # between two curves, and across all


@dataclass(frozen=True)
class Plot:
    """`scores` has methods under their labels, and `colours` lists the labels in order.

    A method that is told the true edges is `dashed`, so a rival that matches it stays in view.
    """

    scores: pd.DataFrame
    spec: dict[str, Any]
    colours: dict[str, Any]
    dashed: set[str]

    def panels(self, count: int, a_row: int) -> tuple[Figure, list[Axes]]:
        shape = ceil(count / a_row), min(count, a_row)
        size = max(PANEL_INCHES[0] * shape[1], 6.5), PANEL_INCHES[1] * shape[0] + 1.0
        figure = Figure(figsize=size, layout="constrained")
        return figure, [figure.add_subplot(*shape, place + 1) for place in range(count)]

    def facets(self) -> list[tuple[str, pd.DataFrame]]:
        if (column := self.spec.get("column")) is None:
            return [("", self.scores)]
        return [(f"{name_of(column)} = {it}", rows) for it, rows in self.scores.groupby(column)]

    def legend(self, figure: Figure, metrics: list[str]) -> None:
        """It has the methods that were drawn, and says why any other was not."""
        values = self.scores.reindex(columns=metrics).astype(float)
        drawn = np.isfinite(values).any(axis=1).groupby(self.scores["method"]).any()
        failed = (self.scores["status"] != "ok").groupby(self.scores["method"]).agg(["sum", "size"])
        handles, absent = [], []
        for label, colour in self.colours.items():
            count, total = failed.loc[label]
            if not drawn[label]:
                absent.append(f"{label} ({'every fit failed' if count == total else 'no score'})")
                continue
            text = f"{label} ({count} of {total} fits failed)" if count else label
            style: Any = ":" if label in self.dashed else "-"
            handles.append(Line2D([], [], color=colour, marker="o", linestyle=style, label=text))
        columns = int(figure.get_figwidth() // (3.9 if failed["sum"].any() else 2.7))
        note = (
            fill(f"Not drawn: {'; '.join(absent)}.", int(figure.get_figwidth() * 15))
            if absent
            else ""
        )
        figure.legend(
            handles=handles,
            title=note,
            title_fontsize="small",
            loc="outside lower center",
            ncols=columns,
            frameon=False,
        )
        n_lines = ceil(len(handles) / columns) + len(note.splitlines())
        figure.set_figheight(figure.get_figheight() + LEGEND_INCHES * max(n_lines - 2, 0))

    @property
    def hues(self) -> dict[str, Any]:
        return {"hue": "method", "palette": self.colours, "legend": False}


def _lines(plot: Plot, axes: Axes, rows: pd.DataFrame, x: str, y: str) -> None:
    rows, is_number = rows[np.isfinite(rows[y])], rows[x].dtype.kind in "iuf"
    rows = rows.dropna(subset=x) if is_number else rows.assign(**{x: rows[x].map(str)})
    if len(rows):
        median = plot.spec.get("spread") == "quartiles"
        sns.lineplot(
            rows,
            x=x,
            y=y,
            estimator="median" if median else "mean",
            errorbar=("pi", 50) if median else plot.spec.get("spread", "se"),
            err_kws={"alpha": 0.15, "linewidth": 0},
            style="method",
            dashes={label: (1.5, 2.5) if label in plot.dashed else "" for label in plot.colours},
            marker="o",
            markersize=4,
            ax=axes,
            **plot.hues,
        )
    logarithmic = plot.spec.get("log", [])
    axes.margins(x=0.08)
    if y in logarithmic and (rows[y] > 0).any():
        axes.set_yscale("log")
    if is_number and x in logarithmic:
        axes.set_xscale("log")
        axes.xaxis.set_minor_locator(NullLocator())
    if is_number:
        ticks = np.unique(rows[x])
        axes.set_xticks(ticks, [f"{it / 1000:g}k" if it >= 2000 else f"{it:g}" for it in ticks])
    axes.set(xlabel=name_of(x), ylabel=name_of(y))
    _dodge(axes)


def _dodge(axes: Axes) -> None:
    """Move the curves a little apart, so that one with another's values still shows its points."""
    step = min(DODGE_POINTS, MOST_DODGED / max(len(axes.lines), 1)) / 72
    for place, line in enumerate(axes.lines):
        shift = step * (place - (len(axes.lines) - 1) / 2)
        moved = axes.transData + ScaledTranslation(shift, 0, axes.figure.dpi_scale_trans)
        for artist in line, *axes.collections[place : place + 1]:  # its band
            artist.set_transform(moved)
        line.set_markeredgewidth(0)


def _bars(plot: Plot, axes: Axes, rows: pd.DataFrame, x: str | None, y: str) -> None:
    if rows[y].notna().any():
        order = list(plot.colours)
        sns.barplot(
            rows, x=x, y=y, errorbar="se", hue_order=order, dodge=True, ax=axes, **plot.hues
        )
    axes.set(xlabel=name_of(x or ""), ylabel=name_of(y))


def _by_metric(plot: Plot, paint: Callable[..., None]) -> Figure:
    """A row of panels for each metric, or one wrapped row where there is one metric or facet."""
    metrics, facets = plot.spec["y"], plot.facets()
    a_row = len(facets) if min(len(metrics), len(facets)) > 1 else PANELS_A_ROW
    figure, panels = plot.panels(len(metrics) * len(facets), a_row)
    for place, axes in enumerate(panels):
        metric, (title, rows) = metrics[place // len(facets)], facets[place % len(facets)]
        rows = rows if metric in rows else rows.assign(**{metric: np.nan})
        paint(plot, axes, rows, plot.spec.get("x"), metric)
        axes.set_title(title)
        if place % len(facets):
            axes.sharey(panels[place - place % len(facets)])
            axes.autoscale(axis="y")
    plot.legend(figure, metrics)
    return figure


def _dots(plot: Plot) -> Figure:
    """A line for each value of `x`, however many there are, and a panel for each metric."""
    metrics, x = plot.spec["y"], plot.spec["x"]
    scores = plot.scores.reindex(columns=[x, "method", *metrics]).astype({x: str})
    figure, panels = plot.panels(len(metrics), len(metrics))
    figure.set_size_inches(figure.get_figwidth() + 2, 1.6 + LINE_INCHES * scores[x].nunique())
    shared = {"y": x, "order": scores[x].unique(), "hue_order": list(plot.colours), **plot.hues}
    look = {"linestyle": "none", "markersize": 4, "err_kws": {"linewidth": 1}}
    for axes, metric in zip(panels, metrics, strict=True):
        dodge = 0.5 if len(plot.colours) > 1 else False
        sns.pointplot(scores, x=metric, errorbar="se", dodge=dodge, ax=axes, **shared, **look)
        for line in range(0, len(shared["order"]), 2):
            axes.axhspan(line - 0.5, line + 0.5, color="0.95", linewidth=0, zorder=0)
        if metric in plot.spec.get("log", []):
            axes.set_xscale("symlog", linthresh=1)  # which has room for 0
            axes.xaxis.set_major_formatter("{x:g}")
            axes.set_xlim(-0.1, 1.3 * max(axes.get_xlim()[1], 1))
        axes.set(xlabel=name_of(metric), ylabel="", ylim=(len(shared["order"]) - 0.5, -0.5))
        axes.tick_params(labelleft=axes is panels[0])
    plot.legend(figure, metrics)
    return figure


def _heat_maps(plot: Plot) -> Figure:
    """A row for each method: the true graph, the estimate and their difference, over seeds."""
    figure, panels = plot.panels(3 * len(plot.colours), 3)
    for place, label in enumerate(plot.colours):
        fits = plot.scores[plot.scores["method"] == label]
        good = fits.dropna(subset="graph") if "graph" in fits else fits[:0]
        if good.empty:
            panels[3 * place].set_title(f"{label}: no estimate")
            continue
        true, found = (
            np.mean([np.stack(graph) for graph in good[name]], axis=0)
            for name in ("true_graph", "graph")
        )
        maps = {f"true A, {len(good)} of {len(fits)} runs": true, label: found}
        maps["difference"] = found - true
        for axes, (title, values) in zip(panels[3 * place :], maps.items(), strict=False):
            limit = np.abs(true).max() / (10 if title == "difference" else 1)
            sns.heatmap(values, cmap="vlag", vmin=-limit, vmax=limit, square=True, ax=axes)
            axes.set(title=title, xlabel="cause", ylabel="effect")
    return figure


def _orders(plot: Plot) -> Figure:
    """A histogram of the chosen order for each facet, then the error of A at each chosen order."""
    facets = plot.facets()
    figure, panels = plot.panels(len(facets) + 1, PANELS_A_ROW)
    fitted = plot.scores.reindex(columns=["method", "fitted_lags", "rmse"]).dropna()
    fitted = fitted.astype({"fitted_lags": int})
    if len(fitted):
        span = range(min(fitted["fitted_lags"].min(), 2), max(fitted["fitted_lags"].max(), 6) + 1)
        shared = {"x": "fitted_lags", "order": span, "hue_order": list(plot.colours), **plot.hues}
        for axes, (title, rows) in zip(panels, facets, strict=False):
            sns.countplot(fitted[fitted.index.isin(rows.index)], ax=axes, **shared)
            axes.set(title=title, xlabel=name_of("fitted_lags"), ylabel="runs")
        sns.barplot(fitted, y="rmse", errorbar="se", ax=panels[-1], **shared)
        panels[-1].set(xlabel=name_of("fitted_lags"), ylabel=name_of("rmse"))
    plot.legend(figure, ["fitted_lags"])
    return figure


KINDS: dict[str, Callable[[Plot], Figure]] = {
    "lines": lambda plot: _by_metric(plot, _lines),
    "bars": lambda plot: _by_metric(plot, _bars),
    "dots": _dots,
    "heat_maps": _heat_maps,
    "orders": _orders,
}


def draw(scores: pd.DataFrame, spec: dict[str, Any], methods: list[dict[str, Any]]) -> Figure:
    """`methods` gives each one's label and colour."""
    sns.set_theme("paper", "whitegrid", rc={"pdf.fonttype": 42})
    for column, values in spec.get("where", {}).items():
        if column not in scores or not scores[column].isin(values).any():
            raise InputError(f"The figure {spec['title']!r} needs runs with {column} in {values}.")
        scores = scores[scores[column].isin(values)]
    # A dollar sign would start a formula.
    labels = {it["name"]: it["label"].replace("$", r"\$") for it in methods}
    colours = {
        labels[it["name"]]: it["colour"] for it in methods if (scores["method"] == it["name"]).any()
    }
    dashed = {labels[it["name"]] for it in methods if "edges" in it["told"]}
    scores = scores.assign(method=scores["method"].map(labels))
    figure = KINDS[spec["kind"]](Plot(scores, spec, colours, dashed))
    figure.suptitle(
        fill(spec["title"].replace("$", r"\$"), int(figure.get_figwidth() * 10)), fontweight="bold"
    )
    return figure
