"""What each row says of each weight of a model that was fitted to all rows together.

A row's score for a term is its residual times the term's value. Under one graph the scores have no
memory, and where a weight changes they follow it. Nothing here depends on the kind of model.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.ndimage import uniform_filter1d

from lagwise.core.equations import Equations
from lagwise.core.graphs import reachable
from lagwise.core.series import Series
from lagwise.core.windows import window_rows
from lagwise.regression.comparison import FEW_TIES
from lagwise.regression.delays import z_scores
from lagwise.regression.density import fit_noise
from lagwise.regression.markov import fresh_rows

# Judgements.
NEARBY = 101  # rows over which the size of a noise is taken, to within about a tenth
BEYOND_CHANCE = 1.5  # times the variance that chance gives that size
QUIETEST = 0.2  # of its usual size, so that a still stretch cannot decide
CLIP = 4.0  # standard deviations; no single row is evidence of a regime


def local_scale(residuals: np.ndarray, usual: np.ndarray | None = None) -> np.ndarray:
    """The mean size of each column's `residuals` around each row. NaN is a gap.

    It departs from the `usual` size, by default the mean, only as far as chance does not explain.
    """
    seen, sizes = ~np.isnan(residuals), np.abs(np.nan_to_num(residuals))
    counts = seen.sum(axis=0).clip(1)
    usual = (sizes.sum(axis=0) / counts).clip(np.finfo(float).tiny) if usual is None else usual
    excess = (sizes / usual - 1) * seen
    nearby, share = (uniform_filter1d(it, NEARBY, axis=0) for it in (excess, seen.astype(float)))
    chance = (excess**2).mean(axis=0) / min(NEARBY, len(seen))
    real = (1 - BEYOND_CHANCE * chance / (nearby**2).mean(axis=0).clip(1e-12)).clip(0)
    return usual * (1 + real * nearby / (share + 1 / NEARBY)).clip(QUIETEST)


def filled(equations: Equations, series: Series) -> np.ndarray:
    values = series.values
    return equations.gaps(values, series.bounds).mean if np.isnan(values).any() else values


def _pulls(residuals: np.ndarray, untied: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`Scores.response` and `Scores.weights`."""
    seen, scale = ~np.isnan(residuals), local_scale(residuals)
    even = z_scores(residuals / scale, seen)
    if (dense := untied & even.any(axis=0)).any():
        part, has = even[:, dense], seen[:, dense]
        # Gaps take other rows' values, lest they make a peak in the density.
        sample = [np.resize(it[known], len(it)) for it, known in zip(part.T, has.T, strict=True)]
        even[:, dense] = z_scores(fit_noise(np.transpose(sample)).evaluate(part)[1], has)
    return z_scores(even.clip(-CLIP, CLIP), seen), seen * scale.mean(axis=0) / scale


@dataclass(frozen=True, eq=False)
class Scores:
    """A term is an index into `[layer, effect, column]`, flattened.

    Attributes
    ----------
    rows, fresh
        The steps that have all their lags, and which of them start the chain anew.
    residuals
        rows x variables, in the units of the series. NaN is a gap.
    response
        The residuals' pull on their own density, of unit variance whatever the noise nearby.
    weights
        The inverse size of that noise, and zero at a gap.
    untied
        Which variables seldom repeat a reading, and so have a density.
    values
        steps x columns: the standardised variables, any bends of them, and a last column of ones
        that stands for the level. A gap is zero.
    lags
        The lag of each layer.
    prices
        Minus twice the log of the prior chance that a term is one that changes.
    present
        The terms of the model.
    """

    rows: np.ndarray
    fresh: np.ndarray
    residuals: np.ndarray
    response: np.ndarray
    weights: np.ndarray
    untied: np.ndarray
    values: np.ndarray
    lags: np.ndarray
    prices: np.ndarray
    present: np.ndarray

    @classmethod
    def of(
        cls,
        series: Series,
        equations: Equations,
        graph: np.ndarray,
        allowed: np.ndarray,
        *,
        bends: bool = False,
    ) -> "Scores":
        """`graph` has the terms of `equations` and `allowed` those that may change, by true lag."""
        size, seen = len(series.variables), ~np.isnan(series.values)
        lags = np.flatnonzero(allowed.any(axis=(1, 2)) | (np.arange(len(allowed)) == 0))
        rows = window_rows(series.bounds, max(lags[-1], equations.lags))
        residuals = equations.residuals(filled(equations, series), series.bounds)[rows]
        residuals = np.where(seen[rows], residuals, np.nan)
        untied = (np.diff(series.values, axis=0) == 0).mean(axis=0) < FEW_TIES
        values = z_scores(series.values, seen).clip(-CLIP, CLIP)
        blocks = [values, *[z_scores(np.abs(values), seen)] * bends]
        allowed, graph = allowed[lags].copy(), graph[lags]
        # A variable's descendants hold its own noise, so a new link shows in the other direction.
        allowed[0] &= ~reachable(graph[0]).T | graph[0]
        prices = np.full((len(lags), size, size * len(blocks) + 1), np.inf)
        for kind in (allowed & graph, allowed & ~graph):
            kind = np.tile(kind, len(blocks))
            prices[..., :-1][kind] = 2 * np.log(2 * max(kind.sum(), 1))
        prices[0, :, -1] = 2 * np.log(2 * size)
        values = np.column_stack([*blocks, np.ones(series.n_steps)])
        fresh = fresh_rows(series, rows)
        present = np.ravel_multi_index(np.nonzero(graph), prices.shape)
        pulls = _pulls(residuals, untied)
        return cls(rows, fresh, residuals, *pulls, untied, values, lags, prices, present)

    @property
    def size(self) -> int:
        return self.response.shape[1]

    @cached_property
    def levels(self) -> np.ndarray:
        """The terms that stand for each variable's level."""
        return np.arange(1, self.size + 1) * self.values.shape[1] - 1

    @cached_property
    def series(self) -> np.ndarray:
        """`values` as columns x steps."""
        return np.ascontiguousarray(self.values.T)

    def parts(self, terms: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The lag, effect and column of each of the `terms`."""
        layer, effect, column = np.unravel_index(terms, self.prices.shape)
        return self.lags[layer], effect, column

    def regressors(self, terms: np.ndarray) -> np.ndarray:
        """rows x terms, on the scale of the response."""
        found, weights = np.empty((len(terms), len(self.rows))), self.weights.T.copy()
        for out, lag, effect, column in zip(found, *self.parts(terms), strict=True):
            np.multiply(self.series[column].take(self.rows - lag), weights[effect], out=out)
        return found.T

    def less(self, explained: np.ndarray) -> "Scores":
        return replace(self, response=self.response - explained)

    def given(self, explained: np.ndarray) -> "Scores":
        """Of a model that also accounts for this much of the residuals."""
        response, weights = _pulls(residuals := self.residuals - explained, self.untied)
        return replace(self, residuals=residuals, response=response, weights=weights)
