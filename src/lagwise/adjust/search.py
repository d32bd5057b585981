"""The search for a baseline's terms, each of which the `Rule` judges."""

from collections.abc import Collection, Iterator
from itertools import chain

import numpy as np

from lagwise.adjust import candidates, drifts, own_candidates
from lagwise.adjust.baseline import Baseline
from lagwise.adjust.candidates import Move
from lagwise.adjust.inputs import Inputs
from lagwise.adjust.jumps import jumps
from lagwise.adjust.own_baseline import OwnBaseline
from lagwise.adjust.recordings import have_own_means
from lagwise.adjust.refinement import Refiner, is_bend, scores
from lagwise.adjust.rule import Rule, Trial
from lagwise.adjust.terms import (
    Harmonics,
    LongWander,
    OwnCurve,
    OwnHarmonics,
    RecordingMeans,
    Shift,
    Switch,
    Term,
    Trend,
)
from lagwise.core.series import Series

OFFERED = 0.2  # the chance at which a column takes a term that another has shown to be there
MOST_TERMS = 40
SOON = 10  # steps
TUNINGS = 6
STRONG = 0.5  # a cycle that lowers the log of a variance by this much
PERSISTENT = 80.0  # a `reversion` below which a column may hide a trend
# A `reversion` for each knot, twice a random walk's. With less, a column would lose its memory.
QUICK = 5.0
ALL_EXPLAINED = 1e-9  # of a column's variance


class BaselineSearch:
    """Adds terms while they earn their penalty, and drops those that later ones made needless.

    Unless it is `banded`, it offers no `LongWander`.
    """

    def __init__(
        self, series: Series, kinds: Collection[str], inputs: Inputs, *, banded: bool = True
    ) -> None:
        self.banded = banded
        self.series, self.kinds, self.rule = series, kinds, Rule(series, inputs.schedules)
        self.timeline, self.chance = self.rule.timeline, self.rule.chance
        self.searched: dict[Term, float] = {}
        self.given = [
            Switch("", 1, step) for step in np.unique(self.timeline.steps[inputs.switches]).tolist()
        ]
        self.best = self.rule.fit(self.given)
        self._grow()
        # What differs between staggered recordings may be a trend, and is then no mean of theirs.
        if "recording" in kinds and have_own_means(self.best.residuals, self.timeline, self.chance):
            names = tuple(self.timeline.subjects[1])
            means = RecordingMeans("each recording's own mean", len(names) - 1, names)
            self.best = self.rule.fit([*self.given, means])
            self._grow()
        if "shift" in kinds:
            self._restart_from_jumps()
        self._confirm(Refiner(self.rule, banded))

    def _confirmed(self, plain: Trial, trial: Trial) -> bool:
        counts = [self.searched.get(it, 1) for it in trial.terms[:2] if it not in plain.terms]
        return self.rule.confirms(plain, trial, float(np.prod(counts)))

    def _confirm(self, refiner: Refiner) -> None:
        """Drop the doubtful terms, unless they pass a second test together or one passes alone.

        No column mimics a calendar by chance, and nor do recordings move together.
        """
        if len(self.rule.schedules):  # a cycle that a recorded timetable explains is its effect
            rest = self.rule.fit([it for it in self.best.terms if it.kind != "cycle"])
            self.best = self.best if self._confirmed(rest, self.best) else rest
        sure = [it for it in self.best.terms if not it.slow and self.searched.get(it, 1) == 1]
        sure += [it for it in self.best.terms if isinstance(it, RecordingMeans | Switch)]
        doubtful = [it for it in self.best.terms if it not in sure]
        found, self.best = self.best, refiner.refined(self.best)
        if not doubtful:
            return
        plain = self.rule.fit(sure)
        alone = (self.rule.fit([*sure, it]) for it in doubtful[:3] if len(doubtful) > 1)
        together = dict.fromkeys([found, self.best])
        if not any(self._confirmed(plain, it) for it in chain(together, alone)):
            self.best = refiner.refined(plain)

    def _moves(self) -> Iterator[Move]:
        best, timeline = self.best, self.timeline
        if "cycle" in self.kinds:
            innovations = best.fits.innovations(best.residuals, self.series.bounds)
            yield from candidates.cycles(best.terms, innovations, best.residuals, timeline)
            yield from own_candidates.cycles(best.terms, best.residuals, timeline)
        if "trend" in self.kinds:
            yield from candidates.trends(best.terms, timeline)
            yield from own_candidates.lines(best.terms, best.residuals, timeline)
            persistent = best.fits.reversion.min() < PERSISTENT
            yield from drifts.wander_moves(best.terms, persistent, timeline, self.banded)
        if "shift" in self.kinds:
            basis = self.rule.decomposer.basis(best.terms)
            yield from candidates.shifts(best.residuals, basis, best.fits.reversion, timeline)
        if "time" in self.kinds:
            yield from candidates.time_effects(best.terms, timeline)

    def _without(self, term: Term | None) -> list[Term]:
        return [it for it in self.best.terms if it != term]

    def _try(self, move: Move) -> Trial | None:
        trial = self.rule.fit([*self._without(move.replaced), move.term])
        rival = move.rival and self.rule.fit([*self.best.terms, move.rival])
        if rival and self.rule.margins(rival, trial, self.chance).max() < 0:
            return None
        if not isinstance(move.term, Harmonics | OwnHarmonics) or move.n_searched == 1:
            return trial
        # What the least error in its period leaves of a strong cycle is itself a cycle.
        if (trial.spreads < self.best.spreads - STRONG).any():
            trial = self._tuned(trial, move.term)
        term = trial.terms[-1]
        return (
            trial
            if not isinstance(term, Harmonics)
            or candidates.is_line(term, trial.weights[-1], trial.residuals, self.timeline)
            else None
        )

    def _step(self) -> Trial | None:
        """After the move that gains most."""
        gain, winner = 0.0, None
        for move in self._moves():
            if move.term not in self.best.terms and (trial := self._try(move)):
                inherited = self.searched.get(move.replaced, 1) if move.replaced else 1
                self.searched[trial.terms[-1]] = max(move.n_searched, inherited)
                margins = self.rule.margins(self.best, trial, self.chance / move.n_searched)
                if (total := margins.clip(0).sum()) > gain:
                    gain, winner = total, trial
        return winner

    def _leap(self) -> Trial | None:
        """After a trend and one more move, if they pass together.

        In a short series, an autoregression can mimic either while the other is left in.
        """
        start = self.best
        if (
            start.slow_size > len(self.given)
            or "trend" not in self.kinds
            or start.fits.reversion.min() > PERSISTENT
        ):
            return None
        if not (trends := list(candidates.trends((), self.timeline))):
            return None
        self.best = self.rule.fit([*start.terms, trends[:2][-1].term])
        trial, self.best = self._step(), start
        if trial is None:
            return None
        chance = self.chance / self.searched[trial.terms[-1]]
        return trial if self.rule.margins(start, trial, chance).max() > 0 else None

    def _grow(self) -> None:
        met: set[tuple[Term, ...]] = set()
        while (
            len(met) < MOST_TERMS
            and (trial := self._step() or self._leap())
            and trial.terms not in met
        ):
            met.add(trial.terms)
            self.best = trial
            for term in self.best.terms:
                if (
                    isinstance(term, Harmonics | OwnHarmonics)
                    and (n_searched := self.searched[term]) > 1
                ):
                    place, self.best = self.best.terms.index(term), self._tuned(self.best, term)
                    self.searched[self.best.terms[place]] = n_searched
            if len(self.best.terms) > 1:
                self._revise()

    def _restart_from_jumps(self) -> None:
        """Shifts that tell only together are missed one by one, or taken for a curve."""
        start = self.best
        if found := [it for it in jumps(start.residuals, self.timeline) if it not in start.terms]:
            self.searched |= dict.fromkeys(found, candidates.SHIFT_PLACES)
            kept = [it for it in start.terms if not is_bend(it, self.timeline)]
            trial = self.rule.fit([*kept, *found[::-1]])
            margins = self.rule.margins(start, trial, self.chance / candidates.SHIFT_PLACES)
            if len(kept) == len(start.terms) and margins.max() < 0:
                return
            self.best = trial
            self._revise()
            self._grow()
            self.best = min(start, self.best, key=lambda it: scores(it).sum())

    def _tuned(self, trial: Trial, term: Harmonics | OwnHarmonics) -> Trial:
        """Gauss-Newton steps on the period of a cycle that no calendar fixes."""
        place = trial.terms.index(term)
        for _ in range(TUNINGS):
            term = candidates.tuned(term, trial.weights[place], trial.residuals, self.timeline)
            moved = self.rule.fit([*trial.terms[:place], term, *trial.terms[place + 1 :]])
            gain = (trial.spreads - moved.spreads) @ trial.fits.n_rows
            trial = moved if gain > 0 else trial
            if gain < 1:
                break
        return trial

    def _revise(self) -> None:
        """Drop each term that the others explain, and move each shift to its best step."""
        for term in candidates.unsettled(self.best.terms):
            if isinstance(term, RecordingMeans | Switch):
                continue
            rest = self.rule.fit(self._without(term))
            if (
                self.rule.margins(rest, self.best, self.chance / self.searched.get(term, 1)).max()
                < 0
            ):
                self.best = rest
            elif isinstance(term, Shift):
                self._move_shift(term, rest)
            elif isinstance(term, Trend):
                self._straighten(term, rest)

    def _straighten(self, term: Trend, rest: Trial) -> None:
        """A trend that bent to a shift or a cycle may not need to, now that they are terms."""
        for move in candidates.trends((), self.timeline):
            if move.term.size < term.size:
                trial = self.rule.fit([*rest.terms, move.term])
                if self.rule.margins(trial, self.best, self.chance).max() < 0:
                    self.best = trial
                    return

    def _move_shift(self, term: Shift, rest: Trial) -> None:
        basis = self.rule.decomposer.basis(rest.terms)
        steps, gains = candidates.shift_gains(rest.residuals, basis, self.timeline)
        step = int(steps[((rest.fits.cost - self.best.fits.cost).clip(0) @ gains).argmax()])
        moved = candidates.shift_at(step, self.timeline)
        if moved not in self.best.terms:
            trial = self.rule.fit([*rest.terms, moved])
            if trial.fits.cost.sum() < self.best.fits.cost.sum():
                self.best, self.searched[moved] = trial, candidates.SHIFT_PLACES

    def _as_response(self, term: Term) -> Term:
        """A shift just after a recorded switch is its effect."""
        if isinstance(term, Shift) and any(0 < term.step - it.step <= SOON for it in self.given):
            return Switch("", 1, term.step)
        return term

    def _shares(self) -> Iterator[tuple[Term, np.ndarray]]:
        """Each term, and the columns that take it."""
        everywhere = np.ones(len(self.series.variables), dtype=bool)

        def traces(replaced: Term, trial: Trial) -> np.ndarray:
            rest = self.rule.fit(self._without(replaced))
            return self.rule.margins(rest, trial, OFFERED, walks=False) > 0

        for term in map(self._as_response, self.best.terms):
            # With so many weights, columns that lost them would not match those that kept them.
            if term.kind in ("recording", "time"):
                yield term, everywhere
            elif isinstance(term, LongWander):
                yield term, (quick := self.best.fits.reversion > QUICK * term.size)
                coarse = drifts.coarse_wander(self.timeline)
                yield coarse, ~quick & traces(term, self.rule.fit([*self._without(term), coarse]))
            else:
                yield term, ~everywhere if isinstance(term, Switch) else traces(term, self.best)

    def baseline(self) -> Baseline | None:
        """The chosen terms, each for the columns that show a trace of it; not yet fitted."""
        if not (shares := dict(self._shares())):
            return None
        terms, needs = tuple(shares), np.array(list(shares.values()))
        # A column that is nothing but its baseline is left for the guards to name.
        whole = np.log(np.square(self.rule.decomposer.centred).sum(axis=1) + 1e-300)
        needs &= self.best.spreads > whole + np.log(ALL_EXPLAINED)
        if not (used := needs.any(axis=0)).any():
            return None
        needs[[isinstance(it, Switch) for it in terms]] = used
        kept = np.flatnonzero(needs.any(axis=1))
        columns = tuple(np.array(self.series.variables, dtype=object)[used])
        steps = self.timeline.steps
        return (OwnBaseline if any(isinstance(it, OwnCurve) for it in terms) else Baseline)(
            columns,
            tuple(terms[place] for place in kept),
            needs[np.ix_(kept, used)],
            self.timeline.origin,
            (int(steps.min()), int(steps.max())),
        )
