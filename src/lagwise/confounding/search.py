"""How many drivers there are, and which graph goes with them.

Edges can stand in for a missing driver and a driver for missing edges, so the likelihood has many
peaks. Two moves lead from one to the next. Whenever the number of drivers changes, only sizeable
edges may stay while the drivers settle. And the graph is then sought afresh, by the ordinary
search, in what the drivers' course leaves of the columns.
"""

from dataclasses import dataclass, field

import numpy as np

from lagwise.confounding.factors import SWEEPS, FactorModel
from lagwise.confounding.problem import Problem, linked_pairs, own_terms
from lagwise.confounding.spectra import BANDS, REACH, cross_moments, lag_moments
from lagwise.core.knowledge import Knowledge
from lagwise.regression.design import Design
from lagwise.regression.graph_search import GraphSearch
from lagwise.regression.moments import Moments, side_by_side
from lagwise.regression.ordering import causal_order
from lagwise.regression.orientation import DECISIVE
from lagwise.regression.penalties import term_penalties

# The share of a variable's variance that makes a link sizeable: a correlation of about 0.22.
SIZEABLE = 0.05
# A driver of fewer variables has more parameters than the links that it explains, unless it has
# memory, and is left to `small.py`.
FEWEST_TOUCHED = 4


@dataclass(frozen=True, eq=False)
class _Cleaned(Design):
    """A design whose lagged `columns` (columns x rows) are given outright."""

    columns: np.ndarray = field(kw_only=True)

    def filtered(
        self, filters: np.ndarray, offsets: np.ndarray | None, used: np.ndarray | None = None
    ) -> np.ndarray:
        return (filters @ (self.columns if used is None else self.columns[used])).T


def search_afresh(model: FactorModel, knowledge: Knowledge) -> tuple[GraphSearch, np.ndarray]:
    """The graph of the columns less their regression on the drivers, and its slopes."""
    spectra, design = model.spectra, model.spectra.design
    width, even = design.size * (design.lags + 1), np.full(BANDS, 1 / BANDS)
    shifts, (cross, density) = spectra.shifts(-REACH, REACH + design.order), model.moments()
    shared = cross_moments(cross[:, :width], shifts / BANDS)
    slopes = np.linalg.lstsq(lag_moments(density, shifts, even), shared.T)[0].T
    covariance = spectra.covariance(even)[:width, :width] - slopes @ shared.T
    slopes = slopes.reshape(width, model.count, -1)
    driven = model.course_coefficients() @ (slopes @ shifts.T).T
    columns = np.ascontiguousarray(spectra.in_time(spectra.coefficients[..., :width] - driven).T)

    layout = design.values, design.rows, design.lags, design.n_rows, design.shares
    cleaned = _Cleaned(*layout, delays=design.delays, caution=design.caution, columns=columns)
    vars(cleaned)["moments"] = Moments(np.zeros(width), covariance, design.lags, design.size)
    order = causal_order(cleaned.innovations(), knowledge.allowed[0], knowledge.required[0])
    search = GraphSearch(cleaned, knowledge, order, term_penalties(model.n_rows, knowledge.allowed))
    search.improve()
    return search, slopes[..., : 2 * REACH + 1]


def _restarted(model: FactorModel, knowledge: Knowledge) -> FactorModel:
    search, slopes = search_afresh(model, knowledge)
    weights, fresh = model.weights.copy(), model.copy()
    weights[:, : len(slopes)] = side_by_side(search.matrices)
    filters = np.eye(model.size, len(slopes)) - weights[:, : len(slopes)]
    noise = ((filters @ search.covariance) * filters).sum(axis=1)
    fresh.order = search.order
    fresh.restart(weights, np.tensordot(filters, slopes, 1), noise)
    return fresh.refit(np.where(weights != 0, model.penalties, np.inf)).refit()


def _sizeable(model: FactorModel) -> np.ndarray:
    """Penalties at which only sizeable edges stay."""
    raised = np.maximum(model.penalties, 2 * SIZEABLE * model.n_rows)
    return np.where(
        own_terms(model.spectra.design) | (model.penalties < 0), model.penalties, raised
    )


def _broad(model: FactorModel) -> FactorModel:
    while not (broad := model.touched.sum(axis=0) >= FEWEST_TOUCHED).all():
        model.keep(broad).refit()
    return model


def _released(model: FactorModel, knowledge: Knowledge) -> FactorModel:
    """With edges of any size, and the graph sought afresh for as long as that pays."""
    model = _broad(model.refit())
    for _ in range(SWEEPS if model.count else 0):
        fresh = _broad(_restarted(model, knowledge))
        if (gain := model.cost - fresh.cost) > 0 and fresh.count:
            model = fresh
        if gain < DECISIVE:
            break
    return model


def _without_hub(model: FactorModel, problem: Problem) -> FactorModel:
    """Refitted without the edges of the busiest cause, which may be standing in for a driver."""
    effects = linked_pairs(problem.by_lag(model.weights)).sum(axis=0)
    if not model.count or effects.max() < FEWEST_TOUCHED:
        return model
    penalties, columns = _sizeable(model), slice(effects.argmax(), problem.n_lagged, model.size)
    shut = ~own_terms(problem.design) & (penalties > 0)
    penalties[:, columns][shut[:, columns]] = np.inf
    return _released(model.copy().refit(penalties).refit(penalties), problem.knowledge)


def _most_drivers(size: int) -> int:
    """With more, their loadings could not be told from one another at any one frequency."""
    return (size - 1) // 2


def fit_drivers(problem: Problem, *, insist: bool = False) -> FactorModel:
    """Add drivers while each pays, then shed those that only stood in for edges.

    The first of several may explain no link by itself. The search then goes on only if we `insist`.
    """
    model, knowledge = problem.with_one_driver().refit(), problem.knowledge
    model.penalties = problem.penalties
    strict = _sizeable(model)
    model.refit(strict).refit()
    left = linked_pairs(problem.by_lag(model.weights)).sum()
    if not insist and left >= linked_pairs(problem.matrices).sum():
        return model
    best = model = _released(model, knowledge)
    while best is model and 0 < model.count < _most_drivers(model.size):
        model = _released(model.copy().refit(strict).add_driver().refit(strict), knowledge)
        if model.count > best.count and model.cost < best.cost - DECISIVE:
            best = model
    while model.count > 1:
        fewer = [model.copy().keep(~it).refit(strict) for it in np.eye(model.count, dtype=bool)]
        model = _released(min(fewer, key=lambda it: it.cost), knowledge)
        if model.cost < best.cost + DECISIVE * (best.count - model.count):
            best = model
        elif model.count < best.count:
            break
    return min(best, _without_hub(best, problem), key=lambda it: it.cost)


def fit_beside(problem: Problem, penalties: np.ndarray) -> FactorModel:
    """With as many sizeable drivers as show beside the few terms that `penalties` leave open."""
    best = problem.with_one_driver(penalties).refit()
    while best.count < _most_drivers(best.size):
        model = best.copy().add_driver().refit()
        if model.count <= best.count or model.cost > best.cost - SIZEABLE * best.n_rows * best.size:
            break
        best = model
    return best
