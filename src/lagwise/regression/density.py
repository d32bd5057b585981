"""A noise density for each variable, from an exponential family that grows with the evidence.

The negative log density is a Gaussian's plus whichever contrasts the residuals call for: tails,
skew, and a peak or a dip at several widths. It is held on a fixed grid, so a fit costs one pass
over the residuals and then does not depend on their number.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit

from lagwise.core.tags import stored

# The numbers here, with the shapes of the contrasts, are judgements of how fine a density can be.
HALF = 128  # knots on each side of zero
KNEE = 4.0  # the grid is dense near zero, and sparse past this many mean absolute residuals
_WARPED = np.arange(1 - HALF, HALF) / HALF
GRID = KNEE * _WARPED * np.abs(_WARPED) / (1 - _WARPED**2)
WIDTHS = np.gradient(GRID)
SMOOTH_PEAKS, SHARP_PEAKS = (3.0, 1.0, 0.3), (0.1, 0.03, 0.01)  # their widths
CONTRAST_PENALTY = 5.0  # in twice the log-likelihood
RIDGE = 0.02  # on the weights of the contrasts
STRETCH, MARGIN = 1.2, 1.5  # how far past the largest residual the family is fitted
TAIL_DECAY = 3  # beyond that, the least fall of the log-density over the same distance again
MOST_NEWTON_STEPS = 60  # a limit on cost


def _contrasts() -> tuple[np.ndarray, np.ndarray]:
    """Each contrast and its slope on the grid. Slopes are linear between knots."""
    u = GRID
    slopes = np.array(
        [
            u,
            np.ones_like(u),
            u / np.sqrt(u * u + 0.1),
            u**3 / (4 + u * u / 4),
            np.sqrt(u * u + 1),
            1 / (1 + 4 * u * u),
            *(u / (u * u + width**2) for width in SMOOTH_PEAKS + SHARP_PEAKS),
        ]
    )
    values = np.zeros_like(slopes)
    values[:, 1:] = np.cumsum((slopes[:, 1:] + slopes[:, :-1]) / 2 * np.diff(u), axis=1)
    return values - values[:, [HALF - 1]], slopes


CONTRASTS, CONTRAST_SLOPES = _contrasts()


@stored("noise")
@dataclass(frozen=True, eq=False)
class Noise:
    """Independent densities. Every array has the variable first; residuals are rows x variables.

    Attributes
    ----------
    unit
        The mean absolute residual, in which the grid is measured.
    shape
        The weight of each contrast; a Gaussian has only the first.
    costs, slopes
        The negative log density on the grid, and its derivative.
    information
        The Fisher information of a row for a shift; 1 / variance for a Gaussian.
    mean, deviation
        Of the residuals that were fitted.
    """

    unit: np.ndarray
    shape: np.ndarray
    costs: np.ndarray
    slopes: np.ndarray
    information: np.ndarray
    mean: np.ndarray
    deviation: np.ndarray

    @property
    def n_parameters(self) -> int:
        return int(np.count_nonzero(self.shape))

    def evaluate(self, residuals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each variable's log-likelihood, and each residual's score -d log p / d e."""
        columns = np.ascontiguousarray(residuals.T)
        totals, scores = np.empty(len(columns)), np.empty_like(columns)
        _evaluate(columns, self.unit, self.costs, self.slopes, totals, scores)
        return totals, scores.T

    def tabulate(self, deviations: np.ndarray) -> np.ndarray:
        """`[variable, point]`: the negative log density so many `deviations` from zero."""
        points = deviations * (self.deviation / self.unit)[:, None]
        return np.array(
            [np.interp(at, GRID, it) for at, it in zip(points, self.costs, strict=True)]
        )

    def draw(self, rng: np.random.Generator, n_rows: int) -> np.ndarray:
        """rows x variables of noise, shifted to mean zero."""
        masses = np.exp(-self.costs) * WIDTHS
        masses /= masses.sum(axis=1, keepdims=True)
        edges = np.concatenate([GRID[:1], (GRID[1:] + GRID[:-1]) / 2, GRID[-1:]])
        draws = [np.interp(rng.random(n_rows), np.r_[0, mass.cumsum()], edges) for mass in masses]
        return (np.transpose(draws) - masses @ (edges[1:] + edges[:-1]) / 2) * self.unit


def fit_noise(residuals: np.ndarray, *, sharp: bool = False, weight: float = 1.0) -> Noise:
    """The densities of `residuals` (rows x variables), each row counting `weight` times.

    `sharp` admits narrow peaks and dips at zero. They pin the weights of a settled model far more
    tightly, but make the likelihood too rough for a search or a test.
    """
    columns = np.ascontiguousarray(residuals.T)
    size, n_contrasts = len(columns), len(CONTRASTS) - (0 if sharp else len(SHARP_PEAKS))
    summary, shape = np.empty((4, size)), np.zeros((size, len(CONTRASTS)))
    costs, slopes = np.empty((size, len(GRID))), np.empty((size, len(GRID)))
    _fit_all(columns, weight, n_contrasts, summary, shape, costs, slopes)
    return Noise(summary[0], shape, costs, slopes, summary[1], summary[2], summary[3])


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy", inline="always")
def _knot(u: float) -> int:
    """The grid point at or below `u`, or the nearest one that has a successor."""
    warped = HALF * np.sqrt(abs(u) / (abs(u) + KNEE))
    return max(0, min(int(HALF - 1 + np.copysign(warped, u)), 2 * HALF - 3))


@njit(cache=True, nogil=True, error_model="numpy")
def on_grid(points: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """`np.interp(points, GRID, heights)`, without its search."""
    found, slopes = np.full(len(points), np.nan), np.diff(heights) / np.diff(GRID)
    for row, point in enumerate(points):
        if not np.isnan(point):
            within = min(max(point, GRID[0]), GRID[-1])
            knot = _knot(within)
            found[row] = heights[knot] + slopes[knot] * (within - GRID[knot])
    return found


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _evaluate(
    columns: np.ndarray,
    unit: np.ndarray,
    costs: np.ndarray,
    slopes: np.ndarray,
    totals: np.ndarray,
    scores: np.ndarray,
) -> None:
    n_rows = columns.shape[1]
    knots, bends = np.empty(n_rows, np.uint8), np.empty(len(GRID))
    for i in range(len(columns)):
        column, cost, slope, score = columns[i], costs[i], slopes[i], scores[i]
        scale, total = 1 / unit[i], 0.0
        for g in range(len(GRID) - 1):
            bends[g] = (slope[g + 1] - slope[g]) / (GRID[g + 1] - GRID[g])
        for row in range(n_rows):
            knots[row] = _knot(column[row] * scale)
        for row in range(n_rows):
            knot = knots[row]
            offset = column[row] * scale - GRID[knot]
            change = bends[knot] * offset
            total += cost[knot] + (slope[knot] + change / 2) * offset
            score[row] = (slope[knot] + change) * scale
        totals[i] = n_rows * np.log(scale) - total


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _objective(
    theta: np.ndarray,
    target: np.ndarray,
    ridge: float,
    low: int,
    cost: np.ndarray,
    mass: np.ndarray,
) -> float:
    """The penalised mean cost. Fills in the normalised `cost` and `mass` from knot `low` on."""
    for g in range(len(cost)):
        cost[g] = 0.0
    value = 0.0
    for b in range(len(theta)):
        if theta[b] != 0:
            value += theta[b] * target[b] + (ridge / 2 * theta[b] ** 2 if b else 0.0)
            contrast = CONTRASTS[b, low:]
            for g in range(len(cost)):
                cost[g] += theta[b] * contrast[g]
    least, total = 0.0, 0.0
    for g in range(len(cost)):
        least = min(least, cost[g])
    for g in range(len(cost)):
        mass[g] = np.exp(least - cost[g]) * WIDTHS[low + g]
        total += mass[g]
    log_total = np.log(total) - least
    for g in range(len(cost)):
        mass[g] /= total
        cost[g] += log_total
    return value + log_total


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _dot(first: np.ndarray, second: np.ndarray) -> float:
    total = 0.0
    for g in range(len(first)):
        total += first[g] * second[g]
    return total


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _grow(
    target: np.ndarray,
    n_rows: float,
    low: int,
    theta: np.ndarray,
    cost: np.ndarray,
    mass: np.ndarray,
) -> None:
    """Newton steps on the chosen contrasts; at rest, a score test lets the next one in."""
    count, ridge = len(target), RIDGE / n_rows
    system, means = np.empty((count, count + 1)), np.empty(count)
    weighted, trial = np.empty(len(cost)), np.empty(count)
    chosen = np.zeros(count, np.bool_)
    chosen[0] = True
    value = _objective(theta, target, ridge, low, cost, mass)
    for _ in range(MOST_NEWTON_STEPS):
        for a in range(count):
            contrast = CONTRASTS[a, low:]
            means[a] = _dot(mass, contrast)
            for g in range(len(cost)):
                weighted[g] = mass[g] * (contrast[g] - means[a])
            for b in range(a + 1):
                system[a, b] = system[b, a] = _dot(weighted, CONTRASTS[b, low:])
            system[a, a] += ridge
            system[a, count] = means[a] - target[a] - (ridge * theta[a] if a else 0.0)
        gain, entering = 0.0, 0
        for turn in range(count + 1):
            pivot = turn
            if turn == count:
                if gain * n_rows > 0.5:
                    break
                best = CONTRAST_PENALTY / n_rows
                for b in range(count):
                    if not chosen[b] and system[b, count] ** 2 > best * system[b, b]:
                        best, entering = system[b, count] ** 2 / system[b, b], b
                if entering == 0:
                    break
                pivot, chosen[entering] = entering, True
            if chosen[pivot]:
                gain += system[pivot, count] ** 2 / system[pivot, pivot]
                for a in range(count):
                    factor = system[a, pivot] / system[pivot, pivot] if a != pivot else 0.0
                    for b in range(count + 1):
                        system[a, b] -= factor * system[pivot, b]
        length = 1.0
        while True:
            for b in range(count):
                trial[b] = theta[b] + (length * system[b, count] / system[b, b] if chosen[b] else 0)
            reached = _objective(trial, target, ridge, low, cost, mass)
            if reached <= value or length == 0:
                break
            length = length / 3 if length > 1e-6 else 0.0
        value = reached
        for b in range(count):
            theta[b] = trial[b]
        if gain * n_rows <= 0.5 or length == 0:
            return


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _fit_all(
    columns: np.ndarray,
    weight: float,
    n_contrasts: int,
    summary: np.ndarray,
    shape: np.ndarray,
    costs: np.ndarray,
    slopes: np.ndarray,
) -> None:
    n_rows, n_knots = columns.shape[1], len(GRID)
    shares, mass, target = np.empty(n_knots), np.empty(n_knots), np.empty(n_contrasts)
    knots = np.empty(n_rows, np.uint8)
    for i in range(len(columns)):
        column, cost, slope = columns[i], costs[i], slopes[i]
        unit = mean = square = reach = 0.0
        for row in range(n_rows):
            unit += abs(column[row])
            mean += column[row]
            square += column[row] ** 2
            reach = max(reach, abs(column[row]))
        unit, mean, square = unit / n_rows, mean / n_rows, square / n_rows
        for g in range(n_knots):
            shares[g] = slope[g] = 0.0
        for row in range(n_rows):
            knots[row] = _knot(column[row] / unit)
        for row in range(n_rows):
            knot = knots[row]
            upper = (column[row] / unit - GRID[knot]) / (GRID[knot + 1] - GRID[knot])
            upper = max(0.0, min(upper, 1.0))
            shares[knot] += 1 - upper
            shares[knot + 1] += upper
        for b in range(n_contrasts):
            target[b] = _dot(shares, CONTRASTS[b]) / n_rows

        # The family is fitted a little past the data, and falls off exponentially from there.
        low = _knot(-STRETCH * reach / unit - MARGIN)
        high = n_knots - low
        theta = shape[i, :n_contrasts]
        theta[0] = 0.5 / target[0]
        _grow(target, n_rows * weight, low, theta, cost[low:high], mass[low:high])
        for b in range(n_contrasts):
            for g in range(low, high):
                slope[g] += theta[b] * CONTRAST_SLOPES[b, g]
        for g in range(low - 1, -1, -1):
            slope[g] = min(slope[g + 1], -TAIL_DECAY / GRID[high - 1])
            cost[g] = cost[g + 1] - (slope[g] + slope[g + 1]) / 2 * (GRID[g + 1] - GRID[g])
        for g in range(high, n_knots):
            slope[g] = max(slope[g - 1], TAIL_DECAY / GRID[high - 1])
            cost[g] = cost[g - 1] + (slope[g] + slope[g - 1]) / 2 * (GRID[g] - GRID[g - 1])
        information = 0.0
        for g in range(n_knots):
            information += shares[g] * slope[g] ** 2
        summary[0, i], summary[1, i] = unit, information / n_rows / unit**2
        summary[2, i], summary[3, i] = mean, np.sqrt(square - mean**2)
