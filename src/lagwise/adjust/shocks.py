"""Telling a bad reading from a real shock: only a shock reaches later steps.

These are the additive and the innovational outliers of Fox (1972), under a sparse VAR.
"""

from dataclasses import dataclass, replace

import numpy as np

from lagwise.adjust.follow_up import RARE, follow_up, misread
from lagwise.core.tags import stored
from lagwise.core.windows import window_rows
from lagwise.regression.design import Design
from lagwise.regression.selection import select_terms

LAGS = 2
ROWS_A_TERM = 10
MOST_VARIABLES = 100  # a limit on cost
SUSPECT = 3.5  # an innovation in robust standard deviations, past which it is kept out of the fit
REAL = 10.0  # in twice the log-likelihood, for an outlier to be believed after all
SPIKY = 3.0  # by how many the plainly bad among the rare innovations must outweigh the real
TRACE = 0.25  # the same, for a column of a table that has shown bad readings
PENALTY = 10.0  # in twice the log-likelihood, for a weight of the VAR
RESTING = 0.1  # of a column's readings; with more at its floor or ceiling, it moves in bursts


def _carried_forward(values: np.ndarray, hidden: np.ndarray) -> np.ndarray:
    """With the last reading in each `hidden` cell; the values are centred, so zero at the start."""
    if not hidden.any():
        return values
    last = np.maximum.accumulate(np.where(hidden, 0, np.arange(len(values))[:, None]))
    return np.take_along_axis(np.where(hidden, 0, values), last, axis=0)


def _sparse_fit(design: Design) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The matrices, intercept and precision. A chance weight would make shocks seem ignored."""
    size, covariance = design.size, design.moments.covariance
    past, weights = np.ascontiguousarray(covariance[size:, size:]), np.zeros((size, design.width))
    for effect, moment in enumerate(covariance[:size]):
        chosen = select_terms(
            past,
            moment[size:],
            np.full(len(past), PENALTY),
            start=np.arange(len(past)) == effect,
            variance=moment[effect],
            n_rows=design.n_rows,
        ).chosen
        used = np.arange(size, design.width)[chosen]
        weights[effect, used] = np.linalg.solve(covariance[np.ix_(used, used)], moment[used])
    matrices = weights.reshape(size, LAGS + 1, size).transpose(1, 0, 2).copy()
    precision = np.linalg.inv(design.moments.innovation_covariances()[-1])
    return matrices, design.moments.intercept(matrices), precision


def _spread(innovations: np.ndarray) -> np.ndarray:
    """Such that noise passes `RARE` spreads once in 3,000 steps, if its tail is exponential."""
    sizes = np.sort(np.abs(innovations), axis=0)
    counts = np.count_nonzero(~np.isnan(sizes), axis=0)
    high, higher = np.take_along_axis(sizes, np.outer([0.8, 0.95], counts).astype(int), axis=0)
    return np.maximum((higher + 3.6 * (higher - high)) / RARE, 0.8 * np.nanmean(sizes, axis=0))


def _moves_in_bursts(values: np.ndarray) -> np.ndarray:
    """Such as rain. A large value need not last there, although small ones do."""
    ends = np.fmin.reduce(values), np.fmax.reduce(values)
    resting = np.maximum(*(np.count_nonzero(values == end, axis=0) for end in ends))
    return resting > RESTING * np.count_nonzero(~np.isnan(values), axis=0)


@stored("shocks")
@dataclass(frozen=True, eq=False)
class Shocks:
    """A VAR of the standardised columns.

    Attributes
    ----------
    centre, scale
        Of the columns.
    matrices, intercept, precision
        The VAR as `[lag, effect, cause]`, and the precision of its innovations.
    spread
        The scale of the tail of each column's innovations.
    spiky
        The columns whose large innovations were, on the whole, bad readings.
    """

    centre: np.ndarray
    scale: np.ndarray
    matrices: np.ndarray
    intercept: np.ndarray
    precision: np.ndarray
    spread: np.ndarray
    spiky: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, bounds: np.ndarray, far: np.ndarray) -> "Shocks | None":
        """Fitted without the `far` readings. None if the rows are too few to tell."""
        rows, size = window_rows(bounds, LAGS), values.shape[1]
        if not 0 < size <= MOST_VARIABLES or len(rows) < ROWS_A_TERM * LAGS * size:
            return None
        hidden = far | np.isnan(values)
        usual = np.where(hidden, np.nan, values)
        centre, scale = np.nanmean(usual, axis=0), np.nanstd(usual, axis=0)
        filled = _carried_forward((usual - centre) / scale, hidden)
        design = Design.of(filled, rows, LAGS)
        if design.moments.determined is not None:
            return None
        innovations = design.innovations()
        unseen, bursts = hidden[rows], _moves_in_bursts(usual)
        if unseen.all(axis=0).any():
            return None
        # The first fit is blurred by the bad readings, so a second chooses its rows anew.
        for _ in range(2):
            sizes = np.where(unseen, np.nan, np.abs(innovations))
            # Bad readings would shrink the weights that expose them, so their windows stay out.
            calm = np.ones(len(values), dtype=bool)
            calm[rows] = ~(sizes > SUSPECT * _spread(sizes)).any(axis=1)
            refit = Design.of(filled, window_rows(bounds, LAGS, calm), LAGS)
            usable = len(refit.rows) > len(rows) / 3 and refit.moments.determined is None
            matrices, intercept, precision = _sparse_fit(refit if usable else design)
            innovations = design.residuals(matrices, intercept)
            spread = _spread(np.where(unseen, np.nan, innovations))
            found = cls(centre, scale, matrices, intercept, precision, spread, ~bursts)
            evidence = found._follow_up(innovations, rows, hidden)[1]
            # Bad readings agree with each other, which a few chance pairs of large shocks do not.
            # Real shocks count for half, as a column may well have both.
            votes = np.tanh(evidence / REAL)
            votes = np.maximum(votes, votes / 2).sum(axis=0) * ~bursts
            if votes.clip(min=0).sum() < SPIKY:
                break
        return replace(found, spiky=(votes > SPIKY) | (votes > TRACE) & (votes.sum() > SPIKY))

    def _innovations(self, filled: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return Design.of(filled, rows, LAGS).residuals(self.matrices, self.intercept)

    @property
    def _weights(self) -> np.ndarray:
        """`[lag - 1, effect, cause]`, in spreads."""
        return np.ascontiguousarray(self.matrices[1:] * self.spread / self.spread[:, None])

    def _in_spreads(self, innovations: np.ndarray, rows: np.ndarray, n_steps: int) -> np.ndarray:
        scaled = np.full((n_steps, len(self.spread)), np.nan)
        scaled[rows] = innovations / self.spread
        return scaled

    def _follow_up(
        self, innovations: np.ndarray, rows: np.ndarray, hidden: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """`hidden` with the bad readings of spiky columns, and the evidence on each rare value."""
        scaled = self._in_spreads(innovations, rows, len(hidden))
        hidden, evidence = np.array(hidden, order="C"), np.zeros(hidden.shape)
        after_gap = np.maximum(1 / self.spread, 1)
        partial = self.precision * self.spread / (self.precision.diagonal() * self.spread)[:, None]
        follow_up(scaled, self._weights, partial, hidden, np.array(self.spiky), after_gap, evidence)
        return hidden, evidence

    def _ignored(self, values: np.ndarray, rows: np.ndarray, far: np.ndarray) -> np.ndarray:
        """The `far` readings that neither reach a later step nor follow from another column."""
        missing, bad, weights = np.isnan(values), far.copy(), self._weights
        for column in np.flatnonzero(far.any(axis=0)):
            own = np.arange(far.shape[1]) == column
            filled = _carried_forward(values, missing | far & own)
            scaled = self._in_spreads(self._innovations(filled, rows), rows, len(values))
            scaled[missing] = np.nan
            for step in np.flatnonzero(far[:, column]):
                errors = own * (filled[step, column] - values[step, column]) / self.spread
                bad[step, column] = misread(scaled[step + 1 :][:LAGS], weights, errors, 1.0) < REAL
        # The effect of another column's shock is real too, though it may reach no further.
        filled = _carried_forward(values, missing | bad)
        errors = np.where(bad, values - filled, 0)[rows]
        as_read = self._innovations(filled, rows) + errors
        unexplained = as_read @ self.precision / self.precision.diagonal()
        bad[rows] &= far[rows - 1] | (np.abs(unexplained) >= np.abs(errors) / 2)
        return bad

    def bad_readings(self, values: np.ndarray, bounds: np.ndarray, far: np.ndarray) -> np.ndarray:
        """The `far` readings that reach no later step, and the lesser ones of spiky columns."""
        rows, missing, bad = window_rows(bounds, LAGS), np.isnan(values), far.copy()
        if not len(rows):
            return bad
        values = ((values - self.centre) / self.scale).clip(-1e50, 1e50)
        if far.any():
            bad = self._ignored(values, rows, far)
        if self.spiky.any():
            hidden = bad | missing
            innovations = self._innovations(_carried_forward(values, hidden), rows)
            lesser = self._follow_up(innovations, rows, hidden)[0] & ~hidden
            if (far & ~bad).any() and lesser.any():
                # A lesser bad reading may have passed for the cause or the effect of a far one.
                bad = self._ignored(np.where(lesser, np.nan, values), rows, far)
            bad |= lesser
        return bad
