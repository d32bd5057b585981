"""One equation fitted with one set of terms, and what each smaller or larger set would gain."""

from collections.abc import Collection
from functools import cached_property
from math import log1p
from typing import NamedTuple

import numpy as np
from numba import njit

from lagwise.nonlinear.glm import inverse_of, least_squares, maximum_likelihood
from lagwise.nonlinear.laws import ExponentialLaw
from lagwise.nonlinear.screening import Screen
from lagwise.nonlinear.terms import Term, Terms, parents_of


class Cut(NamedTuple):
    """The `loss` from replacing the `old` terms by the `new`, which leaves parents `unused`."""

    loss: float
    old: tuple[Term, ...]
    new: tuple[Term, ...]
    unused: tuple[int, ...]


class Fitted:
    """`values` under `law`, or by least squares if there is none, begun from the fit `near`.

    Attributes
    ----------
    places
        The first column of each term. Column 0 is the intercept.
    """

    def __init__(
        self,
        screen: Screen,
        values: np.ndarray,
        law: ExponentialLaw | None,
        terms: Terms,
        near: "Fitted | None" = None,
    ) -> None:
        self.screen, self.values, self.terms, self.ordered = screen, values, terms, sorted(terms)
        firsts = np.cumsum([1] + [it.size for it in self.ordered]).tolist()
        self.places, self.n_columns = dict(zip(self.ordered, firsts, strict=False)), firsts[-1]
        columns, weight = screen.library.columns(self.ordered), screen.library.design.weight
        if law is None:
            self.estimate = least_squares(columns, values, weight)
        else:
            start = None if near is None else least_squares_start(columns, near.predictors)
            law = near.estimate.law if near and near.estimate.law else law
            self.estimate = maximum_likelihood(columns, values, law, start, weight)
        self.deviance, self.width = self.estimate.deviance, self.estimate.weights.shape[1]
        self._shortlists: dict[bytes, list[Term]] = {}
        self._gains: dict[Term, float] = {}

    @property
    def predictors(self) -> np.ndarray:
        return self.estimate.weights.T @ self.screen.library.columns(self.ordered)

    @property
    def scores(self) -> np.ndarray:
        return self.estimate.derivatives(self.values, self.predictors).scores

    def span(self, term: Term) -> range:
        return range(self.places[term], self.places[term] + term.size)

    @cached_property
    def gains(self) -> np.ndarray:
        """`[parent, n - 1]`: what its first n functions would add."""
        return self.screen.functions(self.ordered, self.scores)

    def shortlist(self, allowed: np.ndarray) -> list[Term]:
        """The products of `allowed` parents that are worth a test."""
        if (key := allowed.tobytes()) not in self._shortlists:
            self._shortlists[key] = self.screen.shortlist(self.ordered, self.scores, allowed)
        return self._shortlists[key]

    def gains_of(self, terms: list[Term]) -> list[tuple[Term, float]]:
        """What each of `terms` would add."""
        if new := [it for it in terms if it not in self._gains]:
            self._gains |= zip(new, self.screen.gains(new, self.ordered, self.scores), strict=True)
        return [(it, self._gains[it]) for it in terms]

    def _losses(self, columns: list[int]) -> list[float]:
        """Wald's estimate of the loss without the first n of `columns`; exact for least squares."""
        estimate, n_rows = self.estimate, self.screen.n_rows
        wald = _wald(estimate.weights, estimate.covariance, np.array(columns)).tolist()
        return wald if estimate.law else [n_rows * log1p(it / n_rows) for it in wald]

    def loss_of(self, terms: list[Term]) -> float:
        return self._losses([column for it in terms for column in self.span(it)])[-1]

    @cached_property
    def _uses(self) -> dict[int, list[Term]]:
        uses: dict[int, list[Term]] = {}
        for term in self.ordered:
            for parent in term.parents:
                uses.setdefault(parent, []).append(term)
        return uses

    @cached_property
    def losses(self) -> dict[int, float]:
        """Without each parent."""
        return {parent: self.loss_of(terms) for parent, terms in self._uses.items()}

    def loss_with_lines_for(self, terms: Collection[Term]) -> float:
        """By a refit in which the simplest term of each of their parents replaces these `terms`."""
        simplest = map(self.screen.library.simplest, parents_of(terms))
        straight = self.terms.difference(terms).union(simplest)
        if straight == self.terms:
            return 0.0
        return (
            Fitted(self.screen, self.values, self.estimate.law, straight, self).deviance
            - self.deviance
        )

    def without(self, parent: int) -> Terms:
        return frozenset(it for it in self.terms if parent not in it.parents)

    @cached_property
    def cuts(self) -> list[Cut]:
        """Without a parent, without a term, or with a simpler curve."""
        uses, library = self._uses, self.screen.library
        losses = {tuple(uses[parent]): loss for parent, loss in self.losses.items()}
        found = []
        for term in self.ordered:
            if term.size > 1 or (term,) not in losses:
                *partial, losses[term,] = self._losses(list(self.span(term))[::-1])
                sizes = library.basis(term.parents[0]).sizes * (term.form == "basis")
                found += [
                    Cut(partial[-size], (term,), (Term(term.parents, size=size),), ())
                    for size in sizes
                    if size < term.size
                ]
        for terms, loss in losses.items():
            freed = (it for it in parents_of(terms) if set(uses[it]) <= set(terms))
            found.append(Cut(loss, terms, (), tuple(freed)))
        return found


@njit(cache=True, nogil=True, error_model="numpy")
def _wald(weights: np.ndarray, covariance: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The statistic that the weights of the first n `columns` are zero, by Gaussian elimination."""
    width = weights.shape[1]
    count = width * len(columns)
    entries, block, left = np.empty(count, np.intp), np.empty((count, count)), np.empty(count)
    for a in range(count):
        entries[a] = width * columns[a // width] + a % width
        left[a] = weights[columns[a // width], a % width]
        for b in range(a + 1):
            block[a, b] = covariance[entries[a], entries[b]]
    totals, total = np.empty(len(columns)), 0.0
    for a in range(count):
        if block[a, a] > 0:
            total += left[a] ** 2 / block[a, a]
            for b in range(a + 1, count):
                factor = block[b, a] / block[a, a]
                left[b] -= factor * left[a]
                for c in range(a + 1, b + 1):
                    block[b, c] -= factor * block[c, a]
        totals[a // width] = total
    return totals


def least_squares_start(columns: np.ndarray, predictors: np.ndarray) -> np.ndarray:
    """The weights that come closest to the `predictors` of another fit."""
    return inverse_of(columns @ columns.T, 1e-6) @ (columns @ predictors.T)
