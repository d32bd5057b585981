"""Structural VARs whose variables share causes that are not recorded.

The ranges that are drawn from define the simulations. They are judgements of what looks plausible.
"""

from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from lagwise.core.errors import InputError
from lagwise.core.settings import Count, Whole
from lagwise.datasets.linear import (
    BURN_IN,
    LARGEST_STABLE_ROOT,
    LinearSample,
    TestRows,
    draw_dag,
    draw_free_lags,
    draw_noise,
    propagate,
    root_of,
    signed_uniform,
)


def remember(shocks: np.ndarray, memory: np.ndarray) -> np.ndarray:
    """First-order autoregressions that keep the variance of their shocks."""
    matrices = np.array([np.zeros((len(memory), len(memory))), np.diag(memory)])
    return propagate(matrices, shocks * np.sqrt(1 - memory**2))


def _local_field(
    rng: np.random.Generator, n_steps: int, places: np.ndarray, reach: float
) -> np.ndarray:
    """Standard normal values whose correlation fades with the distance between `places`."""
    distance = np.linalg.norm(places[:, None] - places, axis=-1)
    root = np.linalg.cholesky(np.exp(-distance / reach))
    return rng.standard_normal((n_steps, len(places))) @ root.T


def _factors(
    rng: np.random.Generator, n_steps: int, lags: int, size: int, n_drivers: int, edges: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Persistent drivers that enter a sparse structural VAR at once and one step later."""
    graph = draw_dag(rng, size, edges * min(1.0, 1.5 / size))
    matrices = draw_free_lags(rng, graph, lags, edges * 0.75 / lags)
    drivers = remember(
        draw_noise(rng, n_steps + 1, n_drivers, "power"), rng.uniform(0, 0.9, n_drivers)
    )
    now = signed_uniform(rng, 0.4, 1.2, (n_drivers, size))
    later = rng.normal(0, 0.3, (n_drivers, size))
    own = draw_noise(rng, n_steps, size, "power")
    return matrices, propagate(matrices, own + drivers[1:] @ now + drivers[:-1] @ later)


def _market(
    rng: np.random.Generator, n_steps: int, lags: int, size: int, n_drivers: int, edges: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Returns: strong factors on top of lagged edges, with sectors and shared volatility."""
    matrices = np.zeros((lags + 1, size, size))
    pairs = rng.permutation(np.argwhere(~np.eye(size, dtype=bool)))[: edges * size]
    matrices[rng.integers(1, lags + 1, len(pairs)), *pairs.T] = rng.uniform(0.3, 0.9, len(pairs))
    root = max(root_of(matrices), LARGEST_STABLE_ROOT)
    matrices *= (LARGEST_STABLE_ROOT / root) ** np.arange(lags + 1)[:, None, None]

    volatility = np.exp(0.35 * remember(rng.standard_normal((n_steps, 1)), np.array([0.97])))
    drivers = remember(rng.standard_t(5, (n_steps, n_drivers)), rng.uniform(0, 0.3, n_drivers))
    loadings = rng.normal(0, 0.7, (n_drivers, size))
    loadings[:1] = rng.uniform(1.5, 2.5, size)
    sectors = _local_field(rng, n_steps, rng.random((size, 2)), 0.25) * (n_drivers > 0)
    own = (rng.standard_t(6, (n_steps, size)) + 0.7 * sectors) * rng.uniform(0.6, 1.2, size)
    return matrices, propagate(matrices, own * volatility) + (drivers * volatility) @ loadings


def _river(
    rng: np.random.Generator, n_steps: int, lags: int, size: int, n_drivers: int, edges: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Gauges on a tree: each has the flow from upstream and its own catchment's runoff."""
    places, downstream = np.zeros((size, 2)), np.zeros(size, dtype=int)
    for gauge in range(1, size):
        downstream[gauge] = gauge - 1 if rng.random() < 0.7 else rng.integers(gauge)
        places[gauge] = places[downstream[gauge]] + rng.normal([0.5, 0], 0.7)
    recession, area = rng.uniform(0.6, 0.9, size), rng.uniform(0.5, 1.5, size)
    matrices = np.zeros((lags + 1, size, size))
    matrices[1] = np.diag(recession)
    for gauge in range(size - 1, 0, -1) if edges else ():
        below = downstream[gauge]
        late = rng.uniform(0.1, 0.6) if lags > 1 else 0.0
        # Only the runoff recedes, so the inflow is taken out of the gauge's own memory.
        passage = np.convolve([1 - late, late], [1, -recession[below]])[: lags + 1]
        matrices[: len(passage), below, gauge] = passage
        area[below] = max(area[below], rng.uniform(0.8, 1.2) * area[gauge])

    fronts = remember(rng.standard_normal((n_steps, n_drivers)), np.full(n_drivers, 0.6))
    centres = places[rng.integers(size, size=n_drivers)]
    cover = np.exp(-np.linalg.norm(centres[:, None] - places, axis=-1) / 6) / np.sqrt(
        max(n_drivers, 1)
    )
    showers = _local_field(rng, n_steps, places, 2.0) * (n_drivers > 0)
    wetness = 0.7 * fronts @ cover + 0.4 * showers + 0.35 * rng.standard_normal((n_steps, size))
    shuffle = rng.permutation(size)
    flows = propagate(matrices, np.exp(wetness) * area)
    return matrices[:, shuffle[:, None], shuffle], flows[:, shuffle]


KINDS = {"factors": _factors, "market": _market, "river": _river}


def simulate_hidden_drivers(
    rng: np.random.Generator,
    *,
    n_steps: Count,
    lags: Count,
    n_variables: Annotated[int, Meta(ge=3)] = 20,
    n_drivers: Whole = 2,
    kind: Literal["factors", "market", "river"] = "factors",
    edges: bool = True,
    n_test: TestRows = 500,
) -> LinearSample:
    """Series of one of the `KINDS`; the truth holds the edges among the recorded variables only.

    "factors" has exactly `n_drivers` drivers. "market" and "river" add many weak local ones, as
    real data do, unless `n_drivers` is 0. Without `edges`, no variable influences another.
    """
    if kind not in KINDS:
        raise InputError(f"`kind` must be one of {', '.join(KINDS)}, not {kind!r}.")
    length = BURN_IN + n_steps + n_test
    matrices, values = KINDS[kind](rng, length, lags, n_variables, n_drivers, edges)
    return LinearSample(values[BURN_IN:][:n_steps], values[BURN_IN + n_steps :], matrices)
