"""The table's baseline, chosen again once its regimes are known.

Other weights give a variable another mean, which passes for shifts, a trend or a cycle.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
import pandas as pd

from lagwise.adjust.baseline import Baseline
from lagwise.adjust.chain import Adjusted
from lagwise.adjust.choice import choose_adjustments
from lagwise.core.errors import InputError
from lagwise.regimes.detection import Detection
from lagwise.regimes.fitting import Fitted, fit_found, fit_named
from lagwise.regimes.pooled import Pooled
from lagwise.regression.comparison import bic

MOST_LEFT = 0.5  # a judgement: of the baseline's variance, past which it is no work of the regimes
NOT_OF_A_BASELINE = {"faults", "log", "difference"}


@dataclass(frozen=True, eq=False)
class Outcome:
    """The regimes that were `fitted` to `data`, and any `names` that they were given."""

    data: Adjusted
    pooled: Pooled
    fitted: Fitted
    names: list[str] | None = None

    @property
    def cost(self) -> float:
        """BIC a row, with the weights of any baseline."""
        family, baselines = self.fitted.family, self.data.transforms
        count = family.n_parameters + sum(
            np.count_nonzero(weights)
            for it in baselines
            if isinstance(it, Baseline)
            for weights in it.weights
        )
        n_rows = sum(it.n_rows_ for it in family.models)
        total = self.fitted.log_likelihood(self.pooled.series)
        return bic(total, int(count), self.pooled.model.noise_, n_rows) / n_rows


def without_baseline(data: Adjusted) -> Adjusted | None:
    """None if it has none."""
    if not data.transforms or not isinstance(data.transforms[-1], Baseline):
        return None
    return Adjusted(data.given, data.transforms[:-1], data.stages[:-1])


def _taken_out(data: Adjusted, columns: tuple[str, ...]) -> float:
    """The share of their variance that the last transform takes from the `columns`, summed."""
    before, after = (it.select(columns).values for it in data.stages[-2:])
    return float(np.sum(np.nanvar(before - after, axis=0) / np.nanvar(before, axis=0)))


def _other(found: Outcome) -> Adjusted | None:
    """The table with the baseline that it needs beside the regimes, if that is much less."""
    data, labels = found.data, found.fitted.probabilities.argmax(axis=1)
    if not labels.any() or (before := without_baseline(data)) is None:
        return None
    part = before.series.select(columns := data.transforms[-1].columns)
    table = pd.DataFrame(part.values)
    level = (table - table.groupby(labels).transform("mean") + table.mean()).to_numpy()
    kinds = found.pooled.model.adjusts - NOT_OF_A_BASELINE
    if not (new := choose_adjustments(replace(part, values=level), columns, kinds).transforms):
        return before
    if _taken_out(after := before.then(new[0]), columns) > MOST_LEFT * _taken_out(data, columns):
        return None
    # The first baseline blurred the regimes' ends, which leaves a little of its slow part.
    return before if all(it.slow for it in cast(Baseline, new[0]).terms) else after


def _refitted(found: Outcome, data: Adjusted, count: int | None) -> Outcome:
    model, chances = found.pooled.model, found.fitted.probabilities
    readings = replace(data, stages=tuple(it.select(model.variables_) for it in data.stages))
    pooled = Pooled(type(model)(**model.get_params()).fit(readings), readings)
    if found.names is not None:
        return Outcome(
            data, pooled, fit_named(pooled, found.names, chances.argmax(axis=1)), found.names
        )
    start = Detection(chances[pooled.scores.rows], drifts=found.fitted.drifts)
    return Outcome(data, pooled, fit_found(pooled, start, count))


def readjusted(found: Outcome, count: int | None = None) -> Outcome:
    """The best of what was `found` and of its refit. `count` is any number that was asked for."""
    if (data := _other(found)) is not None:
        with suppress(InputError):  # the table may not be stationary without its baseline
            other = _refitted(found, data, count)
            if len(other.fitted.family.models) >= (count or 2) and other.cost < found.cost:
                found = other
    return found
