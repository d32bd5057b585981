"""One equation in all regimes at once, with a term shared unless its weight clearly differs.

A candidate is a column in a set of regimes. A column's weight in a regime is the sum over the sets
that hold it, so one sparse regression finds the edges that stay, appear, vanish and change.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from lagwise.regression.design import Design
from lagwise.regression.graph_search import CHANCE_GAIN
from lagwise.regression.reversal import shape_gain
from lagwise.regression.selection import select_terms

CHANGE_PRICE = 6.0  # set on simulations: what a set of regimes pays beyond its column and its kind
LENIENCY = 0.6  # of its penalty, at which a column becomes a candidate
EVERY_SET, EVERY_RUN = 5, 12  # limits on cost: the most regimes for which these are tried


def regime_sets(count: int) -> np.ndarray:
    """sets x regimes, the set of all first."""
    if count <= EVERY_SET:
        return np.array(list(product([True, False], repeat=count))[:-1])
    lengths = range(1, count) if count <= EVERY_RUN else (1, count - 1)
    runs = [np.roll(np.arange(count) < it, start) for it in lengths for start in range(count)]
    return np.array([np.ones(count, dtype=bool), *runs])


@dataclass(frozen=True, eq=False)
class JointEquation:
    """`weights` and their `evidence` are regimes x columns.

    Attributes
    ----------
    differences
        For each column, twice the log-likelihood that it adds by not being shared.
    cost
        Minus twice the log-likelihood, plus the `penalty` of the terms.
    """

    weights: np.ndarray
    evidence: np.ndarray
    differences: np.ndarray
    cost: float
    penalty: float


class JointRegressions:
    """Regressions on the `designs` of the regimes, which have their own levels and noise.

    Attributes
    ----------
    penalties
        `[effect, column]`, for a shared term, as `select_terms` takes them.
    doubts
        `[effect, column]`, the factor by which the rows overstate the evidence of a difference.
    least_change
        The smallest difference worth a term, in noise deviations for one of the column.
    """

    def __init__(
        self, designs: list[Design], penalties: np.ndarray, least_change: float = 0.0
    ) -> None:
        self.designs, self.penalties, self.least_change = designs, penalties, least_change
        self.doubts, self.sets = np.ones(penalties.shape), regime_sets(len(designs))
        self.counts = np.array([it.n_rows for it in designs])
        self.covariances = np.array([it.moments.covariance for it in designs])
        self._known: dict[tuple[int, bytes], JointEquation] = {}

    def doubt(self, doubts: np.ndarray) -> None:
        self.doubts = self.doubts * doubts
        self._known.clear()

    def equation(self, effect: int, open_: np.ndarray) -> JointEquation:
        """By least squares, on the columns that are `open_` (regimes x columns)."""
        key = effect, open_.tobytes()
        if key not in self._known:
            self._known[key] = self.select(effect, open_, self.covariances[:, effect])
        return self._known[key]

    def select(
        self,
        effect: int,
        open_: np.ndarray,
        moments: np.ndarray,
        precisions: np.ndarray | None = None,
    ) -> JointEquation:
        """From each regime's `moments` with the columns, and the `precisions` of their rows."""
        penalties, variances = self.penalties[effect], self.covariances[:, effect, effect]
        lenient = np.where(open_, LENIENCY * penalties, np.inf)
        apart = [
            select_terms(covariance, covariance[effect], own, variance=variance, n_rows=count)
            for covariance, own, variance, count in zip(
                self.covariances, lenient, variances, self.counts, strict=True
            )
        ]
        if precisions is None:
            spare = (self.counts - [it.chosen.sum() + 1 for it in apart]).clip(1)
            left = _floored(variances - [it.explained for it in apart])
            precisions = spare / left
        together = select_terms(
            np.tensordot(precisions, self.covariances, 1), precisions @ moments, lenient.max(axis=0)
        )
        columns = np.flatnonzero(np.any([it.chosen for it in (*apart, together)], axis=0))

        sets, width = self.sets.astype(float), len(self.sets) * len(columns)
        blocks = self.covariances[:, columns[:, None], columns] * precisions[:, None, None]
        information = np.tensordot(sets[:, None] * sets, blocks, 1).swapaxes(1, 2)
        information = information.reshape(width, width)
        moment = (sets @ (moments[:, columns] * precisions[:, None])).ravel()
        prices = self._prices(effect, open_, columns).ravel()
        start = np.zeros(width, dtype=bool)
        start[: len(columns)] = together.chosen[columns]
        found = select_terms(information, moment, prices, start=start)
        if (regrouped := self._regrouped(found.chosen)) is not None:
            second = select_terms(information, moment, prices, start=regrouped)
            found = max(
                found, second, key=lambda it: it.explained - prices[it.chosen].clip(0).sum()
            )

        shape = len(sets), len(columns)
        chosen, weights = found.chosen.reshape(shape), np.zeros(open_.shape)
        weights[:, columns] = sets.T @ found.weights.reshape(shape)
        evidence, differences = together.evidence * open_, np.zeros(open_.shape[1])
        for place in np.flatnonzero(chosen.any(axis=0)):
            others = chosen.copy()
            others[:, place] = False
            within = weights[:, columns[place]] != 0
            evidence[within, columns[place]] = found.explained - _explained(
                information, moment, others
            )
            if chosen[1:, place].any():
                others[0, place] = open_[:, columns[place]].all()
                loss = found.explained - _explained(information, moment, others)
                differences[columns[place]] = max(loss / self.doubts[effect, columns[place]], 1e-9)
        penalty = float(prices[found.chosen].clip(0).sum())
        cost = self._misfit(effect, weights) + penalty
        return JointEquation(weights, evidence, differences, cost, penalty)

    def _regrouped(self, chosen: np.ndarray) -> np.ndarray | None:
        """The same model in sets that do not overlap, one of which may then prove to be idle."""
        chosen = chosen.reshape(len(self.sets), -1).copy()
        if not len(places := np.flatnonzero(chosen.sum(axis=0) > 1)):
            return None
        for place in places:
            members = self.sets[chosen[:, place]].T
            alike = (members[:, None] == members).all(axis=2)
            chosen[:, place] = (self.sets[:, None] == alike).all(axis=2).any(axis=1)
        return chosen.ravel()

    def _prices(self, effect: int, open_: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """sets x `columns`."""
        shared, rows = self.penalties[effect, columns], self.sets @ self.counts
        total = self.counts.sum()
        own = shared.clip(np.log(total)) + CHANGE_PRICE + 2 * np.log(max(len(self.sets) - 1, 1))
        least = self.least_change**2 * rows * (1 - rows / total)
        prices = np.maximum(own * self.doubts[effect, columns], own + least[:, None])
        prices[0] = shared
        return np.where(self.sets @ ~open_[:, columns], np.inf, prices)

    def residuals(self, effect: int, weights: np.ndarray) -> list[np.ndarray]:
        """Those of each regime, about its own level."""
        filters = -weights
        filters[:, effect] = 1
        used = np.flatnonzero(filters.any(axis=0))
        return [
            design.filtered(it[None, used], it[None] @ design.moments.means, used)[:, 0]
            for design, it in zip(self.designs, filters, strict=True)
        ]

    def _misfit(self, effect: int, weights: np.ndarray) -> float:
        residuals = self.residuals(effect, weights)
        variances = _floored(np.array([it.var() for it in residuals]))
        even = np.concatenate([it / np.sqrt(v) for it, v in zip(residuals, variances, strict=True)])
        return self.counts @ np.log(variances) - shape_gain(even, self.counts.sum(), CHANCE_GAIN)


def _floored(variances: np.ndarray) -> np.ndarray:
    """A variable may stand still in one regime, which must not then outweigh all the others."""
    return np.maximum(variances, 1e-4 * variances.max() + 1e-15)


def _explained(information: np.ndarray, moment: np.ndarray, chosen: np.ndarray) -> float:
    terms = np.flatnonzero(chosen)
    return moment[terms] @ np.linalg.lstsq(information[terms[:, None], terms], moment[terms])[0]
