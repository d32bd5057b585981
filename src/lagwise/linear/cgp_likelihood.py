"""The likelihood of a causal graph process, and Fisher scoring on it.

For an acyclic graph det(I - A) = 1, so the log-likelihood is the sum of the residuals' log densities.
"""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy.linalg.lapack import dposv

from lagwise.linear.cgp_process import Process, Terms
from lagwise.linear.density import Noise, fit_noise
from lagwise.linear.moments import Sample

JITTER = 1e-12


@cache
def ridge(lags: int) -> np.ndarray:
    """The prior precision of each c_ij. It is weak, and holds those that the data barely sees."""
    lag, power = np.indices((lags + 1, lags + 1))
    return np.where(power > 0, (lag * power) ** 2 / 4, 0.0)


@dataclass(frozen=True, eq=False)
class Point:
    """A process on a sample, under given noise densities or else the best Gaussian ones."""

    sample: Sample
    process: Process
    noise: Noise | None = None

    def at(self, process: Process) -> "Point":
        return Point(self.sample, process, self.noise)

    @property
    def intercept(self) -> np.ndarray:
        return self.process.filters @ self.sample.moments.means + self.process.offset

    @cached_property
    def residuals(self) -> np.ndarray:
        return self.sample.residuals(self.process.matrices, self.intercept)

    def with_noise(self, *, sharp: bool = False) -> "Point":
        """The same process, with densities fitted to its residuals."""
        noise = fit_noise(self.residuals, sharp=sharp, weight=self.sample.weight)
        point = Point(self.sample, self.process, noise)
        vars(point)["residuals"] = self.residuals
        return point

    @cached_property
    def _gaussian(self) -> tuple[np.ndarray, np.ndarray]:
        """The residuals' variances, and their covariances with a window."""
        linked = self.process.filters @ self.sample.moments.covariance
        return np.maximum((linked * self.process.filters).sum(axis=1), 1e-300), linked

    @cached_property
    def _scored(self) -> tuple[np.ndarray, np.ndarray]:
        assert self.noise is not None
        return self.noise.evaluate(self.residuals)

    @cached_property
    def log_likelihood(self) -> float:
        if self.noise is None:
            return -self.sample.n_rows / 2 * np.log(2 * np.pi * np.e * self._gaussian[0]).sum()
        return self.sample.weight * self._scored[0].sum()

    @cached_property
    def value(self) -> float:
        """Twice the log posterior, up to a constant."""
        coefficients = self.process.coefficients
        return 2 * self.log_likelihood - np.vdot(ridge(self.process.lags), coefficients**2)

    @property
    def weights(self) -> np.ndarray:
        """Each equation's information for a shift, over all rows."""
        per_row = 1 / self._gaussian[0] if self.noise is None else self.noise.information
        return self.sample.n_rows * per_row

    @cached_property
    def gradients(self) -> tuple[np.ndarray, np.ndarray]:
        """Of the log posterior, for the whole graph and for the free coefficients."""
        process = self.process
        if self.noise is None:
            pull = self.weights[:, None] * self._gaussian[1]
        else:
            pull = self.sample.weight * self.sample.correlate(self._scored[1])
        graph, coefficients = process.gradients(pull)
        return graph, coefficients - (ridge(process.lags) * process.coefficients)[process.free]

    @property
    def shift(self) -> np.ndarray:
        """The scoring step of the offset."""
        if self.noise is None:
            return -self.process.offset
        return self._scored[1].mean(axis=0) / self.noise.information

    def gradient(self, terms: Terms) -> np.ndarray:
        return np.concatenate([self.gradients[0][terms], self.gradients[1]])

    def information(self, terms: Terms) -> np.ndarray:
        process = self.process
        information = process.information(self.sample.moments.covariance, self.weights, terms)
        diagonal = information.reshape(-1)[:: len(information) + 1]
        diagonal *= 1 + JITTER
        diagonal[len(terms[0]) :] += ridge(process.lags)[process.free]
        return information


def solve(information: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Solve a positive definite system, even one that rounding has made indefinite."""
    solution, failed = dposv(information, right)[1:]
    return np.linalg.lstsq(information, right)[0] if failed else solution


def climb(point: Point, tolerance: float, *, steps: int = 30, terms: Terms | None = None) -> Point:
    """Fisher scoring on the edges (or `terms`) and c, until a step adds under `tolerance`."""
    terms = np.nonzero(point.process.graph) if terms is None else terms
    information, gain = None, np.inf
    for _ in range(steps):
        gradient = point.gradient(terms)
        # Near the top the information hardly changes, and it is the costly part.
        if information is None or gain > 5 * len(gradient) or len(information) != len(gradient):
            information = point.information(terms)
        step, shift = solve(information, gradient), point.shift
        if step @ gradient + (point.noise is not None) * point.weights @ shift**2 < tolerance:
            break
        for length in (1.0, 0.4, 0.15, 0.04, 0.005):
            trial = point.at(point.process.moved(terms, length * step, length * shift))
            if trial.value > point.value:
                break
        else:
            break
        point, gain = trial, trial.value - point.value
        if gain < tolerance:
            break
    return point
