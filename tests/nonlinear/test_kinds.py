import numpy as np
import pandas as pd
import pytest

import lagwise as lw
from lagwise.data.convert import as_series
from lagwise.nonlinear.kinds import read_kinds

COLUMNS = {
    "continuous": [
        lambda rng: rng.normal(size=600),
        lambda rng: rng.lognormal(size=600),
        lambda rng: rng.normal(20, 6, 600).round().clip(1),
        lambda rng: rng.poisson(400, 600),
        lambda rng: rng.choice(5, 600, p=[0.03, 0.07, 0.2, 0.4, 0.3]) + 1,
        lambda rng: rng.uniform(0, 100, 600),
        lambda rng: rng.normal(180, 50, 600).clip(0.5, 359.5),
    ],
    "binary": [
        lambda rng: rng.random(600) < 0.01,
        lambda rng: rng.choice([-1, 1], 600),
        lambda rng: rng.choice(["open", "shut"], 600),
    ],
    "count": [
        lambda rng: rng.poisson(0.3, 600),
        lambda rng: rng.poisson(4, 600),
        lambda rng: rng.negative_binomial(2, 0.1, 600),
    ],
    "amount": [lambda rng: (rng.random(600) < 0.3) * rng.gamma(0.7, 5, 600).round(1)],
    "category": [lambda rng: rng.choice(["sun", "rain", "snow"], 600)],
    "angle": [
        lambda rng: rng.integers(360, size=600),
        lambda rng: rng.vonmises(3, 2, 600),
        lambda rng: np.degrees(rng.vonmises(0, 4, 600)) % 360,
    ],
}


@pytest.mark.parametrize(("kind", "draw"), [(k, it) for k, its in COLUMNS.items() for it in its])
def test_a_column_shows_its_kind(kind, draw):
    table = pd.DataFrame({f"x{seed}": draw(np.random.default_rng(seed)) for seed in range(5)})
    assert set(read_kinds(as_series(table)).values()) == {kind}


def test_a_name_makes_an_angle_only_as_a_whole_word():
    values = np.random.default_rng(0).uniform(15, 335, 500)
    table = pd.DataFrame({"direct_sales": values, "EWR_wind_dir": values[::-1]})
    assert list(read_kinds(as_series(table)).values()) == ["continuous", "angle"]


def test_a_code_for_no_reading_does_not_hide_a_kind():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"calls": rng.poisson(2, 800), "wind": rng.uniform(0, 360, 800)})
    model = lw.NonlinearVAR().fit(table.mask(rng.random(table.shape) < 0.02, -999))
    assert model.kinds_ == {"calls": "count", "wind": "angle"}


def test_the_option_overrides_the_readings():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"mode": rng.choice([10, 20, 40], 600), "y": rng.normal(size=600)})
    table["y"] += 2 * (table["mode"].shift() == 20)
    model = lw.discover(table, kinds={"mode": "category"})
    assert model.edges_[["cause", "effect", "shape"]].values.tolist() == [["mode", "y", "levels"]]
    assert set(model.sample(200)["mode"]) == {10, 20, 40}


@pytest.mark.parametrize(
    ("kinds", "message"),
    [
        ({"y": "count"}, "goes down to"),
        ({"y": "binary"}, "100 values"),
        ({"sky": "count"}, "holds text"),
        ({"why": "count"}, "'why'"),
        ({"y": "poisson"}, "`kinds`"),
    ],
)
def test_a_kind_that_the_readings_rule_out_is_refused(kinds, message):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"y": rng.normal(size=100), "sky": rng.choice(["a", "b", "c"], 100)})
    with pytest.raises(lw.InputError, match=message):
        lw.NonlinearVAR(kinds=kinds).fit(table)


def test_text_in_a_table_too_wide_for_it_is_refused_with_the_limit():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(300, 201))).add_prefix("x")
    with pytest.raises(ValueError, match="at most 200 variables, not 202"):
        lw.discover(table.assign(sky=rng.choice(["sun", "rain", "fog"], 300)))
