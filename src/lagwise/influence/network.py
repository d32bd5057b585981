"""The estimator of dynamic influence networks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lagwise.data.series import Series
from lagwise.errors import InputError, quoted
from lagwise.estimator import Estimator
from lagwise.influence.coding import encode, learn_coding
from lagwise.influence.joint import fit_joint
from lagwise.influence.paper import PaperSettings, fit_paper
from lagwise.influence.problem import Problem, Solution
from lagwise.influence.queries import InfluenceQueries
from lagwise.influence.search import Limits
from lagwise.influence.settings import check_processes, check_settings
from lagwise.influence.summary import describe_latents, list_edges, measure_links
from lagwise.knowledge import Edges, Knowledge, Tiers, parse_edges, resolve_knowledge


@dataclass(eq=False)
class InfluenceNetwork(InfluenceQueries, Estimator):
    """Which groups of signals influence which, through hidden Markov chains.

    Args:
        processes: each process's columns. By default each column is a process.
        lags: the longest delay of an influence (the paper's alpha), or "auto" up to `max_lags`.
        n_latents: chains a process. "auto" is by evidence, or for "paper" one for two columns.
        n_states: states a chain. "auto" is as many as its widest column has, up to five.
        n_bins: quantile bins for a continuous column.
        method: "joint", or "paper" for the method as published.
        structure: "search", "none", or a list of (cause, effect); for "paper" also "tree" and
            "random".
        max_parents, max_edges: caps on the graph between processes.
        forbidden, required: lists of (cause, effect) or (cause, effect, lag), of processes.
        tiers: lists of processes; none influences an earlier tier.
        search_iterations, n_restarts, tabu_length: moves a climb, and the rest of its effort.
        criterion, bic_divisor: for "paper", "bic", "aic" or "likelihood", and d-BIC's c.
        max_parameters: for "paper", the largest table that the search may choose.
        pseudo_count, em_iterations: for "paper", the Dirichlet prior a cell, and EM's length.

    Attributes:
        edges_: one row an influence, with its strongest delay as `lag` and all as `delays`.
        links_: one row for each pair of coupled latents and each delay.
        latents_: one row a latent chain: its process, states, columns and form.
        processes_: the columns of each process that were modelled.
        bins_: the cuts of each continuous column. `codings_` has every column's symbols.
        network_: the tables and weights.
        lags_: the depth that was used; `order_scores_` compares depths.
        history_: the score over that of independent processes, after each search.
    """

    processes: Mapping[str, Sequence[str]] | None = None
    lags: int | str = 2
    max_lags: int = 4
    n_latents: int | str = "auto"
    n_states: int | str = "auto"
    n_bins: int = 3
    method: str = "joint"
    structure: str | Edges = "search"
    max_parents: int | None = None
    max_edges: int | None = None
    forbidden: Edges = None
    required: Edges = None
    tiers: Tiers = None
    search_iterations: int | None = None
    n_restarts: int = 5
    tabu_length: int = 10
    criterion: str = "bic"
    bic_divisor: float = 2.0
    max_parameters: int | None = 5000
    pseudo_count: float = 5.0
    em_iterations: int = 20
    random_state: int = 0

    def _fit(self, series: Series) -> None:
        check_settings(self)
        groups = check_processes(self.processes, series)
        grouped = {name for columns in groups.values() for name in columns}
        self.left_out_ |= {n: "it is in no process" for n in series.variables if n not in grouped}
        self._learn_codings(series, groups)
        names = list(self.processes_)
        leaf = {coding.name: index for index, coding in enumerate(self.codings_)}
        problem = Problem(
            encode(series, self.codings_),
            [tuple(leaf[column] for column in self.processes_[name]) for name in names],
            None if self.n_latents == "auto" else int(self.n_latents),
            None if self.n_states == "auto" else int(self.n_states),
            self._resolve_knowledge(list(groups), self._longest_delay(series)),
            self.lags == "auto",
            Limits(
                self.max_parents,
                self.max_edges,
                self.search_iterations,
                self.n_restarts,
                self.tabu_length,
            ),
            self.random_state,
        )
        self._check_required(problem)
        solution = self._solve(problem)
        self.network_, self.lags_, self.history_ = solution.network, solution.lags, solution.history
        self.order_scores_ = pd.DataFrame(solution.lag_scores.items(), columns=["lags", "score"])
        self.latents_ = describe_latents(self.network_, names, self.codings_)
        self.links_ = measure_links(problem, solution, self.latents_, self.codings_)
        self.edges_ = list_edges(problem, solution, self.links_, names)
        possible = problem.knowledge.allowed.any(axis=0) & ~np.eye(len(names), dtype=bool)
        scores = np.where(possible & np.isfinite(solution.support), solution.support, np.nan)
        axes = pd.Index(names, name="cause"), pd.Index(names, name="effect")
        self.scores_ = pd.DataFrame(scores.T, *axes)
        self.notes_ += solution.notes
        if self.lags == "auto":
            self.notes_.append(f"Delays up to {self.lags_} scored best, of {problem.lags} tried.")
        if self.edges_.empty and self.structure == "search":
            self.notes_.append(
                "No influence had enough evidence to pay for its parameters. The scores rank the "
                "pairs; more data may confirm the highest."
            )

    def _solve(self, problem: Problem) -> Solution:
        if self.method == "joint":
            return fit_joint(problem)
        settings = PaperSettings(
            self.structure if isinstance(self.structure, str) else "given",
            self.criterion,
            self.bic_divisor,
            self.max_parameters,
            float(self.pseudo_count),
            self.em_iterations,
        )
        return fit_paper(problem, settings)

    def _learn_codings(self, series: Series, groups: dict[str, list[str]]) -> None:
        codings = []
        self.processes_: dict[str, list[str]] = {}
        for process, columns in groups.items():
            # Only the published method reads meaning into the order of the columns.
            for name in columns if self.method == "paper" else sorted(columns):
                cells = series.values[:, series.variables.index(name)]
                coding = learn_coding(name, cells, series.categories.get(name), self.n_bins)
                if len(coding.labels) < 2:
                    self.left_out_[name] = "it is constant" if coding.labels else "it is empty"
                    continue
                codings.append(coding)
                self.processes_.setdefault(process, []).append(name)
            if process not in self.processes_:
                self.notes_.append(f"The process {process!r} was left out: no column of it varies.")
        if not codings:
            raise InputError("Every column in `processes` is constant or empty: nothing to fit.")
        self.codings_ = tuple(codings)
        self.bins_ = {coding.name: coding.cuts for coding in codings if coding.cuts is not None}
        if self.bins_:
            self.notes_.append(
                f"Cut into at most {self.n_bins} quantile bins: {quoted(self.bins_)}."
            )

    def _longest_delay(self, series: Series) -> int:
        longest = int(series.lengths.max())
        lags = min(self.max_lags, max(longest - 1, 1)) if self.lags == "auto" else int(self.lags)
        if longest <= max(lags, 1):
            raise InputError(
                f"The longest recording has {longest} slices, but a delay of {max(lags, 1)} needs "
                f"{max(lags, 1) + 1}. Lower `lags`, or check that `recording` names the column "
                "that tells recordings apart."
            )
        return lags

    def _resolve_knowledge(self, names: list[str], lags: int) -> Knowledge:
        given = not isinstance(self.structure, str)
        wanted = parse_edges(
            *(("structure", self.structure) if given else ("required", self.required))
        )
        forbidden = parse_edges("forbidden", self.forbidden)
        for cause, effect, _ in wanted + forbidden:
            if unknown := [name for name in (cause, effect) if str(name) not in names]:
                raise InputError(f"{unknown[0]!r} is not one of the processes: {quoted(names)}.")
            if str(cause) == str(effect):
                raise InputError(
                    f"A process always depends on its own past, so drop {cause!r} -> {effect!r}."
                )
        knowledge = resolve_knowledge(
            names,
            lags,
            forbidden=self.forbidden,
            required=wanted,
            tiers=self.tiers,
            left_out=[name for name in names if name not in self.processes_],
        )
        if given or self.structure == "none":
            knowledge.allowed[...] &= knowledge.required.any(axis=0) | knowledge.required_pairs
        return knowledge

    def _check_required(self, problem: Problem) -> None:
        counts = problem.required.sum(axis=1)
        for name, needed in (("max_parents", counts.max()), ("max_edges", counts.sum())):
            if (most := getattr(self, name)) is not None and needed > most:
                raise InputError(f"The given edges need `{name}={needed}`, not {most}. Raise it.")
