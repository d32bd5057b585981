"""What else makes a weight seem to move, and is taken out before regimes are sought."""

from collections.abc import Iterable, Iterator

import numpy as np
from numba import njit
from scipy.fft import dct, idct

from lagwise.regimes.scores import Scores
from lagwise.regimes.survey import surplus
from lagwise.regression.penalties import edge_penalty
from lagwise.regression.selection import Selection, select_terms

KNOTS = (-1.5, -0.75, 0.0, 0.75, 1.5)  # standard deviations
QUICKEST_LEVEL = 16  # rows in half a wave; anything quicker is the noise's own memory
RUN = 1024  # rows whose features are made at a time, to stay in the cache


@njit(cache=True, nogil=True)
def _multiplied(factors: np.ndarray, pairs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """pairs x rows: the product of each of these `pairs` of factors, times the `weights`."""
    out = np.empty((len(pairs), len(weights)))
    for place in range(len(pairs)):
        first, second, product = factors[pairs[place, 0]], factors[pairs[place, 1]], out[place]
        for row in range(len(weights)):
            product[row] = first[row] * second[row] * weights[row]
    return out


class _Features:
    """The lines, and the curves and products, of those of the `terms` that lead to `effect`.

    Attributes
    ----------
    lines, bends
        Each feature as a pair of factors: one, a recent value, a cause, or a curve of a cause.
    """

    def __init__(self, scores: Scores, effect: int, terms: np.ndarray) -> None:
        lags, effects, columns = scores.parts(terms)
        own, series = effects == effect, scores.series
        self.recent = series[: scores.size].take(scores.rows - 1, axis=1)
        self.causes = series[columns[own, None], scores.rows - lags[own, None]]
        self.weights = scores.weights[:, effect].copy()
        links = (self.causes * (self.weights * scores.response[:, effect])) @ self.recent.T
        count, start = len(self.causes), 1 + scores.size
        best = np.argsort(-np.abs(links), axis=None)[: 2 * count]
        first, second = np.unravel_index(best, links.shape)
        lines = np.r_[0, start + np.arange(count), 1 + np.unique(second)]
        curves = start + count + np.arange(count * (len(KNOTS) + 2))
        self.lines = np.column_stack([lines, 0 * lines])
        self.bends = np.vstack(
            [
                np.column_stack([start + first, 1 + second]),
                start + np.column_stack(np.triu_indices(count)),
                np.column_stack([curves, 0 * curves]),
            ]
        )

    def runs(self, pairs: np.ndarray, weighted: bool = True) -> Iterator[np.ndarray]:
        """These features, as features x rows, for one run of rows after another."""
        for rows in _runs(len(self.weights)):
            causes, ones = self.causes[:, rows], np.ones_like(self.weights[rows])
            curves = *(np.abs(causes - it) for it in KNOTS), np.tanh(2 * causes), np.sign(causes)
            factors = np.vstack([ones, self.recent[:, rows], causes, *curves])
            yield _multiplied(factors, pairs, self.weights[rows] if weighted else ones)


def _runs(n_rows: int) -> list[slice]:
    return [slice(start, start + RUN) for start in range(0, n_rows, RUN)]


def _regress(
    target: np.ndarray, n_fixed: int, blocks: Iterable[np.ndarray]
) -> tuple[Selection, float]:
    """On the first `n_fixed` features and the best of the rest; and minus twice the log-likelihood.

    `blocks` has features x rows, for one run of rows after another.
    """
    gram, moment, done = np.zeros(()), np.zeros(()), 0
    for features in blocks:
        gram = gram + features @ features.T
        moment = moment + features @ target[done : (done := done + features.shape[1])]
    n_rows, total = int(np.count_nonzero(target)), target @ target
    price = edge_penalty(n_rows, len(moment) - n_fixed)
    penalties = np.repeat([-np.inf, price], [n_fixed, len(moment) - n_fixed])
    found = select_terms(gram, moment, penalties, variance=total, n_rows=n_rows)
    misfit = n_rows * np.log(max(1 - found.explained / total, 1e-12))
    return found, misfit + price * found.chosen[n_fixed:].sum()


def _target(scores: Scores, effect: int) -> np.ndarray:
    return np.nan_to_num(scores.residuals[:, effect]) * scores.weights[:, effect]


def curves(scores: Scores, terms: np.ndarray) -> np.ndarray:
    """rows x variables: what curves and products of these `terms` explain of the residuals.

    The slope of a curve follows its cause, so a cause that moves slowly would pass for regimes.
    """
    explained = np.zeros_like(scores.response)
    for effect in np.unique(scores.parts(terms)[1]):
        features = _Features(scores, effect, terms)
        pairs, n_lines = np.vstack([features.lines, features.bends]), len(features.lines)
        found = _regress(_target(scores, effect), n_lines, features.runs(pairs))[0]
        if found.chosen[n_lines:].any():
            weights, runs = found.weights[found.chosen], features.runs(pairs[found.chosen], False)
            explained[:, effect] = np.concatenate([weights @ it for it in runs])
    return explained


def _slow_waves(white: np.ndarray) -> np.ndarray:
    """For each column of unit variance, how many of the slowest cosines hold more than chance."""
    waves, n_rows = dct(white, axis=0, norm="ortho"), len(white)
    counts = np.arange(1, n_rows // QUICKEST_LEVEL + 1)[:, None]
    evidence = surplus(np.cumsum(waves[1 : len(counts) + 1] ** 2, axis=0), counts)
    # The evidence peaks where the surplus begins to fade, and not where it ends.
    return 2 * (evidence.argmax(axis=0) + 1) * (evidence.max(axis=0) > edge_penalty(n_rows, 1))


def _slow_part(values: np.ndarray, n_waves: np.ndarray) -> np.ndarray:
    slow = (np.arange(len(values))[:, None] <= n_waves) & (n_waves > 0)
    return idct(dct(values, axis=0, norm="ortho") * slow, axis=0, norm="ortho")


def wandering(response: np.ndarray) -> np.ndarray:
    """The slow part of each column of `response`, if it has more of one than white noise has.

    While a level is off, any cause that moves slowly seems to have another weight.
    """
    return _slow_part(response, _slow_waves(response)) * (response != 0)


def lead_over_rivals(
    scores: Scores, suspected: np.ndarray, moving: dict[int, np.ndarray], levels: np.ndarray
) -> float:
    """Twice the log-likelihood by which the `moving` terms beat curves and a wandering level.

    Each has a weight in the span of its array (rows x shapes), and each level in that of `levels`.
    """
    terms, lead = np.array(list(moving), dtype=int), 0.0
    effects, regressors = scores.parts(terms)[1], scores.regressors(terms).T
    for effect in np.unique(effects):
        features = _Features(scores, effect, np.union1d(suspected, terms))
        target = _target(scores, effect)
        # Mixed regimes bend the weights of the pooled fit, so both sides get to mend them.
        parents = scores.regressors(scores.present[scores.parts(scores.present)[1] == effect]).T
        lines = np.hstack(list(features.runs(features.lines)))
        fixed = np.vstack([lines, levels.T * features.weights, parents])
        further = (parents[:, None] * levels.T[1:]).reshape(-1, len(target))
        own = (regressors[it] * moving[terms[it]].T for it in np.flatnonzero(effects == effect))
        full = np.vstack([fixed, *own, further])
        found, ours = _regress(target, n_fixed := len(full) - len(further), [full])
        runs = zip(_runs(len(target)), features.runs(features.bends), strict=True)
        rival: Iterable[np.ndarray] = (np.vstack([fixed[:, rows], it]) for rows, it in runs)
        left = target - found.weights @ full
        if (n_waves := _slow_waves(left[:, None] / left.std())).any():
            parts = target[None], full, np.hstack(list(rival))
            (target,), full, *rival = (it - _slow_part(it.T, n_waves).T for it in parts)
            ours = _regress(target, n_fixed, [full])[1]
        lead += _regress(target, len(fixed), rival)[1] - ours
    return lead
