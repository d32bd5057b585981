from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest

from lagwise.core.registry import resolve
from lagwise.datasets.generators import GENERATORS, Simulation
from lagwise.study.baselines.harness import FIT_SCHEMA, describe
from lagwise.study.metrics import SCORERS
from lagwise.study.metrics.regimes import change_distance
from lagwise.study.metrics.shards import score_shard
from lagwise.study.runs import draw_run


def scored(dataset, result):
    """Through the form in which a fit is stored."""
    run = draw_run(dataset, {}, 0)
    row = describe(result, run.variables, run.variables)
    fits = pa.Table.from_pylist([row | {"cell": "{}", "seed": 0, "status": "ok"}], FIT_SCHEMA)
    scorer = resolve(SCORERS[GENERATORS[dataset.name].truth].function)
    job = {"labels": {}, "settings": {}, "matched": "summary"}
    return score_shard(fits, [run], job, scorer).iloc[0]


IN_TURN = Simulation("regimes", {"n_steps": 300})
SMALL_DRIVERS = Simulation("delayed_drivers", {"n_steps": 20, "n_drivers": 2, "reach": 3})


def test_the_true_regimes_are_right_however_they_are_numbered():
    truth = IN_TURN.draw(0)[1]
    models = [SimpleNamespace(adjacency_matrices_=it) for it in truth.sample.matrices[::-1]]
    model = SimpleNamespace(edges_=truth.edges, regimes_=2 - truth.sample.regimes, models_=models)
    scores = scored(IN_TURN, model)
    assert scores[["f1", "right_regimes", "change_distance"]].tolist() == [1, 1, 0]
    assert scores["chosen"] == "SimpleNamespace"


def test_one_graph_is_scored_in_every_row():
    truth = IN_TURN.draw(0)[1]
    union = scored(IN_TURN, {"edges": truth.edges})
    assert union["f1"] == pytest.approx(2 * 8 / (8 + 12)) and union["false_edges"] == 4
    assert union[["found_regimes", "right_regimes", "change_distance"]].tolist() == [1, 0, 300]
    first = scored(IN_TURN, truth.sample.matrices[0])
    assert first["f1"] == pytest.approx(np.array([1, 6 / 8, 4 / 8])[truth.regimes].mean())


def test_each_true_change_is_matched_with_the_nearest_found():
    true = np.repeat([0, 1, 0, 1], [100, 100, 100, 100])
    found = np.repeat([0, 1, 0], [103, 90, 207])
    assert change_distance(found, true) == 7  # of 3, 7 and 107
    assert np.isnan(change_distance(found, 0 * true))


def test_a_driven_pair_is_reported_or_taken_for_an_edge():
    series, truth = SMALL_DRIVERS.draw(0)
    reached = truth.sample.loadings.any(axis=0).T
    first, second = (np.array(series.variables)[it].tolist() for it in reached)
    pairs = [*combinations(first, 2), first[1::-1], (first[0], second[0])]
    edges = [*truth.edges, (second[0], second[1], 0), (second[0], second[1], 1)]
    scores = scored(SMALL_DRIVERS, SimpleNamespace(edges_=edges, confounded_pairs=pairs))
    names = ["found_pairs", "pair_recall", "false_pairs", "driven_edges", "any_driver"]
    assert scores[names].tolist() == [4, 0.5, 1, 1, 1]
    assert scored(SMALL_DRIVERS, {"edges": edges})["pair_recall"] == 0


@pytest.mark.parametrize(("drivers", "expected"), [(None, 0), (object(), 1)])
def test_a_broad_driver_counts_though_it_lists_no_pair(drivers, expected):
    model = SimpleNamespace(edges_=[], confounded_pairs=[], hidden_drivers_=drivers)
    assert scored(SMALL_DRIVERS, model)["any_driver"] == expected
