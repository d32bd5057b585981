"""Levels that switch under one graph are an adjustment."""

import numpy as np
import pytest

import lagwise as lw
from lagwise.core.storage import dumps, loads

CHAIN = {("rain", "river", 1), ("river", "lake", 0)}
LEVELS = np.array([1.5, -1.0, 1.0, 2.0])


def spells(seed, n_steps=3000):
    lengths = np.random.default_rng(seed).integers(100, 300, 40)
    return np.repeat(np.arange(40) % 2, lengths)[:n_steps]


def steady(tables, levels, seed=0):
    return tables.of(tables.weights({})[[0] * len(levels)], seed, levels=levels)


@pytest.fixture(scope="module")
def table(tables):
    return steady(tables, spells(0)[:, None] * LEVELS)


@pytest.fixture(scope="module")
def model(table):
    return lw.Regimes().fit(table)


def test_they_are_taken_out_and_leave_the_true_graph(tables, table, model):
    assert tables.edges(lw.StructuralVAR(allow_drivers=False).fit(table)) != CHAIN
    assert len(model.models_) == 1 and tables.edges(model) == CHAIN
    assert model.adjustments_["detail"].str.contains("switches among 2").all()
    assert lw.Regimes(adjust=["log"]).fit(table).adjustments_.empty


def test_gaps_and_recordings_do_not_hide_them(tables, table):
    gappy = table.mask(np.random.default_rng(0).random(table.shape) < 0.1)
    model = lw.Regimes().fit([gappy[:1400], gappy[1400:]])
    assert model.adjustments_["detail"].str.contains("switches among 2").any()
    assert tables.edges(model) == CHAIN


@pytest.mark.parametrize("state", [0, 1])
def test_a_new_table_is_forecast_and_filled_at_its_own_level(tables, model, state):
    states = np.repeat([1 - state, state], 200)
    new, loaded = steady(tables, states[:, None] * LEVELS, 1), loads(dumps(model))
    wind = loaded.forecast(new, 20).query("variable == 'wind'")["mean"].iloc[-1]
    assert wind == pytest.approx(state * LEVELS[3] / 0.6, abs=0.3)
    new.loc[300:320, "wind"] = np.nan
    assert loaded.impute(new).loc[310, "wind"] == pytest.approx(wind, abs=0.3)


def test_a_sample_and_the_bootstrap_have_them_too(table, model):
    assert model.sample(3000)["wind"].corr(table["wind"]) > 0.3
    found = lw.bootstrap(model, table, 6, n_jobs=1, progress=False)
    assert found.failures.empty and found.probabilities().loc["rain", "river"] == 1
    assert found.probabilities().loc["wind"].drop("wind").max() < 0.4


def test_a_cycle_stays_a_cycle(tables):
    table = steady(tables, (np.arange(3000)[:, None] % 168 < 48) * LEVELS)
    assert not lw.Regimes().fit(table).adjustments_["detail"].str.contains("switches").any()


def test_a_recorded_switch_stays_a_cause(tables):
    valve = spells(0) + 0.01 * np.random.default_rng(1).laplace(size=3000)
    table = steady(tables, np.roll(valve, 1)[:, None] * [0, 0, 0, 2]).assign(valve=valve)
    assert ("valve", "wind") in {it[:2] for it in tables.edges(lw.Regimes().fit(table))}


def test_discover_takes_them_out_of_a_model_with_one_graph(tables, table):
    model = loads(dumps(lw.discover(table)))
    assert isinstance(model, lw.StructuralVAR) and tables.edges(model) == CHAIN
    assert model.adjustments_["detail"].str.contains("switches among 2").all()
