"""Comparing fitted linear models by BIC, on the same rows."""

import numpy as np

from lagwise.regression.density import CONTRAST_PENALTY, Noise, fit_noise
from lagwise.regression.design import Design
from lagwise.regression.feedback_likelihood import log_determinant
from lagwise.regression.guards.prepared import Prepared
from lagwise.regression.penalties import edge_penalty

FEW_TIES = 0.1  # rounding to a third of the changes' deviation gives about as many


def bic(log_likelihood: float, n_weights: int, noise: Noise, n_rows: int) -> float:
    penalty = n_weights * edge_penalty(n_rows, 1) + CONTRAST_PENALTY * noise.n_parameters
    return penalty - 2 * log_likelihood


class Trial:
    """A model's `matrices` on the rows of `design`, whose gaps are filled without favour to it."""

    def __init__(self, matrices: np.ndarray, data: Prepared, design: Design) -> None:
        self.design = design
        weights = matrices[:, data.kept[:, None], data.kept]
        self.matrices = np.zeros((design.lags + 1, design.size, design.size))
        self.matrices[: len(weights)] = weights * data.scale / data.scale[:, None]
        self.residuals = design.residuals(self.matrices, design.moments.intercept(self.matrices))
        self.noise = fit_noise(self.residuals, weight=design.weight)
        totals = self.noise.evaluate(self.residuals)[0] * design.weight
        # Ties have no density: a model would gain without bound by leaving them unexplained.
        variances = self.residuals.var(axis=0).clip(np.finfo(float).tiny)
        gaussian = -design.n_rows / 2 * np.log(2 * np.pi * np.e * variances)
        totals = np.where(data.tie_shares > FEW_TIES, gaussian, totals)
        jacobian = design.log_jacobian + design.n_rows * log_determinant(self.matrices[0])
        totals += jacobian / design.size - design.n_rows * np.log(data.scale)
        # A sparse column is mostly drawn, and its draws must not outvote the others' readings.
        readings = np.count_nonzero(~np.isnan(data.values), axis=0)
        self.log_likelihood = float(totals @ (readings / np.median(readings)).clip(max=1))
