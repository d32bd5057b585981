"""The terms that an equation may have, and their columns on the rows of a `Design`."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple

import numpy as np

from lagwise.core.settings import Kind
from lagwise.nonlinear.basis import MOST_FUNCTIONS, Basis
from lagwise.regression.design import Design
from lagwise.regression.sums import products

Form = Literal["basis", "step", "kink", "log", "any", "product"]
# Limits on cost.
MOST_CACHED_CELLS = 20_000_000
MOST_CACHED_PAIRS = 50_000
MOST_FACTOR_LEVELS = 6  # of a category that takes part in a product


class Term(NamedTuple):
    """A function of one parent, or the product of two. A parent is a lagged value, by its column.

    `size` is the number of its columns: for "basis", the first so many functions.
    """

    parents: tuple[int, ...]
    form: Form = "basis"
    size: int = 1
    cut: float = 0.0


Terms = frozenset[Term]


def parents_of(terms: Iterable[Term]) -> set[int]:
    return {parent for term in terms for parent in term.parents}


def _kept(
    of_term: Callable[[Term | None], np.ndarray], cells: int
) -> Callable[[Term | None], np.ndarray]:
    """With its latest results, which have so many `cells` for each of a term's few columns."""
    return lru_cache(max(MOST_CACHED_CELLS // (4 * cells), 16))(of_term)


class Library:
    """All the terms on one design. Its further `terms` are known series, which may be parents too.

    Attributes
    ----------
    variables, lags
        Those of each parent. The design's lagged columns come first, in their order.
    """

    def __init__(self, design: Design, kinds: Sequence[Kind], most: int = MOST_FUNCTIONS) -> None:
        self.design, self.rows = design, design.rows
        self.series = np.ascontiguousarray(np.hstack([design.values, *design.terms]).T)
        known = np.arange(design.size, len(self.series))
        self.n_lagged = design.lag_table.size
        self.variables = np.r_[
            np.arange(self.n_lagged) % design.size, np.tile(known, design.order + 1)
        ]
        self.lags = np.r_[design.lag_table.ravel(), np.arange(design.order + 1).repeat(len(known))]
        all_kinds = list(kinds)
        all_kinds += ["continuous"] * len(known)
        self.bases = [
            Basis.of(kind, it, most) for kind, it in zip(all_kinds, self.series, strict=True)
        ]
        self.width = max(it.width for it in self.bases)
        self._functions = np.zeros((len(self.series), self.width, len(design.values)), np.float32)
        self._first = np.array([it.sizes[0] for it in self.bases])[self.variables]
        for functions, basis, values in zip(self._functions, self.bases, self.series, strict=True):
            functions[: basis.width] = basis(values)
        self._distinct_lags, self._lag_places = np.unique(self.lags, return_inverse=True)
        self.columns_of = _kept(self._columns_of, len(self.rows))
        self.products_with = _kept(self._products_with, len(self.lags) * self.width)
        self.between = lru_cache(MOST_CACHED_PAIRS)(self._between)

    def basis(self, parent: int) -> Basis:
        return self.bases[self.variables[parent]]

    def values(self, parent: int) -> np.ndarray:
        return self.series[self.variables[parent], self.rows - self.lags[parent]]

    def function_at(self, place: int) -> np.ndarray:
        """steps x variables: the function of each at this `place` in its basis, or its last."""
        places = [min(place, it.width - 1) for it in self.bases[: self.design.size]]
        return self._functions[range(len(places)), places].T.astype(float)

    def simplest(self, parent: int) -> Term:
        """A line, or the first harmonic of an angle, or the levels of a category."""
        return Term((parent,), size=int(self._first[parent]))

    def product(self, first: int, second: int) -> Term:
        size = int(self._first[first] * self._first[second])
        return Term((min(first, second), max(first, second)), "product", size)

    def function(self, term: Term, values: np.ndarray) -> np.ndarray:
        """`[column, value]`, of a term with one parent."""
        if term.form == "basis":
            return self.basis(term.parents[0])(values)[: term.size]
        if term.form in ("step", "any"):
            return (values > term.cut)[None] * 1.0
        return (np.log1p(values) if term.form == "log" else (values - term.cut).clip(0))[None]

    def _columns_of(self, term: Term | None) -> np.ndarray:
        """`[column, row]`. None is the intercept."""
        if term is None:
            return np.ones((1, len(self.rows)))
        parent = term.parents[0]
        if term.form == "product":
            first, second = (self.columns_of(self.simplest(it)) for it in term.parents)
            return (first[:, None] * second).reshape(term.size, -1)
        if term.form != "basis":
            return self.function(term, self.values(parent))
        functions = self._functions[self.variables[parent], : term.size]
        return functions.take(self.rows - self.lags[parent], axis=1).astype(float)

    def columns(self, terms: Iterable[Term]) -> np.ndarray:
        """An intercept, and the columns of each term."""
        return np.concatenate([self.columns_of(it) for it in (None, *terms)])

    def _between(self, first: Term | None, second: Term | None) -> np.ndarray:
        """The sums of the products of their columns."""
        return self.columns_of(first) @ self.columns_of(second).T

    def correlate(self, signals: np.ndarray) -> np.ndarray:
        """`[signal, parent, function]`: the sum of their products over the rows."""
        n_variables, width, n_steps = self._functions.shape
        spread = np.zeros((len(signals), n_steps + self._distinct_lags[-1]), np.float32)
        spread[:, self.rows] = signals
        shifted = np.concatenate([spread[:, lag : lag + n_steps] for lag in self._distinct_lags])
        sums = products(self._functions.reshape(-1, n_steps), shifted)
        sums = sums.reshape(n_variables, width, -1, len(signals))
        return np.ascontiguousarray(sums[self.variables, :, self._lag_places].transpose(2, 0, 1))

    def _products_with(self, term: Term | None) -> np.ndarray:
        """`correlate` of a term's columns. A curve takes all but the last from a simpler one."""
        columns = self.columns_of(term)
        if term is None or term.form != "basis" or term.size == 1:
            return self.correlate(columns)
        simpler = self.products_with(term._replace(size=term.size - 1))
        return np.concatenate([simpler, self.correlate(columns[-1:])])

    @cached_property
    def own_products(self) -> np.ndarray:
        """`[parent, function, function]`."""
        own = np.empty((len(self.lags), self.width, self.width))
        for lag in self._distinct_lags:
            parents = np.flatnonzero(self.lags == lag)
            functions = self._functions[self.variables[parents]].take(self.rows - lag, axis=2)
            own[parents] = functions @ functions.transpose(0, 2, 1)
        return own

    @cached_property
    def factors(self) -> tuple[np.ndarray, np.ndarray]:
        """The columns from which products are made, shortest lag first, and the parent of each."""
        lagged_known = (np.arange(len(self.lags)) >= self.n_lagged) & (self.lags > 0)
        usable = np.flatnonzero((self._first < MOST_FACTOR_LEVELS) & ~lagged_known)
        usable = usable[np.argsort(np.abs(self.lags[usable] - 0.9), kind="stable")]
        owners = usable.repeat(self._first[usable])
        places = np.arange(len(owners)) - (
            self._first[usable].cumsum() - self._first[usable]
        ).repeat(self._first[usable])
        columns = np.empty((len(owners), len(self.rows)), np.float32)
        for column, parent, place in zip(columns, owners, places, strict=True):
            column[:] = self._functions[
                self.variables[parent], place, self.rows - self.lags[parent]
            ]
        return columns, owners
