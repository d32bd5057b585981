"""Influences with no additive part, such as a cause that toggles its effect."""

import numpy as np

from lagwise.influence.model import Network
from lagwise.influence.problem import Problem
from lagwise.influence.readings import split_tilt
from lagwise.influence.search import DELAYED, INSTANT, instant_ancestors, kind_of, with_edge
from lagwise.influence.structure import Structure, single_delay

# A fixed number keeps this to plain effects, which a slight misfit elsewhere cannot mimic.
N_WINDOWS = 4_000  # its size is a judgement


def interaction_gains(
    network: Network, windows: np.ndarray, tilts: list[np.ndarray], strata: np.ndarray
) -> np.ndarray:
    """Delay x child x parent: the BIC gain of a table over the child's last state and the parent.

    The table multiplies what `network` forecasts for the last slice of `windows`, once that is
    brought to the rates of each of their `strata`.
    """
    n_windows, step = len(windows), windows.shape[1] - 1
    sizes = network.sizes
    one_hot = np.eye(sizes.max(), dtype=np.float32)[windows]
    forecasts = np.zeros_like(one_hot[:, step])
    for chain, family in enumerate(network.families):
        forecasts[:, chain, : family.n_states] = family.rows(windows, step, tilts[chain])
        groups = strata * sizes.max() + windows[:, step - 1, chain]
        members = np.eye(groups.max() + 1, dtype=np.float32)[groups]
        seen, expected = (members.T @ it[:, chain] + 1e-6 for it in (one_hot[:, step], forecasts))
        forecasts[:, chain] *= (seen / expected)[groups]
        forecasts[:, chain] /= forecasts[:, chain].sum(axis=1, keepdims=True)

    def fit(seen: np.ndarray, expected: np.ndarray) -> np.ndarray:
        return (seen * np.log((seen + 1e-6) / (expected + 1e-6))).sum(axis=-1)

    gains = np.empty((step + 1, len(sizes), len(sizes)))
    parents = one_hot[:, ::-1].reshape(n_windows, -1)
    for chain in range(len(sizes)):
        last = one_hot[:, step - 1, chain, :, None]
        laws = np.stack([one_hot[:, step, chain], forecasts[:, chain]], axis=1)
        moves = (last[:, None] * laws[:, :, None]).reshape(n_windows, -1)
        seen, expected = np.hsplit(parents.T @ moves, 2)
        gains[:, chain] = fit(seen, expected).reshape(step + 1, len(sizes), -1).sum(axis=-1)
        gains[:, chain] -= fit(*np.split(moves.sum(axis=0), 2))
    freedom = np.outer(sizes * (sizes - 1), sizes - 1)
    return gains - np.log(n_windows) / 2 * freedom - np.log(gains.size)


def add_interactions(
    problem: Problem,
    lags: int,
    structure: Structure,
    network: Network,
    states: np.ndarray,
    tilt: np.ndarray,
) -> tuple[Structure, dict[tuple[int, int], float]]:
    """Give each chain its best such link from a process that is not yet joined to its own.

    Also gives the gain of each new (effect, cause).
    """
    rng = np.random.default_rng(problem.seed)
    windows, ends = problem.readings.windows(states, lags, N_WINDOWS, rng)
    owners, limits = network.chain_process, problem.limits
    graph, links = list(structure.graph), list(structure.links)
    free = problem.knowledge.allowed[: lags + 1] & ~np.eye(len(graph), dtype=bool)
    for effect, parents in enumerate(graph):
        for cause, _ in parents:
            free[:, effect, cause] = free[:, cause, effect] = False
    tilts = split_tilt(tilt, network.sizes, ends)
    gains = interaction_gains(network, windows, tilts, problem.readings.strata[ends])
    gains = gains[: lags + 1] * np.pad(free, [(0, 0), (0, 1), (0, 1)])[:, owners[:, None], owners]
    found: dict[tuple[int, int], float] = {}
    for lag, chain, parent in sorted(np.argwhere(gains > 0).tolist(), key=lambda i: -gains[*i]):
        effect, cause = int(owners[chain]), int(owners[parent])
        trial, kind = list(graph), max(DELAYED if lag else INSTANT, kind_of(graph[effect], cause))
        trial[effect] = with_edge(graph[effect], cause, kind)
        taken = links[chain] != structure.links[chain] or (cause, effect) in found
        if taken or not limits.admit(trial) or effect in instant_ancestors(trial, effect):
            continue
        graph, links[chain] = trial, (*links[chain], single_delay(parent, lag, lags))
        found[effect, cause] = found.get((effect, cause), 0.0) + gains[lag, chain, parent]
    return Structure(graph, links), found
