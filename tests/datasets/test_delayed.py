import numpy as np
import pytest

from lagwise.core.errors import InputError
from lagwise.datasets.delayed import simulate_delayed_drivers
from lagwise.datasets.generators import Simulation


def draw(**settings):
    return simulate_delayed_drivers(np.random.default_rng(0), **settings)


def past(values, matrices):
    return sum(values[3 - lag : len(values) - lag] @ it.T for lag, it in enumerate(matrices))


@pytest.mark.parametrize("settings", [{}, {"n_drivers": 2, "reach": 3}, {"n_drivers": 0}])
def test_the_graph_and_the_delayed_drivers_leave_independent_noise(settings):
    sample = draw(n_steps=4000, **settings)
    left = sample.values[3:] - past(sample.values, sample.matrices)
    own = left - past(sample.drivers, sample.loadings)
    np.testing.assert_allclose(np.cov(own.T), np.eye(12), atol=0.08)
    assert (left.var(axis=0) > 1.15).tolist() == sample.loadings.any(axis=(0, 2)).tolist()


def test_a_wide_driver_reaches_each_variable_at_one_of_four_delays():
    reached = draw(n_variables=30).loadings[..., 0] != 0
    assert (reached.sum(axis=0) == 1).all() and reached.any(axis=1).tolist() == [True] * 4


def test_no_edge_joins_the_variables_of_a_small_driver():
    sample = draw(n_variables=6, n_drivers=2, reach=3)
    assert (sample.matrices.any(axis=0) & ~np.eye(6, dtype=bool)).sum() == 6
    for group in sample.loadings.any(axis=0).T:
        assert (sample.matrices.any(axis=0)[np.ix_(group, group)] == np.eye(3)).all()


def test_more_rows_keep_the_truth():
    short, long = (Simulation("delayed_drivers", {"n_steps": n}).draw(0)[1] for n in (100, 1000))
    np.testing.assert_array_equal(short.sample.loadings, long.sample.loadings)
    assert short.edges == long.edges


def test_drivers_that_need_more_variables_are_refused():
    with pytest.raises(InputError, match="need 6 variables"):
        draw(n_variables=5, n_drivers=2, reach=3)
