"""How large each effect is, with a band."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from lagwise.core.errors import InputError, check_count, check_share
from lagwise.core.threads import one_thread
from lagwise.estimator.base import Estimator
from lagwise.estimator.forecasting import ForecastingModel
from lagwise.inference.effects import (
    check_horizon,
    long_table,
    total_effects,
    variance_parts,
    without_push,
)
from lagwise.inference.limits import check_cells
from lagwise.inference.projections import Leftovers, project

UNEXPLAINED = "the direction of a link within one step that is no edge"
USUAL_HORIZON = 10
CELLS_A_ROW = 16  # that are held while a row of the table is worked out


@dataclass(eq=False)
class EffectModel(ForecastingModel):
    """Adds how far each variable moves each other."""

    @one_thread()
    def variance_decomposition(self, horizon: int = 10) -> pd.DataFrame:
        """Whose noise makes up the error of each variable's forecast, on the fitted scale.

        Parameters
        ----------
        horizon : int, default 10
            The last step ahead.

        Returns
        -------
        DataFrame
            The `share` of each `source` in a `variable` at each `step` from 1. Shares sum to 1.

        References
        ----------
        .. [1] H. Lütkepohl (2005). New Introduction to Multiple Time Series Analysis. Springer.

        Examples
        --------
        >>> import numpy as np, lagwise as lw
        >>> data = np.random.default_rng(0).laplace(size=(5000, 2))
        >>> data[1:, 1] += data[:-1, 0]
        >>> lw.StructuralVAR(lags=1).fit(data).variance_decomposition(2).tail(2).round(1)
           step variable source  share
        6     2       x1     x0    0.5
        7     2       x1     x1    0.5
        """
        names = self.modelled
        check_count("horizon", horizon)
        check_horizon(horizon, len(self.variables_))
        self._warn_of_delays(horizon)

        def shares(parts: np.ndarray) -> np.ndarray:
            return parts / parts.sum(axis=2, keepdims=True).clip(np.finfo(float).tiny)

        columns = {"share": shares(self._modelled(self._variances(horizon)))}
        if doubts := self.doubts():
            found = doubts.range_by_source(
                lambda it: shares(variance_parts(it.matrices, it.scale, horizon)), 1.0
            )
            columns |= found.columns(columns["share"], 0, 1)
        levels = {"step": range(1, horizon + 1), "variable": names, "source": names}
        return long_table(levels, columns)

    def _variances(self, horizon: int) -> np.ndarray:
        """`[step, variable, source]`: the variance that each noise adds to a forecast."""
        return variance_parts(self.adjacency_matrices_, self.noise_scale_, horizon)

    def _warn_of_delays(self, horizon: int) -> None:
        """A short `horizon` is a choice, but the usual one may hide an edge unawares."""
        links = self.edges_[self.edges_["cause"] != self.edges_["effect"]]
        if USUAL_HORIZON <= horizon < (longest := links["lag"].max()):
            warnings.warn(
                f"The graph has an edge at lag {longest}. To see it, raise `horizon`.", stacklevel=4
            )

    def _allowed(self, horizon: int) -> np.ndarray:
        """`[lag, effect, cause]` among the modelled columns: what the user's constraints allow."""
        return np.ones((horizon + 1, *[len(self.modelled)] * 2), dtype=bool)

    def bands(
        self, data: Any, horizon: int, level: float, time: str | None, recording: str | None
    ) -> pd.DataFrame:
        """The table of `effects`."""
        check_share("level", level)
        given, doubts = self._on_clock(data, time, recording), self.doubts()
        names, series = self.modelled, self._believed(given).series
        check_count("horizon", horizon, 0)
        self._warn_of_delays(horizon)
        check_cells("horizon", horizon, CELLS_A_ROW * len(names) ** 2)
        responses, errors = self._modelled(self._responses(horizon))
        np.fill_diagonal(errors[0], 0)
        ordered = self._modelled(self.has_total_effect)
        leftovers = Leftovers.of(self._equations_for(given).along(series), series, horizon)
        leftovers, within_step = (
            leftovers.among(self._allowed(horizon) & ordered),
            doubts.graph.matrices[0],
        )
        totals, variances, summed = project(responses, within_step, leftovers)
        variances, summed = variances + errors**2, summed + errors.cumsum(axis=0) ** 2
        unit = doubts.graph.scale[:, None] / doubts.graph.scale
        found = doubts.range_by_source(lambda it: total_effects(it.matrices, horizon), unit)
        if (links := leftovers.unexplained_links(within_step)).any():
            turned = project(responses, within_step, leftovers.without(links))[0] - totals
            found = found.widened(UNEXPLAINED, turned.clip(max=0), turned.clip(0), unit)
        totals, width = without_push(totals), ndtri((1 + level) / 2)
        half, sums, half_sum = (
            width * np.sqrt(variances),
            totals.cumsum(axis=0),
            width * np.sqrt(summed),
        )
        columns = {
            "total": totals,
            "low": totals - half,
            "high": totals + half,
            "cumulative": sums,
            "cumulative_low": sums - half_sum,
            "cumulative_high": sums + half_sum,
            "in_graph": without_push(responses),
        }
        if doubts or links.any():
            columns |= found.columns(totals)
        if any(len(it) == 2 for it in self.labels.values()):
            units = [
                f"{it}: {by[1]} for {by[0]}" if (by := self.labels.get(it)) else "" for it in names
            ]
            pairs = [[", ".join(dict.fromkeys(filter(None, (b, a)))) for b in units] for a in units]
            columns["states"] = np.broadcast_to(np.array(pairs, dtype=object), totals.shape)
        levels = {"cause": names, "effect": names, "lag": range(horizon + 1)}
        table = long_table(levels, {name: it.T for name, it in columns.items()})
        return table[np.repeat(ordered.T.ravel(), horizon + 1)].reset_index(drop=True)


@one_thread()
def effects(
    model: Estimator,
    data: Any,
    horizon: int = 10,
    level: float = 0.9,
    *,
    time: str | None = None,
    recording: str | None = None,
) -> pd.DataFrame:
    """The effect of a unit push to each variable on each other and itself, with bands.

    The graph says what to adjust for, but not which effects are zero: a weak effect that is no
    edge gets its estimate and its band as a strong one does.

    Parameters
    ----------
    model : Estimator
        A fitted model of continuous series.
    data : array or table of shape (n_steps, n_variables)
        What `model` was fitted to.
    horizon : int, default 10
        The last step after the push.
    level : float, default 0.9
        The coverage of each band, at one lag.
    time, recording : str, optional
        The columns that hold each row's time and recording.

    Returns
    -------
    DataFrame
        Cause, effect, lag, the `total` along all paths with `low` and `high`, the same for its
        `cumulative` sum, and the total `in_graph`, along the edges alone. All are on the fitted
        scale. If the model has an unoriented edge or a hidden driver, it also says what each total
        `rests_on`, and the `least` and `most` that it could then be.

    References
    ----------
    .. [1] Ò. Jordà (2005). Estimation and Inference of Impulse Responses by Local Projections.
       American Economic Review 95(1), 161-182.

    Examples
    --------
    >>> import numpy as np, lagwise as lw
    >>> data = np.random.default_rng(0).laplace(size=(500, 2))
    >>> data[1:, 1] += 0.8 * data[:-1, 0]
    >>> found = lw.effects(lw.discover(data), data).set_index(["cause", "effect", "lag"])
    >>> found.loc[("x0", "x1", 1), ["total", "low", "high"]].round(2).tolist()
    [0.75, 0.69, 0.82]
    """
    if not isinstance(model, EffectModel):
        raise InputError(f"Effects need a model of continuous series, not {type(model).__name__}.")
    return model.bands(data, horizon, level, time, recording)
