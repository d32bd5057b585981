from itertools import combinations

import numpy as np
import pytest
from scipy.optimize import isotonic_regression

from lagwise.report.layout import isotonic, lay_out


def draw(n_nodes, edges, rng):
    sizes = np.column_stack([rng.uniform(30, 120, n_nodes), np.full(n_nodes, 22)])
    label_sizes = np.full((len(edges), 2), 12.0)
    return lay_out(sizes, edges, label_sizes), np.vstack([sizes, label_sizes])


@pytest.mark.parametrize(("n_nodes", "n_edges"), [(3, 6), (30, 12), (30, 70)])
def test_no_name_or_label_covers_another(n_nodes, n_edges):
    rng = np.random.default_rng(n_edges)
    pairs = rng.permutation(np.argwhere(~np.eye(n_nodes, dtype=bool)))[:n_edges]
    layout, boxes = draw(n_nodes, [tuple(pair) for pair in pairs.tolist()], rng)
    centres = np.vstack([layout.centres, layout.labels])
    for a, b in combinations(range(len(boxes)), 2):
        assert (np.abs(centres[a] - centres[b]) >= (boxes[a] + boxes[b]) / 2).any()
    assert (centres - boxes / 2 > -1e-9).all()
    assert (centres + boxes / 2 < layout.extent + 1e-9).all()


def test_a_river_network_flows_one_way_without_crossings():
    rng = np.random.default_rng(0)
    edges = [(node, int(rng.integers(node))) for node in range(1, 30)]
    layout, _ = draw(30, edges, rng)
    along, across = layout.centres[:, layout.flow], layout.centres[:, 1 - layout.flow]
    assert all(along[cause] < along[effect] for cause, effect in edges)
    for (a, b), (c, d) in combinations(edges, 2):
        if along[a] == along[c] and along[b] == along[d]:
            assert (across[a] - across[c]) * (across[b] - across[d]) >= 0


@pytest.mark.parametrize("size", [1, 2, 7, 60])
def test_isotonic_regression_is_scipys(size):
    rng = np.random.default_rng(size)
    for _ in range(20):
        values, weights = rng.integers(-5, 5, size) / 3, rng.integers(1, 6, size).tolist()
        expected = isotonic_regression(values, weights=weights).x
        np.testing.assert_allclose(isotonic(values, weights), expected, atol=1e-12)
