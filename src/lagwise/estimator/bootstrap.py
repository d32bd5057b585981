"""What a bootstrap found: how often each edge came back, and how far it moved."""

from dataclasses import dataclass
from typing import cast

import numpy as np
import pandas as pd

from lagwise.core.edges import EDGE
from lagwise.core.errors import InputError, check_share
from lagwise.core.threads import one_thread
from lagwise.estimator.base import Estimator
from lagwise.estimator.continuous import ContinuousModel
from lagwise.inference.effects import effect_table, total_effects, without_push


@dataclass(frozen=True, eq=False)
class Bootstrap:
    """Refits of a model on resampled data, as `lagwise.bootstrap` returns them.

    Parameters
    ----------
    model : Estimator
        The fit to all of the data.
    replicates : DataFrame
        A row for each term of each refit. `listed` is false for a lag term that is not in that
        refit's `edges_`. A refit with no term, or a `failure`, has one blank row.

    Examples
    --------
    >>> import numpy as np, lagwise as lw
    >>> data = np.random.default_rng(0).laplace(size=(500, 2))
    >>> data[1:, 1] += 0.8 * data[:-1, 0]
    >>> model = lw.StructuralVAR(lags=1).fit(data)
    >>> found = lw.bootstrap(model, data, 10, n_jobs=1, progress=False)
    >>> again = Bootstrap(model, found.replicates)
    >>> again.n_replicates, len(again.failures)
    (10, 0)
    """

    model: Estimator
    replicates: pd.DataFrame

    @property
    def n_replicates(self) -> int:
        """The number of refits, with those that failed."""
        return int(self.replicates["replicate"].nunique())

    @property
    def failures(self) -> pd.DataFrame:
        """The refits that failed, and why. Probabilities and intervals are over the others."""
        return self.replicates[["replicate", "failure"]].dropna().reset_index(drop=True)

    def edges(self, level: float = 0.9) -> pd.DataFrame:
        """Every edge of the model or of a refit, most probable first.

        Parameters
        ----------
        level : float, default 0.9
            The coverage of the percentile intervals.

        Returns
        -------
        DataFrame
            `weight` is the model's, and `low` and `high` its interval, in which a refit without
            the edge counts as zero. `probability` is the share of refits with the edge, `any_lag`
            with its pair at any lag, and `reversed` with the opposite edge at its lag. In an
            influence network all three go by the pair alone.

        Examples
        --------
        >>> import numpy as np, lagwise as lw
        >>> data = np.random.default_rng(0).laplace(size=(500, 2))
        >>> data[1:, 1] += 0.8 * data[:-1, 0]
        >>> model = lw.StructuralVAR(lags=1).fit(data)
        >>> found = lw.bootstrap(model, data, 10, n_jobs=1, progress=False)
        >>> found.edges().loc[0, ["cause", "effect", "lag", "probability"]].to_dict()
        {'cause': 'x0', 'effect': 'x1', 'lag': 1, 'probability': 1.0}
        """
        check_share("level", level)
        terms = self._terms()
        terms = terms[terms["listed"]]
        if by_pair := self.model.traits.one_edge_a_pair:
            usual = terms.value_counts(EDGE).reset_index()
            delays = pd.concat([self.model.edges_[EDGE], usual[EDGE]]).drop_duplicates(EDGE[:2])
            terms = terms.drop(columns="lag").merge(delays.astype(terms.dtypes[EDGE]))
        table = self.model.edges_[[*EDGE, "weight"]].astype({"cause": "str", "effect": "str"})
        table = table.merge(terms[EDGE].drop_duplicates(), how="outer").fillna({"weight": 0.0})
        n_fits = self._n_fits()
        shares = terms.groupby(EDGE).size() / n_fits
        pairs = terms.groupby(EDGE[:2])["replicate"].nunique() / n_fits
        opposite = shares, ["effect", "cause", "lag"]
        if by_pair:
            opposite = pairs, ["effect", "cause"]
        for name, found, keys in (
            ("probability", shares, EDGE),
            ("any_lag", pairs, EDGE[:2]),
            ("reversed", *opposite),
        ):
            wanted = pd.MultiIndex.from_frame(table[keys])
            table[name] = found.reindex(wanted, fill_value=0.0).to_numpy()
        table.loc[table["cause"] == table["effect"], "reversed"] = 0.0
        weights = np.zeros((n_fits, len(table)))
        places = pd.MultiIndex.from_frame(table[EDGE]).get_indexer(
            pd.MultiIndex.from_frame(terms[EDGE])
        )
        weights[pd.factorize(terms["replicate"])[0], places] = terms["weight"]
        table["low"], table["high"] = _interval(weights, level)
        return table.sort_values("probability", ascending=False, kind="stable", ignore_index=True)

    def probabilities(self) -> pd.DataFrame:
        """The share of refits in which each pair is joined at any lag.

        Returns
        -------
        DataFrame of shape (n_nodes, n_nodes)
            Cause x effect.

        Examples
        --------
        >>> import numpy as np, lagwise as lw
        >>> data = np.random.default_rng(0).laplace(size=(500, 2))
        >>> data[1:, 1] += 0.8 * data[:-1, 0]
        >>> model = lw.StructuralVAR(lags=1).fit(data)
        >>> found = lw.bootstrap(model, data, 10, n_jobs=1, progress=False)
        >>> print(found.probabilities().loc["x0", "x1"])
        1.0
        """
        names = self.model.scores_.index
        shares = self.edges().groupby(EDGE[:2])["any_lag"].first().unstack()
        return shares.reindex(index=names, columns=names).fillna(0.0)

    @one_thread()
    def total_effects(self, horizon: int = 10, level: float = 0.9) -> pd.DataFrame:
        """A linear model's `total_effects`, with intervals.

        Parameters
        ----------
        horizon : int, default 10
            The last step after the push.
        level : float, default 0.9
            The coverage of the percentile intervals.

        Returns
        -------
        DataFrame
            Cause, effect, lag, total and cumulative, with `low` and `high` for `total`.

        Examples
        --------
        >>> import numpy as np, lagwise as lw
        >>> data = np.random.default_rng(0).laplace(size=(500, 2))
        >>> data[1:, 1] += 0.8 * data[:-1, 0]
        >>> model = lw.StructuralVAR(lags=1).fit(data)
        >>> found = lw.bootstrap(model, data, 10, n_jobs=1, progress=False)
        >>> effect = found.total_effects().iloc[0]
        >>> print(effect["low"] < 0.8 < effect["high"])
        True
        """
        if not self.model.traits.has_effects:
            raise InputError("Total effects need a linear model.")
        check_share("level", level)
        names = pd.Index(self.model.variables_)
        model = cast(ContinuousModel, self.model)
        matrices = model.adjacency_matrices_
        effects = without_push(model.impulse_responses(horizon))
        # Refits keep only mean slopes, so for curves they give the spread and not the centre.
        shift = (effects - total_effects(matrices, horizon))[effects != 0]
        draws = np.zeros((self._n_fits(), np.count_nonzero(effects)))
        for draw, (_, terms) in zip(draws, self._terms().groupby("replicate"), strict=False):
            refit = np.zeros_like(matrices)
            rows, columns = names.get_indexer(terms["effect"]), names.get_indexer(terms["cause"])
            refit[terms["lag"], rows, columns] = terms["weight"]
            draw[:] = total_effects(refit, horizon)[effects != 0] + shift
        low, high = _interval(draws, level)
        return effect_table(effects, names, low=low, high=high)

    def _terms(self) -> pd.DataFrame:
        return self.replicates.dropna(subset="cause").astype({"lag": "int64", "listed": "bool"})

    def _n_fits(self) -> int:
        if len(self.failures) == self.n_replicates:
            why = self.failures["failure"].iloc[0]
            raise InputError(f"Every bootstrap refit, each to half of the data, failed: {why}")
        return self.n_replicates - len(self.failures)


def _interval(draws: np.ndarray, level: float) -> np.ndarray:
    return np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=0)
