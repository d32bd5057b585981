"""A hidden Markov chain of regimes: which one held at each row, given how well each fits it."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from lagwise.core.series import Series

LEAST_LOG = -200.0  # no single row rules a regime out, so no sum underflows


@dataclass(frozen=True, eq=False)
class Posterior:
    """What all rows together say of the chain.

    Attributes
    ----------
    probabilities
        rows x regimes.
    moves
        `[from, to]`, the expected number of steps between regimes.
    """

    probabilities: np.ndarray
    moves: np.ndarray
    log_likelihood: float

    @property
    def n_switches(self) -> float:
        return float(self.moves.sum() - self.moves.trace())


def fresh_rows(series: Series, rows: np.ndarray) -> np.ndarray:
    """Which of `rows` begin a recording that does not continue the one before it."""
    owners = series.owners[rows] * (not series.is_one_record)
    return np.diff(owners, prepend=-1) != 0


def sticky(n_regimes: int, rate: float) -> np.ndarray:
    """The transitions of a chain that leaves any regime at this `rate`, for any other alike."""
    if n_regimes == 1:
        return np.ones((1, 1))
    return np.where(np.eye(n_regimes, dtype=bool), 1 - rate, rate / (n_regimes - 1))


def smooth(
    fits: np.ndarray, transitions: np.ndarray, fresh: np.ndarray, first: np.ndarray | None = None
) -> Posterior:
    """The forward-backward pass over the log-likelihoods `fits` (rows x regimes).

    At row 0 and at the `fresh` rows, the chain starts from the chances `first`, by default equal.
    """
    size = len(transitions)
    first = np.full(size, 1 / size) if first is None else first
    probabilities, moves = np.empty(fits.shape), np.zeros((size, size))
    fits, fresh = np.ascontiguousarray(fits, dtype=float), np.ascontiguousarray(fresh)
    total = _forward_backward(fits, transitions, first, fresh, probabilities, moves)
    return Posterior(probabilities, moves, total)


@njit(cache=True, nogil=True, error_model="numpy")
def _forward_backward(
    fits: np.ndarray,
    transitions: np.ndarray,
    first: np.ndarray,
    fresh: np.ndarray,
    out: np.ndarray,
    moves: np.ndarray,
) -> float:
    n_rows, size = fits.shape
    ahead, total = np.empty((n_rows, size)), 0.0
    for row in range(n_rows):
        best, mass = -np.inf, 0.0
        for to in range(size):
            best = max(best, fits[row, to])
        for to in range(size):
            chance = first[to]
            if row and not fresh[row]:
                chance = 0.0
                for source in range(size):
                    chance += out[row - 1, source] * transitions[source, to]
            ahead[row, to] = chance
            out[row, to] = chance * np.exp(max(fits[row, to] - best, LEAST_LOG))
            mass += out[row, to]
        for to in range(size):
            out[row, to] /= mass
        total += best + np.log(mass)
    for row in range(n_rows - 1, 0, -1):
        if fresh[row]:
            continue
        for source in range(size):
            mass = 0.0
            for to in range(size):
                if ahead[row, to] > 0:
                    joint = out[row - 1, source] * transitions[source, to] / ahead[row, to]
                    moves[source, to] += joint * out[row, to]
                    mass += joint * out[row, to]
            out[row - 1, source] = mass
    return total
