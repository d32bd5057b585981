import tracemalloc

import numpy as np
import pytest

from lagwise.core.windows import window_rows, windows
from lagwise.regression import design as moments
from lagwise.regression.design import Design


def test_windows_cross_no_boundary_and_no_unusable_row():
    usable = np.ones(12, dtype=bool)
    usable[8] = False
    assert window_rows(np.array([0, 4, 5, 12]), 2).tolist() == [2, 3, 7, 8, 9, 10, 11]
    assert window_rows(np.array([0, 4, 5, 12]), 2, usable).tolist() == [2, 3, 7, 11]


@pytest.mark.parametrize("block_cells", [1, moments.BLOCK_CELLS])
def test_the_moments_give_the_least_squares_fit(monkeypatch, block_cells):
    monkeypatch.setattr(moments, "BLOCK_CELLS", block_cells)
    values = np.random.default_rng(0).standard_normal((2500, 3)).cumsum(axis=1) + 1
    rows = window_rows(np.array([0, 700, 2500]), 2)
    sample = Design(values, rows, 2, len(rows))
    design = np.column_stack([values[rows - 1], values[rows - 2], np.ones(len(rows))])
    expected = np.linalg.lstsq(design, values[rows])[0]

    matrices = sample.moments.reduced_form()
    intercept = sample.moments.intercept(matrices)
    np.testing.assert_allclose(np.column_stack([*matrices[1:], intercept]), expected.T, atol=1e-10)
    residuals = sample.residuals(matrices, intercept)
    np.testing.assert_allclose(residuals, values[rows] - design @ expected, atol=1e-10)
    np.testing.assert_allclose(sample.correlate(residuals)[:, 3:], 0, atol=1e-7)
    covariances = sample.moments.innovation_covariances()
    np.testing.assert_allclose(covariances[2], np.cov(residuals.T, bias=True))
    np.testing.assert_allclose(
        covariances[1], sample.truncate(1).moments.innovation_covariances()[1]
    )


@pytest.mark.parametrize("block_cells", [1, moments.BLOCK_CELLS])
def test_further_terms_and_row_weights_give_weighted_least_squares(monkeypatch, block_cells):
    monkeypatch.setattr(moments, "BLOCK_CELLS", block_cells)
    rng = np.random.default_rng(0)
    values, trend, waves = np.split(rng.normal(size=(2500, 5)), [2, 3], axis=1)
    rows = window_rows(np.array([0, 700, 2500]), 2)
    weights = rng.uniform(0.1, 2, len(rows))
    weights /= weights.mean()
    design = Design(values, rows, 2, len(rows), terms=(trend, waves), row_weights=weights)

    columns = [
        values[rows - 1],
        values[rows - 2],
        trend[rows],
        waves[rows],
        np.ones((len(rows), 1)),
    ]
    roots = np.sqrt(weights)[:, None]
    regressors, targets = roots * np.hstack(columns), roots * values[rows]
    slopes = np.linalg.lstsq(regressors, targets)[0]
    np.testing.assert_allclose(design.moments.least_squares()[:, 2:], slopes[:-1].T, atol=1e-12)
    np.testing.assert_allclose(design.innovations(), targets - regressors @ slopes, atol=1e-12)
    np.testing.assert_allclose(design.correlate(design.innovations())[:, 2:], 0, atol=1e-9)
    np.testing.assert_allclose(
        design.moments.innovation_covariances()[1],
        design.truncate(1).moments.innovation_covariances()[1],
    )

    filters, used = np.zeros((1, design.width)), np.array([1, 4, 7])
    filters[0, used] = 1, -2, 3
    np.testing.assert_allclose(
        design.filtered(filters[:, used], None, used), design.filtered(filters, None), atol=1e-12
    )


def test_few_terms_on_their_own_give_what_the_whole_matrix_gives(monkeypatch):
    rng = np.random.default_rng(0)
    values, trend = rng.normal(size=(300, 6)), rng.normal(size=(300, 2))
    values[100] = np.nan
    rows = window_rows(np.array([0, 200, 300]), 9, ~np.isnan(values[:, 0]))
    delays, weights = rng.integers(3, 10, (1, 6)), rng.uniform(0.5, 1.5, len(rows))
    design = Design(values, rows, 3, len(rows), None, (trend,), weights, delays)
    filters = rng.normal(size=(6, design.width)) * (rng.random((6, design.width)) < 0.3)
    found = []
    for speed in (0, np.inf):
        monkeypatch.setattr(moments, "DENSE_SPEED", speed)
        left = design.filtered(filters, np.arange(6.0))
        found.append(np.hstack([left.T, design.correlate(left, filters != 0)]))
    np.testing.assert_allclose(*found, atol=1e-9)


@pytest.mark.parametrize("order", ["C", "F"])
def test_a_few_windows_cost_no_copy_of_a_long_table(order):
    values = np.array(np.arange(300_000.0).reshape(-1, 3), order=order)
    tracemalloc.start()
    found = windows(values, np.array([1, 50]), 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.tolist() == [[3, 4, 5, 0, 1, 2], [150, 151, 152, 147, 148, 149]]
    assert peak < values.nbytes / 10
