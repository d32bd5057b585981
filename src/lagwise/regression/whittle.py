"""Whittle's likelihood of a structural VAR that is read through white noise.

With A(z) = I - sum of B_i z^i, the readings have the spectrum S = A^-1 D A^-H + R, where the
diagonal D holds the variances of the disturbances and R those of the sensors (the noise floor).
The parameters are one vector: the entries of `B[lag, effect, cause]`, then D, then R.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numba import njit

from lagwise.regression.moments import Moments

FEWEST_FREQUENCIES = 16  # a judgement: more changed no graph in simulations


def _adjoint(matrices: np.ndarray) -> np.ndarray:
    return matrices.conj().swapaxes(-1, -2)


def _transfer(delays: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    """A^-1 at each frequency."""
    depth, size = matrices.shape[:2]
    summed = (delays[:, :depth] @ matrices.reshape(depth, -1)).reshape(-1, size, size)
    return np.linalg.inv(np.eye(size) - summed)


@dataclass(frozen=True, eq=False)
class Spectrum:
    """What the likelihood needs of `n_rows` rows of data.

    The spectrum of a long free VAR stands in for the periodogram. It has the same autocovariances
    up to its order, is smooth, and follows from a design with gaps, recordings or row weights.

    Attributes
    ----------
    delays
        `[frequency, lag]`: z^lag.
    density
        `[frequency, variable, variable]`.
    """

    delays: np.ndarray
    density: np.ndarray
    n_rows: int

    @classmethod
    def of(cls, moments: Moments, n_rows: int) -> "Spectrum":
        count = max(FEWEST_FREQUENCIES, 2 * moments.lags)
        angles = np.pi * (np.arange(count) + 0.5) / count
        delays = np.exp(-1j * np.outer(angles, np.arange(moments.lags + 1)))
        transfer = _transfer(delays, moments.reduced_form())
        density = transfer @ moments.innovation_covariances()[-1] @ _adjoint(transfer)
        return cls(delays, density, n_rows)

    @cached_property
    def least_cost(self) -> float:
        """That of the free VAR itself."""
        return self.n_rows * float(np.linalg.slogdet(self.density)[1].mean() + len(self.density[0]))


class Whittle:
    """The likelihood of `spectrum` at the given `parameters`.

    Attributes
    ----------
    deviance
        Twice the log-likelihood by which they fall short of the free VAR. It is infinite, and has
        no derivatives, where their spectrum is singular to rounding error.
    """

    def __init__(self, spectrum: Spectrum, parameters: np.ndarray) -> None:
        self.spectrum, self.parameters = spectrum, parameters
        self.size = size = spectrum.density.shape[1]
        self.matrices = parameters[: -2 * size].reshape(-1, size, size)
        self.variances, self.floor = parameters[-2 * size :].reshape(2, size)
        try:
            self._transfer = _transfer(spectrum.delays, self.matrices)
            self._signal = self._transfer * self.variances @ _adjoint(self._transfer)
            density = self._signal + np.diag(self.floor)
            root = np.linalg.cholesky(density).diagonal(axis1=1, axis2=2).real
            self._precision = np.linalg.inv(density)
        except np.linalg.LinAlgError:
            self.deviance = np.inf
            return
        misfit = (self._precision * spectrum.density.conj()).real.sum(axis=(1, 2))
        cost = spectrum.n_rows * (2 * np.log(root).sum(axis=1) + misfit).mean()
        self.deviance = float(cost - spectrum.least_cost)

    @cached_property
    def _vectors(self) -> np.ndarray:
        """The derivative of S by any parameter is c u v^H + its adjoint, for two of these."""
        identity = np.broadcast_to(np.eye(self.size), self._signal.shape)
        return np.concatenate([self._transfer, self._signal, identity], axis=2)

    @cached_property
    def _derivatives(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each parameter's `[frequency, parameter]` c, and the places of its u and v."""
        size, delays = self.size, self.spectrum.delays
        lag, effect, cause = np.indices(self.matrices.shape).reshape(3, -1)
        own = np.r_[:size, 2 * size : 3 * size]
        factors = np.hstack([delays[:, lag], np.full((len(delays), 2 * size), 0.5)])
        return factors, np.append(effect, own), np.append(size + cause, own)

    @cached_property
    def _whitened(self) -> np.ndarray:
        return self._precision @ self._vectors

    @cached_property
    def _gram(self) -> np.ndarray:
        return _adjoint(self._vectors) @ self._whitened

    @cached_property
    def gradient(self) -> np.ndarray:
        """Of the log-likelihood."""
        c, u, v = self._derivatives
        excess = _adjoint(self._whitened) @ self.spectrum.density @ self._whitened - self._gram
        return self.spectrum.n_rows * (c * excess[:, v, u]).real.mean(axis=0)

    def information(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Fisher's, between the parameters at two arrays of places, which broadcast."""
        c, u, v = self._derivatives
        first, second = np.broadcast_arrays(first, second)
        gram, c = (np.ascontiguousarray(np.moveaxis(it, 0, -1)) for it in (self._gram, c))
        means = _mean_traces(gram, c, u, v, first.flatten(), second.flatten())
        return self.spectrum.n_rows * means.reshape(first.shape)


@njit(cache=True, nogil=True, fastmath=True)
def _mean_traces(
    gram: np.ndarray,
    c: np.ndarray,
    u: np.ndarray,
    v: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
) -> np.ndarray:
    """Half of tr(S^-1 dS_i S^-1 dS_j) for each pair, averaged over the last axis, the frequency."""
    means = np.zeros(len(first))
    for pair in range(len(first)):
        i, j, total = first[pair], second[pair], 0.0
        for k in range(c.shape[1]):
            crossed = gram[v[i], u[j], k] * gram[v[j], u[i], k] * c[j, k]
            straight = gram[v[i], v[j], k] * gram[u[j], u[i], k] * c[j, k].conjugate()
            total += (c[i, k] * (crossed + straight)).real
        means[pair] = total / c.shape[1]
    return means
