"""Wandering levels, changing cycles and shifts that tell only together."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d

import lagwise as lw
from lagwise.adjust.decomposition import Decomposer, course
from lagwise.adjust.drifts import Wander
from lagwise.adjust.jumps import jumps
from lagwise.adjust.terms import LongWander, Shift, Trend
from lagwise.adjust.timeline import Timeline
from lagwise.core.storage import dumps, loads
from lagwise.data.convert import as_series
from lagwise.datasets.linear import propagate

N_STEPS = 1200
STEPS = np.arange(N_STEPS)[:, None]
SIZES = np.array([3.0, -2.5, 2.0, 3.5, -3.0])
MATRICES = np.stack([np.zeros((5, 5)), 0.5 * np.eye(5)])
MATRICES[1, 1, 0], MATRICES[1, 2, 1] = 0.35, -0.3


def make_values(seed=0, n_steps=N_STEPS):
    return propagate(MATRICES, np.random.default_rng(seed).laplace(size=(n_steps, 5)))


def wander():
    level = gaussian_filter1d(np.random.default_rng(1).normal(size=(N_STEPS, 1)), 30, axis=0)
    return SIZES * level / level.std()


def cycle(size=1.0, phase=0.0):
    return SIZES * size * np.sin(2 * np.pi * STEPS / 30 + phase + SIZES)


def forecast(model, table, n_steps):
    return model.forecast(table, n_steps).iloc[:, 2].to_numpy().reshape(n_steps, -1)


CHANGING = {
    "wander": (wander(), "wandering"),
    "size": (cycle(size=1 + 0.7 * np.sin(STEPS / 150)), "slow change"),
    "phase": (cycle(phase=np.sin(STEPS / 130)), "slow change"),
}


@pytest.mark.parametrize(("added", "detail"), CHANGING.values(), ids=CHANGING)
def test_a_changing_baseline_makes_no_edge_and_is_stored(added, detail):
    table = make_values() + added
    model = lw.discover(table)
    edges = model.edges_.query("cause != effect")
    assert set(zip(edges["cause"], edges["effect"], strict=True)) == {("x0", "x1"), ("x1", "x2")}
    assert model.adjustments_["detail"].str.contains(detail).any()
    ahead = forecast(model, table, 300)
    np.testing.assert_allclose(forecast(loads(dumps(model)), table, 300), ahead)
    assert np.abs(ahead).max() < np.abs(table).max()


def test_a_cycle_keeps_its_last_size():
    table = make_values() + cycle(size=1 + 2 * STEPS / N_STEPS)
    ahead = forecast(lw.discover(table), table, N_STEPS)[-30:]
    np.testing.assert_allclose(np.ptp(ahead, axis=0) / 2, 3 * np.abs(SIZES), rtol=0.2)


def test_a_steady_cycle_and_a_line_stay_simple():
    for seed in range(5):
        model = lw.discover(make_values(seed) + cycle() + SIZES * STEPS / 400)
        assert not model.adjustments_["detail"].str.contains("wandering|slow change").any()


def test_random_walks_and_their_sums_are_no_wander():
    for seed in range(3):
        walks = make_values(seed).cumsum(axis=0)
        for table in (walks, walks.cumsum(axis=0)):
            assert set(lw.discover(table).adjustments_["kind"]) == {"difference"}


def test_a_wander_is_a_natural_spline_that_stays_small_in_a_gap():
    values = make_values() + wander()
    timeline = Timeline.of(as_series(values))
    fits = (Decomposer(values.T, timeline).fit([it("", 17, 0, 1199)]) for it in (Wander, Trend))
    np.testing.assert_allclose(*(it.residuals for it in fits), atol=0.1)
    largest, term = np.abs(values).max(), Wander("", 36, 0, 1199)
    values[403:697] = np.nan
    weights = Decomposer(values.T, timeline).fit([term]).weights[0]
    assert np.abs(course(term, weights, timeline)).max() < 2 * largest


def test_a_long_wander_is_least_squares_on_a_cubic_spline_beside_other_terms():
    values = make_values() + wander() + 5 * (STEPS >= 700)
    values[np.random.default_rng(2).random(values.shape) < 0.1] = np.nan
    terms, timeline = (
        [LongWander("", 12, 0, 1199), Shift("", 1, 700)],
        Timeline.of(as_series(values)),
    )
    found, time = Decomposer(values.T, timeline).fit(terms), STEPS / 1199
    cubes = (time - np.arange(1, 10) / 10).clip(0) ** 3
    basis = np.hstack([time ** np.arange(4), cubes, STEPS >= 700])
    for column, left in zip(values.T, found.residuals, strict=True):
        seen = ~np.isnan(column)
        fitted = basis @ np.linalg.lstsq(basis[seen], column[seen])[0]
        np.testing.assert_allclose(left, column - fitted, atol=0.1)
    total = sum(course(*it, timeline) for it in zip(terms, found.weights, strict=True))
    assert np.nanstd(values.T - total - found.residuals, axis=1).max() < 1e-8


def test_a_level_that_wanders_through_a_long_table_makes_no_edge():
    table = make_values(n_steps=30_000)
    table[:, [0, 3]] += 0.08 * np.random.default_rng(3).normal(size=(30_000, 2)).cumsum(axis=0)
    table[9000:9900, 3] = np.nan
    model = lw.discover(table)
    edges = model.edges_.query("cause != effect")
    assert set(zip(edges["cause"], edges["effect"], strict=True)) == {("x0", "x1"), ("x1", "x2")}
    assert [type(it) for it in model.transforms_[-1].terms] == [LongWander]
    ahead = forecast(loads(dumps(model)), table, 50)
    np.testing.assert_allclose(ahead[-1], table[-100:].mean(axis=0), atol=2)


def test_a_drifting_column_leaves_the_memory_of_the_others_alone():
    rng, matrices = np.random.default_rng(0), np.zeros((2, 4, 4))
    matrices[1] = np.diag([0.95, 0.8, 0.8, 0]) + np.diag([0.3, 0.3, 0], -1)
    table = propagate(matrices, rng.normal(size=(20_000, 4)))
    table[:, 3] += 0.08 * rng.normal(size=20_000).cumsum()
    model = lw.discover(table)
    assert LongWander in [type(it) for it in model.transforms_[-1].terms]
    assert model.edges_.query("cause != effect")["effect"].tolist() in (["x1", "x2"], ["x2", "x1"])
    np.testing.assert_allclose(model.adjacency_matrices_[1, :3], matrices[1, :3], atol=0.02)


def test_jumps_are_found_all_at_once():
    values = make_values(n_steps=500)
    timeline = Timeline.of(as_series(values))
    assert not jumps(values.T, timeline)
    values += 2 * SIZES * (np.digitize(STEPS[:500], [80, 105, 300, 420]) % 2)
    found = sorted(it.step for it in jumps(values.T, timeline))
    # The search then moves each to its best step.
    assert found == pytest.approx([80, 105, 300, 420], abs=1)


def test_turbulent_spells_that_columns_share_are_no_jumps():
    rng = np.random.default_rng(0)
    market = rng.normal(size=(N_STEPS, 1)) * np.where(STEPS % 300 < 40, 5, 1)
    values = 3 * market + rng.normal(size=(N_STEPS, 10))
    assert not jumps(values.T, Timeline.of(as_series(values)))
