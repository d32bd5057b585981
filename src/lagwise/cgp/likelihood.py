"""The likelihood of a causal graph process on a design.

An acyclic graph has det(I - A) = 1, so the log-likelihood is the sum of the residuals' log
densities. Under Gaussian noise it needs only the lag covariances.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lagwise.cgp import scoring
from lagwise.cgp.process import Process, Terms, terms_of
from lagwise.regression.density import Noise, fit_noise
from lagwise.regression.design import Design

# Limits on cost.
TOLERANCE = 0.01  # in twice the log-likelihood, for each parameter
SPARE_PARAMETERS = 50  # counted beside the edges, so that a small graph stops in time too
MOST_PASSES = 6  # over the data, in one climb


@dataclass(frozen=True, eq=False)
class GaussianPoint:
    """A process under the best Gaussian noise."""

    design: Design
    process: Process

    def at(self, process: Process) -> "GaussianPoint":
        return GaussianPoint(self.design, process)

    @property
    def intercept(self) -> np.ndarray:
        return self.process.filters @ self.design.moments.means + self.process.offset

    @cached_property
    def residuals(self) -> np.ndarray:
        return self.design.filtered(self.process.filters, self.intercept)

    def with_noise(self, *, sharp: bool = False) -> "Point":
        """The same process, with densities fitted to its residuals."""
        noise = fit_noise(self.residuals, sharp=sharp, weight=self.design.weight)
        point = Point(self.design, self.process, noise)
        vars(point)["residuals"] = self.residuals
        return point

    @cached_property
    def _gaussian(self) -> tuple[float, np.ndarray, np.ndarray]:
        process, design = self.process, self.design
        return scoring.gaussian(
            process.powers, process.coefficients, design.moments.covariance, float(design.n_rows)
        )

    @property
    def value(self) -> float:
        """Twice the log posterior, up to a constant."""
        return self._gaussian[0]

    @property
    def weights(self) -> np.ndarray:
        """Each equation's information for a shift, over all rows."""
        return self._gaussian[1]

    @property
    def pull(self) -> np.ndarray:
        """The log-likelihood's gradient for the process's matrices side by side."""
        return self._gaussian[2]

    def quadratic(
        self, terms: Terms, pull: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The information and the gradient of `terms`, and then of the c_ij that have an effect."""
        process, covariance = self.process, self.design.moments.covariance
        pull = self.pull if pull is None else pull
        return scoring.quadratic(
            process.powers, process.coefficients, covariance, self.weights, pull, *terms
        )

    def climb(self) -> "GaussianPoint":
        """The best weights and coefficients for these edges."""
        graph, design = self.process.graph, self.design
        graph, coefficients = scoring.gaussian_climb(
            graph,
            self.process.coefficients,
            design.moments.covariance,
            float(design.n_rows),
            *terms_of(graph),
            TOLERANCE * (np.count_nonzero(graph) + SPARE_PARAMETERS),
        )
        return self.at(Process(graph, coefficients))


@dataclass(frozen=True, eq=False)
class Point(GaussianPoint):
    """A process under given noise densities."""

    noise: Noise

    def at(self, process: Process) -> "Point":
        return Point(self.design, process, self.noise)

    @cached_property
    def _scored(self) -> tuple[np.ndarray, np.ndarray]:
        return self.noise.evaluate(self.residuals)

    @property
    def log_likelihood(self) -> float:
        return self.design.weight * float(self._scored[0].sum())

    @cached_property
    def value(self) -> float:
        return 2 * self.log_likelihood - scoring.prior_cost(self.process.coefficients)

    @cached_property
    def weights(self) -> np.ndarray:
        return self.design.n_rows * self.noise.information

    @cached_property
    def pull(self) -> np.ndarray:
        return self.design.weight * self.design.correlate(self._scored[1])

    def _own_quadratic(self, terms: Terms) -> tuple[np.ndarray, np.ndarray]:
        """`quadratic` of the graph's own `terms`, which needs the pull only along its paths."""
        process, design = self.process, self.design
        paths = np.tile(process.powers.any(axis=0), process.lags + 1)
        pull = design.weight * design.correlate(self._scored[1], paths)
        return self.quadratic(terms, pull)

    def climb(self, passes: int = MOST_PASSES) -> "Point":
        """Fisher scoring, for at most so many `passes` over the data."""
        point, terms, length = self, terms_of(self.process.graph), 1.0
        fresh = True
        for _ in range(passes):
            if fresh:
                step, gain = scoring.scoring_step(*point._own_quadratic(terms))
                shift = self.design.weight * point._scored[1].sum(axis=0) / self.weights
                gain += self.weights @ shift**2
            if length * gain < TOLERANCE * len(step):
                break
            trial = point.at(point.process.moved(terms, step, shift, length))
            # The top of the parabola through the slope at the start and the value reached.
            shortfall = 2 * length * gain - (trial.value - point.value)
            length *= min(max(length * gain / max(shortfall, 1e-9), 0.1), 1 / length)
            if fresh := trial.value > point.value:
                point = trial
        return point
