from itertools import permutations

import numpy as np
import pytest
from scipy.signal import lfilter

from lagwise import StructuralVAR
from lagwise.regression.design import Design
from lagwise.regression.orientation import SIGN_NOTE, compelled, skew_lean


def colliders(graph):
    apart = ~(graph | graph.T | np.eye(len(graph), dtype=bool))
    return graph[:, :, None] & graph[:, None, :] & apart


@pytest.mark.parametrize("seed", range(25))
def test_compelled_edges_are_those_shared_by_every_equivalent_graph(seed):
    graph = np.tril(np.random.default_rng(seed).random((5, 5)) < 0.55, -1)
    shared = graph.copy()
    for place in map(np.array, permutations(range(5))):
        other = (graph | graph.T) & (place[:, None] > place)
        if np.array_equal(colliders(other), colliders(graph)):
            shared &= other
    assert np.array_equal(compelled(graph, np.zeros_like(graph), graph), shared)


def test_a_known_direction_passes_down_a_chain_of_firm_edges():
    chain = np.eye(4, k=-1, dtype=bool)
    known, firm = np.zeros_like(chain), chain.copy()
    known[1, 0], firm[3, 2] = True, False
    assert compelled(chain, known, firm).diagonal(-1).tolist() == [True, True, False]


def lean_of(values):
    sample = Design(values, np.arange(1, len(values)), 1, len(values) - 1)
    matrices = sample.moments.reduced_form()
    return skew_lean(sample, sample.residuals(matrices, sample.moments.intercept(matrices)))


def test_skewed_levels_lean_from_cause_to_effect():
    smooth = lfilter([0.8], [1, -0.6], np.random.default_rng(0).normal(size=(4000, 2)), axis=0)
    lean = lean_of((smooth + 0.07 * smooth**2) @ [[1, 0.6], [0, 1]])
    assert lean[1, 0] == 0 and lean[0, 1] > 10


def test_there_is_no_lean_where_the_innovations_say_more():
    shocks = np.random.default_rng(0).exponential(size=(4000, 2)) @ [[1, 0.6], [0, 1]]
    assert not lean_of(lfilter([1], [1, -0.8], shocks, axis=0)).any()


def test_the_notes_say_so_wherever_a_column_s_sign_turns_an_edge():
    turned = 0
    for seed in range(10):
        smooth = lfilter(
            [0.8], [1, -0.6], np.random.default_rng(seed).normal(size=(300, 2)), axis=0
        )
        values = (smooth + 0.07 * smooth**2) @ [[1, 0.6], [0, 1]]
        models = [StructuralVAR(lags=1, adjust=False).fit(sign * values) for sign in (1, -1)]
        if not np.array_equal(*(it.adjacency_matrices_[0] != 0 for it in models)):
            turned += 1
            assert all(SIGN_NOTE in it.notes_ for it in models)
    assert turned
    plain = np.random.default_rng(0).laplace(size=(2000, 2)) @ [[1, 0.6], [0, 1]]
    assert SIGN_NOTE not in StructuralVAR(lags=1).fit(plain).notes_
