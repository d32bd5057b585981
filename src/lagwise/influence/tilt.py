"""A baseline as part of the network: in each row, it tilts the law of every chain.

The log of a tilt is linear in the baseline's terms, and adds to the chain's log transition row.
"""

from collections.abc import Collection, Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from lagwise.adjust.terms import Curve, Levels, Term
from lagwise.adjust.timeline import Timeline

# Judgements.
TILT_VARIANCE = 1.0  # the prior variance of a term's part in a log tilt
LEAST_CURVATURE = 0.2  # a row; keeps a step from overshooting where a chain is mostly certain
MOMENTUM = 0.65
STEEPEST = 10.0  # a cap on a log tilt, which a trend would pass in the end


def design_of(term: Term, timeline: Timeline) -> sparse.csr_array:
    """Rows x the term's weights."""
    if isinstance(term, Curve):
        return sparse.csr_array(term.basis(timeline).T)
    assert isinstance(term, Levels)
    return sparse.eye_array(term.size + 1, format="csr")[term.codes(timeline)]


def factors_of(logs: np.ndarray) -> np.ndarray:
    return np.exp(logs.clip(-STEEPEST, STEEPEST)).astype(np.float32, order="C")


class Regressors:
    """The `terms` on the rows of `timeline`, after a constant."""

    def __init__(self, terms: Sequence[Term], timeline: Timeline) -> None:
        n_rows, parts = len(timeline.steps), [design_of(term, timeline) for term in terms]
        self.design = sparse.hstack([np.ones((n_rows, 1)), *parts], format="csr")
        self.cuts = np.cumsum([1, *(part.shape[1] for part in parts)])[:-1]
        # A curve's prior is on its course, so the scale of its basis does not matter.
        priors = (
            np.atleast_2d(np.cov(part.T.toarray()))
            if isinstance(term, Curve)
            else sparse.eye_array(part.shape[1])
            for term, part in zip(terms, parts, strict=True)
        )
        self.precision = sparse.block_diag([sparse.eye_array(1), *priors], "csr") / TILT_VARIANCE
        gram = self.design.T @ self.design
        gram += sparse.diags_array(1e-10 * gram.diagonal() + 1e-10)
        self._plain, self.damped = (
            splu(it.tocsc()) for it in (gram, gram + self.precision / LEAST_CURVATURE)
        )

    def explained(self, values: np.ndarray) -> np.ndarray:
        """The least-squares fit to each row of `values`, less its mean."""
        fitted = (self.design @ self._plain.solve(self.design.T @ values.T.astype(float))).T
        return (fitted - fitted.mean(axis=1, keepdims=True)).astype(values.dtype)


class Tilt:
    """Weights that climb the posterior beside the network's own.

    Attributes
    ----------
    weights
        regressors x (chain, state).
    factors
        (chain, state) x rows, changed in place, as the sampler reads them.
    known
        The part of the log tilt that is not being fitted.
    moving
        Which (chain, state) it tilts: all but those of the hidden `drivers`.
    """

    def __init__(
        self,
        regressors: Regressors,
        sizes: np.ndarray,
        known: np.ndarray | float = 0.0,
        drivers: Collection[int] = (),
    ) -> None:
        self.moving = np.repeat([chain not in drivers for chain in range(len(sizes))], sizes)
        self.regressors, self.sizes, self.known = regressors, sizes, known
        self.factors = np.ones((sizes.sum(), regressors.design.shape[0]), np.float32)
        self.settle(np.zeros((regressors.design.shape[1], sizes.sum())))

    def _move_to(self, weights: np.ndarray) -> None:
        self.weights = weights
        self.factors[...] = factors_of(self.known + (self.regressors.design @ weights).T)

    def settle(self, weights: np.ndarray) -> None:
        self.velocity = np.zeros_like(weights)
        self._move_to(weights)

    def step(self, beliefs: np.ndarray, forecasts: np.ndarray) -> None:
        """A Newton step, in which all rows of a chain have its mean curvature."""
        regressors, sizes = self.regressors, self.sizes
        gradient = regressors.design.T @ (beliefs - forecasts).T.astype(float)
        step = regressors.damped.solve(gradient - regressors.precision @ self.weights)
        spread = np.add.reduceat((forecasts * (1 - forecasts)).mean(axis=1), sizes.cumsum() - sizes)
        step /= np.repeat(np.maximum(spread / (sizes - 1), LEAST_CURVATURE), sizes)
        self.velocity = MOMENTUM * self.velocity + step * self.moving
        self._move_to(self.weights + self.velocity)
