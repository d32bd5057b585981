"""The structural VARs of all regimes together: their causal orders, and their final weights."""

from dataclasses import replace

import numpy as np

from lagwise.core.knowledge import Knowledge
from lagwise.regimes.joint import JointEquation, JointRegressions
from lagwise.regression.density import fit_noise
from lagwise.regression.design import Design
from lagwise.regression.graph_search import DEPTH, FIRM
from lagwise.regression.moments import by_lag
from lagwise.regression.orientation import DECISIVE, compelled
from lagwise.regression.reversal import Equation, Reversal, ReversalSearch
from lagwise.regression.selection import Selection

FEWEST_SPARE = 4  # batches beyond one a regime, from which their scatter can be judged


class JointGraphs:
    """An equation for each variable, given a causal order for each regime.

    Attributes
    ----------
    orders
        regimes x variables, causes first.
    margins
        What it costs to reverse `[effect, cause]`: first in each regime alone, and last in all.
    """

    def __init__(
        self, regressions: JointRegressions, knowledge: Knowledge, orders: np.ndarray
    ) -> None:
        self.regressions, self.knowledge, self.orders = regressions, knowledge, orders
        self.size = size = orders.shape[1]
        self.margins = np.zeros((len(orders) + 1, size, size))
        self.refit()

    def refit(self) -> None:
        self.equations = [self.equation(it, self.orders) for it in range(self.size)]

    def _open(self, effect: int, orders: np.ndarray) -> np.ndarray:
        places, width = orders.argsort(axis=1), self.regressions.penalties.shape[1]
        open_ = np.ones((len(orders), width), dtype=bool)
        open_[:, : self.size] = places < places[:, effect, None]
        return open_

    def equation(self, effect: int, orders: np.ndarray) -> JointEquation:
        return self.regressions.equation(effect, self._open(effect, orders))

    @property
    def cost(self) -> float:
        return sum(it.cost for it in self.equations)

    def _stacked(self, name: str) -> np.ndarray:
        wide = np.array([getattr(it, name) for it in self.equations])
        return np.array([by_lag(it, self.size) for it in wide.swapaxes(0, 1)])

    @property
    def matrices(self) -> np.ndarray:
        """`[regime, layer, effect, cause]`, as is `evidence`."""
        return self._stacked("weights")

    @property
    def evidence(self) -> np.ndarray:
        return self._stacked("evidence")

    @property
    def differences(self) -> np.ndarray:
        return by_lag(np.array([it.differences for it in self.equations]), self.size)

    def improve(self) -> None:
        """Reverse lag-0 edges in all regimes at once, and then in each alone."""
        every = np.arange(len(self.orders))
        shared = bool((self.orders == self.orders[0]).all())
        for regimes in [every] * shared + list(every[:, None]):
            turns = _Turns(self, regimes)
            turns.improve()
            self.orders[regimes], self.equations = turns.order, turns.joint
        if not shared:
            self.margins[-1] = self.margins[:-1].min(axis=0)

    def directions(self, regime: int) -> np.ndarray:
        """`[effect, cause]`: the lag-0 edges of `regime` whose direction is settled."""
        graphs, knowledge = self.matrices[:, 0] != 0, self.knowledge
        margins = np.where(graphs.all(axis=0), self.margins[-1], self.margins[regime])
        known = knowledge.required[0] | ~knowledge.allowed[0].T
        return compelled(graphs[regime], known | (margins > DECISIVE), margins > FIRM)

    def _standardised(self, effect: int) -> tuple[list[np.ndarray], np.ndarray]:
        residuals = self.regressions.residuals(effect, self.equations[effect].weights)
        spreads = np.array([it.std() for it in residuals])
        spreads = spreads.clip(1e-2 * spreads.max())
        return [it / spread for it, spread in zip(residuals, spreads, strict=True)], spreads

    def doubt(self, batches: list[np.ndarray]) -> None:
        """Judge differences by the scatter among `batches`, which numbers each regime's rows.

        Subjects, or stretches of a real series, differ by more than independent rows would.
        """
        designs, evens = self.regressions.designs, map(self._standardised, range(self.size))
        columns = list(zip(*(even for even, _ in evens), strict=True))
        scatter, expected, spare = 0.0, 0.0, 0
        for design, residuals, batch in zip(
            designs, map(np.transpose, columns), batches, strict=True
        ):
            numbers, counts = np.unique(batch, return_counts=True)
            pieces = (np.flatnonzero(batch == it) for it in numbers)
            parts = ((_part(design, rows), residuals[rows]) for rows in pieces)
            total, squares = 0.0, 0.0
            for (part, signals), count in zip(parts, counts, strict=True):
                sums = part.correlate(signals)
                total, squares = total + sums, squares + sums**2 / count
            scatter += (squares - total**2 / len(batch)) * design.weight
            expected += (len(counts) - 1) * design.moments.covariance.diagonal()
            spare += len(counts) - 1
        if spare >= FEWEST_SPARE:
            # A scatter that is itself uncertain raises the threshold, as in Student's test.
            ratios = scatter / np.maximum(expected, 1e-12)
            surplus = (ratios - 1 - np.sqrt(2 / spare)).clip(0)
            self.regressions.doubt(1 + surplus * (1 + 2 * DECISIVE / spare))
            self.refit()

    def sharpen(self, untied: np.ndarray) -> None:
        """Choose the terms again by a step of Fisher scoring, with a density for each noise."""
        regressions, designs = self.regressions, self.regressions.designs
        cuts = np.cumsum([len(it.rows) for it in designs])
        for effect in np.flatnonzero(untied).tolist():
            evens, spreads = self._standardised(effect)
            even = np.concatenate(evens)[:, None]
            noise = fit_noise(even, weight=regressions.counts.sum() / len(even))
            pulls, information = np.split(noise.evaluate(even)[1], cuts[:-1]), noise.information[0]
            slopes = [
                it.correlate(pull)[0] / len(pull) for it, pull in zip(designs, pulls, strict=True)
            ]
            moments = np.einsum(
                "rc,rcd->rd", self.equations[effect].weights, regressions.covariances
            )
            moments += slopes * (spreads / information)[:, None]
            precisions = regressions.counts * information / spreads**2
            open_ = self._open(effect, self.orders)
            self.equations[effect] = regressions.select(effect, open_, moments, precisions)


def _part(design: Design, rows: np.ndarray) -> Design:
    """Some `rows` of `design`, centred as all of them are."""
    weights = None if design.row_weights is None else design.row_weights[rows]
    part = replace(design, rows=design.rows[rows], row_weights=weights)
    vars(part)["moments"] = design.moments
    return part


class _Turns(ReversalSearch):
    """The reversal search for some `regimes` that share an order, while the others keep theirs."""

    def __init__(self, graphs: JointGraphs, regimes: np.ndarray) -> None:
        depth = DEPTH if len(regimes) > 1 else DEPTH - 1
        super().__init__(graphs.orders[regimes[0]].copy(), graphs.knowledge.required[0], depth)
        self.graphs, self.regimes = graphs, regimes
        self._whole: dict[Equation, JointEquation] = {}
        self.equations = [self._seen(it) for it in graphs.equations]

    @property
    def joint(self) -> list[JointEquation]:
        return [self._whole[it] for it in self.equations]

    def _seen(self, joint: JointEquation) -> Equation:
        weights, evidence = joint.weights[self.regimes], joint.evidence[self.regimes]
        terms = Selection(weights.any(axis=0), weights.mean(axis=0), evidence.max(axis=0), 0.0)
        self._whole[equation := Equation(terms, joint.cost, joint.penalty)] = joint
        return equation

    def refit(self, node: int, order: np.ndarray, start: np.ndarray) -> Equation:
        orders = self.graphs.orders.copy()
        orders[self.regimes] = order
        return self._seen(self.graphs.equation(node, orders))

    def note_trial(self, effect: int, cause: int, move: Reversal | None) -> None:
        place = self.regimes[0] if len(self.regimes) == 1 else -1
        self.graphs.margins[place, effect, cause] = np.inf if move is None else move.cost
