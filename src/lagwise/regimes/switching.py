"""How regimes follow one another, and which of them a row is in."""

from dataclasses import dataclass

import numpy as np

from lagwise.core.equations import Equations, GapPosterior
from lagwise.core.series import Series
from lagwise.core.tags import stored
from lagwise.regimes.scores import CLIP, local_scale
from lagwise.regression.comparison import FEW_TIES
from lagwise.regression.density import Noise, fit_noise
from lagwise.regression.equations import LinearEquations
from lagwise.regression.markov import fresh_rows, smooth

PRIOR_SWITCHES = 0.5  # out of each regime: one that has never ended still may
LEVELS_APART = 0.5  # noise deviations; a level that merely wanders differs by less
UNKNOWN = -1


@stored("switching")
@dataclass(frozen=True, eq=False)
class Switching:
    """How regimes follow one another, and how a row is told to be of one.

    Attributes
    ----------
    transitions
        `[from, to]`, the chances at each step.
    shares
        Of the rows, in each regime.
    differs
        `[lag, effect, cause]`. Only equations with such a term speak to the regime. One whose
        level differs by much is marked on the diagonal of lag 0.
    scale, noise, untied
        For each of those equations: its noise's usual size and density, and if it has one.
    """

    transitions: np.ndarray
    shares: np.ndarray
    differs: np.ndarray
    scale: np.ndarray
    noise: Noise
    untied: np.ndarray

    @classmethod
    def of(
        cls, parts: list[Equations], series: Series, labels: np.ndarray, differs: np.ndarray
    ) -> "Switching":
        """As the `labels` of the rows of `series` have it."""
        count, known = len(parts), labels != UNKNOWN
        follows = ~fresh_rows(series, np.arange(series.n_steps))[1:] & known[1:] & known[:-1]
        moves = np.zeros((count, count))
        np.add.at(moves, (labels[:-1][follows], labels[1:][follows]), 1)
        # Groups of recordings never switch.
        prior = PRIOR_SWITCHES / (count - 1) * (moves.sum() > moves.trace())
        moves += np.where(np.eye(count, dtype=bool), 1, prior)
        shares = np.bincount(labels[known], minlength=count) / known.sum()

        differs = differs.copy()
        np.fill_diagonal(differs[0], _level_spread(parts) > LEVELS_APART)
        residuals = _telling(parts, series, differs, shares)
        own = np.where(known[:, None], residuals[labels, np.arange(len(labels))], np.nan)
        scale = local_scale(own)
        even = [np.resize(it[~np.isnan(it)], len(it)) for it in (own / scale).T]
        noise = fit_noise(
            np.reshape(even, own.shape[::-1]).T + 1e-9 * np.sin(series.positions)[:, None]
        )
        untied = (np.diff(series.values, axis=0) == 0).mean(axis=0)[differs.any(axis=(0, 2))]
        transitions = moves / moves.sum(axis=1, keepdims=True)
        return cls(transitions, shares, differs, scale.mean(axis=0), noise, untied < FEW_TIES)

    def posterior(self, parts: list[Equations], series: Series, labels: np.ndarray) -> np.ndarray:
        """rows x regimes: their chances in `series`, where its `labels` are `UNKNOWN`."""
        regimes, rows = np.arange(len(parts)), np.arange(series.n_steps)
        told = (labels[:, None] == regimes) | (labels[:, None] == UNKNOWN)
        if (labels != UNKNOWN).all():
            return told.astype(float)
        residuals = _telling(parts, series, self.differs, self.shares)
        chances = np.tile(self.shares, (len(rows), 1))
        for _ in range(2):  # the size of the noise nearby is better known the second time
            scale = local_scale(np.einsum("kr,rki->ki", chances, np.abs(residuals)), self.scale)
            fits = np.where(
                told, np.transpose([self._fits(it / scale) for it in residuals]), -np.inf
            )
            # A label overrules the chain, even one that has never switched.
            found = smooth(
                fits, self.transitions.clip(1e-12), fresh_rows(series, rows), self.shares
            )
            chances = found.probabilities
        return np.where(told.all(axis=1)[:, None], chances, told)

    def _fits(self, even: np.ndarray) -> np.ndarray:
        """Each row's log-likelihood, less a constant."""
        points = np.nan_to_num(even / self.noise.deviation).T
        tabulated = self.noise.tabulate(points).reshape(points.shape)
        costs = np.where(self.untied[:, None], tabulated, points**2 / 2)
        # No single reading is worth a regime, even past the edge of a bounded noise.
        return np.logaddexp(-costs, -(CLIP**2) / 2 - np.log1p(points**2)).sum(axis=0)


def _level_spread(parts: list[Equations]) -> np.ndarray | float:
    """The range of each intercept among the regimes, in deviations of its noise."""
    if not (lines := [it for it in parts if isinstance(it, LinearEquations)]):
        return 0.0
    return np.ptp([it.intercept for it in lines], axis=0) / np.max(
        [it.scale for it in lines], axis=0
    )


def _telling(
    parts: list[Equations], series: Series, differs: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    """`[regime, step, equation]`: the residuals of the equations that differ.

    They are NaN unless the effect and every cause that differs were seen.
    """
    values, bounds, gaps = series.values, series.bounds, np.isnan(series.values)
    if gaps.any():
        chances = np.tile(shares, (len(values), 1))
        values = mixed_gaps(parts, values, bounds, chances).mean
    effects = differs.any(axis=(0, 2))
    residuals = np.array([it.residuals(values, bounds)[:, effects] for it in parts])
    unseen = np.isnan(residuals).any(axis=0) | gaps[:, effects]
    for lag in np.flatnonzero(differs.any(axis=(1, 2))) if gaps.any() else ():
        unseen |= np.roll(gaps, lag, axis=0) @ differs[lag, effects].T
    return np.where(unseen, np.nan, residuals)


@dataclass(frozen=True, eq=False)
class MixedGaps:
    """The gaps under each regime, mixed by the `chances` of the regimes at each row."""

    parts: list[GapPosterior]
    chances: np.ndarray

    @property
    def mean(self) -> np.ndarray:
        return np.einsum("kr,rki->ki", self.chances, np.array([it.mean for it in self.parts]))

    def draw(self, rng: np.random.Generator, n_draws: int) -> np.ndarray:
        regimes = drawn(self.chances, rng.random((n_draws, 1)))
        draws = np.array([it.draw(rng, n_draws) for it in self.parts])
        return np.take_along_axis(draws, regimes[None, :, :, None], axis=0)[0]


def are_lines(parts: list[Equations]) -> bool:
    """If not, values may be the codes of states, which have no mean."""
    return all(isinstance(it, LinearEquations) for it in parts)


def mixed_gaps(
    parts: list[Equations], values: np.ndarray, bounds: np.ndarray, chances: np.ndarray
) -> MixedGaps:
    chances = chances if are_lines(parts) else np.eye(len(parts))[chances.argmax(axis=1)]
    used = np.flatnonzero(chances.any(axis=0))
    return MixedGaps([parts[it].gaps(values, bounds) for it in used], chances[:, used])


def drawn(chances: np.ndarray, uniform: np.ndarray) -> np.ndarray:
    return (chances.cumsum(axis=-1)[..., :-1] <= uniform[..., None]).sum(axis=-1)
