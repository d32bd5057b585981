"""A hidden Markov chain of regimes: which one held at each row, given how well each fits it."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from lagwise.core.series import Series

LEAST_LOG = -200.0  # no single row rules a regime out, so no sum underflows
LEAST_CHANCE = 1e-307  # so that no ratio overflows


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
    columns, moves = np.ascontiguousarray(fits.T, dtype=float), np.zeros((size, size))
    best, probabilities = columns.max(axis=0), np.empty(fits.shape)
    odds, fresh = np.exp((columns - best).clip(LEAST_LOG)), np.ascontiguousarray(fresh)
    masses = _forward_backward(odds, transitions, first, fresh, probabilities, moves)
    total = float(best.sum() + np.log(masses).sum())
    return Posterior(probabilities, moves, total)


@njit(cache=True, nogil=True, error_model="numpy")
def _forward_backward(
    odds: np.ndarray,
    transitions: np.ndarray,
    first: np.ndarray,
    fresh: np.ndarray,
    out: np.ndarray,
    moves: np.ndarray,
) -> np.ndarray:
    """From the likelihoods `odds` (regimes x rows). Returns each row's, given the earlier ones."""
    size, n_rows = odds.shape
    ahead, masses, ratios = np.empty((n_rows, size)), np.empty(n_rows), np.empty(size)
    for row in range(n_rows):
        mass = 0.0
        for to in range(size):
            chance = first[to]
            if row and not fresh[row]:
                chance = 0.0
                for source in range(size):
                    chance += out[row - 1, source] * transitions[source, to]
            ahead[row, to], out[row, to] = chance, chance * odds[to, row]
            mass += out[row, to]
        for to in range(size):
            out[row, to] /= mass
        masses[row] = mass
    for row in range(n_rows - 1, 0, -1):
        if fresh[row]:
            continue
        for to in range(size):
            ratios[to] = out[row, to] / max(ahead[row, to], LEAST_CHANCE)
        for source in range(size):
            mass = 0.0
            for to in range(size):
                joint = out[row - 1, source] * transitions[source, to] * ratios[to]
                moves[source, to] += joint
                mass += joint
            out[row - 1, source] = mass
    return masses
