"""The cycles, trend, shifts and base rates of columns of states: kept, and carried to new data.

States have no level from which to subtract a baseline, so it tilts their chains instead.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from lagwise.adjust.baseline import Baseline
from lagwise.adjust.terms import RecordingMeans
from lagwise.adjust.timeline import Timeline
from lagwise.core.errors import quoted
from lagwise.core.series import Series
from lagwise.core.tags import stored
from lagwise.influence.coding import Coding
from lagwise.influence.gibbs import Trace, blank_beliefs
from lagwise.influence.indicators import State, choose_terms, indicators_of
from lagwise.influence.model import Network
from lagwise.influence.posteriors import start_sampler
from lagwise.influence.readings import Readings
from lagwise.influence.tilt import Regressors, Tilt, design_of, factors_of

SUBJECT_STEPS = 30  # a judgement: those that fit the base rates of a new recording


@stored("influence.baseline")
@dataclass(frozen=True, eq=False)
class StateBaseline:
    """The terms that tilt the chains.

    Attributes
    ----------
    shares
        The baseline of the indicators of `states`. It places a table that has no times.
    weights
        For a constant and then each term, its regressors x (chain, state).
    offset, subjects
        For each recording of the table at hand: the step at which it starts, and its base rates.
    """

    states: tuple[State, ...]
    shares: Baseline
    weights: tuple[np.ndarray, ...] = ()
    offset: int | np.ndarray = 0
    subjects: np.ndarray | None = None

    @classmethod
    def found_in(
        cls, series: Series, readings: Readings, codings: tuple[Coding, ...], kinds: Collection[str]
    ) -> Self | None:
        """Those of the `kinds` of term that the states call for; not yet fitted."""
        found = choose_terms(series, readings, codings, kinds)
        return None if found is None else cls(*found)

    def _timeline(self, series: Series, readings: Readings) -> Timeline:
        return Timeline(indicators_of(series, readings, self.states), self.shares.origin)

    def regressors(self, series: Series, readings: Readings) -> Regressors:
        return Regressors(self.shares.terms, self._timeline(series, readings))

    def fitted(self, tilt: Tilt | None) -> Self:
        assert tilt is not None
        return replace(self, weights=tuple(np.split(tilt.weights, tilt.regressors.cuts)))

    def _logs(self, series: Series) -> np.ndarray:
        timeline = Timeline(series, self.shares.origin, self.offset)
        total = np.repeat(self.weights[0], series.n_steps, axis=0)
        for term, weights in zip(self.shares.terms, self.weights[1:], strict=True):
            if not isinstance(term, RecordingMeans):
                total += design_of(term, timeline) @ weights
        return (total if self.subjects is None else total + self.subjects[series.owners]).T

    def factors(self, series: Series) -> np.ndarray:
        """(chain, state) x rows, for the table at hand or any rows of the same recordings."""
        return factors_of(self._logs(series))

    def opening(self, n_slices: int) -> np.ndarray:
        """The factors of a typical recording that starts where the fitted data did."""
        return self.factors(self.shares.origin.extended(n_slices - 1))

    def adapted(self, series: Series, readings: Readings, network: Network, seed: int) -> Self:
        """A table without times is placed where it fits, and a new subject gets its own rates."""
        timeline = self._timeline(series, readings)
        placed = replace(self, offset=self.shares.adapted(timeline.series).offset)
        for term, known in zip(self.shares.terms, self.weights[1:], strict=True):
            if isinstance(term, RecordingMeans):
                codes, names = timeline.subjects
                numbers = {name: number for number, name in enumerate(term.names)}
                places = np.array([numbers.get(name, -1) for name in names])
                rates = known[places]
                if (new := places < 0).any():
                    logs = placed._logs(series)
                    rates[new] = _base_rates(timeline, logs, readings, network, seed)[new]
                return replace(placed, subjects=rates[codes[series.bounds[:-1]]])
        return placed

    def allowances(self, codings: tuple[Coding, ...]) -> tuple[tuple[str, str, str], ...]:
        """Column, kind and detail, for each column that shows a term."""
        terms = self.shares.terms
        rows = (
            (
                codings[self.states[state][0]].name,
                terms[term].kind,
                f"{terms[term].detail} was allowed for in the chances of its states",
            )
            for state, term in np.argwhere(self.shares.needs.T).tolist()
        )
        return tuple(dict.fromkeys(rows))

    def sentence(self, codings: tuple[Coding, ...]) -> str:
        columns = dict.fromkeys(codings[leaf].name for leaf, _ in self.states)
        details = "; ".join(dict.fromkeys(it.detail for it in self.shares.terms))
        return (
            f"The states of {quoted(columns)} have a baseline, which every hidden chain was "
            f"allowed to follow: {details}."
        )


def _base_rates(
    timeline: Timeline, logs: np.ndarray, readings: Readings, network: Network, seed: int
) -> np.ndarray:
    """Subject x (chain, state): the likeliest additions to `logs`, with `network` held."""
    names, sizes = tuple(timeline.subjects[1]), network.sizes
    tilt = Tilt(
        Regressors([RecordingMeans("", len(names) - 1, names)], timeline),
        sizes,
        logs,
        network.drivers,
    )
    tilted = replace(readings, tilt=tilt.factors)
    sampler, cells, emissions = start_sampler(network, tilted, np.random.default_rng(seed))
    trace = Trace(*(blank_beliefs(sizes, readings.n_rows) for _ in range(2)))
    total = np.zeros_like(tilt.weights)
    for step in range(2 * SUBJECT_STEPS):
        sampler.sweep(cells, emissions, trace)
        tilt.step(trace.beliefs, trace.forecasts)
        total += tilt.weights * (step >= SUBJECT_STEPS)
    return (total[0] + total[1:]) / SUBJECT_STEPS
