"""The picture of an edge table."""

import textwrap
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch
from matplotlib.path import Path

from lagwise.report.drawing import (
    INK,
    NEGATIVE,
    NEUTRAL,
    POSITIVE,
    colour_of,
    drawing_style,
    measure,
)
from lagwise.report.layout import Layout, lay_out
from lagwise.report.text import shorten

MOST_ARROWS = 80
MOST_FULL_LABELS = 50
MOST_NODES = 60
NAME_POINTS, LAG_POINTS = 10, 8
MARGIN, LEGEND_HEIGHT, LEAST_WIDTH = 12, 44, 460


def arrows_of(edges: pd.DataFrame, signed: bool) -> pd.DataFrame:
    """One row for each ordered pair of different variables, strongest first.

    An arrow has the strength and orientation of its strongest lag, and lists the other lags too
    unless the graph is crowded.
    """
    edges = edges[edges["cause"] != edges["effect"]].sort_values("lag", kind="stable")
    certainty = edges.get("any_lag", edges.get("probability"))
    if certainty is None:
        evidence = np.log1p(edges["score"].clip(0, 1e12))
        certainty = (evidence / evidence.median()).fillna(1).clip(upper=1)
    signs = np.where(edges["weight"] < 0, "⁻", "⁺") if signed else ""
    terms = edges.assign(lags=edges["lag"].astype(str) + signs, certainty=certainty)
    pairs = terms.groupby(["cause", "effect"])
    if pairs.ngroups <= MOST_FULL_LABELS:
        terms["lags"] = pairs["lags"].transform(" ".join)
    terms["certainty"] = pairs["certainty"].transform("max")
    terms = terms.sort_values("strength", key=abs, ascending=False, kind="stable")
    return terms.drop_duplicates(["cause", "effect"], ignore_index=True)


def drawn_part(arrows: pd.DataFrame, names: list[str]) -> tuple[pd.DataFrame, list[str]]:
    """The arrows and nodes that fit in one readable picture."""
    arrows = arrows.head(MOST_ARROWS)
    joined = {*arrows["cause"], *arrows["effect"]}
    if len(names) > MOST_NODES:
        names = [name for name in names if name in joined] or names[:MOST_NODES]
    return arrows, names


def draw_graph(all_arrows: pd.DataFrame, all_names: list[str], signed: bool) -> Figure:
    """Nodes have the SVG ids `node-i`, arrows `arrow-i` and their labels `lags-i`."""
    arrows, names = drawn_part(all_arrows, all_names)
    with drawing_style():
        labels = [textwrap.fill(shorten(name, 54), 20) or " " for name in names]
        sizes = np.array([measure(label, NAME_POINTS) + np.array([14, 10]) for label in labels])
        lag_sizes = np.array([measure(lags, LAG_POINTS) for lags in arrows["lags"]])
        ends = [
            (names.index(cause), names.index(effect))
            for cause, effect in zip(arrows["cause"], arrows["effect"], strict=True)
        ]
        layout = lay_out(sizes, ends, lag_sizes)
        width = max(layout.extent[0], LEAST_WIDTH) + 2 * MARGIN
        height = layout.extent[1] + 2 * MARGIN + LEGEND_HEIGHT
        figure = Figure(figsize=(width / 72, height / 72))
        axes = figure.add_axes((0, 0, 1, 1))
        left = (layout.extent[0] - width) / 2
        axes.set(xlim=(left, left + width), ylim=(height - MARGIN, -MARGIN))
        axes.set_axis_off()
        joined = {node for pair in ends for node in pair}
        for node, (label, size) in enumerate(zip(labels, sizes, strict=True)):
            _draw_node(axes, node, label, layout.centres[node], size, node in joined)
        routes = _attach(layout, ends, sizes)
        for number, arrow in enumerate(arrows.to_dict("records")):
            colour = colour_of(arrow["weight"], signed)
            _draw_arrow(axes, number, arrow, _curve(routes[number], layout.flow), colour)
            x, y = layout.labels[number]
            axes.text(
                x,
                y,
                arrow["lags"],
                size=LAG_POINTS,
                ha="center",
                va="center_baseline",
                bbox={"boxstyle": "round,pad=0.12", "facecolor": "white", "linewidth": 0},
                gid=f"lags-{number}",
            )
        _draw_legend(figure, arrows, len(all_arrows), signed)
    return figure


def _draw_node(
    axes: Axes, node: int, label: str, centre: np.ndarray, size: np.ndarray, joined: bool
) -> None:
    box = FancyBboxPatch(
        tuple(centre - size / 2),
        size[0],
        size[1],
        boxstyle="round,pad=0,rounding_size=5",
        facecolor="#eef2f6" if joined else "white",
        edgecolor="#52606d" if joined else "#b8c2cc",
        linewidth=0.8,
        zorder=2,
        gid=f"node-{node}",
    )
    axes.add_artist(box)
    axes.text(centre[0], centre[1], label, size=NAME_POINTS, ha="center", va="center")


def _attach(layout: Layout, ends: list[tuple[int, int]], sizes: np.ndarray) -> list[np.ndarray]:
    """The routes, with their ends spread along the sides of the boxes so that no heads overlap."""
    flow, across = layout.flow, 1 - layout.flow
    routes = [route.copy() for route in layout.routes]
    sides: dict[tuple[int, float], list[tuple[float, int, int]]] = {}
    for number, (route, pair) in enumerate(zip(routes, ends, strict=True)):
        for node, end, inner in ((pair[0], 0, 1), (pair[1], -1, -2)):
            side = np.sign(route[inner, flow] - route[end, flow])
            sides.setdefault((node, side), []).append((route[inner, across], number, end))
    for (node, side), ports in sides.items():
        pitch = min(11, (sizes[node, across] - 4) / len(ports))
        for place, (_, number, end) in enumerate(sorted(ports)):
            routes[number][end, flow] += side * sizes[node, flow] / 2
            routes[number][end, across] += pitch * (place - (len(ports) - 1) / 2)
    return routes


def _curve(route: np.ndarray, flow: int) -> Path:
    """A smooth curve through the route that leaves and enters its boxes squarely."""
    slopes = np.gradient(route, axis=0)
    slopes[[0, -1], 1 - flow] *= 0.3
    slopes[1:-1, 1 - flow] *= np.diff(route[:-1, 1 - flow]) * np.diff(route[1:, 1 - flow]) > 0
    vertices = [route[0]]
    for (start, leaving), (stop, arriving) in pairwise(zip(route, slopes, strict=True)):
        vertices += [start + leaving / 3, stop - arriving / 3, stop]
    # A straight last piece gives the head its direction.
    heading = vertices[-1] - vertices[-2]
    vertices[-1] = vertices[-1] - heading / 2
    vertices[-2] = vertices[-2] - heading / 2
    codes = [Path.MOVETO, *[Path.CURVE4] * (len(vertices) - 1), Path.LINETO]
    return Path([*vertices, route[-1]], codes)


def _width(strength: float) -> float:
    return 0.7 + 2.6 * min(abs(strength), 1)


def _pale(colour: str, certainty: float) -> tuple[float, ...]:
    return tuple(1 - (0.25 + 0.75 * certainty) * (1 - np.array(to_rgb(colour))))


def _draw_arrow(axes: Axes, number: int, arrow: dict, path: Path, colour: str) -> None:
    patch = FancyArrowPatch(
        path=path,
        arrowstyle="-|>,head_length=5,head_width=2.2" if arrow["oriented"] else "-",
        linestyle="-" if arrow["oriented"] else (0, (2.5, 2)),
        linewidth=_width(arrow["strength"]),
        color=_pale(colour, arrow["certainty"]),
        joinstyle="miter",
        capstyle="butt",
        zorder=1 + arrow["certainty"] / 2,
        gid=f"arrow-{number}",
    )
    axes.add_artist(patch)


def _draw_legend(figure: Figure, arrows: pd.DataFrame, n_arrows: int, signed: bool) -> None:
    def line(label: str, colour: Any = NEUTRAL, strength: float = 0.5, style: str = "-") -> Line2D:
        return Line2D([], [], label=label, color=colour, lw=_width(strength), ls=style)

    handles = [line("positive", POSITIVE)] * signed
    if signed or (arrows["weight"] < 0).any():
        handles += [line("negative", NEGATIVE)]
    handles += [line("weak", strength=0.05), line("strong", strength=1)]
    handles += [line("less certain", _pale(NEUTRAL, 0.3))]
    if not arrows["oriented"].all():
        handles += [line("direction unknown", style="--")]
    which = (
        "the lags"
        if n_arrows <= MOST_FULL_LABELS and "delays" not in arrows
        else "the strongest lag"
    )
    title = f"Labels give {which} in steps" + ", with the sign of the effect" * signed
    if n_arrows > len(arrows):
        title = f"The {len(arrows)} strongest of {n_arrows:,} links. {title}"
    if not n_arrows:
        handles, title = [], "No edge was found"
    figure.legend(
        handles=handles,
        title=title,
        title_fontsize=8,
        fontsize=8,
        loc="lower center",
        ncols=max(len(handles), 1),
        columnspacing=1.2,
        handletextpad=0.5,
        frameon=False,
        labelcolor=INK,
    )
