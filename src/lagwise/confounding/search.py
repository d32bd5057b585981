"""How many drivers there are, and which graph goes with them.

Edges can stand in for a missing driver and a driver for missing edges, so the likelihood has many
peaks. Two moves lead from one to the next. Whenever the number of drivers changes, only sizeable
edges may stay while the drivers settle. And the graph is then sought afresh, by the ordinary
search, in what the drivers' course leaves of the columns.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from scipy.special import chdtrc

from lagwise.confounding.factors import NEGLIGIBLE, SWEEPS, FactorModel
from lagwise.confounding.problem import Problem, linked_pairs, own_terms
from lagwise.confounding.spectra import REACH, cross_moments, lag_moments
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
# Limits on cost. Among few variables, a graph with so many links each may hide several drivers.
FEW, BUSY = 20, 1.5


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
    width, even = design.size * (design.lags + 1), spectra.widths
    shifts, (cross, density) = spectra.shifts(-REACH, REACH + design.order), model.moments()
    shared = cross_moments(cross[:, :width], shifts * even[:, None])
    slopes = np.linalg.lstsq(lag_moments(density, shifts, even), shared.T)[0].T
    covariance = spectra.covariance(even)[:width, :width] - slopes @ shared.T
    slopes = slopes.reshape(width, model.count, -1)
    driven = model.courses(np.moveaxis(slopes @ shifts.T, 2, 0))
    columns = np.ascontiguousarray((spectra.series[:, :width] - driven).T)

    layout = design.values, design.rows, design.lags, design.n_rows, design.shares
    cleaned = _Cleaned(*layout, delays=design.delays, caution=design.caution, columns=columns)
    vars(cleaned)["moments"] = Moments(np.zeros(width), covariance, design.lags, design.size)
    order = causal_order(cleaned.innovations(), knowledge.allowed[0], knowledge.required[0])
    search = GraphSearch(
        cleaned, knowledge, order, term_penalties(design.n_rows, knowledge.allowed)
    )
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
    """Refitted without the edges of the busiest cause, if that stood in for a driver."""
    effects = linked_pairs(problem.by_lag(model.weights)).sum(axis=0)
    if not model.count or effects.max() < FEWEST_TOUCHED:
        return model
    penalties, columns = _sizeable(model), slice(effects.argmax(), problem.n_lagged, model.size)
    shut = ~own_terms(problem.design) & (penalties > 0)
    penalties[:, columns][shut[:, columns]] = np.inf
    return cheapest(
        [model, _released(model.copy().refit(penalties).refit(penalties), problem.knowledge)]
    )


def cheapest(models: Iterable[FactorModel]) -> FactorModel:
    return min(models, key=lambda it: it.cost)


def _trusted_rows(model: FactorModel) -> float:
    """At most as many as make an edge explain `NEGLIGIBLE` of what the driver does.

    No model of a driver is exact. With ever more rows, its misfit would pay for edges and drivers.
    """
    return min(model.n_rows, model.edge_penalty / (NEGLIGIBLE * max(model.shared_part, NEGLIGIBLE)))


def _on_all_rows(model: FactorModel) -> FactorModel:
    """With the fainter terms that all the rows show, if the model then leaves nothing amiss."""
    full, n_rows = model.copy(), model.spectra.n_rows
    if model.n_rows < n_rows:
        full.n_rows = n_rows
        absent = (full.refit().weights == 0) & np.isfinite(full.penalties)
        absent[:, : full.size] = False  # these may be shut as they would close a cycle
        if not is_decisive(full.evidence[absent].sum(), absent.sum()):
            return full
    model.evidence *= n_rows / model.n_rows
    model.n_rows = n_rows
    return model


def is_decisive(evidence: float, count: float) -> bool:
    """Whether the `evidence` for `count` terms together is more than chance gives."""
    return bool(count > 0 and chdtrc(count, evidence) < np.exp(-DECISIVE / 2))


def _most_drivers(size: int) -> int:
    """With more, their loadings could not be told from one another at any one frequency."""
    return (size - 1) // 2


def _starts(problem: Problem) -> list[FactorModel]:
    """With one driver, which has settled beside the sizeable edges."""
    starts = [first := problem.with_one_driver()]
    size, covariance = first.size, problem.design.moments.covariance
    memories = covariance.diagonal(size)[:size] / covariance.diagonal()[:size]
    if first.count and memories.max() > 1 - SIZEABLE:
        starts.append(problem.with_slow_driver(first))
    n_rows, lean = _trusted_rows(first), first.copy()
    for model in starts:
        model.refit().penalties, model.n_rows = problem.penalties, n_rows
        model.refit(_sizeable(model)).refit()
    # Further delays can stand in for a strong edge and then stay, so the edges also go first.
    lean.penalties, lean.n_rows = problem.penalties, n_rows
    lean.refit(_sizeable(lean), delays=False).refit()
    if lean.cost < first.cost and problem.n_pairs(lean.weights) < problem.n_pairs(first.weights):
        starts[0] = lean
    return starts


def _beside_graph(plain: FactorModel, n_rows: float) -> FactorModel:
    """A driver of what the sizeable edges of `plain` leave, with no more delays until they settle.

    One that comes before the edges spreads to the effects of the variables that it reaches.
    """
    model = plain.copy()
    model.refit(strict := _sizeable(model)).add_driver().refit(strict, delays=False)
    model.n_rows = min(n_rows, model.edge_penalty / NEGLIGIBLE)
    model.refit(delays=False).n_rows = n_rows
    return model.refit()


def _before_edges(problem: Problem, best: FactorModel) -> FactorModel:
    """With two drivers more than `best`, which have all settled before any edge or delay."""
    model = problem.with_one_driver()
    for _ in range(min(best.count + 2, _most_drivers(best.size)) - 1):
        model.add_driver(np.zeros_like(best.loadings[:, 0])).refit(delays=False)
    model.penalties, model.n_rows = problem.penalties, best.n_rows
    return model.refit(_sizeable(model), delays=False).refit(delays=False)


def _recounted(best: FactorModel, knowledge: Knowledge) -> tuple[FactorModel, FactorModel]:
    """With drivers added while each pays; and then less those that only stood in for edges."""
    model, strict = best, _sizeable(best)
    while best is model and 0 < model.count < _most_drivers(model.size):
        model = _released(model.copy().refit(strict).add_driver().refit(strict), knowledge)
        if model.count > best.count and model.cost < best.cost - DECISIVE:
            best = model
    grown = best
    while model.count > 1:
        fewer = (model.copy().keep(~it).refit(strict) for it in np.eye(model.count, dtype=bool))
        model = _released(cheapest(fewer), knowledge)
        if model.cost < best.cost + DECISIVE * (best.count - model.count):
            best = model
        elif model.count < best.count:
            break
    return grown, best


def _is_promising(start: FactorModel, plain: FactorModel, problem: Problem) -> bool:
    """Whether it spares links, and either fits better or spares more than it makes."""
    left = problem.n_pairs(start.weights)
    if start.cost < plain.cost:
        return left < problem.n_pairs(problem.weights)
    return bool(left + start.touched.sum() < problem.n_pairs(plain.weights))


def _best_from(starts: list[FactorModel], problem: Problem) -> FactorModel:
    """The drivers are counted again for as long as a better peak turns up."""
    best = cheapest(_released(it, problem.knowledge) for it in starts)
    for _ in range(SWEEPS):
        grown, best = _recounted(best, problem.knowledge)
        best = _without_hub(best, problem)
        if best.count > SWEEPS or best.cost > grown.cost - best.size * DECISIVE:
            break
    return best


def fit_drivers(problem: Problem, *, insist: bool = False) -> FactorModel:
    """The best model.

    The first of several may explain no link by itself. The search then goes on only if we `insist`.
    """
    starts, plain = _starts(problem), problem.without_drivers()
    starts[0] = cheapest([starts[0], _beside_graph(plain, starts[0].n_rows)])
    plain.n_rows = starts[0].n_rows
    if not (insist or any(_is_promising(it, plain, problem) for it in starts)):
        return starts[0]
    best = _best_from(starts, problem)
    if best.count and BUSY * best.size < problem.n_pairs(best.weights) and best.size <= FEW:
        rival = _best_from([_before_edges(problem, best)], problem)
        best = rival if rival.cost < best.cost - DECISIVE else best
    return _on_all_rows(best)


def mostly_weak(now: np.ndarray, n_rows: float) -> bool:
    """Whether most lag-0 edges, of evidence `now`, are not sizeable, as a background makes them."""
    weak = np.count_nonzero(now < SIZEABLE * n_rows)
    return bool(weak > 1 and 2 * weak > len(now))


def fit_beside(problem: Problem, penalties: np.ndarray) -> FactorModel:
    """With as many sizeable drivers as show beside the few terms that `penalties` leave open."""
    best = problem.with_one_driver(penalties).refit()
    while best.count < _most_drivers(best.size):
        model = best.copy().add_driver().refit()
        if model.count <= best.count or model.cost > best.cost - SIZEABLE * best.n_rows * best.size:
            break
        best = model
    return best
