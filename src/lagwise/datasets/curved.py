"""Series with effects that are not straight lines: sparse graphs, and the four small structures.

The ranges that are drawn from define the simulations. They are judgements of what looks plausible.
"""

from collections.abc import Callable
from math import cos, sin, tanh
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from lagwise.core.settings import Count, Whole
from lagwise.datasets.linear import BURN_IN, NoiseLaw, draw_noise, signed_uniform
from lagwise.datasets.mechanisms import (
    GraphSample,
    Rng,
    Term,
    draw_links,
    own_memory,
    simulate_terms,
)

Curve = Callable[[float], float]
LIMIT = 4.0  # of a factor in a square or a product, without which feedback would explode


def _limited(value: float) -> float:
    return LIMIT * tanh(value / LIMIT)


def _square(rng: Rng) -> Curve:
    centre = rng.uniform(-0.3, 0.3)
    return lambda value: 0.7 * (_limited(value - centre) ** 2 - 1)


def _threshold(rng: Rng) -> Curve:
    level = rng.uniform(-0.7, 0.7)
    return lambda value: 1.0 if value > level else -1.0


def _saturation(rng: Rng) -> Curve:
    steepness = rng.uniform(1, 3)
    return lambda value: 1.25 * tanh(steepness * value)


def _wave(rng: Rng) -> Curve:
    frequency, phase = rng.uniform(1.2, 2.2), rng.uniform(0, 2 * np.pi)
    return lambda value: 1.4 * sin(frequency * value + phase)


def _product(first: float, second: float) -> float:
    return _limited(first) * _limited(second)


# Each gives a curve whose standard deviation is about 1 on a standard normal cause.
SHAPES = (_square, _threshold, _saturation, _wave)


def simulate_curved(
    rng: Rng,
    *,
    n_steps: Count = 1000,
    lags: Count = 2,
    n_variables: Annotated[int, Meta(ge=3)] = 10,
    n_curves: Whole | None = None,
    n_products: Whole | None = None,
    noise: NoiseLaw = "power",
) -> GraphSample:
    """The `SHAPES` in turn at lags 0 to `lags`, and products of two lagged values.

    There are 1.2 curves and 0.2 products a variable, unless their numbers are given. Every term
    but a variable's own memory is bounded, and so the series is.
    """
    size = n_variables
    n_curves = 6 * size // 5 if n_curves is None else n_curves
    n_products = size // 5 if n_products is None else n_products
    terms, taken = own_memory(rng.uniform(0.2, 0.6, size)), []
    for weight in signed_uniform(rng, 0.3, 0.6, (n_products,)):
        effect, *causes = rng.choice(size, 3, replace=False).tolist()
        sources = tuple(zip(causes, rng.integers(1, lags + 1, 2).tolist(), strict=True))
        terms.append(Term(effect, sources, weight, _product))
        taken += [(cause, effect) for cause in causes]
    links = draw_links(rng, size, rng.integers(lags + 1, size=n_curves), taken)
    weights = signed_uniform(rng, 0.35, 0.8, (n_curves,))
    for rank, (cause, effect, lag) in enumerate(links):
        terms.append(Term(effect, ((cause, lag),), weights[rank], SHAPES[rank % len(SHAPES)](rng)))
    return simulate_terms(terms, draw_noise(rng, BURN_IN + n_steps, size, noise))


# As (cause, effect), before the columns are shuffled.
STRUCTURES = {
    "fork": ((0, 1), (0, 2)),
    "collider": ((0, 2), (1, 2)),
    "mediator": ((0, 1), (1, 2), (0, 2)),
    "diamond": ((0, 1), (0, 2), (1, 3), (2, 3)),
}
FUNCTIONS: tuple[Curve, ...] = (abs, tanh, sin, cos)


def simulate_structure(
    rng: Rng,
    *,
    kind: Literal["fork", "collider", "mediator", "diamond"] = "diamond",
    n_steps: Count = 1000,
    lags: Count = 2,
    noise: NoiseLaw = "gaussian",
) -> GraphSample:
    """One of the `STRUCTURES`. Each edge has one of the `FUNCTIONS` and a lag of 0 to `lags`."""
    pairs = np.array(STRUCTURES[kind])
    size = pairs.max() + 1
    terms = own_memory(signed_uniform(rng, 0.1, 0.8, (size,)))
    weights = signed_uniform(rng, 0.3, 1.0, (len(pairs),))
    for (cause, effect), weight in zip(rng.permutation(size)[pairs].tolist(), weights, strict=True):
        sources = ((cause, int(rng.integers(lags + 1))),)
        terms.append(Term(effect, sources, weight, FUNCTIONS[rng.integers(len(FUNCTIONS))]))
    return simulate_terms(terms, draw_noise(rng, BURN_IN + n_steps, size, noise))
