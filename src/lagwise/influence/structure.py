"""A graph between processes with the links that carry it, and the forms that a link may take."""

from dataclasses import dataclass

import numpy as np

from lagwise.influence.evidence import WEIGHT_VARIANCE, Link, Links
from lagwise.influence.problem import Problem
from lagwise.influence.search import DELAYED, INSTANT, Graph

# Judgements.
TABLE_COST = 2.0  # in nats
TABLE_VARIANCES = 0.02, 0.7  # a table's main effects mostly cancel, except in the first slice


@dataclass(frozen=True, eq=False)
class Structure:
    """The graph between processes, and the links into each chain that carry it."""

    graph: Graph
    links: list[Links]


def link_priors(lags: int) -> dict[tuple[float, ...], float]:
    """The variances that a link may have, and their costs: a run of delays, or a table's."""
    runs = {(low, high) for high in range(lags + 1) for low in (0, 1, high) if low <= high}
    priors = {}
    for low, high in sorted(runs):
        variances = tuple(WEIGHT_VARIANCE * (low <= lag <= high) for lag in range(lags + 1))
        whole = high == lags and low <= 1
        priors[*variances, 0.0] = float(low if whole else 1 + np.log(len(runs)))
    priors[*[TABLE_VARIANCES[0]] * (lags + 1), TABLE_VARIANCES[1]] = TABLE_COST
    return priors


def single_delay(parent: int, lag: int, lags: int, cost: float = 0.0) -> Link:
    """A link that acts at one of the delays up to `lags`."""
    return Link(parent, tuple(WEIGHT_VARIANCE * (it == lag) for it in range(lags + 2)), cost)


def first_structure(problem: Problem, n_chains: int) -> Structure:
    """The required edges, as yet without links."""
    instant = problem.knowledge.required[0]
    graph = [
        tuple((cause, INSTANT if instant[effect, cause] else DELAYED) for cause in causes)
        for effect, causes in enumerate(np.flatnonzero(row).tolist() for row in problem.required)
    ]
    return Structure(graph, [()] * n_chains)
