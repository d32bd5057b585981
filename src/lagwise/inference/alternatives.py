"""The other graphs that fit the data as well, and how far an answer moves among them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, zip_longest
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from lagwise.core.equations import LinearDynamics
from lagwise.core.graphs import ancestors

MOST_DIRECTIONS = 32  # of one group of unoriented edges; a limit on cost
HIDDEN_DRIVER, JOIN = "a hidden driver", "; "
NEGLIGIBLE = 1e-3  # a judgement: of an answer, or of its natural unit if that is more


@dataclass(frozen=True, eq=False)
class LinearGraph:
    """A model's mean slopes `matrices[lag, effect, cause]`, and the `scale` of each noise."""

    matrices: np.ndarray
    scale: np.ndarray

    def around(self, rest: np.ndarray) -> LinearDynamics:
        """Equations whose long-run mean is `rest`."""
        return LinearDynamics(self.matrices, rest - self.matrices.sum(axis=0) @ rest)

    def can_turn(self, effect: int, cause: int) -> bool:
        """Whether reversing this lag-0 edge closes no cycle."""

        def parents(node: int) -> list[int]:
            found = np.flatnonzero(self.matrices[0, node]).tolist()
            return [it for it in found if (node, it) != (effect, cause)]

        return cause not in ancestors(effect, parents) and not self.matrices[0, cause, effect]

    def turned(self, effect: int, cause: int) -> "LinearGraph":
        """The same correlations with that edge reversed. Each end inherits the other's causes."""
        matrices, scale = self.matrices.copy(), self.scale.copy()
        weight, matrices[0, effect, cause] = matrices[0, effect, cause], 0
        matrices[:, effect] += weight * matrices[:, cause]
        scale[effect] = np.hypot(scale[effect], weight * scale[cause])
        back = weight * (scale[cause] / scale[effect]) ** 2
        matrices[:, cause] -= back * matrices[:, effect]
        matrices[0, cause, effect] = back
        scale[cause] *= self.scale[effect] / scale[effect]
        return LinearGraph(matrices, scale)


Answer = Callable[[LinearGraph], np.ndarray]


def _redirected(graph: LinearGraph, edges: frozenset[tuple[int, int]]) -> Iterator[LinearGraph]:
    """With other directions for the (effect, cause) `edges`, the fewest reversals first.

    Reversing only an edge whose ends have the same other parents visits just the graphs that no
    independence tells apart (Chickering, 1995).
    """
    visited, waiting = {edges}, [(graph, edges)]
    for graph, edges in waiting:
        for effect, cause in sorted(edges):
            of_effect, of_cause = ({b for a, b in edges if a == it} for it in (effect, cause))
            turned = edges - {(effect, cause)} | {(cause, effect)}
            covered = of_effect - {cause} == of_cause
            if covered and turned not in visited and graph.can_turn(effect, cause):
                visited.add(turned)
                waiting.append((graph.turned(effect, cause), turned))
                yield waiting[-1][0]


@dataclass(frozen=True, eq=False)
class Range:
    """For each cell of an answer: what it `rests_on`, and how far it may fall and rise."""

    rests_on: np.ndarray
    fall: np.ndarray
    rise: np.ndarray

    @classmethod
    def none(cls, shape: tuple[int, ...]) -> "Range":
        return cls(np.full(shape, "", dtype=object), np.zeros(shape), np.zeros(shape))

    def widened(
        self, question: str | np.ndarray, fall: np.ndarray, rise: np.ndarray, size: np.ndarray
    ) -> "Range":
        """By one more open `question`, where that moves a cell by enough of its `size` to show."""
        moves, rests_on = rise - fall > NEGLIGIBLE * size, self.rests_on.copy()
        rests_on[moves & (rests_on != "")] += JOIN
        rests_on[moves] += np.broadcast_to(np.asarray(question, dtype=object), moves.shape)[moves]
        return Range(rests_on, self.fall + moves * fall, self.rise + moves * rise)

    def columns(
        self, answer: np.ndarray, low: float = -np.inf, high: float = np.inf
    ) -> dict[str, np.ndarray]:
        least, most = np.clip([answer + self.fall, answer + self.rise], low, high)
        return {"rests_on": self.rests_on, "least": least, "most": most}

    def in_words(self) -> str:
        """All that any cell rests on."""
        texts = dict.fromkeys(self.rests_on.ravel().tolist())
        return JOIN.join(dict.fromkeys(it for text in texts for it in text.split(JOIN) if it))


@dataclass(frozen=True, eq=False)
class Doubts:
    """What the data leaves open about a `graph` between these `names`.

    Attributes
    ----------
    unoriented
        `[effect, cause]`, the lag-0 edges that may run either way.
    without_drivers
        The slopes if the links that hidden drivers explain were edges after all.
    """

    graph: LinearGraph
    names: Sequence[str]
    unoriented: np.ndarray
    without_drivers: np.ndarray | None = None

    def __bool__(self) -> bool:
        return bool(self.unoriented.any()) or self.without_drivers is not None

    def among(self, variables: np.ndarray) -> "Doubts":
        """Without the edges that join none of these `variables`."""
        return replace(self, unoriented=self.unoriented & (variables[:, None] | variables))

    def _questions(self) -> Iterator["_Question"]:
        """Each group of unoriented edges that meet, and then the hidden drivers."""
        pairs = np.argwhere(self.unoriented)
        groups = connected_components(self.unoriented, directed=False)[1][pairs[:, 0]]
        for group in np.unique(groups):
            edges = sorted(map(tuple, pairs[groups == group].tolist()))
            links = ", ".join(f"{self.names[b]} → {self.names[a]}" for a, b in edges)
            others = islice(_redirected(self.graph, frozenset(edges)), MOST_DIRECTIONS)
            words = f"the direction of {links}".replace(JOIN, ", ")
            yield _Question(words, others, np.unique(edges))
        if self.without_drivers is not None:
            other = replace(self.graph, matrices=self.without_drivers)
            yield _Question(HIDDEN_DRIVER, iter([other]), None)

    def range_of(self, answer: Answer, unit: np.ndarray | float = 0.0) -> Range:
        """The ranges that separate questions give an `answer`, in this `unit`, are added up."""
        own = answer(self.graph)
        found = Range.none(own.shape)
        for question in self._questions():
            found = found.widened(question.words, *_moves(own, map(answer, question.graphs), unit))
        return found

    def range_by_source(self, answer: Answer, unit: np.ndarray | float = 0.0) -> Range:
        """As `range_of`, for an `answer` whose last axis is the noise or the push it is about.

        Turning edges mixes only the noises of their ends. So one graph can try a direction in
        every group at once, and the cost does not grow with the number of groups.
        """
        own, questions = answer(self.graph), list(self._questions())
        groups = [it for it in questions if it.ends is not None]
        words = np.full(own.shape[-1], "", dtype=object)
        for group in groups:
            words[group.ends] = group.words
        found = Range.none(own.shape)
        if groups:
            found = found.widened(words, *_moves(own, map(answer, self._together(groups)), unit))
        for question in questions[len(groups) :]:
            found = found.widened(question.words, *_moves(own, map(answer, question.graphs), unit))
        return found

    def _together(self, groups: list["_Question"]) -> Iterator[LinearGraph]:
        """With the equations of each group's first other graph, then of its second, and so on."""
        for others in zip_longest(*(_own_equations(it) for it in groups)):
            matrices, scale = self.graph.matrices.copy(), self.graph.scale.copy()
            for ends, rows, scales in filter(None, others):
                matrices[:, ends], scale[ends] = rows, scales
            yield LinearGraph(matrices, scale)


class _Question(NamedTuple):
    """An open one, the graphs that answer it otherwise, and the `ends` of its edges, if any."""

    words: str
    graphs: Iterator[LinearGraph]
    ends: np.ndarray | None


def _own_equations(group: _Question) -> list[tuple[np.ndarray | None, np.ndarray, np.ndarray]]:
    """Of each graph, only what differs, as whole graphs of all groups would fill the memory."""
    return [(group.ends, it.matrices[:, group.ends], it.scale[group.ends]) for it in group.graphs]


def _moves(
    own: np.ndarray, others: Iterable[np.ndarray], unit: np.ndarray | float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """How far each cell of an answer falls and rises among `others`, and its size."""
    least = most = own
    for other in others:
        least, most = np.minimum(least, other), np.maximum(most, other)
    return least - own, most - own, np.maximum(np.maximum(abs(least), abs(most)), unit)
