"""Edge tables as CSV, GraphML and DOT, in which a column's name stays text."""

import re
from collections.abc import Sequence
from xml.etree import ElementTree

import pandas as pd

from lagwise.report.arrows import CONFOUNDED, Stroke, signs_of
from lagwise.report.text import printable

_FORMULA = r"^(?=\s*[=+\-@]|[\t\r])"


def to_csv(table: pd.DataFrame) -> bytes:
    """A spreadsheet would run a cell that starts like a formula, so it gets an apostrophe."""
    safe = table.rename(columns=lambda name: re.sub(_FORMULA, "'", str(name)))
    for place, kind in enumerate(table.dtypes):
        if kind.kind == "O":
            cells = safe.iloc[:, place].astype(object)
            safe.isetitem(place, cells.replace(_FORMULA, "'", regex=True).array)
    # Excel reads UTF-8 only after a byte order mark.
    return safe.to_csv(index=False, lineterminator="\r\n").encode("utf-8-sig")


def to_graphml(edges: pd.DataFrame, names: list[str]) -> bytes:
    """An edge for each row, with the row's number as its id and its columns as data."""
    import networkx as nx

    graph = nx.MultiDiGraph()
    graph.add_nodes_from(map(printable, names))
    for number, edge in enumerate(edges.to_dict("records")):
        ends = printable(edge.pop("cause")), printable(edge.pop("effect"))
        plain = {
            key: value if isinstance(value, int | float) else printable(str(value))
            for key, value in edge.items()
            if not pd.isna(value)
        }
        graph.add_edges_from([(*ends, number, plain)])
    writer = nx.GraphMLWriter(graph)
    # Gephi merges the edges of a pair unless they differ in kind, and reads the kind from this XML
    # attribute, not from data. Other readers pass over it.
    lags = edges["lag"].tolist()
    for element in writer.xml.iter("edge"):
        element.set("label", f"lag {lags[int(element.attrib['id'])]}")
    ElementTree.indent(writer.xml)
    return ElementTree.tostring(writer.xml, "utf-8", xml_declaration=True) + b"\n"


def to_dot(
    edges: pd.DataFrame, names: list[str], signed: bool, confounded: Sequence[tuple[str, str]] = ()
) -> bytes:
    """Nodes are numbered and names are labels, which any text can be."""
    numbers = {name: number for number, name in enumerate(names)}
    lines = ["digraph lagwise {", "  node [shape=box, style=rounded];"]
    for name, number in numbers.items():
        lines.append(f'  n{number} [label="{_escaped(name)}"];')
    for edge, sign in zip(edges.itertuples(), signs_of(edges, signed), strict=True):
        stroke = Stroke.of(sign, edge.strength, 1)
        # The mean slope of a curve that turns says nothing of it.
        size = f"{edge.weight:.3g}" if sign or not signed else getattr(edge, "shape", "no one sign")
        # Graphviz has its own use for an attribute called weight.
        lines.append(
            f"  n{numbers[edge.cause]} -> n{numbers[edge.effect]} "
            f'[label="lag {edge.lag}: {_escaped(str(size))}", color="{stroke.colour}", '
            f"penwidth={stroke.width:.2f}"
            f"{'' if edge.oriented else ', dir=none, style=dashed'}];"
        )
    lines += [
        f"  n{numbers[first]} -> n{numbers[second]} "
        f'[label="hidden cause", color="{CONFOUNDED.colour}", dir=both, style=dashed];'
        for first, second in confounded
    ]
    return "\n".join([*lines, "}", ""]).encode()


def _escaped(text: str) -> str:
    return printable(text).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
