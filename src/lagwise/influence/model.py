"""A dynamic influence network as plain arrays."""

from dataclasses import dataclass
from graphlib import TopologicalSorter

import numpy as np

from lagwise.core.tags import stored

Input = tuple[int, int]
"""A latent chain and the number of slices by which it is delayed."""


@stored("influence.family")
@dataclass(frozen=True, eq=False)
class Family:
    """The law of one latent chain: a table row times one factor row an input, normalised.

    An input that would reach before a recording's first slice is dropped. The chain's own past
    is an input like any other.

    Attributes
    ----------
    tabled
        The inputs that index the tables.
    tables
        Slice t uses `tables[min(t, len(tables) - 1)]`, which has one axis for each tabled input of
        delay t or less, and the chain's own state last.
    added
        The inputs whose influence adds on the log scale.
    weights
        For each added input, its state x the chain's state, shared by all slices.
    """

    tabled: tuple[Input, ...]
    tables: tuple[np.ndarray, ...]
    added: tuple[Input, ...] = ()
    weights: tuple[np.ndarray, ...] = ()

    @property
    def n_states(self) -> int:
        return self.tables[0].shape[-1]

    @property
    def inputs(self) -> tuple[Input, ...]:
        return self.tabled + self.added

    def rows(self, latents: np.ndarray, step: int, tilt: np.ndarray | float = 1.0) -> np.ndarray:
        """Sequences x states: the law at `step`, given `latents` (sequences x slices x chains)."""
        index = tuple(latents[:, step - lag, chain] for chain, lag in self.tabled if lag <= step)
        rows = self.tables[min(step, len(self.tables) - 1)][index] * np.ones((len(latents), 1))
        rows *= tilt
        for (chain, lag), weights in zip(self.added, self.weights, strict=True):
            if lag <= step:
                rows *= np.exp(weights)[latents[:, step - lag, chain]]
        return rows / rows.sum(axis=1, keepdims=True)


@stored("influence.network")
@dataclass(frozen=True, eq=False)
class Network:
    """Latent chains, grouped into processes, and the observed leaves that hang on them.

    Attributes
    ----------
    families
        Each chain's law.
    chain_process
        Each chain's process.
    leaf_chain
        The chain on which each column hangs.
    emissions
        For each column, its chain's state x its symbol.
    """

    families: tuple[Family, ...]
    chain_process: np.ndarray
    leaf_chain: np.ndarray
    emissions: tuple[np.ndarray, ...]

    @property
    def sizes(self) -> np.ndarray:
        """The states of each chain."""
        return np.array([family.n_states for family in self.families])

    @property
    def drivers(self) -> list[int]:
        """The hidden drivers: chains that no column reads. They come last, and in no process."""
        return sorted(set(range(len(self.families))) - set(self.leaf_chain.tolist()))

    @property
    def depth(self) -> int:
        """The longest delay of any input."""
        return max(lag for family in self.families for _, lag in family.inputs)

    def order(self) -> list[int]:
        """The chains, each after those that influence it within a slice."""
        before = [[chain for chain, lag in family.inputs if lag == 0] for family in self.families]
        return list(TopologicalSorter(dict(enumerate(before))).static_order())
