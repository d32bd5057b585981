"""Structural VARs with hidden drivers that reach each variable after a delay of its own.

The ranges that are drawn from define the simulations. They are judgements of what looks plausible.
"""

from dataclasses import dataclass
from itertools import combinations
from typing import Annotated

import numpy as np
from msgspec import Meta

from lagwise.core.errors import InputError
from lagwise.core.series import Series
from lagwise.core.settings import Count, Several, Whole
from lagwise.core.tags import stored
from lagwise.datasets.base import Truth
from lagwise.datasets.drivers import remember
from lagwise.datasets.linear import (
    BURN_IN,
    NoiseLaw,
    draw_noise,
    named_edges,
    propagate,
    signed_uniform,
)
from lagwise.datasets.mechanisms import Rng, draw_links, one_recording
from lagwise.datasets.sparse import draw_lags, draw_weights, first_stable


@stored("driven_sample")
@dataclass(frozen=True, eq=False)
class DrivenSample:
    """A series and the truth behind it.

    Attributes
    ----------
    values
        steps x variables.
    matrices
        `[lag, effect, cause]`, among the recorded variables.
    loadings
        `[delay, variable, driver]`.
    drivers
        steps x drivers, their course.
    """

    values: np.ndarray
    matrices: np.ndarray
    loadings: np.ndarray
    drivers: np.ndarray

    def observe(self, rng: Rng) -> tuple[Series, Truth]:
        series = one_recording(self.values)
        return series, Truth(named_edges(self.matrices, series.variables), sample=self)


def simulate_delayed_drivers(
    rng: Rng,
    *,
    n_steps: Count = 1500,
    lags: Count = 2,
    n_variables: Annotated[int, Meta(ge=4)] = 12,
    n_drivers: Whole = 1,
    reach: Several | None = None,
    longest_delay: Whole = 3,
    edges: bool = True,
    noise: NoiseLaw = "power",
) -> DrivenSample:
    """Persistent drivers that enter a VAR with one edge a variable, or without `edges` none.

    Each reaches every variable, after 0 to `longest_delay` steps. With a `reach`, each has that
    many variables to itself, and no edge joins two of them.
    """
    size, length = n_variables, BURN_IN + n_steps
    if reach is None:
        groups, apart = [list(range(size))] * n_drivers, []
    elif reach * n_drivers <= size:
        groups = rng.permutation(size)[: reach * n_drivers].reshape(n_drivers, reach).tolist()
        apart = [pair for group in groups for pair in combinations(group, 2)]
    else:
        raise InputError(
            f"{n_drivers} drivers with a `reach` of {reach} need {reach * n_drivers} variables."
        )
    links = draw_links(rng, size, draw_lags(rng, edges * size, lags), apart)
    matrices = first_stable(lambda: draw_weights(rng, links, size, lags))
    loadings = np.zeros((longest_delay + 1, size, n_drivers))
    for driver, group in enumerate(groups):
        delays = rng.integers(longest_delay + 1, size=len(group))
        loadings[delays, group, driver] = signed_uniform(rng, 0.5, 1.2, (len(group),))
    memory = rng.uniform(0, 0.9, n_drivers)

    shocks = draw_noise(rng, longest_delay + length, size + n_drivers, noise)
    own, news = np.split(shocks / shocks.std(axis=0), [size], axis=1)
    drivers = remember(news, memory) if n_drivers else news
    pushes = sum(np.roll(drivers, delay, axis=0) @ it.T for delay, it in enumerate(loadings))
    values = propagate(matrices, own + pushes)
    return DrivenSample(values[-n_steps:], matrices, loadings, drivers[-n_steps:])
