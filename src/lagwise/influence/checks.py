"""Whether the data meets an influence network's assumptions."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from lagwise.confounding.summary import ALLOWED_FOR
from lagwise.core.errors import InputError, quoted
from lagwise.core.series import Series
from lagwise.core.verdicts import (
    FALSE_ALARMS,
    N_STRETCHES,
    NO_DRIVER,
    Check,
    judge,
    stretch_of_rows,
)
from lagwise.influence.holdout import compare_held_out
from lagwise.influence.settings import MOST_STATES

if TYPE_CHECKING:
    from lagwise.influence.estimator import InfluenceNetwork

MOST_CELLS_TO_REFIT = 200_000  # a limit on cost
# Judgements of what is worth a warning.
FEWEST_STEPS = 1_500
LEAST_DRIFT = 0.25  # in a state's share of the steps
MOST_JOINED = 0.7  # of the pairs of processes
BATCHES_A_STRETCH, SHORTEST_BATCH = 8, 5  # the latter in steps
N_BINS = 3  # for the drift of a continuous column


def check_network(model: "InfluenceNetwork", series: Series) -> list[Check]:
    modelled = series.select(model.modelled)
    checks = [_steady_states(modelled, model), _enough_data(modelled), _common_driver(model)]
    return [*checks, _helps_to_predict(model, series)]


def _steady_states(series: Series, model: "InfluenceNetwork") -> Check:
    """Compares the share of each state between stretches, against its spread within them."""
    n_batches = BATCHES_A_STRETCH * N_STRETCHES
    if series.n_steps < SHORTEST_BATCH * n_batches:
        return Check("Stationarity", "not checked", "The record is too short to compare its parts.")
    batches = np.arange(series.n_steps) * n_batches // series.n_steps
    drifting, followed = [], {name for name, _, _ in model.allowances_}
    for name, values in zip(series.variables, series.values.T, strict=True):
        if name in followed:
            continue
        column = pd.Series(values).dropna()
        if name not in series.categories and column.nunique() > MOST_STATES:
            column = pd.qcut(column, N_BINS, labels=False, duplicates="drop")
        shares = pd.get_dummies(column).groupby(batches[column.index]).mean()
        # Batches are long enough to be nearly independent, which single steps are not.
        groups = shares.groupby(stretch_of_rows(n_batches)[shares.index])
        means = groups.mean()
        between = (groups.count() * (means - shares.mean()) ** 2).sum()
        chance = chdtrc(N_STRETCHES - 1, between / groups.var().mean().clip(lower=1e-12))
        large = means.max() - means.min() > LEAST_DRIFT
        if (large & (chance < FALSE_ALARMS / len(series.variables))).any():
            drifting.append(name)
    return judge(
        "Stationarity",
        [f"The states of {quoted(drifting, 6)} are more common in some periods than in others."]
        * bool(drifting),
        "A shared season or trend can pass for influence. Try seasonal adjustment or differences.",
        f"Each column's states are about as common in {N_STRETCHES} stretches of the record"
        + ", or follow the baseline that the model allows for" * bool(followed)
        + ".",
    )


def _enough_data(series: Series) -> Check:
    n_seen = int(np.median(np.count_nonzero(~np.isnan(series.values), axis=0)))
    finding = f"A typical column was seen at {n_seen:,} steps."
    return judge(
        "Enough data",
        [finding] * (n_seen < FEWEST_STEPS),
        f"Below about {FEWEST_STEPS:,}, weak influences are likely to be missed.",
        finding,
    )


def _common_driver(model: "InfluenceNetwork") -> Check:
    """A driver of all processes joins nearly every pair of them."""
    if model.hidden_drivers_ is not None:
        return ALLOWED_FOR
    assumption, size = NO_DRIVER, len(model.scores_)
    if size < 3:
        finding = "With two processes, a driver of both cannot be told from an influence."
        return Check(assumption, "not checked", finding)
    ends = zip(model.edges_["cause"], model.edges_["effect"], strict=True)
    n_joined, n_pairs = len({frozenset(pair) for pair in ends}), size * (size - 1) // 2
    finding = f"{n_joined:,} of the {n_pairs:,} pairs of processes are joined."
    return judge(
        assumption,
        [finding] * (n_joined > MOST_JOINED * n_pairs),
        "A driver of them all, such as the weather or the time of day, would look like this.",
        f"{finding} A driver of just a few processes can still pass for an influence.",
    )


def _helps_to_predict(model: "InfluenceNetwork", series: Series) -> Check:
    assumption = "The influences carry over to new data"
    if model.edges_.empty:
        return Check(assumption, "not needed", "No influence was found.")
    if series.values.size > MOST_CELLS_TO_REFIT:
        finding = "This takes two more fits; lagwise.influence.holdout.compare_held_out runs them."
        return Check(assumption, "not checked", finding)
    try:
        held_out = compare_held_out(model, series)
    except InputError as error:
        return Check(assumption, "not checked", str(error))
    others = "processes with no edge" if model.hidden_drivers_ else "independent processes"
    finding = (
        f"Fitted without the last {held_out.n_slices:,} steps, the network gives them a "
        f"log-likelihood of {held_out.coupled:.2f} a step, against {held_out.independent:.2f} for "
        f"{others}."
    )
    advice = "The influences may be chance, or may have changed over the record."
    return judge(assumption, [finding] * (held_out.gain <= 0), advice, finding)
