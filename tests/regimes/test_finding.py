"""Regimes that are found from the data, and what must not pass for them."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import lagwise as lw
from lagwise.regimes.choice import with_regimes

CHAIN = {("rain", "river", 1), ("river", "lake", 0)}
STEPS = np.arange(1500)


def chosen(table):
    model = lw.StructuralVAR()
    return with_regimes(model.fit(adjusted := model.choose_adjustments(table)), adjusted)


def test_recurring_regimes_are_placed_and_share_what_does_not_differ(tables, switching):
    table, labels = switching
    model = chosen(table)
    assert (model.regimes_ == labels).mean() > 0.97
    assert tables.changes(model) == {
        ("rain", "river", 1): "vanishes",
        ("wind", "lake", 2): "appears",
    }
    first, second = model.models_
    assert tables.edges(first) == CHAIN
    assert tables.edges(second) == {("river", "lake", 0), ("wind", "lake", 2)}
    differs = first.adjacency_matrices_ != second.adjacency_matrices_
    assert np.argwhere(differs).tolist() == [[1, 1, 0], [2, 2, 3]]
    assert second.adjacency_matrices_[2, 2, 3] == pytest.approx(-0.6, abs=0.07)
    np.testing.assert_allclose(model.regime_probabilities_.sum(axis=1), 1)
    assert model.spells_["regime"].tolist() == list("010101")
    assert model.transitions_[0, 1] == pytest.approx(3 / 750, rel=0.3)


def test_the_results_of_a_linear_model_are_means_over_the_rows(switching):
    model = lw.Regimes().fit(switching[0])
    each = np.array([it.adjacency_matrices_ for it in model.models_])
    np.testing.assert_allclose(model.adjacency_matrices_, each[model.regimes_].mean(axis=0))
    edges = model.edges_.set_index(["cause", "effect", "lag"])
    assert edges.index.is_unique
    assert edges.loc[("wind", "lake", 2), "weight"] == pytest.approx(
        each[model.regimes_, 2, 2, 3].mean()
    )
    assert edges.loc[sorted(CHAIN), "regimes"].tolist() == ["0", "0, 1"]
    linear = {name for name in vars(lw.StructuralVAR().fit(switching[0])) if name.endswith("_")}
    assert not [name for name in linear if not hasattr(model, name)]


def test_three_regimes_in_turn_with_a_flipped_sign_and_an_edge_that_turns_round(tables):
    turned = {("river", "lake", 0): 0, ("lake", "river", 0): 0.5}
    matrices = tables.weights({}, {("rain", "river", 1): -0.6}, turned)
    model = chosen(tables.of(matrices[np.repeat([0, 1, 2], 600)]))
    assert np.abs(model.spells_["first"] - [0, 600, 1200]).max() <= 20
    assert tables.changes(model) == {("rain", "river", 1): "changes sign"} | dict.fromkeys(
        turned, "turns round"
    )
    assert tables.edges(model.models_[2]) == {("rain", "river", 1), ("lake", "river", 0)}


def test_a_flip_at_a_lag_that_the_pooled_fit_lacks_is_found(tables):
    matrices = tables.weights({("wind", "rain", 2): 0.4}, {("wind", "rain", 2): -0.4})
    table = tables.of(matrices[STEPS // 750])
    assert lw.StructuralVAR().fit(table).lags_ == 1
    assert tables.changes(chosen(table)) == {("wind", "rain", 2): "changes sign"}


def test_gaps_and_a_change_of_noise_at_another_time_do_not_move_the_regimes(tables):
    matrices = tables.weights({}, {("rain", "river", 1): -0.5})
    table = tables.of(matrices[STEPS // 750], sizes=np.where(STEPS[:, None] > 400, [1, 3, 1, 3], 1))
    model = chosen(table.mask(np.random.default_rng(0).random(table.shape) < 0.15))
    assert model.spells_["first"].tolist() == pytest.approx([0, 750], abs=25)
    assert list(tables.changes(model)) == [("rain", "river", 1)]


def test_regimes_with_their_own_levels_are_found_and_need_no_adjustment(tables, switching):
    labels = switching[1]
    matrices = tables.weights({}, {("rain", "river", 1): 0, ("wind", "lake", 2): -0.6})
    model = chosen(tables.of(matrices[labels], levels=2.0))
    assert (model.regimes_ == labels).mean() > 0.97
    assert tables.edges(model.models_[0]) == CHAIN
    assert model.adjustments_.empty


def test_recordings_fall_into_regimes_without_being_told(tables):
    matrices = tables.weights({}, {("rain", "river", 1): -0.6})
    kinds = [0, 1, 1, 0, 1, 0, 0, 1]
    model = chosen([tables.of(matrices[[it] * 150], seed) for seed, it in enumerate(kinds)])
    assert model.spells_["regime"].tolist() == list(map(str, kinds))
    np.testing.assert_array_equal(model.transitions_, np.eye(2))


@pytest.mark.parametrize("path", [np.linspace(-0.6, 0.6, 1500), 0.5 * np.sin(STEPS / 90)])
def test_a_smooth_drift_is_a_path_and_no_regimes(tables, path):
    matrices = tables.weights({})[0 * STEPS]
    matrices[:, 1, 1, 0] = path
    model = chosen(table := tables.of(matrices))
    assert len(model.models_) == 1
    assert tables.changes(model) == {("rain", "river", 1): "drifts"}
    assert tables.edges(model) == tables.edges(model.models_[0]) == CHAIN
    assert np.abs(model.drifts_["rain → river at lag 1"] - path).max() < 0.15

    noise = np.random.default_rng(0).laplace(size=table.shape)[:, 1]
    assert (model.residuals(table)["river"] - noise).std() < 0.2
    assert (model.residuals(table[:300])["river"] - noise[:300]).std() < 0.3
    raised = table.copy()
    raised.iloc[-1, 0] += 2
    means = [
        model.forecast(it, 1).set_index("variable").loc["river", "mean"] for it in (table, raised)
    ]
    assert (means[1] - means[0]) / 2 == pytest.approx(path[-1], abs=0.15)


def slow(rng, memory=0.97):
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=len(STEPS)))[:, None]


SPOILERS = {
    "nothing": lambda rng: {},
    "a change of noise": lambda rng: {"sizes": np.where(STEPS[:, None] > 600, [3, 1, 0.3, 1], 1)},
    "volatility": lambda rng: {"sizes": np.exp(0.7 * slow(rng))},
    "heavy tails": lambda rng: {"sizes": np.exp(rng.normal(size=(len(STEPS), 4)))},
    "levels that switch": lambda rng: {"levels": (STEPS[:, None] // 170 % 2) * rng.normal(size=4)},
    "a slow driver": lambda rng: {"levels": slow(rng) * rng.normal(size=4)},
}


@pytest.mark.parametrize("spoiler", SPOILERS)
@pytest.mark.parametrize("seed", range(3))
def test_one_graph_is_one_regime(tables, spoiler, seed):
    spoilt = SPOILERS[spoiler](np.random.default_rng(seed + 100))
    assert chosen(tables.of(tables.weights({})[0 * STEPS], seed, **spoilt)) is None


@pytest.mark.parametrize("curve", [np.square, np.abs, lambda it: 2 * np.tanh(3 * it)])
def test_a_curve_of_a_slow_cause_is_one_regime(curve):
    rng = np.random.default_rng(0)
    cause = slow(rng)[:, 0]
    effect = curve(np.roll(cause, 1)) + 0.5 * rng.laplace(size=len(cause))
    assert chosen(np.column_stack([cause, effect, rng.laplace(size=len(cause))])) is None


def test_a_change_too_small_to_matter_is_left_to_those_who_ask(tables):
    matrices = tables.weights({}, {("rain", "river", 1): 0.5})
    table = tables.of(matrices[np.repeat([0, 1], 15_000)])
    assert chosen(table) is None
    assert tables.changes(lw.Regimes().fit(table)) == {("rain", "river", 1): "changes"}


def test_a_steady_table_gets_the_estimators_own_fit(tables):
    table = tables.of(tables.weights({})[0 * STEPS])
    model, plain = lw.Regimes().fit(table), lw.StructuralVAR().fit(table)
    assert not model.regimes_.any() and model.changes_.empty
    np.testing.assert_array_equal(model.adjacency_matrices_, plain.adjacency_matrices_)
    assert model.forecast(table).equals(plain.forecast(table))


def test_the_number_of_regimes_can_be_set(switching):
    for count in (1, 2, 3):
        assert len(lw.Regimes(n_regimes=count).fit(switching[0]).models_) == count
    with pytest.raises(lw.InputError, match="cannot be parted into 4"):
        lw.Regimes(n_regimes=4).fit(switching[0][:100])


def test_constraints_hold_in_every_regime(tables, switching):
    limits = {"forbidden": [("river", "lake")], "required": [("wind", "rain", 1)]}
    for model in (lw.Regimes(**limits), lw.Regimes(lw.StructuralVAR(**limits))):
        assert len(model.fit(switching[0]).models_) == 2
        for own in map(tables.edges, model.models_):
            assert ("wind", "rain", 1) in own
            assert ("river", "lake") not in {it[:2] for it in own}


def test_regimes_of_a_graph_process_are_graph_processes(tables):
    graphs = np.zeros((2, 4, 4))
    graphs[:, 1, 0], graphs[0, 2, 1], graphs[1, 2, 3] = 0.7, 0.7, -0.7
    matrices = np.stack([graphs, 0.3 * np.eye(4) + 0.3 * graphs], axis=1)
    model = lw.Regimes(lw.CGPLiNGAM()).fit(tables.of(matrices[STEPS // 750]))
    assert [type(it) for it in model.models_] == [lw.CGPLiNGAM] * 2
    assert tables.changes(model) == {
        ("river", "lake", 0): "vanishes",
        ("wind", "lake", 0): "appears",
    }
    assert model.spells_["first"].tolist() == pytest.approx([0, 750], abs=20)


def test_a_curve_that_comes_and_goes_beside_a_category(tables):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.laplace(size=(1500, 3)), columns=["rain", "river", "lake"])
    table["sky"] = rng.choice(["clear", "cloudy", "fog"], 1500)
    table["river"] += 1.2 * (table["rain"].shift(fill_value=0).abs() - 1) * (STEPS < 800)
    table["lake"] += 2 * np.tanh(table["river"].shift(fill_value=0)) + (table["sky"] == "fog")
    model = lw.Regimes("nonlinear").fit(table)
    assert model.spells_["first"].tolist() == pytest.approx([0, 800], abs=25)
    assert tables.changes(model) == {("rain", "river", 1): "vanishes"}
    assert tables.edges(model.models_[1]) == {("river", "lake", 1), ("sky", "lake", 0)}
    assert np.isfinite(model.forecast(table, 3)["mean"]).all()
    assert set(model.sample(50)["sky"]) == {"clear", "cloudy", "fog"}
    assert model.impute(table.mask(rng.random(table.shape) < 0.02)).notna().all(axis=None)


def test_the_first_and_last_of_three_regimes_are_not_one_with_drifts(tables):
    second = {("rain", "river", 1): 0, ("wind", "rain", 1): 0.6, ("lake", "wind", 2): -0.3}
    third = {("wind", "lake", 2): -0.3, ("rain", "lake", 2): 0.3, ("wind", "river", 2): 0.3}
    matrices = tables.weights({}, second, third | {("rain", "wind", 1): 0.3})
    for seed in range(3):
        model = chosen(tables.of(matrices[np.arange(3000) // 1000], seed))
        assert model.spells_["regime"].tolist() == list("012") and model.paths_ is None


def test_a_gap_that_was_bridged_by_a_line_is_no_regime(tables):
    table = tables.of(tables.weights({})[0 * STEPS])
    table.loc[500:800, "river"] = np.nan
    assert chosen(table.interpolate().round(3)) is None


def test_subjects_who_differ_by_degrees_are_no_regimes_but_groups_are(tables):
    def subjects(seed, *changes):
        rng, matrices = np.random.default_rng(seed), np.tile(tables.weights(*changes), (8, 1, 1, 1))
        matrices += (matrices != 0) * rng.normal(0, 0.1, matrices.shape)
        return [tables.of(matrices[[it] * 300], 16 * seed + it) for it in range(16)]

    assert not any(chosen(subjects(seed, {}, {})) for seed in range(4))
    model = chosen(subjects(0, {}, {("rain", "river", 1): 0, ("wind", "lake", 2): -0.6}))
    assert model.regimes_[150::300].tolist() == [0, 1] * 8


def test_a_number_that_is_set_leaves_no_regime_without_rows(switching):
    for count, stop in ((4, 700), (5, 700), (4, 1500), (5, 1500)):
        with suppress(lw.InputError):
            model = lw.Regimes(n_regimes=count).fit(switching[0][:stop])
            assert np.bincount(model.regimes_, minlength=count).min() >= 30


def test_discover_points_to_a_column_that_may_name_regimes(switching):
    table, labels = switching
    notes = lw.discover(table.assign(season=np.array(["wet", "dry"])[labels])).notes_
    assert sum("by='season'" in it for it in notes) == 1
