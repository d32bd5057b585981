"""Likelihoods and posteriors against enumeration, hmmlearn and pgmpy."""

from itertools import product

import numpy as np
import pytest

from lagwise.datasets.influence import simulate_influence
from lagwise.influence import wiring
from lagwise.influence.chains import run_em, smooth, start_chain
from lagwise.influence.coding import Coding
from lagwise.influence.export import unroll
from lagwise.influence.particles import log_likelihoods
from lagwise.influence.posteriors import posteriors
from lagwise.influence.readings import GAP, Readings

SMALL = {"n_latents": 1, "n_leaves": 2, "n_states": 2, "n_slices": 4, "n_test": 0}


def small_case(**settings):
    """A network of three chains, and recordings of 4, 1 and 3 slices with gaps."""
    rng = np.random.default_rng(1)
    sample = simulate_influence(rng, n_sequences=3, n_processes=3, n_edges=3, **SMALL, **settings)
    cells = np.where(rng.random(sample.train.shape) < 0.25, GAP, sample.train)
    readings = Readings.from_sequences(cells, [2] * 6).take(np.array([0, 1, 2, 3, 4, 8, 9, 10]))
    return sample.network, readings


def enumerate_recording(network, symbols):
    """The log-likelihood, and P(state 1) as slices x chains, summed over every latent path."""
    n_slices, n_chains = symbols.shape[1], len(network.families)
    paths = np.array(list(product((0, 1), repeat=n_slices * n_chains)))
    paths = paths.reshape(-1, n_slices, n_chains)
    mass = np.ones(len(paths))
    for step in range(n_slices):
        for chain, family in enumerate(network.families):
            mass *= family.rows(paths, step)[np.arange(len(paths)), paths[:, step, chain]]
        for leaf, chain in enumerate(network.leaf_chain):
            if symbols[leaf, step] != GAP:
                mass *= network.emissions[leaf][paths[:, step, chain], symbols[leaf, step]]
    return np.log(mass.sum()), np.tensordot(mass, paths, 1) / mass.sum()


@pytest.mark.parametrize(
    ("settings", "block_cells"),
    [({}, 20_000), ({}, 8), ({"family": "table"}, 8), ({"feedback": True}, 20_000)],
)
def test_filter_and_sampler_match_enumeration(settings, block_cells, monkeypatch):
    monkeypatch.setattr(wiring, "BLOCK_CELLS", block_cells)
    network, readings = small_case(**settings)
    parts = np.split(readings.symbols, readings.bounds[1:-1], axis=1)
    exact, marginals = zip(*(enumerate_recording(network, part) for part in parts), strict=True)
    assert log_likelihoods(network, readings, 50_000, 0) == pytest.approx(exact, abs=0.02)

    copies = Readings(
        np.tile(readings.symbols, 200),
        readings.n_symbols,
        np.append(0, np.cumsum(np.tile(np.diff(readings.bounds), 200))),
    )
    beliefs = np.array(posteriors(network, copies, 400, np.random.default_rng(0)))
    sampled = beliefs[..., 1].reshape(3, 200, -1).mean(axis=1).T
    assert sampled == pytest.approx(np.vstack(marginals), abs=0.03)


@pytest.mark.parametrize("family", ["additive", "table"])
def test_unrolled_network_gives_pgmpy_the_same_posterior(family):
    inference = pytest.importorskip("pgmpy.inference")
    network, readings = small_case(family=family)
    symbols = readings.symbols[:, :4]
    codings = tuple(Coding(f"x{leaf}", ("a", "b")) for leaf in range(6))
    model = unroll(network, ["u", "v", "w"], codings, 4)
    assert model.check_model()
    seen = {f"x{leaf}@{t}": "ab"[s] for (leaf, t), s in np.ndenumerate(symbols) if s != GAP}
    answer = inference.VariableElimination(model).query(["v@2"], seen, show_progress=False)
    assert answer.values[1] == pytest.approx(enumerate_recording(network, symbols)[1][2, 1])


def test_em_step_matches_hmmlearn():
    hmm = pytest.importorskip("hmmlearn.hmm")
    rng = np.random.default_rng(2)
    readings = Readings(
        rng.integers(4, size=(1, 90), dtype=np.int16), np.array([4]), np.r_[0, 7, 90]
    )
    chain = start_chain(readings, (0,), 3, rng)
    priors = dict.fromkeys(("startprob_prior", "transmat_prior", "emissionprob_prior"), 3.0)
    peer = hmm.CategoricalHMM(3, n_iter=1, init_params="", **priors)
    peer.startprob_, peer.transmat_ = chain.start, chain.transition
    peer.emissionprob_ = chain.emissions[0]
    data = readings.symbols.T, [7, 83]
    stepped = run_em(chain, readings, 1, pseudo_count=2.0)
    assert stepped.log_likelihood == pytest.approx(peer.score(*data))
    assert smooth(chain, readings) == pytest.approx(peer.predict_proba(*data))
    peer.fit(*data)
    assert stepped.start == pytest.approx(peer.startprob_)
    assert stepped.transition == pytest.approx(peer.transmat_)
    assert stepped.emissions[0] == pytest.approx(peer.emissionprob_)


@pytest.mark.parametrize("seed", range(4))
def test_exact_em_never_lowers_its_objective(seed):
    rng = np.random.default_rng(seed)
    sample = simulate_influence(rng, n_sequences=40, n_processes=1, n_edges=0, n_test=0)
    cells = np.where(rng.random(sample.train.shape) < 0.3, GAP, sample.train)
    readings = Readings.from_sequences(cells, [3] * 5)
    chain = run_em(start_chain(readings, (0, 1, 3), 2 + seed % 2, rng), readings, 40, 0.5)
    assert np.diff(chain.history).min() > -1e-9
    assert chain.history[-1] > chain.history[0]


def test_em_does_not_collapse_when_the_first_leaf_is_noise():
    rng = np.random.default_rng(3)
    settings = {"n_processes": 1, "n_latents": 1, "n_leaves": 4, "n_edges": 0, "n_test": 0}
    cells = simulate_influence(rng, n_sequences=300, **settings).train
    cells[..., 0] = rng.integers(3, size=cells.shape[:2])
    readings = Readings.from_sequences(cells, [3] * 4)
    chain = run_em(start_chain(readings, (0, 1, 2, 3), 3, rng), readings, 20, 5.0)
    assert chain.emissions[1].max(axis=1).mean() > 0.55
