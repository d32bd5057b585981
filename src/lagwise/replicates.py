"""Refits of a model to random halves of its data: the rows that a `Bootstrap` sums up."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from time import perf_counter

import numpy as np
import pandas as pd

from lagwise.data.convert import select_variables
from lagwise.data.series import Series
from lagwise.errors import InputError, check_count
from lagwise.estimator import Estimator
from lagwise.linear.dynamics import LinearDynamics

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
