"""The direction of an influence that has next to no additive part.

Such an edge shows mostly in the first slice, where both directions fit alike. Its interactions
tell them apart: with its effect's past, and with its effect's other causes.
"""

from collections.abc import Callable, Iterator
from functools import cache, reduce
from math import prod

import numpy as np
from scipy.special import gammaln

from lagwise.influence.chains import Chain, smooth
from lagwise.influence.contrasts import FIRST_SLICE, basis
from lagwise.influence.evidence import excess_evidence
from lagwise.influence.model import Input
from lagwise.influence.problem import Problem
from lagwise.influence.readings import Readings
from lagwise.influence.search import ABSENT, INSTANT, instant_ancestors, kind_of, with_edge
from lagwise.influence.structure import Structure

# Limits on cost.
ROWS_A_STAGE = 30_000
MOST_CELLS = 20_000
N_STAGES = 3
CONCENTRATIONS = 4.0 ** np.arange(7)  # of a table's prior, from which its evidence picks
DECISIVE = 3.0  # a judgement: the nats that a turn must gain

Pairs = set[tuple[int, int]]
"""The child and the parent of each link between processes."""
Score = Callable[[int, tuple[int, ...]], float]


def _products(factors: list[np.ndarray]) -> np.ndarray:
    """Cells x rows: every product of one line from each of `factors`."""
    return reduce(lambda a, b: (a[:, None] * b).reshape(-1, a.shape[1]), factors)


def _whitened(beliefs: np.ndarray) -> np.ndarray:
    """A constant and the uncorrelated contrasts of rows x states `beliefs`, as lines."""
    contrasts = (beliefs - beliefs.mean(axis=0)) @ basis(beliefs.shape[1])
    lines = np.linalg.svd(contrasts.T, full_matrices=False)[2] * np.sqrt(len(beliefs))
    return np.vstack([np.ones(len(beliefs)), lines]).astype(np.float32)


def _gain(score: Score, links: Pairs, turned: Pairs) -> float:
    def of(chain: int, pairs: Pairs) -> float:
        parents = tuple(sorted(parent for child, parent in pairs if child == chain))
        return score(chain, parents) if parents else 0.0

    return sum(of(chain, turned) - of(chain, links) for chain in {it for it, _ in links ^ turned})


class Turning:
    """Scores full tables on the posteriors of the uncoupled chains, which favour no direction.

    A turn needs two scores to agree. That of the likeliest states takes their errors for
    dependence, and that of soft states counts twice what two dependent parents share.
    """

    def __init__(
        self, chains: list[Chain], owners: np.ndarray, readings: Readings, lags: int
    ) -> None:
        self.chains, self.owners, self.lags = chains, owners.tolist(), lags
        stages = np.minimum(readings.positions, N_STAGES - 1)
        found = (np.flatnonzero(stages == stage) for stage in range(stages.max() + 1))
        self.stages = [rows[:: -(-len(rows) // ROWS_A_STAGE)] for rows in found]
        self._beliefs = cache(lambda chain: smooth(chains[chain], readings).astype(np.float32))
        self._modes = cache(lambda chain: self._beliefs(chain).argmax(axis=1))
        self._scores = cache(self._hard_score), cache(self._soft_score)

    def _tables(
        self, chain: int, parents: tuple[int, ...]
    ) -> Iterator[tuple[np.ndarray, list[Input], list[int]]]:
        """For each stage that is small enough to weigh: its rows, its axes and their sizes.

        The first axis is the chain, and the next its last state, if the stage has one.
        """
        for stage, rows in enumerate(self.stages):
            axes = [(chain, lag) for lag in range(min(stage, 1) + 1)]
            axes += [(it, lag) for it in parents for lag in range(min(stage, self.lags) + 1)]
            sizes = [len(self.chains[it].start) for it, _ in axes]
            if prod(sizes) <= min(MOST_CELLS, len(rows) * sizes[0] ** 2) and len(rows) > max(sizes):
                yield rows, axes, sizes

    def _hard_score(self, chain: int, parents: tuple[int, ...]) -> float:
        """The evidence for rows that scatter about the chain's own, by a Dirichlet prior."""
        total = 0.0
        for rows, axes, sizes in self._tables(chain, parents):
            cells = np.ravel_multi_index([self._modes(it)[rows - lag] for it, lag in axes], sizes)
            n_own = sizes[0] if (chain, 1) in axes else 1
            counts = np.bincount(cells, minlength=prod(sizes)).reshape(sizes[0], n_own, -1)
            alone = counts.sum(axis=2, keepdims=True) + 0.5
            alone /= alone.sum(axis=0)
            evidence = max(
                np.sum(gammaln(counts + weight * alone) - gammaln(weight * alone))
                - np.sum(gammaln(counts.sum(axis=0) + weight) - gammaln(weight))
                for weight in CONCENTRATIONS
            )
            total += max(evidence - np.sum(counts * np.log(alone)), 0.0)
        return total

    def _soft_score(self, chain: int, parents: tuple[int, ...]) -> float:
        """The evidence of all products of contrasts, as if they were orthogonal."""
        total = 0.0
        for rows, axes, sizes in self._tables(chain, parents):
            now, *inputs = (_whitened(self._beliefs(it)[rows - lag]) for it, lag in axes)
            outcome, n_own = now[1:], 1
            if (chain, 1) in axes:
                outcome, n_own = outcome - outcome @ inputs[0].T @ inputs[0] / len(rows), sizes[0]
            half = (len(inputs) - 1) // 2
            left, right = _products([outcome, *inputs[:half]]), _products(inputs[half:])
            squares = (left @ right.T) ** 2 / (left**2 @ right.T**2 + 1e-12)
            squares = squares.reshape(len(outcome) * n_own, -1)[:, 1:]  # the first has no parent
            total += float(excess_evidence(squares.mean() - 1, np.array(squares.size)))
        return total

    def backward_edges(self, problem: Problem, structure: Structure) -> list[tuple[int, int]]:
        """The (effect, cause) of the edges whose tables are far better the other way round."""
        (hard, soft), owners, graph = self._scores, self.owners, structure.graph
        outer = [
            (chain, link)
            for chain, links in enumerate(structure.links)
            for link in links
            if owners[link.parent] != owners[chain] and self.chains[link.parent].leaves
        ]
        links = {(chain, link.parent) for chain, link in outer}
        doubtful = {(owners[c], owners[k.parent]) for c, k in outer if k.variances[FIRST_SLICE]}
        backward: list[tuple[int, int]] = []
        while True:
            moves = []
            for effect, cause in sorted(doubtful - set(backward)):
                trial = list(graph)
                trial[effect] = with_edge(graph[effect], cause, ABSENT)
                trial[cause] = with_edge(graph[cause], effect, INSTANT)
                if (
                    problem.required[effect, cause]
                    or not problem.knowledge.allowed[0, cause, effect]
                    or kind_of(graph[cause], effect)
                    or not problem.limits.admit(trial)
                    or cause in instant_ancestors(trial, cause)
                ):
                    continue
                turned = {
                    (b, a) if (owners[a], owners[b]) == (effect, cause) else (a, b)
                    for a, b in links
                }
                gain = _gain(hard, links, turned)
                if gain > DECISIVE and _gain(soft, links, turned) > DECISIVE:
                    moves.append((gain, (effect, cause), trial, turned))
            if not moves:
                return backward
            _, edge, graph, links = max(moves, key=lambda move: move[0])
            backward.append(edge)
