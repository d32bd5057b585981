"""One equation fitted with one set of terms, and what each smaller or larger set would gain."""

from collections.abc import Callable, Collection
from functools import cache, cached_property
from math import log1p
from typing import NamedTuple

import numpy as np
from numba import njit

from lagwise.nonlinear.glm import cancels, inverse_of, least_squares, maximum_likelihood
from lagwise.nonlinear.laws import ExponentialLaw
from lagwise.nonlinear.screening import Screen, white, whitening
from lagwise.nonlinear.terms import Library, Term, Terms, parents_of
from lagwise.regression.sums import add_weighted


class Cut(NamedTuple):
    """The `loss` from replacing the `old` terms by the `new`, which leaves parents `unused`."""

    loss: float
    old: tuple[Term, ...]
    new: tuple[Term, ...]
    unused: tuple[int, ...]


class _Target:
    """The products of one variable's `values` with terms, which all its fits share."""

    def __init__(self, library: Library, values: np.ndarray) -> None:
        self.moment = cache(lambda term: library.columns_of(term) @ values)
        self.links = cache(lambda: library.correlate(values[None]).reshape(1, -1))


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
        library = screen.library
        weight, same = library.design.weight, near is not None and near.values is values
        self._target: _Target = near._target if near and same else _Target(library, values)
        earlier = self._columns_in(near)
        self.gram: np.ndarray = self._gram_from(near, earlier)
        if law is None:
            moment = np.concatenate([self._target.moment(it) for it in (None, *self.ordered)])
            self.estimate = least_squares(self.gram, moment, values, self._predict, weight)
        else:
            start = None if near is None else self._start_from(near, earlier)
            law = near.estimate.law if near and near.estimate.law else law
            self.estimate = maximum_likelihood(self.columns, values, law, start, weight)
        self._function_gains: np.ndarray | None = None
        self.deviance, self.width = self.estimate.deviance, self.estimate.weights.shape[1]
        self._shortlists: dict[bytes, list[Term]] = {}
        self._gains: dict[Term, float] = {}

    def _columns_in(self, near: "Fitted | None") -> np.ndarray:
        """The place of each column in `near`, or -1 if that lacks its term."""
        earlier = [0]
        for term in self.ordered:
            earlier += near.span(term) if near and term in near.places else [-1] * term.size
        return np.array(earlier)

    def _products(self, term: Term | None) -> np.ndarray:
        """Of its columns with those of this fit."""
        between = self.screen.library.between
        return np.concatenate([between(term, it) for it in (None, *self.ordered)], axis=1)

    def _gram_from(self, near: "Fitted | None", earlier: np.ndarray) -> np.ndarray:
        if near is None:
            return np.concatenate([self._products(it) for it in (None, *self.ordered)])
        gram = near.gram[earlier[:, None], earlier]
        for term in sorted(self.terms - near.terms):
            gram[self.span(term)] = found = self._products(term)
            gram[:, self.span(term)] = found.T
        return gram

    def _start_from(self, near: "Fitted", earlier: np.ndarray) -> np.ndarray:
        """The weights that come closest to the predictors of the other fit."""
        cross = near.gram[earlier]
        for term in self.terms - near.terms:
            cross[self.span(term)] = near._products(term)
        return inverse_of(self.gram, 1e-6) @ (cross @ near.estimate.weights)

    def _predict(self, weights: np.ndarray) -> np.ndarray:
        total = np.repeat(weights[:1].T, len(self.values), axis=1)
        for term, first in self.places.items():
            add_weighted(total, weights[first:], self.screen.library.columns_of(term))
        return total

    @property
    def columns(self) -> np.ndarray:
        return self.screen.library.columns(self.ordered)

    @property
    def predictors(self) -> np.ndarray:
        return self._rows("predictors", lambda: self._predict(self.estimate.weights))

    @property
    def scores(self) -> np.ndarray:
        return self._rows(
            "scores", lambda: self.estimate.derivatives(self.values, self.predictors).scores
        )

    def _rows(self, name: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
        """Fits are many, so only the latest keep what is large."""
        kept = self.screen.recent(self)
        if name not in kept:
            kept[name] = compute()
        return kept[name]

    def span(self, term: Term) -> range:
        return range(self.places[term], self.places[term] + term.size)

    @property
    def gains(self) -> np.ndarray:
        """`[parent, n - 1]`: what its first n functions would add."""
        if (
            self._function_gains is None
        ):  # not `cached_property`, which lets in one thread at a time
            library = self.screen.library
            shared = self._shared(library.products_with)
            links = self._links(shared, self._target.links, library.correlate)
            shape = *library.own_products.shape[:2], -1
            orthonormal = (shared.T @ self._unmixing.T).reshape(shape)
            self._function_gains = self.screen.functions(orthonormal, links.T.copy().reshape(shape))
        return self._function_gains

    @property
    def _unmixing(self) -> np.ndarray:
        return self._rows("unmixing", lambda: whitening(self.gram))

    def _shared(self, products_with: Callable[[Term | None], np.ndarray]) -> np.ndarray:
        """`[column, candidate]`."""
        parts = [products_with(it) for it in (None, *self.ordered)]
        return np.concatenate(parts).reshape(self.n_columns, -1)

    def _links(
        self,
        shared: np.ndarray,
        of_values: Callable[[], np.ndarray],
        correlate: Callable[[np.ndarray], np.ndarray],
    ) -> np.ndarray:
        """`correlate` of the white scores, given that of the columns, which is `shared`.

        A residual is a weighted sum, so it needs no pass over the rows unless too much cancels.
        """
        estimate = self.estimate
        if estimate.law or cancels(estimate.weights[:, 0], self.gram, estimate.variance):
            return correlate(white(self.scores)).reshape(self.width, -1)
        links = of_values() - estimate.weights.T @ shared
        return links / np.sqrt(len(self.values) * estimate.variance)

    def _merits(self) -> np.ndarray:
        return self._rows("merits", lambda: self.screen.merits(self.ordered, self.scores))

    def shortlist(self, allowed: np.ndarray) -> list[Term]:
        """The products of `allowed` parents that are worth a test."""
        if (key := allowed.tobytes()) not in self._shortlists:
            self._shortlists[key] = self.screen.shortlist(self.ordered, self._merits, allowed)
        return self._shortlists[key]

    def gains_of(self, terms: list[Term]) -> list[tuple[Term, float]]:
        """What each of `terms` would add."""
        if any(it not in self._gains for it in terms):
            offer = self.screen.offer(tuple(terms))
            shared = self._shared(offer.products_with)
            links = self._links(shared, lambda: offer.correlate(self.values[None]), offer.correlate)
            gains = self.screen.gains(offer, self._unmixing @ shared, links)
            self._gains |= zip(terms, gains, strict=True)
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
