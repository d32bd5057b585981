"""Volatility that the noises share: e(k) = s(k) z(k), with one positive s(k) for all variables.

Rows then differ in precision. Ignoring that overstates the evidence for every link, as a hidden
driver does, and weighting each row by 1 / s(k)^2 mends it. No law is assumed for s: the size of a
row's residuals is predicted from the rows around it, and from any cycle that the sizes follow.
"""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from lagwise.core.reuse import reused
from lagwise.core.windows import window_rows
from lagwise.regression.density import fit_noise
from lagwise.regression.design import Design
from lagwise.regression.fit import LinearFit
from lagwise.regression.gaps.completion import first_design
from lagwise.regression.gaps.posterior import interpolate
from lagwise.regression.guards.limits import count_windows, rows_needed
from lagwise.regression.guards.prepared import Prepared

FALSE_ALARMS = 1e-5  # the nominal chance that steady noise passes a test
# Judgements, made on simulations.
REACHES = 1, 3, 9, 27, 81, 243  # steps on each side, over which sizes are averaged
LEAST_SPREAD = 0.1  # of log s, at which tests overstate their evidence by 4%
LEAST_SHARED = 0.5  # of the changes in size, between two halves of the variables
QUIETEST = 0.1  # of the median s, so that a few still rows cannot decide a fit
CLIP = 8  # mean absolute residuals, so that one outlier is no skew
FEWEST_ROWS = 60
MOST_TIES = 0.5  # of a column; with more it holds a state, and has no size of noise to share
ROWS_A_TERM = 3  # of the free VAR; with fewer, its own errors vary from row to row
MOST_LAGS, MOST_TERMS = 5, 200  # of that VAR: limits on cost


def _tilted(residuals: np.ndarray) -> np.ndarray:
    """Their absolute values, tilted to be uncorrelated with them.

    Under skewed noise, a row's weight would otherwise follow its signs and link its variables.
    """
    core = np.nan_to_num(residuals).clip(-CLIP, CLIP)
    tilt = (core * np.abs(core)).sum(axis=0) / (core**2).sum(axis=0)
    return np.abs(residuals) - tilt * residuals


def _log_size(magnitudes: np.ndarray) -> np.ndarray:
    """The centred log of each row's mean; NaN where it has no cell."""
    counts = np.count_nonzero(~np.isnan(magnitudes), axis=1)
    means = np.nansum(magnitudes, axis=1) / np.where(counts, counts, np.nan)
    sizes = np.log(means + QUIETEST**2)
    return sizes - np.nanmean(sizes)


def _neighbours(sizes: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """steps x `REACHES`: the mean of the other `sizes` nearby, in the same recording."""
    own = np.array([np.nan_to_num(sizes), ~np.isnan(sizes)])
    running = np.pad(own.cumsum(axis=1), ((0, 0), (1, 0)))
    steps, means = np.arange(len(sizes)), np.empty((len(REACHES), len(sizes)))
    first, stop = (np.repeat(it, np.diff(bounds)) for it in (bounds[:-1], bounds[1:]))
    for reach, mean in zip(REACHES, means, strict=True):
        low, high = np.maximum(steps - reach, first), np.minimum(steps + reach + 1, stop)
        total, count = running.take(high, axis=1) - running.take(low, axis=1) - own
        np.divide(total, np.maximum(count, 1), out=mean)
    return means.T


def _project(features: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Least squares with positive weights: a negative one would recover a row from the mean."""
    seen = ~np.isnan(sizes)
    known, used = features[seen], np.arange(features.shape[1])
    gram, moment = known.T @ known, known.T @ sizes[seen]
    while len(used):
        weights = np.linalg.lstsq(gram[used[:, None], used], moment[used])[0]
        if weights.min() >= 0:
            return features[:, used] @ weights
        used = np.delete(used, weights.argmin())
    return np.zeros(len(sizes))


def _course(sizes: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """What the other rows predict of each of the `sizes`."""
    features = _neighbours(sizes, bounds)
    course = _project(features, sizes)
    power = np.abs(np.fft.rfft(np.nan_to_num(sizes - course))) ** 2
    peaks = power > power.mean() * np.log(len(power) / FALSE_ALARMS)
    if not peaks.any():
        return course
    # A period that does not divide the record leaks into the frequencies beside it.
    peaks = np.convolve(peaks, np.ones(5), "same") > 0
    cycle = np.fft.irfft(np.fft.rfft(np.nan_to_num(sizes)) * peaks, len(sizes))
    return cycle + _project(_neighbours(sizes - cycle, bounds), sizes - cycle)


def _covariance(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.nan_to_num(first) @ np.nan_to_num(second) / np.sum(~np.isnan(first)))


def volatility(residuals: np.ndarray, bounds: np.ndarray) -> np.ndarray | None:
    """s(k), of median 1, from uncorrelated `residuals` (steps x variables; NaN is a gap).

    None unless its changes are beyond chance, large enough to matter, and shared.
    """
    counts = np.count_nonzero(~np.isnan(residuals), axis=0)
    if np.count_nonzero(usable := counts >= FEWEST_ROWS) < 2:
        return None
    residuals = residuals[:, usable] / np.nanmean(np.abs(residuals[:, usable]), axis=0)
    tilted = _tilted(residuals)
    # True volatility may follow the long tail, as in GARCH, so other rows are tilted only in part.
    magnitudes = (np.abs(residuals) + tilted) / 2
    sizes = _log_size(magnitudes)
    course = _course(sizes, bounds)
    explained, variance = _covariance(sizes, course), _covariance(sizes, sizes)
    evidence = np.sum(~np.isnan(sizes)) * explained / variance
    # Each pair of rows counts twice, once from either side.
    if evidence / 2 < ndtri(FALSE_ALARMS) ** 2 + len(REACHES) or explained < LEAST_SPREAD**2:
        return None
    odd, even = _log_size(magnitudes[:, ::2]), _log_size(magnitudes[:, 1::2])
    across = _covariance(odd, _course(even, bounds)) + _covariance(even, _course(odd, bounds))
    if across / 2 < LEAST_SHARED * explained:
        return None
    # A row's own size counts for the share of its surprise that is not chance among its cells.
    chance = _covariance(odd - even, odd - even) / 4
    surprise = np.nan_to_num(_log_size(tilted) - course)
    course += max(1 - chance / (variance - explained), 0) * surprise
    return np.exp(course - np.median(course)).clip(QUIETEST)


def _of_design(data: Prepared, design: Design) -> np.ndarray | None:
    """The `volatility` of the innovations of a free VAR, where their cells were seen."""
    innovations = design.innovations()
    spreads = innovations.std(axis=0)
    values, vectors = np.linalg.eigh(innovations.T @ innovations / np.outer(spreads, spreads))
    # This whitening keeps each variable nearest itself, whatever the order of the columns.
    whitened = innovations @ (vectors / np.sqrt(values) @ vectors.T / spreads[:, None])
    whitened /= design.row_scales
    # The lags of a rare event fit the rows after it exactly, which is no calm.
    whitened[(np.abs(innovations) < 1e-6 * spreads).all(axis=1)] = np.nan
    residuals = np.full(data.values.shape, np.nan)
    residuals[design.rows[: design.n_rows]] = whitened[: design.n_rows]
    residuals[:, data.tie_shares > MOST_TIES] = np.nan
    return volatility(np.where(np.isnan(data.values), np.nan, residuals), data.bounds)


@reused
def weighted(data: Prepared, seed: int | None) -> Prepared:
    """`data`, with its `volatility` if it shows any. Every model of it gets the same."""
    size = len(data.kept)
    orders = [
        lags
        for lags in range(1, MOST_LAGS + 1)
        if count_windows(data.bounds, lags) >= ROWS_A_TERM * rows_needed(size, lags)
        and (lags == 1 or size * lags <= MOST_TERMS)
    ]
    if not orders:
        return data
    # Straight lines across any gaps will do for a first look, which is all that most data needs.
    gaps = np.isnan(data.values).any()
    values = np.ascontiguousarray(interpolate(data.values.T).T) if gaps else data.values
    design = Design.of(values, window_rows(data.bounds, orders[-1]), orders[-1])
    if design.moments.determined is not None or (found := _of_design(data, design)) is None:
        return data
    # Loud rows decide the first innovations, and the first draws have noise of one size.
    rng, found = np.random.default_rng(seed), None if gaps else found
    for _ in range(1 + 2 * gaps):
        design = first_design(replace(data, volatility=found), design.lags, rng)
        if (found := _of_design(data, design)) is None:
            break
    return replace(data, volatility=found)


def unweighted(fit: LinearFit, fitted: LinearFit, design: Design) -> LinearFit:
    """`fit` with the noise of all rows together, loud and quiet, as forecasts and samples need.

    `fitted` is the same fit as it lies on `design`.
    """
    if design.row_weights is None:
        return fit
    residuals = design.residuals(fitted.matrices, fitted.intercept) / design.row_scales
    noise = fit_noise(residuals, weight=design.weight)
    return replace(fit, noise=noise, log_likelihood=fit.log_likelihood + design.log_jacobian)


def steadied(residuals: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """`residuals` divided by their `volatility`, if they show any."""
    found = volatility(residuals, bounds)
    return residuals if found is None else residuals / found[:, None]


def describe_volatility(weights: np.ndarray, names: list[str]) -> tuple[dict[str, str], str]:
    """The detail of the allowance for each column, and the note."""
    low, high = np.quantile(weights**-0.5, [0.05, 0.95])
    detail = f"steps were weighted by a shared noise level that varies {high / low:.1f}-fold"
    return dict.fromkeys(names, detail), (
        f"The noise of the variables swells and fades together, {high / low:.1f}-fold from calm "
        "steps to rough ones, so each step was weighted by its precision."
    )
