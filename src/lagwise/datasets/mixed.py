"""Tables that mix numbers, switches, counts, amounts that are often zero, text and angles.

The ranges that are drawn from define the simulations. They are judgements of what looks plausible.
Each kind of column acts on others through a signal with a standard deviation of about 1.
"""

from math import atan2, cos, degrees, exp, radians, sqrt, tanh
from typing import Annotated

import numpy as np
from msgspec import Meta

from lagwise.core.settings import Count, Whole
from lagwise.datasets.linear import BURN_IN, draw_noise, signed_uniform
from lagwise.datasets.mechanisms import (
    Column,
    GraphSample,
    Rng,
    Term,
    draw_links,
    own_memory,
    simulate_terms,
)

LABELS = ("amber", "blue", "green", "red")


def _number(rng: Rng) -> Column:
    """Its signal levels off far out, so that no loop of numbers explodes."""
    return Column(signal=lambda value: 6 * tanh(value / 6))


def _switch(rng: Rng) -> Column:
    """Logistic."""
    bias = rng.uniform(-1, 0.5)
    return Column(
        lambda drive, _: float(bias + 1.7 * drive + rng.logistic() > 0), lambda on: 2 * on - 1
    )


def _count(rng: Rng) -> Column:
    """Poisson, with a log rate that levels off."""
    usual = rng.uniform(0.5, 3)
    return Column(
        lambda drive, _: rng.poisson(usual * exp(2 * tanh(0.3 * drive))),
        lambda count: 2 * (sqrt(count + 0.375) - sqrt(usual + 0.25)),
    )


def _amount(rng: Rng) -> Column:
    """Like rain: zero below a level, and skewed above it."""
    level = rng.uniform(0.2, 0.9)
    return Column(
        lambda drive, noise: max(drive + noise - level, 0.0) ** 2,
        lambda amount: 3 * tanh(sqrt(amount) * 0.7) - 0.6,
    )


def _category(rng: Rng) -> Column:
    """Multinomial logit. The order of the labels says nothing of their effects."""
    labels = LABELS[: rng.integers(3, len(LABELS) + 1)]
    effects = rng.permutation(np.linspace(-1.3, 1.3, len(labels)))
    return Column(
        lambda drive, _: np.argmax(effects * drive + rng.gumbel(size=len(labels))).item(),
        lambda code: effects[int(code)],
        labels,
    )


def _angle(rng: Rng) -> Column:
    """Like a wind's direction in degrees: its causes push along one axis, and it acts along it."""
    axis = rng.uniform(0, 360)
    return Column(
        lambda drive, noise: (axis + degrees(atan2(rng.normal(), drive + noise))) % 360,
        lambda angle: sqrt(2) * cos(radians(angle - axis)),
    )


# The columns take these kinds in turn.
KINDS = (_number, _switch, _count, _amount, _category, _angle, _number, _switch, _count, _number)


def simulate_mixed(
    rng: Rng,
    *,
    n_steps: Count = 1500,
    lags: Count = 2,
    n_variables: Annotated[int, Meta(ge=4)] = 10,
    n_edges: Whole | None = None,
) -> GraphSample:
    """Columns of the `KINDS`, with 1.2 edges a variable or `n_edges`, at lags 0 to `lags`."""
    size = n_variables
    n_edges = 6 * size // 5 if n_edges is None else n_edges
    columns = [KINDS[column % len(KINDS)](rng) for column in range(size)]
    terms = own_memory(rng.uniform(0.2, 0.6, size))
    links = draw_links(rng, size, rng.integers(lags + 1, size=n_edges))
    weights = signed_uniform(rng, 0.3, 0.6, (n_edges,))
    for (cause, effect, lag), weight in zip(links, weights, strict=True):
        terms.append(Term(effect, ((cause, lag),), weight))
    return simulate_terms(terms, draw_noise(rng, BURN_IN + n_steps, size, "power"), columns)
