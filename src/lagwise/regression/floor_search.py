"""The search for a sparse structural VAR with a noise floor, under Whittle's likelihood."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh
from scipy.special import chdtri

from lagwise.core.graphs import reachable
from lagwise.core.knowledge import Knowledge
from lagwise.regression.design import Design
from lagwise.regression.fit import LinearFit
from lagwise.regression.gaps.posterior import equation_filters
from lagwise.regression.graph_search import GraphSearch
from lagwise.regression.moments import side_by_side
from lagwise.regression.ordering import negentropy
from lagwise.regression.orientation import DECISIVE
from lagwise.regression.penalties import term_penalties
from lagwise.regression.selection import select_terms
from lagwise.regression.whittle import Spectrum, Whittle

# Limits on cost.
MOST_STEPS, MOST_HALVINGS = 20, 5
MOST_PRUNED = 10
NEAR_MISSES = 4  # a variable, that one step may add
# Judgements, made on simulations.
MOST_CLEANED = 0.9  # of any direction's variance, so that a covariance stays positive
WEAK = 3  # a term whose evidence is below this multiple of its penalty
FALSE_ALARMS = 1e-3  # the nominal chance that floors pass their test on clean readings
NOTICEABLE = 4.0  # the evidence at which one column's floor is then reported
LEAST_FLOOR = 0.01  # that matters, as a share of the variance
TYPICAL_FLOOR = 0.2  # its prior deviation, as a share of the variance: white signals hide theirs
LEAST_VARIANCE = 0.02  # of a disturbance, as a share of the regression's
LONGEST_STEP = 2.0  # of any parameter, in standard units
SETTLED = 0.2  # a gain in twice the log-likelihood that no longer matters


@dataclass(frozen=True, eq=False)
class SensorNoise:
    """The graph of the signals behind the readings, in the fields of `LinearFit`.

    Attributes
    ----------
    floor
        The variance of each sensor's noise.
    noisy
        The variables in which it shows.
    explains_all
        Whether the model fits as well as a free VAR, but for chance.
    gain
        Over the best graph without noise, in twice the log-likelihood less penalties.
    """

    matrices: np.ndarray
    evidence: np.ndarray
    oriented: np.ndarray
    floor: np.ndarray
    noisy: np.ndarray
    explains_all: bool
    gain: float


class Step(NamedTuple):
    """Where a quadratic model leads, the evidence for each parameter, and the cost it promises."""

    parameters: np.ndarray
    floor: np.ndarray
    evidence: np.ndarray
    promise: float


class FloorSearch:
    """Fisher scoring, in which each step also chooses the terms of its quadratic model."""

    def __init__(self, design: Design, knowledge: Knowledge, fit: LinearFit) -> None:
        self.design, self.knowledge, self.size = design, knowledge, design.size
        self.spectrum = Spectrum.of(design.moments, round(design.n_rows * design.share))
        self.start = Whittle(
            self.spectrum,
            np.concatenate([fit.matrices.ravel(), fit.noise.deviation**2, np.zeros(self.size)]),
        )
        self.adapt_penalties(self.start)

    def adapt_penalties(self, point: Whittle) -> None:
        known, kept = self.knowledge, point.matrices != 0
        penalties = term_penalties(self.design.n_rows, known.allowed, kept)
        self._required = known.required | kept & known.required_pairs
        self._penalties = np.where(known.allowed, penalties, np.inf)

    def cost(self, point: Whittle) -> float:
        prior = point.floor @ point.floor / TYPICAL_FLOOR**2
        return point.deviance + prior + self._penalties[point.matrices != 0].sum()

    def alone(self, point: Whittle) -> np.ndarray:
        """The evidence for each term, were the other parameters known."""
        terms = np.arange(point.matrices.size)
        return point.gradient[terms] ** 2 / point.information(terms, terms)

    def _near_misses(self, point: Whittle) -> np.ndarray:
        """The best absent terms, of which no set closes a cycle within one step."""
        graph = point.matrices[0] != 0
        merit = self.alone(point).reshape(point.matrices.shape) / self._penalties
        merit[point.matrices != 0] = 0
        merit[0, reachable(graph).T] = 0
        merit[0] *= np.arange(graph.size).reshape(graph.shape) == merit[0].argmax()
        best = np.argsort(-merit.ravel(), kind="stable")[: NEAR_MISSES * self.size]
        return best[merit.ravel()[best] > 0]

    def solve(self, point: Whittle, terms: np.ndarray, *, floor: bool, choose: bool) -> Step:
        """The optimum of the quadratic model around `point`, with all `terms` or the best."""
        size, count = self.size, point.matrices.size
        places = np.append(terms, count + np.arange(size * (1 + floor)))
        floors, now = places >= count + size, point.parameters[places]
        information = point.information(places[:, None], places[None])
        gradient = point.gradient[places]
        moment = information @ now + gradient
        information[floors, floors] += TYPICAL_FLOOR**-2
        penalties = np.full(len(places), -np.inf)
        if choose:
            penalties[: len(terms)] = np.where(self._required, -np.inf, self._penalties).flat[terms]
        start = now != 0
        while True:
            found = select_terms(information, moment, penalties, start=start)
            if not (negative := floors & (found.weights < 0)).any():
                break
            penalties[negative], start = np.inf, found.chosen
        parameters, evidence = np.zeros((2, len(point.parameters)))
        parameters[places], evidence[places] = found.weights, found.evidence
        promise = point.deviance + now @ (moment + gradient) - found.explained
        promise += self._penalties.ravel()[parameters[:count] != 0].sum()
        return Step(parameters, parameters[-size:], evidence, promise)

    def step(self, point: Whittle, *, floor: bool = True, add: bool = True) -> Step:
        terms = np.flatnonzero(point.matrices)
        terms = np.append(terms, self._near_misses(point)) if add else terms
        return self.solve(point, terms, floor=floor, choose=True)

    def _towards(self, point: Whittle, target: np.ndarray) -> Whittle:
        """The first of ever shorter steps that lowers the cost; `point` if none does."""
        own = slice(-2 * self.size, -self.size)
        change = target - point.parameters
        change /= max(np.abs(change).max() / LONGEST_STEP, 1)
        for halving in range(MOST_HALVINGS):
            parameters = point.parameters + change / 2**halving
            parameters[own] = parameters[own].clip(LEAST_VARIANCE * self.start.variances)
            if self.cost(trial := Whittle(self.spectrum, parameters)) < self.cost(point):
                return trial
        return point

    def climb(self, point: Whittle, *, floor: bool = True, add: bool = True) -> Whittle:
        for _ in range(MOST_STEPS if np.isfinite(point.deviance) else 0):
            cost, step = self.cost(point), self.step(point, floor=floor, add=add)
            if cost - step.promise < SETTLED:
                break
            moved = self._towards(point, step.parameters)
            if moved is point:  # the quadratic model is too far out to choose terms
                step = self.solve(point, np.flatnonzero(point.matrices), floor=floor, choose=False)
                moved = self._towards(point, step.parameters)
            point = moved
            if cost - self.cost(point) < SETTLED:
                break
        return point

    def prune(self, point: Whittle) -> Whittle:
        """Refit without each weak term: the quadratic model misjudges what a floor can replace."""
        evidence, penalties = self.step(point, add=False).evidence, self._penalties.ravel()
        terms = np.flatnonzero((point.matrices != 0) & ~self._required)
        terms = terms[evidence[terms] < WEAK * penalties[terms]]
        for term in terms[np.argsort(evidence[terms], kind="stable")][:MOST_PRUNED]:
            parameters = point.parameters.copy()
            parameters[term] = 0
            point = min(
                point, self.climb(Whittle(self.spectrum, parameters), add=False), key=self.cost
            )
        return point

    def restart(self, point: Whittle) -> Whittle:
        """The better of `point` and a fresh start from covariances less its floors.

        The first regression chose terms to predict the noise, and no single move undoes them all.
        """
        design = replace(self.design, lags=len(point.matrices) - 1, shares=None)
        covariance = self.design.moments.truncate(design.lags).covariance
        floor = np.diag(np.tile(point.floor, design.lags + 1))
        most = eigh(floor, covariance, eigvals_only=True)[-1]
        covariance = covariance - floor * MOST_CLEANED / max(most, 1)
        order = reachable(point.matrices[0]).sum(axis=1).argsort(kind="stable")
        penalties = WEAK * term_penalties(design.n_rows, self.knowledge.allowed)
        graph = GraphSearch(design, self.knowledge, order, penalties, covariance=covariance)
        graph.improve()
        filters = side_by_side(equation_filters(graph.matrices))
        variances = (filters @ covariance * filters).sum(axis=1)
        if (self._required & (graph.matrices == 0)).any():
            return point
        fresh = Whittle(self.spectrum, np.r_[graph.matrices.ravel(), variances, point.floor])
        if np.isinf(fresh.deviance):
            return point
        return min(point, self.prune(self.climb(fresh)), key=self.cost)

    def from_highest_floors(self) -> Whittle:
        """A start at which all that is left in the top quarter of the spectrum is sensor noise.

        Loud noise on slow signals links every pair, and no step from that graph finds the floors.
        """
        top = self.spectrum.density[-len(self.spectrum.density) // 4 :]
        floor = (1 / np.linalg.inv(top).diagonal(axis1=1, axis2=2).real).mean(axis=0)
        return self.restart(
            Whittle(self.spectrum, np.r_[self.start.parameters[: -self.size], floor])
        )

    def _shape_gain(self, point: Whittle, pair: list[int]) -> float:
        """Twice the log-likelihood that the shape of two equations' residuals adds."""
        left = self.design.residuals(point.matrices, np.zeros(self.size)).T[pair]
        return 2 * self.spectrum.n_rows * sum(map(negentropy, left))

    def reverse(self, point: Whittle, effect: int, cause: int) -> tuple[Whittle, float]:
        """The best graph near `point` with this lag-0 edge turned, and how much more it costs."""
        allowed, others = self.knowledge.allowed, point.matrices[0] != 0
        others[effect, cause] = False
        fixed = self._required[0, effect, cause] or not allowed[0, cause, effect]
        if fixed or reachable(others)[effect, cause]:
            return point, np.inf
        # Mixing the two equations turns the edge and leaves the spectrum as it was.
        filters, variances = equation_filters(point.matrices), point.variances.copy()
        weight = point.matrices[0, effect, cause]
        total = variances[effect] + weight**2 * variances[cause]
        filters[:, effect] += weight * filters[:, cause]
        filters[:, cause] -= weight * variances[cause] / total * filters[:, effect]
        variances[cause], variances[effect] = variances[cause] * variances[effect] / total, total
        parameters = np.concatenate([-(filters * allowed).ravel(), variances, point.floor])
        turned = self.climb(Whittle(self.spectrum, parameters))
        if turned.matrices[0, effect, cause]:
            return point, np.inf
        changed = np.flatnonzero((turned.matrices[0] != 0) != (point.matrices[0] != 0)) // self.size
        pair = np.unique(changed).tolist()
        shape = self._shape_gain(turned, pair) - self._shape_gain(point, pair)
        return turned, self.cost(turned) - self.cost(point) - shape

    def direct(self, point: Whittle, known: np.ndarray) -> tuple[Whittle, np.ndarray]:
        """Turn any lag-0 edge that gains by it, unless `known`. Also returns which are decided."""
        oriented = known.copy()
        for effect, cause in np.argwhere((point.matrices[0] != 0) & ~known).tolist():
            if point.matrices[0, effect, cause]:
                turned, rise = self.reverse(point, effect, cause)
                oriented[effect, cause], oriented[cause, effect] = rise > DECISIVE, -rise > DECISIVE
                point = turned if rise < 0 else point
        return point, oriented

    def result(self, point: Whittle, oriented: np.ndarray, plain: Whittle) -> SensorNoise:
        count, size, kept = point.matrices.size, self.size, point.matrices != 0
        tested = self.solve(point, np.flatnonzero(kept), floor=True, choose=False).evidence
        evidence = np.where(kept.ravel(), tested[:count], self.alone(point)).reshape(kept.shape)
        floors = tested[-size:] * (point.floor > LEAST_FLOOR)
        spare = self.design.lags * size**2 + size * (size - 3) / 2 - kept.sum()
        return SensorNoise(
            point.matrices,
            evidence * self.knowledge.allowed,
            oriented,
            point.floor,
            noisy := floors >= min(NOTICEABLE, floors.max()),
            bool(point.deviance < chdtri(max(spare, 1), FALSE_ALARMS)),
            self.cost(plain) - self.cost(point) - noisy.sum() * np.log(self.spectrum.n_rows),
        )
