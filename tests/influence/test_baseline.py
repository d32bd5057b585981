"""Cycles, drifts, shifts and base rates in columns of states."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import lagwise as lw
from lagwise.datasets.influence import simulate_influence
from lagwise.influence.holdout import compare_held_out

PROCESSES = {name: [f"{name}1", f"{name}2"] for name in "abcd"}
LEAN = np.array([-1.3, 0.0, 1.3])
STEPS = np.arange(3000)
COURSES = {
    "cycle": np.sin(2 * np.pi * STEPS / 24)[None],
    "trend": np.linspace(-1, 1, 3000)[None],
    "shift": np.where(STEPS < 1200, -0.7, 0.7)[None],
    "recording": np.linspace(-1, 1, 10)[:, None] * np.ones(300),
    "time": np.random.default_rng(0).normal(size=20) * np.ones((150, 1)),
}


def simulate(course, seed=0):
    """Recording x step x column. All four chains follow `course`, and a drives b."""
    rng = np.random.default_rng(seed)
    logits = rng.gumbel(size=(*course.shape, 4, 3)) + course[..., None, None] * LEAN
    states = np.zeros((*course.shape, 4), int)
    for step in range(course.shape[1]):
        if step:
            before = np.eye(3)[states[:, step - 1]]
            logits[:, step] += before
            logits[:, step, 1] += 1.3 * before[:, 0, ::-1]
        states[:, step] = logits[:, step].argmax(axis=-1)
    read = 3 * np.eye(3)[np.repeat(states, 2, axis=-1)]
    return (read + rng.gumbel(size=read.shape)).argmax(axis=-1)


def tables(course, seed=0):
    columns = [name for group in PROCESSES.values() for name in group]
    return [pd.DataFrame(part, columns=columns) for part in simulate(course, seed)]


@cache
def fitted(kind, adjust="auto"):
    settings = {"adjust": adjust, "allow_drivers": adjust == "auto"}
    return lw.InfluenceNetwork(PROCESSES, lags=1, **settings).fit(tables(COURSES[kind]))


def pairs(model):
    return set(zip(model.edges_["cause"], model.edges_["effect"], strict=True))


@pytest.mark.parametrize("kind", COURSES)
def test_a_shared_baseline_makes_no_edge(kind):
    model = fitted(kind)
    assert len(pairs(fitted(kind, adjust=False))) > 2
    assert pairs(model) == {("a", "b")}
    assert kind in set(model.adjustments_["kind"])
    assert any("have a baseline" in note for note in model.notes_)


@pytest.mark.parametrize("switch", [STEPS % 24 < 8, STEPS // 700 % 2 == 1], ids=["timer", "seldom"])
def test_a_schedule_that_a_column_records_stays_a_cause(switch):
    flips = np.random.default_rng(0).random(3000) < 0.2
    table = pd.DataFrame({"switch": switch, "lamp": np.roll(switch, 1) ^ flips}).astype(int)
    model = lw.InfluenceNetwork().fit(table)
    assert model.baseline_ is None
    assert ("switch", "lamp") in pairs(model)


def test_only_the_kinds_asked_for_are_used():
    assert fitted("cycle", ("trend", "shift")).baseline_ is None
    assert fitted("cycle", adjust=False).adjustments_.empty


@pytest.mark.parametrize(("n_sequences", "n_slices"), [(300, 5), (150, 12), (30, 60)])
def test_clean_sequences_are_left_alone(n_sequences, n_slices):
    sizes = {"n_sequences": n_sequences, "n_slices": n_slices, "n_processes": 3, "n_edges": 2}
    train = simulate_influence(np.random.default_rng(1), n_test=1, n_leaves=3, **sizes).train
    auto, plain = (lw.InfluenceNetwork(adjust=it).fit(train) for it in ("auto", False))
    assert auto.baseline_ is None
    pd.testing.assert_frame_equal(auto.edges_, plain.edges_, check_exact=True)


@pytest.mark.parametrize("kind", COURSES)
def test_new_data_scores_better_with_the_baseline(kind):
    new = tables(COURSES[kind], seed=1)
    assert fitted(kind).score(new) > fitted(kind, adjust=False).score(new) + 50


def test_a_table_without_times_is_placed_in_the_cycle():
    later = tables(COURSES["cycle"][:, 7:607], seed=2)
    assert fitted("cycle").score(later) > fitted("cycle", adjust=False).score(later) + 20


def test_gaps_and_forecasts_follow_a_cycle_of_text_on_later_days():
    times = pd.date_range("2024-01-01", periods=3000, freq="h")
    table = tables(COURSES["cycle"])[0].map(["low", "mid", "high"].__getitem__).set_index(times)
    model = lw.InfluenceNetwork(PROCESSES, lags=1).fit(table[:2000])
    later = table[2405:2600].copy()
    later.iloc[20:-1] = None
    filled = model.impute(later)["c1"][20:-1]
    assert set(filled[filled.index.hour == 7]) == {"high"}
    assert set(filled[filled.index.hour == 19]) == {"low"}
    morning, evening = (
        model.predict_proba(table[:end].assign(c1=None, c2=None)[-300:]) for end in (2406, 2418)
    )
    assert morning["c1", "high"].item() > 0.5 > 0.2 > evening["c1", "high"].item()


def test_a_new_recording_gets_its_own_base_rates():
    new = tables(np.array([[-1.0], [1.0]]) * np.ones(200), seed=3)
    for table in new:
        table.iloc[150:] = np.nan
    assert fitted("recording").predict(new)["c1"].tolist() == [0, 2]


def test_samples_have_the_cycle():
    drawn = fitted("cycle").sample(48, 400)["c1"].groupby("time").mean()
    seen = tables(COURSES["cycle"])[0]["c1"].groupby(STEPS % 24).mean()
    assert np.abs(drawn[24:].to_numpy() - seen.to_numpy()).mean() < 0.08


def test_the_unrolled_network_agrees_with_the_likelihood_and_the_posteriors():
    inference = pytest.importorskip("pgmpy.inference")
    model, data = fitted("time"), tables(COURSES["time"][:2, :3], seed=4)
    exact = inference.VariableElimination(model.to_pgmpy(3))
    cells = [(name, step) for name in ("a1", "b1") for step in range(3)]
    data = [table[["a1", "b1"]].reindex(columns=table.columns) for table in data]
    seen = {f"{name}@{step}": str(data[0].loc[step, name]) for name, step in cells}
    chance = exact.query(list(seen), show_progress=False).get_value(**seen)
    assert model.score_samples(data, n_particles=20_000)[0] == pytest.approx(
        np.log(chance), abs=0.03
    )
    law = exact.query(["a2@1"], seen, show_progress=False).values
    assert np.allclose(model.cell_posteriors(data, n_sweeps=3000)["a2"].iloc[1], law, atol=0.02)


@pytest.mark.parametrize("kind", ["cycle", "recording"])
def test_a_saved_model_keeps_its_baseline(kind, tmp_path):
    model, new = fitted(kind), tables(COURSES[kind][:2, :200], seed=5)
    model.save(tmp_path / "model.lagwise")
    loaded = lw.load(tmp_path / "model.lagwise")
    assert loaded.score(new) == model.score(new)
    pd.testing.assert_frame_equal(loaded.sample(30), model.sample(30))


@pytest.mark.parametrize("kind", ["cycle", "trend", "recording"])
def test_refits_allow_for_the_baseline(kind):
    model, data = fitted(kind), tables(COURSES[kind])
    chances = lw.bootstrap(model, data, 3, n_jobs=1, progress=False).probabilities()
    assert chances.loc["a", "b"] == 1
    assert np.nansum(chances) < 1.5
    held_out = compare_held_out(model, data)
    assert held_out.n_edges == 1
    assert held_out.gain > 0


def test_the_checks_accept_a_drift_that_the_model_follows():
    def verdict(model):
        return model.checks(model.adjusted(tables(COURSES["trend"])))[0].finding

    assert "more common" in verdict(fitted("trend", adjust=False))
    assert "follow the baseline" in verdict(fitted("trend"))
