"""The law of a coded value given its predictors: one generalised linear model for each kind.

`predictors` has shape (width, ...) for `values` of shape (...). Noise is additive for a continuous
value, and otherwise the normal score of its quantile (Dunn and Smyth, 1996).
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np
from scipy import special

from lagwise.core.tags import stored
from lagwise.nonlinear.bessel import log_scaled_i0, resultant_over_length

LARGEST_LOG = 30.0  # of a mean, so that nothing overflows
SIZES = 0.01, 1e5  # of a negative binomial; at the upper end it is a Poisson
EDGE = 1e-9  # keeps a quantile's normal score finite
ARC_POINTS, ARC_WIDTH = 65, 7.0  # on which an angle's law is held, over so many deviations


class Derivatives(NamedTuple):
    """Of each row's log-likelihood. Its information is diag(`weights`) less `shared` squared."""

    scores: np.ndarray
    weights: np.ndarray
    shared: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Law(ABC):
    """`ridge` is the precision of a faint prior on the weights, which keeps them finite."""

    ridge: ClassVar[float] = 0.01

    @property
    def width(self) -> int:
        return 1

    @property
    def deviation(self) -> float:
        """The size of a step by which a value may be explored."""
        return 1.0

    @abstractmethod
    def costs(self, values: np.ndarray, predictors: np.ndarray) -> np.ndarray:
        """Minus the log-likelihood of each value."""

    @abstractmethod
    def mean(self, predictors: np.ndarray) -> np.ndarray:
        """Of the coded value."""

    @abstractmethod
    def draw(self, predictors: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """The values that this `noise` gives."""

    @abstractmethod
    def noise(self, values: np.ndarray, predictors: np.ndarray, ties: np.ndarray) -> np.ndarray:
        """The inverse of `draw`. `ties` are uniform, and place a value within its mass."""

    def draw_noise(self, rng: np.random.Generator, n_rows: int) -> np.ndarray:
        return rng.standard_normal(n_rows)


@dataclass(frozen=True, eq=False)
class ExponentialLaw(Law):
    """One whose weights are fitted by Fisher scoring."""

    @abstractmethod
    def derivatives(self, values: np.ndarray, predictors: np.ndarray) -> Derivatives: ...

    @abstractmethod
    def _quantiles(self, predictors: np.ndarray, chances: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def _chances(self, values: np.ndarray, predictors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of a lesser value, and of one that is no greater."""

    def encoded(self, values: np.ndarray) -> np.ndarray:
        """What `costs`, `derivatives` and `refitted` also take, and work on more quickly."""
        return values

    def refitted(self, values: np.ndarray, predictors: np.ndarray) -> Self:
        """With the dispersion that suits these predictors, if it has one."""
        return self

    def draw(self, predictors: np.ndarray, noise: np.ndarray) -> np.ndarray:
        return self._quantiles(predictors, special.ndtr(noise).clip(EDGE, 1 - EDGE))

    def noise(self, values: np.ndarray, predictors: np.ndarray, ties: np.ndarray) -> np.ndarray:
        below, up_to = self._chances(values, predictors)
        return special.ndtri((below + ties * (up_to - below)).clip(EDGE, 1 - EDGE))


@stored("multinomial")
@dataclass(frozen=True, eq=False)
class Multinomial(ExponentialLaw):
    """The predictors are the log odds of each later level against the first. Two are logistic."""

    n_levels: int = 2

    @property
    def width(self) -> int:
        return self.n_levels - 1

    def _logs(self, predictors: np.ndarray) -> np.ndarray:
        odds = np.concatenate([np.zeros_like(predictors[:1]), predictors])
        odds -= odds.max(axis=0)
        return odds - np.log(np.exp(odds).sum(axis=0))

    def probabilities(self, predictors: np.ndarray) -> np.ndarray:
        return np.exp(self._logs(predictors))

    def costs(self, values: np.ndarray, predictors: np.ndarray) -> np.ndarray:
        return -np.take_along_axis(self._logs(predictors), values.astype(int)[None], 0)[0]

    def mean(self, predictors: np.ndarray) -> np.ndarray:
        return np.tensordot(np.arange(self.n_levels), self.probabilities(predictors), 1)

    def derivatives(self, values: np.ndarray, predictors: np.ndarray) -> Derivatives:
        chances = self.probabilities(predictors)[1:]
        scores = (values == np.arange(1, self.n_levels)[:, None]) - chances
        if self.width == 1:
            return Derivatives(scores, chances * (1 - chances))
        return Derivatives(scores, chances, chances)

    def _quantiles(self, predictors: np.ndarray, chances: np.ndarray) -> np.ndarray:
        return (self.probabilities(predictors)[:-1].cumsum(axis=0) < chances).sum(axis=0) * 1.0

    def _chances(self, values: np.ndarray, predictors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        totals = self.probabilities(predictors).cumsum(axis=0)
        up_to = np.take_along_axis(totals, values.astype(int)[None], 0)[0]
        return up_to - np.exp(-self.costs(values, predictors)), up_to


def shorter_turn(difference: np.ndarray) -> np.ndarray:
    """A `difference` of two angles in radians, as the turn of at most half a circle."""
    return (difference + np.pi) % (2 * np.pi) - np.pi


def _exp(logs: np.ndarray, most: float) -> np.ndarray:
    return np.exp(logs.clip(-LARGEST_LOG, most))


@stored("negative_binomial")
@dataclass(frozen=True, eq=False)
class NegativeBinomial(ExponentialLaw):
    """The predictor is the log of the mean, up to `most`. The variance is mean + mean^2 / size."""

    size: float = SIZES[1]
    most: float = LARGEST_LOG

    def mean(self, predictors: np.ndarray) -> np.ndarray:
        return _exp(predictors[0], self.most)

    def costs(self, values: np.ndarray, predictors: np.ndarray) -> np.ndarray:
        ratio, total = self.mean(predictors) / self.size, values + self.size
        if values.dtype.kind == "u":  # each count is then worked out once
            ways = self._ways(np.arange(values.max() + 1.0))[values]
        else:
            ways = self._ways(values)
        return total * np.log1p(ratio) - values * np.log(ratio) - ways

    def _ways(self, counts: np.ndarray) -> np.ndarray:
        gammaln = special.gammaln
        return gammaln(counts + self.size) - gammaln(self.size) - gammaln(counts + 1)

    def encoded(self, values: np.ndarray) -> np.ndarray:
        few = values.max() < len(values) and (values == np.abs(values).round()).all()
        return values.astype(np.uint32) if few else values

    def derivatives(self, values: np.ndarray, predictors: np.ndarray) -> Derivatives:
        mean = self.mean(predictors)[None]
        excess = 1 + mean / self.size
        return Derivatives((values - mean) / excess, mean / excess)

    def refitted(self, values: np.ndarray, predictors: np.ndarray) -> Self:
        from scipy.optimize import minimize_scalar

        mean = self.mean(predictors)
        if ((values - mean) ** 2 - values).sum() <= 0:  # the slope at a Poisson
            return replace(self, size=SIZES[1])
        counts, times = np.unique(values, return_counts=True)

        def cost(log_size: float) -> float:
            size = np.exp(log_size)
            ways = times @ (special.gammaln(counts + size) - special.gammaln(size))
            return (values + size) @ np.log1p(mean / size) + (times @ counts) * log_size - ways

        best = minimize_scalar(cost, bounds=np.log(SIZES), options={"xatol": 0.02})
        return replace(self, size=float(np.exp(best.x)))

    def _quantiles(self, predictors: np.ndarray, chances: np.ndarray) -> np.ndarray:
        from scipy.stats import nbinom

        return nbinom.ppf(chances, self.size, self._success(predictors))

    def _success(self, predictors: np.ndarray) -> np.ndarray:
        return (self.size / (self.size + self.mean(predictors))).clip(max=1 - 1e-15)

    def _chances(self, values: np.ndarray, predictors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        up_to = special.betainc(self.size, values + 1, self._success(predictors))
        return up_to - np.exp(-self.costs(values, predictors)), up_to


@stored("hurdle_gamma")
@dataclass(frozen=True, eq=False)
class HurdleGamma(ExponentialLaw):
    """The predictors are the log odds of any amount at all, and the log of its mean if so."""

    shape: float = 1.0
    most: float = LARGEST_LOG

    @property
    def width(self) -> int:
        return 2

    def _parts(self, predictors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return special.expit(predictors[0]), _exp(predictors[1], self.most)

    def mean(self, predictors: np.ndarray) -> np.ndarray:
        return np.multiply(*self._parts(predictors))

    def costs(self, values: np.ndarray, predictors: np.ndarray) -> np.ndarray:
        wet, amounts = values > 0, np.where(values > 0, values, 1.0)
        scaled = self.shape * amounts / _exp(predictors[1], self.most)
        gamma = scaled - self.shape * np.log(scaled) + np.log(amounts) + special.gammaln(self.shape)
        odds = predictors[0]  # `np.logaddexp` takes several times as long
        return odds.clip(0) + np.log1p(np.exp(-np.abs(odds))) + wet * (gamma - odds)

    def derivatives(self, values: np.ndarray, predictors: np.ndarray) -> Derivatives:
        (chance, mean), wet = self._parts(predictors), values > 0
        scores = wet - chance, wet * self.shape * (values / mean - 1)
        return Derivatives(np.array(scores), np.array([chance * (1 - chance), wet * self.shape]))

    def refitted(self, values: np.ndarray, predictors: np.ndarray) -> Self:
        """By a closed form that is within 1.5% of the best shape."""
        ratios = (values / self._parts(predictors)[1])[values > 0]
        spread = max((ratios - np.log(ratios) - 1).sum() / max(len(ratios), 1), 1e-4)
        shape = (3 - spread + np.sqrt((spread - 3) ** 2 + 24 * spread)) / (12 * spread)
        return replace(self, shape=float(shape))

    def _quantiles(self, predictors: np.ndarray, chances: np.ndarray) -> np.ndarray:
        chance, mean = self._parts(predictors)
        within = (1 - (1 - chances) / chance.clip(EDGE)).clip(0)
        return special.gammaincinv(self.shape, within) * mean / self.shape

    def _chances(self, values: np.ndarray, predictors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        chance, mean = self._parts(predictors)
        up_to = 1 - chance * special.gammaincc(self.shape, self.shape * values / mean)
        return up_to * (values > 0), up_to


@stored("von_mises")
@dataclass(frozen=True, eq=False)
class VonMises(ExponentialLaw):
    """The predictors are a vector that points at the mean angle, as long as the concentration."""

    ridge: ClassVar[float] = 1e-8  # a steady angle has weights in the thousands

    @property
    def width(self) -> int:
        return 2

    def mean(self, predictors: np.ndarray) -> np.ndarray:
        return np.arctan2(predictors[1], predictors[0]) % (2 * np.pi)

    def encoded(self, values: np.ndarray) -> np.ndarray:
        return values if np.iscomplexobj(values) else np.exp(1j * values)

    def costs(self, values: np.ndarray, predictors: np.ndarray) -> np.ndarray:
        length, points = np.sqrt((predictors**2).sum(axis=0)), self.encoded(values)
        along = predictors[0] * points.real + predictors[1] * points.imag
        return np.log(2 * np.pi) + log_scaled_i0(length) + length - along

    def derivatives(self, values: np.ndarray, predictors: np.ndarray) -> Derivatives:
        length, points = np.sqrt((predictors**2).sum(axis=0)).clip(1e-6), self.encoded(values)
        across, unit = resultant_over_length(length), predictors / length
        resultant = across * length
        shared = unit * np.sqrt((2 * across + resultant**2 - 1).clip(0, across))
        scores = np.array([points.real, points.imag]) - resultant * unit
        return Derivatives(scores, np.array([across, across]), shared)

    def _arc(self, predictors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`[point, ...]`: deviations from the mean, and the chance of a lesser one."""
        length = np.hypot(*predictors)
        half = np.minimum(ARC_WIDTH / np.sqrt(length.clip(1e-6)), np.pi)
        points = np.multiply.outer(np.linspace(-1, 1, ARC_POINTS), half)
        density = np.exp(length * (np.cos(points) - 1))
        totals = density.cumsum(axis=0) - (density + density[0]) / 2
        return points, totals / totals[-1]

    def _quantiles(self, predictors: np.ndarray, chances: np.ndarray) -> np.ndarray:
        points, totals = self._arc(predictors)
        return (self.mean(predictors) + _between(chances, totals, points)) % (2 * np.pi)

    def _chances(self, values: np.ndarray, predictors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        deviations = shorter_turn(values - self.mean(predictors))
        return (found := _between(deviations, *self._arc(predictors))), found


def _between(at: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """`np.interp` along the first axis, with a table for each point."""
    below = (x[1:-1] <= at).sum(axis=0)[None]
    x0, x1, y0, y1 = (np.take_along_axis(it, below + up, 0)[0] for it in (x, y) for up in (0, 1))
    return y0 + (y1 - y0) * ((at - x0) / (x1 - x0).clip(1e-300)).clip(0, 1)
