"""The graph behind slow sensors, such as fMRI, whose signals settle well within one step.

The lags of such readings describe the sensors, and a regression on them finds links in every
direction. The graph is read from the levels instead. It is all at lag 0, and may have cycles.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft

from lagwise.core.knowledge import Knowledge
from lagwise.core.windows import window_rows
from lagwise.regression.design import Design
from lagwise.regression.feedback_likelihood import dies_away
from lagwise.regression.feedback_skew import Levels, Settled
from lagwise.regression.fit import LinearFit
from lagwise.regression.orientation import DECISIVE, below

# Set on simulations.
LEAST_MEMORY = 0.25  # the autocorrelation at lag 1, of any column
LEAST_SPEEDING = 0.07  # the share of it by which it must then fall below a geometric decay
MOST_LEAD, MOST_PAIR_LEAD = 0.3, 0.6  # the one-sided part of the correlations: all, and any one
CHANCE = 3.5  # standard errors
INPUT_SKEW, LEAST_SKEW = 1.0, 0.4  # that of the inputs: as assumed, and as must be found
MORE_SKEWED = 1.5  # the inputs, than the innovations
SPARE_KURTOSIS = 1.0
MOST_FLOOR = 0.15  # signals that are nearly white would pass for noise
CLIP = 4.0  # standard deviations; a third moment would otherwise hang on a few readings
WEAKEST = 0.015  # of an input's variance, which an edge must explain however long the table
MOST_LINKS, MOST_SHARE = 2.0, 0.15  # linked pairs: a variable, or of all. More suit a shared input
ROWS_A_VARIABLE = 5  # independent ones
MOST_MEMORY, MOST_TERMS = 50, 1000  # limits on cost: in steps; weights fitted together
DROPPED_TOGETHER = 0.05  # the share of the terms that may leave between two fits


@dataclass(frozen=True, eq=False)
class SlowSensors:
    """The graph of the signals behind the readings, in the fields of `LinearFit`.

    Attributes
    ----------
    skew
        That of the signals' inputs. Its sign decided the directions.
    """

    matrices: np.ndarray
    evidence: np.ndarray
    oriented: np.ndarray
    skew: float

    @property
    def rules_out_drivers(self) -> bool:
        """Whether most links lie on no triangle. A shared input joins all whom it reaches."""
        linked = (self.matrices[0] != 0) | (self.matrices[0].T != 0)
        return bool((linked.astype(float) @ linked)[linked].astype(bool).mean() < 1 / 2)


def _autocorrelations(values: np.ndarray, most: int) -> np.ndarray:
    """At lags 1 to `most`, as the mean of the standardised columns."""
    length = next_fast_len(len(values) + most, real=True)
    power = (np.abs(rfft(values, length, axis=0)) ** 2).mean(axis=1)
    products = irfft(power, length)
    return products[1 : most + 1] / products[0]


def _is_filtered(memory: np.ndarray, width: int) -> bool:
    """Whether the `memory`, which halves from lag 1 to lag `width`, falls ever faster.

    A sensor's response is over after a time. A variable's own memory fades at a steady rate.
    """
    if not 1 < width < len(memory):
        return False
    once, twice = memory[[width // 2, width // 2 * 2]] / memory[0]
    return bool(twice < once**2 - LEAST_SPEEDING)


def _moves_as_one(values: np.ndarray, bounds: np.ndarray, memory: np.ndarray, lag: int) -> bool:
    """Whether no column leads another by much, at a `lag` over which they half forget themselves.

    An effect that takes time, or passes through its target's own memory, makes its cause lead.
    """
    if len(rows := window_rows(bounds, lag)) < len(values) / 2:
        return False
    apart = ~np.eye(values.shape[1], dtype=bool)
    later = values[rows].T @ values[rows - lag] / len(rows)
    lead, now = (later - later.T)[apart] / 2, (values.T @ values)[apart] / len(values)
    error = np.sqrt((1 + 2 * memory @ memory) / len(rows))
    linked = np.abs(now) > CHANCE * error
    if not linked.any() or (np.abs(lead) > MOST_PAIR_LEAD * np.abs(now) + CHANCE * error).any():
        return False
    excess = (lead[linked] ** 2 - error**2 / 4).sum()
    return bool(excess < MOST_LEAD**2 * (now[linked] ** 2).sum())


def _smoothed(
    values: np.ndarray, bounds: np.ndarray, width: int, share: float
) -> tuple[Levels, np.ndarray]:
    """Means over `width` steps, and their spreads. They lose noise and the sensors' own delays."""
    window, rows = np.hanning(width + 2)[1:-1], window_rows(bounds, width - 1)
    smooth = np.sum([it * values[rows - lag] for lag, it in enumerate(window)], axis=0)
    spread = smooth.std(axis=0)
    # A slow signal leaves next to nothing in a fourth difference, and white noise 70 times itself.
    noise = np.diff(values, 4, axis=0).var(axis=0) / 70
    floor = (noise * (window @ window) / spread**2).clip(max=MOST_FLOOR)
    smooth = ((smooth - smooth.mean(axis=0)) / spread).clip(-CLIP, CLIP)
    smooth = (smooth - smooth.mean(axis=0)) / smooth.std(axis=0)
    memory = _autocorrelations(smooth, 5 * width + 5)
    second, third = (share * len(rows) / (1 + 2 * np.abs(memory**it).sum()) for it in (2, 3))
    return Levels(smooth, floor, second, third, INPUT_SKEW), spread / window.sum()


def _charges(kept: np.ndarray, penalty: float) -> np.ndarray:
    """What dropping each term would save. A pair's second direction must be decisive as well."""
    return penalty + DECISIVE * (kept & kept.T)


def _cost(point: Settled, penalty: float) -> float:
    kept = point.weights != 0
    return point.deviance + penalty * kept.sum() + DECISIVE * (kept & kept.T).sum() / 2


def _pruned(levels: Levels, terms: np.ndarray, required: np.ndarray, penalty: float) -> Settled:
    """Fit all `terms`, each pair both ways, then drop the weakest. So no order is ever assumed."""
    point = Settled(levels, np.zeros(terms.shape)).climb(terms)
    while ((kept := point.weights != 0) & ~required).any():
        doubts, weights = np.linalg.inv(point.information(kept)), point.weights.copy()
        for turn in range(int(DROPPED_TOGETHER * kept.sum()) + 1):
            left = weights != 0
            merit = weights[kept] ** 2 / doubts.diagonal().clip(1e-12)
            merit = np.where(
                (left & ~required)[kept], merit / _charges(left, penalty)[kept], np.inf
            )
            if turn and merit.min() > 1 / 2:
                break
            weakest = merit.argmin()
            shift = doubts[weakest] / doubts[weakest, weakest]
            weights[kept] -= shift * weights[kept][weakest]
            weights[~left] = weights.flat[np.flatnonzero(kept)[weakest]] = 0
            doubts -= np.outer(shift, doubts[weakest])
        trial = Settled(levels, weights).climb(weights != 0)
        if not _cost(trial, penalty) < _cost(point, penalty):
            break
        point = trial
    return point


def _evidence(point: Settled, terms: np.ndarray) -> np.ndarray:
    """`[effect, cause]`: Wald's statistic of each weight, were all `terms` free."""
    evidence = np.zeros(terms.shape)
    evidence[terms] = point.weights[terms] ** 2 / np.linalg.inv(point.information(terms)).diagonal()
    return evidence


def _typical_skew(values: np.ndarray) -> float:
    """The size of the skewness of the columns, in which the skewed ones count most."""
    values = ((values - values.mean(axis=0)) / values.std(axis=0)).clip(-CLIP, CLIP)
    sizes = np.abs((values * values * values).mean(axis=0))
    return float(sizes @ sizes / sizes.sum().clip(1e-12))


def find_slow_sensors(
    design: Design, bounds: np.ndarray, knowledge: Knowledge, fit: LinearFit
) -> SlowSensors | None:
    """None unless all columns are slow, none leads, and skew shows more in levels than in news.

    `bounds` are those of the recordings, and `knowledge` and `fit` lie on `design`.
    """
    size, required = design.size, knowledge.required[0] | knowledge.required_pairs
    allowed, covariance = knowledge.allowed[0], design.moments.covariance
    if knowledge.required[1:].any() or (required & ~allowed).any() or design.screened:
        return None
    if (
        size < 2
        or (covariance.diagonal(size)[:size] < LEAST_MEMORY * covariance.diagonal()[:size]).any()
    ):
        return None
    values = design.values[: bounds[-1]]
    memory = _autocorrelations(values, min(MOST_MEMORY, len(values) // 10 + 2))
    width = int(np.argmax(memory < memory[0] / 2)) + 1
    if not _is_filtered(memory, width):
        return None
    if not _moves_as_one(values, bounds, memory[: 3 * width], width - 1):
        return None
    # A sum of independent innovations is less skewed than they are, and never more.
    shocks = _typical_skew(design.residuals(fit.matrices, fit.intercept))
    levels, spread = _smoothed(values, bounds, width if memory[0] > 1 / 2 else 1, design.share)
    if levels.n_second < ROWS_A_VARIABLE * size:
        return None

    penalty = 2 * np.log(levels.n_second) + WEAKEST * levels.n_second
    diagonal = levels.precision.diagonal()
    partial = levels.n_second * levels.precision**2 / diagonal / diagonal[:, None]
    terms = (partial > penalty / 4) & allowed | required
    if terms.sum() > MOST_TERMS:
        return None
    upper, lower = (
        _pruned(replace(levels, skew=it), terms, required, penalty)
        for it in (INPUT_SKEW, -INPUT_SKEW)
    )
    point = lower if _cost(lower, penalty) < _cost(upper, penalty) - DECISIVE else upper
    kept, (skew, support) = point.weights != 0, point.input_skew()
    if support < DECISIVE or skew / point.levels.skew < max(LEAST_SKEW, MORE_SKEWED * shocks):
        return None
    # Heavy tails have large third moments by chance. A gamma law's kurtosis is 1.5 skew^2.
    if point.input_kurtosis() > SPARE_KURTOSIS + 1.5 * skew**2:
        return None
    most = max(MOST_LINKS * size, MOST_SHARE * size * (size - 1) / 2)
    if not 0 < (kept | kept.T).sum() / 2 <= most or not dies_away(point.weights):
        return None

    matrices, evidence = np.zeros((2, *fit.matrices.shape))
    matrices[0] = point.weights * spread[:, None] / spread
    evidence[0] = np.where(kept, _evidence(point, kept), below(penalty, partial)) * allowed
    oriented = (_evidence(point, (kept | kept.T) & allowed) > DECISIVE) | required | ~allowed.T
    return SlowSensors(matrices, evidence, oriented & kept, skew)
