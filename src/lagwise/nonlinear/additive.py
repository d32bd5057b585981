"""The law of a continuous value: its predictor plus noise of a fitted density."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from lagwise.core.tags import stored
from lagwise.nonlinear.laws import Law
from lagwise.regression.density import Noise, fit_noise, on_grid

LEAST_NOISE = 1e-6  # in standard deviations; a column may follow exactly from another


@stored("additive")
@dataclass(frozen=True, eq=False)
class Additive(Law):
    """`density` has one variable. Its residuals have the mean `density.mean`."""

    density: Noise

    @classmethod
    def of(cls, residuals: np.ndarray, tied: bool, weight: float = 1.0) -> "Additive":
        """A density would collapse onto `tied` values, so theirs is a Gaussian."""
        if tied or residuals.std() < LEAST_NOISE:
            scores = ndtri((np.arange(500) + 0.5) / 500)
            residuals = max(residuals.std(), LEAST_NOISE) * scores / scores.std()
        return cls(fit_noise(residuals[:, None], weight=weight))

    @property
    def deviation(self) -> float:
        return float(self.density.deviation[0])

    def costs(self, values: np.ndarray, predictors: np.ndarray) -> np.ndarray:
        unit = self.density.unit[0]
        points = (values - predictors[0]) / unit
        return on_grid(points.ravel(), self.density.costs[0]).reshape(points.shape) + np.log(unit)

    def corrections(self, residuals: np.ndarray) -> np.ndarray:
        """Least squares on the predictor plus these is a step of Fisher scoring."""
        return self.density.evaluate(residuals[:, None])[1][:, 0] / self.density.information[0]

    def mean(self, predictors: np.ndarray) -> np.ndarray:
        return predictors[0] + self.density.mean[0]

    def draw(self, predictors: np.ndarray, noise: np.ndarray) -> np.ndarray:
        return self.mean(predictors) + noise

    def noise(self, values: np.ndarray, predictors: np.ndarray, ties: np.ndarray) -> np.ndarray:
        return values - self.mean(predictors)

    def draw_noise(self, rng: np.random.Generator, n_rows: int) -> np.ndarray:
        return self.density.draw(rng, n_rows)[:, 0]
