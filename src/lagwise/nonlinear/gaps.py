"""The missing cells under nonlinear equations, by Metropolis within Gibbs on several chains."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from lagwise.core.series import positions_within
from lagwise.nonlinear.columns import Column
from lagwise.nonlinear.tables import TabledEquation
from lagwise.regression.gaps.posterior import Gaps

# Judgements.
BURN_IN, KEPT = 12, 24  # sweeps
STRIDES = 0.7, 0.2  # of a random walk, in deviations of the noise, or radians
MOST_MEMORY = 0.999  # of the first guess
# Limits on cost.
MOST_CHAINS, FEWEST_CHAINS = 200, 2
CHAIN_GAPS, CHAIN_CELLS = 12_000, 10_000_000  # over all chains


class _Child(NamedTuple):
    """The `part` of an effect's equation, at the `rows` that some `cells` of a group reach."""

    effect: int
    part: TabledEquation
    cells: np.ndarray
    rows: np.ndarray


class _Group(NamedTuple):
    """Gaps of one variable that share no equation, and whether its own is `held` at each."""

    variable: int
    steps: np.ndarray
    held: np.ndarray
    children: list[_Child]


def _evaluate(equation: TabledEquation, chains: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return equation.predictors(lambda at, lag: chains[:, rows - lag, at], (len(chains), len(rows)))


class GapSampler:
    """Redraws the NaN cells of coded `values`, which the known series follow."""

    def __init__(
        self,
        columns: Sequence[Column],
        equations: Sequence[TabledEquation],
        values: np.ndarray,
        bounds: np.ndarray,
    ) -> None:
        self.columns, self.equations, self.values, self.bounds = columns, equations, values, bounds
        self.cells, positions = np.nonzero(np.isnan(values)), positions_within(bounds)
        # An equation holds from the row at which all of its own parents exist.
        reaches = [max((lag for _, lag in it.parents), default=0) for it in equations]
        holds = np.pad(positions >= np.array(reaches)[:, None], ((0, 0), (0, max(reaches))))
        self.groups: list[_Group] = []
        self.needed = np.zeros(holds.shape, dtype=bool)
        for variable in np.unique(self.cells[1]).tolist():
            uses = [
                (effect, lag, equation.part(variable, lag))
                for effect, equation in enumerate(equations)
                for cause, lag in sorted(equation.parents)
                if cause == variable
            ]
            lags = {0, *(lag for _, lag, _ in uses)}
            apart = {abs(first - second) for first in lags for second in lags} - {0}
            period = next(n for n in range(1, max(lags) + 2) if all(it % n for it in apart))
            every = self.cells[0][self.cells[1] == variable]
            for phase in np.unique(every % period):
                steps, children = every[every % period == phase], []
                self.needed[variable, steps] = holds[variable, steps]
                for effect, lag, part in uses:
                    if len(cells := np.flatnonzero(holds[effect, steps + lag])):
                        children.append(_Child(effect, part, cells, steps[cells] + lag))
                        self.needed[effect, steps[cells] + lag] = True
                self.groups.append(_Group(variable, steps, holds[variable, steps], children))

    def _redraw(
        self, chains: np.ndarray, predictors: list[np.ndarray], group: _Group, rng: Generator
    ) -> None:
        """First from the cell's own equation, then by a random walk for what its effects pin down.

        Before its equation holds, a cell is like any other of its column.
        """
        (variable, steps, held, children), column = group, self.columns[group.variable]
        law, own, now = (
            self.equations[variable].law,
            predictors[variable][..., steps],
            chains[:, steps, variable],
        )
        anywhere = chains[0, rng.integers(len(self.values), size=now.shape), variable]
        offer = np.where(
            held, law.draw(own, law.draw_noise(rng, now.size).reshape(now.shape)), anywhere
        )
        rests = [
            predictors[it.effect][..., it.rows] - _evaluate(it.part, chains, it.rows)
            for it in children
        ]

        def with_children() -> tuple[np.ndarray, list[np.ndarray]]:
            costs, totals = np.zeros(now.shape), []
            for (effect, part, cells, rows), rest in zip(children, rests, strict=True):
                totals.append(total := rest + _evaluate(part, chains, rows))
                costs[:, cells] += part.law.costs(chains[:, rows, effect], total)
            return costs, totals

        costs, kept = with_children()
        walks = bool(children) and column.kind in ("continuous", "angle")
        for is_walk in (False, True)[: 1 + walks]:
            rise: np.ndarray | float = 0.0
            if is_walk:
                size = rng.choice(STRIDES, now.shape) * rng.standard_normal(now.shape)
                offer = column.nearest(now + held * size * law.deviation)
                rise = law.costs(offer, own) - law.costs(now, own)
            chains[:, steps, variable] = offer
            offered, totals = with_children()
            taken = offered + rise - costs < rng.exponential(size=now.shape)
            chains[:, steps, variable] = now = np.where(taken, offer, now)
            costs = np.where(taken, offered, costs)
            for child, old, new in zip(children, kept, totals, strict=True):
                np.copyto(old, new, where=taken[:, child.cells])
        for child, total in zip(children, kept, strict=True):
            predictors[child.effect][..., child.rows] = total

    def sweeps(self, chains: np.ndarray, rng: Generator, count: int) -> Iterator[int]:
        """Update `chains[chain, step, variable]` in place, and yield after each sweep.

        The predictors are kept up to date, so a cell costs only the terms that it is in.
        """
        predictors = [np.zeros((it.law.width, *chains.shape[:2])) for it in self.equations]
        for equation, own, needed in zip(self.equations, predictors, self.needed, strict=True):
            own[..., np.flatnonzero(needed)] = _evaluate(equation, chains, np.flatnonzero(needed))
        for sweep in range(count):
            for group in self.groups:
                self._redraw(chains, predictors, group, rng)
            yield sweep

    def first_guess(self, typical: np.ndarray, count: int, rng: Generator) -> np.ndarray:
        """Chains in which each column is drawn on its own, as an autoregression of order 1.

        Redrawing a cell at a time would take long to bridge a long gap in a slow series.
        """
        chains = np.repeat(self.values[None], count, axis=0)
        for place in np.unique(self.cells[1]).tolist():
            (mean, spread, memory), column = typical[:, place], self.columns[place]
            values, memory = self.values[:, [place]], np.clip(memory, 0, MOST_MEMORY)
            seen = ~np.isnan(values)
            if column.kind == "angle":
                values = values.copy()
                values[seen] = np.unwrap(values[seen])
            if not column.is_ordered:  # between two readings, it is nearer to them than to a mean
                memory = MOST_MEMORY
            model = np.array([[[0.0]], [[memory]]]), np.zeros(1), spread * np.sqrt([1 - memory**2])
            drawn = Gaps(values - mean, self.bounds, *model).draw(rng, count)[..., 0] + mean
            chains[:, ~seen[:, 0], place] = column.nearest(drawn[:, ~seen[:, 0]])
        return chains


class SampledGaps:
    """The `GapPosterior` of one run of `sampler`. `decode` gives coded tables in a model's units.

    Its `mean` has the mode of a level, and the median of a count or an amount.
    """

    def __init__(
        self, sampler: GapSampler, typical: np.ndarray, decode: Callable[[np.ndarray], np.ndarray]
    ) -> None:
        self.sampler, self.typical, self.decode = sampler, typical, decode

    @cached_property
    def _pool(self) -> np.ndarray:
        """`[draw, cell]`."""
        sampler, rng, pool = self.sampler, np.random.default_rng(0), []
        count = min(CHAIN_GAPS // max(len(sampler.cells[0]), 1), CHAIN_CELLS // sampler.values.size)
        chains = sampler.first_guess(self.typical, np.clip(count, FEWEST_CHAINS, MOST_CHAINS), rng)
        for sweep in sampler.sweeps(chains, rng, BURN_IN + KEPT):
            if sweep >= BURN_IN:
                pool.append(chains[:, sampler.cells[0], sampler.cells[1]])
        return np.concatenate(pool)

    @property
    def mean(self) -> np.ndarray:
        values, (steps, places) = self.sampler.values.copy(), self.sampler.cells
        for place in np.unique(places).tolist():
            draws = self._pool[:, places == place]
            values[steps[places == place], place] = self.sampler.columns[place].typical(draws)
        return self.decode(values)

    def draw(self, rng: Generator, n_draws: int) -> np.ndarray:
        draws = np.repeat(self.sampler.values[None], n_draws, axis=0)
        steps, places = self.sampler.cells
        draws[:, steps, places] = self._pool[rng.integers(len(self._pool), size=n_draws)]
        return self.decode(draws)
