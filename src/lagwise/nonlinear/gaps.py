"""The missing cells under nonlinear equations, by Metropolis within Gibbs on several chains."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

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


class GapSampler:
    """Redraws the NaN cells of coded `values`, which the known series follow.

    Cells of one column that share no equation are redrawn together.
    """

    def __init__(
        self,
        columns: Sequence[Column],
        equations: Sequence[TabledEquation],
        values: np.ndarray,
        bounds: np.ndarray,
    ) -> None:
        self.columns, self.equations, self.values, self.bounds = columns, equations, values, bounds
        self.cells, positions = np.nonzero(np.isnan(values)), positions_within(bounds)
        self.children: list[list[tuple[int, int]]] = [[] for _ in values.T]
        for effect, equation in enumerate(equations):
            for variable, lag in sorted(equation.parents):
                self.children[variable].append((effect, lag))
        self.reach = max((lag for it in self.children for _, lag in it), default=0)
        # An equation holds from the row at which all of its own parents exist.
        reaches = [max((lag for _, lag in it.parents), default=0) for it in equations]
        self.holds = np.pad(positions >= np.array(reaches)[:, None], ((0, 0), (0, self.reach)))
        self.groups = []
        for variable in np.unique(self.cells[1]).tolist():
            steps = self.cells[0][self.cells[1] == variable]
            lags = {0, *(lag for _, lag in self.children[variable])}
            apart = {abs(first - second) for first in lags for second in lags} - {0}
            period = next(n for n in range(1, self.reach + 2) if all(it % n for it in apart))
            parts = (steps[steps % period == phase] for phase in range(period))
            self.groups += [(variable, it) for it in parts if len(it)]

    def _predictors(self, chains: np.ndarray, effect: int, rows: np.ndarray) -> np.ndarray:
        shape = len(chains), len(rows)
        return self.equations[effect].predictors(lambda at, lag: chains[:, rows - lag, at], shape)

    def _children_costs(self, chains: np.ndarray, variable: int, steps: np.ndarray) -> np.ndarray:
        total = np.zeros((len(chains), len(steps)))
        for effect, lag in self.children[variable]:
            if (held := self.holds[effect, steps + lag]).any():
                rows = steps[held] + lag
                predictors = self._predictors(chains, effect, rows)
                total[:, held] += self.equations[effect].law.costs(
                    chains[:, rows, effect], predictors
                )
        return total

    def _redraw(
        self, chains: np.ndarray, variable: int, steps: np.ndarray, rng: np.random.Generator
    ) -> None:
        """First from the cell's own equation, then by a random walk for what its effects pin down.

        Before its equation holds, a cell is like any other of its column.
        """
        law, column = self.equations[variable].law, self.columns[variable]
        held, now = self.holds[variable, steps], chains[:, steps, variable]
        predictors = self._predictors(chains, variable, np.where(held, steps, len(self.values) - 1))
        noise = law.draw_noise(rng, now.size).reshape(now.shape)
        anywhere = chains[0, rng.integers(len(self.values), size=now.shape), variable]
        offer, children = (
            np.where(held, law.draw(predictors, noise), anywhere),
            self.children[variable],
        )
        walks = bool(children) and column.kind in ("continuous", "angle")
        costs = self._children_costs(chains, variable, steps)
        for is_walk in (False, True)[: 1 + walks]:
            own = 0.0
            if is_walk:
                size = rng.choice(STRIDES, now.shape) * rng.standard_normal(now.shape)
                offer = column.nearest(now + held * size * law.deviation)
                own = law.costs(offer, predictors) - law.costs(now, predictors)
            chains[:, steps, variable] = offer
            offered = self._children_costs(chains, variable, steps)
            taken = offered + own - costs < rng.exponential(size=now.shape)
            chains[:, steps, variable] = now = np.where(taken, offer, now)
            costs = np.where(taken, offered, costs)

    def sweep(self, chains: np.ndarray, rng: np.random.Generator, n_sweeps: int = 1) -> None:
        """Update `chains[chain, step, variable]` in place."""
        for _ in range(n_sweeps):
            for variable, steps in self.groups:
                self._redraw(chains, variable, steps, rng)

    def first_guess(self, typical: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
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
        sampler.sweep(chains, rng, BURN_IN)
        for _ in range(KEPT):
            sampler.sweep(chains, rng)
            pool.append(chains[:, sampler.cells[0], sampler.cells[1]])
        return np.concatenate(pool)

    @property
    def mean(self) -> np.ndarray:
        values, (steps, places) = self.sampler.values.copy(), self.sampler.cells
        for place in np.unique(places).tolist():
            draws = self._pool[:, places == place]
            values[steps[places == place], place] = self.sampler.columns[place].typical(draws)
        return self.decode(values)

    def draw(self, rng: np.random.Generator, n_draws: int) -> np.ndarray:
        draws = np.repeat(self.sampler.values[None], n_draws, axis=0)
        steps, places = self.sampler.cells
        draws[:, steps, places] = self._pool[rng.integers(len(self._pool), size=n_draws)]
        return self.decode(draws)
