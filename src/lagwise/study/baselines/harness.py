"""Runs one method over the runs of a shard, in whichever environment holds that method.

A method is `function(data, task, **settings)`. Each fit runs in a child process, so a time-out or
a crash costs one row and the shard goes on. To run it: `-m harness JOB RUNS OUTPUT`.
"""

import gc
import importlib
import json
import multiprocessing
import os
import resource
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from importlib import metadata
from multiprocessing.connection import Connection
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from .results import Row, describe

EDGE = pa.struct(
    [("cause", pa.string()), ("effect", pa.string()), ("lag", pa.int64()), ("oriented", pa.bool_())]
)
VECTOR = pa.list_(pa.float64())
MATRIX = pa.list_(VECTOR)
FIT_SCHEMA = pa.schema(
    {
        "cell": pa.string(),
        "seed": pa.int64(),
        "status": pa.string(),
        "reason": pa.string(),
        "seconds": pa.float64(),
        "peak_mb": pa.float64(),
        "variables": pa.list_(pa.string()),
        "nodes": pa.list_(pa.string()),
        "edges": pa.list_(EDGE),
        "scores": MATRIX,
        "adjacency_matrices": pa.list_(MATRIX),
        "intercept": VECTOR,
        "coefficients": MATRIX,
        "n_parameters": pa.int64(),
        "adjusted": pa.bool_(),
        "chosen": pa.string(),
        "regimes": pa.list_(pa.int64()),
        "regime_edges": pa.list_(pa.list_(EDGE)),
        "any_driver": pa.bool_(),
        "confounded_pairs": pa.list_(pa.list_(pa.string())),
        "model": pa.large_binary(),
    }
)


@dataclass(frozen=True)
class Task:
    """What a method knows beside the data.

    Attributes
    ----------
    lags
        The order to fit; for a user's table, the largest to consider.
    seed
        For the method's own random numbers.
    lengths
        The rows of each recording, in order.
    processes
        The columns of each process, for influence networks.
    categories
        The labels that the codes in a text column stand for.
    told
        The parts of the truth that the method's config entry asks for, and no others.
    frame
        The table's clock and transforms, in a form that only lagwise's own models read.
    """

    lags: int
    seed: int
    lengths: np.ndarray
    processes: dict[str, list[str]] | None = None
    categories: dict[str, list[str]] = field(default_factory=dict)
    told: dict[str, Any] = field(default_factory=dict)
    frame: bytes | None = None


def unpack(run: Row, told: list[str]) -> tuple[pd.DataFrame, Task]:
    values = np.array(run["values"].values).reshape(-1, len(run["variables"]))
    facts = json.loads(run["facts"].as_py())
    task = Task(
        lags=facts["lags"],
        seed=run["seed"].as_py(),
        lengths=np.array(run["lengths"].values),
        processes=facts.get("processes"),
        categories=facts.get("categories", {}),
        told={name: json.loads(run["truth"].as_py())[name] for name in told},
        frame=run["frame"].as_py(),
    )
    return pd.DataFrame(values, columns=run["variables"].as_py()), task


def load_method(job: Row) -> Callable[..., Any]:
    """Import `job["function"]` and let its module's `warm_up(settings)` pay one-off costs."""
    if job["folder"] is not None:
        sys.path.insert(0, job["folder"])
    module_name, function_name = job["function"].split(":")
    module = importlib.import_module(module_name)
    if hasattr(module, "warm_up"):
        module.warm_up(job["settings"])
    function: Callable[..., Any] = getattr(module, function_name)
    return function


def versions_in_use() -> dict[str, str]:
    names = {name.partition(".")[0] for name in sys.modules} - sys.stdlib_module_names
    found = (next(iter(metadata.distributions(name=name)), None) for name in sorted(names))
    return {package.name: package.version for package in found if package is not None}


def _cpu_seconds() -> float:
    """With those of any program that a method has run, such as R or Java."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def _work(
    job: Row, runs: list[Row], keep: Callable[[Any], bytes | None] | None, parent: Connection
) -> None:
    function = load_method(job)
    parent.send((versions_in_use(), _cpu_seconds()))
    for run in runs:
        gc.collect(1)  # or the arrays that earlier fits left in cycles pile up, and count as peaks
        data, task = unpack(run, job["told"])
        variables = list(data.columns)
        started = _cpu_seconds()
        try:
            result = function(data, task, **job["settings"])
            row: Row = {"status": "ok", "seconds": _cpu_seconds() - started}
            row |= describe(result, variables, list(task.processes or variables))
            if row["regimes"] is not None and len(row["regimes"]) != len(data):
                raise ValueError("regimes does not have one entry for each row")
            row["model"] = keep(result) if keep else None
        except Exception as error:
            reason = f"{type(error).__name__}: {error}"
            row = {"status": "failed", "reason": reason, "seconds": _cpu_seconds() - started}
        bytes_a_unit = 1 if sys.platform == "darwin" else 1024
        row["peak_mb"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * bytes_a_unit / 1e6
        parent.send((row, _cpu_seconds()))


def _supervise(
    job: Row, runs: list[Row], keep: Callable[[Any], bytes | None] | None, versions: dict[str, str]
) -> Iterator[Row]:
    """Rows from one child, up to and including the fit that ends it."""
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def work() -> None:
        receiver.close()  # so that the child stops at its next row if the parent is killed
        _work(job, runs, keep, sender)

    child = multiprocessing.get_context("fork").Process(target=work)
    spent = sum(os.times()[2:4])  # CPU seconds of the children that have ended
    child.start()
    sender.close()
    try:
        try:
            loaded, seconds = receiver.recv()
            versions |= loaded
        except EOFError:
            raise SystemExit(f"The method {job['function']} could not be loaded.") from None
        for _ in runs:
            if not receiver.poll(job["timeout"]):
                child.kill()
                child.join()
                # On a busy machine, that is less than the time-out, which goes by the clock.
                used = sum(os.times()[2:4]) - spent - seconds
                row = {"status": "timeout", "seconds": max(used, 0.0)}
                yield row | {"reason": f"no result within {job['timeout']} s"}
                return
            row, seconds = receiver.recv()
            yield row
    except EOFError:
        child.join()
        yield {"status": "failed", "reason": f"the worker ended with code {child.exitcode}"}
    finally:
        child.kill()
        child.join()


def fit_shard(
    job: Row, runs_path: str, keep: Callable[[Any], bytes | None] | None = None
) -> pa.Table:
    """One row a run. `keep` turns a method's result into the bytes of the `model` column."""
    file = pq.ParquetFile(runs_path)
    runs = [
        dict(zip(group.column_names, row, strict=True))
        for group in map(file.read_row_group, range(file.num_row_groups))
        for row in zip(*group.columns, strict=True)
    ]
    rows: list[Row] = []
    versions: dict[str, str] = {}
    while len(rows) < len(runs):
        rows += list(_supervise(job, runs[len(rows) :], keep, versions))
    for row, run in zip(rows, runs, strict=True):
        row |= {"cell": run["cell"].as_py(), "seed": run["seed"].as_py()}
    return pa.Table.from_pylist(rows, FIT_SCHEMA.with_metadata({"packages": json.dumps(versions)}))


if __name__ == "__main__":
    pq.write_table(fit_shard(json.loads(sys.argv[1]), sys.argv[2]), sys.argv[3])
