"""Hidden drivers, judged on what the curves leave.

The rule sees each equation's mean slopes as its lines, and all else that it explains as one further
term. Categories and angles have no lines, so their own equations are not judged.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from lagwise.confounding.drivers import find_drivers
from lagwise.confounding.result import Drivers
from lagwise.core.graphs import add_edge, reachable
from lagwise.core.knowledge import Knowledge
from lagwise.nonlinear.coded import Coded
from lagwise.nonlinear.finishing import Finished
from lagwise.nonlinear.fitted import Fitted
from lagwise.nonlinear.learning import CurvedFit
from lagwise.regression.design import Design

# Set on simulations: of the noise, that a curve must save to stand beside a driver. One with skewed
# noise bends the links that it makes.
CURVED_SHARE = 0.03
NOTHING = 1e-3  # standard deviations


def _bend(found: Finished, parent: int) -> float:
    """What the terms of `parent` add to a line of it, in twice the log-likelihood."""
    fit = found.fit
    straight = fit.without(parent) | {fit.screen.library.simplest(parent)}
    return Fitted(fit.screen, fit.values, fit.estimate.law, straight, fit).deviance - fit.deviance


def _straightened(design: Design, fit: CurvedFit, members: np.ndarray) -> tuple[Design, np.ndarray]:
    """The standardised design of `members`, and which of its further terms each of them has."""
    block: Any = ..., members[:, None], members
    part = replace(
        design,
        values=design.values[:, members],
        terms=(),
        shares=None if design.shares is None else design.shares[block],
        delays=None if design.delays is None else design.delays[:, members],
    )
    means = np.transpose([fit.found[it].law.mean(fit.found[it].fit.predictors) for it in members])
    centre, scale = part.values.mean(axis=0), part.values.std(axis=0)
    lines = part.values[part.rows] - part.residuals(fit.matrices[block], 0 * centre)
    rest = np.zeros(part.values.shape)
    rest[part.rows] = (means - lines - (means - lines).mean(axis=0)) / scale
    has_more = rest.std(axis=0) > NOTHING
    part = replace(part, values=(part.values - centre) / scale, terms=(rest[:, has_more],))
    return part, np.eye(len(members))[:, has_more]


def drivers_of(data: Coded, design: Design, knowledge: Knowledge, fit: CurvedFit) -> Drivers | None:
    """The edges of `fit` to `design` that drivers leave, if there are any drivers."""
    members = np.flatnonzero([it.is_ordered for it in data.columns])
    if len(members) < 2:
        return None
    block: Any = ..., members[:, None], members
    part, terms = _straightened(design, fit, members)
    units = (scale := design.values[:, members].std(axis=0))[:, None] / scale
    graph = Drivers(fit.matrices[block] / units, fit.evidence[block], fit.oriented[block], terms)
    known = Knowledge(*(it[block] for it in vars(knowledge).values()))
    if (left := find_drivers(part, known, graph, terms)) is None:
        return None

    matrices, evidence, oriented = fit.matrices.copy(), fit.evidence.copy(), fit.oriented.copy()
    matrices[block], evidence[block] = left.matrices * units, left.evidence
    oriented[block] = left.oriented
    touched = np.zeros(design.size, dtype=bool)
    touched[members] = left.touched.any(axis=1) | (left.inflation > 1)
    as_fitted = np.broadcast_to(~touched[:, None], matrices.shape).copy()
    for layer, effect, cause in np.argwhere((fit.matrices != 0) & ~as_fitted):
        bend = _bend(fit.found[effect], layer * design.size + cause)
        as_fitted[layer, effect, cause] = bend > CURVED_SHARE * design.n_rows * left.inflation
    # The fit's own edges are acyclic, and the rule's join them where they can.
    paths = reachable(as_fitted[0] & (fit.matrices[0] != 0))
    for effect, cause in np.argwhere((matrices[0] != 0) & ~as_fitted[0]):
        matrices[0, effect, cause] *= add_edge(paths, effect, cause)

    def spread(values: np.ndarray) -> np.ndarray:
        return np.bincount(members, values, design.size).astype(values.dtype)

    return replace(
        left,
        matrices=np.where(as_fitted, fit.matrices, matrices),
        evidence=np.where(as_fitted, fit.evidence, evidence),
        oriented=np.where(as_fitted[0], fit.oriented, oriented),
        found=tuple(
            replace(it, loadings=spread(it.loadings), delays=spread(it.delays)) for it in left.found
        ),
    )
