"""The search for the edges and their directions."""

from collections.abc import Iterator

import numpy as np

from lagwise.linear.cgp_edges import Prices, check_edge_count, settle
from lagwise.linear.cgp_likelihood import GaussianPoint, Point
from lagwise.linear.cgp_process import Process
from lagwise.linear.cgp_reversal import Reversals
from lagwise.linear.cgp_start import graph_at_prices, lagged_order
from lagwise.linear.knowledge import reachable
from lagwise.linear.moments import Sample
from lagwise.linear.ordering import causal_order
from lagwise.linear.orientation import DECISIVE

SMALL = 8  # up to this many variables, every neighbouring order gets a whole refit
MOST_ROUNDS = 12


def _neighbours(graph: np.ndarray) -> Iterator[np.ndarray]:
    """Orders that turn one edge, the paths into one variable, or everything."""
    paths = reachable(graph)
    order = paths.sum(axis=1).argsort(kind="stable")
    rank = order.argsort()
    yield order[::-1]
    for effect in paths.any(axis=1).nonzero()[0]:
        above = paths[effect, order] | (order == effect)
        yield np.concatenate([order[above][::-1], order[~above]])
        for cause in graph[effect].nonzero()[0]:
            below = (paths[order, cause] | (order == cause)) & (order != effect)
            early = (rank[order] < rank[cause]) | (above & ~below)
            yield np.concatenate([order[early], order[~early]])


class Search:
    """Graphs are fitted by least squares, and compared under densities fitted to each.

    A wrong order bends c to suit it, and then no single reversal gains. So the search starts from
    several orders, and on a small graph it refits each neighbouring order from scratch.
    """

    def __init__(self, sample: Sample, prices: Prices) -> None:
        self.sample, self.prices = sample, prices
        self.covariance = sample.moments.innovation_covariances()[-1]
        self.started: set[bytes] = set()
        self.scores: dict[bytes, float] = {}
        self.best: Point
        self.best_score = -np.inf

    def offer(self, process: Process, first_prices: Prices | None = None) -> None:
        """Settle `process`, under `first_prices` to begin with, and keep it if it is the best."""
        point = settle(GaussianPoint(self.sample, process), first_prices or self.prices)
        pattern = (point.process.graph != 0).tobytes()
        scored = point.with_noise()
        score = self.prices.score(scored)
        self.scores[pattern] = max(score, self.scores.get(pattern, -np.inf))
        if score > self.best_score + 1e-3:
            self.best, self.best_score = scored, score

    def _try_order(self, order: np.ndarray) -> None:
        prices = self.prices.within(order)
        if (prices.required != self.prices.required).any():
            return
        graph = graph_at_prices(self.covariance, self.sample.n_rows, prices)
        if (pattern := (graph != 0).tobytes()) not in self.started:
            self.started.add(pattern)
            check_edge_count(np.count_nonzero(graph))
            self.offer(Process(graph, np.zeros((self.sample.lags + 1,) * 2)), prices)

    def _order_of(self, innovations: np.ndarray) -> np.ndarray:
        return causal_order(innovations, self.prices.allowed, self.prices.required)

    def begin(self) -> None:
        """Start from the order that non-Gaussianity suggests, and from the one the lags do."""
        moments = self.sample.moments
        reduced = moments.reduced_form()
        self._try_order(self._order_of(self.sample.residuals(reduced, moments.intercept(reduced))))
        self._try_order(lagged_order(moments, self.prices))

    def improve(self) -> Point:
        for _ in range(MOST_ROUNDS):
            before, process = self.best_score, self.best.process
            if self.sample.size <= SMALL:
                for order in _neighbours(process.graph):
                    self._try_order(order)
            elif (graph := Reversals(self.best, self.prices).improved()) is not None:
                self.offer(Process(graph, process.coefficients))
            if self.best_score < before + 1:
                break
        return self.best

    @property
    def doubted(self) -> np.ndarray:
        """`[effect, cause]`: the pairs that some nearly as good graph joins the other way."""
        size = self.sample.size
        rivals = [
            it
            for it, score in self.scores.items()
            if score > self.best_score - DECISIVE / self.sample.share
        ]
        return np.frombuffer(b"".join(rivals), dtype=bool).reshape(-1, size, size).any(axis=0).T
