"""Hidden causes that only two or three variables share.

Such a cause passes for several terms between them. An effect responds to the whole of its cause,
but a shared cause only to the part that was news, so the next lag takes the rest back out. And if
the shared cause has memory, each variable seems to foretell the other. Pairs with either sign are
fitted both ways. A single term is always an edge, as nothing in the data tells it from one.
"""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.polynomial.legendre import legvander
from scipy.special import chdtrc

from lagwise.confounding.background import MARGIN
from lagwise.confounding.factors import SWEEPS, FactorModel
from lagwise.confounding.problem import Problem, linked_pairs
from lagwise.confounding.search import FEWEST_TOUCHED, SIZEABLE, cheapest, is_decisive
from lagwise.confounding.spectra import REACH
from lagwise.regression.design import Design
from lagwise.regression.ordering import negentropy
from lagwise.regression.orientation import DECISIVE


class Trial(NamedTuple):
    """A `model` of the equations of `members`, and by how much it costs less than their edges."""

    members: np.ndarray
    model: FactorModel
    gain: float


def suspects(problem: Problem) -> np.ndarray:
    """`[i, j]`, symmetric: the pairs with a term that is cancelled or foretold a lag away."""
    near = problem.matrices[: problem.design.order + 1]
    sooner, later = near[:-1], near[1:]
    cancelled = sooner * near[1].diagonal() * later < 0
    foretold = (sooner != 0) & (np.abs(sooner) < np.abs(later))
    found = (cancelled | foretold).any(axis=0) | (near[0].T * near[1] != 0)
    found &= ~np.eye(len(found), dtype=bool)
    return found | found.T


def rank_scores(series: np.ndarray) -> np.ndarray:
    """`[series, step, degree]`: the first three orthonormal polynomials of each one's ranks."""
    count = series.shape[1]
    ranks = np.empty(series.shape, dtype=np.intp)
    np.put_along_axis(ranks, np.argsort(series), np.arange(count), axis=1)
    scores = legvander((np.arange(count) + 0.5) * 2 / count - 1, 3)[:, 1:] * np.sqrt([3, 5, 7])
    return scores.take(ranks, axis=0)


def _dependence(first: np.ndarray, second: np.ndarray, design: Design) -> float:
    """Minus twice the log p-value of independence, by Neyman's smooth test on the ranks.

    The residuals of true edges are independent. A hidden cause that is not Gaussian, or whose
    variables are not, leaves them only uncorrelated.
    """
    scores = rank_scores(np.array([first, second]))
    moments = scores[0].T @ scores[1] / len(first)
    # Sizes that go together across steps too are a change of variance.
    sizes, steps = scores[..., 1], [it for it in range(-REACH, REACH + 1) if it]
    moments[1, 1] -= np.mean([sizes[0] * np.roll(sizes[1], it) for it in steps])
    if design.row_weights is not None:  # a row's weight follows its own sizes, and so ties them
        moments[1, 1] = 0
    n_rows = design.n_rows * design.share
    return -2 * np.log(max(chdtrc(moments.size, n_rows * (moments**2).sum()), 1e-300))


def _have_own_noises(problem: Problem, members: np.ndarray) -> bool:
    """Whether the noises of `members` are far from Gaussian, and independent at every delay.

    A shared cause would show in one way or the other, so no model of one need be fitted.
    """
    noises = problem.residuals if problem.noises is None else problem.noises
    residuals = noises[: problem.design.n_rows, members].T
    if np.mean([negentropy(it) for it in residuals]) < SIZEABLE:
        return False
    for first, second in combinations(rank_scores(residuals), 2):
        shifted = sliding_window_view(second, len(second) - 2 * REACH, axis=0)
        # A mere correlation, the first of these, is left by any faint term that the graph lacks.
        moments = np.array([(it @ first[REACH:-REACH]).ravel()[1:] for it in shifted])
        if is_decisive((moments**2).sum(axis=1).max() / len(first), moments.shape[1]):
            return False
    return True


def _with_memory_in_noises(plain: FactorModel) -> FactorModel:
    """`plain`, but begun with no lagged term.

    Noises with memory give each lag-0 edge a lagged twin, and no single step removes them all.
    """
    lagged = slice(plain.size, plain.size * (plain.spectra.design.lags + 1))
    bare = plain.penalties.copy()
    bare[:, lagged][bare[:, lagged] > 0] = np.inf
    return plain.copy().refit(bare, coloured=True).refit(coloured=True)


def gain_over_edges(plain: FactorModel, model: FactorModel) -> float:
    """By how much `model` beats the `plain` graph, when the noises of both may have any spectrum.

    A filtered or noisy sensor, such as fMRI, is a hidden signal too, but one for each variable.
    So where such spectra gain decisively alone, that counts against the drivers.
    """
    filtered = plain.copy().refit(coloured=True).cost
    rival = min(filtered, _with_memory_in_noises(plain).cost)
    gain = rival - min(model.cost, model.copy().refit(coloured=True).cost)
    return gain - MARGIN * (plain.cost - filtered) * (plain.cost - filtered > DECISIVE)


def _settled(model: FactorModel, plain: FactorModel, *, delays: bool = False) -> FactorModel:
    """Memory passes slowly from the variables to the driver. Go on while the gap can be closed."""
    for _ in range(SWEEPS):
        before = model.cost
        gain = before - model.refit(delays=delays).cost
        if gain < 1 or model.cost - MARGIN * (gain + model.edge_penalty) > plain.cost:
            break
    return model


def _beside_edges(part: Problem, start: FactorModel, plain: FactorModel) -> Iterator[FactorModel]:
    """`start`, and its driver beside each further edge of the graph in turn."""
    yield start
    for effect, cause in np.argwhere(linked_pairs(part.matrices)):
        model, terms = start.copy(), (effect, slice(cause, part.n_lagged, start.size))
        if np.isinf(start.penalties[terms]).all():
            model.penalties[terms] = part.penalties[terms]
            yield _settled(model, plain)


def _shared_cause(part: Problem, plain: FactorModel) -> FactorModel:
    """The best model with one driver of all the variables, which may also act on one another."""
    model, linked = part.with_one_driver(), linked_pairs(part.matrices)
    tangled = linked.sum() > 1 and np.count_nonzero(part.matrices * linked) > model.size
    if model.count and tangled:
        starts = (_settled(it, plain) for it in (part.with_slow_driver(model), model))
        model = cheapest(it for start in starts for it in _beside_edges(part, start, plain))
        if model.size > 2 and part.n_pairs(model.weights):
            model = cheapest(_beside_edges(part, model, plain))
    elif _settled(model, plain).cost - MARGIN * model.edge_penalty > plain.cost:
        return model
    # Loadings at several delays could mimic any edge, so here each costs as much as one.
    model.delay_penalty = model.edge_penalty
    if model.size > 2:
        model.penalties = part.penalties
    return _settled(model, plain, delays=True)


def _trial(problem: Problem, members: np.ndarray) -> Trial | None:
    """Of one cause of all the `members`, if the data shows it."""
    if _have_own_noises(problem, members):
        return None
    part = problem.among(members)
    model = _shared_cause(part, plain := part.without_drivers())
    gain = plain.cost - model.cost
    withholds = part.n_pairs(model.weights) < part.n_pairs(part.weights)
    if not (gain > -np.log(model.n_rows) and withholds and model.count and model.touched.all()):
        return None
    dependence = max(_dependence(*it, part.design) for it in combinations(part.residuals.T, 2))
    shows = gain_over_edges(plain, model) + dependence > DECISIVE
    return Trial(members, model, gain) if shows else None


def small_drivers(problem: Problem, taken: np.ndarray) -> Iterator[Trial]:
    """The best first. No variable has two, nor one if it is `taken` (a mask)."""
    linked, taken, trials = linked_pairs(problem.matrices), taken.copy(), {}
    linked |= linked.T
    shut = problem.knowledge.required.any(axis=0) | taken
    # Where nothing has memory, a cause of three is a triangle within one step.
    now = (problem.matrices[0] != 0) & (problem.matrices[1].diagonal() == 0)
    now = (now | now.T).astype(np.float32)
    likely = suspects(problem) | (now * (now @ now) > 0)
    for i, j in np.argwhere(np.triu(likely & ~shut & ~shut.T)).tolist():
        thirds = np.argwhere(linked[i] & linked[j] & ~taken).tolist()
        # Deep in a dense graph, terms have too many other ways to arise.
        for third in [[], *thirds] if len(thirds) < FEWEST_TOUCHED else []:
            if (group := frozenset([i, j, *third])) not in trials:
                trials[group] = _trial(problem, np.array([i, j, *third]))
    for trial in sorted(filter(None, trials.values()), key=lambda it: -it.gain):
        if not taken[trial.members].any():
            taken[trial.members] = True
            yield trial
