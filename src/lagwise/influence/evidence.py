"""The evidence for links into a chain, from a quadratic model of the observed likelihood.

Latents are never treated as known: the gradient is a posterior mean (Fisher's identity), and the
information is that of the soft features, which is far less than that of completed data.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from lagwise.influence.chains import Chain
from lagwise.influence.contrasts import FIRST_SLICE, Contrasts, Weights, own_terms
from lagwise.influence.model import Input

ROWS_FOR_INFORMATION = 8_000  # a limit on cost
# Judgements.
WEIGHT_VARIANCE = 0.5  # the prior variance of a link's weights
LONGEST_MEMORY = 0.98  # a cap on a chain's estimated persistence
LONGEST_LEAP = 3.0  # the norm of a step in the weights, past which the quadratic model is doubted
ONE_DELAY_PENALTY = 3  # nats, in the screen, for picking a link's best delay
FEWEST_ROWS = 10  # that such a delay needs


class Link(NamedTuple):
    """An influence of one chain, as a prior.

    Attributes
    ----------
    variances
        Of the weights at each delay and then in the first slice; 0 where it is absent.
    cost
        Minus its log prior odds.
    """

    parent: int
    variances: tuple[float, ...]
    cost: float

    def terms(self) -> dict[Input, float]:
        lags = [*range(len(self.variances) - 1), FIRST_SLICE]
        return {(self.parent, lag): v for lag, v in zip(lags, self.variances, strict=True) if v}


Links = tuple[Link, ...]


@dataclass(frozen=True, eq=False)
class Moments:
    """Posterior means under the current model.

    Attributes
    ----------
    features
        slots x rows, the contrasts of each latent.
    residuals
        The same, less what the latent's inputs forecast.
    gradient
        delay x slot x slot, the sum over rows of feature times residual.
    """

    features: np.ndarray
    residuals: np.ndarray
    gradient: np.ndarray

    def within_strata(self, contrasts: Contrasts) -> "Moments":
        """Without what the opening slices' own base rates would add to the evidence for a link."""
        readings = contrasts.readings
        if not readings.strata.any():
            return self
        means = readings.stratum_means(self.residuals)
        means[-1] = 0  # the constant's line counts rows, and is no residual
        shared = contrasts.cross(self.features, means, len(self.gradient) - 2)
        swings = readings.stratum_means(self.features) - self.features.mean(axis=1, keepdims=True)
        return Moments(self.features - swings, self.residuals - means, self.gradient - shared)


def independent_moments(
    chains: list[Chain], beliefs: list[np.ndarray], contrasts: Contrasts, lags: int
) -> Moments:
    """Exact, as the posteriors of uncoupled chains factorise."""
    readings = contrasts.readings
    innovations = []
    for chain, belief in zip(chains, beliefs, strict=True):
        forecast = np.roll(belief @ chain.transition.astype(np.float32), 1, axis=0)
        forecast[readings.bounds[:-1]] = chain.start
        innovations.append(belief - forecast)
    features, residuals = contrasts.of_laws(beliefs), contrasts.of_laws(innovations)
    gradient = contrasts.cross(features, residuals, lags)
    return Moments(features, residuals, gradient).within_strata(contrasts)


def screen(moments: Moments, contrasts: Contrasts, lags: int) -> np.ndarray:
    """Child x parent chain: a quick evidence for each link, as if all terms were orthogonal."""
    positions, starts = contrasts.readings.positions, contrasts.starts[:-1]
    blocks = [*range(lags + 1), FIRST_SLICE]
    counts = [np.sum(positions >= lag if lag >= 0 else positions == 0) for lag in blocks]
    mean, spread = moments.features.mean(axis=1), moments.features.var(axis=1)
    each = WEIGHT_VARIANCE * np.outer(spread, moments.residuals.var(axis=1))
    information = np.multiply.outer(counts, each)
    gradient = moments.gradient[blocks]
    gradient = gradient - mean[:, None] * gradient[:, -1:]
    evidence = (WEIGHT_VARIANCE * gradient**2 / (1 + information) - np.log1p(information)) / 2
    evidence = np.add.reduceat(np.add.reduceat(evidence, starts, axis=1), starts, axis=2)
    single = np.where(np.array(counts)[:, None, None] > FEWEST_ROWS, evidence, -np.inf).max(axis=0)
    return np.maximum(evidence[:-1].sum(axis=0), single - ONE_DELAY_PENALTY).T[:-1, :-1]


def excess_evidence(ratio: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    """The log odds for effects that raise the mean of `freedom` squared deviates by `ratio`."""
    ratio = np.maximum(ratio, 0)
    return freedom * (ratio - np.log1p(ratio)) / 2


def _thin(sizes: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """About `most` rows, chosen in proportion to `sizes` so that rare events stay; and weights."""
    if len(sizes) <= most:
        return np.arange(len(sizes)), np.ones(len(sizes), np.float32)
    chance = np.minimum(sizes * (most / max(sizes.sum(), 1e-30)), 1)
    kept = np.flatnonzero(np.random.default_rng(0).random(len(sizes)) < chance)
    return kept, 1 / chance[kept]


class Quadratic:
    """Laplace's approximation for one chain, over its own terms and links from `parents`.

    The model is expanded about the current `weights`, so it tests present links (Wald) and absent
    ones (Rao) alike. The chain's own terms are integrated out about their current values.
    """

    def __init__(
        self,
        chain: int,
        parents: Sequence[int],
        lags: int,
        moments: Moments,
        contrasts: Contrasts,
        weights: Weights,
    ) -> None:
        self.own, self.contrasts, self.weights = own_terms(chain), contrasts, weights
        self.width, slots = contrasts.width(chain), contrasts.slots[chain]
        terms = [*self.own, *((c, lag) for c in parents for lag in [*range(lags + 1), FIRST_SLICE])]
        gradient = moments.gradient[(*contrasts.columns(terms), slots)].astype(float)
        self.places = contrasts.split(terms, np.arange(gradient.size).reshape(gradient.shape))
        gradient, current = gradient.ravel(), np.zeros(gradient.size)
        gradient[self.places[chain, 1]] = 0  # fitted already, and not a product of marginals
        for term in weights.keys() - self.own.keys():
            current[self.places[term]] = weights[term]

        # Smoothed residuals are autocorrelated. Moving that memory onto the features leaves the
        # gradient as it is, but as a sum of uncorrelated parts, whose squares give its variance.
        residuals = moments.residuals[slots]
        following = np.roll(residuals * (contrasts.readings.positions > 0), -1, axis=1)
        memory = np.vdot(residuals, following) / max(np.vdot(following, following), 1e-30)
        memory = float(np.clip(memory, 0, LONGEST_MEMORY))
        innovations = residuals - memory * following
        kept, counts = _thin(np.square(innovations).sum(axis=0), ROWS_FOR_INFORMATION)
        design = contrasts.design(moments.features, terms, kept, memory)
        parts = (design[:, None] * (innovations[:, kept] * np.sqrt(counts))).reshape(
            gradient.size, -1
        )
        information = (parts @ parts.T).astype(float)
        information[np.diag_indices_from(information)] *= 1 + 1e-4  # single precision's rounding
        moment = gradient + information @ current
        # With the moment as a last row, one Cholesky factor gives both parts of the evidence.
        self._system = np.block([[information, moment[:, None]], [moment, 1e30]])
        self._prior = cache(lambda link: self._place(link.terms()))
        self._own_prior = self._place(self.own)
        self.evidence = cache(self._evidence)

    def _place(self, variances: dict[Input, float]) -> tuple[np.ndarray, np.ndarray]:
        places = [self.places[term].ravel() for term in variances]
        deviations = np.repeat(np.sqrt(list(variances.values())), [len(p) for p in places])
        return np.concatenate(places), deviations

    def _whitened(self, links: Links) -> tuple[np.ndarray, np.ndarray]:
        places, deviations = zip(self._own_prior, *map(self._prior, links), strict=True)
        index, scale = np.concatenate([*places, [-1]]), np.concatenate([*deviations, [1.0]])
        system = self._system.take(index, 0).take(index, 1) * scale * scale[:, None]
        system.ravel()[:: len(index) + 1] += 1
        return system, scale[:-1]

    def _evidence(self, links: Links) -> float:
        """The log marginal likelihood of the family with `links`, less their costs."""
        factor = np.linalg.cholesky(self._whitened(links)[0])
        fit = factor[-1, :-1] @ factor[-1, :-1] / 2 - np.log(factor.diagonal()[:-1]).sum()
        return float(fit) - sum(link.cost for link in links)

    def solve(self, links: Links) -> Weights:
        """The posterior mean with `links`, reached by a step short enough for the model to hold."""
        system, scale = self._whitened(links)
        mean = scale * np.linalg.solve(system[:-1, :-1], system[-1, :-1])
        terms = [*self.own, *(term for link in links for term in link.terms())]
        steps = self.contrasts.split(terms, mean.reshape(-1, self.width))
        for term in steps.keys() - self.own.keys():
            steps[term] -= self.weights.get(term, 0)
        share = 1 / max(1.0, np.linalg.norm(np.vstack(list(steps.values()))) / LONGEST_LEAP)
        return {term: self.weights.get(term, 0) + share * step for term, step in steps.items()}
