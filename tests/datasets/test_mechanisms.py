"""The generators of curves, mixed columns and Lorenz-96, and their simulator."""

import numpy as np
import pandas as pd
import pytest

from lagwise.core.errors import InputError
from lagwise.datasets.curved import STRUCTURES, simulate_curved
from lagwise.datasets.generators import Simulation
from lagwise.datasets.linear import BURN_IN, draw_dag, draw_free_lags, propagate
from lagwise.datasets.lorenz import simulate_lorenz96
from lagwise.datasets.mechanisms import Term, simulate_terms
from lagwise.study.baselines.harness import Task
from lagwise.study.methods.estimators import task_series
from lagwise.study.runs import apply_mask, draw_run, read_runs, write_runs


def crossing(truth):
    return [edge for edge in truth.edges if edge[0] != edge[1]]


def test_straight_terms_give_the_structural_var():
    rng = np.random.default_rng(0)
    matrices = draw_free_lags(rng, draw_dag(rng, 5), 2, 1.0)
    noise = rng.normal(size=(BURN_IN + 50, 5))
    terms = [Term(i, ((j, lag),), matrices[lag, i, j]) for lag, i, j in np.argwhere(matrices)]
    expected = propagate(matrices, noise)[BURN_IN:]
    np.testing.assert_allclose(simulate_terms(terms, noise).values, expected, atol=1e-9)


def test_curves_have_their_number_of_edges_and_stay_bounded():
    for seed in range(20):
        series, truth = Simulation("curved", {}).draw(seed)
        assert series.values.shape == (1000, 10) and abs(series.values).max() < 60
        assert len(crossing(truth)) == 12 + 2 * 2
    dense = simulate_curved(np.random.default_rng(0), n_variables=8, n_curves=20, n_products=3)
    assert abs(dense.values).max() < 100


def test_more_edges_than_pairs_are_refused():
    with pytest.raises(InputError, match="more variables"):
        simulate_curved(np.random.default_rng(0), n_variables=4, n_curves=7)


def unexplained(effect, causes):
    """The variance that an indicator for each tenth of each cause's range leaves."""
    bins = [pd.get_dummies(pd.qcut(it, 10, duplicates="drop")).to_numpy(float) for it in causes]
    design = np.hstack([np.ones((len(effect), 1)), *bins])
    return np.var(effect - design @ np.linalg.lstsq(design, effect)[0])


@pytest.mark.parametrize(
    ("name", "settings"),
    [("curved", {"n_products": 0}), *(("structures", {"kind": kind}) for kind in STRUCTURES)],
)
def test_each_true_edge_helps_to_predict_its_effect_at_its_lag(name, settings):
    series, truth = Simulation(name, settings | {"n_steps": 6000}).draw(0)
    table = pd.DataFrame(series.values, columns=series.variables)
    for edge in crossing(truth):
        parents = {it: table[it[0]].shift(it[2])[2:] for it in truth.edges if it[1] == edge[1]}
        others = [values for it, values in parents.items() if it != edge]
        effect = table[edge[1]].to_numpy()[2:]
        assert unexplained(effect, parents.values()) < 0.995 * unexplained(effect, others)


def test_mixed_columns_are_of_their_kinds():
    series, truth = Simulation("mixed", {}).draw(0)
    number, switch, count, amount, category, angle = series.values.T[:6]
    assert len(set(number)) == 1500 and set(switch) == {0, 1}
    assert (count == count.round()).all() and 2 < count.max() < 40
    assert 0.4 < (amount == 0).mean() < 0.95 and amount.min() == 0
    assert set(category) == set(range(len(series.categories["x4"])))
    assert 0 <= angle.min() < 5 and 355 < angle.max() < 360
    assert len(crossing(truth)) == 12


def test_categories_reach_a_method_through_the_files_of_a_study(tmp_path):
    dataset = Simulation("mixed", {"n_steps": 100})
    write_runs([apply_mask(draw_run(dataset, {}, 0), "none")], tmp_path / "runs.parquet", {})
    [run] = read_runs(tmp_path / "runs.parquet")
    task = Task(2, 0, run.lengths, frame=run.frame)
    seen = task_series(pd.DataFrame(run.values, columns=run.variables), task)
    drawn, _ = dataset.draw(0)
    assert seen.categories == drawn.categories != {}
    np.testing.assert_array_equal(seen.values, drawn.values)


def test_lorenz_96_follows_its_equation_and_lists_its_terms():
    sample = simulate_lorenz96(np.random.default_rng(0), n_variables=6, interval=1e-3, noise=0)
    x = sample.values
    velocity = (x[:, 3] - x[:, 0]) * x[:, 1] - x[:, 2] + 10
    np.testing.assert_allclose(np.gradient(x[:, 2], 1e-3)[1:-1], velocity[1:-1], atol=0.05)
    assert {cause for cause, effect, _ in sample.links if effect == 2} == {0, 1, 2, 3}
