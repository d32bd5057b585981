"""The bootstrap: how often each edge comes back in resampled data, and how far it moves."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd

from lagwise.data.convert import as_series, select_variables
from lagwise.data.series import Series
from lagwise.errors import InputError, check_count, check_share
from lagwise.estimator import Estimator
from lagwise.linear.dynamics import LinearDynamics, effect_table, total_effects

EDGE = ["cause", "effect", "lag"]
REPLICATE_TYPES = {
    "replicate": "int64",
    "cause": "str",
    "effect": "str",
    "lag": "Int64",
    "weight": "float64",
    "listed": "boolean",
    "failure": "str",
}
FEWEST_BLOCKS = 25
# Starting worker processes costs about this long, so shorter jobs stay in this one.
WORTH_WORKERS_SECONDS = 8


@dataclass(frozen=True, eq=False)
class Bootstrap:
    """Refits of `model` on resampled data.

    Attributes:
        replicates: a row for each term of each refit. `listed` is false for a lag term that is not
            in that refit's `edges_`. A refit with no term, or a `failure`, has one blank row.
    """

    model: Estimator
    replicates: pd.DataFrame

    @property
    def n_replicates(self) -> int:
        return int(self.replicates["replicate"].nunique())

    @property
    def failures(self) -> pd.DataFrame:
        """The refits that failed, and why. Probabilities and intervals are over the others."""
        return self.replicates[["replicate", "failure"]].dropna().reset_index(drop=True)

    def edges(self, level: float = 0.9) -> pd.DataFrame:
        """Every edge of the model or of a refit, most probable first.

        `weight` is the model's, and `low` and `high` its percentile interval, in which a refit
        without the edge counts as zero. `probability` is the share of refits with the edge,
        `any_lag` with its pair at any lag, and `reversed` with the opposite edge at its lag.
        In an influence network all three go by the pair alone.
        """
        check_share("level", level)
        terms = self._terms()
        terms = terms[terms["listed"]]
        if not (linear := isinstance(self.model, LinearDynamics)):
            # An influence is one edge whichever of its delays is the strongest in a refit.
            usual = terms.value_counts(EDGE).reset_index()
            delays = pd.concat([self.model.edges_[EDGE], usual[EDGE]]).drop_duplicates(EDGE[:2])
            terms = terms.drop(columns="lag").merge(delays.astype(terms.dtypes[EDGE]))
        table = self.model.edges_[[*EDGE, "weight"]].astype({"cause": "str", "effect": "str"})
        table = table.merge(terms[EDGE].drop_duplicates(), how="outer").fillna({"weight": 0.0})
        n_fits = self._n_fits()
        shares = terms.groupby(EDGE).size() / n_fits
        pairs = terms.groupby(EDGE[:2])["replicate"].nunique() / n_fits
        opposite = shares, ["effect", "cause", "lag"]
        if not linear:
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
        """Cause x effect: the share of refits in which the pair is joined at any lag."""
        names = self.model.scores_.index
        shares = self.edges().groupby(EDGE[:2])["any_lag"].first().unstack()
        return shares.reindex(index=names, columns=names).fillna(0.0)

    def total_effects(self, horizon: int = 10, level: float = 0.9) -> pd.DataFrame:
        """A linear model's `total_effects`, with `low` and `high` for `total`."""
        if not isinstance(self.model, LinearDynamics):
            raise InputError("Total effects need a linear model.")
        check_count("horizon", horizon, 0)
        check_share("level", level)
        names, matrices = pd.Index(self.model.variables_), self.model.adjacency_matrices_
        effects = total_effects(matrices, horizon)
        draws = np.zeros((self._n_fits(), np.count_nonzero(effects)))
        for draw, (_, terms) in zip(draws, self._terms().groupby("replicate"), strict=False):
            refit = np.zeros_like(matrices)
            rows, columns = names.get_indexer(terms["effect"]), names.get_indexer(terms["cause"])
            refit[terms["lag"], rows, columns] = terms["weight"]
            draw[:] = total_effects(refit, horizon)[effects != 0]
        low, high = _interval(draws, level)
        return effect_table(effects, names, low=low, high=high)

    def _terms(self) -> pd.DataFrame:
        return self.replicates.dropna(subset="cause").astype({"lag": "int64", "listed": "bool"})

    def _n_fits(self) -> int:
        if len(self.failures) == self.n_replicates:
            why = self.failures["failure"].iloc[0]
            raise InputError(f"Every bootstrap refit, each to half of the data, failed: {why}")
        return self.n_replicates - len(self.failures)


def bootstrap(
    model: Estimator,
    data: Any,
    n_replicates: int = 200,
    *,
    time: str | None = None,
    recording: str | None = None,
    n_jobs: int = -1,
    random_state: int = 0,
    progress: bool = True,
) -> Bootstrap:
    """Refit `model`, with its order and settings, on random halves of the data it was fitted to.

    The numbers do not depend on `n_jobs`, the most processes to use (-1: one for each core).
    """
    check_count("The number of `bootstrap` replicates", n_replicates)
    series = as_series(data, time=time, recording=recording)
    table = run_replicates(
        model, series, range(n_replicates), seed=random_state, n_jobs=n_jobs, progress=progress
    )
    return Bootstrap(model, table)


def run_replicates(
    model: Estimator,
    series: Series,
    numbers: Iterable[int],
    *,
    seed: int = 0,
    n_jobs: int = 1,
    progress: bool = False,
) -> pd.DataFrame:
    """The rows of these replicates. Each has its own random stream, so shards can be joined."""
    from tqdm.auto import tqdm

    if not hasattr(model, "edges_"):
        raise InputError("The bootstrap needs a fitted model. Call fit first.")
    check_count("The seed", seed, 0)
    if n_jobs != -1:
        check_count("The number of jobs, unless -1,", n_jobs)
    numbers = list(numbers)
    series = without_outliers(select_variables(series, model.variables_), model)
    tables = _run(model, series, numbers, seed, n_jobs)
    shown = tqdm(tables, "Bootstrap", len(numbers), disable=not progress, unit="fit")
    joined = pd.concat(shown, ignore_index=True)
    return joined.reindex(columns=list(REPLICATE_TYPES)).astype(REPLICATE_TYPES)


def without_outliers(series: Series, model: Estimator) -> Series:
    """`series` with gaps where `model` set a reading aside, so that refits agree on them."""
    outliers = getattr(model, "outliers_", None)
    if outliers is None or outliers.empty:
        return series
    values = series.values.copy()
    for row, name, value in outliers[["row", "variable", "value"]].itertuples(index=False):
        column = series.variables.index(name)
        if row >= series.n_steps or not np.isclose(values[row, column], value):
            raise InputError("This is not the data that the model was fitted to.")
        values[row, column] = np.nan
    return replace(series, values=values)


def resample(series: Series, lead_in: int, memory: int, rng: np.random.Generator) -> Series:
    """A random half of the recordings where there are many, or else of the blocks of steps.

    An estimate from a half varies around the whole's as much as the whole's does around the truth.
    Drawing with replacement would do so too, but a search takes repeated rows for evidence.

    A block starts `lead_in` steps early, so that no row loses its lags, and spans `memory` steps
    if that leaves enough blocks. Each run of blocks is a recording of its own.
    """
    starts, stops = series.bounds[:-1], series.bounds[1:]
    if len(starts) < FEWEST_BLOCKS:
        length = max(round(2 * series.n_steps ** (1 / 3)), memory)
        length = max(1, min(length, series.n_steps // FEWEST_BLOCKS))
        firsts = [np.arange(a + lead_in, b, length) for a, b in zip(starts, stops, strict=True)]
        ends = np.repeat(stops, [len(first) for first in firsts])
        starts = np.concatenate(firsts) - lead_in
        stops = np.minimum(starts + lead_in + length, ends)
    drawn = np.sort(rng.permutation(len(starts))[: (len(starts) + 1) // 2])
    starts, stops = starts[drawn], stops[drawn]
    seams = (starts[1:] + lead_in != stops[:-1]) | np.isin(starts[1:], series.bounds)
    starts, stops = starts[np.append(True, seams)], stops[np.append(seams, True)]
    bounds = np.append(0, np.cumsum(stops - starts))
    rows = np.arange(bounds[-1]) + np.repeat(starts - bounds[:-1], stops - starts)
    return replace(series, values=series.values[rows], bounds=bounds, times=None, recordings=None)


def _run(
    model: Estimator, series: Series, numbers: list[int], seed: int, n_jobs: int
) -> Iterator[pd.DataFrame]:
    from joblib import Parallel, delayed, parallel_config

    settings = model.get_params() | {"lags": vars(model)["lags_"]}
    if "check_stationarity" in settings:  # the data has passed; its pieces are no test of it
        settings["check_stationarity"] = False
    template = type(model)(**settings)
    for done, number in enumerate(numbers, 1):
        started = perf_counter()
        table = _refit(template, series, seed, number)
        seconds_left = (perf_counter() - started) * (len(numbers) - done)
        yield table
        if n_jobs != 1 and done > 1 and seconds_left > WORTH_WORKERS_SECONDS:
            jobs = (delayed(_refit)(template, series, seed, later) for later in numbers[done:])
            with parallel_config("loky", inner_max_num_threads=1):
                yield from Parallel(n_jobs, return_as="generator")(jobs)
            return


def _refit(template: Estimator, series: Series, seed: int, number: int) -> pd.DataFrame:
    model = type(template)(**template.get_params())
    lags = model.get_params()["lags"]
    # A network fits every slice, even the first ones of a block, which lack their causes.
    lead_in, memory = (lags, 8 * lags) if isinstance(model, LinearDynamics) else (0, 40 * lags)
    try:
        model.fit(resample(series, lead_in, memory, np.random.default_rng([seed, number])))
    except InputError as error:
        return pd.DataFrame({"replicate": [number], "failure": str(error)})
    terms = model.edges_[[*EDGE, "weight"]].assign(listed=True)
    if isinstance(model, LinearDynamics):
        matrices, names = model.adjacency_matrices_, np.array(model.variables_)
        lag, effect, cause = np.nonzero(matrices)
        every = {"cause": names[cause], "effect": names[effect], "lag": lag}
        implied = pd.DataFrame({**every, "weight": matrices[lag, effect, cause], "listed": False})
        terms = pd.concat([terms, implied]).drop_duplicates(EDGE)
    return terms.assign(replicate=number) if len(terms) else pd.DataFrame({"replicate": [number]})


def _interval(draws: np.ndarray, level: float) -> np.ndarray:
    return np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=0)
