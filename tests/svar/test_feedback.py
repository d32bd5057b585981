"""Cycles within one step, and the answers that follow from them."""

import numpy as np
import pandas as pd
import pytest

import lagwise as lw
from lagwise.core.graphs import on_cycles
from lagwise.datasets.generators import Simulation
from lagwise.regression.comparison import Trial
from lagwise.regression.design import Design
from lagwise.regression.feedback_likelihood import Simultaneous
from lagwise.regression.moments import side_by_side

NAMES = ["price", "sales", "cost", "income"]


def market():
    """Price and sales set each other; cost and income each move one of them."""
    matrices = np.array([np.zeros((4, 4)), np.diag([0.3, 0.4, 0.6, 0.5])])
    matrices[0, 0, 1], matrices[0, 1, 0] = 0.5, -0.7
    matrices[0, 0, 2], matrices[1, 1, 3] = 0.6, 0.5
    return matrices


def ring():
    return np.array([np.roll(np.eye(4), 1, axis=0) * 0.6, np.eye(4) * 0.25])


def play(matrices, seed, n_steps=2000, law="laplace"):
    noise = getattr(np.random.default_rng(seed), law)(size=(n_steps, 4))
    values = np.zeros_like(noise)
    for k in range(1, n_steps):
        values[k] = np.linalg.solve(np.eye(4) - matrices[0], matrices[1] @ values[k - 1] + noise[k])
    return pd.DataFrame(values, columns=NAMES)


@pytest.fixture(scope="module")
def table():
    return play(market(), 0)


@pytest.fixture(scope="module")
def model(table):
    return lw.discover(table, max_lags=2)


@pytest.mark.parametrize(
    ("truth", "law"), [(market(), "laplace"), (ring(), "laplace"), (market(), "normal")]
)
def test_a_cycle_is_found_by_the_noise_or_by_instruments(truth, law):
    found = lw.StructuralVAR(max_lags=2).fit(play(truth, 1, law=law))
    np.testing.assert_array_equal(found.adjacency_matrices_[0] != 0, truth[0] != 0)
    np.testing.assert_allclose(found.adjacency_matrices_, truth, atol=0.1)
    assert found.has_feedback_
    assert found.edges_["oriented"].all()
    assert any("feedback within one step" in note for note in found.notes_)


def test_the_setting_keeps_lag_0_acyclic(table):
    found = lw.discover(table, max_lags=2, allow_feedback=False)
    assert not on_cycles(found.adjacency_matrices_[0]).size


def test_the_likelihood_has_its_jacobian(model, table):
    noise, residuals = model.noise_, model.residuals(table).dropna().to_numpy()
    scale = model.noise_scale_ / noise.deviation
    densities = noise.evaluate(residuals / scale)[0].sum() - len(residuals) * np.log(scale).sum()
    weights = model.adjacency_matrices_[0]
    jacobian = len(residuals) * np.log(1 - weights[0, 1] * weights[1, 0])
    assert jacobian > 500
    assert model.log_likelihood_ == pytest.approx(densities + jacobian, abs=0.01)


def test_models_are_compared_with_the_jacobian(model, table):
    data = model.prepared(model.adjusted(table, NAMES).series, 1)
    design = Design.of(data.values, np.arange(1, len(table)), 1)
    trial = Trial(model.adjacency_matrices_, data, design)
    assert trial.log_likelihood == pytest.approx(model.log_likelihood_, abs=0.01)


def test_the_climb_ends_at_the_optimum_of_the_literal_likelihood(table):
    values = (table - table.mean()).to_numpy()
    design, start = Design.of(values, np.arange(1, len(values)), 1), side_by_side(market())
    point = Simultaneous(design, 0.7 * start, np.arange(4))
    point = point.climb(np.where(start != 0, -np.inf, np.inf))

    def literal(weights):
        left = values[1:] - np.hstack([values[1:], values[:-1]]) @ weights.T
        total = point.noise.evaluate(left - left.mean(axis=0))[0].sum()
        return total + len(left) * np.log(abs(np.linalg.det(np.eye(4) - weights[:, :4])))

    for term in np.argwhere(start):
        for change in (-0.02, 0.02):
            moved = point.weights.copy()
            moved[*term] += change
            assert literal(moved) < literal(point.weights)


def test_effects_and_forecasts_go_round_the_loop(model, table):
    now, lagged = model.adjacency_matrices_
    mixing = sum(np.linalg.matrix_power(now, rounds) for rounds in range(100))
    np.testing.assert_allclose(model.impulse_responses(1), [mixing, mixing @ lagged @ mixing])
    expected = mixing @ (model.intercept_ + lagged @ table.iloc[-1].to_numpy())
    np.testing.assert_allclose(model.forecast(table, steps=1)["mean"], expected)


def test_samples_and_checks_agree_with_the_table(model, table):
    np.testing.assert_allclose(model.sample(20_000).cov(), table.cov(), atol=0.35)
    checks = lw.check_assumptions(model, table)
    assert not (checks["verdict"] == "doubtful").any()


def test_a_cycle_is_found_through_gaps(table):
    holed = table.mask(np.random.default_rng(0).random(table.shape) < 0.1)
    found = lw.StructuralVAR(lags=1).fit(holed)
    np.testing.assert_allclose(found.adjacency_matrices_, market(), atol=0.1)
    errors = (found.impute(holed) - table)[holed.isna()]
    assert (errors.std() < 0.8 * table.std()).all()


@pytest.mark.parametrize(
    "setting", [{"forbidden": [("sales", "price")]}, {"tiers": [["price"], ["sales"]]}]
)
def test_a_constraint_cuts_the_loop_and_is_contradicted(table, setting):
    found = lw.StructuralVAR(lags=1, **setting).fit(table)
    assert not found.adjacency_matrices_[:, 0, 1].any()
    assert found.contradictions_[["cause", "effect"]].values.tolist() == [["sales", "price"]]


@pytest.mark.parametrize("edge", [("sales", "price", 0), ("price", "sales", 0), ("price", "sales")])
def test_a_required_edge_may_lie_on_the_loop(table, edge):
    found = lw.StructuralVAR(lags=1, required=[edge]).fit(table)
    np.testing.assert_array_equal(found.adjacency_matrices_[0] != 0, market()[0] != 0)
    assert found.contradictions_ is None


def test_a_cycle_is_saved_resampled_and_drawn(model, table, tmp_path):
    model.save(tmp_path / "model")
    loaded = lw.load(tmp_path / "model")
    assert loaded.has_feedback_
    pd.testing.assert_frame_equal(loaded.total_effects(), model.total_effects())
    resampled = lw.bootstrap(model, table, 10, n_jobs=1, progress=False)
    shares = resampled.edges().set_index(["cause", "effect", "lag"])["probability"]
    assert min(shares["price", "sales", 0], shares["sales", "price", 0]) >= 0.8
    lw.write_results(tmp_path / "report", table, model)
    assert "feedback within one step" in (tmp_path / "report" / "report.html").read_text()


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("free_lags", {"n_steps": 1000, "lags": 2, "n_variables": 6}),
        ("hidden_drivers", {"n_steps": 1000, "lags": 1, "n_variables": 5}),
        ("curved", {}),
        ("untidy", {"kind": "volatility"}),
        ("untidy", {"kind": "sensor_noise"}),
    ],
)
def test_an_acyclic_table_gets_no_cycle(name, settings):
    for seed in (15, 16, 23, 204):
        series = Simulation(name, settings).draw(seed)[0]
        assert not lw.StructuralVAR(max_lags=3, allow_drivers=False).fit(series).has_feedback_
