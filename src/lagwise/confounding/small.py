"""Hidden causes that only two or three variables share.

Such a cause passes for several terms between them. An effect responds to the whole of its cause,
but a shared cause only to the part that was news, so the next lag takes the rest back out. And if
the shared cause has memory, each variable seems to foretell the other. Pairs with either sign are
fitted both ways. A single term is always an edge, as nothing in the data tells it from one.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.special import chdtrc

from lagwise.confounding.background import MARGIN
from lagwise.confounding.factors import SWEEPS, FactorModel
from lagwise.confounding.problem import Problem, linked_pairs
from lagwise.confounding.search import FEWEST_TOUCHED
from lagwise.confounding.spectra import REACH
from lagwise.regression.design import Design
from lagwise.regression.orientation import DECISIVE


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
    ranks = (np.argsort(np.argsort(series)) + 0.5) * 2 / series.shape[1] - 1
    return legvander(ranks, 3)[..., 1:] * np.sqrt([3, 5, 7])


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


def gain_over_edges(plain: FactorModel, model: FactorModel) -> float:
    """By how much `model` beats the `plain` graph, when the noises of both may have any spectrum.

    A filtered or noisy sensor, such as fMRI, is a hidden signal too, but one for each variable.
    So what such spectra gain alone counts against the drivers.
    """
    filtered = plain.copy().refit(coloured=True).cost
    gain = filtered - min(model.cost, model.copy().refit(coloured=True).cost)
    return gain - MARGIN * max(plain.cost - filtered, 0)


def _trial(problem: Problem, members: np.ndarray) -> tuple[float, FactorModel]:
    """What one cause of all the `members` gains, if the data shows it, and its model."""
    part = problem.among(members)
    model, plain = part.with_one_driver(), part.without_drivers()
    # Memory passes slowly from the variables to the driver. Go on while the gap can be closed.
    for _ in range(SWEEPS):
        before = model.cost
        gain = before - model.refit(delays=False).cost
        if not model.count or model.cost - MARGIN * (gain + model.edge_penalty) > plain.cost:
            return -np.inf, model
        if gain < 1:
            break
    # Loadings at several delays could mimic any edge, so here each costs as much as one.
    model.delay_penalty = model.edge_penalty
    if len(members) > 2:  # beside a cause of just two, an edge between them is not identified
        model.penalties = part.penalties
    fits_as_well = model.refit().cost < plain.cost + np.log(model.n_rows)
    if not (fits_as_well and model.count and model.touched.all()):
        return -np.inf, model
    dependence = max(_dependence(*it, part.design) for it in combinations(part.residuals.T, 2))
    gain = gain_over_edges(plain, model)
    return gain if gain + dependence > DECISIVE else -np.inf, model


def small_drivers(problem: Problem, taken: np.ndarray) -> Iterator[tuple[np.ndarray, FactorModel]]:
    """The members and the model of each. No variable has two, nor one if it is `taken` (a mask)."""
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
                members = np.array([i, j, *third])
                trials[group] = members, *_trial(problem, members)
    for members, gain, model in sorted(trials.values(), key=lambda it: -it[1]):
        if gain > -np.inf and not taken[members].any():
            taken[members] = True
            yield members, model
