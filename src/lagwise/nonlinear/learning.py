"""A nonlinear fit to one design: the search, its gaps by stochastic EM, and what it found."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Self, cast

import numpy as np

from lagwise.confounding.result import Drivers
from lagwise.core.knowledge import Knowledge
from lagwise.core.threads import each
from lagwise.nonlinear.additive import Additive
from lagwise.nonlinear.coded import Coded
from lagwise.nonlinear.finishing import Finished, finish
from lagwise.nonlinear.gaps import GapSampler
from lagwise.nonlinear.laws import shorter_turn
from lagwise.nonlinear.search import CurvedRegressions, is_crowded, search_graph
from lagwise.nonlinear.selection import Chosen
from lagwise.nonlinear.shapes import Shape, shapes_of
from lagwise.nonlinear.tables import TabledEquation, tabulate
from lagwise.regression.density import Noise
from lagwise.regression.design import NEARLY_COMPLETE, Design
from lagwise.regression.fit import Graph, LinearFit
from lagwise.regression.graph_search import GraphSearch
from lagwise.regression.moments import by_lag

# Judgements of how much EM is enough.
MOST_DRAWS, POOL_ROWS = 3, 6_000  # that are fitted together
AS_GOOD_AS_COMPLETE = 0.98  # the `Design.share` at which the first draws will do
SWEEPS = 6  # between two searches


@dataclass(frozen=True, eq=False)
class CurvedFit(LinearFit):
    """Its `matrices` are mean slopes, and its `noise` is what the equations' means leave.

    Attributes
    ----------
    shapes
        By (lag, effect, cause).
    scores
        rows x variables: the slope of each log-likelihood in its first predictor.
    crowded
        Whether the equations have so many terms that the search was cut short.
    """

    order: np.ndarray
    found: list[Finished]
    equations: tuple[TabledEquation, ...]
    shapes: dict[tuple[int, int, int], Shape]
    scores: np.ndarray
    crowded: bool
    drivers: Drivers | None = None

    @property
    def curvature(self) -> list[float]:
        """What each equation's lagged values add to lines of them, a row."""
        fits, n_lagged = [it.fit for it in self.found], self.found[0].fit.screen.library.n_lagged
        return [
            fit.loss_with_lines_for([it for it in fit.terms if it.parents[0] < n_lagged])
            / fit.screen.n_rows
            for fit in fits
        ]

    @property
    def graph(self) -> Graph:
        return self.drivers or self

    def rearranged(self, change: Callable[[np.ndarray], np.ndarray]) -> Self:
        drivers = self.drivers and self.drivers.rearranged(change)
        return replace(super().rearranged(change), drivers=drivers)


def _finished(search: GraphSearch, regressions: CurvedRegressions) -> list[Finished]:
    chosen = (cast(Chosen, it.terms) for it in search.equations)
    penalties = map(regressions.without_leaks, range(search.design.size), search.final_penalties())
    equations = list(zip(regressions.searches, penalties, chosen, regressions.tied, strict=True))
    return each(lambda it: finish(*it), equations, len(equations) * regressions.work)


def _with_draws(design: Design, data: Coded, draws: np.ndarray) -> Design:
    """`design` on `draws[draw, step, variable]`, with the known series as its further terms."""
    rows = design.rows[: design.n_rows] + len(data.values) * np.arange(len(draws))[:, None]
    terms = (np.tile(data.known_values, (len(draws), 1)),)
    return replace(design, values=draws.reshape(-1, design.size), rows=rows.ravel(), terms=terms)


def learn(
    data: Coded, design: Design, knowledge: Knowledge, rng: np.random.Generator
) -> tuple[CurvedFit, Design]:
    """Fit a `first_design`, as `fit_through_gaps` does a linear model. Returns the last of each."""
    n_draws = int(np.clip(POOL_ROWS // design.n_rows, 1, MOST_DRAWS))
    draws = design.values.reshape(-1, *data.values.shape)[:n_draws]
    draws = np.stack([it.nearest(draws[..., at]) for at, it in enumerate(data.columns)], axis=-1)
    stages = [design.shares]
    if design.shares is not None:
        stages = [np.ones_like(design.shares)] * (design.share < NEARLY_COMPLETE) + stages * 2
        stages = stages[:1] if design.share > AS_GOOD_AS_COMPLETE else stages
    search, found = None, list[Finished]()
    for shares in stages:
        if found:
            known = np.broadcast_to(data.known_values, (len(draws), *data.known_values.shape))
            chains, values = np.dstack([draws, known]), np.hstack([data.values, data.known_values])
            equations = [tabulate(it.fit, it.law) for it in found]
            list(
                GapSampler(data.columns, equations, values, data.bounds).sweeps(chains, rng, SWEEPS)
            )
            draws = chains[..., : design.size]
        design = _with_draws(replace(design, shares=shares), data, draws)
        regressions = CurvedRegressions(design, data.columns, [it.fit.terms for it in found])
        search = search_graph(regressions, knowledge, search)
        found = _finished(search, regressions)
        if is_crowded(search):
            break
    assert search is not None
    return _summary(data, search, found), design


def _summary(data: Coded, search: GraphSearch, found: list[Finished]) -> CurvedFit:
    design, library = search.design, found[0].fit.screen.library
    equations = tuple(tabulate(it.fit, it.law) for it in found)
    names, slopes = (
        data.names + [it.name for it in data.known.as_columns],
        np.zeros((design.size, library.n_lagged)),
    )
    shapes, densities, log_likelihood = {}, [], 0.0
    for effect, (one, column) in enumerate(zip(found, data.columns, strict=True)):
        for parent, shape in shapes_of(one.fit, equations[effect], column, names).items():
            shapes[int(library.lags[parent]), effect, parent % design.size] = shape
            slopes[effect, parent] = shape.slope
        values, law = library.values(effect), one.law
        if not isinstance(law, Additive):
            left = values - law.mean(one.fit.predictors)
            law = Additive.of(shorter_turn(left) if column.kind == "angle" else left, True)
        densities.append(law.density)
        # A mass has no units, so it gets back what the change to the data's units will take.
        masses = (
            1 if column.levels is not None else np.mean(values == 0) * (column.kind == "amount")
        )
        log_likelihood += one.log_likelihood + masses * design.n_rows * np.log(column.scale)
    parts = (
        np.concatenate([getattr(it, field.name) for it in densities]) for field in fields(Noise)
    )
    noise = Noise(*parts)
    means = np.array([library.values(it).mean() for it in range(library.n_lagged)])
    return CurvedFit(
        by_lag(slopes, design.size),
        means[: design.size] - slopes @ means - noise.mean,
        noise,
        search.ranked(by_lag(np.array([it.evidence for it in found]), design.size)),
        search.directions(),
        log_likelihood,
        sum(it.fit.estimate.weights[1:].size for it in found),
        search.order,
        found,
        equations,
        shapes,
        np.transpose([it.fit.scores[0] for it in found]),
        is_crowded(search),
    )
