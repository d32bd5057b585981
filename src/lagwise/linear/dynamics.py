"""What a fitted linear model says about effects, and how well it predicts."""

from typing import Any

import numpy as np
import pandas as pd

from lagwise.data.convert import as_frame, as_series, select_variables
from lagwise.data.series import Series
from lagwise.errors import check_count


class LinearDynamics:
    """Queries on x(k) = intercept + sum over i of B_i x(k - i) + e(k), in the data's units."""

    variables_: list[str]
    left_out_: dict[str, str]
    adjacency_matrices_: np.ndarray
    intercept_: np.ndarray
    noise_scale_: np.ndarray

    def impulse_responses(self, horizon: int = 10) -> np.ndarray:
        """`[step, effect, cause]`: the change `step` steps after a unit shock to the cause."""
        check_count("horizon", horizon, 0)
        size = len(self.variables_)
        shocks = np.zeros((horizon + 1, size, size))
        shocks[0] = np.eye(size)
        return propagate(self.adjacency_matrices_, shocks).transpose(0, 2, 1)

    def residuals(
        self, data: Any, *, time: str | None = None, recording: str | None = None
    ) -> pd.DataFrame:
        """The disturbances e(k); NaN where a term of that variable's equation was not seen."""
        series = self._align(data, time, recording)
        return as_frame(
            series, structural_residuals(series, self.adjacency_matrices_, self.intercept_)
        )

    def _align(self, data: Any, time: str | None, recording: str | None) -> Series:
        return select_variables(as_series(data, time=time, recording=recording), self.variables_)


def propagate(matrices: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """Run the equations from rest on `inputs[step, path, variable]`."""
    mixing = np.linalg.inv(np.eye(matrices.shape[1]) - matrices[0])
    reduced = mixing @ matrices[1:]
    values = inputs @ mixing.T
    for step in range(len(values)):
        for lag in range(1, min(step, len(reduced)) + 1):
            values[step] += values[step - lag] @ reduced[lag - 1].T
    return values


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
