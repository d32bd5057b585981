"""The search for the edges and their directions."""

from collections.abc import Iterable, Iterator

import numpy as np

from lagwise.knowledge import reachable
from lagwise.linear.cgp_edges import Prices, check_edge_count, settle
from lagwise.linear.cgp_likelihood import GaussianPoint, Point
from lagwise.linear.cgp_process import Process
from lagwise.linear.cgp_reversal import Reversals
from lagwise.linear.cgp_start import graph_at_prices, lagged_order
from lagwise.linear.moments import Sample
from lagwise.linear.ordering import causal_order, negentropy, sparsest_order
from lagwise.linear.orientation import DECISIVE
from lagwise.linear.pruning import edge_penalty

# Up to so many variables, every neighbouring order gets a whole refit. Gaussian noise leaves only
# the lags to tell orders apart, so there it pays for longer.
SMALL, SMALL_IF_GAUSSIAN = 8, 16
MOST_ROUNDS = 12
CROWDED = 0.12  # terms of a VAR equation for each row


def _neighbours(graph: np.ndarray) -> Iterator[np.ndarray]:
    """Orders that turn one edge, the paths into one variable, or everything."""
    paths = reachable(graph)
    order = paths.sum(axis=1).argsort(kind="stable")
    rank = order.argsort()
    yield order[::-1]
    for effect in np.flatnonzero(paths.any(axis=1)):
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
        self.thorough = sample.size <= SMALL
        self.started: set[bytes] = set()
        self.scores: dict[bytes, float] = {}
        self.best: Point
        self.best_score = -np.inf

    def offer(self, process: Process, within: Prices | None = None) -> None:
        """Settle `process`, `within` narrower prices if given, and keep it if it is the best."""
        point = settle(GaussianPoint(self.sample, process), within or self.prices)
        pattern = (point.process.graph != 0).tobytes()
        scored = point.with_noise()
        score = self.prices.score(scored)
        self.scores[pattern] = max(score, self.scores.get(pattern, -np.inf))
        if score > self.best_score + 1e-3:
            self.best, self.best_score = scored, score

    def _try_orders(self, orders: Iterable[np.ndarray]) -> None:
        starts = []
        for order in orders:
            prices = self.prices.within(order)
            if (prices.required == self.prices.required).all():
                graph = graph_at_prices(self.covariance, self.sample.n_rows, prices)
                if (pattern := (graph != 0).tobytes()) not in self.started:
                    self.started.add(pattern)
                    starts.append((int(np.count_nonzero(graph)), graph, prices))
        fewest = min((count for count, _, _ in starts), default=0)
        check_edge_count(fewest)
        for count, graph, prices in starts:
            # A wrong order needs extra edges; one that needs many more is not worth a fit.
            if count <= 1.2 * fewest + SMALL:
                self.offer(Process(graph, np.zeros((self.sample.lags + 1,) * 2)), prices)

    def begin(self) -> None:
        """Start from the orders that non-Gaussianity, the lags and sparsity suggest."""
        moments, prices = self.sample.moments, self.prices
        reduced = moments.reduced_form()
        innovations = self.sample.residuals(reduced, moments.intercept(reduced))
        orders = [
            causal_order(innovations, prices.allowed, prices.required),
            lagged_order(moments, prices),
        ]
        n_rows, size = self.sample.n_rows, self.sample.size
        if (
            size > SMALL
            and 2 * n_rows * np.median([negentropy(it) for it in innovations.T]) < DECISIVE
        ):
            self.thorough = size <= SMALL_IF_GAUSSIAN
            penalty = edge_penalty(n_rows, size)
            orders.append(sparsest_order(self.covariance, n_rows, penalty, prices.required))
        self._try_orders(orders)
        if not self.thorough and size * self.sample.lags > CROWDED * n_rows:
            # A VAR with so many terms fits part of the noise and blurs its shape. The process
            # has few, so its forecast errors give a better order.
            innovations = np.linalg.solve(
                np.eye(size) - self.best.process.graph, self.best.residuals.T
            )
            self.covariance = np.cov(innovations)
            self._try_orders([causal_order(innovations.T, prices.allowed, prices.required)])

    def improve(self) -> Point:
        for _ in range(MOST_ROUNDS):
            before, process = self.best_score, self.best.process
            if self.thorough:
                self._try_orders(_neighbours(process.graph))
            elif (graph := Reversals(self.best, self.prices).improved()) is not None:
                self.offer(Process(graph, process.coefficients))
            if self.best_score < before + 1:
                break
        return self.best

    @property
    def doubted(self) -> np.ndarray:
        """`[effect, cause]`: the pairs that some nearly as good graph joins the other way.

        A rival that needs more edges gets half the leeway, or no collider would ever be firm.
        """
        best, doubted = self.best.process.graph != 0, np.zeros_like(self.prices.allowed)
        for pattern, score in self.scores.items():
            rival = np.frombuffer(pattern, dtype=bool).reshape(best.shape)
            leeway = DECISIVE / (2 if rival.sum() > best.sum() else 1) / self.sample.share
            doubted |= rival.T & (score > self.best_score - leeway)
        return doubted
