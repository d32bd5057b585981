"""Judging the reversal of each edge on its own two equations.

With c and the signals held still, a causal graph process is a linear model: each variable, less
its own memory, regressed on its causes' signals. That takes no refit of the whole graph.
"""

from dataclasses import dataclass

import numpy as np

from lagwise.knowledge import reachable
from lagwise.linear.cgp_edges import Prices
from lagwise.linear.cgp_likelihood import GaussianPoint
from lagwise.linear.moments import Sample
from lagwise.linear.ordering import negentropy
from lagwise.linear.orientation import DECISIVE, compelled
from lagwise.linear.pruning import select_terms

MOST_ROWS = 10_000  # for the shapes of the residuals; their variances use every row


@dataclass(frozen=True, eq=False)
class Equation:
    """A variable's causes, their weights, twice the log-likelihood and the price of the edges."""

    causes: np.ndarray
    weights: np.ndarray
    fit: float
    price: float


class Reversals:
    """The reversals that are open to the edges of `point`."""

    def __init__(self, point: GaussianPoint, prices: Prices) -> None:
        process, sample = point.process, point.sample
        self.graph, self.prices, self.n_rows = process.graph, prices, sample.n_rows
        self.present, self.decisive = process.graph != 0, DECISIVE / sample.share
        signals = process.signals
        maps = np.concatenate([signals, process.filters + process.graph @ signals])
        self.covariance = maps @ sample.moments.covariance @ maps.T
        if len(sample.rows) > MOST_ROWS:
            rows = sample.rows[:: len(sample.rows) // MOST_ROWS]
            sample = Sample(sample.values, rows, sample.lags, min(len(rows), sample.n_rows))
        self.columns = sample.filtered(maps, np.zeros(len(maps))).T
        self.shape_rows = sample.n_rows
        self.current = [self._regress(node, row) for node, row in enumerate(self.present)]
        # An edge beside a longer path cannot turn alone without closing a cycle.
        detour = self.present.astype(np.float32) @ reachable(self.graph) > 0
        self.edges = np.argwhere(self.present & ~detour & prices.allowed.T).tolist()

    def _regress(self, node: int, offered: np.ndarray, prune: bool = False) -> Equation:
        causes, target = (
            (offered & (self.prices.penalty[node] < np.inf)).nonzero()[0],
            len(offered) + node,
        )
        costs, variance = self.prices.penalty[node, causes], self.covariance[target, target]
        selection = select_terms(
            self.covariance[causes[:, None], causes],
            self.covariance[target, causes],
            costs if prune else np.full(len(causes), -np.inf),
            start=np.ones(len(causes), dtype=bool),
            variance=variance,
            n_rows=self.n_rows,
        )
        residuals = self.columns[target] - selection.weights @ self.columns[causes]
        fit = 2 * self.shape_rows * negentropy(residuals)
        fit -= self.n_rows * np.log(max(variance - selection.explained, 1e-15 * variance))
        return Equation(
            causes, selection.weights, fit, np.maximum(costs[selection.chosen], 0).sum()
        )

    def _reversed(self, effect: int, cause: int, prune: bool) -> tuple[Equation, Equation]:
        """The pair's equations with the edge turned, each offered the causes of both."""
        shared = self.present[effect] | self.present[cause]
        shared[cause] = False
        first = self._regress(effect, shared, prune)
        shared[effect] = True
        return first, self._regress(cause, shared, prune)

    def _gain(self, pair: tuple[int, int], turned: tuple[Equation, ...], priced: bool) -> float:
        return sum(
            new.fit - self.current[node].fit - priced * (new.price - self.current[node].price)
            for node, new in zip(pair, turned, strict=True)
        )

    def improved(self) -> np.ndarray | None:
        """The graph after the best reversals that gain and share no variable, if there are any."""
        moves = []
        for effect, cause in self.edges:
            turned = self._reversed(effect, cause, prune=True)
            if (gain := self._gain((effect, cause), turned, priced=True)) > 1:
                moves.append((gain, [effect, cause], turned))
        graph, touched = self.graph.copy(), np.zeros(len(self.graph), dtype=bool)
        for _, pair, turned in sorted(moves, key=lambda move: -move[0]):
            if touched[pair].any():
                continue
            graph[pair] = 0
            for node, equation in zip(pair, turned, strict=True):
                graph[node, equation.causes] = equation.weights
            if any(_on_cycle(graph, node) for node in pair):
                graph[pair] = self.graph[pair]
            else:
                touched[pair] = True
        return graph if touched.any() else None

    def oriented(self, doubted: np.ndarray) -> np.ndarray:
        """The edges whose direction the data or the user fix. `doubted` ones are known not to be.

        Reversed with all the causes of both ends, an edge leaves the lag-0 covariance as it is,
        so what is lost then is the evidence of the lags and the noise. Meek's rules do the rest.
        """
        known, firm = ~self.prices.allowed.T, ~doubted
        for effect, cause in self.edges:
            if not firm[effect, cause]:
                continue
            pair = effect, cause
            known[pair] = self._gain(pair, self._reversed(*pair, False), False) < -self.decisive
            if not known[pair]:
                firm[pair] = (
                    self._gain(pair, self._reversed(*pair, True), True) < -self.decisive / 2
                )
        return compelled(self.present, known, firm)


def _on_cycle(graph: np.ndarray, node: int) -> bool:
    ancestors = frontier = graph[node] != 0
    while frontier.any() and not ancestors[node]:
        frontier = graph[frontier].any(axis=0) & ~ancestors
        ancestors = ancestors | frontier
    return bool(ancestors[node])
