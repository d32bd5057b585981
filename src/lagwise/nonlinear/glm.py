"""The weights of one equation with given terms: least squares, or Fisher scoring under a law."""

from dataclasses import dataclass

import numpy as np

from lagwise.nonlinear.additive import LEAST_NOISE
from lagwise.nonlinear.laws import Derivatives, ExponentialLaw

ROUNDING = 1e-11  # of a column's sum of squares; added to it, so that copies do no harm
MOST_STEPS = 40  # a limit on cost
SETTLED = 0.01  # a judgement: a gain in twice the log-likelihood that no longer matters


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


def inverse_of(products: np.ndarray, ridge: float = 0.0) -> np.ndarray:
    return np.linalg.inv(products + np.diag(ROUNDING * (products.diagonal() + 1) + ridge))


def least_squares(columns: np.ndarray, values: np.ndarray, weight: float = 1.0) -> Estimate:
    """`columns` is `[column, row]`, and each row counts `weight` times."""
    inverse = inverse_of(columns @ columns.T)
    weights = inverse @ (columns @ values)
    left = values - weights @ columns
    variance = left @ left / len(left) + LEAST_NOISE**2
    deviance = weight * len(left) * (np.log(2 * np.pi * variance) + 1)
    return Estimate(None, weights[:, None], inverse * variance / weight, deviance, variance)


def _information(columns: np.ndarray, found: Derivatives) -> np.ndarray:
    count, width = len(columns), len(found.scores)
    blocks = np.zeros((count, width, count, width))
    for place, weights in enumerate(found.weights):
        rows = slice(None) if weights.all() else np.flatnonzero(weights)  # as dry days have none
        scaled = columns[:, rows] * np.sqrt(weights[rows])
        blocks[:, place, :, place] = scaled @ scaled.T
    information = blocks.reshape(count * width, -1)
    if found.shared is not None:
        spread = (columns[:, None] * found.shared).reshape(count * width, -1)
        information -= spread @ spread.T
    return information


def maximum_likelihood(
    columns: np.ndarray,
    values: np.ndarray,
    law: ExponentialLaw,
    start: np.ndarray | None = None,
    weight: float = 1.0,
) -> Estimate:
    """Fisher scoring from the weights `start`, in turn with the law's dispersion."""

    def cost_of(weights: np.ndarray) -> float:
        total = weight * law.costs(values, weights.T @ columns).sum()
        return float(2 * total + law.ridge * (weights**2).sum())

    weights = np.zeros((len(columns), law.width)) if start is None else start
    cost, dispersed = cost_of(weights), False
    for _ in range(MOST_STEPS):
        found = law.derivatives(values, weights.T @ columns)
        gradient = (weight * columns @ found.scores.T - law.ridge * weights).ravel()
        covariance = inverse_of(weight * _information(columns, found), law.ridge)
        step, before = (covariance @ gradient).reshape(weights.shape), cost
        while step.ravel() @ gradient > SETTLED / 10:
            if (reached := cost_of(weights + step)) < cost:
                weights, cost = weights + step, reached
                break
            step /= 3
        if before - cost > SETTLED:
            continue
        if (refitted := law.refitted(values, weights.T @ columns)) is law:
            break
        law = refitted
        cost = cost_of(weights)
        if dispersed or abs(before - cost) < 1:
            break
        dispersed = True
    return Estimate(law, weights, covariance, cost)
