"""The weights of one equation with given terms: least squares, or Fisher scoring under a law."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lagwise.nonlinear.additive import LEAST_NOISE
from lagwise.nonlinear.laws import Derivatives, ExponentialLaw
from lagwise.regression.sums import add_weighted, products, weighted_gram

ROUNDING = 1e-11  # of a column's sum of squares; added to it, so that copies do no harm
CANCELS = 1e5  # a sum may be this many times its error by chance, and still be exact enough
MOST_STEPS = 40  # a limit on cost
SETTLED = 0.01  # a judgement: a gain in twice the log-likelihood that no longer matters
# The information is kept past a step that gains so little a row, and so nearly as it foretold.
SMALL_STEP, AS_PROMISED = 5e-4, 0.05


@dataclass(frozen=True, eq=False)
class Estimate:
    """A fit of `values` to columns, of which the first is the intercept.

    Attributes
    ----------
    law
        None for least squares, whose noise has the given `variance`.
    weights
        `[column, predictor]`.
    covariance
        Of the flattened weights.
    deviance
        Minus twice the log-likelihood.
    """

    law: ExponentialLaw | None
    weights: np.ndarray
    covariance: np.ndarray
    deviance: float
    variance: float = 1.0

    def costs(self, values: np.ndarray, predictors: np.ndarray) -> np.ndarray:
        if self.law is not None:
            return self.law.costs(values, predictors)
        return ((values - predictors[0]) ** 2 / self.variance + np.log(self.variance)) / 2

    def derivatives(self, values: np.ndarray, predictors: np.ndarray) -> Derivatives:
        if self.law is not None:
            return self.law.derivatives(values, predictors)
        return Derivatives(
            (values - predictors) / self.variance, np.full((1, 1), 1 / self.variance)
        )


def inverse_of(gram: np.ndarray, ridge: float = 0.0) -> np.ndarray:
    return np.linalg.inv(gram + np.diag(ROUNDING * (gram.diagonal() + 1) + ridge))


def cancels(weights: np.ndarray, gram: np.ndarray, variance: float) -> bool:
    """Whether the residuals are too small beside their terms to be known from sums of products."""
    return bool((np.abs(weights) @ np.sqrt(gram.diagonal())) ** 2 > CANCELS**2 * variance)


def least_squares(
    gram: np.ndarray,
    moment: np.ndarray,
    values: np.ndarray,
    predict: Callable[[np.ndarray], np.ndarray],
    weight: float = 1.0,
) -> Estimate:
    """From the columns' products with each other and with `values`. A row counts `weight` times.

    `predict` turns weights into predictors. Only an all but exact fit needs that pass.
    """
    inverse, n_rows = inverse_of(gram), len(values)
    weights = inverse @ moment
    variance = (values @ values - weights @ (2 * moment - gram @ weights)) / n_rows
    if cancels(weights, gram, variance):
        variance = np.mean((values - predict(weights[:, None])[0]) ** 2)
    variance += LEAST_NOISE**2
    deviance = weight * n_rows * (np.log(2 * np.pi * variance) + 1)
    return Estimate(None, weights[:, None], inverse * variance / weight, deviance, variance)


def _weighted_gram(columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Rows of no weight are left out if they are most, as for an amount that is mostly zero."""
    if 2 * np.count_nonzero(weights) < len(weights):
        columns, weights = columns.compress(weights != 0, axis=1), weights[weights != 0]
    return weighted_gram(columns, weights)


def _information(columns: np.ndarray, found: Derivatives) -> np.ndarray:
    count, width, shared = len(columns), len(found.scores), found.shared
    blocks = np.zeros((count, width, count, width))
    if shared is not None and width > 2:
        spread = (columns[:, None] * shared).reshape(count * width, -1)
        blocks, shared = -(spread @ spread.T).reshape(blocks.shape), None
    for place, weights in enumerate(found.weights):
        own = weights if shared is None else weights - shared[place] ** 2
        blocks[:, place, :, place] += _weighted_gram(columns, own)
    if shared is not None and width == 2:
        blocks[:, 0, :, 1] = blocks[:, 1, :, 0] = _weighted_gram(columns, -shared[0] * shared[1])
    return blocks.reshape(count * width, -1)


def maximum_likelihood(
    columns: np.ndarray,
    values: np.ndarray,
    law: ExponentialLaw,
    start: np.ndarray | None = None,
    weight: float = 1.0,
) -> Estimate:
    """Fisher scoring from the weights `start`, in turn with the law's dispersion."""
    columns, values = np.ascontiguousarray(columns), law.encoded(values)

    def predict(weights: np.ndarray) -> np.ndarray:
        return add_weighted(np.zeros((law.width, len(values))), weights, columns)

    def cost_of(weights: np.ndarray, predictors: np.ndarray) -> float:
        total = weight * law.costs(values, predictors).sum()
        return float(2 * total + law.ridge * (weights**2).sum())

    weights = np.zeros((len(columns), law.width)) if start is None else start
    predictors = predict(weights)
    cost, dispersed, stale = cost_of(weights, predictors), False, True
    for _ in range(MOST_STEPS):
        found = law.derivatives(values, predictors)
        gradient = (weight * products(columns, found.scores) - law.ridge * weights).ravel()
        if stale:
            covariance = inverse_of(weight * _information(columns, found), law.ridge)
        step, before = (covariance @ gradient).reshape(weights.shape), cost
        promise = step.ravel() @ gradient
        while step.ravel() @ gradient > SETTLED / 10:
            moved = predict(weights + step)
            if (reached := cost_of(weights + step, moved)) < cost:
                weights, predictors, cost = weights + step, moved, reached
                break
            step /= 3
        surprise = abs(before - cost - promise)
        stale = surprise > AS_PROMISED * promise or promise > SMALL_STEP * weight * len(values)
        if before - cost > SETTLED:
            continue
        if (refitted := law.refitted(values, predictors)) is law:
            break
        law, stale = refitted, True
        cost = cost_of(weights, predictors)
        if dispersed or abs(before - cost) < 1:
            break
        dispersed = True
    return Estimate(law, weights, covariance, cost)
