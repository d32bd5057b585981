"""Structural VARs whose graph changes over time.

The ranges that are drawn from define the simulations. They are judgements of what looks plausible.
"""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from lagwise.core.series import Series
from lagwise.core.settings import Count
from lagwise.core.tags import stored
from lagwise.datasets.base import Truth
from lagwise.datasets.linear import BURN_IN, NoiseLaw, draw_noise, named_edges
from lagwise.datasets.mechanisms import Rng, Term, draw_links, one_recording, simulate_terms
from lagwise.datasets.sparse import draw_lags, draw_weights, first_stable

N_SWAPPED = 2  # edges that go at a change of regime, and edges that come
SPELL_STEPS = (100, 300)


@stored("regime_sample")
@dataclass(frozen=True, eq=False)
class RegimeSample:
    """A series and the truth behind it.

    Attributes
    ----------
    values
        steps x variables.
    regimes
        Each row's regime, numbered by first appearance.
    matrices
        `[regime, lag, effect, cause]`. A weight that drifts has its last value.
    """

    values: np.ndarray
    regimes: np.ndarray
    matrices: np.ndarray

    def observe(self, rng: Rng) -> tuple[Series, Truth]:
        series = one_recording(self.values)
        edges = named_edges(abs(self.matrices).sum(axis=0), series.variables)
        return series, Truth(edges, sample=self, regimes=self.regimes.tolist())


def _in_turn(rng: Rng, n_steps: int, n_regimes: int) -> np.ndarray:
    """Each change is within a quarter of a spell of where equal spells would put it."""
    changes = (np.arange(1, n_regimes) + rng.uniform(-0.25, 0.25, n_regimes - 1)) / n_regimes
    return np.searchsorted(changes, np.arange(n_steps) / n_steps)


def _recurring(rng: Rng, n_steps: int) -> np.ndarray:
    spells = rng.integers(*SPELL_STEPS, n_steps // SPELL_STEPS[0] + 1, endpoint=True)
    return np.repeat(np.arange(len(spells)) % 2, spells)[:n_steps]


def _swapping(rng: Rng, size: int, lags: int, n_regimes: int) -> np.ndarray:
    """One edge a variable in each regime. The others keep their weights when some are swapped."""
    links = draw_links(rng, size, draw_lags(rng, size + N_SWAPPED * (n_regimes - 1), lags))
    matrices = np.repeat(draw_weights(rng, links, size, lags)[None], n_regimes, axis=0)
    for regime, own in enumerate(matrices):
        first = N_SWAPPED * regime
        for cause, effect, lag in links[:first] + links[first + size :]:
            own[lag, effect, cause] = 0
    return matrices


def _flipping(rng: Rng, size: int, lags: int) -> np.ndarray:
    matrices = np.repeat(_swapping(rng, size, lags, 1), 2, axis=0)
    lag, effect, cause = rng.choice(np.argwhere(matrices[0] * (1 - np.eye(size))))
    matrices[1, lag, effect, cause] *= -1
    return matrices


def simulate_regimes(
    rng: Rng,
    *,
    kind: Literal["in_turn", "recurring", "flip", "drift", "steady"] = "in_turn",
    n_steps: Annotated[int, Meta(ge=10)] = 3000,
    lags: Count = 2,
    n_variables: Annotated[int, Meta(ge=5)] = 8,
    noise: NoiseLaw = "power",
) -> RegimeSample:
    """A sparse structural VAR that changes in the way that `kind` names.

    "in_turn" has three regimes, and "recurring" two that alternate every `SPELL_STEPS`; four edges
    differ from one to the next. In "flip", one weight changes its sign near the middle. In "drift"
    it does so evenly from the first row to the last, which counts as one regime, as "steady" does.
    """
    size, n_regimes = n_variables, {"in_turn": 3, "recurring": 2, "flip": 2}.get(kind, 1)
    if kind in ("flip", "drift"):
        matrices = first_stable(lambda: _flipping(rng, size, lags))
    else:
        matrices = first_stable(lambda: _swapping(rng, size, lags, n_regimes))
    regimes = _recurring(rng, n_steps) if kind == "recurring" else _in_turn(rng, n_steps, n_regimes)
    terms = []
    for lag, effect, cause in np.argwhere(matrices.any(axis=0)).tolist():
        weights = matrices[:, lag, effect, cause]
        path = (
            np.linspace(weights[0], weights[-1], n_steps) if kind == "drift" else weights[regimes]
        )
        terms.append(Term(effect, ((cause, lag),), path))
    disturbances = draw_noise(rng, BURN_IN + n_steps, size, noise)
    values = simulate_terms(terms, disturbances / disturbances.std(axis=0)).values
    return RegimeSample(values, regimes, matrices[-n_regimes:])
