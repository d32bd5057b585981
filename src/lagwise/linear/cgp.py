"""CGP-LiNGAM: one acyclic graph that carries the effects at every lag."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Literal

import numpy as np

from lagwise.data.series import Series
from lagwise.errors import InputError, check_share
from lagwise.knowledge import Knowledge, resolve_knowledge
from lagwise.linear import cgp_paper
from lagwise.linear.base import LinearModel
from lagwise.linear.cgp_filters import MOST_SWEEPS
from lagwise.linear.cgp_joint import describe, fit_process, price_edges, score_orders
from lagwise.linear.cgp_likelihood import GaussianPoint
from lagwise.linear.cgp_process import Process, ProcessFit
from lagwise.linear.fit import LinearFit
from lagwise.linear.guards import Prepared, prepare
from lagwise.linear.limits import check_rows
from lagwise.linear.moments import Sample, window_rows


@dataclass(eq=False)
class CGPLiNGAM(LinearModel):
    """x(k) = A x(k) + sum over i = 1..M of P_i(A, c) x(k - i) + e(k), with A acyclic (eq. 6).

    `edges_` lists the entries of A. `LinearModel` has the other settings and results.

    Args:
        method: "joint" maximises one likelihood over A and c; "paper" is Algorithm 1.
        lambda_1, lambda_2, lambda_3: for "paper", the l1 weights on the first filter and on c, and
            the weight of the commutators. Each is a number, or a list to search.
        validation: for "paper", the last share of the rows on which that search is scored.

    Attributes:
        coefficients_: `[i, j]` = c_ij.
        lambdas_: for "paper", the three values that were used.
        objective_history_: for "paper", eq. 12 at the start and after each sweep.
    """

    method: Literal["joint", "paper"] = "joint"
    lambda_1: float | Sequence[float] = (0.0, 3.0, 30.0)
    lambda_2: float | Sequence[float] = (0.001, 0.01, 0.1)
    lambda_3: float | Sequence[float] = (1.0, 30.0, 1000.0)
    validation: float = 0.2

    def _fit(self, series: Series) -> None:
        if self.method == "joint":
            super()._fit(series)
        elif self.method == "paper":
            self._fit_as_published(series)
        else:
            raise InputError(f'method must be "joint" or "paper", not {self.method!r}.')

    def _knowledge(self) -> Knowledge:
        return resolve_knowledge(
            self.variables_,
            0,
            forbidden=self.forbidden,
            required=self.required,
            tiers=self.tiers,
            left_out=list(self.left_out_),
            shared_graph=True,
        )

    def _score_orders(self, sample: Sample, orders: range) -> np.ndarray:
        return score_orders(sample, self._knowledge(), orders)

    def _estimate(self, sample: Sample, start: LinearFit | None, search: bool) -> LinearFit:
        assert start is None or isinstance(start, ProcessFit)
        return fit_process(sample, self._knowledge(), start, search)

    def _adopt(self, data: Prepared, fit: LinearFit, n_rows: int) -> None:
        assert isinstance(fit, ProcessFit)
        super()._adopt(data, fit, n_rows)
        self.coefficients_ = fit.process.coefficients

    def _grid(self, name: str) -> tuple[float, ...]:
        setting = getattr(self, name)
        values = list(setting) if isinstance(setting, list | tuple | np.ndarray) else [setting]
        if not values or not all(isinstance(it, Real) and 0 <= float(it) < np.inf for it in values):
            raise InputError(f"{name} must be 0 or more, or a list of such, not {setting!r}.")
        return tuple(map(float, values))

    def _fit_as_published(self, series: Series) -> None:
        orders = self._orders()
        grid = tuple(self._grid(f"lambda_{number}") for number in (1, 2, 3))
        check_share("validation", self.validation)
        if len(series.variables) > cgp_paper.MOST_VARIABLES:
            raise InputError(
                f'method="paper" takes at most {cgp_paper.MOST_VARIABLES} variables, not '
                f'{len(series.variables):,}. Use method="joint".'
            )
        # The paper's own experiments draw explosive series, so they are reported and not refused.
        data = prepare(series, orders[0], check_stationarity=False)
        self._note_input(data)
        algorithm = cgp_paper.Algorithm(grid, self.validation, self._knowledge(), self.random_state)
        complete = ~np.isnan(data.values).any(axis=1)
        lags = orders[0]
        if self.lags == "auto":
            orders = self._feasible(orders, data)
            widest = _in_noise_units(data, complete, orders[-1])[1]
            samples = [widest.truncate(order) for order in orders]
            scores = [cgp_paper.normalised_aic(it, algorithm.fit(it).process) for it in samples]
            lags = self._choose_order(orders, np.array(scores))

        unit, sample = _in_noise_units(data, complete, lags)
        outcome = algorithm.fit(sample)
        graph = outcome.process.graph * unit[:, None] / unit
        sample = replace(sample, values=data.values)
        point = GaussianPoint(sample, Process(graph, outcome.process.coefficients)).with_noise()
        fit = describe(point, price_edges(sample, algorithm.knowledge), np.zeros(graph.shape, bool))
        count = cgp_paper.count_parameters(sample.size, lags)
        self._adopt(data, replace(fit, n_parameters=count), sample.n_rows)
        self.lambdas_, self.objective_history_ = outcome.lambdas, outcome.objective
        if not complete.all():
            total = len(window_rows(data.bounds, lags))
            self.notes_.append(f"{sample.n_rows:,} of {total:,} windows had no gap and were used.")
        if len(outcome.objective) > MOST_SWEEPS:
            self.notes_.append(f"The filters were still moving after {MOST_SWEEPS} sweeps.")


def _in_noise_units(data: Prepared, complete: np.ndarray, lags: int) -> tuple[np.ndarray, Sample]:
    """Each column's one-step forecast error, and the complete windows measured in it.

    The penalties of Algorithm 1 depend on the units, and the graph must not.
    """
    rows = window_rows(data.bounds, lags, complete)
    advice = "" if complete.all() else ' method="joint" also uses the windows that have gaps.'
    check_rows(len(rows), len(data.kept), lags, advice)
    moments = Sample(data.values, rows, lags, len(rows)).moments
    data.check_determined(moments)
    unit = np.sqrt(moments.innovation_covariances()[-1].diagonal())
    return unit, Sample(data.values / unit, rows, lags, len(rows))
