"""The screens and the tables against refits by brute force."""

import numpy as np
import pytest

from lagwise.nonlinear.additive import Additive
from lagwise.nonlinear.basis import Basis
from lagwise.nonlinear.fitted import Fitted
from lagwise.nonlinear.screening import Screen
from lagwise.nonlinear.tables import tabulate
from lagwise.nonlinear.terms import Library, Term
from lagwise.regression.design import Design

TERMS = frozenset({Term((3,)), Term((4,), size=4), Term((7,)), Term((4, 6), "product")})


@pytest.fixture(scope="module")
def screen():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(600, 3))
    values[:, 2] = rng.integers(3, size=600)
    values[2:, 0] += np.sin(2 * values[1:-1, 1]) + (values[:-2, 1] > 0.5)
    rows = np.r_[2:300, 302:600]  # two recordings
    return Screen(Library(Design.of(values, rows, 2), ["continuous", "continuous", "category"]))


def fit(screen, terms):
    return Fitted(screen, screen.library.values(0), None, frozenset(terms))


@pytest.mark.parametrize("kind", ["continuous", "count", "angle"])
def test_a_basis_is_orthonormal_and_starts_with_a_line_and_a_square(kind):
    values = np.random.default_rng(0).poisson(3, 500) % 6.2
    functions = Basis.of(kind, values)(values)
    np.testing.assert_allclose(functions @ functions.T / 500, np.eye(len(functions)), atol=1e-3)
    target = np.cos(values) if kind == "angle" else (values - 1) ** 2
    fitted = target.mean() + functions[:2].T @ (functions[:2] @ target) / 500
    np.testing.assert_allclose(fitted, target, atol=1e-6)


def test_the_gain_of_each_curve_is_that_of_a_refit(screen):
    base = fit(screen, TERMS)
    for parent, size in [(1, 1), (1, 5), (4, 7), (7, 3), (8, 2)]:
        terms = {it for it in TERMS if it.parents != (parent,)} | {Term((parent,), size=size)}
        gain = base.deviance - fit(screen, terms).deviance
        assert base.gains[parent, size - 1] == pytest.approx(gain, abs=0.02)


def test_the_gain_of_each_product_is_that_of_a_refit(screen):
    base = fit(screen, TERMS)
    found = [it for it in base.gains_of(base.shortlist(np.arange(9) > 0)) if it[0].size == 1]
    assert found and all(0 not in term.parents for term, _ in found)
    for term, gain in found:
        assert gain == pytest.approx(base.deviance - fit(screen, TERMS | {term}).deviance, abs=1e-3)


def test_the_loss_of_each_cut_is_that_of_a_refit(screen):
    base = fit(screen, TERMS)
    assert len(base.cuts) == 8
    for cut in base.cuts:
        smaller = fit(screen, TERMS.difference(cut.old).union(cut.new))
        assert cut.loss == pytest.approx(smaller.deviance - base.deviance, abs=1e-5)
        assert set(cut.unused) == base.losses.keys() - smaller.losses.keys()


def test_the_best_threshold_is_the_best_of_all(screen):
    base, values = fit(screen, {Term((7,))}), np.sort(screen.library.values(7))
    for term, gain in screen.thresholds(7, base.scores):
        cuts = (values[5:-4] + values[4:-5]) / 2
        every = [fit(screen, {Term((7,)), term._replace(cut=it)}).deviance for it in cuts]
        assert term.cut == pytest.approx(cuts[np.argmin(every)])
        assert gain == pytest.approx(base.deviance - min(every), abs=1e-3)


def test_the_tables_predict_as_the_fit_does(screen):
    library = screen.library
    more = {Term((7,), "step", cut=0.5), Term((1,), "kink", cut=0), library.product(3, 8)}
    found = fit(screen, TERMS | more | {library.simplest(5)})
    equation = tabulate(found, Additive.of(found.scores[0], False))
    tabled = equation.predictors(lambda at, lag: library.series[at, library.rows - lag], (596,))
    np.testing.assert_allclose(tabled, found.predictors, atol=2e-3)


@pytest.mark.parametrize("pair_rows", [2e8, 1e6])
def test_a_product_of_late_factors_is_listed_however_long_the_table(monkeypatch, pair_rows):
    monkeypatch.setattr("lagwise.nonlinear.screening.MOST_PAIR_ROWS", pair_rows)
    monkeypatch.setattr("lagwise.nonlinear.screening.FEWEST_LEADING", 2)
    values = np.random.default_rng(0).normal(size=(5000, 10))
    values[3:, 0] += 0.7 * values[:-3, 8] * values[:-3, 9]
    library = Library(Design.of(values, np.arange(3, 5000), 3), ["continuous"] * 10)
    assert Term((38, 39), "product") in fit(Screen(library), ()).shortlist(np.arange(40) > 0)
