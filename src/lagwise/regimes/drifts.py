"""Weights that move smoothly: each as a line, a few slow cosines or one period."""

from dataclasses import dataclass

import numpy as np
from scipy.fft import next_fast_len, rfft

from lagwise.regimes.scores import Scores
from lagwise.regimes.segmentation import SHORTEST_SPELL, TYPICAL_CHANGE
from lagwise.regression.selection import select_terms
from lagwise.regression.sums import weighted_gram

MOST_COSINES = 24  # a limit on cost
DRIFT_PRICE = 6.0  # set on simulations: a weak step looks much like a ramp, and is the likelier
OVERSAMPLING = 8  # of the periodogram


@dataclass(frozen=True, eq=False)
class Drift:
    """A `term` whose weight follows the columns of `basis` (rows x shapes, the first constant).

    Attributes
    ----------
    path
        The weight at each row, less the pooled one, on the scale of the scores.
    gain, evidence
        What it adds to twice the log-likelihood of a steady weight, and that less its price.
    smoothness
        What the path adds to twice the log-likelihood of a switch between two values at its middle.
    """

    term: int
    basis: np.ndarray
    path: np.ndarray
    gain: float
    evidence: float
    smoothness: float


def _slow_shapes(n_rows: int) -> np.ndarray:
    """shapes x rows: a constant, a line, the slowest cosines, and room for one period."""
    time = (np.arange(n_rows) + 0.5) / n_rows
    most = min(MOST_COSINES, n_rows // (2 * SHORTEST_SPELL))
    waves = 2**0.5 * np.polynomial.chebyshev.chebvander(np.cos(np.pi * time), most).T[1:]
    return np.vstack([np.ones(n_rows), np.sqrt(3) * (2 * time - 1), waves, np.empty((2, n_rows))])


def _set_period(shapes: np.ndarray, pulls: np.ndarray) -> np.ndarray:
    """Fill the last two `shapes`. Returns how many others were as likely as each beforehand."""
    n_rows = len(pulls)
    length = next_fast_len(OVERSAMPLING * n_rows)
    power = np.abs(rfft(pulls - pulls.mean(), length)[: length // SHORTEST_SPELL + 1])
    turns = power.argmax() * n_rows / length
    phase = 2 * np.pi * turns * (np.arange(n_rows) + 0.5) / n_rows
    shapes[-2:] = 2**0.5 * np.cos(phase), 2**0.5 * np.sin(phase)
    return np.concatenate([[1], np.arange(1, len(shapes) - 2), [2 * turns + 2] * 2])


def _drift(
    term: int, regressor: np.ndarray, response: np.ndarray, price: float, shapes: np.ndarray
) -> Drift:
    rivals = _set_period(shapes, pulls := regressor * response)
    gram, sums = weighted_gram(shapes, regressor**2), shapes @ pulls
    penalties = np.log1p(TYPICAL_CHANGE**2 * gram[0, 0]) + 2 * np.log(rivals)
    found = select_terms(gram, sums, np.append(-np.inf, penalties[1:]))
    path = found.weights @ shapes
    high = path > (path.min() + path.max()) / 2
    sides = np.bincount(high, pulls), np.bincount(high, regressor**2)
    gain = found.explained - sums[0] ** 2 / max(gram[0, 0], 1e-12)
    evidence = gain - penalties[1:][found.chosen[1:]].sum() - price - DRIFT_PRICE
    smoothness = found.explained - (sides[0] ** 2 / sides[1].clip(1e-12)).sum()
    return Drift(term, shapes[found.chosen].T, path, gain, evidence, smoothness)


def find_drifts(scores: Scores, suspected: np.ndarray) -> list[Drift]:
    """Those of the `suspected` terms that drift, each given the ones before it."""
    if not len(suspected):
        return []
    response, found, slow = scores.response.copy(), [], _slow_shapes(len(scores.rows))
    regressors, effects = scores.regressors(suspected).T, scores.parts(suspected)[1]
    for term, regressor, effect in zip(suspected.tolist(), regressors, effects, strict=True):
        drift = _drift(term, regressor, response[:, effect], scores.prices.flat[term], slow)
        if drift.evidence > 0:
            found.append(drift)
            response[:, effect] -= regressor * drift.path
    return found


def explained_by(drifts: list[Drift], scores: Scores) -> np.ndarray:
    """rows x variables: the part of the response that the `drifts` account for."""
    explained = np.zeros_like(scores.response)
    for drift in drifts:
        term = np.array([drift.term])
        explained[:, scores.parts(term)[1]] += scores.regressors(term) * drift.path[:, None]
    return explained
