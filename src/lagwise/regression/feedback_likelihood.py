"""The likelihood of a structural VAR whose lag 0 may have cycles.

A row adds log |det(I - B_0)| to the log densities of its residuals. That is zero without a cycle.
With one it ties the equations together, so they are fitted together, and not by least squares.
"""

from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np

from lagwise.core.graphs import on_cycles
from lagwise.regression.density import CONTRAST_PENALTY, fit_noise
from lagwise.regression.design import Design
from lagwise.regression.fit import LinearFit
from lagwise.regression.moments import by_lag
from lagwise.regression.selection import Selection, select_terms

MOST_STEPS, MOST_HALVINGS = 20, 4  # limits on cost
# Judgements.
SETTLED = 0.2  # a gain in twice the log-likelihood that no longer matters
LEAST_INFORMATION = 1.0  # in any direction, so that a step stays finite where nothing fixes it


def log_determinant(now: np.ndarray) -> float:
    """What each row adds to the log-likelihood, given the lag-0 weights `now`."""
    return float(np.linalg.slogdet(np.eye(len(now)) - now)[1])


def dies_away(now: np.ndarray) -> bool:
    """Whether a push that goes round and round the lag-0 weights `now` adds up to a finite sum."""
    looped = on_cycles(now)
    return bool(np.abs(np.linalg.eigvals(now[looped[:, None], looped])).max(initial=0) < 1)


def profiled(
    covariance: np.ndarray, filters: np.ndarray, rows: np.ndarray, columns: np.ndarray
) -> np.ndarray:
    """The Gaussian information of a row, between terms of one equation whose variance is unknown.

    Each term is one of the `columns` in the equation whose residual is that of `filters[rows]`.
    """
    shared = filters @ covariance
    own, variances = shared[rows, columns], (shared * filters).sum(axis=1)[rows, None]
    return (covariance[columns[:, None], columns] - np.outer(own, own) / variances) / variances


def at_least(information: np.ndarray, least: float) -> np.ndarray:
    """With no eigenvalue below `least`."""
    sizes, axes = np.linalg.eigh(information)
    return axes * sizes.clip(least) @ axes.T


class Simultaneous:
    """The equations of the `members` at `weights[effect, column]`. The other equations stay put.

    Masks and penalties are `[member, column]`.

    Attributes
    ----------
    deviance
        Minus twice the part of the log-likelihood that the members decide, with the penalty of
        their densities.
    """

    def __init__(self, design: Design, weights: np.ndarray, members: np.ndarray) -> None:
        self.design, self.weights, self.members = design, weights, members
        self.filters = np.eye(*weights.shape)[members] - weights[members]
        self.residuals = design.filtered(self.filters, self.filters @ design.moments.means)
        self.noise = fit_noise(self.residuals, weight=design.weight)
        totals, self._scores = self.noise.evaluate(self.residuals)
        total = totals.sum() * design.weight + design.n_rows * log_determinant(self.now)
        self.deviance = float(CONTRAST_PENALTY * self.noise.n_parameters - 2 * total)

    @property
    def now(self) -> np.ndarray:
        return self.weights[:, : self.design.size]

    @property
    def kept(self) -> np.ndarray:
        return self.weights[self.members] != 0

    def cost(self, penalties: np.ndarray) -> float:
        return self.deviance + penalties[self.kept].clip(0).sum()

    @cached_property
    def _paths(self) -> np.ndarray:
        """`[member, column]`: the total effect of each member's noise on each column."""
        size, paths = self.design.size, np.zeros(self.filters.shape)
        paths[:, :size] = np.linalg.solve(np.eye(size) - self.now, np.eye(size)[:, self.members]).T
        return paths

    def gradient(self) -> np.ndarray:
        """Of the log-likelihood, with the scale of each density at its best."""
        design = self.design
        gradient = design.correlate(self._scores) * design.weight - design.n_rows * self._paths
        shared = self.filters @ design.moments.covariance
        stretch = (gradient * self.filters).sum(axis=1) / (shared * self.filters).sum(axis=1)
        return gradient - stretch[:, None] * shared

    def information(self, terms: np.ndarray) -> np.ndarray:
        """Fisher's, among the `terms`."""
        rows, columns = np.nonzero(terms)
        sharpness = (self.noise.information * self.noise.deviation**2).clip(1)[rows]
        within = sharpness * profiled(self.design.moments.covariance, self.filters, rows, columns)
        paths = self._paths[rows[:, None], columns]
        information = np.where(rows[:, None] == rows, within, paths * paths.T)
        return at_least(self.design.n_rows * information, LEAST_INFORMATION)

    def select(self, penalties: np.ndarray) -> Selection:
        """The best terms of the quadratic model around this point, among those below `inf`."""
        terms = penalties < np.inf
        information, now = self.information(terms), self.weights[self.members][terms]
        moment = information @ now + self.gradient()[terms]
        return select_terms(information, moment, penalties[terms], start=now != 0)

    def _towards(self, choice: np.ndarray, penalties: np.ndarray) -> Self:
        """The first of ever shorter steps to the best terms by `choice` that lowers the cost."""
        target = np.zeros(choice.shape)
        target[choice < np.inf] = self.select(choice).weights
        for halving in range(MOST_HALVINGS):
            weights = self.weights.copy()
            weights[self.members] = target + (1 - 0.5**halving) * (weights[self.members] - target)
            trial = type(self)(self.design, weights, self.members)
            if trial.cost(penalties) < self.cost(penalties):
                return trial
        return self

    def climb(self, penalties: np.ndarray) -> Self:
        """Fisher scoring, in which each step also chooses the terms, as `select_terms` does."""
        point = self
        for _ in range(MOST_STEPS if (penalties < np.inf).any() else 0):
            moved = point._towards(penalties, penalties)
            if moved is point and point.kept.any():  # too far out to choose terms
                moved = point._towards(np.where(point.kept, -np.inf, np.inf), penalties)
            gain, point = point.cost(penalties) - moved.cost(penalties), moved
            if gain < SETTLED:
                break
        return point


def with_weights(fit: LinearFit, design: Design, weights: np.ndarray) -> LinearFit:
    """`fit` at other `weights[effect, column]`, with the densities and likelihood that follow."""
    matrices = by_lag(weights, design.size)
    intercept = design.moments.intercept(matrices)
    residuals = design.residuals(matrices, intercept)
    noise = fit_noise(residuals, weight=design.weight)
    total = noise.evaluate(residuals)[0].sum() * design.weight
    return replace(
        fit,
        matrices=matrices,
        intercept=intercept,
        noise=noise,
        log_likelihood=float(total + design.n_rows * log_determinant(matrices[0])),
        n_parameters=int(np.count_nonzero(weights)),
    )
