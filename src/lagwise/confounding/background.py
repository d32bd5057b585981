"""The links that stand out, where drivers are too many or too irregular to be modelled.

Rain is no single factor: every catchment shares some with its neighbours. But every recorded value
is a proxy for it, so each term is tested given all the others. What the proxies miss inflates the
tests of all pairs. That inflation is measured on the bulk of the pairs (an empirical null), and
the penalty of an edge is multiplied by it.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from lagwise.core.graphs import add_edge, reachable
from lagwise.core.knowledge import Knowledge
from lagwise.regression.design import Design
from lagwise.regression.moments import by_lag
from lagwise.regression.ordering import negentropy
from lagwise.regression.orientation import DECISIVE
from lagwise.regression.penalties import edge_penalty

# Where the data cannot rule out a rival explanation, a finding must be this many times as strong.
MARGIN = 3.0


@dataclass(frozen=True, eq=False)
class Outstanding:
    """The terms that stand out, `[lag, effect, cause]`, with the weights given all the others.

    Attributes
    ----------
    evidence
        Divided by the inflation of its kind.
    inflation
        By how much the evidence for an unrelated pair exceeds chance, within a step.
    """

    matrices: np.ndarray
    evidence: np.ndarray
    oriented: np.ndarray
    inflation: float


def _inflation(evidence: np.ndarray) -> float:
    return max(1.0, float(np.median(evidence) / chdtri(1, 0.5)))


def _given_the_rest(design: Design) -> tuple[np.ndarray, np.ndarray]:
    """The weight and the evidence of each term beside the whole window."""
    size, precision = design.size, np.linalg.inv(design.moments.covariance)
    diagonal = precision.diagonal()
    weights = -precision[:size] / diagonal[:size, None]
    np.fill_diagonal(weights, 0)
    explained = weights**2 * diagonal[:size, None] / diagonal
    evidence = by_lag(-design.n_rows * np.log1p(-explained), size)
    return by_lag(weights, size), evidence * (1 if design.shares is None else design.shares)


class _Timing:
    """What the past says about who moves first."""

    def __init__(self, design: Design) -> None:
        self.design, moments = design, design.moments
        self.reduced, self.noise = moments.reduced_form(), moments.innovation_covariances()[-1]
        self.precision = np.linalg.inv(moments.covariance[design.size :, design.size :])

    def _granger(self, effect: int, cause: int) -> float:
        """The mean of two likelihood ratios: given the effect's own past, and given all pasts."""
        design, covariance = self.design, self.design.moments.covariance
        past = design.size * np.arange(design.lags)
        terms = np.concatenate([past + design.size + effect, past + design.size + cause, [effect]])
        parts = np.linalg.cholesky(covariance[terms[:, None], terms])[-1] ** 2
        alone = parts[design.lags : -1].sum() / parts[-1]
        slopes, terms = self.reduced[1:, effect, cause], past + cause
        jointly = slopes @ np.linalg.solve(self.precision[terms[:, None], terms], slopes)
        return design.n_rows * np.log1p([alone, jointly / self.noise[effect, effect]]).mean()

    def lead(self, effect: int, cause: int) -> float:
        return self._granger(effect, cause) - self._granger(cause, effect)


def _shape_ratio(effect: np.ndarray, cause: np.ndarray) -> float:
    """Twice the log-likelihood a row by which these innovations favour this direction."""

    def merit(first: np.ndarray, second: np.ndarray) -> float:
        return negentropy(first) + negentropy(second - first @ second / (first @ first) * first)

    return 2 * (merit(cause, effect) - merit(effect, cause))


def _direct(strength: np.ndarray, simultaneous: np.ndarray) -> np.ndarray:
    """The pairs `[effect, cause]` of some `strength` that no chain of stronger ones explains.

    Variables that move together within one step are readings of one thing, and so seem to share
    their links. Each such group is joined by a tree, and has one link to each other group.
    """
    groups, direct = np.arange(len(strength)), np.zeros(strength.shape, dtype=bool)
    pairs = np.argwhere(strength)
    for effect, cause in pairs[np.argsort(-strength[*pairs.T], kind="stable")].tolist():
        below, above = groups == groups[effect], groups == groups[cause]
        if not (below[cause] or direct[below][:, above].any()):
            direct[effect, cause] = True
            if simultaneous[effect, cause]:
                groups[above] = groups[effect]
    return direct


def cancelled(design: Design, matrices: np.ndarray) -> np.ndarray:
    """The terms of the pairs whose weights leave little trace in the free VAR's impulse response.

    An effect may respond to just the part of a cause that is its own. The regression then subtracts
    the rest, and so gives weight to whatever drives that cause. Such a term only undoes a path.
    """
    reduced, totals = design.moments.reduced_form(), [np.eye(design.size)]
    for lag in range(1, design.order + 1):
        totals.append((reduced[lag:0:-1] @ totals).sum(axis=0))
    shown, near = matrices != 0, slice(1, design.order + 1)
    shown[near] &= MARGIN * np.abs(totals[1:]) > np.abs(matrices[near])
    return (matrices != 0) & ~shown.any(axis=0) & ~np.eye(design.size, dtype=bool)


def stand_out(design: Design, knowledge: Knowledge) -> Outstanding:
    """`design` has no further terms, and `knowledge` no required pair that is not pinned."""
    size, n_rows, allowed = design.size, design.n_rows, knowledge.allowed
    cross, penalty = ~np.eye(size, dtype=bool), edge_penalty(n_rows, design.width)
    weights, raw = _given_the_rest(design)
    # A tree's worth of the strongest pairs is set aside, as a small graph would raise the median.
    inflation = _inflation(np.sort(raw[0][np.triu_indices(size, 1)])[: 1 - size])
    # Across steps it is that of the worst lag, which further lags then do not water down.
    evidence = np.concatenate([raw[:1] / inflation, raw[1:] / max(map(_inflation, raw[1:, cross]))])

    timing, innovations, margins = _Timing(design), design.innovations().T, np.zeros((size, size))
    for i, j in np.argwhere(np.triu(evidence[0] > penalty)).tolist():
        lead = timing.lead(i, j)
        # The drivers are part of the innovations, so their shape is trusted less than the timing.
        margin = (
            lead + n_rows * _shape_ratio(innovations[i], innovations[j]) / inflation
        ) / inflation
        if allowed[0, i, j] != allowed[0, j, i]:
            margin = np.inf if allowed[0, i, j] else -np.inf
        margins[i, j], margins[j, i] = margin, -margin
        # With no lead in time, the link may as well be a small driver of two neighbours.
        if lead * np.sign(margin) < 2 * penalty:
            evidence[0, [i, j], [j, i]] /= MARGIN

    kept = (evidence > penalty) & allowed
    kept[0] &= margins > 0
    either = raw.max(axis=0)
    strength = np.where(kept[0], np.maximum(either, either.T), (raw * kept).max(axis=0)) * cross
    kept &= _direct(strength, kept[0]) | ~cross
    paths = reachable(knowledge.required[0])
    for effect, cause in np.argwhere(kept[0]).tolist():
        kept[0, effect, cause] = add_edge(paths, effect, cause)
    oriented = (margins > DECISIVE) | knowledge.required[0]
    matrices = weights * (kept | knowledge.required)
    return Outstanding(matrices, evidence, oriented, inflation)
