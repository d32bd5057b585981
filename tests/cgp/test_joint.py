from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime, minimize
from scipy.signal import lfilter

from lagwise import CGPLiNGAM, InputError
from lagwise.cgp.likelihood import GaussianPoint
from lagwise.cgp.process import Process, terms_of
from lagwise.datasets.linear import simulate_cgp
from lagwise.regression.design import Design

METHODS = ["joint", "paper"]


def simulate(seed, **settings):
    return simulate_cgp(np.random.default_rng(seed), **{"n_steps": 500, "lags": 3, **settings})


def pairs(model):
    return set(zip(model.edges_["cause"], model.edges_["effect"], strict=True))


def true_pairs(truth):
    return {(f"x{cause}", f"x{effect}") for effect, cause in np.argwhere(truth.matrices[0])}


def literal_residuals(values, process):
    """Eq. 6, term by term, less the mean."""
    lags, graph = process.lags, process.graph
    residuals = values[lags:] - values[lags:] @ graph.T
    for (lag, power), weight in np.ndenumerate(process.coefficients):
        past = values[lags - lag : len(values) - lag]
        residuals -= weight * past @ np.linalg.matrix_power(graph, power).T
    return residuals - residuals.mean(axis=0)


@pytest.fixture(scope="module")
def point():
    truth = simulate(1, n_steps=200)
    sample = Design(truth.train, np.arange(3, 200), 3, 197)
    return GaussianPoint(sample, Process(truth.matrices[0], truth.coefficients))


@pytest.mark.parametrize("gaussian", [True, False])
def test_the_gradient_is_that_of_the_posterior(point, gaussian):
    point, terms = point if gaussian else point.with_noise(), terms_of(point.process.graph)
    gradient = point.quadratic(terms)[1]

    def half_value(step):
        return point.at(point.process.moved(terms, step, 0.0)).value / 2

    np.testing.assert_allclose(gradient, approx_fprime(0 * gradient, half_value, 1e-7), rtol=1e-3)


def test_the_pull_along_the_paths_gives_the_same_gradient(point):
    point, terms = point.with_noise(), terms_of(point.process.graph)
    assert not point.process.powers.any(axis=0).all()
    np.testing.assert_allclose(point._own_quadratic(terms)[1], point.quadratic(terms)[1])


def test_the_information_is_that_of_the_literal_residuals(point):
    process, terms = point.process, terms_of(point.process.graph)
    information = point.quadratic(terms)[0]
    deviation = literal_residuals(point.design.values, process).std(axis=0)

    def scaled(step):
        return (
            literal_residuals(point.design.values, process.moved(terms, step, 0.0)) / deviation
        ).ravel()

    jacobian = approx_fprime(np.zeros(len(information)), scaled, 1e-7)
    ridge = [(i * j) ** 2 / 4 for i in (1, 2, 3) for j in range(min(i + 1, len(process.powers)))]
    expected = jacobian.T @ jacobian + np.diag([0] * len(terms[0]) + ridge)
    np.testing.assert_allclose(information, expected, rtol=1e-4, atol=1e-2)


def test_the_climb_reaches_what_a_general_optimiser_does(point):
    process, terms = point.process, terms_of(point.process.graph)
    start = np.zeros(len(terms[0]) + process.n_coefficients)
    best = minimize(lambda step: -point.at(process.moved(terms, step, 0.0)).value, start)
    far = point.at(Process(0.5 * process.graph, 0 * process.coefficients))
    assert far.climb().value == pytest.approx(-best.fun, abs=0.6)


@pytest.mark.parametrize(
    ("settings", "least"),
    [
        ({"law": "mixture", "lags": 5}, 31),
        ({"law": "normal", "lags": 9, "n_steps": 200}, 27),
        ({"law": "normal", "lags": 5, "noise": "gaussian"}, 25),
        ({"n_variables": 25, "lags": 2, "n_steps": 1000}, 31),
        ({"n_variables": 20, "lags": 2, "n_steps": 2000, "noise": "gaussian"}, 22),
    ],
)
def test_the_graph_is_recovered(settings, least):
    exact, decibels = 0, []
    for seed in range(8):
        truth = simulate(seed, **settings)
        model = CGPLiNGAM(lags=settings["lags"]).fit(truth.train)
        exact += pairs(model) == true_pairs(truth)
        error = np.linalg.norm(model.adjacency_matrices_[0] - truth.matrices[0])
        decibels.append(20 * np.log10(np.linalg.norm(truth.matrices[0]) / error))
    assert exact >= 7
    assert np.mean(decibels) > least


def test_the_results_are_in_the_datas_units():
    truth, unit = simulate(1, n_steps=5000), np.array([1, 1000, 0.01, 5, 1])
    values = truth.train * unit + 300
    model = CGPLiNGAM(lags=3).fit(values)
    np.testing.assert_allclose(
        model.adjacency_matrices_ / unit[:, None] * unit, truth.matrices, atol=0.02
    )
    np.testing.assert_allclose(model.coefficients_, truth.coefficients, atol=0.02)
    residuals = model.residuals(values)
    np.testing.assert_allclose(residuals.mean() / unit, 0, atol=1e-3)
    np.testing.assert_allclose(residuals.std(), model.noise_scale_, rtol=1e-3)
    for edge in model.edges_.itertuples():
        cause, effect = int(edge.cause[1]), int(edge.effect[1])
        assert edge.weight == model.adjacency_matrices_[0, effect, cause]
        assert edge.strength == pytest.approx(
            edge.weight * values[:, cause].std() / values[:, effect].std()
        )
        assert edge.score == model.scores_.loc[edge.cause, edge.effect]
    assert (
        np.sort(model.scores_.to_numpy(), axis=None)[-len(model.edges_)]
        == model.edges_["score"].min()
    )


@pytest.mark.parametrize(
    ("method", "units"),
    [("joint", [1000, 1, -0.001, 3, 1]), ("paper", [1e-9, 1e-9, -1e-9, 1e-9, 1e-9])],
)
def test_units_offsets_and_column_order_change_no_edge(method, units):
    table = pd.DataFrame(simulate(2, n_steps=1000).train, columns=list("abcde"))
    changed = (table.add([0, 1e6, 0, 5, 0]) * units)[list("dbeac")]
    first, second = (CGPLiNGAM(lags=3, method=method).fit(it) for it in (table, changed))
    assert pairs(first) == pairs(second)


def test_no_lag_crosses_from_one_recording_to_the_next():
    parts = np.split(simulate(3, n_steps=1500).train, np.arange(25, 1500, 25))
    first, second = (CGPLiNGAM(lags=3).fit(it) for it in (parts, parts[::-1]))
    assert first.n_rows_ == 60 * 22
    np.testing.assert_allclose(first.adjacency_matrices_, second.adjacency_matrices_, atol=1e-4)


@pytest.mark.parametrize("share", [0.0, 0.1])
def test_the_order_is_found_and_the_range_tried_leaves_no_trace(share):
    values = simulate(4, law="normal", n_steps=750).train
    values = np.where(np.random.default_rng(0).random(values.shape) < share, np.nan, values)
    given, narrow, wide = (
        CGPLiNGAM(**it).fit(values) for it in ({"lags": 3}, {"max_lags": 3}, {"max_lags": 10})
    )
    assert wide.lags_ == 3
    assert given.edges_.equals(narrow.edges_)
    assert given.edges_.equals(wide.edges_)


def test_independent_series_with_unlike_memories_get_no_edge():
    rng = np.random.default_rng(0)
    count = 0
    for _ in range(6):
        columns = [
            lfilter([1], [1, -it], rng.laplace(size=1000)) for it in rng.uniform(0.3, 0.9, 20)
        ]
        model = CGPLiNGAM(lags=2).fit(np.transpose(columns))
        count += len(model.edges_)
        assert model.scores_.to_numpy().max() > 0
        assert model.edges_.empty == any("No edge" in note for note in model.notes_)
    assert count <= 2


@pytest.mark.parametrize("size", [2, 4, 12])
@pytest.mark.parametrize("gaussian", [True, False])
def test_a_chain_whose_lags_say_nothing_is_oriented_only_by_its_noise(size, gaussian):
    rng = np.random.default_rng(0)
    noise = rng.standard_normal((1000, size)) if gaussian else rng.uniform(-1, 1, (1000, size))
    values = lfilter([1], [1, -0.8], lfilter([1], [1, -0.5], noise, axis=0), axis=1)
    oriented = CGPLiNGAM(lags=2).fit(values).edges_["oriented"]
    assert oriented.tolist() == [not gaussian] * (size - 1)


def test_a_gaussian_collider_is_oriented():
    values = np.random.default_rng(0).standard_normal((1000, 3))
    values[:, 2] += values[:, 0] - values[:, 1]
    model = CGPLiNGAM(lags=1).fit(values)
    assert pairs(model) == {("x0", "x2"), ("x1", "x2")}
    assert model.edges_["oriented"].all()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("size", [5, 12])
def test_constraints_are_obeyed_against_the_data(method, size):
    truth = simulate(5, n_variables=size, lags=2)
    (cause, effect), banned = sorted(true_pairs(truth))[:2]
    settings = {"lags": 2, "method": method, "lambda_1": 1.0, "lambda_3": 1.0}
    found = pairs(
        CGPLiNGAM(required=[(effect, cause)], forbidden=[banned], **settings).fit(truth.train)
    )
    assert (effect, cause) in found
    assert not {(cause, effect), banned} & found
    tiers = [[f"x{place}"] for place in range(size)]
    found = pairs(CGPLiNGAM(tiers=tiers, **settings).fit(truth.train))
    assert found
    assert all(int(first[1:]) < int(second[1:]) for first, second in found)


def test_a_whole_graph_can_be_given():
    truth = simulate(6)
    edges = true_pairs(truth)
    others = set(permutations([f"x{place}" for place in range(5)], 2)) - edges
    told = CGPLiNGAM(lags=3, required=list(edges), forbidden=list(others)).fit(truth.train)
    assert pairs(told) == edges
    assert told.edges_["oriented"].all()
    assert CGPLiNGAM(lags=3, forbidden=list(edges | others)).fit(truth.train).edges_.empty


@pytest.mark.parametrize("method", METHODS)
def test_a_single_series_is_an_autoregression(method):
    values = lfilter([1], [1, -0.6], np.random.default_rng(0).laplace(size=(2000, 1)), axis=0)
    model = CGPLiNGAM(lags=1, method=method).fit(values)
    assert model.coefficients_[1, 0] == pytest.approx(0.6, abs=0.05)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "best"}, "`method` must be"),
        ({"lags": 0}, "`lags` must be"),
        ({"lags": 2.0}, "`lags` must be"),
        ({"lags": "many"}, "`lags` must be"),
        ({"min_lags": 4, "max_lags": 3}, "`max_lags` must be"),
        ({"method": "paper", "lambda_2": -1}, "`lambda_2` must be"),
        ({"method": "paper", "validation": 1.5}, "`validation` must"),
        ({"required": [("x0", "x9")]}, "'x9'"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(InputError, match=message):
        CGPLiNGAM(**settings).fit(simulate(0).train)
