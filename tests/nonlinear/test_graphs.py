"""The graphs that NonlinearVAR finds, and when `discover` chooses it."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from scipy.special import expit

import lagwise as lw
from lagwise.datasets.curved import simulate_curved
from lagwise.datasets.linear import simulate_free_lags
from lagwise.datasets.lorenz import simulate_lorenz96
from lagwise.datasets.mixed import simulate_mixed


def edges(model):
    found = model.edges_.query("cause != effect")
    return set(zip(found["cause"], found["effect"], found["lag"], strict=True))


def f1(model, links):
    found, true = ({it[:2] for it in each if it[0] != it[1]} for each in (edges(model), links))
    return 2 * len(found & true) / (len(found) + len(true))


def slow(rng, n_steps=1000, memory=0.5):
    return lfilter([1], [1, -memory], rng.normal(size=n_steps))


def pair(function, lag=1, seed=0, n_steps=1000):
    rng = np.random.default_rng(seed)
    x, other = slow(rng, n_steps), slow(rng, n_steps)
    y = np.roll(function(x), lag) + 0.5 * rng.normal(size=n_steps)
    return pd.DataFrame({"y": y, "x": x, "other": other})


SHAPES = {
    "U shape": np.square,
    "U upside down": lambda x: -(x**2),
    "V shape": lambda x: 2 * np.abs(x),
    "threshold": lambda x: 1.5 * (x > 0.4),
    "saturating": lambda x: 2 * np.tanh(1.5 * x),
    "wave": lambda x: np.sin(2.5 * x),
}


@pytest.mark.parametrize("lag", [0, 2])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_curve_is_found_and_named_and_its_band_holds_it(shape, lag):
    model = lw.discover(pair(SHAPES[shape], lag))
    assert edges(model) == {("x", "y", lag)}
    edge = model.edges_.query("cause != effect").iloc[0]
    assert edge["shape"] == shape and edge["oriented"]
    assert edge["monotone"] == (shape in ("threshold", "saturating"))
    curve = model.curves_.query("cause != effect and -2 < x < 2")
    true = SHAPES[shape](curve["x"])
    assert np.median(np.abs(curve["mean"] - true)) < 0.06
    assert true.between(curve["low"] - 0.05, curve["high"] + 0.05).mean() > 0.7
    assert (curve["high"] - curve["low"]).median() < 0.2


def test_the_weight_is_the_mean_slope_in_the_datas_units():
    table = pair(lambda x: (x + 1) ** 2) * [10, 0.1, 1]
    model = lw.NonlinearVAR().fit(table)
    slope = 100 * 2 * (10 * table["x"].mean() + 1)
    assert model.adjacency_matrices_[1, 0, 1] == pytest.approx(slope, rel=0.03)


def test_a_product_gives_an_edge_from_each_factor_and_one_may_be_at_lag_0():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"y": rng.normal(size=800), "a": slow(rng, 800), "b": slow(rng, 800)})
    table["y"] += 0.6 * table["a"] * table["b"].shift(2, fill_value=0)
    model = lw.discover(table)
    assert edges(model) == {("a", "y", 0), ("b", "y", 2)}
    assert set(model.edges_.query("effect == 'y'")["shape"]) == {
        "product with b (lag 2)",
        "product with a (lag 0)",
    }
    grid = model.products_
    np.testing.assert_allclose(grid["mean"], 0.6 * grid["x"] * grid["y"], atol=0.5)


def test_a_square_is_found_at_a_long_delay():
    assert edges(lw.discover(pair(np.square, lag=20))) == {("x", "y", 20)}


def test_constraints_hold():
    table = pair(np.square)
    model = lw.NonlinearVAR(forbidden=[("x", "y")], required=[("other", "x", 2)]).fit(table)
    assert ("other", "x", 2) in edges(model) and ("x", "y") not in {it[:2] for it in edges(model)}
    assert model.contradictions_[["cause", "effect"]].values.tolist() == [["x", "y"]]


@pytest.mark.parametrize(
    ("generator", "gaps", "least"),
    [(simulate_curved, 0, 0.95), (simulate_mixed, 0, 0.93), (simulate_curved, 0.2, 0.88)],
)
def test_the_studys_tables(generator, gaps, least):
    scores = []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        series, truth = generator(rng).observe(rng)
        series = series.hiding(rng.random(series.values.shape) < gaps)
        scores.append(f1(lw.discover(series, 3), truth.edges))
    assert np.mean(scores) > least


def test_a_sampled_flow_keeps_its_direct_causes():
    rng = np.random.default_rng(0)
    series, truth = simulate_lorenz96(rng, n_variables=8).observe(rng)
    assert f1(lw.discover(series, 2), truth.edges) > 0.88


@pytest.mark.parametrize("seed", range(6))
def test_a_linear_table_gets_a_linear_model(seed):
    table = simulate_free_lags(np.random.default_rng(seed), n_steps=800, lags=2).train
    assert not isinstance(lw.discover(table), lw.NonlinearVAR)


def test_models_limits_the_choice():
    table = pair(np.square)
    assert not isinstance(lw.discover(table, models="linear"), lw.NonlinearVAR)
    assert isinstance(lw.discover(table, models=["cgp"]), lw.CGPLiNGAM)
    assert isinstance(lw.discover(table[["x", "other"]], models=["nonlinear"]), lw.NonlinearVAR)
    with pytest.raises(lw.InputError, match="`models`"):
        lw.discover(table, models=["forest"])


def test_one_wet_day_makes_no_edge_but_a_few_do():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"rain": 0.0, "flow": rng.normal(size=500)})
    days = [50, 120, 200, 260, 330, 410]
    table.loc[days, "rain"] = [0.2, 0.1, 0.3, 30, 0.2, 0.1]
    table.loc[261, "flow"] = 9
    assert edges(lw.NonlinearVAR(kinds={"rain": "amount"}).fit(table)) == set()
    table.loc[days, "rain"], table.loc[np.add(days, 1), "flow"] = 1, rng.normal(4, 1, 6)
    assert edges(lw.discover(table)) == {("rain", "flow", 1)}


def test_ties_make_no_edge():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({it: (0.8 * slow(rng, memory=0.9)).clip(-1, 1) for it in "abc"})
    table["d"] = (0.3 * slow(rng, memory=0.95)).round() - 0.5
    model = lw.NonlinearVAR().fit(table)
    assert edges(model) == set() and (model.noise_scale_ > 0.2).all()


def test_counts_keep_their_cycle_and_are_not_linked_by_it():
    rng = np.random.default_rng(0)
    times = pd.date_range("2024-01-01", periods=2400, freq="h")
    cycle = np.sin(2 * np.pi * times.hour.to_numpy() / 24)
    calls = rng.poisson(np.exp(0.5 + cycle))
    table = pd.DataFrame({"calls": calls, "walkers": rng.poisson(np.exp(1 + np.roll(cycle, 2)))})
    table["busy"] = 1 * (rng.random(2400) < expit(0.7 * np.roll(calls, 1) - 2))
    model = lw.discover(table := table.set_axis(times))
    assert edges(model) == {("calls", "busy", 1)}
    ahead = model.forecast(table, 24).query("variable == 'calls'")["mean"]
    np.testing.assert_allclose(ahead, np.exp(0.5 + cycle[:24]), rtol=0.3)
    sample = model.sample(960)["calls"]
    assert (sample == sample.round()).all() and np.corrcoef(sample, cycle[:960])[0, 1] > 0.6


def test_subjects_with_their_own_rates_are_not_linked_by_them():
    rng = np.random.default_rng(0)
    rates = rng.uniform(0.1, 0.9, 30)
    recordings = [1.0 * (rng.random((60, 3)) < rate) for rate in rates]
    assert edges(lw.discover(recordings)) == set()


def test_remarks_are_left_out_and_a_timetable_has_no_cause():
    table = pair(np.square, n_steps=500)
    table["remark"] = [f"note {it % 170}" for it in range(500)]
    table["shift"] = np.resize(["early", "late", "night", "rest"], 500)
    model = lw.discover(table)
    assert list(model.left_out_) == ["remark"] and edges(model) == {("x", "y", 1)}


def test_a_table_may_hold_only_switches_or_only_text():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(1 * (rng.random((800, 3)) < 0.4), columns=list("abc"))
    table["b"] = 1 * (rng.random(800) < 0.2 + 0.5 * table["a"].shift())
    for each in (table, table.replace({0: "shut", 1: "open"})):
        assert edges(lw.discover(each)) == {("a", "b", 1)}


def test_text_that_is_left_out_does_not_decide_the_model():
    table = pair(lambda x: 0.5 * x, n_steps=400).assign(station="Vienna")
    model = lw.discover(table)
    assert not isinstance(model, lw.NonlinearVAR) and list(model.left_out_) == ["station"]
    assert len(model.forecast(table, 2)) == 6 and len(lw.check_assumptions(model, table))


def test_subjects_with_their_own_shares_of_levels_are_not_linked_by_them():
    rng = np.random.default_rng(0)
    recordings = [
        pd.DataFrame({it: rng.choice(list("xyz"), 200, p=rng.dirichlet([2] * 3)) for it in "ab"})
        for _ in range(6)
    ]
    model = lw.discover(recordings)
    assert edges(model) == set() and set(model.adjustments_["kind"]) == {"recording"}
    ahead = model.forecast(recordings[2], 1).iloc[0]
    assert ahead["mean"] == pytest.approx((recordings[2]["a"] == ahead["state"]).mean(), abs=0.1)


@pytest.mark.parametrize("seed", range(3))
def test_any_rain_at_all_acts_on_a_count_within_the_step(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"heat": slow(rng, 1500), "rain": rng.gamma(0.8, 5, 1500)})
    table["rain"] *= rng.random(1500) < 0.4
    table["visits"] = rng.poisson(np.exp(2.5 + 0.15 * table["heat"] - 0.5 * (table["rain"] > 0)))
    assert edges(lw.discover(table, 2)) == {("heat", "visits", 0), ("rain", "visits", 0)}


def test_points_of_the_compass_are_an_angle():
    rng = np.random.default_rng(0)
    points = rng.integers(8, size=600)
    wind = np.array(["N", "NE", "E", "SE", "S", "SW", "W", "NW"])[points]
    smoke = np.cos(np.roll(points, 1) * np.pi / 4) + rng.normal(size=600)
    model = lw.discover(table := pd.DataFrame({"wind": wind, "smoke": smoke}))
    assert model.edges_[["cause", "effect", "shape"]].values.tolist() == [
        ["wind", "smoke", "angle"]
    ]
    assert len(model.forecast(table[table["wind"] == "N"].reset_index(drop=True), 1)) == 2


def test_a_rare_alarm_survives_the_thinning_of_a_long_record(monkeypatch):
    monkeypatch.setattr("lagwise.nonlinear.coded.MOST_ROWS", 2000)
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"alarm": 0, "flow": rng.normal(size=8000)})
    table.loc[2000 + rng.choice(900, 20, replace=False), "alarm"] = 1
    table["flow"] += 3 * table["alarm"].shift(fill_value=0)
    model = lw.NonlinearVAR(lags=1, adjust=False).fit(table)
    assert model.n_rows_ < 3000 and edges(model) == {("alarm", "flow", 1)}
