"""A user's table as a run of the workflow, and the way back to its series and model."""

from lagwise import storage
from lagwise.analysis.loading import load_series
from lagwise.analysis.options import Options
from lagwise.data.options import listed
from lagwise.data.read import read_pairs
from lagwise.data.runs import Run, read_runs
from lagwise.data.series import Series
from lagwise.data.shape import require_columns
from lagwise.data.store import read_stored
from lagwise.errors import InputError
from lagwise.estimator import Estimator

PEERS_LAGS = 3


def read_truth(path: str) -> list[tuple[str, str, int]]:
    """The rows of a `cause,effect` table. Data sets are scored pair by pair, so lags are unused."""
    return [(cause, effect, 0) for cause, effect in read_pairs(path, "cause", "effect")]


def import_run(options: Options, truth: str | None) -> Run:
    series = load_series(options)
    processes = options.read_processes()
    edges = read_truth(truth) if truth else []
    if not options.columns:
        named = [name for cause, effect, _ in edges for name in (cause, effect)]
        try:
            require_columns(named, [*(processes or series.variables), *listed(options.exclude)])
        except InputError as error:
            raise InputError(f"In {truth}: {error}") from None
    lags = options.lags if isinstance(options.lags, int) else options.max_lags or PEERS_LAGS
    facts = {"lags": lags, "processes": processes, "categories": series.categories}
    variables, source = list(series.variables), storage.dumps(series)
    known = {"edges": edges, "layout": processes}
    return Run({}, 0, variables, series.values, series.lengths, facts, known, source)


def series_and_model(run_path: str, fit_path: str) -> tuple[Series, Estimator]:
    [run], [fit] = read_runs(run_path), read_stored(fit_path).to_pylist()
    if fit["status"] != "ok":
        raise InputError(fit["reason"].removeprefix("InputError: "))
    assert run.source is not None
    series, model = storage.loads(run.source), storage.loads(fit["model"])
    model.notes_[:0] = series.notes
    return series, model
