"""Adding and dropping the edges of a causal graph process."""

from dataclasses import dataclass, replace

import numpy as np

from lagwise.errors import InputError
from lagwise.linear.cgp_likelihood import Point, climb, solve
from lagwise.linear.cgp_process import Process, Terms
from lagwise.linear.density import ENTRY_PRICE
from lagwise.linear.knowledge import reachable
from lagwise.linear.pruning import select_terms

GROUP = 80  # terms that are chosen together; a larger graph is screened and split by effect
MOST_EDGES = 3_000
SEARCH_TOLERANCE = 1.0


@dataclass(frozen=True, eq=False)
class Prices:
    """What each edge costs in twice the log-likelihood, as `[effect, cause]`.

    `penalty` is `inf` for a forbidden edge and `-inf` for a required one.
    """

    penalty: np.ndarray

    @property
    def allowed(self) -> np.ndarray:
        return self.penalty < np.inf

    @property
    def required(self) -> np.ndarray:
        return self.penalty == -np.inf

    def score(self, point: Point) -> float:
        """The criterion that the search raises."""
        paid = self.penalty[point.process.graph != 0]
        contrasts = 0 if point.noise is None else point.noise.n_parameters
        return point.value - paid[paid > -np.inf].sum() - ENTRY_PRICE * contrasts

    def within(self, order: np.ndarray) -> "Prices":
        """With every edge against `order` (causes first) forbidden."""
        rank = np.argsort(order)
        return Prices(np.where(rank[:, None] > rank, self.penalty, np.inf))


def check_edge_count(count: int) -> None:
    if count > MOST_EDGES:
        raise InputError(
            f"One shared graph would need about {count:,} edges to describe these series; the "
            f"limit is {MOST_EDGES:,}. Use StructuralVAR, or fewer columns."
        )


def screen(point: Point, penalty: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The likely edges and the evidence for every pair, taking each equation on its own."""
    graph, carriers = point.process.graph, point.process.carriers[0]
    spread = carriers @ point.sample.moments.covariance @ carriers.T
    weights, gradient = point.weights, point.gradients[0]
    moments = graph @ spread + gradient / weights[:, None]
    chosen, evidence = graph != 0, np.empty_like(graph)
    for effect, weight in enumerate(weights):
        # Unit weights keep the one matrix; the scale goes into the moment instead.
        moment = moments[effect] * np.sqrt(weight)
        selection = select_terms(spread, moment, penalty[effect], start=chosen[effect])
        chosen[effect], evidence[effect] = selection.chosen, selection.evidence
    return chosen, evidence


def _groups(effects: np.ndarray) -> list[slice]:
    """Runs of about `GROUP` terms that never split one effect's terms."""
    cuts = np.unique(np.searchsorted(effects, effects[::GROUP])).tolist()
    return [slice(*pair) for pair in zip(cuts, [*cuts[1:], len(effects)], strict=True)]


def profile(point: Point, terms: Terms) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The information and gradient of `terms` with c refitted, and how c follows a step.

    The step of c is `follow @ [-step, 1]`.
    """
    count = len(terms[0])
    system = np.column_stack([point.information(terms)[:, :], point.gradient(terms)])
    outer = np.r_[:count, -1]
    follow = solve(system[count:, count:-1], system[count:, outer])
    reduced = system[:count, outer] - system[:count, count:-1] @ follow
    return reduced[:, :-1], reduced[:, -1], follow


def reselect(point: Point, prices: Prices) -> Process | None:
    """The best edges under a quadratic model of the likelihood, or None if they are the same."""
    graph = point.process.graph
    present, paths = graph != 0, reachable(graph)
    penalty = np.where(paths.T, np.inf, prices.penalty)
    candidates = penalty < np.inf
    if np.count_nonzero(candidates) > GROUP:
        candidates = present | screen(point, 0.6 * penalty)[0]
    effects, causes = terms = np.nonzero(candidates)
    if not len(effects):
        return None
    check_edge_count(len(effects))
    information, gradient, follow = profile(point, terms)
    old, new, evidence = graph[terms], np.empty(len(effects)), np.empty(len(effects))
    costs = penalty[terms]
    for group in _groups(effects):
        block = information[group, group]
        moment = block @ old[group] + gradient[group]
        selection = select_terms(block, moment, costs[group], start=old[group] != 0)
        new[group], evidence[group] = selection.weights, selection.evidence
    # Each new edge is acyclic on its own. Together they may not be, so the best go first.
    added = np.flatnonzero((new != 0) & (old == 0))
    for term in added[np.argsort(-evidence[added])]:
        if not join(paths, effects[term], causes[term]):
            new[term] = 0
    new = np.where((costs == -np.inf) & (new == 0), old, new)
    if np.array_equal(new != 0, old != 0):
        return None
    kept, step = new != 0, -old
    if kept.any():
        right = gradient[kept] + information[kept][:, ~kept] @ old[~kept]
        step[kept] = solve(information[kept][:, kept], right)
    whole = np.concatenate([step, follow @ np.append(-step, 1)])
    return point.process.moved(terms, whole, point.shift)


def join(paths: np.ndarray, effect: int, cause: int) -> bool:
    """Add an edge to the transitive closure `paths`, unless it would close a cycle."""
    if paths[cause, effect]:
        return False
    below, above = paths[:, effect].copy(), paths[cause].copy()
    below[effect] = above[cause] = True
    paths[below] |= above
    return True


def settle(point: Point, prices: Prices, rounds: int = 8) -> Point:
    """Refit and reselect in turn while the score rises."""
    point = climb(point, SEARCH_TOLERANCE)
    for _ in range(rounds):
        proposal = reselect(point, prices)
        if proposal is None:
            break
        trial = climb(point.at(proposal), SEARCH_TOLERANCE)
        if not prices.score(trial) > prices.score(point):
            break
        point = trial
    return point


def with_graph(point: Point, graph: np.ndarray) -> Point:
    """The Gaussian fit of c to `graph`, from which scoring can start."""
    start = Point(point.sample, replace(point.process, graph=graph))
    return climb(start, SEARCH_TOLERANCE, steps=2, terms=np.nonzero(graph[:0]))


def edge_evidence(point: Point, prices: Prices) -> np.ndarray:
    """Twice the log-likelihood that each pair adds: a Wald test if kept, else a score test."""
    present = point.process.graph != 0
    evidence = screen(point, np.where(present, -np.inf, np.inf))[1]
    # A pair that is joined the other way has had its say.
    evidence[present.T | ~prices.allowed] = 0
    if present.any():
        terms = np.nonzero(present)
        information = profile(point, terms)[0]
        variances = solve(information, np.eye(len(information))).diagonal()
        evidence[terms] = point.process.graph[terms] ** 2 / variances
    return evidence
