"""What both methods are given, and what they hand back."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from lagwise.core.knowledge import Knowledge
from lagwise.influence.model import Network
from lagwise.influence.readings import Readings
from lagwise.influence.search import Limits
from lagwise.influence.tilt import Regressors, Tilt

MOST_AUTO_STATES = 5  # a judgement: the weights of a link grow with its square


@dataclass(frozen=True, eq=False)
class Problem:
    """The data, its processes and what is known of them.

    Attributes
    ----------
    processes
        The columns of each process.
    n_latents
        Chains a process; None lets the method choose.
    n_states
        States a chain; None takes them from its leaves.
    knowledge
        Constraints on the edges between processes, up to the longest delay.
    choose_lags
        Whether that delay is only a bound on the depth of the network.
    baseline
        What tilts the chains, if anything.
    drivers
        The states of each hidden driver that the network is to have; None looks for them.
    trial
        Whether a rough fit will do, as it is only to be compared with others.
    binned
        Whether most columns are bins of amounts.
    """

    readings: Readings
    processes: list[tuple[int, ...]]
    n_latents: int | None
    n_states: int | None
    knowledge: Knowledge
    choose_lags: bool
    limits: Limits
    seed: int
    baseline: Regressors | None = None
    drivers: tuple[int, ...] | None = ()
    trial: bool = False
    binned: bool = False

    @property
    def lags(self) -> int:
        return len(self.knowledge.allowed) - 1

    @property
    def required(self) -> np.ndarray:
        """`[effect, cause]`: the edges that must be present, at whatever delay."""
        return self.knowledge.required.any(axis=0) | self.knowledge.required_pairs

    def candidate_lags(self) -> range:
        """The depths to compare: none so shallow as to rule out a required edge."""
        if not self.choose_lags:
            return range(self.lags, self.lags + 1)
        named = np.flatnonzero(self.knowledge.required.any(axis=(1, 2)))
        soonest = self.knowledge.allowed[1:, self.knowledge.required_pairs].argmax(axis=0) + 1
        return range(max([1, *named, *soonest]), self.lags + 1)

    def at_depth(self, lags: int, depth: int) -> Self:
        """The same with edges of delays up to `lags`, in a network that looks back `depth`."""
        allowed, required = (
            np.pad(it[: lags + 1], [(0, depth - lags), (0, 0), (0, 0)])
            for it in (self.knowledge.allowed, self.knowledge.required)
        )
        knowledge = replace(self.knowledge, allowed=allowed, required=required)
        return replace(self, knowledge=knowledge, choose_lags=False)

    def without_instant(self, edges: list[tuple[int, int]]) -> Self:
        """The same, but that each (effect, cause) of `edges` may act only after a delay."""
        allowed = self.knowledge.allowed.copy()
        for edge in edges:
            allowed[0][edge] = False
        return replace(self, knowledge=replace(self.knowledge, allowed=allowed))

    def states_for(self, leaves: tuple[int, ...]) -> int:
        widest = int(self.readings.n_symbols[list(leaves)].max())
        return self.n_states or min(widest, MOST_AUTO_STATES)


@dataclass(frozen=True, eq=False)
class Solution:
    """A fitted network with the evidence for it.

    Attributes
    ----------
    states
        chains x rows, a draw or the mode of the training latents.
    support
        `[effect, cause]`, what the score gains by each edge, present or not.
    unoriented
        The (effect, cause) of each edge whose reversal scores as well.
    history
        The score over that of independent processes, after each search.
    lag_scores
        The same for each depth that was compared.
    tilt
        The fitted baseline, if the problem has one.
    hinted
        `[effect, cause]`, the pairs that depend on each other more than the edges explain.
    apparent
        Where the network has hidden drivers, the solution without them.
    """

    network: Network
    states: np.ndarray
    lags: int
    support: np.ndarray
    unoriented: set[tuple[int, int]]
    history: list[float]
    lag_scores: dict[int, float]
    notes: list[str]
    tilt: Tilt | None = None
    hinted: np.ndarray | None = None
    apparent: "Solution | None" = None

    def tilted(self, readings: Readings) -> Readings:
        """The fitted `readings`, with the baseline's factors if there are any."""
        return replace(readings, tilt=self.tilt.factors) if self.tilt else readings

    @property
    def pairs(self) -> set[tuple[int, int]]:
        """The (effect, cause) of each edge between processes."""
        owners, drivers = self.network.chain_process.tolist(), self.network.drivers
        return {
            (owners[chain], owners[parent])
            for chain, family in enumerate(self.network.families)
            for parent, _ in family.inputs
            if owners[parent] != owners[chain] and parent not in drivers
        }
