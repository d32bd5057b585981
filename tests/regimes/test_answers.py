"""Forecasts, gaps, samples, checks and the bootstrap of a model with regimes."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import lagwise as lw
from lagwise.core.storage import dumps, loads


@pytest.fixture(scope="module")
def model(switching):
    return lw.Regimes().fit(switching[0])


def means(forecast):
    return forecast["mean"].to_numpy().reshape(-1, 4)


def next_mean(model, values):
    """The structural equations, solved for one step without noise."""
    matrices = model.adjacency_matrices_
    past = sum(matrices[lag] @ values[-lag] for lag in range(1, len(matrices)))
    return np.linalg.solve(np.eye(4) - matrices[0], model.intercept_ + past)


@pytest.mark.parametrize(("stop", "regime"), [(1150, 0), (1500, 1)])
def test_a_forecast_starts_in_the_regime_in_force(model, switching, stop, regime):
    table = switching[0][:stop].copy()
    table.iloc[-1, 0] += 3
    own, other = (next_mean(model.models_[it], table.to_numpy()) for it in (regime, 1 - regime))
    found = means(model.forecast(table, 1))[0]
    assert np.abs(found - own).max() < 0.15 * np.abs(other - own).max()


def test_the_mean_is_that_over_all_courses_of_regimes(tables):
    labels = np.arange(1200) // 4 % 2
    table = tables.of(tables.weights({}, {("rain", "river", 1): -0.6})[labels])
    model = lw.Regimes(by="shift").fit(named := table.assign(shift=labels))
    expected = np.zeros((4, 4))
    for course in product(range(2), repeat=4):
        values = list(table.to_numpy())
        for regime in course:
            values.append(next_mean(model.models_[regime], values))
        chance = model.transitions_[(1, *course[:-1]), course].prod()
        expected += chance * np.array(values[-4:])
    np.testing.assert_allclose(means(model.forecast(named, 4)), expected, atol=1e-9)


def test_an_interval_has_the_noise_of_the_regime_and_widens_for_a_switch(tables):
    labels = np.arange(2000) // 50 % 2
    table = tables.of(tables.weights({})[0 * labels], sizes=4.0 - 3 * labels[:, None])
    model = lw.Regimes(by="calm").fit(named := table.assign(calm=labels))
    widths = [
        model.forecast(it, 60).query("variable == 'wind'").eval("high - low").to_numpy()
        for it in (named[:-50], named)
    ]
    assert widths[0][0] > 3 * widths[1][0]
    assert widths[1][-1] > 2 * widths[1][3]


def test_residuals_are_the_noise_that_made_the_table(model, switching):
    noise = np.random.default_rng(0).laplace(size=switching[0].shape)
    assert (model.residuals(switching[0]) - noise).std().max() < 0.2


def test_gaps_are_filled_under_the_regime_in_force(model, switching):
    table = switching[0]
    hidden = np.zeros(table.shape, dtype=bool)
    hidden[5::10, 1] = True
    fills = (it.impute(table.mask(hidden)) for it in (model, lw.StructuralVAR().fit(table)))
    ours, pooled = ((it - table).to_numpy()[hidden].std() for it in fills)
    assert ours < 0.97 * pooled


def test_a_sample_has_the_same_regimes(tables, model):
    again = lw.Regimes().fit(model.sample(4000))
    assert set(tables.changes(again)) == set(tables.changes(model))


def test_the_checks_no_longer_doubt_stationarity(tables):
    matrices = tables.weights({}, {("rain", "river", 1): 0})
    table = tables.of(matrices[np.arange(3000) // 1500])
    for model, verdict in ((lw.StructuralVAR(), "doubtful"), (lw.Regimes(), "holds")):
        checks = lw.check_assumptions(model.fit(table), table).set_index("assumption")
        assert checks.loc["Stationarity", "verdict"] == verdict


def test_the_bootstrap_keeps_the_regimes_and_finds_a_flipped_edge_each_time(tables):
    matrices = tables.weights({}, {("rain", "river", 1): -0.6})
    table = tables.of(matrices[np.arange(1200) // 600])
    found = lw.bootstrap(lw.Regimes().fit(table), table, 8, n_jobs=1, progress=False)
    assert found.failures.empty
    assert found.probabilities().loc["rain", "river"] == 1
    assert found.probabilities().loc["wind"].drop("wind").max() < 0.3
    assert len(found.total_effects(3))


def test_a_saved_model_answers_alike_in_the_units_of_a_logged_table(switching):
    table = np.exp(switching[0] / 2)
    model = lw.Regimes().fit(table)
    assert set(model.adjustments_["kind"]) == {"log"} and len(model.models_) == 2
    loaded = loads(dumps(model))
    assert dumps(loaded) == dumps(model)
    for ours, theirs in ((model, loaded), (model.models_[1], loaded.models_[1])):
        pd.testing.assert_frame_equal(forecast := ours.forecast(table), theirs.forecast(table))
        assert (forecast["low"] > 0).all()


def test_the_inner_estimator_can_be_tuned_as_in_scikit_learn():
    model = lw.Regimes(lw.StructuralVAR()).set_params(estimator__lags=2, n_regimes=2)
    assert (model.estimator.lags, model.n_regimes) == (2, 2)
