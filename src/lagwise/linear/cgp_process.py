"""A causal graph process (eq. 6), and the derivatives of its predictions."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from lagwise.linear.fit import LinearFit
from lagwise.linear.moments import side_by_side

Terms = tuple[np.ndarray, ...]  # the effects and the causes of some entries of the graph


@dataclass(frozen=True, eq=False)
class Process:
    """x(k) = A x(k) + sum over i of P_i(A, c) x(k - i) + e(k).

    Attributes:
        graph: A, as `[effect, cause]`.
        coefficients: `[i, j]` = c_ij, with zeros in row 0 and where j > i.
        offset: the intercept, less the one that would give the residuals a mean of zero.
    """

    graph: np.ndarray
    coefficients: np.ndarray
    offset: np.ndarray

    @property
    def lags(self) -> int:
        return len(self.coefficients) - 1

    @cached_property
    def powers(self) -> np.ndarray:
        """I, A, A^2, .. up to the order or the last that is not zero."""
        powers, power = [np.eye(len(self.graph))], self.graph
        while len(powers) <= self.lags and np.count_nonzero(power):
            powers.append(power)
            power = power @ self.graph
        return np.array(powers)

    @cached_property
    def matrices(self) -> np.ndarray:
        """`[lag, effect, cause]`."""
        count, size = self.powers.shape[:2]
        matrices = self.coefficients[:, :count] @ self.powers.reshape(count, -1)
        matrices[0] = self.graph.ravel()
        return matrices.reshape(-1, size, size)

    @cached_property
    def filters(self) -> np.ndarray:
        """The map from a window to its residuals."""
        filters = -side_by_side(self.matrices)
        filters[:, : len(filters)] += self.powers[0]
        return filters

    @property
    def free(self) -> Terms:
        """The (i, j) of the coefficients that have an effect."""
        return _free_coefficients(self.lags, len(self.powers))

    @cached_property
    def carriers(self) -> np.ndarray:
        """G_r as `[r, cause, window]`: a change D of A changes the prediction by sum A^r D G_r.

        G_0 gives what each variable passes along its edges, present and past together.
        """
        count, size = self.powers.shape[:2]
        depth = min(count, self.lags)
        padded = np.zeros((self.lags + 1, 2 * count))
        padded[:, :count] = self.coefficients[:, :count]
        padded[0, 1] = 1
        shifted = padded[:, 1 + np.arange(depth)[:, None] + np.arange(count)]
        blocks = shifted.reshape(-1, count) @ self.powers.reshape(count, -1)
        return blocks.reshape(-1, depth, size, size).transpose(1, 2, 0, 3).reshape(depth, size, -1)

    def with_lags(self, lags: int) -> "Process":
        coefficients, kept = np.zeros((lags + 1, lags + 1)), min(lags, self.lags) + 1
        coefficients[:kept, :kept] = self.coefficients[:kept, :kept]
        return Process(self.graph, coefficients, self.offset)

    def moved(self, terms: Terms, step: np.ndarray, shift: np.ndarray) -> "Process":
        """With `step` added to `terms` and then the free coefficients, and `shift` to the offset."""
        graph, coefficients = self.graph.copy(), np.zeros_like(self.coefficients)
        graph[terms] += step[: len(terms[0])]
        coefficients[self.free] = self.coefficients[self.free] + step[len(terms[0]) :]
        return Process(graph, coefficients, self.offset + shift)

    def gradients(self, pull: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From a gradient for the matrices side by side, those for A and the free coefficients."""
        (depth, size, width), count = self.carriers.shape, len(self.powers)
        carried = (self.carriers.reshape(-1, width) @ pull.T).reshape(depth, size, size)
        graph = (carried @ self.powers[:depth]).sum(axis=0).T
        by_lag = pull.reshape(size, -1, size).transpose(1, 0, 2).reshape(-1, size * size)
        return graph, (by_lag @ self.powers.reshape(count, -1).T)[self.free]

    def information(self, covariance: np.ndarray, weights: np.ndarray, terms: Terms) -> np.ndarray:
        """The Fisher information of `terms` and then the free coefficients.

        `covariance` is that of a window, and `weights` each equation's information for a shift.
        """
        (depth, size, width), count = self.carriers.shape, len(self.powers)
        (effects, causes), (lag, power) = terms, self.free
        n_terms, n_lags = len(effects), self.lags + 1
        wide = side_by_side(self.powers)
        reach = ((wide.T * weights) @ wide).reshape(count, size, count, size)
        carriers = self.carriers.reshape(-1, width)
        linked = carriers @ covariance
        spread = (linked @ carriers.T).reshape(depth, size, depth, size)
        result = np.zeros((n_terms + len(lag),) * 2)

        rows, columns = reach[:depth, effects, :depth], spread[:, causes]
        result[:n_terms, :n_terms] = np.einsum(
            "rasb,rasb->ab", rows.take(effects, axis=3), columns.take(causes, axis=3)
        )
        linked = linked.reshape(depth, size, n_lags, size)[:, causes]
        mixed = (linked @ reach[:depth, effects].transpose(0, 1, 3, 2)).sum(axis=0)[:, lag, power]
        result[:n_terms, n_terms:], result[n_terms:, :n_terms] = mixed, mixed.T
        blocks = covariance.reshape(n_lags, size, n_lags, size).transpose(0, 2, 1, 3)
        paired = blocks.reshape(n_lags**2, -1) @ reach.transpose(1, 3, 0, 2).reshape(-1, count**2)
        paired = paired.reshape(n_lags, n_lags, count, count)
        result[n_terms:, n_terms:] = paired[lag[:, None], lag, power[:, None], power]
        return result


@cache
def _free_coefficients(lags: int, n_powers: int) -> Terms:
    lag, power = np.nonzero(np.tri(lags + 1, n_powers)[1:])
    return lag + 1, power


@dataclass(frozen=True, eq=False)
class ProcessFit(LinearFit):
    """A fit whose matrices are those of `process`."""

    process: Process
