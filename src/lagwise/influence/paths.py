"""Redraws the whole path of a hidden driver at once, by forward filtering and backward sampling.

A driver has no readings and may hardly ever change, so single latents would not move. It reaches
each chain at one delay, which makes its path a plain hidden Markov chain given all the others.
"""

import numpy as np
from numba import njit


@njit(cache=True, fastmath=True, error_model="numpy")
def _evidence(
    driver: int,
    wiring: tuple,
    following: np.ndarray,
    tilt: np.ndarray,
    cells: np.ndarray,
    states: np.ndarray,
    rows: np.ndarray,
) -> np.ndarray:
    """Rows x the driver's states: the chance of what its children did, up to a factor."""
    sizes, block_start, owners, uses, use_start = wiring
    size, slots = sizes[driver], np.cumsum(sizes) - sizes
    evidence, rest = np.ones((len(following), size)), np.empty(sizes.max())
    for use in range(use_start[driver], use_start[driver + 1]):
        block, lag, stride = uses[use, 0], uses[use, 2], uses[use, 3]
        child = owners[block]
        plain = len(tilt) == 0 and block_start[child + 1] - block_start[child] == 1
        for row in range(len(following) if child != driver else 0):
            if following[row] < lag:
                continue
            first = rows[block, row + lag] - states[driver, row] * stride
            outcome = states[child, row + lag]
            if plain:
                for state in range(size):
                    evidence[row, state] *= cells[first + state * stride + outcome]
                continue
            for k in range(sizes[child]):
                rest[k] = tilt[slots[child] + k, row + lag] if len(tilt) else 1.0
                for other in range(block_start[child], block_start[child + 1]):
                    if other != block:
                        rest[k] *= cells[rows[other, row + lag] + k]
            for state in range(size):
                total, start = 0.0, first + state * stride
                for k in range(sizes[child]):
                    total += rest[k] * cells[start + k]
                evidence[row, state] *= rest[outcome] * cells[start + outcome] / total
        if use % 16 == 15:  # many children would underflow
            for row in range(len(following)):
                evidence[row] /= evidence[row].max()
    return evidence


@njit(cache=True, fastmath=True, error_model="numpy")
def redraw_path(
    driver: int,
    wiring: tuple,
    offsets: np.ndarray,
    following: np.ndarray,
    tilt: np.ndarray,
    cells: np.ndarray,
    states: np.ndarray,
    rows: np.ndarray,
    uniforms: np.ndarray,
) -> None:
    """Change `states` and `rows` in place. No baseline tilts a driver.

    `offsets` has the first cells of its start and its transitions, and `following` the number of
    slices that come after each row in its recording.
    """
    sizes, _, _, uses, use_start = wiring
    size, moves = sizes[driver], cells[offsets[1] :]
    laws = _evidence(driver, wiring, following, tilt, cells, states, rows)
    for row in range(len(following)):
        total = 0.0
        for state in range(size):
            mass = cells[offsets[0] + state]
            if row and following[row - 1]:
                mass = 0.0
                for last in range(size):
                    mass += laws[row - 1, last] * moves[last * size + state]
            laws[row, state] *= mass
            total += laws[row, state]
        for state in range(size):
            laws[row, state] /= total
    for row in range(len(following) - 1, -1, -1):
        total = 0.0
        for state in range(size):
            if following[row]:
                laws[row, state] *= moves[state * size + states[driver, row + 1]]
            total += laws[row, state]
        left, drawn = uniforms[row] * total, 0
        for state in range(size - 1):
            left -= laws[row, state]
            drawn += left > 0
        change, states[driver, row] = drawn - np.int64(states[driver, row]), drawn
        for use in range(use_start[driver], use_start[driver + 1] if change else 0):
            if uses[use, 2] <= following[row]:
                rows[uses[use, 0], row + uses[use, 2]] += change * uses[use, 3]
