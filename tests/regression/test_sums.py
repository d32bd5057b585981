"""The sums over rows against numpy, at sizes that leave part of a block and of a run."""

import numpy as np
import pytest

from lagwise.regression.sums import RUN, add_weighted, products, weighted_gram


@pytest.mark.parametrize(("dtype", "error"), [(np.float64, 1e-10), (np.float32, 1e-3)])
@pytest.mark.parametrize("n_rows", [1, RUN, 2 * RUN + 7])
@pytest.mark.parametrize("size", [0, 1, 2, 4, 7, 13])
def test_the_sums_are_matrix_products(size, n_rows, dtype, error):
    rng = np.random.default_rng(0)
    columns, others = (rng.normal(size=(it, n_rows)).astype(dtype) for it in (size, 5))
    np.testing.assert_allclose(products(columns, others), columns @ others.T, atol=error)
    np.testing.assert_allclose(products(others, columns), others @ columns.T, atol=error)
    expected = columns * others[0] @ columns.T
    np.testing.assert_allclose(weighted_gram(columns, others[0]), expected, atol=error)


def test_weighted_columns_are_added():
    rng = np.random.default_rng(0)
    start, weights, columns = (rng.normal(size=it) for it in ((2, 50), (3, 2), (3, 50)))
    expected = start + weights.T @ columns
    np.testing.assert_allclose(add_weighted(start, weights, columns), expected)
