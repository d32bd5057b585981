"""Fitting the additive model: Gibbs EM with Newton steps and momentum, then averaging."""

from collections.abc import Iterator

import numpy as np
from numba import njit

from lagwise.influence.contrasts import Contrasts, Weights, basis
from lagwise.influence.gibbs import Sampler, Trace
from lagwise.influence.model import Input
from lagwise.influence.wiring import LEAST_PROBABILITY, Leaves, Wiring

MOMENTUM = 0.65
LONGEST_STEP = 1.0
ROWS_FOR_METRIC = 2_000
METRIC_ITERATIONS = (0, 4, 12, 30)
# On little data one sweep is too noisy to step on, and cheap.
ROWS_A_STEP = 2_000
SMALLEST = np.float32(LEAST_PROBABILITY)

Table = tuple[int, int]
"""A chain and a stage."""


@njit(cache=True, fastmath=True, error_model="numpy")
def _expand(tables: np.ndarray, inputs: np.ndarray, factors: np.ndarray, cells: np.ndarray) -> None:
    """Multiply the factors out into unnormalised tables.

    A row of `tables` is its first cell, states, constant factor and range of `inputs`; a row of
    `inputs` is its first factor and states.
    """
    for index in range(len(tables)):
        table, size = cells[tables[index, 0] :], tables[index, 1]
        for k in range(size):
            table[k] = factors[tables[index, 2] + k]
        filled = size
        for which in range(tables[index, 3], tables[index, 4]):
            for state in range(inputs[which, 1] - 1, -1, -1):
                for k in range(size):
                    factor = factors[inputs[which, 0] + state * size + k]
                    source, target = table[k:], table[state * filled + k :]
                    for row in range(filled // size):
                        target[np.uint64(row * size)] = source[np.uint64(row * size)] * factor
            filled *= inputs[which, 1]


@njit(cache=True, fastmath=True, error_model="numpy")
def _normalise_rows(tables: np.ndarray, cells: np.ndarray) -> None:
    for index in range(len(tables)):
        table, size = cells[tables[index, 0] :], np.uint64(tables[index, 1])
        for row in range(np.uint64(tables[index, 5]) // size):
            total = np.float32(0)
            for k in range(size):
                total += table[row * size + k]
            for k in range(size):
                table[row * size + k] = max(table[row * size + k] * (1 / total), SMALLEST)


@njit(cache=True, fastmath=True, error_model="numpy")
def _fold(tables: np.ndarray, inputs: np.ndarray, cells: np.ndarray, sums: np.ndarray) -> None:
    """The transpose of `_expand`: add to each factor the sum of its cells, which are used up."""
    for index in range(len(tables)):
        table, size, left = cells[tables[index, 0] :], tables[index, 1], tables[index, 5]
        for which in range(tables[index, 4] - 1, tables[index, 3] - 1, -1):
            left //= inputs[which, 1]
            for state in range(inputs[which, 1]):
                part = table[state * left :]
                for k in range(size):
                    total, column = 0.0, part[k:]
                    for row in range(left // size):
                        total += column[np.uint64(row * size)]
                    sums[inputs[which, 0] + state * size + k] += total
                for cell in range(left if state else 0):
                    table[cell] += part[cell]
        for k in range(size):
            sums[tables[index, 2] + k] += table[k]


class Factors:
    """The linear map from all chains' weights, in one vector, to the logs of the table cells."""

    def __init__(self, wiring: Wiring, contrasts: Contrasts, terms: list[list[Input]]) -> None:
        """Each chain's `terms` start with the constant and its change in the first slice."""
        self.n_cells, self.maps, self.spans = wiring.n_cells, [], []
        first_factor, constants, n_factors, n_weights = {}, [], 0, 0
        for chain, own in enumerate(terms):
            out = basis(contrasts.sizes[chain])
            bases = [basis(contrasts.sizes[parent]) for parent, _ in own]
            rows, columns = np.cumsum([(0, 0), *(b.shape for b in bases)], axis=0).T
            into = np.zeros((rows[-1], columns[-1]))
            for term, part, row, column in zip(own, bases, rows, columns, strict=False):
                into[row : row + len(part), column : column + part.shape[1]] = part
                first_factor[chain, term] = n_factors + row * len(out)
            into[1, 0] = 1  # the first slice has both constants
            self.maps.append(np.kron(into, out))
            self.spans.append(slice(n_weights, n_weights + self.maps[-1].shape[1]))
            constants.append(n_factors)
            n_factors, n_weights = n_factors + len(self.maps[-1]), self.spans[-1].stop
        self.cuts, self.n_factors = constants[1:], n_factors
        self.inputs = np.array(
            [
                (first_factor[wiring.owners[block], (parent, lag)], wiring.sizes[parent])
                for block, parent, lag, _ in wiring.inputs
            ]
        )
        tables = []
        for block, (chain, group) in enumerate(wiring.blocks):
            size, start = wiring.sizes[chain], wiring.input_start[block]
            for stage in wiring.stages(block):
                leading = block == wiring.block_start[chain]
                constant = constants[chain] + size * (stage == 0) if leading else n_factors
                stop = start + sum(lag <= stage for _, lag in group)
                length = size * self.inputs[start:stop, 1].prod()
                tables.append((wiring.offsets[block, stage], size, constant, start, stop, length))
        self.tables, self.spare = np.array(tables), np.zeros(wiring.sizes.max())

    def cells(self, weights: np.ndarray, places: np.ndarray, deviations: np.ndarray) -> np.ndarray:
        logs = [matrix @ weights[span] for matrix, span in zip(self.maps, self.spans, strict=True)]
        cells = np.empty(self.n_cells, np.float32)
        factors = np.exp(np.concatenate([*logs, self.spare]), dtype=np.float32)
        _expand(self.tables, self.inputs, factors, cells)
        cells[places] *= np.exp(deviations, dtype=np.float32)
        _normalise_rows(self.tables, cells)
        return cells

    def gradient(self, surplus: np.ndarray) -> np.ndarray:
        sums = np.zeros(self.n_factors + len(self.spare))
        _fold(self.tables, self.inputs, surplus, sums)
        parts = zip([0, *self.cuts], self.maps, strict=True)
        return np.concatenate([sums[start : start + len(m)] @ m for start, m in parts])


class Ascent:
    """Climbs the posterior of the weights, the tables' deviations from them, and the emissions.

    Args:
        variances: the prior variance of each chain's terms.
        spreads: the prior variance of each table whose cells may deviate from the additive form.
    """

    def __init__(
        self,
        sampler: Sampler,
        wiring: Wiring,
        leaves: Leaves,
        contrasts: Contrasts,
        variances: list[dict[Input, float]],
        spreads: dict[Table, float],
        emission_prior: np.ndarray,
    ) -> None:
        self.sampler, self.wiring, self.leaves, self.contrasts = sampler, wiring, leaves, contrasts
        self.terms, self.emission_prior = [list(own) for own in variances], emission_prior
        self.factors = Factors(wiring, contrasts, self.terms)
        self.precision = np.concatenate(
            [
                np.full(contrasts.width(term[0]) * contrasts.width(chain), 1 / variance)
                for chain, own in enumerate(variances)
                for term, variance in own.items()
            ]
        )
        self.tables = {table: wiring.span(*table) for table in spreads}
        lengths = [len(span) for span in self.tables.values()]
        self.places = np.concatenate([np.zeros(0, np.intp), *self.tables.values()])
        self.tightness = np.repeat([1 / spread for spread in spreads.values()], lengths)
        self.cuts = np.cumsum([len(self.precision), len(self.places)])
        self.n_sweeps = -(-ROWS_A_STEP // contrasts.readings.n_rows)

    def pack(
        self, weights: list[Weights], deviations: dict[Table, np.ndarray], emissions: np.ndarray
    ) -> np.ndarray:
        parts = [
            weights[chain][term].ravel() for chain, own in enumerate(self.terms) for term in own
        ]
        parts += [deviations.get(table, np.zeros(len(span))) for table, span in self.tables.items()]
        return np.concatenate([*parts, np.log(emissions)])

    def unpack(
        self, point: np.ndarray
    ) -> tuple[list[Weights], dict[Table, np.ndarray], np.ndarray]:
        flat, deviations, logits = np.split(point, self.cuts)
        weights = [
            self.contrasts.split(own, flat[span].reshape(-1, self.contrasts.width(chain)))
            for chain, (own, span) in enumerate(zip(self.terms, self.factors.spans, strict=True))
        ]
        parts = np.split(deviations, np.cumsum([len(span) for span in self.tables.values()]))
        emissions = self.leaves.normalise(np.exp(logits))
        return weights, dict(zip(self.tables, parts, strict=False)), emissions

    def cells(self, point: np.ndarray) -> np.ndarray:
        weights, deviations, _ = np.split(point, self.cuts)
        return self.factors.cells(weights, self.places, deviations)

    def _measure(self, weights: np.ndarray, cells: np.ndarray) -> None:
        """Invert the complete-data information, which bounds the observed one from above."""
        n_rows = self.contrasts.readings.n_rows
        kept = np.sort(self.sampler.rng.permutation(n_rows)[:ROWS_FOR_METRIC])
        features, scale = self.contrasts.of_states(self.sampler.states), n_rows / len(kept)
        self.inverses = []
        for chain, span in enumerate(self.factors.spans):
            out = basis(self.contrasts.sizes[chain]).astype(np.float32)
            design = self.contrasts.design(features, self.terms[chain], kept)
            law = np.exp(out @ weights[span].reshape(len(design), -1).T.astype(np.float32) @ design)
            law /= law.sum(axis=0)
            spread = (out.T[:, :, None] - (out.T @ law)[:, None]) * np.sqrt(law)
            parts = (design[:, None, None] * spread).reshape(span.stop - span.start, -1)
            # The ridge stands for the rare rows that the subsample may have missed.
            ridge = self.precision[span] + 0.3 * scale
            self.inverses.append(np.linalg.inv(scale * (parts @ parts.T) + np.diag(ridge)))
        visits = np.zeros(self.wiring.n_cells)
        for chain in {chain for chain, _ in self.tables}:
            rows, size = self.sampler.rows[self.wiring.block_start[chain]], self.wiring.sizes[chain]
            seen, counts = np.unique(rows, return_counts=True)
            visits[seen[:, None] + np.arange(size)] = counts[:, None]
        self.stiffness = (visits[self.places] + 1) * np.maximum(cells[self.places], 0.2)

    def climb(self, point: np.ndarray, traces: list[Trace]) -> Iterator[tuple[np.ndarray, bool]]:
        """A step for each of `traces`. Yields the point after each sweep, and if it was traced."""
        velocity = np.zeros_like(point)
        for iteration, trace in enumerate(traces):
            weights, deviations, logits = np.split(point, self.cuts)
            cells, emissions = self.cells(point), self.leaves.normalise(np.exp(logits))
            if iteration in METRIC_ITERATIONS:
                self._measure(weights, cells)
            sums = None
            for _ in range(self.n_sweeps):
                counts = self.sampler.sweep(cells, emissions, trace, centred=True)
                sums = counts if sums is None else (sums[0] + counts[0], sums[1] + counts[1])
                yield point, bool(trace.beliefs.size)
            assert sums is not None
            surplus, seen = sums[0], sums[1] / self.n_sweeps + self.emission_prior

            pull = surplus[self.places] / self.n_sweeps - self.tightness * deviations
            gradient = self.factors.gradient(surplus) / self.n_sweeps - self.precision * weights
            steps = [
                m @ gradient[s] for m, s in zip(self.inverses, self.factors.spans, strict=True)
            ]
            steps.append(pull / (self.stiffness + self.tightness) / 2)
            steps.append(np.log(self.leaves.normalise(seen) / emissions))
            velocity = np.clip(
                MOMENTUM * velocity + np.concatenate(steps), -LONGEST_STEP, LONGEST_STEP
            )
            point = point + velocity
