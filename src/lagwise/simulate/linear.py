"""Linear ground truths: causal graph processes and structural VARs with free lags."""

from dataclasses import dataclass

import numpy as np

from lagwise.errors import InputError

BURN_IN = 500
LARGEST_STABLE_ROOT = 0.95
MOST_REDRAWS = 100_000


@dataclass(frozen=True, eq=False)
class LinearSample:
    """A series and the truth behind it.

    Attributes:
        train: `n_steps` x variables, the rows that a method may fit.
        test: the rows that follow them.
        matrices: `[lag, effect, cause]`, lag 0 first.
        coefficients: `[i, j]` = c_ij where the truth is a causal graph process.
    """

    train: np.ndarray
    test: np.ndarray
    matrices: np.ndarray
    coefficients: np.ndarray | None = None


def signed_uniform(
    rng: np.random.Generator, low: float, high: float, shape: tuple[int, ...]
) -> np.ndarray:
    return rng.choice([-1.0, 1.0], shape) * rng.uniform(low, high, shape)


def draw_dag(rng: np.random.Generator, size: int, density: float | None = None) -> np.ndarray:
    """Weights `[effect, cause]`: one pure parent, or each possible edge with chance `density`."""
    chance = min(0.3, 1.5 / size) if density is None else density
    present = np.tril(rng.random((size, size)) < chance, -1)
    if density is None:
        later = np.arange(1, size)
        present[later, rng.integers(later)] = True
    weights = present * signed_uniform(rng, 0.5, 1.5, (size, size)) * (0.6 if size > 5 else 1.0)
    order = rng.permutation(size)
    return weights[np.ix_(order, order)]


def draw_noise(rng: np.random.Generator, n_steps: int, size: int, noise: str) -> np.ndarray:
    """sign(z)|z|^q with q away from 1 ("power") or q = 1 ("gaussian"), at a random deviation."""
    light, heavy = rng.uniform(0.5, 0.8, size), rng.uniform(1.2, 2.0, size)
    powers = {"power": np.where(rng.random(size) < 0.5, light, heavy), "gaussian": 1.0}[noise]
    normal = rng.standard_normal((n_steps, size))
    shaped = np.sign(normal) * np.abs(normal) ** powers
    return shaped / shaped.std(axis=0) * rng.uniform(0.5, 1.5, size)


def reduced_form(matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(I - A)^-1, and the reduced lag matrices side by side, lag 1 first (eq. 8)."""
    mixing = np.linalg.inv(np.eye(matrices.shape[1]) - matrices[0])
    return mixing, mixing @ np.hstack(list(matrices[1:]))


def largest_root(reduced: np.ndarray) -> float:
    """Spectral radius of the recursion whose lag matrices stand side by side in `reduced`."""
    size, width = reduced.shape
    companion = np.vstack([reduced, np.eye(width - size, width)])
    return float(np.abs(np.linalg.eigvals(companion)).max())


def propagate(matrices: np.ndarray, disturbances: np.ndarray) -> np.ndarray:
    """Run the structural equations from rest."""
    mixing, reduced = reduced_form(matrices)
    lags = len(matrices) - 1
    values = np.vstack([np.zeros((lags, len(mixing))), disturbances @ mixing.T])
    with np.errstate(over="ignore", invalid="ignore"):  # the law as printed may explode
        for step in range(lags, len(values)):
            values[step] += reduced @ values[step - lags : step][::-1].ravel()
    return values[lags:]


def draw_coefficients(rng: np.random.Generator, lags: int, law: str, stabilise: bool) -> np.ndarray:
    """c_ij with 2^(i+j) c_ij from the mixture law (IV-A) or the normal law (IV-B to IV-D)."""
    shape = (lags + 1, lags + 1)
    lag, power = np.indices(shape)
    decay = ((lag >= 1) & (power <= lag)) / 2.0 ** (lag + power)
    draw = {
        "mixture": lambda: signed_uniform(rng, 0.45, 1.0, shape),
        "normal": lambda: rng.normal(1.0, 0.1, shape),
    }[law]
    for _ in range(MOST_REDRAWS):
        coefficients = decay * draw()
        # A is nilpotent, so stability depends on the c_i0 alone.
        if not stabilise or largest_root(coefficients[None, 1:, 0]) < LARGEST_STABLE_ROOT:
            return coefficients
    raise InputError(f"The {law} law gave no stable process with {lags} lags. Use fewer lags.")


def simulate_cgp(
    rng: np.random.Generator,
    *,
    n_steps: int,
    lags: int,
    n_variables: int = 5,
    law: str = "mixture",
    stabilise: bool = True,
    noise: str = "power",
    density: float | None = None,
    n_test: int = 500,
) -> LinearSample:
    """A causal graph process (eq. 6). Unless stabilised, it has no redraw and no burn-in."""
    graph = draw_dag(rng, n_variables, density)
    coefficients = draw_coefficients(rng, lags, law, stabilise)
    powers = np.array([np.linalg.matrix_power(graph, power) for power in range(lags + 1)])
    matrices = np.tensordot(coefficients, powers, 1)
    matrices[0] = graph
    burn_in = BURN_IN if stabilise else 0
    disturbances = draw_noise(rng, burn_in + n_steps + n_test, n_variables, noise)
    values = propagate(matrices, disturbances)[burn_in:]
    return LinearSample(values[:n_steps], values[n_steps:], matrices, coefficients)


def draw_free_lags(
    rng: np.random.Generator, graph: np.ndarray, lags: int, lagged_parents: float
) -> np.ndarray:
    """`graph` at lag 0, each series' own memory, and sparse cross effects that allow feedback."""
    size = len(graph)
    shape = (lags, size, size)
    present = (rng.random(shape) < lagged_parents / (size - 1)) & ~np.eye(size, dtype=bool)
    lagged = present * signed_uniform(rng, 0.2, 0.5, shape)
    lagged[0] += np.diag(rng.uniform(0.2, 0.8, size))
    matrices = np.concatenate([graph[None], lagged])
    # Scaling lag i by s^i scales every root by s, which keeps the pattern that was drawn.
    shrink = min(1.0, LARGEST_STABLE_ROOT / largest_root(reduced_form(matrices)[1]))
    return matrices * shrink ** np.arange(lags + 1)[:, None, None]


def simulate_free_lags(
    rng: np.random.Generator,
    *,
    n_steps: int,
    lags: int,
    n_variables: int = 10,
    lagged_parents: float = 0.5,
    noise: str = "power",
    density: float | None = None,
    n_test: int = 500,
) -> LinearSample:
    """A structural VAR (eq. 3), with `lagged_parents` other causes a series and lag on average.

    `density=0` with `lagged_parents=0` gives independent autocorrelated series.
    """
    matrices = draw_free_lags(rng, draw_dag(rng, n_variables, density), lags, lagged_parents)
    disturbances = draw_noise(rng, BURN_IN + n_steps + n_test, n_variables, noise)
    values = propagate(matrices, disturbances)[BURN_IN:]
    return LinearSample(values[:n_steps], values[n_steps:], matrices)
