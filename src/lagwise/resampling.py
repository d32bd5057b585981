"""The bootstrap: refits of a model to random halves of its data."""

import gc
from collections.abc import Iterable, Iterator
from dataclasses import replace
from time import perf_counter
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd

from lagwise.adjust.choice import refit_adjustments
from lagwise.core.errors import InputError, check_count
from lagwise.core.series import Series
from lagwise.core.transform import Transform
from lagwise.estimator.base import Estimator
from lagwise.estimator.bootstrap import Bootstrap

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


@runtime_checkable
class Annotating(Protocol):
    """A model whose refits need columns that it learnt, beside those that it was given."""

    def for_refits(self, series: Series) -> Series: ...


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
    """Refit a model, with its order and settings, on random halves of its data.

    Parameters
    ----------
    model : Estimator
        A fitted model.
    data : array or table of shape (n_steps, n_variables)
        What `model` was fitted to.
    n_replicates : int, default 200
        The number of refits.
    time, recording : str, optional
        The columns that hold each row's time and recording.
    n_jobs : int, default -1
        The most processes to use, or -1 for one a core. The numbers do not depend on it.
    random_state : int, default 0
        The seed of the halves.
    progress : bool, default True
        Show a progress bar.

    Returns
    -------
    Bootstrap
        Its methods give the probability of each edge, and intervals for weights and effects.

    References
    ----------
    .. [1] N. Meinshausen and P. Bühlmann (2010). Stability selection. Journal of the Royal
       Statistical Society B 72(4), 417-473. The halves here are of blocks, not of single rows.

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
    check_count("The number of `bootstrap` replicates", n_replicates)
    series = model.adjusted(data, time=time, recording=recording).given
    table = run_replicates(
        model, series, range(n_replicates), seed=random_state, n_jobs=n_jobs, progress=progress
    )
    return Bootstrap(model, table)


def run_replicates(
    model: Estimator,
    series: Any,
    numbers: Iterable[int],
    *,
    seed: int = 0,
    n_jobs: int = 1,
    progress: bool = False,
) -> pd.DataFrame:
    """Run some of a bootstrap's replicates.

    Each has its own random stream, so shards can be run apart and joined.

    Parameters
    ----------
    model : Estimator
        A fitted model.
    series : array or table of shape (n_steps, n_variables)
        What `model` was fitted to.
    numbers : iterable of int
        Which replicates to run.
    seed : int, default 0
        The seed of the halves.
    n_jobs : int, default 1
        The most processes to use, or -1 for one a core. The numbers do not depend on it.
    progress : bool, default False
        Show a progress bar.

    Returns
    -------
    DataFrame
        Their rows of `Bootstrap.replicates`: replicate, cause, effect, lag, weight, listed and
        failure.

    Examples
    --------
    >>> import numpy as np, lagwise as lw
    >>> data = np.random.default_rng(0).laplace(size=(500, 2))
    >>> data[1:, 1] += 0.8 * data[:-1, 0]
    >>> model = lw.StructuralVAR(lags=1).fit(data)
    >>> run_replicates(model, data, [3, 4])["replicate"].unique().tolist()
    [3, 4]
    """
    from tqdm.auto import tqdm

    check_count("The seed", seed, 0)
    if n_jobs != -1:
        check_count("The number of jobs, unless -1,", n_jobs)
    numbers = list(numbers)
    series = _before_choices(model, series)
    tables = _run(model, series, numbers, seed, n_jobs)
    shown = tqdm(tables, "Bootstrap", len(numbers), disable=not progress, unit="fit")
    joined = pd.concat(shown, ignore_index=True)
    return joined.reindex(columns=list(REPLICATE_TYPES)).astype(REPLICATE_TYPES)


def _before_choices(model: Estimator, data: Any) -> Series:
    """The data before the fit's own adjustments, less its outliers: refits must agree on them."""
    adjusted = model.adjusted(data)
    believed = model.without_outliers(adjusted.series)
    series = adjusted.stages[max(len(adjusted.stages) - 1 - len(model.chosen_), 0)]
    if model.chosen_ and series.recordings is None:  # blocks must know whose they are
        series = replace(series, recordings=tuple(map(str, range(len(series.lengths)))))
    series = series.hiding(np.isnan(believed.values) > np.isnan(adjusted.series.values))
    return model.for_refits(series) if isinstance(model, Annotating) else series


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
    drawn = _draw_half(series, starts, stops, lead_in, rng)
    starts, stops = starts[drawn], stops[drawn]
    seams = (starts[1:] + lead_in != stops[:-1]) | np.isin(starts[1:], series.bounds)
    starts, stops = starts[np.append(True, seams)], stops[np.append(seams, True)]
    bounds = np.append(0, np.cumsum(stops - starts))
    rows = np.arange(bounds[-1]) + np.repeat(starts - bounds[:-1], stops - starts)
    return series.take(rows, bounds)


def _draw_half(
    series: Series, starts: np.ndarray, stops: np.ndarray, lead_in: int, rng: np.random.Generator
) -> np.ndarray:
    """The numbers of half of these blocks, and of one more for each column that they leave still.

    A switch seen on both sides, but never as it changes, would follow exactly from its own past.
    """
    order, size = rng.permutation(len(starts)), (len(starts) + 1) // 2
    drawn = order[:size].tolist()
    changes = np.abs(np.diff(series.values, axis=0, prepend=np.nan)) > 0
    so_far = np.cumsum(changes, axis=0, dtype=np.int32)
    moves = so_far[stops - 1] > so_far[np.minimum(starts + max(lead_in, 1), stops) - 1]
    for place in np.flatnonzero(moves.any(axis=0) & ~moves[drawn].any(axis=0)):
        readings = np.concatenate([series.values[starts[it] : stops[it], place] for it in drawn])
        if np.fmin.reduce(readings) < np.fmax.reduce(readings) and not moves[drawn, place].any():
            drawn.append(order[moves[order, place].argmax()])
    return np.sort(drawn)


def _run(
    model: Estimator, series: Series, numbers: list[int], seed: int, n_jobs: int
) -> Iterator[pd.DataFrame]:
    from joblib import Parallel, delayed, parallel_config

    task = type(model), model.refit_settings(), model.lags_, model.chosen_, series, seed
    for done, number in enumerate(numbers, 1):
        started = perf_counter()
        table = _refit(*task, number)
        seconds_left = (perf_counter() - started) * (len(numbers) - done)
        yield table
        if n_jobs != 1 and done > 1 and seconds_left > WORTH_WORKERS_SECONDS:
            jobs = (delayed(_refit)(*task, later) for later in numbers[done:])
            with parallel_config("loky", inner_max_num_threads=1):
                yield from Parallel(n_jobs, return_as="generator")(jobs)
            return


def _refit(
    kind: type[Estimator],
    settings: dict[str, Any],
    lags: int,
    chosen: tuple[Transform, ...],
    series: Series,
    seed: int,
    number: int,
) -> pd.DataFrame:
    # The last fit may have left its arrays in cycles, and the collector counts objects, not bytes.
    gc.collect(1)
    model = kind(**settings)
    lead_in, memory = lags * kind.traits.conditions_on_lags, lags * kind.traits.memory
    try:
        half = resample(series, lead_in, memory, np.random.default_rng([seed, number]))
        model.fit(refit_adjustments(chosen, half))
    except InputError as error:
        return pd.DataFrame({"replicate": [number], "failure": str(error)})
    terms = model.terms()
    return terms.assign(replicate=number) if len(terms) else pd.DataFrame({"replicate": [number]})
