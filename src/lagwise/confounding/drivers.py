"""Whether hidden drivers are at work, and which graph is left once they are allowed for.

Any model calls `find_drivers` last, with its design, its constraints and the sparse graph that it
found. Row weights, filled gaps and long delays are those of the design. Whatever else the model
explains goes into `Design.terms`, such as a column for each fitted curve, so that it cannot pass
for a driver. The answer is None, or the same equations without the terms that drivers explain.

A driver links all its variables to one another. So only a graph with such a mesh, or with a pair
as in `small.py`, is looked at again, and any other costs a few matrix products.
"""

from dataclasses import replace

import numpy as np

from lagwise.confounding.background import MARGIN, cancelled, stand_out
from lagwise.confounding.crowded import crowded_drivers
from lagwise.confounding.factors import FactorModel
from lagwise.confounding.problem import Problem, linked_pairs, own_terms
from lagwise.confounding.result import Driver, Drivers
from lagwise.confounding.search import (
    FEWEST_TOUCHED,
    SIZEABLE,
    fit_beside,
    fit_drivers,
    is_decisive,
    mostly_weak,
    search_afresh,
)
from lagwise.confounding.small import gain_over_edges, rank_scores, small_drivers, suspects
from lagwise.confounding.spectra import REACH
from lagwise.core.knowledge import Knowledge
from lagwise.regression.design import BLOCK_CELLS, Design
from lagwise.regression.fit import Graph
from lagwise.regression.moments import side_by_side
from lagwise.regression.ordering import negentropy
from lagwise.regression.orientation import DECISIVE
from lagwise.regression.volatility import volatility

# A limit on cost, which grows as its cube. Beyond it, proxies are enough without a model.
MOST_COLUMNS = 250


def find_drivers(
    design: Design,
    knowledge: Knowledge,
    graph: Graph,
    terms: np.ndarray | None = None,
    noises: np.ndarray | None = None,
) -> Drivers | None:
    """None if `graph` needs no hidden driver.

    Parameters
    ----------
    design
        Its further terms are open only to the equations that have them in `terms`.
    knowledge, graph
        Both `[layer, effect, cause]`, as the design's lagged columns are laid out.
    terms : ndarray of shape (size, n_further_columns), optional
        The weight of each further column in each equation. By default all have them all.
    noises : ndarray of shape (n_rows, size), optional
        The residuals under the fitted densities. Those of least squares, or of gaps that were
        filled as Gaussian, look mixed more often, and so lead to more models being tried.
    """
    if terms is None:
        terms = np.ones((design.size, design.width - graph.matrices[:, 0].size))
    result = Drivers(graph.matrices, graph.evidence, graph.oriented, terms)
    problem = Problem(design, _pinned(knowledge, graph), result.weights, noises=noises)
    if design.screened:  # few rows show too few of a driver's links to close its triangles
        busy = mesh_of(linked_pairs(graph.matrices), 0)
        return crowded_drivers(problem, busy, result, _most_columns(design))
    meshed, small = _meshed(problem), None
    if not meshed.any():
        small = list(small_drivers(problem, meshed))
        # A small driver within any mesh may be the early part of a broad one.
        if (
            small
            and (wider := mesh_of(linked_pairs(graph.matrices)))[
                np.hstack([it.members for it in small])
            ].any()
        ):
            meshed = wider
    if meshed.any() and (broad := _broad_drivers(problem, meshed, result)):
        result, problem, small = broad, replace(problem, weights=broad.weights, noises=None), None
    # Against a background, every pair shares a cause.
    taken = np.logical_or(result.touched.any(axis=1), result.inflation > 1)
    for members, model, gain in small_drivers(problem, taken) if small is None else small:
        result = replace(result.with_model(problem, members, model), gain=result.gain + gain)
    return result.tidied(problem) if result.found else None


def _pinned(knowledge: Knowledge, graph: Graph) -> Knowledge:
    """With each required pair at the lag where `graph` has most evidence for it."""
    required, (effects, causes) = knowledge.required.copy(), knowledge.required_pairs.nonzero()
    merit = np.where(graph.matrices[:, effects, causes], graph.evidence[:, effects, causes], -1)
    required[merit.argmax(axis=0), effects, causes] = True
    return Knowledge(knowledge.allowed, required, np.zeros_like(knowledge.required_pairs))


def mesh_of(links: np.ndarray, triangles: int = 1) -> np.ndarray:
    """The variables with three or more `links` that each lie in so many triangles of the same."""
    links, members = (links | links.T).astype(np.float32), np.arange(len(links))
    found = np.zeros(len(links), dtype=bool)
    while True:
        enough = links.sum(axis=0) >= FEWEST_TOUCHED - 1
        links, members = links[enough][:, enough], members[enough]
        kept = links * (links @ links >= triangles)
        if enough.all() and np.array_equal(links, kept):
            found[members] = True
            return found
        links = kept


def _meshed(problem: Problem) -> np.ndarray:
    """The variables that are linked among themselves as a driver of four or more would link them.

    Its links are within a step, or suspect. Only where nothing has memory are they single lagged
    terms, and then they must make a tighter mesh, as among five.
    """
    linked = linked_pairs(problem.matrices)
    likely = linked & ((problem.matrices[0] != 0) | suspects(problem))
    found = mesh_of(likely).any() or mesh_of(linked, FEWEST_TOUCHED - 1).any()
    return mesh_of(linked & found)


def _log_volume(covariance: np.ndarray) -> float:
    """Minus the log determinant of the correlations: twice the information that they share."""
    return float(np.log(covariance.diagonal()).sum() - np.linalg.slogdet(covariance)[1])


def has_faint_links(problem: Problem) -> bool:
    """Whether the residuals are still correlated, by decisively more than chance.

    In the right order, the missing edges of even a dense graph test as exactly zero.
    """
    design, filters = problem.design, problem.filters
    n_rows = (design.n_rows - design.width / 2) * design.share**2
    absent = design.size * (design.size - 1) / 2 - np.count_nonzero(problem.matrices[0])
    evidence = n_rows * _log_volume(filters @ design.moments.covariance @ filters.T)
    return is_decisive(evidence, absent)


def _move_together(design: Design) -> bool:
    """Whether the innovations of most pairs have a sizeable correlation."""
    covariance = design.moments.innovation_covariances()[-1]
    shared = covariance**2 / np.outer(covariance.diagonal(), covariance.diagonal())
    return bool(np.median(shared[np.triu_indices(design.size, 1)]) > SIZEABLE)


def _is_volatile(problem: Problem) -> bool:
    """Whether the noises swell together, as in floods and crashes."""
    design = problem.design
    return (
        design.row_weights is not None
        or volatility(problem.residuals[: design.n_rows], np.array([0, design.n_rows])) is not None
    )


def _are_mixed(problem: Problem) -> bool:
    """Whether the residuals may be mixtures of shared causes, and not each one's own noise.

    A mixture is nearly Gaussian, or its mean bends with the residuals before it. Behind true edges
    it cannot bend, however the variances change.
    """
    if MARGIN * min(map(negentropy, problem.residuals.T)) < SIZEABLE:
        return True
    design = problem.design
    residuals = problem.with_slow_weights().residuals[: design.n_rows, problem.order]
    residuals -= residuals.mean(axis=0)
    bends, evidence, count = rank_scores(residuals.T)[..., 1:], 0.0, 0
    for place in range(1, design.size):
        lines, bent = residuals[:, :place], np.hstack(list(bends[:place]))
        both = np.column_stack([bent, residuals[:, place]])
        both -= lines @ np.linalg.lstsq(lines, both)[0]
        products = both[:, :-1] * both[:, -1:]
        evidence += np.linalg.lstsq(products, np.ones(len(products)))[0] @ products.sum(axis=0)
        count += products.shape[1]
    return is_decisive(evidence, count)


def _volatile_background(problem: Problem, plain: Drivers) -> Drivers | None:
    """If lag 0 has faint links, mostly weak edges, or hardly a gap and yet mixed residuals."""
    design, now = problem.design, plain.evidence[0][plain.matrices[0] != 0]
    nearly_complete = 2 * len(now) > design.size * (design.size - 2) and _are_mixed(problem)
    if not (nearly_complete or mostly_weak(now, design.n_rows) or has_faint_links(problem)):
        return None
    result = _against_background(problem, plain)
    # Where some pairs are apart and yet most are sizeable given the rest, the graph is just dense.
    return result if nearly_complete or result.inflation < SIZEABLE * design.n_rows else None


def _evident_background(problem: Problem, plain: Drivers) -> Drivers | None:
    """If its main drivers, and one more, leave lag 0 weak edges and hardly a sizeable one.

    It is strong edges that give the likelihood many peaks, so a search would find no better.
    """
    problem = problem.unweighted()
    result, model = _beside_main_drivers(problem, plain)
    if model is None:
        return None
    model.add_driver().refit().penalties = problem.penalties
    now = model.refit().evidence_now
    weak = int(np.count_nonzero(now < SIZEABLE * model.n_rows))
    evident = weak > MARGIN * max(len(now) - weak, 1) and _explains_more(problem, model)
    return result if evident else None


def _most_columns(design: Design) -> int:
    """How many can be modelled. All their rows must be in memory at once."""
    return int(MOST_COLUMNS / max(len(design.rows) / BLOCK_CELLS, 1))


def _shows_in_part(problem: Problem, meshed: np.ndarray) -> bool:
    """Whether a model finds drivers among as many of the busiest variables as it can take."""
    linked = linked_pairs(problem.matrices)
    ranked = np.argsort(-(linked | linked.T).sum(axis=0), kind="stable")
    busiest, most = ranked[meshed[ranked]], _most_columns(problem.design)
    while len(problem.columns_of(busiest)) > most:
        busiest = busiest[:-1]
    if len(busiest) < FEWEST_TOUCHED:
        return False
    part = problem.among(busiest)
    return _explains_more(part, fit_drivers(part))


def _wide_background(problem: Problem, meshed: np.ndarray, plain: Drivers) -> Drivers | None:
    """For a mesh too wide to model. A dense graph would lose as many links, but shows no driver."""
    result = _against_background(problem, plain)
    apparent, left = (linked_pairs(it.matrices).sum() for it in (plain, result))
    shows = apparent > MARGIN * left and (
        has_faint_links(problem) or _shows_in_part(problem, meshed)
    )
    return result if shows else None


def _broad_drivers(problem: Problem, meshed: np.ndarray, plain: Drivers) -> Drivers | None:
    """A few drivers as a model, or else a background of many, or None."""
    design, most = problem.design, _most_columns(problem.design)
    if design.width > most:
        problem = replace(problem, depth=min(design.order, REACH))
    members = np.flatnonzero(meshed | (len(problem.columns_of(np.arange(design.size))) <= most))
    if len(problem.columns_of(members)) > most:
        return _wide_background(problem, meshed, plain)

    together = _move_together(_bare(design))
    if together and _is_volatile(problem) and (found := _volatile_background(problem, plain)):
        return found
    part, insist = problem.among(members), together and has_faint_links(problem)
    if insist and design.width <= most and (found := _evident_background(problem, plain)):
        return found
    model = fit_drivers(part, insist=insist)
    if design.row_weights is not None and model.has_delays:
        part = (problem := problem.with_slow_weights()).among(members)
        model = fit_drivers(part, insist=insist)
    if not _explains_more(part, model):
        return None
    if together and mostly_weak(model.evidence_now, design.n_rows):
        return _against_background(problem, plain)
    oriented = plain.oriented.copy()
    oriented[np.ix_(members, members)] = search_afresh(model, part.knowledge)[0].directions()
    return replace(plain, oriented=oriented).with_model(problem, members, model)


def _explains_more(problem: Problem, model: FactorModel) -> bool:
    """Whether the drivers stand for more links than they make, and fit decisively better.

    A variable that acts on many others is a driver too, but one that was recorded.
    """
    without = problem.without_drivers()
    apparent, left = (linked_pairs(problem.by_lag(it.weights)) for it in (without, model))
    touched = model.touched.any(axis=1)
    if not 0 < touched.sum() < apparent.sum() - left.sum():
        return False
    # Drivers and edges together can mimic much. Drivers alone cannot, except a graph within one
    # step, whose residuals are then no mixtures.
    terms = np.count_nonzero(problem.matrices * apparent, axis=(1, 2))
    instant = terms[0] > MARGIN * terms[1:].sum()
    has_rival = (
        model.count > 1 or left[touched][:, touched].any() or (instant and not _are_mixed(problem))
    )
    return gain_over_edges(without, model) > (MARGIN if has_rival else 1) * DECISIVE


def _bare(design: Design) -> Design:
    return replace(design, terms=()) if design.terms else design


def _against_background(problem: Problem, plain: Drivers) -> Drivers:
    """The rows are not weighted, as that would damp the very floods that show who moves first."""
    return _beside_main_drivers(problem.unweighted(), plain)[0]


def _beside_main_drivers(problem: Problem, plain: Drivers) -> tuple[Drivers, FactorModel | None]:
    """The terms that stand out, less those that a model of the main drivers explains."""
    design = problem.design
    standing = stand_out(_bare(design), problem.knowledge)
    result = Drivers(
        standing.matrices, standing.evidence, standing.oriented, plain.terms, (), standing.inflation
    )
    if design.width <= _most_columns(design):
        linked = side_by_side(np.broadcast_to(standing.matrices.any(axis=0), plain.matrices.shape))
        shut = np.pad(~linked, ((0, 0), (0, plain.terms.shape[1]))) & ~own_terms(design)
        penalties = np.where(shut, np.inf, problem.penalties)
        penalties[:, : design.size] = np.where(standing.matrices[0], -np.inf, np.inf)
        if (model := fit_beside(problem, penalties)).count:
            result = result.with_model(problem, np.arange(design.size), model)
            # The model may move a pair's weight to another lag, so both must leave a trace.
            undone = [cancelled(_bare(design), it.matrices) for it in (standing, result)]
            undone = np.any(undone, axis=(0, 1)) & ~problem.knowledge.required
            matrices = result.matrices * ~undone
            evidence = np.where(matrices * standing.matrices, standing.evidence, result.evidence)
            return replace(result, matrices=matrices, evidence=evidence), model
    return replace(result, found=(_main_component(design),)), None


def _main_component(design: Design) -> Driver:
    """The first principal component of the innovations."""
    innovations = design.innovations()
    scaled = innovations / innovations.std(axis=0)
    course = scaled @ np.linalg.eigh(scaled.T @ scaled)[1][:, -1]
    course /= course.std()
    responses = np.zeros((design.size, 2 * REACH + 1))
    responses[:, REACH] = course @ innovations / len(course)
    return Driver.of(design, responses, course)
