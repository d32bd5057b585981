"""From a pooled fit and a first idea of the regimes, to their models and their final rows."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from lagwise.core.errors import InputError
from lagwise.core.series import Series
from lagwise.core.windows import window_rows
from lagwise.regimes.apart import Apart
from lagwise.regimes.detection import Detection, detect
from lagwise.regimes.drifts import Drift
from lagwise.regimes.pooled import Family, Pooled
from lagwise.regimes.scores import Scores, filled
from lagwise.regimes.sharing import Sharing
from lagwise.regimes.switching import UNKNOWN, Switching
from lagwise.regression.markov import fresh_rows

FEWEST_ROWS, FEWEST_IN_A_HALF = 30, 8  # of a regime, in a fit and in a bootstrap's refit
LEAST_CHANGE = (
    0.05  # in noise deviations; the rows of a regime that was found are never all its own
)
MOST_TURNS = 3  # a limit on cost
SETTLED = 0.02  # of a regime's rows, that may still change hands


@dataclass(frozen=True, eq=False)
class Fitted:
    """A `family` of models, and the `probabilities` (steps x regimes) under its `switching`."""

    family: Family
    probabilities: np.ndarray
    switching: Switching | None
    drifts: list[Drift] = field(default_factory=list)

    def log_likelihood(self, series: Series) -> float:
        """Of the readings, and of the likeliest regimes at each row."""
        total, labels = (
            sum(it.log_likelihood_ for it in self.family.models),
            self.probabilities.argmax(axis=1),
        )
        if self.switching is None:
            return total
        fresh, chain = fresh_rows(series, np.arange(len(labels))), self.switching
        chances = np.where(
            fresh, chain.shares[labels], chain.transitions[np.roll(labels, 1), labels]
        )
        return total + float(np.log(chances.clip(1e-12)).sum())

    @classmethod
    def of_one(cls, pooled: Pooled) -> "Fitted":
        none = np.zeros(pooled.terms.shape)
        family = Family([pooled.model], none, none, pooled.model.n_parameters_, pooled.model.notes_)
        return cls(family, np.ones((pooled.table.n_steps, 1)), None)


def _listing(pooled: Pooled, drifts: list[Drift]) -> Pooled | None:
    """With the `drifts` as edges, though their mean weight may be nothing, if it can hold them."""
    names, model, terms = (
        pooled.series.variables,
        pooled.model,
        pooled.terms_of([it.term for it in drifts]),
    )
    edges: list[tuple[Any, ...]]
    edges = [(names[c], names[e], lag) for lag, e, c in np.transpose(terms).tolist()]
    edges = [it if pooled.has_free_lags else it[:2] for it in edges]
    given = [] if model.required is None else list(model.required)
    try:
        model = pooled.fit(required=given + [it for it in edges if it[0] != it[1] or len(it) > 2])
    except InputError:
        return None
    model.notes_, model.contradictions_ = pooled.model.notes_, pooled.model.contradictions_
    return Pooled(model, pooled.data) if model.lags_ >= terms[0].max() else None


def _fitter(pooled: Pooled, least_change: float) -> Sharing | Apart:
    return (Sharing if pooled.has_free_lines else Apart)(pooled, least_change)


def _sizes(pooled: Pooled, labels: np.ndarray, count: int) -> np.ndarray:
    """Each regime's rows that have their lags and a reading."""
    series = pooled.series
    rows = window_rows(series.bounds, pooled.reach)
    rows = rows[~np.isnan(series.values[rows]).all(axis=1) & (labels[rows] != UNKNOWN)]
    return np.bincount(labels[rows], minlength=count)


def _placed(pooled: Pooled, family: Family, labels: np.ndarray, told: np.ndarray) -> Fitted:
    parts = [it.equations.along(pooled.series) for it in family.models]
    switching = Switching.of(parts, pooled.series, labels, family.differences > 0)
    return Fitted(family, switching.posterior(parts, pooled.series, told), switching)


def fit_named(
    pooled: Pooled, names: list[str], labels: np.ndarray, fewest: int = FEWEST_ROWS
) -> Fitted:
    if len(names) == 1:
        return Fitted.of_one(pooled)
    if (sizes := _sizes(pooled, labels, len(names))).min() < fewest:
        raise InputError(
            f"The regime {names[sizes.argmin()]!r} has {sizes.min():,} rows with readings and "
            f"with {pooled.reach} steps before them, and needs {fewest}. Join it to another."
        )
    return _placed(pooled, _fitter(pooled, 0.0).fit(labels, len(names)), labels, labels)


def _in_order(labels: np.ndarray) -> np.ndarray:
    """Numbered by first appearance, with each unknown row in the regime next to it."""
    known = pd.Series(np.where(labels == UNKNOWN, np.nan, labels))
    return pd.factorize(known.bfill().ffill())[0]


def _twins(family: Family) -> np.ndarray:
    """For each regime, the first one with the same weights."""
    weights = [it.edges_.set_index(["cause", "effect", "lag"])["weight"] for it in family.models]
    table = pd.concat(weights, axis=1).fillna(0).to_numpy().T * family.listed.any()
    return (table[:, None] == table).all(axis=2).argmax(axis=1)


def _alternate(pooled: Pooled, rows: np.ndarray, probabilities: np.ndarray, forced: bool) -> Fitted:
    """Fit the regimes and place them in turn, from the `probabilities` at these `rows`.

    Unless their number is `forced`, regimes that differ in no edge become one.
    """
    unknown = np.full(pooled.table.n_steps, UNKNOWN)
    labels, fitter, turns = unknown.copy(), _fitter(pooled, LEAST_CHANGE), 0
    labels[rows] = probabilities.argmax(axis=1)
    fitted = Fitted.of_one(pooled)
    while turns < MOST_TURNS:
        small = _sizes(pooled, labels, labels.max() + 1) < FEWEST_ROWS
        if forced and (~small).sum() < probabilities.shape[1]:
            break
        if (~small).sum() < 2:
            return Fitted.of_one(pooled)
        labels = _in_order(np.where(small[labels] | (labels == UNKNOWN), UNKNOWN, labels))
        family = fitter.fit(labels, count := labels.max() + 1)
        if not forced and len(set(twins := _twins(family))) < count:
            labels = twins[labels]
            continue
        # With no term that differs, the rows cannot be placed any better.
        fitted = _placed(pooled, family, labels, unknown if family.differences.any() else labels)
        before, labels, turns = labels, fitted.probabilities.argmax(axis=1), turns + 1
        lost = np.bincount(before, before != labels) / np.bincount(before)
        if lost.max() < SETTLED and np.array_equal(labels, _in_order(labels)):
            break
    return fitted


def scores_left(pooled: Pooled, fitted: Fitted) -> Scores:
    """Those of the regimes' own equations. The pooled ones also show how the regimes mix."""
    scores, series = pooled.scores, pooled.series
    parts = [it.equations.along(series) for it in fitted.family.models]
    each = np.array([it.residuals(filled(it, series), series.bounds)[scores.rows] for it in parts])
    left = np.einsum("kr,rki->ki", fitted.probabilities[scores.rows], each)
    return scores.given(scores.residuals - left)


def fit_found(pooled: Pooled, found: Detection, count: int | None = None) -> Fitted:
    """The models of what was `found` in `pooled`. `count` is any number that was asked for."""
    rows, fitted, drifts = pooled.scores.rows, Fitted.of_one(pooled), found.drifts
    if found.probabilities is not None:
        fitted = _alternate(pooled, rows, found.probabilities, bool(count))
        drifts = drifts and detect(scores_left(pooled, fitted), 1).drifts
    # The weakest go first if the model cannot hold them all, as when two would make a cycle.
    while drifts and (listed := _listing(pooled, drifts)) is None:
        drifts = drifts[:-1]
    if not drifts or listed is None:
        return fitted
    if fitted.switching is None:
        return replace(Fitted.of_one(listed), drifts=drifts)
    return replace(_alternate(listed, rows, fitted.probabilities[rows], bool(count)), drifts=drifts)
