"""The search for a sparse structural VAR: a causal order, and each equation's terms given it.

Terms are chosen by least squares from the lag covariances. Whole graphs are compared by a
likelihood that also rewards non-Gaussian residuals, so both the shape of the noise and the
sparsity of the lags speak to the direction of an edge.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit

from lagwise.knowledge import Knowledge
from lagwise.linear.moments import Sample, by_lag, side_by_side
from lagwise.linear.ordering import negentropy
from lagwise.linear.orientation import DECISIVE, below, compelled
from lagwise.linear.pruning import Selection, select_terms
from lagwise.linear.svar_prices import term_prices

MOST_SWEEPS = 10
MOST_REPRICINGS = 4
DEPTH = 3
FIRM = 2 * np.log(20)  # a collider saves just one edge, so it cannot reach `DECISIVE`
PLATEAU = 3.0  # graphs whose costs differ by less are as good as equivalent
CHANCE_GAIN = 6.0


@dataclass(frozen=True, eq=False)
class Equation:
    """One variable's terms, and minus twice their log-likelihood plus their prices."""

    terms: Selection
    cost: float


@dataclass(frozen=True, eq=False)
class Reversal:
    """The order and the changed equations after turning an edge round.

    Attributes:
        cost: by how much the graph's cost rises.
        own_cost: the same if the pair could share their lag-0 causes for free, so that only the
            noise and the lags tell the two directions apart.
    """

    order: np.ndarray
    equations: dict[int, Equation]
    cost: float
    own_cost: float


class GraphSearch:
    """A graph under improvement.

    Attributes:
        order: the variables, causes first. Any further columns of the sample are regressors only.
        prices: `[lag, effect, cause]`.
        lean: `[effect, cause]`, a cost that weighs on a lag-0 edge's direction, not its presence.
    """

    def __init__(
        self,
        sample: Sample,
        knowledge: Knowledge,
        order: np.ndarray,
        prices: np.ndarray,
        *,
        start: np.ndarray | None = None,
        covariance: np.ndarray | None = None,
    ) -> None:
        self.sample, self.knowledge, self.order = sample, knowledge, order
        self.covariance = sample.moments.covariance if covariance is None else covariance
        self.lean = np.zeros((len(order), sample.size))
        self._margins = np.zeros((2, len(order), len(order)))
        self._columns = np.ascontiguousarray(sample.values.T)
        self._shape_gains: dict[tuple[int, bytes], float] = {}
        self.reprice(prices, start)

    @property
    def kept(self) -> np.ndarray:
        return by_lag(np.array([it.terms.chosen for it in self.equations]), self.sample.size)

    @property
    def matrices(self) -> np.ndarray:
        return by_lag(np.array([it.terms.weights for it in self.equations]), self.sample.size)

    @property
    def evidence(self) -> np.ndarray:
        return by_lag(np.array([it.terms.evidence for it in self.equations]), self.sample.size)

    @property
    def cost(self) -> float:
        return sum(it.cost for it in self.equations)

    @property
    def gaussian_cost(self) -> float:
        """Minus twice the Gaussian log-likelihood, up to a constant, plus the terms' prices."""
        explained = [it.terms.explained for it in self.equations]
        left = self.covariance.diagonal()[: len(self.order)] - explained
        prices = term_prices(self.sample.n_rows, self.knowledge.allowed, self.kept)
        return self.sample.n_rows * np.log(left).sum() + prices[self.kept].sum()

    def adapt_prices(self) -> bool:
        """Choose the terms again at the prices that the graph implies; true if that changed it."""
        kept, n_rows = self.kept, self.sample.n_rows
        found = self.ranked(self.evidence)[0][kept[0]]
        # However weak the edges found so far, one worth having explains 5% of the variance.
        typical = max(np.median(found), n_rows / 20) if len(found) else None
        self.reprice(term_prices(n_rows, self.knowledge.allowed, kept, typical), kept)
        return not np.array_equal(kept, self.kept)

    def ranked(self, evidence: np.ndarray) -> np.ndarray:
        """`evidence` on observed cells, with a lag-0 term against the order under its reverse."""
        size, place = len(self.order), np.argsort(self.order)
        evidence = evidence * (1.0 if self.sample.shares is None else self.sample.shares)
        now = evidence[0, :, :size]
        now[:] = np.where(place[:, None] > place, now, below(self.prices[0].min(), now.T))
        return evidence * self.knowledge.allowed

    def reprice(self, prices: np.ndarray, start: np.ndarray | None) -> None:
        """Choose every equation's terms at these prices, beginning from the mask `start`."""
        self.prices = prices
        shares = self.sample.shares
        charged = prices if shares is None else prices / np.maximum(shares, 1e-6)
        charged = np.where(self.knowledge.allowed, charged, np.inf)
        self._charged = side_by_side(np.where(self.knowledge.required, -np.inf, charged))
        starts = [None] * len(self.order) if start is None else side_by_side(start)
        self.equations = [
            self.equation(effect, self.penalties(effect, self.order), starts[effect])
            for effect in range(len(self.order))
        ]

    def penalties(self, effect: int, order: np.ndarray) -> np.ndarray:
        """The penalties of one equation, which shut out the present values that follow it."""
        penalties = self._charged[effect].copy()
        penalties[order[(order == effect).argmax() :]] = np.inf
        return penalties

    def final_penalties(self) -> np.ndarray:
        """`[effect, term]` in the present order, with each required pair pinned to its lag."""
        penalties = np.array([self.penalties(i, self.order) for i in range(len(self.order))])
        for effect in np.flatnonzero(self.knowledge.required_pairs.any(axis=1)).tolist():
            self.equation(effect, penalties[effect], self.equations[effect].terms.chosen)
        return penalties

    def equation(self, effect: int, penalties: np.ndarray, start: np.ndarray | None) -> Equation:
        """The best terms of `effect`. A required pair's term is pinned in `penalties`, in place."""
        n_rows, size, variance = (
            self.sample.n_rows,
            self.sample.size,
            self.covariance[effect, effect],
        )
        paid = penalties.copy()
        wanted = np.flatnonzero(self.knowledge.required_pairs[effect]).tolist()
        while True:
            terms = select_terms(
                self.covariance,
                self.covariance[effect],
                penalties,
                start=start,
                variance=variance,
                n_rows=n_rows,
            )
            if not wanted:
                break
            lags = np.arange(wanted.pop(), len(penalties), size)
            merit = np.where(penalties[lags] < np.inf, terms.evidence[lags], -np.inf)
            penalties[lags[merit.argmax()]], start = -np.inf, terms.chosen
        cost = n_rows * np.log(max(variance - terms.explained, 1e-15 * variance))
        cost += np.maximum(paid[terms.chosen], 0).sum() - self._shape_gain(effect, terms)
        return Equation(terms, cost)

    def _shape_gain(self, effect: int, terms: Selection) -> float:
        """Twice the log-likelihood that the residuals' own density adds to a Gaussian's."""
        chosen = np.flatnonzero(terms.chosen)
        key = (effect, chosen.tobytes())
        if key not in self._shape_gains:
            lags, rows = self.sample.lags, self.sample.rows
            residuals = self._columns[effect, lags:].copy()
            _subtract_terms(residuals, self._columns, chosen, terms.weights)
            used = residuals if len(rows) == len(residuals) else residuals[rows - lags]
            gain = 2 * self.sample.n_rows * negentropy(used)
            # A gain that Gaussian noise could give by chance only breaks ties.
            self._shape_gains[key] = max(gain - CHANCE_GAIN, 0.1 * gain)
        return self._shape_gains[key]

    def _reverse(self, effect: int, cause: int) -> Reversal | None:
        """Put `effect` before `cause`, with its ancestors. None if that turns a required edge."""
        place = np.argsort(self.order)
        between = self.order[place[cause] + 1 : place[effect] + 1]
        size = len(self.order)
        moving = np.zeros(size, dtype=bool)
        moving[effect] = True
        for node in between[::-1].tolist():
            if moving[node]:
                moving |= self.equations[node].terms.chosen[:size]
        moved = between[moving[between]]
        if self.knowledge.required[0, moved, cause].any():
            return None
        stays = between[~moving[between]]
        before, after = self.order[: place[cause]], self.order[place[effect] + 1 :]
        order = np.concatenate([before, moved, [cause], stays, after])

        shared = self.equations[effect].terms.chosen | self.equations[cause].terms.chosen
        children = [node for node in moved.tolist() if self.equations[node].terms.chosen[cause]]
        change, shields, equations = 0.0, 0.0, {}
        for node in [*children, cause]:
            old, start = self.equations[node], shared | self.equations[node].terms.chosen
            start[children] = True
            equations[node] = new = self.equation(node, self.penalties(node, order), start)
            change += new.cost - old.cost
            added = (new.terms.chosen & shared)[:size].astype(float) - old.terms.chosen[:size]
            added[effect] = added[cause] = 0
            shields += added @ self.prices[0, node, :size]
        return Reversal(order, equations, change, change - shields)

    def _leaning(self, equations: dict[int, Equation]) -> float:
        """The change in `lean` over the edges that `equations` turn round. It buys no new edge."""
        size, change, added = len(self.order), 0.0, 0
        for node, equation in equations.items():
            new, old = equation.terms.chosen[:size], self.equations[node].terms.chosen[:size]
            added += int(new.sum() - old.sum())
            for other in equations:
                if new[other] and self.equations[other].terms.chosen[node]:
                    change += self.lean[node, other] - self.lean[other, node]
        return max(change, 0) if added > 0 else change

    def _edges_at(self, nodes: np.ndarray) -> list[list[int]]:
        """The lag-0 edges that touch `nodes` (a mask), as [effect, cause].

        The strongest come first, so that the search does not depend on the order of the columns.
        """
        size = len(self.order)
        evidence = np.array([it.terms.evidence[:size] for it in self.equations])
        edges = np.array([it.terms.chosen[:size] for it in self.equations])
        edges &= nodes | nodes[:, None]
        return np.argwhere(edges)[np.argsort(-evidence[edges], kind="stable")].tolist()

    def _turn(self, effect: int, cause: int, depth: int = DEPTH, owed: float = 0.0) -> set[int]:
        """Reverse an edge if that pays, and return the equations that changed.

        Equivalent graphs form plateaus, so a reversal that costs little is also tried as the first
        of up to `depth`.
        """
        present = self.equations[effect].terms.chosen[cause]
        if not present:
            return set()
        move, first = self._reverse(effect, cause), depth == DEPTH
        if first:
            self._margins[:, effect, cause] = (move.cost, move.own_cost) if move else np.inf
        if move is None:
            return set()
        order, equations = move.order, move.equations
        total = owed + move.cost + self._leaning(equations)
        if total > PLATEAU:
            return set()
        before = self.order, list(self.equations)
        self.order = order
        for node, equation in equations.items():
            self.equations[node] = equation
        if total < (-1e-3 if first else -PLATEAU):
            return set(equations)
        nearby = (
            self._edges_at(np.isin(np.arange(len(order)), list(equations))) if depth > 1 else []
        )
        for edge in nearby:
            if edge != [cause, effect] and (
                later := self._turn(edge[0], edge[1], depth - 1, total)
            ):
                return later | set(equations)
        self.order, self.equations = before
        return set()

    def improve(self) -> None:
        """Reverse lag-0 edges while that lowers the cost."""
        unsettled = np.ones(len(self.order), dtype=bool)
        for _ in range(MOST_SWEEPS):
            edges = self._edges_at(unsettled)
            unsettled[:] = False
            for effect, cause in edges:
                unsettled[list(self._turn(effect, cause))] = True
            if not unsettled.any():
                return

    def settle(self) -> None:
        """Adapt the prices and the directions in turn."""
        for turn in range(MOST_REPRICINGS):
            if not self.adapt_prices() and turn:
                return
            self.improve()

    def directions(self) -> np.ndarray:
        """`[effect, cause]`: the lag-0 edges whose direction the data or the constraints fix."""
        size, knowledge = len(self.order), self.knowledge
        firm = self._margins[0] > FIRM
        known = knowledge.required[0, :, :size] | ~knowledge.allowed[0, :, :size].T
        return compelled(self.kept[0, :, :size], known | firm & (self._margins[1] > DECISIVE), firm)


@njit(cache=True, nogil=True, fastmath=True)
def _subtract_terms(
    residuals: np.ndarray, columns: np.ndarray, chosen: np.ndarray, weights: np.ndarray
) -> None:
    size, lags = len(columns), columns.shape[1] - len(residuals)
    for term in chosen:
        source, weight = columns[term % size, lags - term // size :], weights[term]
        for row in range(len(residuals)):
            residuals[row] -= weight * source[row]
