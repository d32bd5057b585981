"""How closely to follow a trend or a cycle that is known to be there.

The search asks for proof of each weight in some one column. But what it leaves of a shared curve
still makes edges, while a spare weight costs little. So the columns that have the curve choose its
size together, by a criterion like Akaike's.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from lagwise.adjust import drifts
from lagwise.adjust.autoregression import ORDER
from lagwise.adjust.candidates import TREND_SIZES
from lagwise.adjust.rule import Rule, Trial
from lagwise.adjust.terms import Harmonics, Phases, Shift, Term, Trend
from lagwise.adjust.timeline import Timeline, calendar_periods

PRICE = 1.4  # of a weight in a column; set on simulations
PATIENCE = 2  # sizes in a row that are no better
TRACE = 0.2  # the chance at which a column has a vote
FEW_TURNS = 15
NEAR = 0.2  # of a frequency
REVERTS = 10.0  # for each slow weight; a random walk seems to revert by less


def scores(trial: Trial) -> np.ndarray:
    """Each column's criterion. Its autoregression bends to spare weights, which then gain more."""
    return trial.fits.cost + PRICE * trial.size * (1 + ORDER * trial.size / trial.fits.n_rows)


def is_bend(term: Term, timeline: Timeline) -> bool:
    """Whether `term` is a trend, or an unnamed cycle slow enough to stand in for one."""
    if isinstance(term, Harmonics):
        named = term.period in calendar_periods(timeline.series.clock).values()
        return not named and bool(np.ptp(timeline.steps) < FEW_TURNS * term.period)
    return isinstance(term, Trend)


def _is_beside(term: Term, period: float) -> bool:
    """Whether `term` has a harmonic that is close to `period`, and yet not the same."""
    if not isinstance(term, Harmonics | Phases):
        return False
    multiple = max(round(term.period / period), 1) if isinstance(term, Phases) else 1
    return 1e-9 < abs(multiple * period / term.period - 1) < NEAR


@dataclass(frozen=True)
class Refiner:
    """The `rule` must show a need first."""

    rule: Rule
    banded: bool

    def refined(self, best: Trial) -> Trial:
        for term in best.terms:
            if isinstance(term, Trend):
                best = self._with_wander(best, term)
        for term in best.terms:
            if isinstance(term, Harmonics | Phases) and term in best.terms:
                best = self._with_changes(best, term)
        return best

    def _sized(self, rest: Trial, terms: Sequence[Term], start: Trial) -> Trial:
        """The best of `start`, and of `rest` with one of the ever larger `terms`."""
        best, n_worse = start, 0
        proved = terms[0].slow and any(
            isinstance(it, Trend) and it.size >= TREND_SIZES[-1] for it in start.terms
        )
        for term in terms:
            trial = self.rule.fit([*rest.terms, term])
            proved = (
                proved or self.rule.margins(start, trial, self.rule.chance / len(terms)).max() > 0
            )
            voters = rest.fits.cost - trial.fits.cost > chdtri(term.size, TRACE)
            if term.slow:
                voters &= trial.fits.reversion > REVERTS * (trial.slow_size + 1)
            if proved and (scores(best) - scores(trial))[voters].sum() > 0:
                best, n_worse = trial, 0
            elif (best is not start or term.slow) and (n_worse := n_worse + 1) >= PATIENCE:
                break
        return best

    def _instead(self, best: Trial, terms: Sequence[Term], *mimics: Sequence[Term]) -> Trial:
        """With one of `terms` in place of one of the sets of `mimics`, if that is better."""
        found = []
        for dropped in dict.fromkeys(map(tuple, mimics)) if terms else ():
            rest = (
                self.rule.fit([it for it in best.terms if it not in dropped]) if dropped else best
            )
            if (trial := self._sized(rest, terms, best)) is not best:
                found.append(trial)
        return min(found, key=lambda it: scores(it).sum(), default=best)

    def _with_changes(self, best: Trial, cycle: Harmonics | Phases) -> Trial:
        """The search takes a cycle that changes for several with nearly the same period."""
        beside = [it for it in best.terms if _is_beside(it, cycle.period)]
        earlier: list[Term] = []
        for n_harmonics in range(1, drifts.MOST_CHANGING + 1):
            terms = drifts.changes(cycle, n_harmonics, self.rule.timeline)
            found = self._instead(best, terms, earlier + beside, earlier)
            if found is best:
                break
            best, earlier = found, [found.terms[-1]]
        return best

    def _with_wander(self, best: Trial, trend: Trend) -> Trial:
        """The search takes the bends that its trend misses for slow cycles and shifts."""
        bends = [it for it in best.terms if is_bend(it, self.rule.timeline)]
        shifts = [it for it in best.terms if type(it) is Shift]
        terms = drifts.wanders(self.rule.timeline, trend.size, self.banded)
        return self._instead(best, terms, bends + shifts, bends, [trend])
