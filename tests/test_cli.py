"""From a file to its results, for the inputs that users really bring."""

import csv
import io
import re
import shlex
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import lagwise as lw
from lagwise.cli import main
from lagwise.datasets.linear import propagate
from lagwise.report import results
from lagwise.report.drawing import NEGATIVE, POSITIVE

RESOURCES = Path(__file__).parents[1] / "resources"
TRUTH = {("rain", "river", 0), ("river", "salt", 1)}


def make_table(n_steps=900, seed=0, noise="laplace"):
    matrices = np.stack([np.zeros((4, 4)), np.diag([0.6, 0.3, 0.5, 0.7])])
    matrices[0, 1, 0], matrices[1, 2, 1] = 0.8, -0.6
    values = propagate(matrices, getattr(np.random.default_rng(seed), noise)(size=(n_steps, 4)))
    table = pd.DataFrame(values, columns=["rain", "river", "salt", "wind"])
    return table.assign(date=pd.date_range("2015-01-01", periods=n_steps))


def links(edges):
    edges = edges[edges.cause != edges.effect]
    return set(edges[["cause", "effect", "lag"]].itertuples(index=False, name=None))


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.words, self.addresses = set(), [], []
        self.source = path.read_text(encoding="utf-8")
        self.feed(self.source)
        self.text = " ".join(" ".join(self.words).split())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.addresses += [value for name, value in attrs if name.endswith(("src", "href"))]

    def handle_data(self, data):
        self.words.append(data)


@pytest.fixture
def table():
    return make_table()


@pytest.fixture
def fit(tmp_path, capsys):
    """Runs `lagwise fit` on a table, and returns the folder of results or else the message."""

    def run(table, *flags):
        table.to_csv(tmp_path / "table.csv", index=False)
        status = main(["fit", str(tmp_path / "table.csv"), "--out", str(tmp_path / "out"), *flags])
        run.printed, message = capsys.readouterr()
        return message if status else tmp_path / "out"

    return run


@pytest.fixture
def discover(tmp_path):
    """The model of a table that went through a file, without the time that a report takes."""

    def run(table, recording=None, **settings):
        table.to_csv(tmp_path / "table.csv", index=False)
        return lw.discover(lw.read_table(tmp_path / "table.csv", recording=recording), **settings)

    return run


def test_all_results_agree_and_the_report_stands_alone(fit, table):
    table = table.assign(depth=3.0, salt=table.salt.mask(table.index % 5 == 0))
    table.loc[400, "wind"] = 1048
    out = fit(table, "--bootstrap", "5", "--jobs", "1")
    assert {path.name for path in out.iterdir()} == {*results.RESULT_FILES, "bootstrap.parquet"}
    edges = pd.read_parquet(out / "edges.parquet")
    assert links(edges) == links(lw.load(out / "model.lagwise").edges_) == TRUTH
    pd.testing.assert_frame_equal(pd.read_csv(out / "edges.csv"), edges)
    assert len(nx.read_graphml(out / "graph.graphml").edges) == len(edges)
    assert re.search(r"river +salt +1 +-0\.\d", fit.printed)

    page = Page(out / "report.html")
    assert all(address.startswith(("#", "data:")) for address in page.addresses)
    assert re.search(r"depth : [^.]*constant", page.text)
    assert "2016-02-05 wind 1,048" in page.text
    assert "salt 720 80" in page.text
    assert "5 bootstrap refits" in page.text
    colours = re.findall(r'id="arrow-\d">.*?stroke: (#\w+)', page.source, re.DOTALL)
    assert sorted(colours) == sorted([NEGATIVE, POSITIVE])


def test_names_stay_text_everywhere(fit, table):
    names = {
        "rain": "=1+1",
        "river": "</script><em>$x_$",
        "salt": 'a -> "b"\\',
        "wind": "Düsseldorf; 雨",
    }
    out = fit(table.rename(columns=names), "--forbidden", names["wind"], names["river"])
    page = Page(out / "report.html")
    assert "em" not in page.tags
    assert all(name in page.text for name in names.values())
    command = next(words for words in page.words if words.startswith("lagwise fit"))
    assert shlex.split(command)[-2:] == [names["wind"], names["river"]]
    with (out / "edges.csv").open(encoding="utf-8-sig") as file:
        assert {row["cause"] for row in csv.DictReader(file)} == {"'=1+1", *[*names.values()][1:]}
    assert set(nx.read_graphml(out / "graph.graphml")) == set(names.values())
    assert r'[label="a -> \"b\"\\"]' in (out / "graph.dot").read_text(encoding="utf-8")


def test_no_edge_is_an_empty_graph_with_scores_and_a_reason(fit, table):
    out = fit(
        table[["rain", "wind"]].sample(frac=1, random_state=0).assign(sun=make_table(seed=1).wind)
    )
    assert links(pd.read_parquet(out / "edges.parquet")) == set()
    assert len(pd.read_csv(out / "scores.csv")) == 6
    assert "No edge was found" in fit.printed
    assert "No edge was found" in Page(out / "report.html").text


def test_results_are_replaced_only_when_asked_and_never_in_part(fit, table, monkeypatch):
    out = fit(table, "--bootstrap", "2")
    (out / "notes.txt").write_text("mine")
    before = {path.name: path.read_bytes() for path in out.iterdir()}
    assert "--overwrite" in fit(table)

    def full_disk(*_):
        raise OSError("No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(results, "write_table", full_disk)
        assert "No space" in fit(table[:500], "--overwrite")
    assert {path.name: path.read_bytes() for path in out.iterdir()} == before
    fit(table[:500], "--overwrite")
    assert {path.name for path in out.iterdir()} == {*results.RESULT_FILES, "notes.txt"}
    assert (out / "edges.csv").read_bytes() != before["edges.csv"]


def test_the_input_is_never_replaced(table, tmp_path, capsys):
    table.to_csv(path := tmp_path / "scores.csv")
    assert main(["fit", str(path), "--out", str(tmp_path), "--overwrite"]) == 1
    assert "would replace" in capsys.readouterr().err


SAME_GRAPH = {
    "integers": lambda t: t.set_index("date").mul(100).astype(int).reset_index(),
    "shuffled rows": lambda t: t.sample(frac=1, random_state=0),
    "skipped steps": lambda t: t.sample(frac=0.8, random_state=0),
    "a mostly empty column": lambda t: t.assign(wind=t.wind.where(t.index < 150)),
    "a nearly empty column": lambda t: t.assign(wind=t.wind.where(t.index < 3)),
    "an empty column": lambda t: t.assign(wind=np.nan),
    "other units": lambda t: t.assign(rain=t.rain * 1000, salt=t.salt + 1e7),
    "shuffled columns": lambda t: t[t.columns[::-1]],
    "an absurd reading": lambda t: t.assign(river=t.river.mask(t.index == 300, 1048)),
}


@pytest.mark.parametrize("change", SAME_GRAPH.values(), ids=SAME_GRAPH)
def test_the_graph_is_the_same(discover, table, change):
    assert links(discover(change(table)).edges_) == TRUTH


def test_recordings_of_unequal_length_share_one_model(discover):
    parts = [make_table(n, seed=n).assign(subject=f"s{n}") for n in (400, 250, 90, 2)]
    model = discover(pd.concat(parts), recording="subject", lags=1)
    assert links(model.edges_) == TRUTH
    assert model.n_rows_ == 742 - 4


def test_gaussian_noise_alone_fixes_no_direction(discover):
    cause, noise = np.random.default_rng(0).normal(size=(2, 1000))
    edges = discover(pd.DataFrame({"a": cause, "b": cause + noise})).edges_
    assert edges.oriented.tolist() == [False]


def test_lags_are_as_asked_and_unused_orders_change_nothing(discover, table):
    assert discover(table, lags=3).lags_ == 3
    few, many = (discover(table, max_lags=most) for most in (3, 10))
    pd.testing.assert_frame_equal(few.edges_, many.edges_)


def test_constraints_are_obeyed(fit, table):
    flags = "--lags 2 --forbidden river salt --required wind rain 2 --tiers wind --tiers rain river"
    found = links(pd.read_parquet(fit(table, *flags.split()) / "edges.parquet"))
    assert ("wind", "rain", 2) in found
    assert not [link for link in found if link[:2] == ("river", "salt")]


REFUSED = {
    "text": (
        lambda t: t.assign(sky="sun").assign(sky=np.where(t.rain > 0, "wet", "dry")),
        "--model svar",
        "'sky'",
    ),
    "repeat": (lambda t: pd.concat([t, t[9:10]]), "", "2015-01-10 is repeated.* 10 and 901"),
    "step": (lambda t: t, "--step soon", "--step takes a span"),
    "copy after": (lambda t: t.assign(mm=(25.4 * t.rain).round(3)), "", "'mm'.*'rain'"),
    "copy before": (
        lambda t: t.assign(mm=(25.4 * t.rain).round(3)).iloc[:, ::-1],
        "",
        "'mm'.*'rain'",
    ),
    "trend": (
        lambda t: t.assign(wind=t.wind + t.index / 10),
        "--adjust false",
        "'wind'.*--difference",
    ),
    "unit root": (
        lambda t: t.assign(wind=t.wind.cumsum()),
        "--adjust false",
        "'wind'.*--difference",
    ),
    "explosive": (
        lambda t: t.assign(wind=t.wind + 1.02**t.index),
        "",
        "'wind'.*--(log|difference)",
    ),
    "too short": (lambda t: t[:12], "--lags 3", r"\d+ .*rows"),
    "transposed": (lambda t: t[:200].drop(columns="date").T.add_prefix("t"), "", "transpose"),
    "too many lags": (lambda t: t, "--lags 100000", "lags"),
    "contradiction": (
        lambda t: t,
        "--forbidden rain salt --required rain salt",
        "'rain' -> 'salt'",
    ),
    "unknown name": (lambda t: t, "--forbidden rian salt", "'rian'"),
    "unknown column": (lambda t: t, "--time day", "no column 'day'"),
    "unknown setting": (lambda t: t, "--settings lgas=2", "lgas"),
    "no processes file": (lambda t: t, "--processes nowhere.csv", "no file nowhere.csv"),
}


@pytest.mark.parametrize(("change", "flags", "message"), REFUSED.values(), ids=REFUSED)
def test_bad_input_gets_its_cause_and_writes_nothing(fit, table, tmp_path, change, flags, message):
    assert re.search(message, str(fit(change(table), *flags.split())))
    assert not (tmp_path / "out").exists()


def test_an_influence_network_from_categories_and_numbers(fit, tmp_path):
    rng = np.random.default_rng(0)
    source = np.cumsum(rng.random(2000) < 0.3) % 2
    follower = np.roll(source, 1) ^ (rng.random(2000) < 0.1)

    def sensor(state):
        return state ^ (rng.random(2000) < 0.05)

    table = pd.DataFrame(
        {
            "door": np.where(sensor(source), "open", "shut"),
            "draught": sensor(source) + rng.normal(0, 0.2, 2000),
            "heater": np.where(sensor(follower), "on", "None"),
            "power": sensor(follower),
            "remark": "unused",
            "day": np.arange(2000) // 50,
        }
    )
    table.loc[1990, "door"] = "ajar"
    groups = "variable,process\ndoor,hall\ndraught,hall\nheater,room\npower,room\n"
    (tmp_path / "groups.csv").write_text(groups)
    flags = ["--processes", str(tmp_path / "groups.csv"), "--recording", "day", "--bootstrap", "3"]
    out = fit(table, *flags)
    edges = pd.read_parquet(out / "edges.parquet")
    assert edges[["cause", "effect", "lag", "probability"]].to_numpy().tolist() == [
        ["hall", "room", 1, 1]
    ]
    assert "Left out as asked: 'remark'" in Page(out / "report.html").text


def test_the_weather_example_joins_like_readings_and_lists_the_wind():
    model = lw.discover(lw.read_table(RESOURCES / "weather.csv", seasonal="day"), max_lags=2)
    assert "EWR_wind_speed" in set(model.outliers_.variable)
    strongest = model.edges_.query("cause != effect").nlargest(4, "score")
    assert (strongest.cause.str[4:] == strongest.effect.str[4:]).all()


def test_help_loads_no_heavy_library():
    code = "import sys, lagwise.cli as c; c.build_parser().format_help(); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not {"numpy", "pandas", "numba"} & set(loaded.stdout.split())


def test_a_models_settings_are_flags(fit, table):
    flags = "--model cgp --lags 1 --method paper --lambda-1 0 2.5 --check-stationarity false"
    renamed = table.rename(columns={"rain": "007"})
    out = fit(renamed, *flags.split(), "--forbidden", "007", "wind", "--settings", "lambda_2=0.5")
    expected = {"lags": 1, "method": "paper", "lambda_1": [0, 2.5], "lambda_2": 0.5}
    expected |= {"check_stationarity": False, "forbidden": [["007", "wind"]]}
    assert lw.load(out / "model.lagwise").get_params().items() >= expected.items()
    assert "--min-lags must be a whole number" in fit(table, "--min-lags", "two", "--overwrite")


def test_only_a_terminal_is_told_that_a_fit_has_begun(fit, table, monkeypatch):
    monkeypatch.setattr(sys, "stderr", stream := io.StringIO())
    fit(table)
    assert "Fitting" not in stream.getvalue()
    stream.isatty = lambda: True
    fit(table, "--overwrite")
    assert "Fitting 900 steps of 4 columns.\n" in stream.getvalue()


def test_a_fit_needs_no_standard_error(fit, table, monkeypatch):
    monkeypatch.setattr(sys, "stderr", None)  # as after 2>&-
    assert (fit(table) / "report.html").exists()
