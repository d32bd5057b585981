"""What follows from a fitted linear model: effects, forecasts, filled gaps and samples."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lagwise.data.convert import as_frame, as_series, select_variables
from lagwise.data.series import Series
from lagwise.errors import InputError, check_count, check_share
from lagwise.knowledge import reachable
from lagwise.linear.gaps import Gaps
from lagwise.threads import one_thread

MOST_CELLS = 200_000_000
FORECAST_PATHS = 2_000
FEWEST_RESIDUALS = 200
LOOK_BACK = 50
BURN_IN = 1_000


class LinearDynamics:
    """Queries on x(k) = intercept + sum over i of B_i x(k - i) + e(k), in the data's units.

    `data` is anything that `fit` takes, with the fitted columns in any order.
    """

    variables_: list[str]
    left_out_: dict[str, str]
    adjacency_matrices_: np.ndarray
    intercept_: np.ndarray
    noise_scale_: np.ndarray

    if TYPE_CHECKING:

        def _draw_noise(self, rng: np.random.Generator, n_rows: int) -> np.ndarray: ...

    def impulse_responses(self, horizon: int = 10) -> np.ndarray:
        """`[step, effect, cause]`: the change `step` steps after a unit push to the cause."""
        return impulse_responses(self.adjacency_matrices_, horizon)

    def total_effects(self, horizon: int = 10) -> pd.DataFrame:
        """The impulse responses as a table, for each pair and lag that a path joins.

        `total` is along all paths, and `direct` the edge alone. `cumulative` sums `total` up to
        that lag, which is also the response to a push that is kept up.
        """
        effects = total_effects(self.adjacency_matrices_, horizon)
        direct = np.zeros_like(effects)
        direct[: len(self.adjacency_matrices_)] = self.adjacency_matrices_[: horizon + 1]
        return effect_table(effects, self.variables_, direct=direct[effects != 0])

    def residuals(
        self, data: Any, *, time: str | None = None, recording: str | None = None
    ) -> pd.DataFrame:
        """The disturbances e(k); NaN where a term of that variable's equation was not seen."""
        series = self._align(as_series(data, time=time, recording=recording))
        return as_frame(series, structural_residuals(series, *self._equations()))

    def impute(
        self, data: Any, *, time: str | None = None, recording: str | None = None
    ) -> pd.DataFrame:
        """`data` on its full clock, each gap filled with its mean given all that was seen."""
        given = as_series(data, time=time, recording=recording)
        series = self._align(given)
        gaps, centre = self._gaps(series.values, series.bounds)
        values = given.values.copy()
        filled = np.where(np.isnan(series.values), centre + gaps.mean, series.values)
        values[:, pd.Index(given.variables).get_indexer(series.variables)] = filled
        return as_frame(given, values)

    def forecast(
        self,
        data: Any,
        steps: int = 10,
        *,
        level: float = 0.9,
        time: str | None = None,
        recording: str | None = None,
        random_state: int | None = 0,
    ) -> pd.DataFrame:
        """The `steps` that follow one recording: step, variable, mean, low and high.

        The interval covers the noise to come and any gaps at the end of `data`, but not the error
        of the fitted weights.
        """
        check_count("steps", steps)
        check_share("level", level)
        series = self._align(as_series(data, time=time, recording=recording))
        matrices, intercept = self._equations()
        lags, size = len(matrices) - 1, len(intercept)
        if len(series.lengths) > 1 or series.n_steps < lags:
            raise InputError(
                f"A forecast continues one recording of at least {lags} steps, but the data has "
                f"{len(series.lengths):,} with {series.n_steps:,} steps in all."
            )
        _check_cells("steps", steps, FORECAST_PATHS * size)
        rng = np.random.default_rng(random_state)
        recent = series.values[-(lags + LOOK_BACK) :]
        gaps, centre = self._gaps(recent, np.array([0, len(recent)]))
        # Path 0 has no noise, and so is the mean.
        starts = [gaps.mean[None, -lags:]]
        starts += [gaps.draw(rng, FORECAST_PATHS // 20)[:, -lags:].copy() for _ in range(20)]
        noise = self._future_noise(series, rng, steps * FORECAST_PATHS).reshape(steps, -1, size)
        inputs = intercept + np.pad(noise, ((0, 0), (1, 0), (0, 0)))
        paths = propagate(matrices, inputs, centre + np.concatenate(starts).swapaxes(0, 1))
        low, high = np.quantile(paths[:, 1:], [(1 - level) / 2, (1 + level) / 2], axis=1)
        index = pd.MultiIndex.from_product(
            [range(1, steps + 1), series.variables], names=["step", "variable"]
        )
        columns = {"mean": paths[:, 0].ravel(), "low": low.ravel(), "high": high.ravel()}
        return pd.DataFrame(columns, index).reset_index()

    def sample(self, n_steps: int, *, random_state: int | None = 0) -> pd.DataFrame:
        """A new series of the modelled variables, driven by the fitted noise."""
        check_count("n_steps", n_steps)
        _check_cells("n_steps", n_steps, len(self.variables_))
        matrices, intercept = self._equations()
        noise = self._draw_noise(np.random.default_rng(random_state), BURN_IN + n_steps)
        start = np.tile(self._long_run_mean(), (len(matrices) - 1, 1, 1))
        values = propagate(matrices, intercept + noise[:, None, self._modelled()], start)
        return pd.DataFrame(values[BURN_IN:, 0], columns=self._modelled_names())

    def _modelled(self) -> np.ndarray:
        return np.flatnonzero([name not in self.left_out_ for name in self.variables_])

    def _modelled_names(self) -> list[str]:
        return [self.variables_[column] for column in self._modelled()]

    def _equations(self) -> tuple[np.ndarray, np.ndarray]:
        kept = self._modelled()
        return predictive_matrices(self)[:, kept[:, None], kept], self.intercept_[kept]

    def _align(self, series: Series) -> Series:
        series = select_variables(series, self._modelled_names())
        if series.categories:
            raise InputError(
                f"The column {next(iter(series.categories))!r} holds text, not numbers."
            )
        return series

    def _long_run_mean(self) -> np.ndarray:
        matrices, intercept = self._equations()
        scale = self.noise_scale_[self._modelled()]
        balance = (np.eye(len(scale)) - matrices.sum(axis=0)) * scale / scale[:, None]
        return np.linalg.lstsq(balance, intercept / scale)[0] * scale

    @one_thread()
    def _gaps(self, values: np.ndarray, bounds: np.ndarray) -> tuple[Gaps, np.ndarray]:
        """The gaps of `values - centre`, and the centre, at which a column never seen starts."""
        matrices, intercept = self._equations()
        centre = self._long_run_mean()
        intercept = intercept + matrices.sum(axis=0) @ centre - centre
        scale = self.noise_scale_[self._modelled()]
        return Gaps(values - centre, bounds, matrices, intercept, scale), centre

    def _future_noise(self, series: Series, rng: np.random.Generator, n_rows: int) -> np.ndarray:
        """Past residuals where there are enough, as they keep what hidden drivers correlate."""
        past = structural_residuals(series, *self._equations())
        past = past[~np.isnan(past).any(axis=1)]
        if len(past) < FEWEST_RESIDUALS:
            return self._draw_noise(rng, n_rows)[:, self._modelled()]
        return rng.choice(past - past.mean(axis=0), n_rows)


def predictive_matrices(model: LinearDynamics) -> np.ndarray:
    """The terms of the model's equations, among them links that only a hidden driver makes."""
    return getattr(model, "predictive_matrices_", model.adjacency_matrices_)


@one_thread()
def propagate(matrices: np.ndarray, inputs: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Run the equations on `inputs[step, path, variable]`, after the last rows in `start`."""
    identity = np.eye(matrices.shape[1], dtype=bool)
    # The mask keeps rounding errors from passing for effects along paths that do not exist.
    mixing = np.linalg.inv(identity - matrices[0]) * (reachable(matrices[0]) | identity)
    oldest_first = (mixing @ matrices[:0:-1]).swapaxes(1, 2)
    lags = len(oldest_first)
    values = np.concatenate([start, inputs @ mixing.T])
    for step in range(len(inputs)):
        values[step + lags] += (values[step : step + lags] @ oldest_first).sum(axis=0)
    return values[lags:]


def impulse_responses(matrices: np.ndarray, horizon: int) -> np.ndarray:
    check_count("horizon", horizon, 0)
    _check_cells("horizon", horizon, matrices[0].size)
    pushes = np.zeros((horizon + 1, *matrices[0].shape))
    pushes[0] = np.eye(len(matrices[0]))
    return propagate(matrices, pushes, np.zeros_like(matrices[1:])).swapaxes(1, 2)


def total_effects(matrices: np.ndarray, horizon: int) -> np.ndarray:
    """The impulse responses without the push itself."""
    effects = impulse_responses(matrices, horizon)
    np.fill_diagonal(effects[0], 0)
    return effects


def effect_table(effects: np.ndarray, names: Sequence[str], **more: np.ndarray) -> pd.DataFrame:
    """A row for each non-zero of `effects[lag, effect, cause]`, with `more` columns for those."""
    lag, effect, cause = terms = np.nonzero(effects)
    labels = pd.Index(names)
    columns = {"cause": labels[cause], "effect": labels[effect], "lag": lag}
    columns |= {"total": effects[terms], **more, "cumulative": effects.cumsum(axis=0)[terms]}
    return pd.DataFrame(columns).take(np.lexsort((lag, effect, cause))).reset_index(drop=True)


@one_thread()
def structural_residuals(series: Series, matrices: np.ndarray, intercept: np.ndarray) -> np.ndarray:
    gaps = np.isnan(series.values)
    values = np.where(gaps, 0.0, series.values)
    residuals, unknown = values - intercept, gaps.copy()
    for lag, matrix in enumerate(matrices[: series.n_steps]):
        past = slice(series.n_steps - lag)
        residuals[lag:] -= values[past] @ matrix.T
        if gaps.any():
            unknown[lag:] |= gaps[past] @ (matrix.T != 0).astype(np.float32) > 0
    unknown[series.positions < len(matrices) - 1] = True
    return np.where(unknown, np.nan, residuals)


def _check_cells(name: str, count: int, cells_each: int) -> None:
    if count * cells_each > MOST_CELLS:
        raise InputError(
            f"{name} can be at most {MOST_CELLS // cells_each:,} for this model, not {count:,}."
        )
