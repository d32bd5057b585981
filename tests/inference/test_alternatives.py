"""Ranges over the graphs that fit as well."""

import numpy as np
import pytest

from lagwise.inference.alternatives import Doubts, LinearGraph
from lagwise.inference.effects import total_effects, variance_parts

UNORIENTED = [(1, 0), (3, 2), (4, 2), (4, 3), (6, 5), (7, 6)]  # a pair, a triangle and a chain
ORIENTED = [(2, 1), (5, 4), (6, 0), (8, 7), (8, 3)]


def shares(graph):
    parts = variance_parts(graph.matrices, graph.scale, 4)
    return parts / parts.sum(axis=2, keepdims=True)


@pytest.mark.parametrize("answer", [shares, lambda it: total_effects(it.matrices, 4)])
@pytest.mark.parametrize("driven", [False, True])
def test_turning_all_groups_at_once_gives_the_range_of_turning_each(answer, driven):
    rng = np.random.default_rng(0)
    matrices, unoriented = np.zeros((3, 9, 9)), np.zeros((9, 9), dtype=bool)
    matrices[1:] = rng.normal(0, 0.3, (2, 9, 9)) * (rng.random((2, 9, 9)) < 0.2)
    for edge in UNORIENTED + ORIENTED:
        matrices[0][edge], unoriented[edge] = rng.uniform(0.3, 1), edge in UNORIENTED
    graph = LinearGraph(matrices, rng.uniform(0.5, 2, 9))
    doubts = Doubts(graph, list("abcdefghi"), unoriented, 0.8 * matrices if driven else None)

    each, at_once = doubts.range_of(answer, 1.0), doubts.range_by_source(answer, 1.0)
    assert each.in_words().count("direction") == 3
    np.testing.assert_array_equal(at_once.rests_on, each.rests_on)
    np.testing.assert_allclose([at_once.fall, at_once.rise], [each.fall, each.rise], atol=1e-12)
