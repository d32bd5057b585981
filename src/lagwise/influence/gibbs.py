"""Gibbs sampling of the latents of a coupled network. Gaps are summed out."""

from typing import NamedTuple

import numpy as np
from numba import njit

from lagwise.influence.paths import redraw_path
from lagwise.influence.readings import Readings
from lagwise.influence.wiring import Leaves, Wiring

ROWS_IN_CACHE = 2048  # a judgement, for speed


class Trace(NamedTuple):
    """What a sweep records beside its counts. An empty array is not filled.

    Attributes
    ----------
    beliefs
        (chain, state) x rows, each latent's law given everything else.
    forecasts
        Likewise, given only its inputs.
    misfit
        fold x cell, to which beliefs less forecasts are added; a fold is a run of rows.
    """

    beliefs: np.ndarray = np.empty((0, 0), np.float32)
    forecasts: np.ndarray = np.empty((0, 0), np.float32)
    misfit: np.ndarray = np.empty((0, 0), np.float32)


NO_TRACE = Trace()


@njit(cache=True, fastmath=True, error_model="numpy")
def _multiply(
    law: np.ndarray, size: int, cells: np.ndarray, firsts: np.ndarray, stride: int, count: int
) -> None:
    for state in range(size):
        shift = np.uint32(state * stride)
        for i in range(count):
            law[state, i] *= cells[firsts[i] + shift]


@njit(cache=True, fastmath=True, error_model="numpy")
def _normalise(law: np.ndarray, size: int, total: np.ndarray, count: int) -> None:
    for i in range(count):
        total[i] = 0.0
    for state in range(size):
        for i in range(count):
            total[i] += law[state, i]
    for i in range(count):
        total[i] = 1.0 / total[i]
    for state in range(size):
        for i in range(count):
            law[state, i] *= total[i]


@njit(cache=True, fastmath=True, error_model="numpy")
def _product(
    law: np.ndarray,
    size: int,
    cells: np.ndarray,
    rows: np.ndarray,
    blocks: tuple[int, int, int],
    batch: np.ndarray,
    lag: int,
    firsts: np.ndarray,
) -> None:
    """The product of the rows that `blocks` (first, stop, one to leave out) use `lag` later."""
    for state in range(size):
        for i in range(len(batch)):
            law[state, i] = 1.0
    for block in range(blocks[0], blocks[1]):
        if block != blocks[2]:
            chosen = rows[block, lag:]
            for i in range(len(batch)):
                firsts[i] = chosen[batch[i]]
            _multiply(law, size, cells, firsts, int(np.int64(1)), len(batch))


@njit(cache=True, fastmath=True, error_model="numpy")
def _tilt(law: np.ndarray, size: int, factors: np.ndarray, batch: np.ndarray, lag: int) -> None:
    for state in range(size):
        chosen = factors[state, lag:]
        for i in range(len(batch)):
            law[state, i] *= chosen[batch[i]]


@njit(cache=True, fastmath=True, error_model="numpy")
def _sweep(
    wiring: tuple,
    leaves: tuple,
    schedule: tuple,
    tilt: np.ndarray,
    cells: np.ndarray,
    emissions: np.ndarray,
    states: np.ndarray,
    rows: np.ndarray,
    uniforms: np.ndarray,
    counts: np.ndarray,
    emission_counts: np.ndarray,
    centre: float,
    trace: tuple,
) -> None:
    """Redraw each latent once. The rows of a batch share no table row, so they go together."""
    sizes, block_start, owners, uses, use_start = wiring
    leaf_start, leaf_rows = leaves
    order, batches = schedule
    beliefs, forecasts, misfit = trace
    shape = (sizes.max(), ROWS_IN_CACHE)
    forecast, law, rest = np.empty(shape), np.empty(shape), np.empty(shape)
    total, firsts = np.empty(ROWS_IN_CACHE), np.empty(ROWS_IN_CACHE, np.uint32)
    old, change = np.empty(ROWS_IN_CACHE, np.uint32), np.empty(ROWS_IN_CACHE, np.uint32)
    one, slot = int(np.int64(1)), 0  # a literal would compile each helper again
    tilted = len(tilt) > 0
    for chain in range(len(sizes)):
        size, own = sizes[chain], (block_start[chain], block_start[chain + 1], -one)
        for index in range(len(batches)):
            begin, count, reach = batches[index, 0], batches[index, 1], batches[index, 2]
            batch, draws = order[begin : begin + count], uniforms[chain, begin:]
            _product(forecast, size, cells, rows, own, batch, one - 1, firsts)
            if tilted:
                _tilt(forecast, size, tilt[slot:], batch, one - 1)
            if tilted or own[1] - own[0] > 1:
                _normalise(forecast, size, total, count)
            for state in range(size):
                for i in range(count):
                    law[state, i] = forecast[state, i]
            for i in range(count):
                old[i] = states[chain, batch[i]]
            for leaf in range(leaf_start[chain], leaf_start[chain + 1]):
                seen = leaf_rows[leaf, begin:]
                for state in range(size):
                    for i in range(count):
                        law[state, i] *= emissions[seen[i] + np.uint32(state)]

            for use in range(use_start[chain], use_start[chain + 1]):
                block, lag, stride = uses[use, 0], uses[use, 2], uses[use, 3]
                if lag > reach:
                    continue
                child = owners[block]
                chosen, outcomes = rows[block, lag:], states[child, lag:]
                siblings = (block_start[child], block_start[child + 1], block)
                if tilted or siblings[1] - siblings[0] > 1:  # the normaliser depends on the state
                    _product(rest, sizes[child], cells, rows, siblings, batch, lag, firsts)
                    if tilted:
                        _tilt(rest, sizes[child], tilt[sizes[:child].sum() :], batch, lag)
                    for state in range(size):
                        for i in range(count):
                            firsts[i] = chosen[batch[i]] + (state - old[i]) * stride
                            total[i] = 0.0
                        for outcome in range(sizes[child]):
                            for i in range(count):
                                total[i] += rest[outcome, i] * cells[firsts[i] + np.uint32(outcome)]
                        for i in range(count):
                            law[state, i] /= total[i]
                    _normalise(law, size, total, count)
                for i in range(count):
                    firsts[i] = chosen[batch[i]] + outcomes[batch[i]] - old[i] * stride
                _multiply(law, size, cells, firsts, stride, count)
                if use % 16 == 15:  # many children would underflow
                    _normalise(law, size, total, count)
            _normalise(law, size, total, count)

            for i in range(count):
                total[i], change[i] = draws[i], 0
            for state in range(size - 1):
                for i in range(count):
                    total[i] -= law[state, i]
                    change[i] += total[i] > 0
            for i in range(count):
                states[chain, batch[i]] = change[i]
                change[i] -= old[i]
            for use in range(use_start[chain], use_start[chain + 1]):
                if uses[use, 2] <= reach:
                    chosen, step = rows[uses[use, 0], uses[use, 2] :], np.uint32(uses[use, 3])
                    for i in range(count):
                        chosen[batch[i]] += change[i] * step

            for state in range(size):
                shift = np.uint32(state)
                for block in range(own[0], own[1]):
                    for i in range(count):
                        surplus = law[state, i] - centre * forecast[state, i]
                        counts[rows[block, batch[i]] + shift] += surplus
                for leaf in range(leaf_start[chain], leaf_start[chain + 1]):
                    seen = leaf_rows[leaf, begin:]
                    for i in range(count):
                        emission_counts[seen[i] + shift] += law[state, i]
                for i in range(count if len(beliefs) else 0):
                    beliefs[slot + state, batch[i]] = law[state, i]
                for i in range(count if len(forecasts) else 0):
                    forecasts[slot + state, batch[i]] = forecast[state, i]
                folds_a_row = len(misfit) / len(order)
                for i in range(count if len(misfit) else 0):
                    fold, cell = np.uint32(batch[i] * folds_a_row), rows[own[0], batch[i]] + shift
                    misfit[fold, cell] += law[state, i] - forecast[state, i]
        slot += size


def _schedule(readings: Readings, depth: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows in batches, and each batch's start, length and number of slices that follow."""
    rows = np.arange(readings.n_rows)
    reach = np.minimum(readings.following, depth)
    keys = (rows // ROWS_IN_CACHE * (depth + 1) + readings.positions % (depth + 1)) * (depth + 1)
    order = np.argsort(keys + reach, kind="stable")
    _, starts, counts = np.unique((keys + reach)[order], return_index=True, return_counts=True)
    return order.astype(np.uint32), np.column_stack([starts, counts, reach[order[starts]]])


class Sampler:
    """One state for every latent (chains x rows), redrawn in place sweep by sweep."""

    def __init__(
        self,
        wiring: Wiring,
        leaves: Leaves,
        readings: Readings,
        states: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        self.states, self.rng = states, rng
        self.rows = wiring.rows(states, readings)
        uses = wiring.inputs[np.argsort(wiring.inputs[:, 1], kind="stable")]
        use_start = np.searchsorted(uses[:, 1], np.arange(len(states) + 1))
        schedule = _schedule(readings, wiring.depth)
        self._fixed = (
            (wiring.sizes, wiring.block_start, wiring.owners, uses, use_start),
            (leaves.start, leaves.rows.take(schedule[0], axis=1)),
            schedule,
            readings.tilt,
        )
        self._following = readings.following
        self._drivers = {
            chain: wiring.offsets[wiring.block_start[chain]]
            for chain in np.flatnonzero(np.diff(leaves.start) == 0).tolist()
        }

    def sweep(
        self,
        cells: np.ndarray,
        emissions: np.ndarray,
        trace: Trace = NO_TRACE,
        *,
        centred: bool = False,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Expected counts of the table cells and emission cells.

        If `centred`, the former are less what the tables predict: the likelihood's gradient.
        """
        counts = np.zeros(len(cells)), np.zeros(len(emissions))
        uniforms = self.rng.random(self.states.shape, np.float32)
        moving = self.states, self.rows, uniforms
        _sweep(*self._fixed, cells, emissions, *moving, *counts, float(centred), tuple(trace))
        for driver, offsets in self._drivers.items():
            fixed = self._fixed[0], offsets, self._following, self._fixed[-1]
            draws = self.rng.random(len(self._following))
            redraw_path(driver, *fixed, cells, self.states, self.rows, draws)
        return counts


def blank_beliefs(sizes: np.ndarray, n_rows: int) -> np.ndarray:
    return np.zeros((sizes.sum(), n_rows), np.float32)


def split_beliefs(beliefs: np.ndarray, sizes: np.ndarray) -> list[np.ndarray]:
    """For each chain, rows x states."""
    return [part.T for part in np.split(beliefs, np.cumsum(sizes)[:-1])]


def likeliest(beliefs: list[np.ndarray]) -> np.ndarray:
    """Chains x rows: the mode of each latent."""
    return np.array([belief.argmax(axis=1) for belief in beliefs], np.uint8)
