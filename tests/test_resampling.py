import gc

import numpy as np
import pandas as pd
import pytest

import lagwise as lw
from lagwise.data.convert import as_series
from lagwise.datasets.linear import propagate
from lagwise.estimator.bootstrap import Bootstrap
from lagwise.nonlinear.terms import Library
from lagwise.resampling import resample, run_replicates


@pytest.fixture(scope="module")
def fitted():
    matrices = np.zeros((2, 3, 3))
    matrices[0, 1, 0], matrices[1, 2, 1], matrices[1, 0, 0] = 0.8, -0.5, 0.5
    series = as_series(propagate(matrices, np.random.default_rng(1).laplace(size=(800, 3))))
    return lw.StructuralVAR(lags=1).fit(series), series


@pytest.fixture(scope="module")
def result(fitted):
    return lw.bootstrap(*fitted, 60, n_jobs=1, progress=False)


def test_true_edges_come_back_and_their_intervals_are_near_the_textbook_width(result, fitted):
    edges = result.edges().set_index(["cause", "effect", "lag"])
    true = [("x0", "x1", 0), ("x1", "x2", 1), ("x0", "x0", 1)]
    assert (edges.loc[true, "probability"] > 0.95).all()
    assert (edges.drop(true)["probability"] < 0.5).all()
    edge = edges.loc["x1", "x2", 1]
    least_squares_error = np.sqrt(2 / 800) / fitted[1].values[:, 1].std()
    assert 0.5 < (edge.high - edge.low) / (3.29 * least_squares_error) < 1.4
    assert result.probabilities().loc["x1", "x2"] == 1


def test_total_effects_get_intervals(result):
    effect = result.total_effects(1).set_index(["cause", "effect", "lag"]).loc["x0", "x2", 1]
    assert -0.5 < effect.low < effect.total < effect.high < -0.3


def test_shards_and_workers_give_the_same_numbers(result, fitted, monkeypatch):
    shards = [run_replicates(*fitted, part) for part in (range(7), range(7, 60))]
    pd.testing.assert_frame_equal(pd.concat(shards, ignore_index=True), result.replicates)
    monkeypatch.setattr("lagwise.resampling.WORTH_WORKERS_SECONDS", 0)
    pd.testing.assert_frame_equal(run_replicates(*fitted, range(7), n_jobs=2), shards[0])


def test_blocks_keep_their_lags_and_cross_no_recording():
    series = as_series([np.arange(500.0)[:, None], 1000 + np.arange(300.0)[:, None]])
    targets = set()
    for seed in range(20):
        drawn = resample(series, 3, 24, np.random.default_rng(seed))
        assert (np.diff(drawn.values[:, 0])[drawn.positions[1:] > 0] == 1).all()
        fitted_rows = drawn.values[drawn.positions >= 3, 0]
        assert 360 < len(fitted_rows) == len(set(fitted_rows)) < 440
        targets |= set(fitted_rows)
    assert targets == set(series.values[series.positions >= 3, 0])


def test_many_recordings_are_drawn_whole():
    drawn = resample(as_series(np.arange(200.0).reshape(40, 5, 1)), 2, 16, np.random.default_rng(0))
    assert (drawn.values[:, 0] % 5 == drawn.positions).all()
    assert drawn.n_steps == len(np.unique(drawn.values)) == 100


def test_failed_and_empty_refits_are_counted(result):
    extra = pd.DataFrame({"replicate": [60, 61], "failure": [None, "too short"]})
    replicates = pd.concat([result.replicates, extra]).astype(result.replicates.dtypes)
    more = Bootstrap(result.model, replicates)
    assert more.failures.to_numpy().tolist() == [[61, "too short"]]
    assert more.probabilities().loc["x1", "x2"] == 60 / 61


def test_refits_do_not_pile_up_where_the_collector_seldom_runs():
    data = np.random.default_rng(0).laplace(size=(300, 2))
    model = lw.NonlinearVAR(lags=1).fit(data)

    def left_by(n_replicates):
        gc.collect()
        lw.bootstrap(model, data, n_replicates, n_jobs=1, progress=False)
        return sum(isinstance(it, Library) for it in gc.get_objects())

    gc.disable()
    try:
        assert left_by(5) <= left_by(1)
    finally:
        gc.enable()
