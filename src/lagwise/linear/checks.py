"""Whether the data meets a linear model's assumptions, in plain words.

A check objects only to what is both beyond chance and large enough to matter, since in a long
series every assumption is slightly wrong.
"""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtri

from lagwise.data.series import Series
from lagwise.data.verdicts import FALSE_ALARMS, N_STRETCHES, Check, judge, stretch_of_rows
from lagwise.errors import quoted
from lagwise.linear.dynamics import predictive_matrices, structural_residuals

FEWEST_ROWS = 40
MOST_ROWS, MOST_CELLS = 40_000, 2_000_000
FURTHEST_LAG = 30
# The least that matters: a correlation, and a shift in standard deviations.
LEAST_CORRELATION = 0.1
LEAST_SHIFT = 0.35


def check_linear(model: Any, series: Series) -> list[Check]:
    """The checks of a fitted linear estimator against the series that it was fitted to."""
    residuals = structural_residuals(series, predictive_matrices(model), model.intercept_)
    n_seen = np.count_nonzero(~np.isnan(residuals), axis=0)
    modelled = np.array([name not in model.left_out_ for name in series.variables])
    usable = modelled & (n_seen >= FEWEST_ROWS)
    if not usable.any():
        finding = f"No variable has {FEWEST_ROWS} steps at which all of its causes were seen."
        return [Check("All assumptions", "not checked", finding)]
    names = np.array(series.variables)[usable]
    matrices = model.adjacency_matrices_[:, usable][:, :, usable]
    # Evenly spaced runs of long data are plenty for effects of a size that matters.
    stride = -(-series.n_steps // min(MOST_ROWS, MOST_CELLS // len(names)))
    rows = np.flatnonzero(np.arange(series.n_steps) // 500 % stride == 0)
    residuals = residuals[np.ix_(rows, usable)]
    scores = _normal_scores(residuals)
    recordings = np.repeat(np.arange(len(series.lengths)), series.lengths)[rows]
    # Rows of different recordings are never a lag apart on this clock.
    clock = rows + recordings * (FURTHEST_LAG + len(matrices))
    checks = [
        _stationarity(scores, clock, matrices, names),
        _non_gaussianity(residuals, names, model.edges_),
        _independence(scores, clock, names, len(matrices) - 1),
        _shared_graph(model, scores, clock, names, model.noise_scale_[usable], matrices),
        _hidden_drivers(scores, names, getattr(model, "hidden_drivers_", None) is not None),
    ]
    if len(unseen := np.array(series.variables)[modelled & ~usable]):
        finding = f"Too few steps have all the causes of {quoted(unseen)} seen."
        checks.append(Check("Variables with many gaps", "not checked", finding))
    return checks


def _normal_scores(values: np.ndarray) -> np.ndarray:
    """Ranks as normal quantiles, so that heavy tails and absurd readings set off no check."""
    frame = pd.DataFrame(values)
    return ndtri((frame.rank() / (frame.count() + 1)).to_numpy())


def _pairs_at(clock: np.ndarray, lag: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows that are `lag` steps apart: later, earlier."""
    earlier = np.searchsorted(clock, clock - lag)
    later = np.flatnonzero(clock[earlier] == clock - lag)
    return later, earlier[later]


def _correlate_at(
    scores: np.ndarray, clock: np.ndarray, lag: int, each_pair: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Correlations of normal scores and their z-values, for all pairs or for matching columns."""
    left, right = (scores[rows] for rows in _pairs_at(clock, lag))
    product = (lambda a, b: a.T @ b) if each_pair else (lambda a, b: np.einsum("ki,ki->i", a, b))
    seen = product((~np.isnan(left)).astype(float), (~np.isnan(right)).astype(float)).clip(1)
    correlations = (product(np.nan_to_num(left), np.nan_to_num(right)) / seen).clip(-1, 1)
    return correlations, correlations * np.sqrt(seen)


def _notable(correlations: np.ndarray, z_values: np.ndarray, n_tests: int) -> np.ndarray:
    """The size of each correlation that is beyond chance and matters, and 0 elsewhere."""
    beyond_chance = np.abs(z_values) > -ndtri(FALSE_ALARMS / 2 / max(n_tests, 1))
    return np.abs(correlations) * (beyond_chance & (np.abs(correlations) > LEAST_CORRELATION))


def _shifts(values: np.ndarray, stretches: np.ndarray) -> np.ndarray:
    """Which columns have a mean that differs between the stretches."""
    frame = pd.DataFrame(values)
    groups = ((frame - frame.mean()) / frame.std()).groupby(stretches)
    means = groups.mean().where(groups.count() >= FEWEST_ROWS // N_STRETCHES)
    chance = chdtrc(N_STRETCHES - 1, (groups.count() * means**2).sum().to_numpy())
    large = (means.max() - means.min()).to_numpy() > LEAST_SHIFT
    return large & (chance < FALSE_ALARMS / 3 / max(values.shape[1], 1))


def _stationarity(
    scores: np.ndarray, clock: np.ndarray, matrices: np.ndarray, names: np.ndarray
) -> Check:
    stretches = stretch_of_rows(len(scores))
    faults = []
    for what, values in (("level", scores), ("amount of noise", np.abs(scores))):
        if (moved := _shifts(values, stretches)).any():
            faults.append(f"The {what} changes over the record in {quoted(names[moved], 6)}.")
    changing = []
    for lag, matrix in enumerate(matrices):
        effects, causes = (
            part[: 3 * len(names)] for part in np.nonzero(matrix * (1 - np.eye(len(names))))
        )
        later, earlier = _pairs_at(clock, lag)
        products = scores[np.ix_(later, effects)] * scores[np.ix_(earlier, causes)]
        moved = _shifts(products, stretches[later])
        changing += [
            f"{names[c]} → {names[e]}" for c, e in zip(causes[moved], effects[moved], strict=True)
        ]
    if changing:
        faults.append(
            f"The effect changes over the record in {quoted(dict.fromkeys(changing), 4)}."
        )
    return judge(
        "Stationarity",
        faults,
        "The graph is then an average over the record. Logs, seasonal adjustment or differences "
        "often help; so does fitting shorter periods.",
        f"Levels, noise and effects are alike in {N_STRETCHES} stretches of the record.",
    )


def _non_gaussianity(residuals: np.ndarray, names: np.ndarray, edges: pd.DataFrame) -> Check:
    """Jarque and Bera's test."""
    frame = pd.DataFrame(residuals)
    statistic = frame.count() / 6 * (frame.skew() ** 2 + frame.kurt() ** 2 / 4)
    gaussian = names[chdtrc(2, statistic.to_numpy()) > 0.05]
    assumption = "Non-Gaussian noise"
    same_step = edges[edges["lag"] == 0]
    if same_step.empty:
        finding = "It serves to direct edges within one step, and there are none."
        return Check(assumption, "not needed", finding)
    # One non-Gaussian end is enough to tell the direction.
    exposed = same_step["cause"].isin(gaussian) & same_step["effect"].isin(gaussian)
    faults = []
    if exposed.any():
        faults.append(
            f"The noise of {quoted(gaussian, 6)} cannot be told from Gaussian, which leaves "
            f"{exposed.sum()} of the {len(same_step)} edges within one step with Gaussian noise "
            "at both ends."
        )
    return judge(
        assumption,
        faults,
        "Their direction rests on the lags and the rest of the graph; an edge that these do not "
        "settle is marked as not oriented.",
        f"The noise is clearly not Gaussian in {len(names) - len(gaussian)} of {len(names)} "
        "variables, and at one end or both of each edge within one step.",
    )


def _independence(scores: np.ndarray, clock: np.ndarray, names: np.ndarray, lags: int) -> Check:
    found = [
        _correlate_at(scores, clock, lag, each_pair=False) for lag in range(1, FURTHEST_LAG + 1)
    ]
    correlations, z_values = np.array(found).swapaxes(0, 1)
    memory = _notable(correlations, z_values, correlations.size)
    faults = []
    if memory.any():
        lag, column = np.unravel_index(memory.argmax(), memory.shape)
        faults.append(
            f"The noise of {quoted(names[memory.any(axis=0)], 6)} still follows its own past, "
            f"most in {str(names[column])!r} at lag {lag + 1} (correlation "
            f"{correlations[lag, column]:.2f}), while the model looks back to lag {lags}."
        )
    return judge(
        "Independent residuals",
        faults,
        "Scores may overstate the evidence. Allow more lags or, if that lag is the length of a "
        "cycle, remove the cycle by seasonal adjustment.",
        f"What the model leaves unexplained has no notable memory up to lag {FURTHEST_LAG}.",
    )


def _shared_graph(
    model: Any,
    scores: np.ndarray,
    clock: np.ndarray,
    names: np.ndarray,
    spreads: np.ndarray,
    matrices: np.ndarray,
) -> Check:
    assumption = "One graph shared by all lags"
    if not hasattr(model, "coefficients_"):
        share = _polynomial_share(matrices * spreads / spreads[:, None])
        finding = "This model gives each lag its own graph."
        if share is not None:
            finding += f" One shared graph would describe {share:.0%} of its lagged effects."
        return Check(assumption, "not needed", finding)
    faults: list[str] = []
    for lag in range(1, len(matrices)):
        found = _correlate_at(scores, clock, lag, each_pair=True)
        missed = _notable(*found, len(names) ** 2 * (len(matrices) - 1))
        if missed.any() and not faults:
            effect, cause = np.unravel_index(missed.argmax(), missed.shape)
            faults.append(
                f"The shared graph misses an effect of {str(names[cause])!r} on "
                f"{str(names[effect])!r} at lag {lag} (correlation {found[0][effect, cause]:.2f})."
            )
    return judge(
        assumption,
        faults,
        "StructuralVAR gives each lag its own graph.",
        "No lagged effect is left over that a separate graph for each lag would pick up.",
    )


def _polynomial_share(matrices: np.ndarray) -> float | None:
    """How much of the lag matrices' squared size the polynomials of lag 0 (eq. 5) can match."""
    powers, matched = [np.eye(len(matrices[0]))], 0.0
    for matrix in matrices[1:]:
        powers.append(powers[-1] @ matrices[0])
        design = np.column_stack([power.ravel() for power in powers])
        matched += np.sum((design @ np.linalg.lstsq(design, matrix.ravel())[0]) ** 2)
    total = np.sum(matrices[1:] ** 2)
    return matched / total if total else None


def _hidden_drivers(scores: np.ndarray, names: np.ndarray, allowed_for: bool) -> Check:
    """A hidden driver leaves the noise of its targets related, in sign or at least in size."""
    assumption = "No hidden common driver"
    if allowed_for:
        finding = (
            "Something that was not measured moves many variables at once. The fit allowed for it "
            "and left out the links that it explains, but weak edges may be missing and weights "
            "may carry part of its effect. Add it as a column if it can be measured."
        )
        return Check(assumption, "doubtful", finding)
    n_pairs = len(names) * (len(names) - 1) // 2
    faults = []
    for how, values in (
        ("moves together", scores),
        ("is large at the same moments", _normal_scores(np.abs(scores))),
    ):
        correlations, z_values = _correlate_at(values, np.arange(len(values)), 0, each_pair=True)
        related = np.triu(_notable(correlations, z_values, 2 * n_pairs), 1)
        if related.any():
            pair = np.unravel_index(related.argmax(), related.shape)
            faults.append(
                f"The noise {how} in {np.count_nonzero(related):,} of {n_pairs:,} pairs, most in "
                f"{str(names[pair[0]])!r} and {str(names[pair[1]])!r} (correlation "
                f"{correlations[pair]:.2f})."
            )
    return judge(
        assumption,
        faults,
        "Something that was not measured, or an effect that is not linear, may act on them. Trust "
        "edges within one step least, and add the driver as a column if it can be measured.",
        "The noise of different variables is unrelated. A driver of just two variables can still "
        "pass for an edge between them.",
    )
