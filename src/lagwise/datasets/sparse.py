"""Sparse structural VARs on given links, for the generators of regimes and of hidden causes."""

from collections.abc import Callable

import numpy as np

from lagwise.core.errors import InputError
from lagwise.datasets.linear import LARGEST_STABLE_ROOT, root_of, signed_uniform
from lagwise.datasets.mechanisms import Link, Rng

INSTANT_SHARE = 0.25
MOST_REDRAWS = 1000  # a limit on cost


def draw_lags(rng: Rng, n_edges: int, lags: int) -> np.ndarray:
    return rng.integers(1, lags + 1, n_edges) * (rng.random(n_edges) >= INSTANT_SHARE)


def draw_weights(rng: Rng, links: list[Link], size: int, lags: int) -> np.ndarray:
    """`[lag, effect, cause]`, with each variable's own memory."""
    matrices = np.zeros((lags + 1, size, size))
    matrices[1] = np.diag(rng.uniform(0.3, 0.7, size))
    weights = signed_uniform(rng, 0.25, 0.5, (len(links),))
    for (cause, effect, lag), weight in zip(links, weights, strict=True):
        matrices[lag, effect, cause] = weight
    return matrices


def first_stable(draw: Callable[[], np.ndarray]) -> np.ndarray:
    """The first result of `draw`, as `[..., lag, effect, cause]`, of which every VAR is stable."""
    for _ in range(MOST_REDRAWS):
        matrices = draw()
        if max(map(root_of, matrices.reshape(-1, *matrices.shape[-3:]))) < LARGEST_STABLE_ROOT:
            return matrices
    raise InputError("No stable process has that many edges. Use fewer.")
