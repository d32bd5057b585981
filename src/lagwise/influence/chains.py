"""One latent chain and its leaves: exact forward-backward inference and EM."""

from dataclasses import dataclass, replace

import numpy as np
from numba import njit

from lagwise.influence.model import Family, Network
from lagwise.influence.readings import GAP, Readings

# Judgements of where to start EM.
FIRST_ACCURACY = 0.6  # with which the lead leaf is taken to read its chain
LEAST_EMISSION = 0.1  # as a share of the symbol's overall frequency
MOVING, STAYING = 0.8, 0.2  # the weights of the lead's own transitions, and of no change
JITTER = 0.8, 1.2  # the range of the random factors on the emissions
N_RANDOM_STARTS = 4
START_ITERATIONS = 5  # after which the starts are compared


@dataclass(frozen=True, eq=False)
class Chain:
    """A hidden Markov model.

    Attributes
    ----------
    leaves
        The columns that it emits.
    start
        The law of the first state.
    transition
        state x next state.
    emissions
        For each leaf, state x symbol.
    log_likelihood
        Of the data before the last EM update.
    history
        The log-likelihood plus the log prior, before each EM update.
    """

    leaves: tuple[int, ...]
    start: np.ndarray
    transition: np.ndarray
    emissions: tuple[np.ndarray, ...]
    log_likelihood: float = -np.inf
    history: tuple[float, ...] = ()


@njit(cache=True, fastmath=True, error_model="numpy")
def _forward_backward(
    states: tuple[int, ...],
    symbols: np.ndarray,
    bounds: np.ndarray,
    moves: np.ndarray,
    emissions: np.ndarray,
    beliefs: np.ndarray,
    move_counts: np.ndarray,
    emission_counts: np.ndarray,
) -> float:
    """The log-likelihood. The last row of `moves` is the start, and of `emissions` the gap.

    The length of a tuple is known to the compiler, which unrolls the loops over `states`.
    """
    n = len(states)
    evidence = np.empty((symbols.shape[1], n))
    behind, ahead = np.empty(n), np.empty(n)
    log_likelihood, product = 0.0, 1.0
    for recording in range(len(bounds) - 1):
        first, stop = bounds[recording], bounds[recording + 1]
        for step in range(stop - first):
            row, at = np.uint32(first + step), np.uint32(step)
            for k in range(n):
                evidence[at, k] = emissions[0, symbols[0, row], k]
            for leaf in range(1, len(symbols)):
                for k in range(n):
                    evidence[at, k] *= emissions[leaf, symbols[leaf, row], k]
            total = 0.0
            for k in range(n):
                mass = moves[n, k]
                if step:
                    mass = 0.0
                    for j in range(n):
                        mass += beliefs[np.uint32(row - 1), j] * moves[j, k]
                ahead[k] = mass * evidence[at, k]
                total += ahead[k]
            for k in range(n):
                beliefs[row, k] = ahead[k] / total
                evidence[at, k] /= total
            product *= total
            if product < 1e-30:
                log_likelihood, product = log_likelihood + np.log(product), 1.0
        for k in range(n):
            behind[k] = 1.0
        for step in range(stop - first - 1, -1, -1):
            row, at = np.uint32(first + step), np.uint32(step)
            for k in range(n):
                beliefs[row, k] *= behind[k]
                ahead[k] = behind[k] * evidence[at, k]
            for leaf in range(len(symbols)):
                for k in range(n):
                    emission_counts[leaf, symbols[leaf, row], k] += beliefs[row, k]
            for j in range(n if step else 0):
                mass, before = 0.0, beliefs[np.uint32(row - 1), j]
                for k in range(n):
                    flow = moves[j, k] * ahead[k]
                    mass += flow
                    move_counts[j, k] += before * flow
                behind[j] = mass
        for k in range(n):
            move_counts[n, k] += beliefs[first, k]
    return log_likelihood + np.log(product)


def _stack(emissions: tuple[np.ndarray, ...], gap: float) -> np.ndarray:
    """Leaf x symbol x state, padded with zeros and ending in the row that `GAP` indexes."""
    widest = max(emission.shape[1] for emission in emissions)
    stack = np.zeros((len(emissions), widest + 1, len(emissions[0])))
    for leaf, emission in enumerate(emissions):
        stack[leaf, : emission.shape[1]] = emission.T
    stack[:, GAP] = gap
    return stack


def smooth(chain: Chain, readings: Readings) -> np.ndarray:
    """Rows x states: the posterior of each latent."""
    if not chain.leaves:
        return np.tile(chain.start, (readings.n_rows, 1))
    moves, emissions = np.vstack([chain.transition, chain.start]), _stack(chain.emissions, 1.0)
    beliefs = np.empty((readings.n_rows, len(chain.start)))
    data = (0,) * len(chain.start), readings.symbols[list(chain.leaves)], readings.bounds
    _forward_backward(*data, moves, emissions, beliefs, 0 * moves, 0 * emissions)
    return beliefs


def run_em(
    chain: Chain,
    readings: Readings,
    n_iterations: int,
    pseudo_count: float,
    emission_prior: tuple[np.ndarray, ...] | None = None,
) -> Chain:
    """Baum-Welch with `pseudo_count` added to each cell, or `emission_prior` to the emissions."""
    moves, emissions = np.vstack([chain.transition, chain.start]), _stack(chain.emissions, 1.0)
    prior = _stack(emission_prior or tuple(0 * e + pseudo_count for e in chain.emissions), 0.0)
    real = prior > 0
    beliefs = np.empty((readings.n_rows, len(chain.start)))
    data = (0,) * len(chain.start), readings.symbols[list(chain.leaves)], readings.bounds
    history = list(chain.history)
    for _ in range(n_iterations):
        move_counts, counts = np.full_like(moves, pseudo_count), prior.copy()
        log_likelihood = _forward_backward(*data, moves, emissions, beliefs, move_counts, counts)
        log_prior = pseudo_count * np.log(moves).sum() + prior[real] @ np.log(emissions[real])
        history.append(log_likelihood + float(log_prior))
        moves = move_counts / move_counts.sum(axis=1, keepdims=True)
        emissions[:, :GAP] = counts[:, :GAP] / counts[:, :GAP].sum(axis=1, keepdims=True)
    tables = tuple(emissions[i, : e.shape[1]].T.copy() for i, e in enumerate(chain.emissions))
    return Chain(chain.leaves, moves[-1], moves[:-1], tables, log_likelihood, tuple(history))


def cross_table(first: np.ndarray, second: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """How often each pair of symbols was observed together."""
    cells = (first.astype(np.intp) + 1) * (shape[1] + 1) + second + 1
    counts = np.bincount(cells, minlength=(shape[0] + 1) * (shape[1] + 1))
    return counts.reshape(shape[0] + 1, -1)[1:, 1:]


def first_guess(
    readings: Readings, leaves: tuple[int, ...], lead: int, state_of_symbol: np.ndarray, size: int
) -> Chain:
    """A chain of `size` states that is a noisy copy of the leaf `lead`."""
    rows = np.append(state_of_symbol, GAP)[readings.symbols[lead]]
    emissions = []
    for leaf in leaves:
        counts = cross_table(rows, readings.symbols[leaf], (size, readings.n_symbols[leaf])) + 0.5
        table, overall = counts / counts.sum(axis=1, keepdims=True), counts.sum(0) / counts.sum()
        # The lead's noise dilutes the others' tables, and is absent from its own.
        trust = FIRST_ACCURACY if leaf == lead else 1 / FIRST_ACCURACY
        table = np.maximum(overall + trust * (table - overall), LEAST_EMISSION * overall)
        emissions.append(table / table.sum(axis=1, keepdims=True))
    moves = cross_table(readings.delayed(rows, 1, GAP), rows, (size, size)) + 1.0
    moves = MOVING * moves / moves.sum(axis=1, keepdims=True) + STAYING * np.eye(size)
    return Chain(leaves, np.full(size, 1 / size), moves, tuple(emissions))


def start_chain(
    readings: Readings, leaves: tuple[int, ...], size: int, rng: np.random.Generator
) -> Chain:
    """The best of several starts from the leaves, as random tables often collapse to uniform.

    One start is enough for one or two leaves whose symbols can stand for the states.
    """
    leads = sorted(leaves, key=lambda leaf: abs(readings.n_symbols[leaf] - size))
    exact = readings.n_symbols[leads[0]] == size
    if exact and len(leaves) <= 2:
        return first_guess(readings, leaves, leads[0], np.arange(size), size)
    starts = []
    for attempt in range(N_RANDOM_STARTS):
        lead = leads[attempt * len(leads) // N_RANDOM_STARTS]
        groups = np.arange(readings.n_symbols[lead]) * size // readings.n_symbols[lead]
        guess = first_guess(
            readings, leaves, lead, rng.permutation(groups) if attempt % 2 else groups, size
        )
        # States that no symbol stands for start alike, and EM would keep them so.
        jittered = [e * rng.uniform(*JITTER, e.shape) for e in guess.emissions]
        emissions = tuple(e / e.sum(axis=1, keepdims=True) for e in jittered)
        starts.append(run_em(replace(guess, emissions=emissions), readings, START_ITERATIONS, 1.0))
    return replace(max(starts, key=lambda chain: chain.log_likelihood), history=())


def join_chains(chains: list[Chain], chain_process: np.ndarray) -> Network:
    """The network in which no chain influences another."""
    leaves = {
        leaf: (index, emission)
        for index, chain in enumerate(chains)
        for leaf, emission in zip(chain.leaves, chain.emissions, strict=True)
    }
    leaf_chain, emissions = zip(*(leaves[leaf] for leaf in range(len(leaves))), strict=True)
    families = (Family(((i, 1),), (c.start, c.transition)) for i, c in enumerate(chains))
    return Network(tuple(families), chain_process, np.array(leaf_chain), emissions)
