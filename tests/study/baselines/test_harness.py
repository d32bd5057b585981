import networkx as nx
import numpy as np
import pandas as pd
import pytest

from lagwise.study.baselines.harness import describe, fit_shard
from lagwise.study.baselines.tables import windows
from lagwise.study.runs import Run, write_runs

MOODY = """
import os, time
import numpy as np

def fit(data, task):
    if task.seed == 1:
        raise ValueError("no luck")
    if task.seed == 2:
        time.sleep(60)
    if task.seed == 3:
        os._exit(9)
    return {"edges": task.told.get("edges", [])}
"""


@pytest.fixture
def shard(tmp_path):
    (tmp_path / "moody.py").write_text(MOODY)
    table = (["a", "b"], np.ones((4, 2)), np.array([4]), {"lags": 1}, {"edges": [("a", "b", 0)]})
    job = {"function": "moody:fit", "folder": str(tmp_path), "settings": {}, "timeout": 2}

    def run(seeds, **changes):
        write_runs([Run({}, seed, *table) for seed in seeds], tmp_path / "runs.parquet", {})
        return fit_shard(job | {"told": []} | changes, tmp_path / "runs.parquet").to_pylist()

    return run


def test_a_failure_a_time_out_and_a_crash_each_cost_one_row(shard):
    assert [(row["seed"], row["status"], row["reason"]) for row in shard(range(5))] == [
        (0, "ok", None),
        (1, "failed", "ValueError: no luck"),
        (2, "timeout", "no result within 2 s"),
        (3, "failed", "the worker ended with code 9"),
        (4, "ok", None),
    ]


HOARDER = """
import gc, weakref
gc.disable()  # as good as so in a job
held = weakref.WeakSet()

class Cycle:
    pass

def fit(data, task):
    assert not held
    held.add(cycle := Cycle())
    cycle.itself = cycle
    return {"edges": []}
"""


def test_what_a_fit_leaves_in_cycles_is_freed_before_the_next(shard, tmp_path):
    (tmp_path / "hoarder.py").write_text(HOARDER)
    assert [row["status"] for row in shard(range(3), function="hoarder:fit")] == ["ok"] * 3


def test_a_method_is_told_only_what_its_entry_asks_for(shard):
    assert shard([0])[0]["edges"] == []
    assert shard([0], told=["edges"])[0]["edges"][0]["effect"] == "b"


def test_a_method_that_cannot_be_loaded_stops_the_job(shard):
    with pytest.raises(SystemExit, match="could not be loaded"):
        shard([0], function="absent:fit")


def test_matrices_are_read_as_lag_effect_cause():
    matrices = np.zeros((2, 2, 2))
    matrices[1, 1, 0] = -3
    row = describe(matrices, ["a", "b"], ["a", "b"])
    assert row["edges"] == [{"cause": "a", "effect": "b", "lag": 1, "oriented": True}]
    assert row["scores"] == [[0, 3], [0, 0]]


@pytest.mark.parametrize(
    "result",
    [None, np.ones((2, 2)), np.full((1, 2, 2), np.nan), {"edges": [("a", "z", 0)]}, pd.Series()],
)
def test_a_malformed_result_is_refused(result):
    with pytest.raises(ValueError, match=r"adjacency_matrices|is unknown"):
        describe(result, ["a", "b"], ["a", "b"])


def test_scores_are_placed_by_their_labels_and_must_fit():
    for labels in (["b", "a"], [1, 0]):
        row = describe({"scores": pd.DataFrame([[0, 1], [2, 3]], labels, labels)}, [], ["a", "b"])
        assert (row["scores"], row["edges"]) == ([[3, 2], [1, 0]], None)
    with pytest.raises(ValueError, match=r"shape \(2, 2\), not \(3, 2, 2\)"):
        describe({"scores": np.ones((3, 2, 2))}, [], ["a", "b"])


def test_no_window_crosses_a_recording():
    rows = windows(np.arange(6.0)[:, None], np.array([3, 1, 2]), 1)
    assert rows[..., 0].tolist() == [[1, 0], [2, 1], [5, 4]]


LAGGED = [("a", "b", {"lag": 2, "weight": 0.5})]


@pytest.mark.parametrize(
    ("result", "edges"),
    [
        (nx.DiGraph(LAGGED), [("a", "b", 2, True)]),
        (nx.DiGraph(LAGGED).edges(data=True), [("a", "b", 2, True)]),
        (nx.DiGraph(LAGGED).edges(data="lag"), [("a", "b", 2, True)]),
        (
            {"edges": nx.DiGraph([(0, 1), (1, 0)]).edges},
            [("a", "b", None, True), ("b", "a", None, True)],
        ),
        (
            nx.MultiDiGraph([*LAGGED, ("a", "b")]).edges,
            [("a", "b", 2, True), ("a", "b", None, True)],
        ),
        (nx.Graph([("a", "b")]), [("a", "b", None, False), ("b", "a", None, False)]),
        (nx.DiGraph(), []),
        (pd.DataFrame({"effect": ["b"], "cause": ["a"]}), [("a", "b", None, True)]),
        (zip([0], [1], strict=True), [("a", "b", None, True)]),
    ],
)
def test_edges_may_be_a_graph_a_view_or_a_frame(result, edges):
    assert [tuple(it.values()) for it in describe(result, [], ["a", "b"])["edges"]] == edges


def test_a_negative_lag_is_refused_and_not_scored_as_a_miss():
    with pytest.raises(ValueError, match="negative lag"):
        describe([("a", "b", -1)], [], ["a", "b"])
