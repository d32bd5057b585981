"""Answers on the command line are those of Python, in the units of the file."""

import numpy as np
import pandas as pd
import pytest

import lagwise as lw
from lagwise.cli import main


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, logs = tmp_path_factory.mktemp("asked"), np.random.default_rng(0).laplace(size=(400, 2))
    logs[1:, 1] += 0.8 * logs[:-1, 0]
    days = pd.date_range("2020-01-01", periods=400, name="day")
    table = pd.DataFrame(np.exp(logs / 4), days, ["rain", "=flow"])
    table.to_csv(folder / "table.csv", sep=";", date_format="%d/%m/%Y")
    (folder / "plan.csv").write_text("rain\n2\n\n3\n")
    (folder / "past.csv").write_text("day,rain\n03/02/2020,2\n04/02/2020,2\n")
    assert main(["fit", str(folder / "table.csv"), "--log", "--out", str(folder / "fit")]) == 0
    return folder


HELD = {"rain": {pd.Timestamp(it): 2 for it in ("2020-02-03", "2020-02-04")}}
ASKED = {
    "effects --horizon 2": lambda m, data: lw.effects(m, data, 2),
    "variance": lambda m, data: m.variance_decomposition(),
    "forecast --future plan.csv": lambda m, data: m.forecast(data, future={"rain": [2, None, 3]}),
    "what-if --do rain=2 --steps 3": lambda m, data: m.what_if(data, 3, {"rain": 2}),
    "counterfactual --do past.csv": lambda m, data: m.counterfactual(data, HELD),
    "counterfactual --do rain=2 --first 03/02/2020 --last 2020-02-04": (
        lambda m, data: m.counterfactual(data, HELD)
    ),
    "explain --variable =flow --at 2020-03-01": lambda m, data: m.explain(
        data, "=flow", "2020-03-01"
    ),
    "unusual --count 3": lambda m, data: m.unusual_moments(data, 3),
}


@pytest.mark.parametrize("command", ASKED)
def test_a_command_answers_as_python_does(folder, command, monkeypatch, tmp_path):
    monkeypatch.chdir(folder)
    name, *flags = command.split()
    assert main([name, "fit", *flags, "--out", str(tmp_path / "answer.csv")]) == 0
    expected = ASKED[command](lw.load("fit/model.lagwise"), lw.read_table("table.csv"))
    found = pd.read_csv(tmp_path / "answer.csv").dropna(how="all", axis=1)
    np.testing.assert_allclose(found.select_dtypes("number"), expected.select_dtypes("number"))
    assert ",=" not in (tmp_path / "answer.csv").read_text()


@pytest.mark.parametrize(
    ("flags", "day"), [("", "2020-01-01"), ("--first 2020-12-30", "2020-12-30")]
)
def test_a_printed_counterfactual_starts_at_the_held_period(folder, flags, day, capsys):
    assert main(["counterfactual", str(folder / "fit"), "--do", "rain=2", *flags.split()]) == 0
    time, *_, rain, _ = capsys.readouterr().out.splitlines()[1].split()
    assert (time, float(rain)) == (day, 2)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("what-if fit --do snow=1", "--do names 'snow'"),
        ("what-if fit --do rain=1 --steps many", "--steps must be"),
        ("explain fit --variable rain --at 2030-01-01", "no step at"),
        ("forecast nowhere", "no model in nowhere"),
        ("forecast fit/model.lagwise", "Give it as --data"),
        ("forecast fit --out table.csv --overwrite", "would replace"),
        ("forecast fit --out plan.csv", "--overwrite"),
    ],
)
def test_a_bad_question_gets_a_message(folder, command, message, monkeypatch, capsys):
    monkeypatch.chdir(folder)
    assert main(command.split()) == 1
    assert message in capsys.readouterr().err
