"""The structural VAR: a free sparse matrix for each lag."""

from dataclasses import dataclass, replace
from typing import ClassVar, cast

import numpy as np

from lagwise.confounding.drivers import find_drivers
from lagwise.confounding.summary import on_clock_of
from lagwise.core.knowledge import named_lags
from lagwise.core.series import Series
from lagwise.estimator.free_lags import FreeLagModel
from lagwise.estimator.learnt import Learnt
from lagwise.estimator.linear import LinearModel
from lagwise.estimator.traits import Section, Traits
from lagwise.regression.design import Design
from lagwise.regression.fit import LinearFit
from lagwise.regression.graph_search import GraphSearch
from lagwise.regression.guards.prepared import Prepared
from lagwise.regression.orientation import SIGN_NOTE, skew_lean
from lagwise.regression.penalties import edge_penalty, term_penalties
from lagwise.regression.sensor_noise import describe_sensor_noise
from lagwise.regression.weights import Weights
from lagwise.svar.allowances import behind_sensors
from lagwise.svar.constraints import obeying
from lagwise.svar.feedback import (
    describe_cycles,
    describe_slow_sensors,
    feedback_obeying,
    with_feedback,
)
from lagwise.svar.neutrality import with_passing_pushes
from lagwise.svar.search import FreeLagFit, as_fit, finish, first_search, worth_refining


@dataclass(eq=False)
class StructuralVAR(FreeLagModel, LinearModel):
    """A free sparse matrix of effects for each lag.

    The model is x(k) = intercept + sum over i = 0..lags of B_i x(k - i) + e(k). The later lags
    may form feedback loops. B_0 is acyclic, unless the data clearly shows feedback within a step.

    Parameters
    ----------
    lags : int or "auto", default "auto"
        The number of lags, or "auto" for the best from `min_lags` to `max_lags`.
    min_lags : int, default 1
        The fewest lags to try.
    max_lags : int or "auto", default "auto"
        The longest delay to look for. "auto" is 48 steps, or a cycle of the clock up to 100.
    forbidden : list of tuple, optional
        Edges that cannot exist, each as (cause, effect) or (cause, effect, lag).
    required : list of tuple, optional
        Edges that must exist, written as `forbidden` is.
    tiers : list of list of str, optional
        Groups of names, earliest first. No variable causes one of an earlier tier.
    check_stationarity : bool, default True
        Adjust for a trend or a unit root, or else refuse it. False fits any drift as it is.
    random_state : int or None, default 0
        The seed of the draws that fill gaps.
    allow_drivers : bool, default True
        Look for hidden common drivers, and keep only the edges that they do not explain.
    delays : list of tuple, optional
        Long delays to consider beside the `lags`, each as (cause, lag).
    allow_feedback : bool, default True
        Look for feedback that is faster than the sampling. False keeps lag 0 acyclic.
    adjust : "auto", False or list of str, default "auto"
        Adjust the table as it needs, not at all, or only for some of faults, log, cycle, trend,
        shift, recording, time, difference, volatility and noise.
    exogenous : str or list of str, optional
        Columns that no other causes, such as the weather or a set point.
    causal_order : list of str, optional
        Names, earliest first. Within one step none causes an earlier one; at a lag, any may.

    Attributes
    ----------
    hidden_drivers_ : HiddenDrivers or None
        None where there is no sign of any.
    has_feedback_ : bool
        Whether lag 0 has a cycle, or the edges were read from the levels behind slow sensors.
    predictive_matrices_, predictive_intercept_ : ndarray
        The equations that the noise belongs to. They are `adjacency_matrices_` and `intercept_`,
        unless there are drivers or sensor noise: a link that they make is no edge, but it still
        helps to forecast and to fill gaps.

    References
    ----------
    .. [1] A. Hyvärinen, K. Zhang, S. Shimizu and P. O. Hoyer (2010). Estimation of a Structural
       Vector Autoregression Model Using Non-Gaussianity. Journal of Machine Learning Research 11,
       1709-1731. The model is theirs; it is fitted here by a penalised likelihood search.

    Examples
    --------
    >>> import numpy as np, lagwise as lw
    >>> data = np.random.default_rng(0).laplace(size=(500, 2))
    >>> data[1:, 1] += 0.8 * data[:-1, 0]
    >>> model = lw.StructuralVAR().fit(data)
    >>> model.edges_[["cause", "effect", "lag", "weight"]].round(1)
      cause effect  lag  weight
    0    x0     x1    1     0.8
    """

    traits: ClassVar[Traits] = replace(
        LinearModel.traits, description="a structural VAR, in which each lag has its own graph"
    )

    allow_feedback: bool = True

    has_feedback_ = False
    _spares_drivers = False  # for one search, which needs none

    def sections(self) -> list[Section]:
        method = (
            "We fitted a structural vector autoregression with non-Gaussian noise [@varlingam]. A "
            "search on the penalised likelihood chose its edges and their directions within a "
            "step, starting from pairwise likelihood ratios [@pairwise]."
        )
        method += " Feedback loops within a step were found and kept." * self.has_feedback_
        return [Section("methods", method), *super().sections()]

    def _learn(self, data: Prepared) -> Learnt:
        learnt = super()._learn(data)
        if not self.allow_feedback:
            return learnt
        knowledge, sensors = self._knowledge_of(learnt.design), "noise" in self.adjusts
        return with_feedback(learnt, data, knowledge, sensors=sensors, seed=self.random_state)

    def _learn_beside(self, data: Prepared, free: Learnt, barred: np.ndarray) -> Learnt:
        """A constraint leaves links unexplained, so only the free fit can speak for drivers."""
        assert isinstance(free.fit, FreeLagFit)
        if free.fit.has_feedback:
            knowledge, full = (
                self._knowledge_of(free.design),
                self._edge_knowledge(free.design.reach),
            )
            holds_all = knowledge.required.sum() == full.required.sum()
            if holds_all and (fit := feedback_obeying(free.fit, free.design, data, knowledge)):
                return replace(free, fit=fit)
            return self._with(_spares_drivers=True)._learn(data)
        acyclic = self._with(allow_feedback=False)
        if free.fit.drivers is not None:
            return acyclic._learn(data)
        learnt = acyclic._with(_lifted=barred, _spares_drivers=True)._learn(data)
        assert isinstance(learnt.fit, FreeLagFit)
        if not barred.any():
            return learnt
        allowed = self._knowledge_of(learnt.design).allowed
        return replace(learnt, fit=obeying(learnt.fit, learnt.design, allowed))

    def _score_orders(self, design: Design, orders: range) -> np.ndarray:
        """The cost of each order's sparse model. Each lag has a penalty, lest a fluke win it."""
        knowledge, innovations = self._knowledge_of(design), design.innovations()
        penalties = np.full(knowledge.allowed.shape, edge_penalty(design.n_rows, design.size))
        if design.caution > 1:
            # The chance gains of so many terms would add up to pay for any lag.
            penalties = term_penalties(design.n_rows, knowledge.allowed)
        search = first_search(design, knowledge, innovations, penalties)
        if worth_refining(search):
            search.improve()
        scores = {}
        for lags in reversed(orders):
            penalties[lags + 1 : design.order + 1] = np.inf
            search.repenalise(penalties, search.kept)
            scores[lags] = search.cost + lags * np.log(design.n_rows)
        named = named_lags("required", self.required)
        least = max((lag for lag in named if lag <= design.order), default=0)
        return np.array([scores[lags] if lags >= least else np.inf for lags in orders])

    def _search(
        self, design: Design, innovations: np.ndarray, start: FreeLagFit | None
    ) -> GraphSearch:
        knowledge = self._knowledge_of(design)
        kept = None if start is None else start.matrices != 0
        penalties = term_penalties(design.n_rows, knowledge.allowed, kept)
        if start is None:
            search = first_search(design, knowledge, innovations, penalties)
        else:
            search = GraphSearch(design, knowledge, start.order, penalties, start=kept)
        search.lean = skew_lean(design, innovations)
        return search

    def _fit_design(
        self, data: Prepared, design: Design, rng: np.random.Generator
    ) -> tuple[LinearFit, Design]:
        """Drivers are judged on the first `design`, whose gaps were filled to favour no graph."""
        fit, last = super()._fit_design(data, design, rng)
        if self.allow_drivers and not self._spares_drivers:
            noises = last.residuals(fit.matrices, fit.intercept)
            drivers = find_drivers(design, self._knowledge_of(design), fit, noises=noises)
            fit = replace(cast(FreeLagFit, fit), drivers=drivers)
        return fit, last

    def _estimate(self, design: Design, start: LinearFit | None, search: bool) -> FreeLagFit:
        assert start is None or isinstance(start, FreeLagFit)
        if start is not None and not search:
            weights = Weights(design, start.matrices)
            weights.climb()
            return as_fit(weights, start.evidence, start.oriented, start.order)
        graph = self._search(design, design.innovations(), start)
        if not self.allow_drivers or worth_refining(graph):
            graph.settle()
        return finish(graph)

    def _learn_with_allowances(self, data: Prepared) -> tuple[Learnt, FreeLagFit]:
        learnt = self._learn_within_constraints(data)
        fit, design = cast(FreeLagFit, learnt.in_full()), learnt.design
        if fit.has_feedback:
            return learnt, fit
        if "noise" in self.adjusts and self.contradictions_ is None:
            knowledge = self._edge_knowledge(len(fit.matrices) - 1)
            fit = behind_sensors(fit, data, design, knowledge, self.random_state)
        summed = np.isin(
            data.names, [it for by in self.transforms_ if by.lead_in for it in by.columns]
        )
        if summed.any() and fit.graph is fit and "difference" in self.adjusts:
            allowed = self._edge_knowledge(len(fit.matrices) - 1).allowed
            fit = with_passing_pushes(fit, data, summed, allowed) if design.delays is None else fit
        return learnt, fit

    def _fit(self, series: Series) -> None:
        super()._fit(series)
        if self.hidden_drivers_ is not None:
            self.hidden_drivers_ = on_clock_of(self.hidden_drivers_, series)

    def _adopt(self, data: Prepared, fit: LinearFit, n_rows: int) -> None:
        assert isinstance(fit, FreeLagFit)
        self._adopt_beside_drivers(data, fit, fit.drivers, n_rows)
        if fit.sensors is not None:
            self._allow("noise", *describe_sensor_noise(fit.sensors, data.names))
        if fit.slow is not None:
            self._allow("noise", *describe_slow_sensors(fit.slow, data.names))
        # Slow sensors have a note of their own, and broad drivers a graph of their own.
        if fit.turns_on_signs and not fit.slow and (not fit.drivers or fit.drivers.are_small):
            self.notes_.append(SIGN_NOTE)
        self.has_feedback_ = fit.has_feedback
        self.notes_ += describe_cycles(fit.graph.matrices[0], data.names)

    def _predictors(self) -> tuple[np.ndarray, np.ndarray]:
        return self.predictive_matrices_, self.predictive_intercept_
