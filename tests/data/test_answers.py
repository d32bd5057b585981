"""Yes and no are numbers or states as the model needs, from a file and from a table alike."""

import numpy as np
import pandas as pd
import pytest

import lagwise as lw
from lagwise.datasets.options import Options
from lagwise.datasets.tables import ImportedTable

RNG = np.random.default_rng(0)
OPEN = RNG.random(300) < 0.5
TABLE = pd.DataFrame(
    {"o": np.where(OPEN, "Yes", "no"), "a": 2 * np.roll(OPEN, 1) + RNG.laplace(size=300)}
)
PROCESSES = {"door": ["o"], "air": ["a"]}


@pytest.fixture
def path(tmp_path):
    TABLE.to_csv(path := tmp_path / "table.csv", index=False)
    return path


def test_a_linear_model_reads_answers_as_numbers_from_any_source(path):
    numbers = TABLE.assign(o=1.0 * OPEN)
    expected = lw.discover(numbers, models="linear")
    for source in TABLE, lw.read_table(path), ImportedTable(Options(path=str(path))).read():
        model = lw.discover(source, models="linear")
        pd.testing.assert_frame_equal(model.edges_, expected.edges_)
        assert model.forecast(TABLE.tail(9)).equals(expected.forecast(numbers.tail(9)))
    assert model.impute(TABLE)["o"].equals(expected.impute(numbers)["o"])


def test_the_nonlinear_model_keeps_the_words_and_takes_yes_as_more():
    numbers = TABLE.assign(o=1.0 * OPEN)
    model, expected = lw.discover(TABLE), lw.discover(numbers)
    pd.testing.assert_frame_equal(model.edges_, expected.edges_)
    ahead = model.forecast(TABLE.tail(9).replace({"Yes": "YES"}))
    assert ahead.drop(columns="state").equals(expected.forecast(numbers.tail(9)))
    assert set(ahead["state"].dropna()) == {"Yes"} and set(model.sample(50)["o"]) == {"Yes", "no"}


def test_an_influence_network_keeps_the_words(path):
    imported = ImportedTable(Options(path=str(path), processes=PROCESSES)).read()
    for source in TABLE, lw.read_table(path), imported:
        model = lw.InfluenceNetwork(processes=PROCESSES).fit(source)
        assert set(model.impute(TABLE)["o"]) == {"Yes", "no"}
