"""Which lag-0 directions the data fix, and which way the others lean."""

from itertools import combinations

import numpy as np
from scipy.special import expit, log_ndtr

from lagwise.regression.design import Design
from lagwise.regression.ordering import negentropy

DECISIVE = 2 * np.log(1000)  # a judgement: a direction is a finding at odds of 1,000 to 1
# The use of skew was set on simulations and on public data together (docs/structural-var.md,
# "What informed the rule").
CLEARLY_MORE = 0.01  # negentropy, in nats a row
LEAN_WEIGHT = 8.0  # behind a slow sensor, what the lags say of a direction is mostly artefact
CLIP = 2.5  # standard deviations; a third moment would otherwise hang on a few readings
TYPICAL_SKEW = 0.2  # the prior deviation of a source's skewness
RIGHT_SKEWED = 0.95  # the prior chance that a measured signal's long tail is the upper one
MOST_AUTOCORRELATION = 0.999  # keeps the standard error of a skewness finite

SIGN_NOTE = (
    "The noise says little about directions within a step, so the skew of the columns weighed on "
    "them, with a long upper tail taken as the likelier. Negating a column can turn such an edge "
    "round: give each column the sign in which its bursts go up."
)


def _skew_support(estimate: np.ndarray, error: np.ndarray) -> np.ndarray:
    """Twice the log Bayes factor of a skewed source to a symmetric one, given a squared `error`."""
    t = estimate * TYPICAL_SKEW / np.sqrt(error * (error + TYPICAL_SKEW**2))
    sides = np.logaddexp(np.log(RIGHT_SKEWED) + log_ndtr(t), np.log1p(-RIGHT_SKEWED) + log_ndtr(-t))
    return t**2 + 2 * (sides + np.log(2)) - np.log1p(TYPICAL_SKEW**2 / error)


def skew_lean(design: Design, innovations: np.ndarray) -> np.ndarray:
    """`[effect, cause]`: the evidence against each lag-0 edge in the skew of the series themselves.

    A slow sensor, such as fMRI, can leave the `innovations` Gaussian while the levels keep some
    skew, and of two ways to unmix a pair the right one has the more skewed sources. Innovations
    that are further from Gaussian than the levels are the better guide, and then this is zero.
    """
    n_rows, size = design.n_rows, design.size
    moments = design.moments
    spread = np.sqrt(moments.covariance.diagonal()[:size])
    levels = (design.values[design.rows] - moments.means[:size]) / spread * design.row_scales
    surplus = [negentropy(a) - negentropy(b) for a, b in zip(innovations.T, levels.T, strict=True)]
    if np.mean(surplus) > CLEARLY_MORE:
        return np.zeros((size, size))
    levels = levels.clip(-CLIP, CLIP)
    levels = (levels - levels.mean(axis=0)) / levels.std(axis=0)
    rho = levels.T @ levels / len(levels)
    third = (levels**2).T @ levels / len(levels)
    skew = third.diagonal()
    residual_skew = skew[:, None] - 3 * rho * third + 3 * rho**2 * third.T - rho**3 * skew
    residual_skew /= np.maximum(1 - rho**2, 1e-12) ** 1.5
    memory = (
        np.abs(moments.covariance.diagonal(size)[:size] / spread**2).clip(max=MOST_AUTOCORRELATION)
        ** 3
    )
    memory = np.maximum.outer(memory, memory)
    error = 6 / n_rows * (1 + memory) / (1 - memory)

    merit = _skew_support(skew, error) + _skew_support(residual_skew, error)
    skewed = expit(_skew_support(skew.mean(), error.diagonal().mean() / size) / 2 + 1)
    return LEAN_WEIGHT * skewed * np.maximum(merit.T - merit, 0)


def turns_on_signs(lean: np.ndarray, graph: np.ndarray, oriented: np.ndarray) -> bool:
    """Whether negating a column could turn an edge of the lag-0 `graph`, through this `lean`."""
    either = np.maximum(lean, lean.T)[graph]
    return bool(((either > DECISIVE) | (either > 0) & ~oriented[graph]).any())


def below(penalty: float, evidence: np.ndarray) -> np.ndarray:
    """`evidence` squeezed under `penalty`: the score of a link in the direction that lost."""
    return penalty * evidence / (penalty + evidence)


def compelled(graph: np.ndarray, known: np.ndarray, firm: np.ndarray) -> np.ndarray:
    """The edges of `graph[effect, cause]` whose direction is `known` or follows by Meek's rules.

    Only `firm` edges, which cannot be reversed on their own at little cost, are deduced.
    """
    apart = ~(graph | graph.T | np.eye(len(graph), dtype=bool))
    fixed = graph & known
    for effect, cause in np.argwhere(graph & firm & ~known):
        fixed[effect, cause] = (graph[effect] & firm[effect] & apart[cause]).any()
    while True:
        count = fixed.sum()
        for effect, cause in np.argwhere(graph & firm & ~fixed):
            others = np.flatnonzero(fixed[effect] & ~apart[cause] & ~fixed[cause])
            fixed[effect, cause] = (
                (fixed[cause] & apart[effect]).any()
                or (fixed[effect] & fixed[:, cause]).any()
                or any(apart[pair] for pair in combinations(others, 2))
            )
        if fixed.sum() == count:
            return fixed
