"""How many regimes there are and when each holds, by EM on the scores of a short list of terms.

The log-likelihood is taken as quadratic around the pooled fit, so a step of EM costs two matrix
products and many starts can be tried. Regimes are added one at a time, each by splitting the rows
along the main slow movement of the scores that are left.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numba import njit
from scipy.ndimage import uniform_filter1d
from scipy.special import gammaln

from lagwise.regimes.scores import Scores
from lagwise.regimes.survey import block_length, persistence, standardised, suspects
from lagwise.regression.markov import smooth, sticky
from lagwise.regression.sums import RUN, products, weighted_gram

# Judgements.
TYPICAL_CHANGE = 0.3  # the prior deviation of a weight among regimes, in noise deviations
SHORTEST_SPELL = 25  # rows, on average; anything quicker is a kind of noise
REGIME_PRICE = 6.0  # in twice the log-likelihood, beside those of its weights and its switches
# Limits on cost.
MOST_REGIMES = 8
MOST_WIDTHS = 4  # of the spells for which a split is tried
N_LEADS = 6  # terms whose scores suggest a split
TRIAL_STEPS, MOST_STEPS, MOST_ROUNDS = 4, 25, 3
SETTLED = 0.5


@dataclass(frozen=True, eq=False)
class Segmentation:
    """The `probabilities` of the regimes, and their `weights` on the `chosen` of the short list.

    `evidence` is twice the log of the odds against one regime.
    """

    probabilities: np.ndarray
    chosen: np.ndarray
    weights: np.ndarray
    rate: float
    evidence: float

    @property
    def n_regimes(self) -> int:
        return self.probabilities.shape[1]


def _with_pooled(sums: np.ndarray) -> np.ndarray:
    """`[regime, ...]`, with a last regime of all rows."""
    return np.concatenate([sums, sums.sum(axis=0, keepdims=True)])


def _signs(probabilities: np.ndarray) -> np.ndarray:
    """The evidence of that last regime counts against the others'."""
    return np.append(np.ones(probabilities.shape[1]), -1)


def _gains(sums: np.ndarray, precisions: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """Twice the log of the Bayes factor for each term's having a weight in each regime."""
    return signs @ (sums**2 / precisions - np.log(precisions * TYPICAL_CHANGE**2))


def contrasts(scores: Scores, probabilities: np.ndarray) -> np.ndarray:
    """For every term alone, the evidence that it differs among these regimes, less its price."""
    shares, signs = probabilities, _signs(probabilities)
    layers = [scores.values[scores.rows - lag] for lag in scores.lags]
    pulls, precisions = (scores.response * scores.weights).T, scores.weights.T**2
    sums = np.array([[(pulls * share) @ it for it in layers] for share in shares.T])
    sizes = np.array([[(precisions * share) @ it**2 for it in layers] for share in shares.T])
    sums, sizes = (_with_pooled(it).reshape(len(signs), -1) for it in (sums, sizes))
    found = _gains(sums, sizes + TYPICAL_CHANGE**-2, signs) - scores.prices.ravel()
    found[scores.levels] = -np.inf
    return found


@njit(cache=True, nogil=True, fastmath=True)
def _add_fits(
    fits: np.ndarray, weights: np.ndarray, regressors: np.ndarray, response: np.ndarray
) -> None:
    """Add one equation's log-likelihood to `fits[regime, row]`, under each regime's `weights`."""
    for start in range(0, len(response), RUN):
        target = response[start : start + RUN]
        for regime in range(len(fits)):
            mean, out = np.zeros(len(target)), fits[regime, start:]
            for term in range(len(regressors)):
                weight, column = weights[regime, term], regressors[term, start:]
                for row in range(len(mean)):
                    mean[row] += weight * column[row]
            for row in range(len(mean)):
                out[row] += mean[row] * (target[row] - mean[row] / 2)


class _Columns:
    """The regressors (terms x rows) of some terms, equation by equation, in a given precision."""

    def __init__(
        self, regressors: np.ndarray, effects: np.ndarray, terms: np.ndarray, dtype: type
    ) -> None:
        self.size, self.dtype = len(terms), dtype
        places = {it: np.flatnonzero(effects[terms] == it) for it in np.unique(effects[terms])}
        self.equations = [
            (effect, own, regressors[terms[own]].astype(dtype, copy=False))
            for effect, own in places.items()
        ]

    def precisions(self, shares: np.ndarray) -> np.ndarray:
        """Of the weights in each regime and then in all rows, with `shares` as regimes x rows."""
        gram, shares = np.zeros((len(shares), self.size, self.size)), shares.astype(self.dtype)
        for _, own, part in self.equations:
            gram[:, own[:, None], own] = [weighted_gram(part, it) for it in shares]
        return _with_pooled(gram) + TYPICAL_CHANGE**-2 * np.eye(self.size)


class Segmenter:
    """The search for regimes among the `suspected` terms of `scores` and the levels."""

    def __init__(self, scores: Scores, suspected: np.ndarray) -> None:
        levels = scores.levels[np.unique(scores.parts(suspected)[1])]
        self.scores, self.terms = scores, np.concatenate([suspected, levels])
        self.is_level = np.arange(len(self.terms)) >= len(suspected)
        self.effects, self.prices = scores.parts(self.terms)[1], scores.prices.flat[self.terms]
        self.n_rows, self.response = len(scores.rows), np.ascontiguousarray(scores.response.T)
        self.regressors = scores.regressors(self.terms).T
        self.pulls = self.response[self.effects]
        self.pulls *= self.regressors
        self._all = _Columns(self.regressors, self.effects, np.arange(len(self.terms)), np.float32)

    @property
    def one_regime(self) -> Segmentation:
        return Segmentation(np.ones((self.n_rows, 1)), np.zeros(0, int), np.zeros((1, 0)), 0.0, 0.0)

    def choose(
        self, probabilities: np.ndarray, prices: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Forward selection of the terms whose weights differ by regime, with what each gained."""
        shares, signs = np.ascontiguousarray(probabilities.T), _signs(probabilities)
        sums, gram = _with_pooled(products(self.pulls, shares).T), self._all.precisions(shares)
        ridge = TYPICAL_CHANGE**-2
        chosen: dict[int, float] = {}
        while True:
            left = np.einsum("kjj->kj", gram).clip(ridge)
            gains = _gains(sums, left, signs)
            gains[list(chosen)] = -np.inf
            if gains[best := int((gains - prices).argmax())] <= prices[best]:
                return np.array(list(chosen), dtype=int), np.array(list(chosen.values()))
            chosen[best] = gains[best]
            slopes = gram[:, best] / left[:, best, None]
            sums -= slopes * sums[:, best, None]
            gram -= slopes[:, :, None] * gram[:, best, None, :]

    def climb(
        self, probabilities: np.ndarray, chosen: np.ndarray, rate: float, n_steps: int
    ) -> Segmentation:
        """EM on the weights of the `chosen` terms, and on the `rate` of switching."""
        count, ridge = probabilities.shape[1], TYPICAL_CHANGE**-2
        columns, pulls = _Columns(self.regressors, self.effects, chosen, float), self.pulls[chosen]
        # Any relabelling of the regimes fits as well.
        price = self.prices[chosen].sum() + (count - 1) * REGIME_PRICE - 2 * gammaln(count + 1)
        evidence, n_moves = -np.inf, max(int(np.sum(~self.scores.fresh)), 1)
        for _ in range(n_steps):
            shares, fits = np.ascontiguousarray(probabilities.T), np.zeros((count + 1, self.n_rows))
            gram, sums = columns.precisions(shares), _with_pooled(products(pulls, shares).T)
            weights = np.linalg.solve(gram, sums[..., None])[..., 0]
            for effect, own, part in columns.equations:
                _add_fits(fits, weights.take(own, axis=1), part, self.response[effect])
            found = smooth((fits[:-1] - fits[-1]).T, sticky(count, rate), self.scores.fresh)
            priors = np.linalg.slogdet(gram / ridge)[1] + ridge * (weights**2).sum(axis=1)
            before, evidence = (
                evidence,
                2 * found.log_likelihood - _signs(probabilities) @ priors - price,
            )
            probabilities = found.probabilities
            rate = float(np.clip(found.n_switches / n_moves, 0.1 / n_moves, 1 / SHORTEST_SPELL))
            if evidence < before + SETTLED:
                break
        return Segmentation(probabilities, chosen, weights[:-1], rate, evidence)

    def refine(self, start: Segmentation, prices: np.ndarray) -> Segmentation:
        """Choose the terms and place the regimes in turn."""
        found = None
        for _ in range(MOST_ROUNDS):
            last = found or start
            chosen = self.choose(last.probabilities, prices)[0]
            if found is not None and set(chosen) == set(found.chosen):
                break
            trial = self.climb(last.probabilities, chosen, last.rate, MOST_STEPS)
            if found is not None and trial.evidence < found.evidence:
                break
            found = trial
        assert found is not None
        return found

    def explained(self, found: Segmentation) -> np.ndarray:
        """rows x variables: the part of the response that the regimes account for."""
        total = np.zeros_like(self.response)
        for term, weights in zip(found.chosen, found.weights.T, strict=True):
            total[self.effects[term]] += self.regressors[term] * (found.probabilities @ weights)
        return total.T

    def _splits(self, found: Segmentation) -> Iterator[np.ndarray]:
        """Labels with one regime more, for each of several lengths of spell."""
        left = self.response - self.explained(found).T
        length = block_length(self.n_rows, len(self.terms))
        starts = np.arange(0, self.n_rows, length)
        pairs = zip(self.regressors, self.effects, strict=True)
        sums = [np.add.reduceat([it * left[at], it**2], starts, axis=1) for it, at in pairs]
        white = standardised(*np.array(sums, np.float32).transpose(1, 2, 0))
        excess = np.where(self.is_level, -np.inf, persistence(white) - self.prices)
        leads = suspects(excess, N_LEADS)
        white = white[:, leads[: max(np.count_nonzero(excess > -2 * REGIME_PRICE), 1)]]
        labels, powers = found.probabilities.argmax(axis=1), 3 ** np.arange(1, 20)
        widths = powers[powers <= max(len(white) // 3, 3)]
        for width in np.geomspace(3, widths[-1], min(len(widths), MOST_WIDTHS)).round().astype(int):
            slow = uniform_filter1d(white, width, axis=0, mode="constant")
            course = slow @ np.linalg.eigh(slow.T @ slow)[1][:, -1]
            course = np.repeat(course, length)[: self.n_rows]
            inside = labels == np.bincount(labels, course**2).argmax()
            if inside.sum() > 1:
                yield np.where(inside & (course > _cut(course[inside])), found.n_regimes, labels)

    def grown(self, found: Segmentation) -> Segmentation | None:
        """The best segmentation with one regime more."""
        trials = []
        for labels in self._splits(found):
            probabilities = np.eye(found.n_regimes + 1)[labels]
            rate = min(
                max(int(np.count_nonzero(np.diff(labels))), 1) / len(labels), 1 / SHORTEST_SPELL
            )
            chosen = self.choose(probabilities, self.prices / 2)[0]
            trials.append(self.climb(probabilities, chosen, rate / 2, TRIAL_STEPS))
        best = sorted(trials, key=lambda it: -it.evidence)[: 2 if found.n_regimes < 3 else 1]
        refined = (self.refine(it, self.prices) for it in best)
        return max(refined, key=lambda it: it.evidence, default=None)

    def search(self, n_regimes: int | None, most: int = MOST_REGIMES) -> list[Segmentation]:
        """From one regime up to so many, or else to as many as the evidence favours."""
        stages = [self.one_regime]
        while len(stages) < (n_regimes or min(most, MOST_REGIMES)) and (
            more := self.grown(stages[-1])
        ):
            # Two regimes may describe three too poorly to pay for themselves.
            if len(stages) > 1 and more.evidence <= stages[-1].evidence and not n_regimes:
                break
            stages.append(more)
        return stages if n_regimes or stages[-1].evidence > 0 else stages[:1]

    def beyond_levels(self, found: Segmentation) -> float:
        """The evidence of `found` against one graph, whose levels may switch."""
        if found.n_regimes == 1:
            return 0.0
        rival = self.refine(found, np.where(self.is_level, self.prices, np.inf))
        return found.evidence - max(rival.evidence, 0)


def _cut(values: np.ndarray) -> float:
    """Where to part `values` so that the two sides' means explain the most."""
    ranked = np.sort(values)
    below = np.arange(1, len(ranked))
    merit = np.cumsum(ranked - ranked.mean())[:-1] ** 2 / (below * (len(ranked) - below))
    return float(ranked[merit.argmax()])
