"""The likelihood of levels that settle within a step: x = B x + u, with skewed, independent u.

It is Edgeworth's expansion to the third moments. Covariances say which pairs are linked, and third
moments which way. Each sensor may saturate, which skews its column whatever the graph: that is a
quadratic `bend` of each column, fitted beside the weights. What is left to speak for a direction
is that a cause and its effect agree better in one tail than in the other.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from lagwise.regression.feedback_likelihood import at_least, profiled

# Set on simulations.
TYPICAL_BEND = 0.1  # the prior deviation of a bend, which adds six times itself to a skewness
LEAST_INFORMATION = 10.0  # in any direction, so that a step stays finite where nothing fixes it
LONGEST_STEP = 0.3  # of any weight, in standard units
SETTLED = 0.2  # a gain in twice the log-likelihood that no longer matters
MOST_STEPS, MOST_HALVINGS = 30, 5  # limits on cost


@dataclass(frozen=True, eq=False)
class Levels:
    """Standardised `values`, rows x variables, of which white noise makes up the shares `floor`.

    Slow series repeat themselves, so the rows are worth `n_second` independent ones for a
    covariance and `n_third` for a third moment. `skew` is that of the inputs u.
    """

    values: np.ndarray
    floor: np.ndarray
    n_second: float
    n_third: float
    skew: float

    @cached_property
    def correlation(self) -> np.ndarray:
        return self.values.T @ self.values / len(self.values)

    @cached_property
    def precision(self) -> np.ndarray:
        return np.linalg.inv(self.correlation)

    @cached_property
    def signal(self) -> np.ndarray:
        """The covariance without the noise, which may take at most half of any direction."""
        root = np.sqrt(self.floor)
        most = np.linalg.eigvalsh(self.precision * root * root[:, None])[-1]
        return self.correlation - np.diag(self.floor) / max(2 * most, 1)

    @cached_property
    def bend_moments(self) -> np.ndarray:
        """The product of the third moments with the pattern that each column's bend gives them."""
        return 6 * (self.values @ self.precision * self.values**2).mean(axis=0)

    @cached_property
    def bend_inverse(self) -> np.ndarray:
        """The inverse of those patterns' products with each other, with the prior."""
        identity = np.eye(len(self.floor))
        products = 12 * (self.precision * self.correlation**2 + 2 * identity)
        return np.linalg.inv(products + identity * 6 / self.n_third / TYPICAL_BEND**2)


class Settled:
    """The likelihood of `levels` at `weights[effect, cause]`, and at the best bends.

    Attributes
    ----------
    deviance
        Minus twice the log-likelihood, up to a constant.
    """

    def __init__(self, levels: Levels, weights: np.ndarray) -> None:
        self.levels, self.weights = levels, weights
        self._filters = filters = np.eye(len(weights)) - weights
        self._spread = np.sqrt((filters @ levels.correlation * filters).sum(axis=1))
        self._unmixing = filters / self._spread[:, None]
        self._loadings = self._unmixing @ levels.correlation
        self._inputs = inputs = levels.values @ self._unmixing.T
        self._total_skew = (inputs * inputs * inputs).sum() / len(inputs)
        self._overlap = 6 * (self._unmixing * self._loadings**2).sum(axis=0)
        left = levels.bend_moments - levels.skew * self._overlap
        self._bends = levels.bend_inverse @ left
        third = levels.skew * (2 * self._total_skew - len(weights) * levels.skew)
        variances = (filters @ levels.signal * filters).sum(axis=1)
        second = np.log(variances).sum() - 2 * np.linalg.slogdet(filters)[1]
        self.deviance = float(
            levels.n_second * second - levels.n_third / 6 * (third + self._bends @ left)
        )

    def input_skew(self) -> tuple[float, float]:
        """The skewness of the inputs that fits best at these weights, and the evidence for it."""
        levels = self.levels
        shared = levels.bend_inverse @ self._overlap
        size = len(self.weights) - shared @ self._overlap
        skew = (self._total_skew - shared @ levels.bend_moments) / size
        return float(skew), float(levels.n_third / 6 * size * skew**2)

    def input_kurtosis(self) -> float:
        """The mean excess kurtosis of the inputs."""
        return float(np.mean(np.square(self._inputs**2)) - 3)

    def gradient(self) -> np.ndarray:
        """`[effect, cause]`, of the log-likelihood."""
        levels, unmixing, loadings = self.levels, self._unmixing, self._loadings
        shared = self._filters @ levels.signal
        variances = (shared * self._filters).sum(axis=1)
        second = shared / variances[:, None] - np.linalg.inv(self._filters).T
        third = (self._inputs**2).T @ levels.values / len(levels.values)
        third -= 2 * loadings**2 * self._bends
        third -= 4 * (unmixing * loadings * self._bends) @ levels.correlation
        third -= (third * unmixing).sum(axis=1)[:, None] * loadings
        third *= levels.skew / 2 / self._spread[:, None]
        return levels.n_second * second - levels.n_third * third

    def information(self, terms: np.ndarray) -> np.ndarray:
        """Fisher's, among the weights in the mask `terms`, with the bends unknown."""
        levels, (effects, causes) = self.levels, np.nonzero(terms)

        second, third = (
            profiled(it, self._filters, effects, causes)
            for it in (levels.signal, levels.correlation)
        )
        paths = np.linalg.inv(self._filters)[causes[:, None], effects]
        information = np.where(
            effects[:, None] == effects,
            levels.n_second * second + levels.n_third * levels.skew**2 / 2 * third,
            levels.n_second * paths * paths.T,
        )
        loadings, both = self._loadings[effects], (self._unmixing * self._loadings)[effects]
        bent = loadings**2 * np.eye(len(terms))[causes] + 2 * both * levels.correlation[causes]
        bent -= 3 * self._loadings[effects, causes, None] * both * loadings
        bent *= levels.skew / self._spread[effects, None]
        information -= 6 * levels.n_third * bent @ levels.bend_inverse @ bent.T
        return at_least(information, LEAST_INFORMATION)

    def climb(self, terms: np.ndarray) -> Self:
        """The nearest optimum of the weights in the mask `terms`."""
        point = self
        for _ in range(MOST_STEPS if terms.any() else 0):
            step = np.zeros(terms.shape)
            step[terms] = np.linalg.solve(point.information(terms), point.gradient()[terms])
            step /= max(np.abs(step).max() / LONGEST_STEP, 1)
            trials = (
                type(self)(self.levels, point.weights + step / 2**it) for it in range(MOST_HALVINGS)
            )
            moved = next((it for it in trials if it.deviance < point.deviance), point)
            gain, point = point.deviance - moved.deviance, moved
            if gain < SETTLED:
                break
        return point
