"""Influence networks whose processes share a cause that no column records."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np

from lagwise.core.settings import Chance, Count, Positive, Several, Whole
from lagwise.datasets.influence import InfluenceSample, simulate_influence
from lagwise.influence.model import Family

Kind = Literal["none", "persistent", "white", "delayed", "base_rates"]
# The chance that the driver keeps its level. Base rates are a driver that never leaves it.
STAYING = {"none": 0.0, "persistent": 0.9, "white": 0.0, "delayed": 0.5, "base_rates": 1.0}
N_LEVELS = 9  # more than a fitted driver can have, so that it stands for an amount


def simulate_driven(
    rng: np.random.Generator,
    *,
    kind: Kind = "persistent",
    n_sequences: Count = 30,
    n_slices: Several = 100,
    lags: Whole = 2,
    n_processes: Several = 5,
    n_latents: Count = 1,
    n_leaves: Count = 3,
    n_edges: Whole = 3,
    strength: Positive = 1.4,
    share: Chance = 1.0,
) -> InfluenceSample:
    """The additive networks of `simulate_influence`, with a driver of a `share` of the processes.

    A typical level of it moves a chain's log transition row by a vector of length `strength`.
    A "delayed" one reaches each process after its own delay, of 0 to `lags`.
    """
    # Here, as planning a study reads this function's settings and has no use for numba.
    from lagwise.influence.sampling import draw_sequences

    sizes: dict[str, Any] = {
        "n_processes": n_processes,
        "n_latents": n_latents,
        "n_leaves": n_leaves,
    }
    plain = simulate_influence(rng, n_sequences=1, n_test=1, lags=lags, n_edges=n_edges, **sizes)
    levels = np.linspace(-1, 1, N_LEVELS)
    reached = (rng.permutation(n_processes) < round(share * n_processes)) & (kind != "none")
    delays = rng.integers(lags + 1, size=n_processes) * (kind == "delayed")
    families, driver = [], len(plain.network.families)
    for family, process in zip(plain.network.families, plain.network.chain_process, strict=True):
        lean = rng.normal(size=family.n_states)
        lean = strength * (lean - lean.mean()) / np.linalg.norm(lean - lean.mean())
        added = (*family.added, (driver, int(delays[process])))
        weights = (*family.weights, np.outer(levels / levels.std(), lean))
        families.append(
            replace(family, added=added, weights=weights) if reached[process] else family
        )
    start = np.full(N_LEVELS, 1 / N_LEVELS)
    moves = STAYING[kind] * np.eye(N_LEVELS) + (1 - STAYING[kind]) * start
    network = replace(
        plain.network,
        families=(*families, Family(((driver, 1),), (start, moves))),
        chain_process=np.append(plain.network.chain_process, n_processes),
    )
    test, test_latents = draw_sequences(network, rng, 1, n_slices)
    train, train_latents = draw_sequences(network, rng, n_sequences, n_slices)
    return InfluenceSample(
        network, plain.graph, train, test, train_latents, test_latents, plain.columns
    )
