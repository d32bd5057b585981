"""From an estimator's settings and its data to the problem that a method solves."""

from typing import TYPE_CHECKING

from lagwise.core.errors import InputError, quoted
from lagwise.core.knowledge import Knowledge, parse_edges, resolve_knowledge
from lagwise.core.series import Series
from lagwise.influence.coding import encode
from lagwise.influence.problem import Problem
from lagwise.influence.search import Limits

if TYPE_CHECKING:
    from lagwise.influence.estimator import InfluenceNetwork


def pose(model: "InfluenceNetwork", series: Series, names: list[str]) -> Problem:
    """For a `model` that has its codings. `names` are all processes, even those left out."""
    leaf = {coding.name: index for index, coding in enumerate(model.codings_)}
    effort = model.search_iterations, model.n_restarts, model.tabu_length
    problem = Problem(
        encode(series, model.codings_),
        [tuple(leaf[column] for column in columns) for columns in model.processes_.values()],
        None if model.n_latents == "auto" else int(model.n_latents),
        None if model.n_states == "auto" else int(model.n_states),
        _knowledge(model, names, _longest_delay(model, series)),
        model.lags == "auto",
        Limits(model.max_parents, model.max_edges, *effort),
        model.random_state,
        drivers=None if model.allow_drivers and model.structure == "search" else model.held_drivers,
        binned=2 * len(model.bins_) > len(model.codings_),
    )
    counts = problem.required.sum(axis=1)
    for name, needed in (("max_parents", counts.max()), ("max_edges", counts.sum())):
        if (most := getattr(model, name)) is not None and needed > most:
            raise InputError(f"The given edges need `{name}={needed}`, not {most}. Raise it.")
    return problem


def _longest_delay(model: "InfluenceNetwork", series: Series) -> int:
    longest = int(series.lengths.max())
    lags = min(model.max_lags, max(longest - 1, 1)) if model.lags == "auto" else int(model.lags)
    if longest <= max(lags, 1):
        raise InputError(
            f"The longest recording has {longest} slices, but a delay of {max(lags, 1)} needs "
            f"{max(lags, 1) + 1}. Lower `lags`, or check that `recording` names the column "
            "that tells recordings apart."
        )
    return lags


def _knowledge(model: "InfluenceNetwork", names: list[str], lags: int) -> Knowledge:
    given = not isinstance(model.structure, str)
    wanted = parse_edges(
        *(("structure", model.structure) if given else ("required", model.required))
    )
    forbidden = parse_edges("forbidden", model.forbidden)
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
        forbidden=model.forbidden,
        required=wanted,
        tiers=model.tiers,
        left_out=[name for name in names if name not in model.processes_],
    )
    if given or model.structure == "none":
        knowledge.allowed[...] &= knowledge.required.any(axis=0) | knowledge.required_pairs
    return knowledge
