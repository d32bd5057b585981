"""Regimes that the user names."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import lagwise as lw
from lagwise.cli import main
from lagwise.core.storage import dumps, loads

CHANGES = {("rain", "river", 1): "vanishes", ("wind", "lake", 2): "appears"}
DATES = pd.date_range("2020-01-01", periods=1500, name="time")


@pytest.fixture(scope="module")
def seasons(switching):
    table, labels = switching
    return table.assign(season=np.array(["wet", "dry"])[labels])


@pytest.fixture(scope="module")
def modified(tables):
    matrices = tables.weights({}, {("rain", "river", 1): 0.2})
    return tables.of(matrices[(np.arange(1500) >= 900) * 1])


def test_a_column_names_them(tables, switching, seasons):
    model = lw.Regimes(by="season").fit(seasons)
    assert model.regime_names_ == ["wet", "dry"]
    np.testing.assert_array_equal(model.regimes_, switching[1])
    assert tables.changes(model) == CHANGES
    assert model.changes_["weight_wet"].max() == pytest.approx(0.6, abs=0.06)
    assert set(model.edges_["regimes"]) == {"wet", "dry", "wet, dry"}
    assert model.nodes == list(switching[0])


@pytest.mark.parametrize("names", [("no", "yes"), (False, True), (3, 10)])
def test_the_column_may_hold_answers_or_numbers(switching, names):
    table, labels = switching
    model = lw.Regimes(by="treated").fit(table.assign(treated=np.array(names)[labels]))
    np.testing.assert_array_equal(model.regimes_, labels)


def test_rows_without_a_name_are_placed_by_the_model(switching, seasons):
    table = seasons.copy()
    table.loc[400:900, "season"] = None
    assert (lw.Regimes(by="season").fit(table).regimes_ == switching[1]).mean() > 0.98


@pytest.mark.parametrize(
    ("index", "breaks"),
    [
        (None, [900]),
        (DATES, ["2022-06-19"]),
        (DATES, DATES[[900]]),
        (DATES.tz_localize("Asia/Tokyo"), [pd.Timestamp("2022-06-19", tz="Asia/Tokyo")]),
        (pd.Index(np.arange(1500) / 2, name="time"), [450.0]),
    ],
)
def test_breaks_name_them(tables, modified, index, breaks):
    table = modified if index is None else modified.set_axis(index)
    model = loads(dumps(clone(lw.Regimes(breaks=breaks)).fit(table)))
    assert model.spells_["steps"].tolist() == [900, 600]
    assert tables.changes(model) == {("rain", "river", 1): "changes"}


def subjects(tables, weights):
    each = (tables.weights({("rain", "river", 1): it})[[0] * 200] for it in weights)
    return pd.concat(tables.of(it, seed).assign(who=f"s{seed}") for seed, it in enumerate(each))


def test_groups_differ_only_by_more_than_their_subjects_do(tables):
    groups = {
        "patients": [f"s{it}" for it in range(8)],
        "controls": [f"s{it}" for it in range(8, 16)],
    }
    model, spread = lw.Regimes(groups=groups), np.tile([-1, 1], 8)
    model.fit(subjects(tables, np.repeat([0.3, 0.6], 8) + 0.02 * spread), recording="who")
    assert tables.changes(model) == {("rain", "river", 1): "changes"}
    assert model.changes_.loc[0, "weight_patients"] == pytest.approx(0.3, abs=0.06)
    model.fit(subjects(tables, np.repeat([0.3, 0.6], 8) + 0.5 * spread), recording="who")
    assert model.changes_.empty


def test_names_that_mean_nothing_give_no_change(tables):
    found = 0
    for seed in range(10):
        table = tables.of(tables.weights({})[[0] * 900], seed).assign(
            shift=np.arange(900) // 50 % 3
        )
        found += len(lw.Regimes(by="shift").fit(table).changes_)
    assert found <= 1


def test_a_level_and_a_size_of_noise_are_no_change(tables, switching):
    labels = switching[1][:, None]
    table = tables.of(
        tables.weights({})[[0] * 1500], sizes=1 + labels * [2, 0, 1, 0], levels=labels
    )
    model = lw.Regimes(by="season").fit(table.assign(season=labels))
    assert model.changes_.empty
    assert tables.edges(model) == {("rain", "river", 1), ("river", "lake", 0)}
    calm, rough = (it.noise_scale_[0] for it in model.models_)
    assert rough / calm == pytest.approx(3, rel=0.15)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"by": "seasons"}, "Did you mean 'season'"),
        ({"by": "rain"}, "1,500 values"),
        ({"by": "season", "n_regimes": 2}, "Drop one"),
        ({"by": "season", "breaks": [5]}, "Drop one"),
        ({"by": "season", "estimator": "influence"}, "`estimator` must be"),
        ({"breaks": [700]}, "text in 'season'"),
    ],
)
def test_a_wrong_column_is_refused(seasons, settings, message):
    with pytest.raises(lw.InputError, match=message):
        lw.Regimes(**settings).fit(seasons)


@pytest.mark.parametrize(
    ("index", "settings", "message"),
    [
        (None, {"breaks": ["2020-05-01"]}, "has no dates"),
        (None, {"breaks": [1490]}, "The regime '1' has 10 rows"),
        (DATES, {"breaks": ["soon"]}, "must hold dates"),
        (DATES, {"breaks": [900]}, "must hold dates"),
        (DATES, {"breaks": ["2031-01-01"]}, "no rows on one side of"),
        (None, {"groups": {"a": ["0"], "b": ["1"]}}, "'1' is not among"),
        (None, {"groups": {"a": "0"}}, "to a list"),
    ],
)
def test_wrong_breaks_and_groups_are_refused(modified, index, settings, message):
    with pytest.raises(lw.InputError, match=message):
        lw.Regimes(**settings).fit(modified if index is None else modified.set_axis(index))


def test_the_command_takes_a_column_or_dates(seasons, modified, tmp_path, capsys):
    seasons.to_csv(tmp_path / "a.csv", index=False)
    modified.set_axis(DATES).to_csv(tmp_path / "b.csv")
    for name, flags, told in (
        ("a", ["--by", "season", "--bootstrap", "2", "--max-lags", "2"], "vanishes"),
        ("b", ["--breaks", "2022-06-19", "--forbidden", "wind", "rain"], "at lag 1 changes"),
    ):
        table, out = str(tmp_path / f"{name}.csv"), tmp_path / name
        assert main(["fit", table, "--out", str(out), "--model", "regimes", *flags]) == 0
        assert told in " ".join(capsys.readouterr().out.split())
        assert "What changed" in (out / "report.html").read_text()
        assert "regimes" in pd.read_csv(out / "edges.csv")


@pytest.mark.parametrize(("column", "share"), [("river", 0.1), ("rain", 0.1), ("rain", 0.0)])
def test_a_column_that_one_regime_seldom_reads_makes_no_change(tables, column, share):
    for seed in range(3):
        table = tables.of(
            tables.weights({}, {("wind", "wind", 1): -0.3})[(DATES >= "2022") * 1], seed
        )
        read = (DATES >= "2022") | (np.random.default_rng(seed).random(1500) < share)
        table[column] = table[column].where(read)
        model = lw.Regimes(breaks=["2022-01-01"]).fit(table.set_axis(DATES))
        assert list(tables.changes(model)) == [("wind", "wind", 1)]


def test_new_recordings_do_not_take_the_regimes_of_those_in_their_place(tables):
    matrices = tables.weights({}, {("rain", "river", 1): -0.6})
    labels, noise = np.arange(600) // 300, np.random.default_rng(1).laplace(size=(600, 4))[:, 1]
    fitted, new = tables.of(matrices[labels]), tables.of(matrices[1 - labels], 1)
    by_row = lw.Regimes(breaks=[300]).fit(fitted)
    assert (by_row.residuals(new)["river"] - noise).std() < 0.4
    by_group = lw.Regimes(groups={"a": [0], "b": [1]}).fit(np.split(fitted.to_numpy(), 2))
    assert (by_group.residuals(np.split(new.to_numpy(), 2))["x1"] - noise).std() < 0.4


def test_the_fitted_rows_keep_their_regime_though_only_the_noise_tells(tables):
    table = tables.of(tables.weights({})[[0] * 900], sizes=1 + 3 * (np.arange(900)[:, None] < 600))
    model = lw.Regimes(breaks=[600]).fit(table)
    for rows in (table, table[700:]):
        assert model.forecast(rows, 1).eval("high - low")[0] < 6


def test_each_recording_may_be_a_regime(tables):
    table = subjects(tables, [0.6, -0.6])
    model = lw.Regimes(by="who").fit(table, recording="who")
    assert model.regime_names_ == ["s0", "s1"] and not model.left_out_
    assert tables.changes(model) == {("rain", "river", 1): "changes sign"}
    assert model.residuals(table)["river"].std() < 1.6
    assert lw.bootstrap(model, table, 2, n_jobs=1, progress=False).failures.empty
