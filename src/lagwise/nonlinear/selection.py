"""Choosing one equation's terms: add, drop and reshape them while the penalised deviance falls.

A parent pays the penalty that the graph search gives its edge, which buys it a line. All else
that the equation does with it pays for its further weights.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from lagwise.nonlinear.fitted import Cut, Fitted
from lagwise.nonlinear.laws import ExponentialLaw
from lagwise.nonlinear.screening import Screen
from lagwise.nonlinear.terms import Term, Terms, parents_of
from lagwise.regression.selection import Selection

# In twice the log-likelihood. With them, chance gives a line another form about once in 500.
A_WEIGHT = 3.0  # each past a term's first
A_FORM = 7.0  # the choice of a curve, a threshold or a product
LEAST_SHARE = 0.004  # of the noise, that a form must save: in a long record any misfit shows
PROMISE = 0.6  # a judgement: the share of its penalty that a term's test must show to get a fit
IMPROVEMENT = 1e-3  # a smaller gain is rounding error
ROWS_A_COLUMN = 5  # a judgement: with fewer, an equation fits its noise
# Limits on cost.
MOST_TRIALS = 3  # of each sort of move, before it is given up
MOST_TERMS = 24
CROWDED = 12  # terms, past which an equation is not worth a second search


@dataclass(frozen=True, eq=False)
class Chosen(Selection):
    """The lagged values that `fit` uses, and its `penalty`. Weights are 1 for those, or else 0."""

    fit: Fitted
    penalty: float


class TermSearch:
    """The search for the equation of `values`. It keeps every fit, as the graph search revisits."""

    def __init__(self, screen: Screen, values: np.ndarray, law: ExponentialLaw | None) -> None:
        self.screen, self.library, self.values, self.law = screen, screen.library, values, law
        design, library = self.library.design, self.library
        self._fits: dict[Terms, Fitted] = {}
        self._width = 1 if law is None else law.width
        # Filled cells overstate the evidence, and so do rows that are few.
        self._caution = design.caution / design.share
        self._a_form = max(A_FORM, LEAST_SHARE * design.n_rows)
        self._a_term = self._caution * np.log(design.n_rows)
        self._curve_costs = np.full((len(library.bases), library.width), np.inf)
        for costs, basis in zip(self._curve_costs, library.bases, strict=True):
            for size in basis.sizes:
                costs[size - 1] = self._further(size, size > basis.sizes[0])
        self._curve_costs = self._curve_costs[library.variables]
        self._term_cost = cache(self._cost_of_term)
        self._shortlist: list[Term] | None = None
        self._penalties, self._required = np.zeros(0), set[int]()

    def fit(self, terms: Terms, near: Fitted | None = None) -> Fitted:
        if terms not in self._fits:
            self._fits[terms] = Fitted(self.screen, self.values, self.law, terms, near)
        return self._fits[terms]

    def _further(self, size: int, formed: bool) -> float:
        return self._caution * (A_WEIGHT * (size * self._width - 1) + self._a_form * formed)

    def _cost_of_term(self, term: Term) -> float:
        if term.form == "basis":
            return self._a_term + float(self._curve_costs[term.parents[0], term.size - 1])
        # These are as simple as a line, and only give way to one on a tie.
        simple = term.form in ("log", "any")
        return self._a_term + self._further(term.size, not simple) + simple

    def penalty(self, terms: Terms) -> float:
        paid = sum([self._paid[it] for it in parents_of(terms)])
        return sum(map(self._term_cost, terms)) + paid

    def _cost(self, fit: Fitted) -> float:
        return fit.deviance + self.penalty(fit.terms)

    def _change(self, cut: Cut) -> float:
        if not self._required.isdisjoint(cut.unused):
            return np.inf
        saved = sum(map(self._term_cost, cut.old)) - sum(map(self._term_cost, cut.new))
        return cut.loss - saved - sum([self._paid[it] for it in cut.unused])

    def _pruned(self, fit: Fitted) -> Fitted:
        while True:
            changes = [(change, it) for it in fit.cuts if (change := self._change(it)) < 0]
            for _, cut in sorted(changes):
                smaller = self.fit(fit.terms.difference(cut.old).union(cut.new), fit)
                if self._cost(smaller) < self._cost(fit):
                    fit = smaller
                    break
            else:
                return fit

    def _curve_gains(self, fit: Fitted) -> tuple[np.ndarray, np.ndarray]:
        """`[parent, n - 1]`: the gain and the price of taking its first n functions."""
        prices = self._curve_costs + self._penalties.clip(0)[:, None]
        for parent in parents_of(fit.terms):
            prices[parent] = self._curve_costs[parent] + self._a_term
        for term in fit.terms:
            if term.form == "basis":
                prices[term.parents[0]] -= self._term_cost(term)
                prices[term.parents[0], : term.size] = np.inf
        return fit.gains, prices

    def _curves(self, fit: Fitted) -> Iterator[tuple[float, Terms]]:
        gains, prices = self._curve_gains(fit)
        net = np.where(gains > PROMISE * prices, gains - prices, -np.inf)
        best = net.max(axis=1)
        for parent in np.argsort(-best, kind="stable")[:MOST_TRIALS].tolist():
            if best[parent] > -np.inf:
                rest = {it for it in fit.terms if it[:2] != ((parent,), "basis")}
                curve = Term((parent,), size=int(net[parent].argmax()) + 1)
                yield best[parent], frozenset({*rest, curve})

    def _products(self, fit: Fitted, anew: bool) -> Iterator[tuple[float, Terms]]:
        """Screening all pairs is costly, so the last shortlist serves while any move pays."""
        if anew or self._shortlist is None:
            self._shortlist = fit.shortlist(self._penalties < np.inf)
        for term, gain in fit.gains_of(self._shortlist):
            if term in fit.terms or not self._is_open(term):
                continue
            new = (self._paid[it] for it in term.parents if it not in fit.losses)
            if gain > PROMISE * (price := self._term_cost(term) + sum(new)):
                yield gain - price, fit.terms | {term}

    def _reshaped(self, fit: Fitted) -> Iterator[tuple[float, Terms]]:
        """A step, a kink or a log for each parent that is curved, or that seems to be."""
        gains, prices = self._curve_gains(fit)
        hints = (gains - prices)[:, 1:].max(axis=1, initial=-np.inf)
        hinted = [it for it in np.argsort(-hints)[:MOST_TRIALS].tolist() if hints[it] > -A_FORM]
        curved = [
            it.parents[0]
            for it in fit.ordered
            if it.form == "basis"
            and (it.size > 1 or self.library.basis(it.parents[0]).kind != "continuous")
        ]
        for parent in dict.fromkeys(curved + hinted):
            if (kind := self.library.basis(parent).kind) in ("binary", "category", "angle"):
                continue
            rest = frozenset(it for it in fit.terms if it[:2] != ((parent,), "basis"))
            straight = self.fit(rest | {Term((parent,))}, fit)
            lost = straight.deviance - fit.deviance
            for term, gain in self.screen.thresholds(parent, straight.scores):
                # The line may then go, which would save as much as a term costs.
                price = self.penalty(straight.terms | {term}) - self.penalty(fit.terms)
                if (net := gain - lost - price + self._a_term) > 0:
                    yield net, straight.terms | {term}
            if kind != "continuous":
                simple = [Term((parent,), "log"), Term((parent,), "any")]
                bare = self.fit(rest, fit)
                for term, gain in bare.gains_of(simple):
                    net = self._cost(fit) - bare.deviance + gain - self.penalty(rest | {term})
                    if net > -A_FORM:
                        yield net, rest | {term}

    def _improved(self, fit: Fitted, moves: list[tuple[float, Terms]]) -> Fitted | None:
        """The first move that pays once its fit is pruned. So a term may also replace another."""
        for _, terms in sorted(moves, key=lambda it: -it[0])[:MOST_TRIALS]:
            n_columns = sum(it.size for it in terms)
            if ROWS_A_COLUMN * n_columns <= self.screen.n_rows:
                trial = self._pruned(self.fit(terms, fit))
                if self._cost(trial) < self._cost(fit) - IMPROVEMENT:
                    return trial
        return None

    def charge(self, penalties: np.ndarray) -> None:
        """Set each lagged value's penalty: `inf` forbids it, and `-inf` requires it."""
        n_known = len(self.library.lags) - len(penalties)
        self._penalties = np.append(penalties, np.full(n_known, self._a_term + A_WEIGHT))
        self._paid = (self._penalties.clip(0) - self._a_term).tolist()
        self._required = set(np.flatnonzero(penalties == -np.inf).tolist())

    def best(self, penalties: np.ndarray, start: Terms, most: int = MOST_TERMS) -> Chosen:
        """From those terms of `start` that are allowed. At `most` terms, the search stops."""
        self.charge(penalties)
        terms = {it for it in start if self._is_open(it)}
        lacking = self._required - parents_of(terms)
        fit = self._pruned(self.fit(frozenset(terms | set(map(self.library.simplest, lacking)))))
        while len(fit.terms) < most and (
            better := (
                self._improved(fit, [*self._curves(fit), *self._products(fit, anew=False)])
                or self._improved(fit, list(self._reshaped(fit)))
                or self._improved(fit, list(self._products(fit, anew=True)))
            )
        ):
            fit = better
        return self.chosen(fit)

    def _is_open(self, term: Term) -> bool:
        """A term from other draws of the gaps may need more functions than these have."""
        if any(self._penalties[it] == np.inf for it in term.parents):
            return False
        return term.form != "basis" or term.size in self.library.basis(term.parents[0]).sizes

    def form_cost(self, fit: Fitted, parent: int) -> float:
        """What a parent's terms pay beyond the penalty of its edge."""
        terms = (it for it in fit.terms if parent in it.parents)
        return sum((self._term_cost(it) / len(it.parents) for it in terms), -self._a_term)

    def chosen(self, fit: Fitted) -> Chosen:
        """A parent's evidence is net of its form's cost, so that it compares with a line's."""
        evidence = (fit.gains - self._curve_costs).max(axis=1).clip(0)
        chosen = np.zeros(len(evidence), dtype=bool)
        for parent, loss in fit.losses.items():
            chosen[parent], evidence[parent] = True, max(loss - self.form_cost(fit, parent), 0)
        chosen, evidence = chosen[: self.library.n_lagged], evidence[: self.library.n_lagged]
        return Chosen(chosen, chosen * 1.0, evidence, 0.0, fit, self.penalty(fit.terms))
