"""Cycles within one step, sought from the best acyclic graph.

Such a graph mimics a cycle with mixtures of its equations. Their noises are then uncorrelated but
not independent, and each has the other's causes. So each linked pair is unmixed by every angle, and
where one looks better, the equations around the pair are fitted again with no order among them.
"""

from dataclasses import replace

import numpy as np
from scipy.special import chdtri

from lagwise.core.equations import LinearDynamics, largest_root
from lagwise.core.graphs import on_cycles, reachable
from lagwise.core.knowledge import Knowledge
from lagwise.regression.design import Design
from lagwise.regression.feedback_likelihood import Simultaneous, dies_away, with_weights
from lagwise.regression.fit import LinearFit
from lagwise.regression.moments import by_lag, side_by_side
from lagwise.regression.ordering import mixed_negentropies
from lagwise.regression.orientation import DECISIVE
from lagwise.regression.penalties import edge_penalty, term_penalties

# Limits on cost.
ANGLES = np.linspace(0, np.pi / 2, 12, endpoint=False)
MOST_EDGES = 3  # at lag 0, a variable
MOST_MEMBERS, MOST_TERMS = 8, 400  # that are fitted together
MOST_FAILURES = 3
# Set on simulations.
PROMISING = 8.0  # the rough gain of an angle, in twice the log-likelihood
FALSE_ALARMS = 1e-3  # the chance that independent noises fail their test
MOST_LEFT = 0.2  # of their dependence, that may remain all the same, as no real model is exact
LEAST_LOOP_WEIGHT = 0.12  # in standard units; in a long table, any slight misfit pays for less
MOST_NOISE_LINKS = 0.3  # the share of a cycle's edges that may be as a hidden cause makes them
SPARSE = 1.6  # lag-0 causes an equation; a denser graph has many rivals that fit about as well
PLAIN_DEPENDENCE = 3.0  # of the acyclic graph's noises, which a dense cyclic one must then remove
LARGEST_ROOT = 1.01  # a unit root, with its error


def in_cycles(now: np.ndarray) -> np.ndarray:
    """`[effect, cause]`: the edges of `now` that lie on a cycle."""
    return (now != 0) & reachable(now).T


def _best_angle(
    design: Design, filters: np.ndarray, noises: np.ndarray, penalty: float
) -> tuple[float, float]:
    """The rough gain of unmixing two standardised equations, and the angle that gives it."""
    used = np.flatnonzero(filters.any(axis=0))
    first, second = filters[:, used]
    # Besides a grid, the angles at which a term drops out of one equation.
    angles = np.append(ANGLES, np.arctan2(-first, second) % (np.pi / 2))
    both = np.array([angles, angles + np.pi / 2])
    mixed = np.cos(both)[..., None] * first + np.sin(both)[..., None] * second
    rows = design.n_rows * design.share
    doubts = np.linalg.inv(design.moments.covariance[used[:, None], used]).diagonal() / rows
    terms = np.minimum(mixed**2 / doubts, penalty).sum(axis=(0, 2))
    grid = mixed_negentropies(noises[0], noises[1], np.append(ANGLES, ANGLES + np.pi / 2)).reshape(
        2, -1
    )
    shape = 2 * rows * np.interp(angles, ANGLES, grid.sum(axis=0), period=np.pi / 2)
    gains = shape - shape[0] + terms[0] - terms
    if gains.max() <= PROMISING:
        gains = shape - shape[0]  # one pair of a longer cycle saves no term on its own
    return float(gains.max()), float(angles[gains.argmax()])


def _dependence(design: Design, filters: np.ndarray) -> float:
    """How far the signs and sizes of the noises go together, as a multiple of what chance may."""
    residuals = design.filtered(filters, filters @ design.moments.means)
    bounded = np.tanh(residuals / residuals.std(axis=0))
    features = np.array([bounded, bounded**2]).transpose(2, 1, 0)
    bases = np.hstack(list(np.linalg.qr(features - features.mean(axis=1, keepdims=True))[0]))
    size = residuals.shape[1]
    statistic = design.n_rows * design.share * (((bases.T @ bases) ** 2).sum() - 2 * size) / 2
    return float(statistic / chdtri(2 * size * (size - 1), FALSE_ALARMS))


def _link_only_noises(matrices: np.ndarray) -> np.ndarray:
    """`[effect, cause]`: lag-0 edges beside which most of the cause's memory is taken out.

    The effect then follows the cause's news and not the cause, as when something hidden moves both.
    """
    own = matrices[1:].diagonal(axis1=1, axis2=2)[:, None]
    whole = -matrices[0] * own
    return (whole * matrices[1:] > whole**2 / 2).any(axis=0)


def _penalties(design: Design, known: Knowledge, kept: np.ndarray) -> np.ndarray:
    """`[effect, column]`, as the graph `kept` implies them."""
    penalties = term_penalties(design.n_rows, known.allowed, kept) * design.caution
    penalties = np.where(known.allowed, penalties / design.share, np.inf)
    required = known.required | kept & known.required_pairs
    return side_by_side(np.where(required, -np.inf, penalties))


class CycleSearch:
    """Improves the `weights[effect, column]` of `fit`. Only `free` variables may join a cycle."""

    def __init__(self, design: Design, knowledge: Knowledge, fit: LinearFit, free: np.ndarray):
        self.design, self.free = design, free
        self.penalties = _penalties(design, knowledge, fit.matrices != 0)
        self.weights, self.evidence = side_by_side(fit.matrices), side_by_side(fit.evidence).copy()

    def _starts(self, edges: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """The `edges` that promise a gain, the best first, and their unmixed weights."""
        design, found = self.design, []
        filters = np.eye(*self.weights.shape) - self.weights
        noises = design.filtered(filters, filters @ design.moments.means).T
        spread = noises.std(axis=1, keepdims=True)
        filters, noises = filters / spread, (noises / spread).astype(np.float32)
        penalty = edge_penalty(design.n_rows, design.size)
        for pair in np.argwhere(edges):
            gain, angle = _best_angle(design, filters[pair], noises[pair], penalty)
            if gain > PROMISING:
                cos, sin = np.cos(angle), np.sin(angle)
                mixed = np.array([[cos, sin], [-sin, cos]]) @ filters[pair]
                own = np.abs(mixed[:, pair])
                # Of the two ways to name the equations, only one has a loop that dies away.
                mixed = mixed if own[0, 0] * own[1, 1] > own[0, 1] * own[1, 0] else mixed[::-1]
                mixed /= -mixed[[0, 1], pair][:, None]
                mixed[[0, 1], pair] = 0
                found.append((gain, pair, mixed))
        return [it[1:] for it in sorted(found, key=lambda it: -it[0])]

    def _around(self, pair: np.ndarray) -> np.ndarray:
        """The pair, and those most strongly linked to it within a step."""
        now = np.abs(self.weights[:, : self.design.size])
        links = (now[pair] + now.T[pair]).sum(axis=0) * self.free
        links[pair] = np.inf
        members = np.argsort(-links, kind="stable")[: min(np.count_nonzero(links), MOST_MEMBERS)]
        while (
            len(members) > 2 and len(members) * self.weights[members].any(axis=0).sum() > MOST_TERMS
        ):
            members = members[:-1]
        return members

    def _is_feedback(self, old: Simultaneous, new: Simultaneous) -> bool:
        """Whether a new cycle explains all. Hidden causes and curves also make noises depend."""
        cycles, design = in_cycles(new.now), self.design
        if not (cycles & ~in_cycles(old.now)).any() or new.kept.sum() > old.kept.sum() + 1:
            return False
        looped = np.flatnonzero(cycles.any(axis=0))
        if np.abs(new.now[cycles]).min() < LEAST_LOOP_WEIGHT or not dies_away(new.now * cycles):
            return False
        if _link_only_noises(by_lag(new.weights, design.size))[cycles].mean() > MOST_NOISE_LINKS:
            return False
        filters = ((np.eye(*it.weights.shape) - it.weights)[looped] for it in (old, new))
        before, after = (_dependence(design, it) for it in filters)
        sparse = np.count_nonzero(new.now[new.members]) <= SPARSE * len(new.members)
        # Filled cells keep the dependence of the graph that they were drawn under.
        explained = after < max(1, (MOST_LEFT + 1 - design.share) * before)
        return bool(explained and (sparse or before > PLAIN_DEPENDENCE))

    def _try(self, pair: np.ndarray, unmixed: np.ndarray) -> bool:
        members, size = self._around(pair), self.design.size
        candidates = self.weights[members].any(axis=0)
        candidates[members] = True
        penalties = np.where(candidates, self.penalties[members], np.inf)
        if (penalties < np.inf).sum() > 2 * MOST_TERMS:
            return False
        weights = self.weights.copy()
        weights[pair] = unmixed
        weights[members] *= penalties < np.inf
        new = Simultaneous(self.design, weights, members).climb(penalties)
        old = Simultaneous(self.design, self.weights, members)
        as_ordered = penalties.copy()
        as_ordered[:, :size][~old.kept[:, :size]] = np.inf
        old = old.climb(as_ordered)
        gain = old.cost(penalties) - new.cost(penalties)
        if not gain * self.design.share > DECISIVE or not self._is_feedback(old, new):
            return False
        evidence = self.evidence[members]
        evidence[penalties < np.inf] = new.select(penalties).evidence * self.design.share
        self.weights, self.evidence[members] = new.weights, evidence
        return True

    def run(self) -> bool:
        """Whether any cycle was found."""
        size, found, failures = self.design.size, False, 0
        untried = np.outer(self.free, self.free)
        while failures < MOST_FAILURES:
            now = self.weights[:, :size] != 0
            for pair, unmixed in self._starts(now & untried):
                untried[*pair] = False
                if self._try(pair, unmixed):
                    found, failures = True, 0
                    break
                if (failures := failures + 1) == MOST_FAILURES:
                    break
            else:
                break
        return found


def find_cycles(
    design: Design, knowledge: Knowledge, fit: LinearFit, free: np.ndarray
) -> LinearFit | None:
    """`fit` with cycles at lag 0 among the `free` variables, if the data clearly calls for any."""
    if design.screened or not 0 < np.count_nonzero(fit.matrices[0]) <= MOST_EDGES * design.size:
        return None
    if not (search := CycleSearch(design, knowledge, fit, free)).run():
        return None
    found = with_weights(fit, design, search.weights)
    if largest_root(LinearDynamics(design.by_true_lag(found.matrices), 0.0).reduced) > LARGEST_ROOT:
        return None
    oriented = fit.oriented.copy()
    oriented[on_cycles(found.matrices[0])] = True
    oriented &= found.matrices[0] != 0
    return replace(found, evidence=by_lag(search.evidence, design.size), oriented=oriented)


def worthwhile_terms(design: Design, knowledge: Knowledge, fit: LinearFit) -> np.ndarray:
    """The terms of `fit`, less any that no longer pay in an equation on a cycle."""
    kept, members = fit.matrices != 0, on_cycles(fit.matrices[0])
    if not members.size:
        return kept
    point = Simultaneous(design, side_by_side(fit.matrices), members)
    penalties = np.where(point.kept, _penalties(design, knowledge, kept)[members], np.inf)
    return by_lag(point.climb(penalties).weights != 0, design.size)


def refit_cycles(design: Design, fit: LinearFit, terms: np.ndarray) -> LinearFit:
    """`fit` with exactly these `terms`. Equations that change or lie on a cycle are refitted."""
    changed = (terms != (fit.matrices != 0)).any(axis=(0, 2))
    members = np.union1d(on_cycles(terms[0]), np.flatnonzero(changed))
    if not members.size:
        return with_weights(fit, design, side_by_side(fit.matrices))
    point = Simultaneous(design, side_by_side(fit.matrices * terms), members)
    penalties = np.where(side_by_side(terms)[members], -np.inf, np.inf)
    return with_weights(fit, design, point.climb(penalties).weights)
