"""The question that is put to the rule: a design, the constraints, and the graph found so far."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.ndimage import uniform_filter1d

from lagwise.confounding.factors import FactorModel
from lagwise.confounding.spectra import BANDS, Spectra
from lagwise.core.graphs import reachable
from lagwise.core.knowledge import Knowledge
from lagwise.regression.design import Design
from lagwise.regression.moments import by_lag, side_by_side
from lagwise.regression.penalties import edge_penalty, term_penalties


def own_terms(design: Design) -> np.ndarray:
    """`[effect, column]`: each variable's own lags."""
    own = np.tile(np.eye(design.size, dtype=bool), design.lags + 1)
    return np.pad(own, ((0, 0), (0, design.width - own.shape[1])))


def linked_pairs(matrices: np.ndarray) -> np.ndarray:
    """`[effect, cause]`: the pairs of two variables that have a term at some lag."""
    return np.any(matrices, axis=0) & ~np.eye(matrices.shape[1], dtype=bool)


def _reached_from(sources: np.ndarray, graph: np.ndarray) -> np.ndarray:
    """The columns `sources` of `reachable(graph)`, at a cost that suits a wide graph."""
    found = fresh = np.arange(len(graph))[:, None] == sources
    while (rows := fresh.any(axis=1)).any():
        fresh = graph[:, rows] @ fresh[rows] & ~found
        found = found | fresh
    return found


@dataclass(frozen=True, eq=False)
class Problem:
    """Equations that know of no driver.

    Attributes
    ----------
    knowledge
        With each required pair pinned to a lag.
    weights
        `[effect, column]`. A further term is open only to the equations that have it here.
    depth
        The last lag that `among` keeps whole; by default all. Later terms become further ones.
    noises
        `[row, effect]`: the model's own residuals, if it has better ones than least squares.
    """

    design: Design
    knowledge: Knowledge
    weights: np.ndarray
    depth: int | None = None
    noises: np.ndarray | None = None

    @property
    def _n_layers(self) -> int:
        return 1 + (self.design.lags if self.depth is None else self.depth)

    @property
    def n_lagged(self) -> int:
        """The columns before the further terms."""
        return self.design.size * (self.design.lags + 1)

    def by_lag(self, wide: np.ndarray) -> np.ndarray:
        return by_lag(wide[:, : self.n_lagged], self.design.size)

    def n_pairs(self, wide: np.ndarray) -> int:
        """How many ordered pairs these weights link."""
        return int(linked_pairs(self.by_lag(wide)).sum())

    @cached_property
    def matrices(self) -> np.ndarray:
        return self.by_lag(self.weights)

    @cached_property
    def order(self) -> np.ndarray:
        """Causes first. Ties go by the weights, so that the order of the columns plays no part."""
        depths = reachable(self.matrices[0] != 0).sum(axis=1)
        return np.lexsort((np.abs(self.weights).sum(axis=1), depths))

    @cached_property
    def edge_penalty(self) -> float:
        return edge_penalty(self.design.n_rows, self.n_lagged)

    @cached_property
    def penalties(self) -> np.ndarray:
        """`[effect, column]`, as `FactorModel` takes them."""
        design, allowed = self.design, self.knowledge.allowed
        lagged = term_penalties(design.n_rows, allowed)
        far = slice(design.order + 1, None)
        lagged[far] = edge_penalty(design.n_rows, design.size * max(design.reach, design.lags + 1))
        lagged *= design.caution / (1 if design.shares is None else design.shares.clip(1e-6))
        lagged = np.where(self.knowledge.required, -np.inf, np.where(allowed, lagged, np.inf))
        used = self.weights[:, self.n_lagged :] != 0
        further = np.where(used, self.edge_penalty, np.inf)
        return np.hstack([side_by_side(lagged), further])

    @cached_property
    def filters(self) -> np.ndarray:
        """`[effect, column]`: what gives the residuals of least squares on the same terms."""
        covariance, filters = self.design.moments.covariance, np.eye(*self.weights.shape)
        for effect, used in enumerate(map(np.flatnonzero, self.weights)):
            among = covariance[used[:, None], used]
            filters[effect, used] = -np.linalg.lstsq(among, covariance[used, effect])[0]
        return filters

    @cached_property
    def residuals(self) -> np.ndarray:
        return self.design.filtered(self.filters, self.filters @ self.design.moments.means)

    @cached_property
    def spectra(self) -> Spectra:
        return Spectra(self.design)

    def unweighted(self) -> "Problem":
        if self.design.row_weights is None:
            return self
        return replace(self, design=replace(self.design, row_weights=None))

    def with_slow_weights(self) -> "Problem":
        """With row weights that hardly follow any one row, nor differ across a driver's delays."""
        if (weights := self.design.row_weights) is None:
            return self
        slow = np.exp(uniform_filter1d(uniform_filter1d(np.log(weights), BANDS), BANDS))
        return replace(self, design=replace(self.design, row_weights=slow / slow.mean()))

    def _model(self, weights: np.ndarray, penalties: np.ndarray) -> FactorModel:
        return FactorModel(self.spectra, weights, penalties, self.order, self.edge_penalty).refit()

    def without_drivers(self) -> FactorModel:
        return self._model(self.weights, self.penalties)

    def with_one_driver(self, penalties: np.ndarray | None = None) -> FactorModel:
        """By default, the `penalties` forbid each edge between variables that is not required."""
        if penalties is None:
            cross = ~own_terms(self.design) & (self.penalties > 0)
            cross[:, self.n_lagged :] = False
            penalties = np.where(cross, np.inf, self.penalties)
        return self._model(0 * self.weights, penalties).add_driver().refit(delays=False)

    def with_slow_driver(self, quick: FactorModel) -> FactorModel:
        """The driver of `quick`, but begun with all of the variables' memory.

        Their own lags can take a slow driver's memory from it, and no single step gives it back.
        """
        bare = np.where(own_terms(self.design) & (quick.penalties > 0), np.inf, quick.penalties)
        model = self._model(0 * self.weights, bare).add_driver(quick.loadings[:, 0])
        model.refit(delays=False).penalties = quick.penalties
        return model.refit(delays=False)

    def columns_of(self, members: np.ndarray) -> np.ndarray:
        """The lags of the variables `members`, then the other columns in their equations."""
        lagged = (self.design.size * np.arange(self._n_layers)[:, None] + members).ravel()
        return np.append(lagged, np.setdiff1d(self.weights[members].nonzero()[1], lagged))

    def among(self, members: np.ndarray) -> "Problem":
        """The equations of `members` alone. Their other causes become further terms."""
        design, columns = self.design, self.columns_of(members)
        block: Any = ..., members[:, None], members
        if self.depth is None and np.array_equal(members, np.arange(design.size)):
            return self
        layers = slice(self._n_layers)
        others = columns[len(members) * layers.stop :]
        terms = np.zeros((len(design.values), len(others)))
        terms[design.rows] = design.filtered(np.eye(len(others)), None, others) / design.row_scales
        part = replace(
            design,
            values=design.values[:, members],
            lags=layers.stop - 1,
            terms=(terms,),
            screened=False,
            shares=None if design.shares is None else design.shares[layers][block],
            delays=None if design.delays is None or self.depth else design.delays[:, members],
        )
        known = self.knowledge
        # A lag-0 edge against a path through the other variables would close a cycle.
        now = self.matrices[0] != 0
        now[block] = False
        allowed = known.allowed[layers][block]
        allowed[0] &= ~(against := _reached_from(members, now)[members].T)
        known = Knowledge(allowed, known.required[layers][block], known.required_pairs[block])
        problem = Problem(part, known, self.weights[members[:, None], columns])
        # A term costs the same as in the whole table, among whose columns it was found.
        penalties = self.penalties[members[:, None], columns]
        penalties[:, problem.n_lagged :][problem.weights[:, problem.n_lagged :] == 0] = np.inf
        penalties[:, : len(members)][against] = np.inf
        vars(problem).update(penalties=penalties, edge_penalty=self.edge_penalty)
        return problem
