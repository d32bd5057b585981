"""The picture of an edge table."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.legend_handler import HandlerPatch
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch
from matplotlib.path import Path
from matplotlib.patheffects import AbstractPathEffect

from lagwise.report.arrows import Diagram, Stroke
from lagwise.report.drawing import INK, drawing_style, measure
from lagwise.report.layout import PAGE, Layout, lay_out
from lagwise.report.text import shorten

NAME_POINTS, LAG_POINTS = 10, 8
MARGIN, LEGEND_HEIGHT, LEAST_WIDTH = 12, 54, 460
KEYS_A_ROW = 5


@dataclass(frozen=True, eq=False)
class Plan:
    """Where the nodes and links of one diagram go, or of several that are to be compared.

    `links` numbers the layout's routes by their ends, and by whether they are arrows.
    """

    labels: dict[str, str]
    sizes: np.ndarray
    links: dict[tuple[tuple[str, str], bool], int]
    layout: Layout
    paths: list[Path]

    @classmethod
    def of(cls, diagrams: Sequence[Diagram], page: np.ndarray = PAGE) -> "Plan":
        names = list(dict.fromkeys(name for it in diagrams for name in it.names))
        labels = {name: textwrap.fill(shorten(name, 54), 20) or " " for name in names}
        rooms: dict[tuple[tuple[str, str], bool], np.ndarray] = {}
        with drawing_style():
            sizes = np.array([measure(label, NAME_POINTS) for label in labels.values()])
            for diagram in diagrams:
                for pair, lags in zip(diagram.pairs, diagram.labels, strict=True):
                    link = pair, bool(lags)
                    rooms[link] = np.maximum(rooms.get(link, 0), measure(lags, LAG_POINTS))
        sizes += [14, 10]
        ends = [(names.index(cause), names.index(effect)) for (cause, effect), _ in rooms]
        layout = lay_out(sizes, ends, np.array(list(rooms.values())), page)
        paths = [_curve(route, layout.flow) for route in _attach(layout, ends, sizes)]
        return cls(labels, sizes, {it: place for place, it in enumerate(rooms)}, layout, paths)

    @property
    def size(self) -> np.ndarray:
        """That of the drawing without its legend, in points."""
        return self.layout.extent + 2 * MARGIN


def draw_graph(diagram: Diagram, plan: Plan | None = None, *, legend: bool = True) -> Figure:
    """Nodes have the SVG ids `node-i` and `name-i`, links `arrow-i` and their labels `lags-i`."""
    plan = plan or Plan.of([diagram])
    layout, (width, height) = plan.layout, plan.size
    if legend:
        width, height = max(width, LEAST_WIDTH + 2 * MARGIN), height + LEGEND_HEIGHT
    with drawing_style():
        figure = Figure(figsize=(width / 72, height / 72))
        axes = figure.add_axes((0, 0, 1, 1))
        left = (layout.extent[0] - width) / 2
        axes.set(xlim=(left, left + width), ylim=(height - MARGIN, -MARGIN))
        axes.set_axis_off()
        joined = {name for pair in diagram.pairs for name in pair}
        for node, (name, label) in enumerate(plan.labels.items()):
            _draw_node(axes, node, label, layout.centres[node], plan.sizes[node], name in joined)
        links = zip(diagram.pairs, diagram.labels, diagram.strokes, strict=True)
        for number, (pair, lags, stroke) in enumerate(links):
            place = plan.links[pair, bool(lags)]
            arrow = _arrow(stroke, plan.paths[place])
            # A pale arrow passes behind a dark one.
            arrow.set(gid=f"arrow-{number}", zorder=1.5 - sum(to_rgb(stroke.colour)) / 6)
            axes.add_artist(arrow)
            x, y = layout.labels[place]
            axes.text(
                x,
                y,
                lags,
                size=LAG_POINTS,
                ha="center",
                va="center_baseline",
                bbox={"boxstyle": "round,pad=0.12", "facecolor": "white", "linewidth": 0},
                gid=f"lags-{number}",
            )
        if legend:
            _draw_legend(figure, diagram)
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
        clip_on=False,
        gid=f"node-{node}",
    )
    axes.add_artist(box)
    x, y = centre
    axes.text(x, y, label, size=NAME_POINTS, ha="center", va="center", gid=f"name-{node}")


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


class _WholeHeads(AbstractPathEffect):
    """Dashes would fray the heads, which are the parts that are filled."""

    def draw_path(
        self, renderer: Any, gc: Any, tpath: Any, affine: Any, rgbFace: Any = None
    ) -> None:
        if rgbFace is not None:
            gc.set_dashes(0, None)
        renderer.draw_path(gc, tpath, affine, rgbFace)


def _arrow(stroke: Stroke, path: Path) -> FancyArrowPatch:
    heads = "-", "-|>,head_length=5,head_width=2.2", "<|-|>,head_length=5,head_width=2.2"
    return FancyArrowPatch(
        path=path,
        arrowstyle=heads[stroke.heads],
        linestyle=(0, (2.5, 2)) if stroke.dashed else "-",
        linewidth=stroke.width,
        color=stroke.colour,
        joinstyle="miter",
        capstyle="butt",
        path_effects=[_WholeHeads()] * stroke.dashed,
        clip_on=False,
    )


def _draw_legend(figure: Figure, diagram: Diagram) -> None:
    def sample(orig_handle: FancyArrowPatch, width: float, height: float, **_: object) -> object:
        ends = (0, height / 2), (width, height / 2)
        style = orig_handle.get_arrowstyle()
        return FancyArrowPatch(*ends, arrowstyle=style, shrinkA=0, shrinkB=0, joinstyle="miter")

    key = diagram.key
    n_rows = 1 + (len(key) > KEYS_A_ROW)
    figure.legend(
        [_arrow(stroke, Path([(0, 0), (1, 0)])) for stroke in key.values()],
        list(key),
        handler_map={FancyArrowPatch: HandlerPatch(sample)},
        title=diagram.caption,
        title_fontsize=8,
        fontsize=8,
        loc="lower center",
        ncols=max(-(-len(key) // n_rows), 1),
        columnspacing=1.2,
        handlelength=3.2,
        handletextpad=0.5,
        frameon=False,
        labelcolor=INK,
    )
