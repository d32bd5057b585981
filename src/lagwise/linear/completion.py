"""Fitting a linear model through gaps, by stochastic EM."""

import numpy as np

from lagwise.linear.fit import Estimate, LinearFit
from lagwise.linear.gaps import Gaps
from lagwise.linear.guards import Prepared
from lagwise.linear.moments import Sample, window_rows


def _stack(data: Prepared, draws: np.ndarray, lags: int) -> Sample:
    rows = window_rows(data.bounds, lags)
    seen = (~np.isnan(data.values)).astype(float)
    shares = np.array([seen[rows].T @ seen[rows - lag] for lag in range(lags + 1)]) / len(rows)
    stacked = (rows + len(data.values) * np.arange(len(draws))[:, None]).ravel()
    return Sample(np.concatenate(draws), stacked, lags, len(rows), shares)


def first_sample(data: Prepared, lags: int, rng: np.random.Generator) -> Sample:
    """All windows, with any gaps drawn under a free VAR, which favours no graph."""
    rows = window_rows(data.bounds, lags)
    missing = np.isnan(data.values)
    if not missing.any():
        sample = Sample(data.values, rows, lags, len(rows))
        data.check_determined(sample.moments)
        return sample
    draws = np.where(missing, rng.standard_normal(missing.shape), data.values)[None]
    for _ in range(30):
        moments = _stack(data, draws, lags).moments
        root = np.linalg.cholesky(moments.innovation_covariances()[-1])
        unmix = root.diagonal()[:, None] * np.linalg.inv(root)
        matrices = unmix @ moments.reduced_form()
        matrices[0] = np.eye(len(root)) - unmix
        gaps = Gaps(
            data.values, data.bounds, matrices, moments.intercept(matrices), root.diagonal()
        )
        draws = gaps.draw(rng, 2)
    return _stack(data, draws, lags)


def fit_through_gaps(
    data: Prepared, sample: Sample, estimate: Estimate, rng: np.random.Generator
) -> tuple[LinearFit, Sample]:
    """Fit the `first_sample`, then redraw its gaps and refit in turn. Returns the last of each."""
    fit = estimate(sample, None, True)
    for turn in range(0 if sample.shares is None else 12):
        offset = fit.intercept + fit.noise.mean
        gaps = Gaps(data.values, data.bounds, fit.matrices, offset, fit.noise.deviation)
        sample = _stack(data, gaps.draw(rng, 4), sample.lags)
        fit = estimate(sample, fit, turn % 4 == 3)
    return fit, sample
