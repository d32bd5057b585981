"""The graph behind slow sensors, read from the skew of the levels."""

from itertools import permutations

import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.stats import gamma

import lagwise as lw
from lagwise.regression.feedback_skew import TYPICAL_BEND, Levels, Settled
from lagwise.regression.feedback_slow import SlowSensors

TRUTH = np.zeros((6, 6))
TRUTH[[2, 3, 3, 2, 4, 5], [0, 1, 2, 3, 2, 4]] = 0.5, 0.45, 0.5, 0.4, 0.55, 0.5


def scans(seed, n_subjects=6, n_steps=500, fine=4):
    """On/off inputs that mix at once, read through a slow, saturating and noisy sensor."""
    rng, length = np.random.default_rng(seed), (n_steps + 20) * fine
    response, found = gamma.pdf(np.arange(15 * fine) / fine, 5, scale=0.7) / fine, []
    for _ in range(n_subjects):
        ends = rng.exponential(np.tile([8 * fine, 2 * fine], (6, n_steps))).cumsum(axis=1)
        inputs = np.array([np.searchsorted(it, np.arange(length)) % 2 for it in ends])
        signals = lfilter(response, 1, np.linalg.solve(np.eye(6) - TRUTH, inputs))
        read = np.log1p(0.5 * signals.T[20 * fine :: fine])
        found.append(read + rng.normal(size=read.shape) * 0.4 * read.std(axis=0).min())
    return found


def graph(model):
    return (model.adjacency_matrices_ != 0).any(axis=0)


@pytest.mark.parametrize("sign", [1, -1])
def test_the_graph_is_found_with_its_two_way_link(sign):
    model = lw.discover([sign * it for it in scans(0)], max_lags=3)
    np.testing.assert_array_equal(graph(model), TRUTH != 0)
    assert (model.edges_["lag"] == 0).all()
    note = next(it for it in model.notes_ if "slow sensors" in it)
    assert "sign" in note
    assert f"every column {'up' if sign > 0 else 'down'}" in note


def test_the_lags_still_predict_and_the_units_do_not_matter():
    data, units = scans(1), 10.0 ** np.arange(6)
    model, plain = (lw.StructuralVAR(lags=2, allow_feedback=it).fit(data) for it in (True, False))
    assert model.has_feedback_
    assert not plain.has_feedback_
    np.testing.assert_allclose(model.forecast(data[0])["mean"], plain.forecast(data[0])["mean"])
    scaled = lw.StructuralVAR(lags=2).fit([it * units for it in data])
    expected = model.adjacency_matrices_ * units[:, None] / units
    np.testing.assert_allclose(scaled.adjacency_matrices_, expected, rtol=1e-5)


def test_constraints_and_gaps():
    rng = np.random.default_rng(0)
    data = [np.where(rng.random(it.shape) < 0.05, np.nan, it) for it in scans(2)]
    model = lw.StructuralVAR(lags=2, forbidden=[("x4", "x5")], required=[("x0", "x1")]).fit(data)
    found = graph(model)
    assert found[1, 0]
    assert not found[5, 4]
    assert found[2, 3]
    assert found[3, 2]
    assert model.contradictions_[["cause", "effect"]].values.tolist() == [["x4", "x5"]]


def test_a_slow_skewed_table_with_true_lags_keeps_them():
    rng = np.random.default_rng(0)
    values = rng.exponential(size=(3000, 3))
    for k in range(1, len(values)):
        values[k] += 0.7 * values[k - 1] + [0, 0.3 * values[k - 1, 0], 0]
        values[k, 2] += 0.5 * values[k, 1]
    model = lw.StructuralVAR(lags=2).fit(values)
    assert not model.has_feedback_
    assert model.adjacency_matrices_[1, 1, 0] == pytest.approx(0.3, abs=0.05)


def test_only_a_graph_with_few_triangles_rules_out_a_shared_input():
    def found(now):
        return SlowSensors(now[None], now[None], now != 0, 1.0)

    assert found(TRUTH).rules_out_drivers
    assert not found(np.tri(4, k=-1) / 4).rules_out_drivers


@pytest.fixture
def levels():
    values = scans(3, n_subjects=1)[0]
    return Levels(
        (values - values.mean(axis=0)) / values.std(axis=0), np.full(6, 0.05), 200, 300, 1
    )


def test_the_deviance_is_that_of_the_whole_tensor_of_third_moments(levels):
    """With a saturated model, whose inputs are white, and bends by plain ridge regression."""
    root = np.linalg.cholesky(levels.correlation)
    unmixing, deviances = np.linalg.inv(root), []
    turn = np.linalg.qr(np.eye(6) + 0.1 * np.random.default_rng(0).normal(size=(6, 6)))[0]
    plain = Levels(levels.values, np.zeros(6), 200, 300, 1)
    for filters in (unmixing, turn @ unmixing):
        filters = filters * np.sign(filters.diagonal())[:, None]
        inputs, mixing = levels.values @ filters.T, np.linalg.inv(filters)
        left = np.einsum("ka,kb,kc->abc", inputs, inputs, inputs) / len(inputs)
        left[*np.diag_indices(6, 3)] -= 1
        bent = np.einsum("ai,ib,ic->abci", filters, mixing, mixing)
        bent = sum(bent.transpose(*it, 3) for it in permutations(range(3))).reshape(-1, 6)
        ridge = np.vstack([bent * np.sqrt(300 / 6), np.eye(6) / TYPICAL_BEND])
        literal = np.linalg.lstsq(ridge, np.r_[left.ravel() * np.sqrt(300 / 6), np.zeros(6)])[1][0]
        weights = np.eye(6) - filters / filters.diagonal()[:, None]
        deviances.append((Settled(plain, weights).deviance, literal))
    ours, literal = np.diff(deviances, axis=0)[0]
    assert abs(literal) > 1
    assert ours == pytest.approx(literal)


def test_the_gradient_is_that_of_the_deviance(levels):
    gradient = Settled(levels, TRUTH).gradient()
    for term in np.argwhere(~np.eye(6, dtype=bool)):
        change = np.zeros((6, 6))
        change[*term] = 1e-5
        fall = Settled(levels, TRUTH - change).deviance - Settled(levels, TRUTH + change).deviance
        assert gradient[*term] == pytest.approx(fall / 4e-5, abs=1e-3)
