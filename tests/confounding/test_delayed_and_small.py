"""Drivers with delays of their own, small ones, and what is no driver."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import lagwise as lw
from lagwise.confounding import drivers
from lagwise.confounding.problem import linked_pairs
from lagwise.confounding.summary import HiddenDrivers
from lagwise.datasets.delayed import simulate_delayed_drivers
from lagwise.datasets.linear import propagate, simulate_free_lags
from lagwise.estimator.drivers import driver_sections
from lagwise.regression.design import Design


def delayed(seed=0, **options):
    return simulate_delayed_drivers(np.random.default_rng(seed), **{"n_variables": 8} | options)


def f1(model, matrices):
    found, true = linked_pairs(model.adjacency_matrices_), linked_pairs(matrices)
    return 2 * np.sum(found & true) / (found.sum() + true.sum())


def fitted(values, **settings):
    return lw.StructuralVAR(max_lags=4, **settings).fit(values)


@pytest.fixture(scope="module")
def truth():
    return delayed()


@pytest.fixture(scope="module")
def model(truth):
    return fitted(truth.values)


@pytest.mark.parametrize(
    "options", [{}, {"n_drivers": 2}, {"noise": "gaussian"}, {"n_steps": 15_000}]
)
def test_edges_are_found_among_delayed_drivers(options):
    truths = [delayed(seed, **options) for seed in range(3)]
    assert np.mean([f1(fitted(it.values), it.matrices) for it in truths]) > 0.9
    assert f1(fitted(truths[0].values, allow_drivers=False), truths[0].matrices) < 0.6


def test_the_loadings_delays_and_course_are_the_driver_s(truth, model):
    found, true = model.hidden_drivers_, truth.loadings[..., 0]
    loadings = true.sum(axis=0) / truth.values.std(axis=0)
    sign, delays = np.sign(loadings[abs(loadings).argmax()]), abs(true).argmax(axis=0)
    np.testing.assert_allclose(found.loadings["driver 1"], sign * loadings, atol=0.08)
    assert found.delays["driver 1"].tolist() == (delays - delays.min()).tolist()
    course = pd.Series(sign * truth.drivers[:, 0]).shift(delays.min())
    assert found.courses["driver 1"].corr(course) > 0.85
    assert "driver 1 reaches every variable" in repr(found)
    assert found.pairs.empty
    assert not model.confounded_pairs


def test_what_was_withheld_is_what_a_blind_fit_adds(truth, model):
    def pairs(table):
        return {it for it in zip(table["cause"], table["effect"], strict=True) if it[0] != it[1]}

    blind = pairs(fitted(truth.values, allow_drivers=False).edges_)
    assert pairs(model.hidden_drivers_.withheld) == blind - pairs(model.edges_)
    assert model.hidden_drivers_.apparent_pairs == len(blind)


def test_signs_units_and_the_order_of_the_columns_play_no_part(truth, model):
    changed = fitted((truth.values * [1, -1, 30, -0.1, 1, 1, -1, 5] + 7)[:, ::-1])
    np.testing.assert_array_equal(
        changed.adjacency_matrices_[:, ::-1, ::-1] != 0, model.adjacency_matrices_ != 0
    )


@pytest.mark.parametrize("n_variables", [12, 70])
def test_a_driver_of_some_columns_names_them(n_variables):
    truth = delayed(n_variables=n_variables, reach=6)
    model = fitted(truth.values)
    reached = [f"x{it}" for it in np.flatnonzero(truth.loadings.any(axis=0))]
    assert model.hidden_drivers_.touched == {"driver 1": reached}
    assert f1(model, truth.matrices) > 0.95


def test_a_table_too_wide_for_a_model_keeps_the_links_that_stand_out(monkeypatch):
    monkeypatch.setattr(drivers, "MOST_COLUMNS", 50)
    truth = delayed(n_variables=30)
    model = fitted(truth.values)
    assert model.hidden_drivers_.inflation > 1
    assert f1(model, truth.matrices) > 0.8


def test_a_wide_table_with_few_rows_shows_its_driver_in_its_busiest_part(monkeypatch):
    monkeypatch.setattr(drivers, "MOST_COLUMNS", 100)
    monkeypatch.setattr(drivers, "has_faint_links", lambda problem: False)
    truth = delayed(n_variables=30)
    assert f1(lw.StructuralVAR(lags=4).fit(truth.values), truth.matrices) > 0.8
    options = {"n_steps": 1500, "lags": 4, "n_variables": 30, "density": 0.25}
    dense = simulate_free_lags(np.random.default_rng(0), **options)
    assert lw.StructuralVAR(lags=4).fit(dense.train).hidden_drivers_ is None


def test_a_driver_is_found_where_the_terms_are_too_many_for_the_rows():
    truth = delayed(n_variables=60, n_steps=300)
    model = fitted(truth.values)
    assert any("possible terms" in note for note in model.notes_)
    assert len(model.hidden_drivers_.touched["driver 1"]) > 55
    assert f1(model, truth.matrices) > 0.9


def test_many_lags_hide_no_driver(truth):
    values, matrices = truth.values.copy(), truth.matrices.copy()
    values[30:, 5] += 0.5 * values[:-30, 1]
    matrices[1, 5, 1] = 1
    model = lw.StructuralVAR(lags=40).fit(values)
    assert model.hidden_drivers_.inflation == 1
    assert model.adjacency_matrices_[30, 5, 1] == pytest.approx(0.5, abs=0.1)
    assert f1(model, matrices) > 0.85


def test_gaps_recordings_and_dates_go_with_the_course(truth, tmp_path):
    holes = np.random.default_rng(0).random(truth.values.shape) < 0.05
    table = pd.DataFrame(np.where(holes, np.nan, truth.values)).add_prefix("x")
    days = np.tile(pd.date_range("2020-01-01", periods=500), 3)
    table = table.assign(day=days, site=np.repeat(["a", "b", "c"], 500))
    lw.StructuralVAR(max_lags=4).fit(table, time="day", recording="site").save(tmp_path / "model")
    model = lw.load(tmp_path / "model")
    courses = model.hidden_drivers_.courses
    assert f1(model, truth.matrices) > 0.85
    assert courses.index[600] == ("b", days[600])
    true = pd.Series(truth.drivers[:, 0], courses.index)
    assert max(abs(courses["driver 1"].corr(true.shift(it))) for it in range(4)) > 0.8


def test_the_course_of_differenced_columns_lies_on_the_table_s_rows(truth, model):
    summed = fitted(truth.values.cumsum(axis=0))
    assert "difference" in set(summed.adjustments_["kind"])
    courses = (it.hidden_drivers_.courses["driver 1"] for it in (summed, model))
    assert abs(pd.Series.corr(*courses)) > 0.95


def test_a_near_copy_of_a_column_hides_no_driver(truth):
    copy = truth.values[:, 0] + 1e-3 * np.random.default_rng(0).normal(size=1500)
    model = fitted(np.c_[truth.values, copy])
    assert model.hidden_drivers_ is not None
    assert linked_pairs(model.adjacency_matrices_).sum() < 2 * linked_pairs(truth.matrices).sum()


@pytest.mark.parametrize("size", [3, 4])
def test_a_cause_of_a_few_columns_without_memory_is_found(size):
    rng = np.random.default_rng(0)
    model = fitted(rng.laplace(size=(3000, size)) + rng.laplace(size=(3000, 1)))
    assert model.hidden_drivers_.loadings.shape == (size, 1)
    assert model.edges_.empty


def test_the_report_shows_the_driver(truth, model, tmp_path):
    lw.write_results(tmp_path, truth.values, model)
    page = (tmp_path / "report.html").read_text()
    for words in ("driver 1 reaches every variable", "estimated course of driver 1", "withheld"):
        assert words in page


def test_a_result_without_courses_still_has_a_report(model):
    released = HiddenDrivers(model.hidden_drivers_.loadings, 1.0, 30)
    assert released.courses is None
    assert driver_sections(released)[-1].table.shape == (8, 3)
    assert len(driver_sections(replace(released, loadings=released.loadings.iloc[:, :0]))) == 2


def shared(reach, memory, own=(0.2, 0.8, 0.5)):
    """The first `reach` variables share a cause. Beside them, 3 -> 4."""
    rng, matrices = np.random.default_rng(0), np.zeros((2, 5, 5))
    matrices[1], matrices[1, 4, 3] = np.diag([*own, 0.5, 0.5]), 0.4
    noise = rng.laplace(size=(2000, 5))
    noise[:, :reach] += lfilter(
        [np.sqrt(1 - memory**2)], [1, -memory], rng.laplace(size=(2000, 1)), 0
    )
    return propagate(matrices, noise), matrices


@pytest.mark.parametrize(("reach", "memory"), [(2, 0), (2, 0.7), (3, 0), (3, 0.7)])
def test_a_small_driver_is_a_shared_cause_and_no_edge(reach, memory):
    values, matrices = shared(reach, memory)
    model, pairs = fitted(values), [("x0", "x1"), ("x0", "x2"), ("x1", "x2")][: 2 * reach - 3]
    assert sorted(model.confounded_pairs) == pairs
    assert model.hidden_drivers_.pairs.columns.tolist() == ["first", "second", "driver"]
    assert f1(model, matrices) == 1 > f1(fitted(values, allow_drivers=False), matrices)


def test_the_bootstrap_gives_a_shared_cause_no_edge():
    values = shared(2, 0.7)[0]
    model = fitted(values, forbidden=[("x4", "x3"), ("x2", "x3", 1)])
    chances = lw.bootstrap(model, values, 6, n_jobs=1, progress=False).probabilities()
    assert chances.loc["x0", "x1"] == chances.loc["x1", "x0"] == 0
    assert chances.loc["x3", "x4"] == 1


def test_a_shared_cause_that_the_data_cannot_tell_stays_an_edge():
    model = fitted(shared(2, 0, own=(0, 0, 0))[0])
    assert model.hidden_drivers_ is None
    assert model.adjacency_matrices_[0, :2, :2].any()


def test_a_required_edge_is_no_shared_cause():
    model = fitted(shared(2, 0.7)[0], required=[("x0", "x1")])
    assert not model.confounded_pairs
    assert model.adjacency_matrices_[:, 1, 0].any()


def test_an_effect_of_a_cause_s_changes_is_an_edge():
    matrices = np.array([[[0, 0], [0.7, 0]], [[0.6, 0], [-0.42, 0.3]]])
    for seed in range(5):
        model = fitted(propagate(matrices, np.random.default_rng(seed).laplace(size=(2000, 2))))
        assert f1(model, matrices) == 1


def _hub(rng):
    matrices = np.array([np.zeros((8, 8)), np.eye(8) * 0.5, np.zeros((8, 8))])
    matrices[rng.integers(3, size=7), range(1, 8), 0] = rng.uniform(0.5, 1, 7)
    return propagate(matrices, rng.laplace(size=(1500, 8)))


def _louder(rng):
    matrices = simulate_free_lags(rng, n_steps=50, lags=2, n_variables=8).matrices
    return propagate(matrices, rng.laplace(size=(1500, 8)) * np.repeat([1, 3], 750)[:, None])


@pytest.mark.parametrize("draw", [_hub, _louder])
def test_a_recorded_hub_and_a_louder_noise_are_no_driver(draw):
    for seed in range(4):
        assert fitted(draw(np.random.default_rng(seed))).hidden_drivers_ is None


def swelling(rng, n_steps):
    return np.exp(lfilter([0.12], [1, -0.98], rng.normal(size=(n_steps, 1)), 0))


def test_a_full_graph_with_changing_variance_is_no_background():
    for seed in range(4):
        rng, matrices = np.random.default_rng(seed), np.zeros((2, 5, 5))
        matrices[0] = np.tril(rng.uniform(0.3, 0.7, (5, 5)), -1)
        model = fitted(propagate(matrices, rng.laplace(size=(2000, 5)) * swelling(rng, 2000)))
        assert f1(model, matrices) > 0.9


def test_changing_variance_beside_a_delayed_driver_makes_no_edges():
    rng, truth = np.random.default_rng(0), delayed(1, n_variables=12)
    rain = lfilter([0.6], [1, -0.8], rng.normal(size=(15_000, 1)), 0)
    pushes = sum(np.roll(rain, delay, axis=0) @ it.T for delay, it in enumerate(truth.loadings))
    noise = rng.laplace(size=pushes.shape) * swelling(rng, len(rain))
    model = fitted(propagate(truth.matrices, pushes + 0.7 * noise))
    assert "volatility" in model.allowed_for
    assert f1(model, truth.matrices) > 0.95


@pytest.mark.parametrize("seed", [4, 14])
def test_a_full_graph_with_the_covariances_of_a_driver_keeps_its_edges(seed):
    rng, matrices = np.random.default_rng(seed), np.zeros((2, 4, 4))
    matrices[0] = np.tril(np.full((4, 4), 0.4), -1)
    noise = rng.laplace(size=(2000, 4))
    noise *= np.exp(lfilter([0.12], [1, -0.98], rng.normal(size=noise.shape), 0))
    assert f1(fitted(propagate(matrices, noise)), matrices) == 1


def test_a_driver_that_is_a_random_walk_is_found():
    truth, rng = delayed(1), np.random.default_rng(2)
    walk = rng.laplace(size=(2003, 1)).cumsum(axis=0) / 2
    pushes = sum(walk[3 - delay :][:2000] @ it.T for delay, it in enumerate(truth.loadings))
    model = fitted(propagate(truth.matrices, pushes + rng.laplace(size=pushes.shape)))
    assert f1(model, truth.matrices) > 0.9


def test_loud_noise_on_slow_sensors_of_a_chain_is_no_driver():
    rng, matrices = np.random.default_rng(1), np.array([0.9 * np.eye(8, k=-1), np.zeros((8, 8))])
    slow = lfilter([1], [1, -0.8], propagate(matrices, rng.laplace(size=(2000, 8))), 0)
    model = fitted(slow + 0.6 * slow.std(axis=0) * rng.normal(size=slow.shape))
    found = linked_pairs(model.adjacency_matrices_)
    assert model.hidden_drivers_ is None
    assert (found | found.T)[matrices[0] != 0].all() and found.sum() < 10


def test_a_long_table_keeps_a_faint_edge_and_takes_no_misfit_for_one():
    truth, rng = delayed(2, n_steps=20_000), np.random.default_rng(0)
    noise = 0.4 * truth.values.std(axis=0) * rng.normal(size=truth.values.shape)
    assert f1(fitted(truth.values + noise), truth.matrices) > 0.9

    matrices = np.array([np.zeros((8, 8)), 0.5 * np.eye(8)])
    matrices[1, 1, 0] = 0.03
    pushes = sum(np.roll(truth.drivers, at, axis=0) @ it.T for at, it in enumerate(truth.loadings))
    assert f1(fitted(propagate(matrices, pushes + rng.normal(size=pushes.shape))), matrices) == 1


@pytest.mark.parametrize(("delay", "weight"), [(2, 0), (0, 0.3)])
def test_a_cause_of_two_is_found_in_a_long_table_and_beside_an_edge(delay, weight):
    rng, matrices = np.random.default_rng(0), np.zeros((3, 2, 2))
    matrices[1], matrices[2, 1, 0] = np.diag([0.5, 0.15]), weight
    course = lfilter([0.7], [1, -0.8], rng.normal(size=20_000))
    noise = rng.laplace(size=(20_000, 2)) / 1.4 + np.c_[course, np.roll(course, delay)]
    model = fitted(propagate(matrices, noise))
    assert model.confounded_pairs == [("x0", "x1")]
    np.testing.assert_array_equal(linked_pairs(model.adjacency_matrices_), linked_pairs(matrices))


def test_a_further_term_that_is_the_driver_leaves_none(truth):
    blind = fitted(truth.values, allow_drivers=False)
    values = (truth.values - truth.values.mean(axis=0)) / truth.values.std(axis=0)
    known = np.hstack([np.roll(truth.drivers, it, axis=0) for it in range(4)])
    rows, knowledge = np.arange(4, 1500), blind._knowledge(blind.lags_)
    terms = blind.adjacency_matrices_ != 0
    graph = drivers.Drivers(terms * 0.1, terms * 20.0, terms[0], np.zeros((8, 0)))
    assert drivers.find_drivers(Design.of(values, rows, blind.lags_), knowledge, graph)
    assert not drivers.find_drivers(Design.of(values, rows, blind.lags_, known), knowledge, graph)


@pytest.mark.parametrize(("seed", "density"), [(11, 0.3), (10, 0.6), (12, 0.6)])
def test_edges_within_a_step_among_noises_with_memory_are_no_driver(seed, density):
    rng, matrices = np.random.default_rng(seed), np.zeros((2, 10, 10))
    weights = rng.uniform(0.3, 0.7, (10, 10)) * rng.choice([-1, 1], (10, 10))
    matrices[0] = np.tril(weights * (rng.random((10, 10)) < density), -1)
    model = fitted(propagate(matrices, lfilter([1], [1, -0.6], rng.laplace(size=(2000, 10)), 0)))
    assert model.hidden_drivers_ is None
    assert f1(model, matrices) > 0.95


@pytest.mark.parametrize("seed", range(4))
def test_a_driver_of_some_variables_does_not_spread_to_their_effects(seed):
    rng, matrices = np.random.default_rng(seed), np.zeros((3, 10, 10))
    matrices[1] = np.diag(rng.uniform(0.2, 0.6, 10))
    for effect in [*range(1, 10), *range(3, 10, 2)]:
        matrices[rng.integers(3), effect, rng.integers(effect)] = rng.choice([-0.3, 0.3])
    reached = rng.permutation(10) < 6
    course = lfilter([0.6], [1, -0.8], rng.normal(size=(3000, 1)), axis=0)
    model = fitted(propagate(matrices, rng.laplace(size=(3000, 10)) / 1.4 + 0.7 * course * reached))
    assert f1(model, matrices) > 0.95
    np.testing.assert_array_equal(model.hidden_drivers_.loadings["driver 1"].abs() > 0.2, reached)


@pytest.mark.parametrize(("n_steps", "density"), [(1000, 0.2), (400, 0.15)])
def test_a_wide_dense_graph_is_refined_and_is_no_driver(n_steps, density):
    rng = np.random.default_rng([77, 0])
    truth = simulate_free_lags(rng, n_steps=n_steps, lags=2, n_variables=60, density=density)
    model = lw.StructuralVAR(lags=2).fit(truth.train)
    assert model.hidden_drivers_ is None
    assert f1(model, truth.matrices) > 0.9


def test_three_drivers_of_few_variables_do_not_pass_for_one():
    scores = []
    for seed in range(4):
        rng, matrices = np.random.default_rng(seed), np.zeros((2, 12, 12))
        matrices[1] = np.diag(rng.uniform(0.2, 0.5, 12))
        for effect in range(1, 12):
            matrices[rng.integers(2), effect, rng.integers(effect)] = rng.choice([-0.35, 0.35])
        courses = lfilter([0.7], [1, -0.7], rng.normal(size=(1000, 3)), axis=0)
        noise = rng.laplace(size=(1000, 12)) / 1.4 + courses @ rng.normal(0, 0.7, (3, 12))
        scores.append(f1(lw.StructuralVAR(lags=1).fit(propagate(matrices, noise)), matrices))
    assert np.mean(scores) > 0.82
