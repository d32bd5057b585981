"""Forecasts, filled gaps and new series, from any `Equations`, in the units of the data passed."""

import warnings

import numpy as np
import pandas as pd

from lagwise.adjust.chain import Adjusted
from lagwise.core.equations import Equations
from lagwise.core.errors import InputError, check_count, check_share, quoted
from lagwise.core.series import Series
from lagwise.inference.limits import check_cells

FORECAST_PATHS = 2_000  # a 90% interval then has 100 paths beyond each end
BATCHES = 20  # in which the paths' starts are drawn, to bound the memory
FEWEST_RESIDUALS = 200  # below this, the fitted densities describe the noise better
LOOK_BACK = 50  # steps before the lags that inform the gaps among them
BURN_IN = 1_000  # steps, after which a root of 0.99 has forgotten its start


def warn_of_no_level(data: Adjusted) -> None:
    if names := data.without_level:
        cause = f"Only the changes of {quoted(names)} were fitted, and a recording has no reading"
        warnings.warn(f"{cause} to sum them from, so it gets NaN. Give it one.", stacklevel=4)


def warn_of_outliers(given: Series, believed: Adjusted, lags: int) -> None:
    recent = (np.isnan(it.values[-lags:]) for it in (given, believed.stages[0]))
    if (hidden := np.not_equal(*recent).any(axis=0)).any():
        names = quoted(np.array(given.variables)[hidden])
        warnings.warn(f"The forecast takes the latest outliers of {names} as gaps.", stacklevel=4)


def forecast(
    equations: Equations, data: Adjusted, steps: int, level: float, rng: np.random.Generator
) -> pd.DataFrame:
    """A row for each of the `steps` that follow one recording, and each variable."""
    check_count("steps", steps)
    check_share("level", level)
    series, lags = data.series, equations.lags
    if len(series.lengths) > 1 or series.n_steps < lags:
        raise InputError(
            f"A forecast continues one recording of {lags} or more steps, but the data has "
            f"{len(series.lengths):,} with {series.n_steps:,} steps in all."
        )
    size, n_last = len(series.variables), min(max(lags, data.look_back), series.n_steps)
    check_cells("steps", steps, FORECAST_PATHS * size)
    check_cells("The steps since a column's last reading", n_last, FORECAST_PATHS * size)
    recent = series.values[-(n_last + LOOK_BACK) :]
    equations = equations.along(series)
    gaps = equations.gaps(recent, np.array([0, len(recent)]))
    drawn = (gaps.draw(rng, FORECAST_PATHS // BATCHES)[:, -n_last:].copy() for _ in range(BATCHES))
    starts = np.concatenate([gaps.mean[None, -n_last:], *drawn])
    noise = _future_noise(equations, series, rng, steps * FORECAST_PATHS).reshape(steps, -1, size)
    noise = np.pad(noise.swapaxes(0, 1), ((1, 0), (0, 0), (0, 0)))
    ahead = data.ahead(n_last, steps)
    paths = equations.along(ahead.series).simulate(starts[:, -lags:], noise)
    if data.transforms:
        paths = ahead.restore(np.hstack([starts, paths]))[:, n_last:]
    index = pd.MultiIndex.from_product(
        [range(1, steps + 1), series.variables], names=["step", "variable"]
    )
    columns = {name: it.ravel() for name, it in equations.outlook(paths, level).items()}
    return pd.DataFrame(columns, index).reset_index()


def _future_noise(
    equations: Equations, series: Series, rng: np.random.Generator, n_rows: int
) -> np.ndarray:
    """Past residuals where there are enough, as they keep what hidden drivers correlate."""
    past = equations.residuals(series.values, series.bounds)
    past = past[~np.isnan(past).any(axis=1)]
    if len(past) < FEWEST_RESIDUALS:
        return equations.draw_noise(rng, n_rows)
    return rng.choice(past - past.mean(axis=0), n_rows)


def impute(equations: Equations, data: Adjusted) -> np.ndarray:
    """The readings, with each gap at its mean given all that was seen."""
    given, series = data.stages[0].values, data.series
    gaps = equations.along(series).gaps(series.values, series.bounds)
    filled = equations.readings(data.restore(gaps.mean))
    return np.where(np.isnan(given), filled, given)


def check_sample(n_steps: int, size: int) -> None:
    check_count("n_steps", n_steps)
    check_cells("n_steps", n_steps, size)


def sample(
    equations: Equations, n_steps: int, rng: np.random.Generator, rows: Adjusted | None = None
) -> np.ndarray:
    """steps x variables, driven by the fitted noise, and with the adjustments of `rows` undone."""
    start = np.tile(equations.rest, (1, equations.lags, 1))
    noise = equations.draw_noise(rng, BURN_IN + n_steps)[None]
    if rows is None:
        return equations.readings(equations.simulate(start, noise)[0, BURN_IN:])
    values = equations.along(rows.series).simulate(start, noise)[:, BURN_IN:]
    return equations.readings(rows.restore(values)[0])
