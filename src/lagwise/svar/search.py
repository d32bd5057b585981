"""The stages of a structural VAR's fit: a first graph, its refinement, and its final weights."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from lagwise.confounding.drivers import has_faint_links
from lagwise.confounding.problem import Problem
from lagwise.confounding.result import Drivers
from lagwise.confounding.search import mostly_weak
from lagwise.core.graphs import on_cycles
from lagwise.core.knowledge import Knowledge
from lagwise.regression.design import Design
from lagwise.regression.feedback_slow import SlowSensors
from lagwise.regression.fit import Graph, LinearFit
from lagwise.regression.floor_search import SensorNoise
from lagwise.regression.graph_search import GraphSearch
from lagwise.regression.leverage import FIRM_SHARE, evidence_without_best_row
from lagwise.regression.moments import by_lag, side_by_side
from lagwise.regression.ordering import causal_order, negentropy, sparsest_order
from lagwise.regression.orientation import DECISIVE, turns_on_signs
from lagwise.regression.penalties import edge_penalty
from lagwise.regression.weights import Weights

# Judgements of where more search is worth its time.
HOPELESS = 4  # lag-0 edges a variable, past which a graph with drivers is not worth refining
QUICK = 150  # variables, among which even such a graph is refined within seconds
GAUSSIAN_SHARE = 1 / 3  # of the innovations, past which the sparsest order is tried too
MOST_PRUNINGS = 3  # a limit on cost
# With more, the densities discount a wild row, and least squares is the blunter test.
FEW_ROWS = 1000


@dataclass(frozen=True, eq=False)
class FreeLagFit(LinearFit):
    """The terms that predict the series, in their causal `order`.

    They are not all edges where there are hidden `drivers`, noisy `sensors` or `slow` ones.
    """

    order: np.ndarray
    drivers: Drivers | None
    sensors: SensorNoise | None = None
    slow: SlowSensors | None = None
    turns_on_signs: bool = False

    @property
    def has_feedback(self) -> bool:
        return self.slow is not None or on_cycles(self.matrices[0]).size > 0

    @property
    def graph(self) -> Graph:
        return self.slow or self.sensors or self.drivers or self

    def rearranged(self, change: Callable[[np.ndarray], np.ndarray]) -> Self:
        fit = super().rearranged(change)
        if (slow := self.slow) is not None:
            slow = replace(slow, matrices=change(slow.matrices), evidence=change(slow.evidence))
            return replace(fit, slow=slow)
        if self.drivers is None:
            return fit
        return replace(fit, drivers=self.drivers.rearranged(change))


def first_search(
    design: Design, knowledge: Knowledge, innovations: np.ndarray, penalties: np.ndarray
) -> GraphSearch:
    """Order by the shape of the noise and, where much of it is Gaussian, by sparsity as well."""
    n_fitted = 0 if design.screened else design.width - design.size
    orders = [causal_order(innovations, knowledge.allowed[0], knowledge.required[0], n_fitted)]
    shapes = 2 * design.n_rows * np.array([negentropy(it) for it in innovations.T])
    if np.quantile(shapes, GAUSSIAN_SHARE) < DECISIVE:
        covariance = design.moments.innovation_covariances()[-1]
        penalty = edge_penalty(design.n_rows, design.size)
        orders.append(sparsest_order(covariance, design.n_rows, penalty, knowledge.required[0]))
    searches = [GraphSearch(design, knowledge, order, penalties) for order in orders]
    return min(searches, key=lambda search: search.cost)


def worth_refining(search: GraphSearch) -> bool:
    """A mesh is not, if it has a driver's faint links, or is wide with too few rows to tell.

    A dense graph in a wrong order has faint links too, but its edges are strong.
    """
    design, now = search.design, search.evidence[0][search.kept[0]]
    if len(now) <= HOPELESS * design.size:
        return True
    if design.size <= QUICK and (design.screened or not mostly_weak(now, design.n_rows)):
        return True
    problem = Problem(design, search.knowledge, side_by_side(search.matrices))
    return design.n_rows >= design.width and not has_faint_links(problem)


def as_fit(
    weights: Weights,
    evidence: np.ndarray,
    oriented: np.ndarray,
    order: np.ndarray,
) -> FreeLagFit:
    estimates = weights.matrices, weights.intercept, weights.noise, evidence, oriented
    count = int(np.count_nonzero(weights.matrices))
    return FreeLagFit(*estimates, weights.log_likelihood, count, order, None)


def _reselect(weights: Weights, penalties: np.ndarray) -> np.ndarray:
    """Choose the terms again and return their evidence. Where rows are few, one row is no edge."""
    design, evidence = weights.design, weights.reselect(penalties)
    most = np.full(penalties.shape, np.inf)
    for _ in range(MOST_PRUNINGS if design.caution > 1 and design.n_rows < FEW_ROWS else 0):
        firm = evidence_without_best_row(design, weights.matrices)
        if not (frail := firm < FIRM_SHARE * penalties).any():
            break
        most[frail], penalties[frail] = firm[frail], np.inf
        evidence = weights.reselect(penalties)
    return np.minimum(evidence, by_lag(most, design.size))


def finish(search: GraphSearch) -> FreeLagFit:
    """From the least-squares graph to the maximum-likelihood one."""
    weights = Weights(search.design, search.matrices)
    evidence = search.ranked(_reselect(weights, search.final_penalties()))
    if search.design.shares is None:
        weights.sharpen()
    fit = as_fit(weights, evidence, search.directions(), search.order)
    leans = turns_on_signs(search.lean, fit.matrices[0] != 0, fit.oriented)
    return replace(fit, turns_on_signs=leans)
