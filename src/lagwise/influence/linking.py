"""One revision of the structure: which processes are joined, through which chains and delays."""

from collections.abc import Container, Iterable
from dataclasses import replace
from functools import cache
from typing import TypeVar

import numpy as np

from lagwise.core.errors import InputError
from lagwise.influence.contrasts import Contrasts, Weights
from lagwise.influence.evidence import WEIGHT_VARIANCE, Link, Links, Moments, Quadratic, screen
from lagwise.influence.problem import Problem
from lagwise.influence.search import (
    ABSENT,
    DELAYED,
    INSTANT,
    Parents,
    Search,
    instant_ancestors,
    kind_of,
)
from lagwise.influence.structure import Structure, link_priors, single_delay

# These are judgements. Costs are in nats, beside those that follow from the number of alternatives.
EDGE_COST, INNER_LINK_COST, TIE_BREAK = 1.0, 4.0, 1e-3
EDGES_EXPECTED = 0.15  # before any is found
# A strong edge shows as indirect ones until it is fitted. So a new edge must reach this share of
# the strongest new one at either of its ends, or wait for the next revision.
INDIRECT_SHARE = 0.15
# What is left once it is fitted. This cost is capped, so that enough data finds any edge.
FITTED_INDIRECT_SHARE = 0.04
TWO_WAY_SHARE = 0.25  # of the evidence, below which one side of a two-way pair is suspect
# Limits on time and memory.
NEW_CAUSES, MOST_NEW_CAUSES = 4, 16
CHAINS_A_CAUSE, LEAST_SCREENED = 3, -2  # the chains tried, and the quick evidence that they need
MOST_LINKS = 8
MOST_INFORMATION_CELLS = 250_000_000

Item = TypeVar("Item")


def _flat(groups: Iterable[Iterable[Item]]) -> list[Item]:
    return [item for group in groups for item in group]


class Revision:
    """Searches the quadratic models about the `current` structure and its fitted `weights`.

    Attributes
    ----------
    structure
        The result.
    gain
        Its score over that of no edges.
    driven
        For each process, the evidence that it follows hidden drivers.
    """

    def __init__(
        self,
        problem: Problem,
        lags: int,
        owners: np.ndarray,
        current: Structure,
        moments: Moments,
        contrasts: Contrasts,
        weights: list[Weights],
    ) -> None:
        self.problem, self.lags, self.owners, self.current = problem, lags, owners, current
        size = len(problem.processes)
        self.chains = [np.flatnonzero(owners == process).tolist() for process in range(size)]
        self.drivers = np.flatnonzero(owners == size).tolist()
        self.required = problem.required
        self.quick = screen(moments, contrasts, lags)
        self.causes = self._likely_causes()
        self.parents = [self._likely_parents(chain) for chain in _flat(self.chains)]
        self._check_size(contrasts)
        self.models = [
            Quadratic(chain, _flat(parents.values()), lags, moments, contrasts, weights[chain])
            for chain, parents in enumerate(self.parents)
        ]
        self._priors, self._forms = link_priors(lags), cache(self._allowed_forms)
        self.structure = current
        for _ in range(2):  # the second pass chooses each link in the light of the others
            before = self.structure
            self._search()
            if self.structure.links == before.links:
                break
        self.gain = self.search.total(self.structure.graph) - self.search.total([()] * size)

    def _check_size(self, contrasts: Contrasts) -> None:
        width = contrasts.width
        cells = sum(
            ((self.lags + 2) * width(chain) * sum(map(width, _flat(parents.values())))) ** 2
            for chain, parents in enumerate(self.parents)
        )
        if cells > MOST_INFORMATION_CELLS:
            raise InputError(
                f"Weighing the candidate links would need {cells:,} cells; the limit is "
                f"{MOST_INFORMATION_CELLS:,}. Lower `lags`, `max_lags` or `n_states`."
            )

    def pair_screen(self) -> np.ndarray:
        """`[effect, cause]`: the quick evidence, beyond the current links and no others."""
        firsts, n_read = [chains[0] for chains in self.chains], self.chains[-1][-1] + 1
        best = np.maximum.reduceat(self.quick[:n_read, :n_read], firsts, axis=1)
        return np.logaddexp.reduceat(best, firsts, axis=0)

    def _likely_causes(self) -> list[list[int]]:
        """Present causes, a few new ones, and those reversed so that both directions compete."""
        graph = self.current.graph
        present = np.array([[kind_of(p, cause) for cause in range(len(graph))] for p in graph]) > 0
        allowed = self.problem.knowledge.allowed[: self.lags + 1].any(axis=0)
        allowed &= ~np.eye(len(graph), dtype=bool)
        ranks = np.argsort(np.where(allowed & ~present, -self.pair_screen(), np.inf), axis=1)
        ranks = np.argsort(ranks, axis=1)
        likely = (ranks < NEW_CAUSES) | ((ranks.T < NEW_CAUSES) & (ranks < MOST_NEW_CAUSES))
        return [np.flatnonzero(row).tolist() for row in (likely | present) & allowed]

    def _likely_parents(self, chain: int) -> dict[int, list[int]]:
        """For the chain's own process and each likely cause, the chains to try, best first."""
        process, quick = self.owners[chain], self.quick[chain]
        linked = [link.parent for link in self.current.links[chain]]
        parents = {}
        for cause in [process, *self.causes[process]]:
            others = [c for c in self.chains[cause] if c != chain and c not in linked]
            others.sort(key=lambda other: -quick[other])
            kept = [c for c in linked if self.owners[c] == cause]
            fresh = [c for c in others[:CHAINS_A_CAUSE] if quick[c] > LEAST_SCREENED]
            parents[cause] = kept + fresh
            if cause != process and not parents[cause]:
                # The quick evidence overlooks collinearity, so a pair's best link is always tried.
                best = self.quick[self.chains[process]][:, self.chains[cause]].max()
                if quick[others[0]] == best or not self._is_new(process, cause):
                    parents[cause] = others[:1]
        return parents | {len(self.chains): self.drivers}

    def _allowed_forms(
        self, effect: int, cause: int, instant: bool
    ) -> list[tuple[tuple[float, ...], float]]:
        """The link priors, cut down to the delays that are allowed, that have those required."""
        allowed = self.problem.knowledge.allowed[: self.lags + 1, effect, cause] | (effect == cause)
        allowed[0] &= instant
        needed = self.problem.knowledge.required[: self.lags + 1, effect, cause]
        rivals = np.log(len(self.chains[cause])) + INNER_LINK_COST * (effect == cause)
        forms: dict[tuple[float, ...], float] = {}
        for variances, cost in self._priors.items():
            cut = np.array(variances) * [*allowed, allowed[0]]
            if cut.any() and cut[:-1][needed].all():
                form = tuple(cut.tolist())
                forms[form] = min(cost + rivals, forms.get(form, np.inf))
        return list(forms.items())

    def _offer(
        self, chain: int, cause: int, kind: int, others: Links
    ) -> tuple[Links, list[tuple[float, int, Link]]]:
        """The links from `cause` worth having beside `others`, and the gain of each one tried."""
        evidence, effect = self.models[chain].evidence, self.owners[chain]
        chosen: Links = ()
        tried = []
        for parent in self.parents[chain][cause]:
            # Within a process, same-slice links follow the order of the chains.
            forms = self._forms(
                effect, cause, parent < chain if cause == effect else kind == INSTANT
            )
            links = [Link(parent, *form) for form in forms]
            base = (*others, *chosen)
            gains = [evidence(tuple(sorted((*base, link)))) for link in links]
            if links and (len(base) < MOST_LINKS or self.required[effect, cause]):
                best = int(np.argmax(gains))
                tried.append((gains[best] - evidence(tuple(sorted(base))), chain, links[best]))
                chosen += (links[best],) if tried[-1][0] > 0 else ()
        return chosen, tried

    def _driver_links(self, chain: int, others: Links) -> Links:
        """The drivers that the chain follows, each at its one best delay."""
        evidence, delays = self.models[chain].evidence, range(self.lags + 1)
        held = {k.parent: k for k in self.structure.links[chain] if k.parent in self.drivers}
        for driver in self.drivers:
            held.pop(driver, None)
            base = (*others, *held.values())
            links = [single_delay(driver, lag, self.lags, np.log(len(delays))) for lag in delays]
            gains = [evidence(tuple(sorted((*base, link)))) for link in links]
            gain = max(gains) - evidence(tuple(sorted(base)))
            if gain > 0:
                held[driver] = links[int(np.argmax(gains))]
                self.driven[self.owners[chain]] += gain
        return tuple(held.values())

    def _collect_offers(self) -> None:
        """For each edge that might be made, the links that would carry it and their gain."""
        self.inner: list[Links] = []
        links, owners = self.structure.links, self.owners
        self.driven = np.zeros(len(self.chains))
        for chain, process in enumerate(owners[: len(self.models)]):
            read = tuple(link for link in links[chain] if link.parent not in self.drivers)
            hidden = self._driver_links(chain, read)
            outer = tuple(link for link in read if owners[link.parent] != process)
            self.inner.append(self._offer(chain, process, INSTANT, outer + hidden)[0] + hidden)
        self.offers: dict[tuple[int, int, int], dict[int, Links]] = {}
        self.gains: dict[tuple[int, int, int], float] = {}
        for effect, causes in enumerate(self.causes):
            for cause, kind in ((c, kind) for c in causes for kind in self._kinds(effect, c)):
                offer, tried = {}, []
                for chain in self.chains[effect]:
                    others = (
                        k
                        for k in links[chain]
                        if owners[k.parent] not in (cause, effect, len(self.chains))
                    )
                    offer[chain], more = self._offer(
                        chain, cause, kind, (*self.inner[chain], *others)
                    )
                    tried += more
                if not tried:
                    continue
                best, chain, link = max(tried)
                offer[chain] = offer[chain] or (link,)
                self.offers[effect, cause, kind] = offer
                self.gains[effect, cause, kind] = min(best, 0) + sum(max(t[0], 0) for t in tried)

    def _links(self, chain: int, parents: Parents) -> Links:
        offers = (self.offers.get((self.owners[chain], *edge), {}) for edge in parents)
        return tuple(sorted(sum((offer.get(chain, ()) for offer in offers), self.inner[chain])))

    def _is_new(self, effect: int, cause: int) -> bool:
        return not kind_of(self.current.graph[effect], cause)

    def _delayed_gain(self, effect: int, cause: int) -> float:
        """What an edge's delays add to its same-slice terms."""
        gain = 0.0
        offer = self.offers.get((effect, cause, INSTANT)) or self.offers[effect, cause, DELAYED]
        for chain, links in offer.items():
            evidence, none = self.models[chain].evidence, (0.0,) * self.lags
            cut = (Link(k.parent, (WEIGHT_VARIANCE, *none, k.variances[-1]), k.cost) for k in links)
            gain += evidence(links) - evidence(tuple(cut))
        return gain

    def suspects(self) -> list[tuple[int, int]]:
        """Edges that may be only the same-slice part of their delayed opposite, turned around."""
        graph = self.structure.graph
        return [
            (effect, cause)
            for (effect, cause, kind), gain in self.gains.items()
            if kind == INSTANT == kind_of(graph[effect], cause)
            and kind_of(graph[cause], effect)
            and not self.required[effect, cause]
            and self._delayed_gain(effect, cause) < TWO_WAY_SHARE * gain
        ]

    def _one_way_pairs(self, choices: Container[tuple[int, int]]) -> set[tuple[int, int]]:
        """New pairs that must wait for a second edge until their first has been fitted.

        One influence can pass for two, its delays one way and its same-slice part the other.
        """
        pairs = set()
        for one, other, kind in self.offers:
            both = (one, other), (other, one)
            fresh = all(edge in choices and self._is_new(*edge) for edge in both)
            if one < other and kind == DELAYED and fresh and (other, one, kind) in self.offers:
                weaker, stronger = sorted(self._delayed_gain(*edge) for edge in both)
                if weaker < max(TWO_WAY_SHARE * stronger, self.edge_cost):
                    pairs.add((one, other))
        return pairs

    def _search(self) -> None:
        self._collect_offers()
        graph = self.structure.graph
        # The more edges there are, the likelier is another (a beta-binomial prior).
        self.edge_cost = EDGE_COST + np.log(
            len(graph) ** 2 / (EDGES_EXPECTED + sum(map(len, graph)))
        )
        loudest = np.zeros((2, len(graph)))  # of the fitted and of the new edges at each process
        choices: dict[tuple[int, int], tuple[int, ...]] = {}
        for (effect, cause, kind), gain in self.gains.items():
            np.maximum.at(loudest[int(self._is_new(effect, cause))], [effect, cause], gain)
            if gain > 0 or kind_of(graph[effect], cause):
                least = () if self.required[effect, cause] else (ABSENT,)
                choices[effect, cause] = (*choices.get((effect, cause), least), kind)
        fitted, new = np.maximum(loudest[:, None], loudest[:, :, None])
        most = 2 * np.log(self.problem.readings.n_rows)
        self.costs = self.edge_cost + np.minimum(FITTED_INDIRECT_SHARE * fitted, most)
        # A few states only approximate a driver, and what they miss grows with the data. Of one
        # that moves amounts, they miss all that happens within a bin. Trials compare fits alone.
        rough = self.problem.binned and not self.problem.trial
        share = INDIRECT_SHARE if rough else FITTED_INDIRECT_SHARE
        self.costs += share * np.sqrt(np.outer(self.driven, self.driven))

        def score(effect: int, parents: Parents) -> float:
            chains = self.chains[effect]
            total = sum(self.models[c].evidence(self._links(c, parents)) for c in chains)
            for cause, kind in parents:
                indirect = INDIRECT_SHARE * new[effect, cause] * self._is_new(effect, cause)
                # Where no link acts within a slice, the edge should not hold up any other.
                total -= self.costs[effect, cause] + indirect + TIE_BREAK * (kind == INSTANT)
            return total

        limits = self.problem.limits
        if any(self.structure.links):  # the graph is near its best already
            limits = replace(limits, n_restarts=0)
        self.search = Search(score, choices, limits, self._one_way_pairs(choices))
        graph = self.search.run(graph, np.random.default_rng(self.problem.seed))
        links = [
            self._links(chain, graph[process])
            for process, chains in enumerate(self.chains)
            for chain in chains
        ]
        self.structure = Structure(graph, links + [()] * len(self.drivers))

    def _kinds(self, effect: int, cause: int) -> tuple[int, ...]:
        """The gradient for a same-slice descendant only measures the influence on it."""
        if self.problem.knowledge.required[0, effect, cause]:
            return (INSTANT,)
        descends = effect in instant_ancestors(self.current.graph, cause)
        return (DELAYED,) if descends else (DELAYED, INSTANT)

    def support(self) -> np.ndarray:
        """`[effect, cause]`: the log posterior odds of each edge, given the others."""
        support = np.minimum(self.pair_screen(), 0)
        for effect, cause, kind in sorted(self.gains, key=self.gains.__getitem__):
            if kind_of(self.structure.graph[effect], cause) in (ABSENT, kind):
                support[effect, cause] = self.gains[effect, cause, kind]
        return support - self.costs
