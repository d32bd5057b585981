"""All that a folder of results needs of matplotlib's figures and of networkx.

They are slow to import and to draw, so a command leaves them to a second process. Hence the
imports within functions, here and in the modules that the page needs.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd

from lagwise.core.series import Series
from lagwise.report.adjustments import Adjustments
from lagwise.report.arrows import Diagram
from lagwise.report.drawing import as_address, render
from lagwise.report.exports import to_graphml
from lagwise.report.findings import Findings
from lagwise.report.forked import beside
from lagwise.report.gallery import main_drawings

MOST_TRACES = 40
MOST_COMPARED = 12
CLOSE_UP_STEPS = 240
MOST_SENT_CELLS = 1_000_000  # a copy of more costs memory, to save a small share of the time


def load_libraries() -> None:
    for name in ("graph", "traces"):
        import_module(f"lagwise.report.{name}")
    for name in ("agg", "svg", "pdf"):
        import_module(f"matplotlib.backends.backend_{name}")


@dataclass(frozen=True, eq=False)
class _Subjects:
    """What is drawn. It holds no model, so it is cheap to send."""

    diagram: Diagram
    edges: pd.DataFrame
    nodes: list[str]
    traces: tuple[Series, np.ndarray]
    comparisons: list[tuple[Series, Series, np.ndarray]]


def begin_pictures(findings: Findings) -> Iterator[dict[str, Any]]:
    """First the pictures of the page, by their names in its template, then the graph's files."""
    series, adjustments = findings.series, findings.adjustments
    first = series.select(series.variables[:MOST_TRACES])
    traces = first, adjustments.outlying[:, :MOST_TRACES]
    subjects = _Subjects(
        findings.diagram, findings.edges, findings.model.nodes, traces, _comparisons(adjustments)
    )
    return _draw(subjects) if first.values.size > MOST_SENT_CELLS else beside(_draw, subjects)


def _comparisons(adjustments: Adjustments) -> list[tuple[Series, Series, np.ndarray]]:
    """The first columns that changed and, if a short cycle would be a blur there, a close-up."""
    if not (names := adjustments.changed[:MOST_COMPARED]):
        return []
    before, after = (it.select(names) for it in (adjustments.before, adjustments.data.series))
    aside = adjustments.aside[:, adjustments.before.places(names)]
    comparisons = [(before, after, aside)]
    if before.n_steps >= 8 * CLOSE_UP_STEPS:
        seen = np.append(0, (~np.isnan(after.values)).sum(axis=1).cumsum())
        fullest = (seen[CLOSE_UP_STEPS:] - seen[:-CLOSE_UP_STEPS]).argmax()
        rows = fullest + np.arange(CLOSE_UP_STEPS)
        comparisons.append((before.take(rows), after.take(rows), aside[rows]))
    return comparisons


def _draw(subjects: _Subjects) -> Iterator[dict[str, Any]]:
    from lagwise.report.graph import Plan, draw_graph
    from lagwise.report.traces import draw_before_and_after, draw_series

    plan = Plan.of([subjects.diagram])
    graph = draw_graph(subjects.diagram, plan)
    svg = render(graph, "svg")
    figures = [draw_series(*subjects.traces)]
    figures += [draw_before_and_after(*it) for it in subjects.comparisons]
    traces, *comparisons = (as_address(render(it, "svg")) for it in figures)
    yield {
        "graphs": main_drawings(subjects.diagram, plan, svg),
        "graph_address": as_address(svg),
        "series_address": traces,
        "comparisons": comparisons,
    }
    yield {
        "graph.graphml": to_graphml(subjects.edges, subjects.nodes),
        "graph.png": render(graph, "png"),
        "graph.pdf": render(graph, "pdf"),
    }
