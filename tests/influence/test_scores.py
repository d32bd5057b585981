"""The scores against their literal formulas, and the search against enumeration."""

from collections import Counter
from graphlib import CycleError, TopologicalSorter
from itertools import permutations, product

import numpy as np
import pytest

from lagwise.influence.ascent import Factors
from lagwise.influence.chains import Chain, run_em, smooth
from lagwise.influence.contrasts import Contrasts, basis, own_terms
from lagwise.influence.evidence import Link, Quadratic, independent_moments
from lagwise.influence.model import Family, Network
from lagwise.influence.particles import log_likelihoods
from lagwise.influence.readings import Readings
from lagwise.influence.sampling import draw_sequences
from lagwise.influence.search import ABSENT, DELAYED, INSTANT, Limits, Search
from lagwise.influence.table_score import TableScore, count_samples
from lagwise.influence.wiring import Wiring


def blank(*lengths):
    bounds = np.cumsum([0, *lengths])
    return Readings(np.zeros((1, bounds[-1]), np.int16), np.array([2]), bounds)


def test_table_score_is_the_log_likelihood_less_the_penalty_on_the_parameters():
    rng, readings, sizes = np.random.default_rng(0), blank(5, 1, 200, 2), [3, 2]
    states = np.array([rng.integers(size, size=208) for size in sizes], np.uint8)
    inputs = ((0, 1), (1, 0), (1, 1), (1, 2))
    rows = [
        (min(step, 2), *(states[chain, row - lag] for chain, lag in inputs if lag <= step))
        for row, step in enumerate(readings.positions)
    ]
    totals = Counter(rows)
    cells = Counter(zip(rows, states[0], strict=True))
    fit = sum(n * np.log(n / totals[row]) for (row, _), n in cells.items())
    score = TableScore(readings, states, sizes, penalty=1.5)
    assert score(0, inputs) == score(0, inputs) == pytest.approx(fit - 1.5 * 2 * (2 + 12 + 24))


def test_a_long_recording_counts_as_many_samples():
    assert count_samples(blank(*[5] * 40), 2) == 40
    assert count_samples(blank(3000), 2) == 1000


def legal(graph, limits):
    try:
        within = {
            e: [c for c, kind in parents if kind == INSTANT] for e, parents in enumerate(graph)
        }
        TopologicalSorter(within).prepare()
    except CycleError:
        return False
    return max(map(len, graph)) <= limits.max_parents and sum(map(len, graph)) <= limits.max_edges


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("size", "kinds"), [(4, (ABSENT, INSTANT)), (3, (ABSENT, DELAYED, INSTANT))]
)
def test_search_finds_the_enumerated_optimum(seed, size, kinds):
    rng = np.random.default_rng(seed)
    alone, together = rng.normal(1, 2, (size, size, 3)), rng.normal(0, 1, (size, size, size))

    def score(effect, parents):
        pairs = permutations([cause for cause, _ in parents], 2)
        return sum(alone[effect, *edge] for edge in parents) + sum(
            together[effect, *p] for p in pairs
        )

    pairs, limits = list(permutations(range(size), 2)), Limits(max_parents=2, max_edges=4)
    search = Search(score, dict.fromkeys(pairs, kinds), limits)
    graphs = (
        [
            tuple(
                (c, kind)
                for (e, c), kind in zip(pairs, choice, strict=True)
                if kind and e == effect
            )
            for effect in range(size)
        ]
        for choice in product(kinds, repeat=len(pairs))
    )
    best = max((graph for graph in graphs if legal(graph, limits)), key=search.total)
    assert search.run([()] * size, rng) == best


def test_a_reversal_that_scores_the_same_loses_nothing():
    choices = dict.fromkeys([(0, 1), (1, 0)], (ABSENT, INSTANT))
    graph = [(), ((0, INSTANT),)]
    assert Search(lambda _, p: len(p), choices, Limits()).reversal_loss(graph, 1, 0) == 0
    assert Search(lambda e, p: 3 * e * len(p), choices, Limits()).reversal_loss(graph, 1, 0) == 3


def test_factors_give_softmax_tables_and_their_transpose():
    rng, sizes = np.random.default_rng(0), [3, 2]
    wiring = Wiring(sizes, [[(0, 1)], [(1, 1)]], [[(1, 0), (1, 2)], []])
    terms = [[*own_terms(0), (1, 0), (1, 2)], list(own_terms(1))]
    contrasts = Contrasts(sizes, blank(3))
    factors = Factors(wiring, contrasts, terms)
    weights = rng.normal(size=factors.spans[-1].stop)

    def cells(point):
        return factors.cells(point, np.zeros(0, int), np.zeros(0))

    parts = contrasts.split(terms[0], weights[factors.spans[0]].reshape(-1, 2))
    constant, _, own, now, past = (basis(contrasts.sizes[c]) @ w for (c, _), w in parts.items())
    row = np.exp(basis(3) @ (constant[0] + now[1] + own[2] + past[0]))
    assert wiring.view(cells(weights), 0, 2)[1, 2, 0] == pytest.approx(row / row.sum(), rel=1e-4)

    counts = rng.integers(9, size=wiring.n_cells).astype(float)
    surplus = counts.copy()
    for block in range(2):
        for stage in wiring.stages(block):
            seen = wiring.view(surplus, block, stage)
            seen -= seen.sum(axis=-1, keepdims=True) * wiring.view(cells(weights), block, stage)
    steps = 0.01 * np.eye(len(weights))
    slopes = [counts @ np.log(cells(weights + h) / cells(weights - h)) / 0.02 for h in steps]
    assert factors.gradient(surplus) == pytest.approx(slopes, abs=0.02)


def sticky_chains(n_chains, stay):
    moves = stay * np.eye(3) + (1 - stay) / 3
    emission = 0.7 * np.eye(3) + 0.1
    chains = [Chain((c,), np.full(3, 1 / 3), moves, (emission,)) for c in range(n_chains)]
    families = tuple(Family(((c, 1),), (chain.start, moves)) for c, chain in enumerate(chains))
    return chains, Network(families, *[np.arange(n_chains)] * 2, (emission,) * n_chains)


def test_soft_gradient_is_that_of_the_observed_likelihood():
    chains, network = sticky_chains(2, 0.5)
    readings = Readings.from_sequences(
        draw_sequences(network, np.random.default_rng(0), 6, 4)[0], [3, 3]
    )
    beliefs = [smooth(chain, readings) for chain in chains]
    gradient = independent_moments(chains, beliefs, Contrasts([3, 3], readings), 1).gradient[
        1, :2, 2:4
    ]

    slope = np.linalg.norm(gradient)

    def likelihood(weight):
        matrix = weight * basis(3) @ (gradient / slope) @ basis(3).T
        child = Family(((1, 1),), network.families[1].tables, ((0, 1),), (matrix,))
        layout = network.chain_process, network.leaf_chain, network.emissions
        return log_likelihoods(Network((network.families[0], child), *layout), readings, 200_000, 0)

    assert slope > 0.2
    assert (likelihood(0.3) - likelihood(-0.3)).sum() / 0.6 == pytest.approx(slope, abs=0.03)


def test_evidence_allows_for_the_memory_of_sticky_chains():
    chains, network = sticky_chains(8, 0.95)
    symbols = draw_sequences(network, np.random.default_rng(0), 4, 1000)[0]
    readings = Readings.from_sequences(symbols, [3] * 8)
    contrasts = Contrasts([3] * 8, readings)
    chains = [run_em(chain, readings, 10, 1.0) for chain in chains]
    moments = independent_moments(chains, [smooth(it, readings) for it in chains], contrasts, 1)
    gains = []
    for child, parent in permutations(range(8), 2):
        evidence = Quadratic(child, [parent], 1, moments, contrasts, {}).evidence
        gains.append(evidence((Link(parent, (0.5, 0.5, 0.0), 0.0),)) - evidence(()))
    assert np.exp(gains).mean() < 1  # a Bayes factor averages 1 at most where nothing acts
