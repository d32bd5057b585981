"""A fitted equation as look-up tables, which are quick to evaluate and flat past their ends."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lagwise.core.tags import stored
from lagwise.nonlinear.fitted import Fitted
from lagwise.nonlinear.laws import Law
from lagwise.nonlinear.terms import Library, Term

# A judgement: a line runs on for this many of its cause's ranges, and a curve not at all. With
# every table bounded, no forecast can run away.
LINE_REACH = 10.0

# (variable, lag) -> its coded values
Lookup = Callable[[int, int], np.ndarray]


@stored("table")
@dataclass(frozen=True, eq=False)
class Table:
    """`y[predictor, point]` at the points `x` of a lagged value, and straight between them."""

    variable: int
    lag: int
    x: np.ndarray
    y: np.ndarray

    def __call__(self, lookup: Lookup) -> np.ndarray:
        values = lookup(self.variable, self.lag)
        if len(self.y) == 1:
            return np.interp(values, self.x, self.y[0])[None]
        return np.array([np.interp(values, self.x, it) for it in self.y])


@stored("tabled_equation")
@dataclass(frozen=True, eq=False)
class TabledEquation:
    """The predictors of `law` are the `intercept`, plus the `curves`, plus the `products`."""

    law: Law
    intercept: np.ndarray
    curves: tuple[Table, ...]
    products: tuple[tuple[Table, Table], ...]

    @property
    def parents(self) -> set[tuple[int, int]]:
        """Each as (variable, lag)."""
        tables = *self.curves, *(it for pair in self.products for it in pair)
        return {(it.variable, it.lag) for it in tables}

    def part(self, variable: int, lag: int) -> "TabledEquation":
        """The tables that one parent has a part in."""

        def has(*tables: Table) -> bool:
            return any((it.variable, it.lag) == (variable, lag) for it in tables)

        products = tuple(it for it in self.products if has(*it))
        return TabledEquation(
            self.law, 0 * self.intercept, tuple(filter(has, self.curves)), products
        )

    def predictors(self, lookup: Lookup, shape: tuple[int, ...]) -> np.ndarray:
        """`[predictor, *shape]`, where `lookup` gives values of that `shape`."""
        total = np.multiply.outer(self.intercept, np.ones(shape))
        for curve in self.curves:
            total += curve(lookup)
        for first, second in self.products:
            total += first(lookup) * second(lookup)
        return total


def _table(library: Library, parent: int, x: np.ndarray, y: np.ndarray) -> Table:
    return Table(int(library.variables[parent]), int(library.lags[parent]), x, y)


def points_of(library: Library, parent: int, terms: list[Term]) -> np.ndarray:
    """The values of `parent` between which these `terms` of it are straight."""
    cuts = np.array([it.cut for it in terms if it.form in ("step", "kink", "any")])
    return np.union1d(library.basis(parent).grid, [cuts, np.nextafter(cuts, np.inf)])


def tabulate(fit: Fitted, law: Law) -> TabledEquation:
    library, weights = fit.screen.library, fit.estimate.weights
    curves, products = [], []
    for parent in sorted(fit.losses):
        if not (terms := [it for it in fit.ordered if it.parents == (parent,)]):
            continue
        x = points_of(library, parent, terms)
        if terms == [Term((parent,))] and library.basis(parent).kind == "continuous":
            x = x[[0, -1]] + LINE_REACH * np.ptp(x) * np.array([-1, 1])
        y = np.sum([weights[fit.span(it)].T @ library.function(it, x) for it in terms], axis=0)
        if parent >= library.n_lagged:  # a baseline may go on rising, or be a new subject's
            beyond = LINE_REACH * np.ptp(x) * np.array([-1, 1])
            ends = y[:, [0, -1]] + np.polyfit(x, y.T, 1)[0][:, None] * beyond
            x, y = np.r_[x[0] + beyond[0], x, x[-1] + beyond[1]], np.c_[ends[:, 0], y, ends[:, 1]]
        curves.append(_table(library, parent, x, y))
    for term in fit.ordered:
        if term.form == "product":
            (first, second), grids = term.parents, [library.basis(it).grid for it in term.parents]
            left, right = map(library.function, map(library.simplest, term.parents), grids)
            blocks = weights[fit.span(term)].reshape(len(left), len(right), -1)
            products += [
                (
                    _table(library, first, grids[0], factor[None]),
                    _table(library, second, grids[1], block.T @ right),
                )
                for factor, block in zip(left, blocks, strict=True)
            ]
    return TabledEquation(law, weights[0], tuple(curves), tuple(products))
