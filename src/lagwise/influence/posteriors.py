"""The laws of a fitted network's latents, given readings."""

import numpy as np

from lagwise.influence.chains import Chain, smooth
from lagwise.influence.gibbs import Sampler, Trace, blank_beliefs, likeliest, split_beliefs
from lagwise.influence.model import Network
from lagwise.influence.readings import Readings
from lagwise.influence.wiring import Leaves, flatten

SWEEPS_A_BURN_IN_SWEEP = 4  # a judgement


def _alone(network: Network, index: int) -> Chain:
    """Chain `index` with its other inputs averaged out; exact if it has none."""
    family = network.families[index]
    last, own = family.tables[-1], family.tabled.index((index, 1))
    start = family.tables[0].reshape(-1, family.n_states).mean(axis=0)
    transition = last.mean(axis=tuple(axis for axis in range(last.ndim - 1) if axis != own))
    leaves = tuple(np.flatnonzero(network.leaf_chain == index).tolist())
    return Chain(leaves, start, transition, tuple(network.emissions[leaf] for leaf in leaves))


def _smoothed_alone(network: Network, readings: Readings) -> list[np.ndarray]:
    return [smooth(_alone(network, index), readings) for index in range(len(network.families))]


def start_sampler(
    network: Network,
    readings: Readings,
    rng: np.random.Generator,
    beliefs: list[np.ndarray] | None = None,
) -> tuple[Sampler, np.ndarray, np.ndarray]:
    """A sampler at the modes of `beliefs`, and the cells and emissions that it sweeps with."""
    wiring, cells = flatten(network)
    leaves = Leaves(readings, network.leaf_chain, wiring.sizes)
    states = likeliest(beliefs or _smoothed_alone(network, readings))
    return Sampler(wiring, leaves, readings, states, rng), cells, leaves.pack(network.emissions)


def posteriors(
    network: Network, readings: Readings, n_sweeps: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """For each chain, rows x states. Exact for a chain that has no tilt, and is coupled to none."""
    beliefs = _smoothed_alone(network, readings)
    pairs = [(c, parent) for c, f in enumerate(network.families) for parent, _ in f.inputs]
    coupled = {
        chain for pair in pairs if pair[0] != pair[1] or readings.tilt.size for chain in pair
    }
    if not coupled:
        return beliefs
    sampler, cells, emissions = start_sampler(network, readings, rng, beliefs)
    for _ in range(n_sweeps // SWEEPS_A_BURN_IN_SWEEP):
        sampler.sweep(cells, emissions)
    trace = Trace(blank_beliefs(network.sizes, readings.n_rows))
    total = np.zeros(trace.beliefs.shape)
    for _ in range(n_sweeps):
        sampler.sweep(cells, emissions, trace)
        total += trace.beliefs
    for chain, part in enumerate(split_beliefs(total, network.sizes)):
        if chain in coupled:
            beliefs[chain] = part / part.sum(axis=1, keepdims=True)
    return beliefs
