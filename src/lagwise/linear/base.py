"""What the linear estimators share: settings, guards, gaps, units and the tables of results."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from lagwise.data.series import Series
from lagwise.errors import InputError, check_count
from lagwise.estimator import Estimator
from lagwise.knowledge import Edges, Tiers
from lagwise.linear.completion import first_sample, fit_through_gaps
from lagwise.linear.dynamics import LinearDynamics
from lagwise.linear.fit import LinearFit
from lagwise.linear.guards import Prepared, prepare
from lagwise.linear.limits import check_lags
from lagwise.linear.moments import Sample


@dataclass(eq=False)
class LinearModel(Estimator, LinearDynamics):
    """Base of the models x(k) = intercept + sum over i = 0..lags of B_i x(k - i) + e(k).

    Args:
        lags: the order M, or "auto" to choose it between `min_lags` and `max_lags`.
        forbidden, required: lists of (cause, effect).
        tiers: lists of names; no variable causes one of an earlier tier.
        check_stationarity: refuse a column with a trend, a unit root or explosive growth.

    Attributes:
        adjacency_matrices_: `[lag, effect, cause]`, in the data's units, as is `intercept_`.
        noise_scale_: the standard deviation of each variable's noise.
        noise_: the densities of the modelled variables' noise, in standardised units.
        outliers_: the absurd readings that were treated as gaps (row, variable, value).
        order_scores_: each order that was tried and its score, the lowest winning.
        log_likelihood_: of the `n_rows_` fitted rows, in the data's units.
    """

    lags: int | Literal["auto"] = "auto"
    min_lags: int = 1
    max_lags: int = 5
    forbidden: Edges = None
    required: Edges = None
    tiers: Tiers = None
    check_stationarity: bool = True
    random_state: int | None = 0

    @abstractmethod
    def _score_orders(self, sample: Sample, orders: range) -> np.ndarray:
        """A criterion for each order on the rows of `sample`; the lowest wins."""

    @abstractmethod
    def _estimate(self, sample: Sample, start: LinearFit | None, search: bool) -> LinearFit:
        """Fit `sample`, from `start` if there is one. Its edges change only if `search`."""

    def _orders(self) -> range:
        if self.random_state is not None:
            check_count("random_state", self.random_state, 0)
        if not isinstance(self.lags, str):
            check_count("lags", self.lags)
            return range(self.lags, self.lags + 1)
        if self.lags != "auto":
            raise InputError(f'lags must be a whole number or "auto", not {self.lags!r}.')
        check_count("min_lags", self.min_lags)
        check_count("max_lags", self.max_lags, self.min_lags)
        check_lags("max_lags", self.max_lags)
        return range(self.min_lags, self.max_lags + 1)

    def _fit(self, series: Series) -> None:
        orders = self._orders()
        data = prepare(series, orders[0], check_stationarity=self.check_stationarity)
        self._note_input(data)
        lags, sample = orders[0], None
        if self.lags == "auto":
            orders = self._feasible(orders, data)
            sample = first_sample(data, orders[-1], np.random.default_rng(self.random_state))
            lags = self._choose_order(orders, self._score_orders(sample, orders))
        # Fresh streams, so that the result does not depend on which other orders were tried.
        if sample is None or sample.lags > lags:
            sample = first_sample(data, lags, np.random.default_rng(self.random_state))
        rng = np.random.default_rng(self.random_state).spawn(1)[0]
        fit, sample = self._fit_sample(data, sample, rng)
        self._adopt(data, fit, sample.n_rows)

    def _fit_sample(
        self, data: Prepared, sample: Sample, rng: np.random.Generator
    ) -> tuple[LinearFit, Sample]:
        return fit_through_gaps(data, sample, self._estimate, rng)

    def _feasible(self, orders: range, data: Prepared) -> range:
        """The `orders` that the data is long enough for."""
        most = max(order for order in orders if data.supports(order))
        if most < orders[-1]:
            self.notes_.append(f"The size of the data allows no order above {most}.")
        return range(orders[0], most + 1)

    def _note_input(self, data: Prepared) -> None:
        self.left_out_ = dict(data.left_out)
        self.outliers_ = data.outliers
        self.notes_ += data.notes

    def _choose_order(self, orders: range, scores: np.ndarray) -> int:
        self.order_scores_ = pd.DataFrame({"lags": np.array(orders), "score": scores})
        lags = orders[int(np.argmin(scores))]
        advice = " It is the largest that was tried." * (lags == orders[-1] > orders[0])
        self.notes_.append(f"Order {lags} scored best of {orders[0]} to {orders[-1]}.{advice}")
        return lags

    def _adopt(self, data: Prepared, fit: LinearFit, n_rows: int) -> None:
        """Set the results from a fit to `data`."""
        size, kept = len(data.variables), data.kept
        matrices = fit.matrices * data.scale[:, None] / data.scale
        self.lags_ = len(matrices) - 1
        self.adjacency_matrices_ = np.zeros((len(matrices), size, size))
        self.adjacency_matrices_[:, kept[:, None], kept] = matrices
        self.intercept_, self.noise_scale_ = np.zeros(size), np.zeros(size)
        offset = (fit.intercept + fit.noise.mean) * data.scale
        self.intercept_[kept] = offset + data.centre - matrices.sum(axis=0) @ data.centre
        self.noise_scale_[kept] = fit.noise.deviation * data.scale
        self.noise_ = fit.noise
        self.n_rows_, self.n_parameters_ = n_rows, fit.n_parameters
        self.log_likelihood_ = float(fit.log_likelihood - n_rows * np.log(data.scale).sum())

        terms = np.nonzero(fit.matrices[: len(fit.evidence)])
        # Rounding keeps the order of equally certain edges the same in any units.
        ranking = np.argsort(-fit.evidence[terms].round(6), kind="stable")
        lag, effect, cause = terms = tuple(index[ranking] for index in terms)
        names = pd.Index(data.variables)
        self.edges_ = pd.DataFrame(
            {
                "cause": names.array.take(kept[cause]),
                "effect": names.array.take(kept[effect]),
                "lag": lag,
                "weight": matrices[terms],
                "strength": fit.matrices[terms],
                "score": fit.evidence[terms],
                "oriented": (lag > 0) | fit.oriented[effect, cause],
            },
            copy=False,
        )
        scores = np.zeros((size, size))
        scores[kept[:, None], kept] = fit.evidence.max(axis=0).T
        np.fill_diagonal(scores, 0)
        self.scores_ = pd.DataFrame(scores, names.rename("cause"), names.rename("effect"))
        if (cause == effect).all():
            self.notes_.append(
                "No edge between two variables was found: none improves the fit by more than "
                "chance would. The scores rank the pairs all the same."
            )

    def _draw_noise(self, rng: np.random.Generator, n_rows: int) -> np.ndarray:
        """rows x all variables, in the data's units."""
        kept = self.noise_scale_ > 0
        noise = np.zeros((n_rows, len(kept)))
        noise[:, kept] = self.noise_.draw(rng, n_rows) / self.noise_.deviation
        return noise * self.noise_scale_
