import numpy as np
import pytest

from lagwise.datasets.regimes import simulate_regimes


def draw(kind, seed=0):
    return simulate_regimes(np.random.default_rng(seed), kind=kind)


def disturbances(sample, matrices):
    x = sample.values
    return x[2:] - sum(x[2 - lag : len(x) - lag] @ it.T for lag, it in enumerate(matrices))


@pytest.mark.parametrize(("kind", "n_regimes"), [("in_turn", 3), ("recurring", 2), ("flip", 2)])
def test_each_row_is_best_explained_by_the_graph_of_its_regime(kind, n_regimes):
    sample = draw(kind)
    assert len(sample.matrices) == n_regimes
    errors = np.array([(disturbances(sample, it) ** 2).mean(axis=1) for it in sample.matrices])
    for regime in range(n_regimes):
        means = errors[:, sample.regimes[2:] == regime].mean(axis=1)
        assert means.argmin() == regime and means.min() == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("seed", range(3))
def test_two_edges_go_and_two_come_at_each_change(seed):
    graphs = draw("in_turn", seed).matrices.any(axis=1).astype(int)
    for change in np.diff(graphs, axis=0):
        assert (change == 1).sum() == (change == -1).sum() == 2


def test_recurring_spells_last_100_to_300_steps():
    spells = np.diff(np.flatnonzero(np.diff(draw("recurring").regimes)))
    assert len(spells) > 8 and spells.min() >= 100 and spells.max() <= 300


def test_a_flip_changes_one_sign_and_no_size():
    before, after = draw("flip").matrices
    assert (before != after).sum() == 1 and (abs(before) == abs(after)).all()


@pytest.mark.parametrize(("kind", "drifts"), [("drift", True), ("steady", False)])
def test_a_drift_is_one_regime_that_nears_its_last_weights(kind, drifts):
    sample = draw(kind)
    assert not sample.regimes.any()
    [matrices] = sample.matrices
    first, _, last = (disturbances(sample, matrices)[1:] ** 2).reshape(3, -1, 8).mean(axis=1)
    assert last.max() < 1.25 and (first.max() > 1.25) == drifts
