"""The constraints that the data goes against, found from a fit that had none."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from lagwise.core.edges import edge_table
from lagwise.core.errors import quoted
from lagwise.core.knowledge import Knowledge
from lagwise.regression.fit import Graph
from lagwise.regression.penalties import edge_penalty

REMEDY = "Check `{}`, or fit without it to see the graph that the data prefers."


def _clear(free: Graph, n_rows: int) -> np.ndarray:
    """The edges whose evidence chance would not give any term of the whole graph."""
    edges = free.matrices[: len(free.evidence)] != 0
    return edges & (free.evidence > edge_penalty(n_rows, edges.size))


def ruled_out(free: Graph, knowledge: Knowledge, n_rows: int) -> np.ndarray:
    """`[lag, effect, cause]`: clear edges that are not allowed, and cannot just as well turn."""
    found = _clear(free, n_rows) & ~knowledge.allowed[: len(free.evidence)]
    found[0] &= free.oriented | ~knowledge.allowed[0].T
    return found


def _required(knowledge: Knowledge) -> np.ndarray:
    return knowledge.required.any(axis=0) | knowledge.required_pairs


def turned(free: Graph, knowledge: Knowledge, n_rows: int) -> np.ndarray:
    """`[lag, effect, cause]`: clear lag-0 edges that run against a required pair."""
    found = np.zeros(free.evidence.shape, dtype=bool)
    lacking = _required(knowledge) & ~free.matrices[: len(found)].any(axis=0)
    found[0] = _clear(free, n_rows)[0] & free.oriented & (lacking | knowledge.required[0]).T
    found[0] &= free.matrices[0].T == 0  # a two-way link holds the required edge too
    return found


def contradiction_table(
    free: Graph, names: Sequence[str], by_setting: dict[str, np.ndarray]
) -> pd.DataFrame:
    """Cause, effect, lag and score of the edges of `free` that each setting goes against."""
    tables = (
        edge_table(names, np.nonzero(terms), score=free.evidence[terms]).assign(setting=setting)
        for setting, terms in by_setting.items()
    )
    return pd.concat(tables).sort_values("score", ascending=False, ignore_index=True)


def _pairs(table: pd.DataFrame) -> str:
    return quoted(dict.fromkeys(table["cause"] + " → " + table["effect"]))


def describe(contradictions: pd.DataFrame) -> list[str]:
    """A note for each setting."""
    return [
        f"The data goes against `{setting}`: it clearly shows {_pairs(rows)}, which this setting "
        + ("has the other way round. " if setting == "required" else "rules out. ")
        + "The graph obeys the setting, so edges near these pairs may be off. "
        + REMEDY.format(setting)
        for setting, rows in contradictions.groupby("setting")
    ]


def describe_idle(
    graph: Graph, knowledge: Knowledge, names: Sequence[str], n_rows: int
) -> list[str]:
    """A note on the required pairs of `graph` that would not pay their way by BIC, if any."""
    idle = _required(knowledge) & (graph.evidence.max(axis=0) < edge_penalty(n_rows, 1))
    if not idle.any():
        return []
    pairs = _pairs(edge_table(names, np.nonzero(idle[None])))
    return [f"The data shows no sign of {pairs}, which `required` puts in the graph."]
