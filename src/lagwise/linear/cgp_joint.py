"""The joint fit of a causal graph process: one likelihood for the graph and the coefficients."""

import numpy as np

from lagwise.linear.cgp_edges import (
    Prices,
    check_edge_count,
    edge_evidence,
    settle,
    with_graph,
)
from lagwise.linear.cgp_likelihood import Point, climb
from lagwise.linear.cgp_process import Process, ProcessFit
from lagwise.linear.cgp_reversal import reverse_edges
from lagwise.linear.cgp_start import graph_in_order, lagged_order
from lagwise.linear.knowledge import Knowledge
from lagwise.linear.moments import Sample
from lagwise.linear.ordering import causal_order
from lagwise.linear.pruning import edge_penalty


def price_edges(sample: Sample, knowledge: Knowledge) -> Prices:
    penalty = np.full((sample.size,) * 2, edge_penalty(sample.n_rows, 3 * sample.size))
    if sample.shares is not None:
        penalty /= np.maximum(sample.shares[0], 1e-3)
    penalty[~knowledge.allowed[0]], penalty[knowledge.required[0]] = np.inf, -np.inf
    return Prices(penalty)


def _first_point(sample: Sample, prices: Prices) -> Point:
    """The better of two starts: causes ordered by non-Gaussianity, and by who predicts whom."""
    moments, size = sample.moments, sample.size
    reduced = moments.reduced_form()
    innovations = sample.residuals(reduced, moments.intercept(reduced))
    covariance = moments.innovation_covariances()[-1]
    orders = [
        causal_order(innovations, prices.allowed, prices.required),
        lagged_order(moments, prices),
    ]
    blank = Point(
        sample, Process(np.zeros((size, size)), np.zeros((sample.lags + 1,) * 2), np.zeros(size))
    )
    points, seen = [], set()
    for order in orders:
        ordered = prices.within(order)
        graph = graph_in_order(covariance, sample.n_rows, ordered.penalty)
        if (pattern := (graph != 0).tobytes()) not in seen:
            seen.add(pattern)
            check_edge_count(np.count_nonzero(graph))
            points.append(settle(with_graph(blank, graph), ordered).with_noise())
    return max(points, key=prices.score)


def _polish(point: Point) -> Point:
    for _ in range(3):
        point = climb(point.with_noise(sharp=True), 0.1, steps=6)
    return point


def fit_process(
    sample: Sample, knowledge: Knowledge, start: ProcessFit | None, search: bool
) -> ProcessFit:
    prices = price_edges(sample, knowledge)
    point = (
        _first_point(sample, prices) if start is None else Point(sample, start.process).with_noise()
    )
    if search:
        point, oriented = reverse_edges(point, prices)
        point = settle(point, prices)
    point = climb(point, 0.1).with_noise()
    evidence = edge_evidence(point, prices)[None]
    likelihood = point.log_likelihood
    point = _polish(point)
    process = point.process
    count = np.count_nonzero(process.graph) + len(process.free[0])
    return ProcessFit(
        process.matrices,
        point.intercept,
        point.noise,
        evidence,
        process.graph != 0,
        likelihood,
        count,
        process,
    )


def describe(sample, process, knowledge):
    prices = price_edges(sample, knowledge)
    point = Point(sample, process).with_noise()
    return ProcessFit(
        process.matrices,
        point.intercept,
        point.noise,
        edge_evidence(point, prices)[None],
        process.graph != 0,
        point.log_likelihood,
        0,
        process,
    )


def score_orders(sample, knowledge, orders):
    covariances = sample.moments.innovation_covariances()[list(orders)]
    return sample.n_rows * np.linalg.slogdet(covariances)[1] + 2 * np.array(orders) * sample.size**2
