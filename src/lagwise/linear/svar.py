"""The structural VAR: a free sparse matrix for each lag."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from lagwise.errors import InputError
from lagwise.knowledge import Knowledge, named_lags, resolve_knowledge
from lagwise.linear.base import LinearModel
from lagwise.linear.drivers import Drivers, find_drivers, has_restless_spells, shows_drivers
from lagwise.linear.fit import LinearFit
from lagwise.linear.guards import Prepared
from lagwise.linear.moments import Sample
from lagwise.linear.ordering import causal_order, negentropy, sparsest_order
from lagwise.linear.orientation import DECISIVE, skew_lean
from lagwise.linear.pruning import edge_penalty
from lagwise.linear.svar_prices import term_prices
from lagwise.linear.svar_search import GraphSearch
from lagwise.linear.svar_weights import Weights

HOPELESS = 4  # lag-0 edges a variable, past which a graph with drivers is not worth refining


@dataclass(frozen=True, eq=False)
class HiddenDrivers:
    """What `StructuralVAR` found of causes that were not recorded.

    Attributes:
        loadings: variable x factor, the effect of each factor's typical surprise in the variable's
            standard deviations, up to a rotation. It has no columns where the drivers are too many
            or too irregular to be modelled as a few factors.
        inflation: by how much they inflate the evidence for an unrelated pair; 1 if modelled.
        apparent_pairs: how many ordered pairs would have had an edge, were they ignored.
    """

    loadings: pd.DataFrame
    inflation: float
    apparent_pairs: int


@dataclass(frozen=True, eq=False)
class FreeLagFit(LinearFit):
    """The terms that predict the series, in their causal `order`, and any `drivers` behind them."""

    order: np.ndarray
    drivers: Drivers | None


def _innovations(sample: Sample) -> np.ndarray:
    matrices = sample.moments.reduced_form()
    return sample.residuals(matrices, sample.moments.intercept(matrices))


def _first_search(
    sample: Sample, knowledge: Knowledge, innovations: np.ndarray, prices: np.ndarray
) -> GraphSearch:
    """Order by the shape of the noise and, where much of it is Gaussian, by sparsity as well."""
    orders = [causal_order(innovations, knowledge.allowed[0], knowledge.required[0])]
    shapes = 2 * sample.n_rows * np.array([negentropy(it) for it in innovations.T])
    if np.quantile(shapes, 1 / 3) < DECISIVE:
        covariance = sample.moments.innovation_covariances()[-1]
        penalty = edge_penalty(sample.n_rows, sample.size)
        orders.append(sparsest_order(covariance, sample.n_rows, penalty, knowledge.required[0]))
    searches = [GraphSearch(sample, knowledge, order, prices) for order in orders]
    return min(searches, key=lambda search: search.cost)


def _worth_refining(search: GraphSearch, innovations: np.ndarray) -> bool:
    dense = search.kept[0].sum() > HOPELESS * len(search.order)
    return not ((dense or has_restless_spells(innovations)) and shows_drivers(search, innovations))


def _result(
    weights: Weights,
    evidence: np.ndarray,
    oriented: np.ndarray,
    order: np.ndarray,
    drivers: Drivers | None = None,
) -> FreeLagFit:
    estimates = weights.matrices, weights.intercept, weights.noise, evidence, oriented
    count = int(np.count_nonzero(weights.matrices))
    return FreeLagFit(*estimates, weights.log_likelihood, count, order, drivers)


def _finish(search: GraphSearch) -> FreeLagFit:
    """From the least-squares graph to the maximum-likelihood one."""
    weights = Weights(search.sample, search.matrices)
    evidence = search.ranked(weights.reselect(search.final_penalties()))
    if search.sample.shares is None:
        weights.sharpen()
    return _result(weights, evidence, search.directions(), search.order)


def _count_pairs(matrices: np.ndarray) -> int:
    joined = np.abs(matrices).sum(axis=0)
    return int(np.count_nonzero(joined) - np.count_nonzero(joined.diagonal()))


@dataclass(eq=False)
class StructuralVAR(LinearModel):
    """x(k) = intercept + sum over i = 0..lags of B_i x(k - i) + e(k), each B_i free and sparse.

    B_0 is acyclic; the later lags may form feedback loops. `LinearModel` has the other settings and
    results. An entry of `forbidden` or `required` may also be (cause, effect, lag).

    Args:
        allow_drivers: look for hidden common drivers, and keep only the edges that they do not
            explain.

    Attributes:
        hidden_drivers_: a `HiddenDrivers`, or None where there is no sign of any.
        predictive_matrices_: the terms that `intercept_` and the noise belong to. They are
            `adjacency_matrices_`, unless there are drivers: a link that a driver makes is no edge,
            but it still helps to forecast and to fill gaps.
    """

    allow_drivers: bool = True

    def _knowledge(self, lags: int) -> Knowledge:
        return resolve_knowledge(
            self.variables_,
            lags,
            forbidden=self.forbidden,
            required=self.required,
            tiers=self.tiers,
            left_out=list(self.left_out_),
        )

    def _score_orders(self, sample: Sample, orders: range) -> np.ndarray:
        """The cost of each order's sparse model. A lag has its own price, lest one fluke win it."""
        knowledge, innovations = self._knowledge(sample.lags), _innovations(sample)
        prices = np.full(knowledge.allowed.shape, edge_penalty(sample.n_rows, sample.size))
        search = _first_search(sample, knowledge, innovations, prices)
        if _worth_refining(search, innovations):
            search.improve()
        scores = {}
        for lags in reversed(orders):
            prices[lags + 1 :] = np.inf
            search.reprice(prices, search.kept)
            scores[lags] = search.cost + lags * np.log(sample.n_rows)
        least = max(named_lags("required", self.required), default=0)
        return np.array([scores[lags] if lags >= least else np.inf for lags in orders])

    def _search(
        self, sample: Sample, innovations: np.ndarray, start: FreeLagFit | None
    ) -> GraphSearch:
        knowledge = self._knowledge(sample.lags)
        kept = None if start is None else start.matrices != 0
        prices = term_prices(sample.n_rows, knowledge.allowed, kept)
        if start is None:
            search = _first_search(sample, knowledge, innovations, prices)
        else:
            search = GraphSearch(sample, knowledge, start.order, prices, start=kept)
        search.lean = skew_lean(sample, innovations)
        return search

    def _fit_sample(
        self, data: Prepared, sample: Sample, rng: np.random.Generator
    ) -> tuple[LinearFit, Sample]:
        """Look for drivers first, while any gaps are still filled without favour to a graph."""
        if not isinstance(self.allow_drivers, bool):
            raise InputError(f"allow_drivers must be True or False, not {self.allow_drivers!r}.")
        if self.allow_drivers:
            innovations = _innovations(sample)
            search = self._search(sample, innovations, None)
            if _worth_refining(search, innovations):
                search.settle()
            if drivers := find_drivers(search, innovations):
                weights, graph = Weights(sample, search.matrices), drivers.graph
                return _result(
                    weights, graph.evidence, graph.oriented, search.order, drivers
                ), sample
            if sample.shares is None:
                return _finish(search), sample
        return super()._fit_sample(data, sample, rng)

    def _estimate(self, sample: Sample, start: LinearFit | None, search: bool) -> FreeLagFit:
        assert start is None or isinstance(start, FreeLagFit)
        if start is not None and not search:
            weights = Weights(sample, start.matrices)
            weights.climb()
            return _result(weights, start.evidence, start.oriented, start.order)
        graph = self._search(sample, _innovations(sample), start)
        graph.settle()
        return _finish(graph)

    def _adopt(self, data: Prepared, fit: LinearFit, n_rows: int) -> None:
        assert isinstance(fit, FreeLagFit)
        notes = list(self.notes_)
        super()._adopt(data, fit, n_rows)
        self.predictive_matrices_ = self.adjacency_matrices_
        self.hidden_drivers_: HiddenDrivers | None = None
        if fit.drivers is None:
            return
        graph, intercept = fit.drivers.graph, self.intercept_
        loadings = pd.DataFrame(fit.drivers.loadings, data.names)
        loadings.columns = [f"driver {number + 1}" for number in range(loadings.shape[1])]
        self.hidden_drivers_ = HiddenDrivers(loadings, graph.inflation, _count_pairs(fit.matrices))
        self.notes_ = [*notes, _describe(self.hidden_drivers_, _count_pairs(graph.matrices))]
        super()._adopt(data, replace(fit, matrices=graph.matrices), n_rows)
        self.intercept_ = intercept


def _describe(drivers: HiddenDrivers, n_pairs: int) -> str:
    count = drivers.loadings.shape[1]
    remedy = (
        f"They were modelled as {count} hidden factor{'s' * (count > 1)} with memory."
        if count
        else f"They inflate the evidence for an unrelated pair {drivers.inflation:.1f} times, so "
        "only links that stand out from that background count; a weak true edge may be missed."
    )
    return (
        f"Something that was not recorded drives many variables at once. {remedy} "
        f"{drivers.apparent_pairs:,} pairs seemed linked, and {n_pairs:,} have an edge."
    )
