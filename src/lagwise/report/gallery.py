"""Graphs and a model's own pictures, made ready for the page."""

import re
from dataclasses import dataclass, field, replace
from itertools import count, islice
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lagwise.estimator.base import Estimator
from lagwise.estimator.pictures import Course, Curve, Graphs, Surface
from lagwise.estimator.traits import Section
from lagwise.report.arrows import Diagram, arrows_of
from lagwise.report.courses import plot_course
from lagwise.report.drawing import render
from lagwise.report.plots import Plot
from lagwise.report.shapes import plot_curve, plot_surface
from lagwise.report.text import counted

if TYPE_CHECKING:  # slow to import, and many pages are put together without it
    from lagwise.report.graph import Plan

MOST_SMALL = 48
MOST_COURSES = 8
MOST_GRAPHS = 8
COLUMN = np.array([300.0, 1200.0])  # points: a phone's screen, or a third of the page
MOST_DESCRIBED = 20


def describe_graph(diagram: Diagram) -> str:
    """For a reader who cannot see it."""
    arrows = diagram.pairs[: min(len(diagram.arrows), MOST_DESCRIBED)]
    links = "; ".join(f"{cause} to {effect}" for cause, effect in arrows)
    return f"A graph of {counted(len(diagram.pairs), 'link')}. {links}"


@dataclass(frozen=True, eq=False)
class Drawing:
    """A graph as SVG, `width` pixels wide, and the names and links that its parts stand for."""

    title: str
    svg: str
    width: int
    alt: str
    parts: dict[str, Any]

    @classmethod
    def of(
        cls, svg: str, diagram: Diagram, plan: "Plan", title: str = "", prefix: str = ""
    ) -> "Drawing":
        """Any legend is cut off, as the page sets its own. Ids get the `prefix`."""
        width, height = plan.size
        whole = float(re.findall(r'viewBox="0 0 (\S+)', svg)[0])
        box = f"{(whole - width) / 2:.1f} 0 {width:.1f} {height:.1f}"
        content = svg[svg.index(">", svg.index("<svg")) + 1 :].replace(
            '<g id="', f'<g id="{prefix}'
        )
        alt = describe_graph(diagram)
        parts = {"prefix": prefix, "nodes": list(plan.labels), "links": diagram.pairs}
        return cls(title, f'<svg viewBox="{box}">{content}', int(width * 96 / 72), alt, parts)


@dataclass(eq=False)
class Exhibit:
    """A section and its pictures. Each of `comparisons` is some drawings and their key."""

    section: Section
    wide: list[Plot] = field(default_factory=list)
    comparisons: list[tuple[list[Drawing], Diagram]] = field(default_factory=list)
    small: list[Plot] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)

    def note(self, n_more: int, noun: str) -> None:
        if n_more > 0:
            verb = "is" if n_more == 1 else "are"
            self.left_out.append(f"{counted(n_more, f'more {noun}')} {verb} not drawn.")

    @property
    def anchor(self) -> str:
        return re.sub(r"\W+", "-", self.section.heading.lower())

    @property
    def has_rugs(self) -> bool:
        return any(mark[0] == "rug" for plot in self.small for mark in plot.marks)


def main_drawings(diagram: Diagram, plan: "Plan", svg: bytes) -> list[Drawing]:
    """The graph and, if it can be laid out much narrower, that for a phone."""
    drawings = [Drawing.of(svg.decode(), diagram, plan)]
    if plan.size[0] > 1.2 * COLUMN[0]:
        narrow = plan.of([diagram], COLUMN)
        if narrow.size[0] < 0.8 * plan.size[0]:
            drawings.append(_draw(diagram, narrow, "", "narrow-"))
    return drawings


def exhibits_of(model: Estimator, sections: list[Section]) -> list[Exhibit]:
    exhibits, numbers = [], count()
    for section in sections:
        exhibits.append(exhibit := Exhibit(section))
        small = [it for it in section.pictures if isinstance(it, Curve | Surface)]
        exhibit.small = [
            plot_curve(it) if isinstance(it, Curve) else plot_surface(it)
            for it in small[:MOST_SMALL]
        ]
        courses = [it for it in section.pictures if isinstance(it, Course)]
        for course in courses[:MOST_COURSES]:
            plots, n_more = plot_course(course)
            exhibit.wide += plots
            exhibit.note(n_more, "line")
        exhibit.note(len(small[MOST_SMALL:]) + len(courses[MOST_COURSES:]), "picture")
        for graphs in section.pictures:
            if isinstance(graphs, Graphs) and graphs.edges:
                exhibit.comparisons.append(_compare(graphs, model, f"set{next(numbers)}-"))
                exhibit.note(len(graphs.edges) - MOST_GRAPHS, "graph")
    return exhibits


def _compare(graphs: Graphs, model: Estimator, prefix: str) -> tuple[list[Drawing], Diagram]:
    """All are cut to the same pairs, lest one seem to lack a link for which it had no room."""
    from lagwise.report.graph import Plan

    tables = islice(graphs.edges.items(), MOST_GRAPHS)
    arrows = {title: arrows_of(edges, model.signed) for title, edges in tables}
    every = pd.concat(arrows.values()).sort_values("strength", key=abs, ascending=False)
    union = Diagram.of(every.drop_duplicates(["cause", "effect"]), model.nodes, model.signed)
    diagrams = {
        title: replace(
            union, arrows=it[pd.MultiIndex.from_frame(it[["cause", "effect"]]).isin(union.pairs)]
        )
        for title, it in arrows.items()
    }
    plan = Plan.of([union, *diagrams.values()], COLUMN * [1, 0.5])
    drawings = [
        _draw(diagram, plan, str(title), f"{prefix}{number}-")
        for number, (title, diagram) in enumerate(diagrams.items())
    ]
    return drawings, replace(union, arrows=every)


def _draw(diagram: Diagram, plan: "Plan", title: str, prefix: str) -> Drawing:
    from lagwise.report.graph import draw_graph

    figure = draw_graph(diagram, plan, legend=False)
    return Drawing.of(render(figure, "svg").decode(), diagram, plan, title, prefix)
