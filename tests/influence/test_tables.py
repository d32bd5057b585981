"""Influences that have next to no additive part, and chains that are still settling."""

import numpy as np
import pytest

import lagwise as lw
from lagwise.datasets.influence import simulate_influence
from lagwise.influence.turning import Turning

SIZES = {"n_processes": 4, "n_edges": 4, "n_latents": 2, "n_leaves": 4, "n_test": 1}


def found_and_true(seed, **settings):
    sample = simulate_influence(
        np.random.default_rng(seed), n_sequences=2500, family="table", **SIZES
    )
    processes = {f"p{i}": [f"x{j}" for j in it] for i, it in enumerate(sample.columns)}
    edges = lw.InfluenceNetwork(processes, **settings).fit(sample.train).edges_
    true = {(f"p{cause}", f"p{effect}") for effect, cause in np.argwhere(sample.graph)}
    return set(zip(edges["cause"], edges["effect"], strict=True)), true


def test_interactions_turn_an_edge_that_the_first_slice_leaves_open(monkeypatch):
    found, true = found_and_true(1)
    assert found == true
    monkeypatch.setattr(Turning, "backward_edges", lambda *_: [])
    found, true = found_and_true(1)
    assert {edge[::-1] for edge in found - true} & true


@pytest.mark.parametrize("n_slices", [3, 6])
def test_chains_that_settle_from_their_start_together_are_not_joined(n_slices):
    rng = np.random.default_rng(0)
    lean = 1.5 * rng.normal(size=(n_slices, 4, 3))
    states = (lean + rng.gumbel(size=(1500, n_slices, 4, 3))).argmax(axis=-1)
    read = 3 * np.eye(3)[np.repeat(states, 2, axis=-1)]
    table = (read + rng.gumbel(size=read.shape)).argmax(axis=-1)
    processes = {"a": ["x0", "x1", "x2", "x3"], "b": ["x4", "x5"], "c": ["x6", "x7"]}
    model = lw.InfluenceNetwork(processes).fit(table)
    assert model.edges_.empty
    assert model.latents_["columns"].tolist()[:2] == ["x0, x1", "x2, x3"]
