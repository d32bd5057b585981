"""Shared volatility and sensor noise, which a fit allows for without an option."""

import numpy as np
import pytest
from scipy.stats import multivariate_normal

import lagwise as lw
from lagwise.datasets.drivers import simulate_hidden_drivers
from lagwise.datasets.linear import propagate, simulate_cgp
from lagwise.regression.gaps.posterior import Gaps
from lagwise.regression.volatility import volatility

KINDS = ["volatility", "noise"]
MATRICES = np.zeros((3, 6, 6))
MATRICES[1] = np.diag([0.85, 0.7, 0.8, 0.75, 0.6, 0.8])
MATRICES[0, [1, 4], [0, 3]] = 0.6, -0.5
MATRICES[1, [2, 5], [1, 4]] = 0.3, 0.3
MATRICES[2, 3, 2] = -0.25
STEPS = np.arange(2000)


def pairs(matrices):
    return {(j, i) for _, i, j in np.argwhere(matrices).tolist() if i != j}


def kinds(model):
    return {kind for _, kind, _ in model.allowances_}


def doubts(model, data):
    return [it.assumption for it in model.checks(model.adjusted(data)) if it.verdict == "doubtful"]


def wandering(rng):
    return np.exp(propagate(np.array([[[0.0]], [[0.97]]]), rng.normal(0, 0.2, (2000, 1))))[:, 0]


COURSES = {
    "wandering": wandering,
    "step": lambda rng: np.where(STEPS < 1200, 1.0, 4.0),
    "weekly": lambda rng: np.exp(np.sin(2 * np.pi * STEPS / 7)),
}


def volatile(course="wandering", matrices=MATRICES):
    rng = np.random.default_rng(0)
    shocks = rng.laplace(size=(2000, 6)) * COURSES[course](rng)[:, None]
    return 50 + 10 * propagate(matrices, shocks), 10 * shocks


def noisy(sizes=0.35, matrices=MATRICES):
    rng = np.random.default_rng(0)
    signal = propagate(matrices, rng.laplace(size=(3000, 6)))
    return 50 + 10 * (signal + rng.normal(size=signal.shape) * signal.std(axis=0) * sizes)


def in_pieces_with_gaps(data):
    hidden = np.random.default_rng(1).random(data.shape) < 0.1
    return np.array_split(np.where(hidden, np.nan, data), 10)[::-1]


@pytest.mark.parametrize("course", COURSES)
def test_the_course_of_the_volatility_is_found(course):
    rng = np.random.default_rng(0)
    true = COURSES[course](rng)
    found = volatility(rng.laplace(size=(2000, 6)) * true[:, None], np.array([0, 2000]))
    assert np.std(np.log(found / true)) < 0.35 * np.std(np.log(true))


@pytest.mark.parametrize("n_rows", [100, 200, 2000])
def test_heavy_tails_are_no_volatility(n_rows):
    rng, bounds = np.random.default_rng(0), np.array([0, n_rows])
    assert all(volatility(rng.standard_t(2, (n_rows, 6)), bounds) is None for _ in range(50))


def test_volatility_that_is_not_shared_is_left():
    rng = np.random.default_rng(0)
    own = np.column_stack([wandering(rng) for _ in range(6)])
    assert volatility(rng.normal(size=own.shape) * own, np.array([0, 2000])) is None


def test_gaps_are_filled_by_each_step_s_precision():
    rng, precisions = np.random.default_rng(0), np.array([1, 4.0, 0.25, 1, 9])
    values, matrices = rng.normal(size=(5, 1)), np.array([[[0.0]], [[0.8]]])
    values[[1, 3]] = np.nan
    gaps = Gaps(values, np.array([0, 5]), matrices, np.zeros(1), np.ones(1), precisions)
    unmixing = np.eye(5) - 0.8 * np.eye(5, k=-1)
    joint = np.linalg.inv(unmixing.T @ np.diag(precisions) @ unmixing)
    seen = [0, 2, 4]
    expected = joint[:, seen] @ np.linalg.solve(joint[np.ix_(seen, seen)], values[seen])
    np.testing.assert_allclose(gaps.mean, expected)


def test_shared_volatility_is_no_hidden_driver():
    data, shocks = volatile()
    assert doubts(lw.discover(data, adjust=False, models="linear"), data)
    model = lw.discover(data, adjust=KINDS)
    assert pairs(model.adjacency_matrices_) == pairs(MATRICES)
    assert kinds(model) == {"volatility"}
    assert model.hidden_drivers_ is None
    assert not doubts(model, data)
    np.testing.assert_allclose(model.noise_scale_, shocks.std(axis=0), rtol=0.02)
    np.testing.assert_allclose(model.residuals(data).mean(), 0, atol=0.2)
    np.testing.assert_allclose(model.sample(20_000).std(), data.std(axis=0), rtol=0.25)


def test_the_weighted_likelihood_is_in_the_data_s_units():
    rng, sizes = np.random.default_rng(0), COURSES["step"](None)[:, None]
    shocks = rng.normal(size=(2000, 6))
    data = propagate(MATRICES, 3 * shocks * sizes)
    model = lw.StructuralVAR(lags=2, adjust=KINDS).fit(data)
    exact = multivariate_normal(np.zeros(6)).logpdf(shocks[2:]) - 6 * np.log(3 * sizes[2:, 0])
    assert model.log_likelihood_ == pytest.approx(exact.sum(), rel=0.01)


def test_a_graph_process_is_weighted_too():
    rng = np.random.default_rng(3)
    matrices = simulate_cgp(rng, n_steps=50, lags=2, n_variables=6).matrices
    model = lw.discover(volatile(matrices=matrices)[0], adjust=KINDS)
    assert isinstance(model, lw.CGPLiNGAM)
    assert kinds(model) == {"volatility"}
    np.testing.assert_allclose(model.adjacency_matrices_, matrices, atol=0.05)


@pytest.mark.parametrize("kind", ["river", "market"])
def test_volatile_drivers_stay_drivers(kind):
    data = simulate_hidden_drivers(np.random.default_rng(0), n_steps=1500, lags=2, kind=kind).train
    model, plain = (lw.StructuralVAR(lags=2, adjust=it).fit(data) for it in (KINDS, False))
    assert model.hidden_drivers_ is not None
    assert pairs(model.adjacency_matrices_) == pairs(plain.adjacency_matrices_)


def test_the_graph_behind_sensor_noise_is_found(tmp_path):
    data = noisy()
    plain, model = (lw.discover(data, adjust=it) for it in (False, KINDS))
    assert len(pairs(plain.adjacency_matrices_) - pairs(MATRICES)) > 1
    assert pairs(model.adjacency_matrices_) == pairs(MATRICES)
    np.testing.assert_allclose(model.adjacency_matrices_[:3], MATRICES, atol=0.07)
    assert model.adjustments_["kind"].tolist() == ["noise"] * 6
    # The regression on the readings is still what predicts them best.
    assert model.forecast(data).equals(plain.forecast(data))
    model.save(tmp_path / "model")
    loaded = lw.load(tmp_path / "model")
    assert loaded.allowances_ == model.allowances_
    assert loaded.residuals(data).equals(model.residuals(data))


def test_only_the_noisy_columns_are_named():
    model = lw.StructuralVAR(adjust=KINDS).fit(noisy(np.array([0, 0.5, 0, 0.5, 0, 0])))
    assert [name for name, *_ in model.allowances_] == ["x1", "x3"]


def test_the_memory_that_sensor_noise_leaves_raises_no_doubt():
    data = noisy()
    plain, model = (lw.StructuralVAR(lags=2, adjust=it).fit(data) for it in (False, KINDS))
    assert "Independent residuals" in set(doubts(plain, data)) - set(doubts(model, data))


def test_constraints_hold_behind_sensor_noise():
    model = lw.StructuralVAR(adjust=KINDS, required=[("x5", "x0")], forbidden=[("x0", "x5")])
    assert kinds(model.fit(noisy())) == {"noise"}
    assert pairs(model.adjacency_matrices_) == pairs(MATRICES) | {(5, 0)}


@pytest.mark.parametrize("kind", KINDS)
def test_gaps_recordings_and_the_bootstrap(kind):
    data = noisy() if kind == "noise" else volatile()[0]
    model = lw.StructuralVAR(adjust=KINDS).fit(in_pieces_with_gaps(data))
    assert kinds(model) == {kind}
    assert pairs(model.adjacency_matrices_) == pairs(MATRICES)
    chances = lw.bootstrap(model.fit(data), data, 6, n_jobs=1, progress=False).probabilities()
    assert pairs(chances.to_numpy().T[None] > 0.5) == pairs(MATRICES)


def test_unrelated_columns_get_no_edge():
    alone = MATRICES * np.eye(6)
    for data in (noisy(matrices=alone), volatile(matrices=alone)[0]):
        assert not pairs(lw.discover(data, adjust=KINDS).adjacency_matrices_)


@pytest.mark.parametrize("law", ["mixture", "normal"])
def test_clean_tables_are_left_alone(law):
    for seed in range(10):
        data = simulate_cgp(np.random.default_rng(seed), n_steps=600, lags=5, law=law).train
        model, plain = (lw.StructuralVAR(max_lags=5, adjust=it).fit(data) for it in (KINDS, False))
        assert model.edges_.equals(plain.edges_)
        assert not model.allowances_
