"""The joint fit of a causal graph process: one likelihood for the graph and the coefficients."""

from dataclasses import replace

import numpy as np

from lagwise.knowledge import Knowledge
from lagwise.linear.cgp_edges import Prices, edge_evidence, settle
from lagwise.linear.cgp_likelihood import GaussianPoint, Point
from lagwise.linear.cgp_process import ProcessFit
from lagwise.linear.cgp_reversal import Reversals
from lagwise.linear.cgp_search import Search
from lagwise.linear.moments import NEARLY_COMPLETE, Sample
from lagwise.linear.pruning import edge_penalty

POLISHES = 3


def price_edges(sample: Sample, knowledge: Knowledge) -> Prices:
    """A candidate counts three times over, as it is tried both ways and through the lags."""
    price = edge_penalty(sample.n_rows, 3 * sample.size)
    return Prices.under(knowledge, price if sample.shares is None else price / sample.shares[0])


def _inflation(point: Point) -> np.ndarray:
    """`[effect, cause]`: how far memory left in the residuals inflates a chance statistic.

    All variables share one memory here. Where theirs differ, unrelated ones would look linked.
    """
    sent = point.sample.filtered(
        point.process.signals, point.process.signals @ point.sample.moments.means
    )
    left, carried = (
        np.einsum("kn,kn->n", it[1:], it[:-1]) / np.einsum("kn,kn->n", it, it)
        for it in (point.residuals - point.noise.mean, sent)
    )
    product = np.outer(left, carried).clip(0, 0.9)
    return (1 + product) / (1 - product)


def _as_fit(point: Point, evidence: np.ndarray, oriented: np.ndarray) -> ProcessFit:
    process = point.process
    count = int(np.count_nonzero(process.graph)) + process.n_coefficients
    return ProcessFit(
        process.matrices,
        point.intercept,
        point.noise,
        evidence,
        oriented,
        point.log_likelihood,
        count,
        process,
    )


def describe(point: Point, prices: Prices, doubted: np.ndarray) -> ProcessFit:
    """`point` with the evidence for each edge and its direction."""
    evidence, shares = edge_evidence(point, prices)[None], point.sample.shares
    evidence = evidence if shares is None else evidence * shares[:1]
    return _as_fit(point, evidence, Reversals(point, prices).oriented(doubted))


def fit_process(
    sample: Sample, knowledge: Knowledge, start: ProcessFit | None, search: bool
) -> ProcessFit:
    """The best process for `sample`; from `start`, and with its edges unless `search`."""
    if start is not None and not search:
        point = GaussianPoint(sample, start.process).with_noise().climb(passes=1)
        return _as_fit(point, start.evidence, start.oriented)
    prices = price_edges(sample, knowledge)
    graphs = Search(sample, prices)
    if start is None:
        graphs.begin()
    else:
        graphs.offer(start.process)
    point = graphs.improve().climb().with_noise()
    prices = Prices(prices.penalty * _inflation(point))
    point = settle(point, prices, rounds=3)
    fit = describe(point, prices, graphs.doubted)
    # Many filled cells would blur a sharp peak, or fake one.
    for _ in range(POLISHES if sample.share > NEARLY_COMPLETE else 0):
        point = point.with_noise(sharp=True).climb()
    # The sharp densities fit a little of the noise too, so models are compared without them.
    return replace(_as_fit(point, fit.evidence, fit.oriented), log_likelihood=fit.log_likelihood)


def score_orders(sample: Sample, knowledge: Knowledge, orders: range) -> np.ndarray:
    """For each order, minus twice the log posterior, plus 2 a coefficient and ln n a lag.

    The graph is searched once, at the order that a free VAR's AIC suggests.
    """
    covariances = sample.moments.innovation_covariances()[orders.start : orders.stop]
    n_rows, size = sample.n_rows * sample.share, sample.size
    guess = np.argmin(n_rows * np.linalg.slogdet(covariances)[1] + 2 * size**2 * np.array(orders))
    first = sample.truncate(orders[guess])
    graphs = Search(first, price_edges(first, knowledge))
    graphs.begin()
    process = graphs.improve().process
    fits = [GaussianPoint(sample.truncate(it), process.with_lags(it)).climb() for it in orders]
    # One set of densities for all orders, so that their differences are not the densities' chance.
    noise, scores = fits[-1].with_noise().climb().with_noise().noise, []
    for fit in fits:
        value = Point(fit.sample, fit.process, noise).climb().value * sample.share
        scores.append(2 * fit.process.n_coefficients + fit.process.lags * np.log(n_rows) - value)
    return np.array(scores)
