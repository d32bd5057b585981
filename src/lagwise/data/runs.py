"""The rows that pass from the simulate and import stages to the mask and fit stages."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from lagwise.data.store import read_stored, write_table

TEXT_FIELDS = ("cell", "facts", "truth")
RUN_SCHEMA = pa.schema(
    {
        "seed": pa.int64(),
        "variables": pa.list_(pa.string()),
        "values": pa.large_list(pa.float64()),
        "lengths": pa.list_(pa.int64()),
        **dict.fromkeys(TEXT_FIELDS, pa.string()),
        "source": pa.large_binary(),
    }
)


@dataclass(frozen=True, eq=False)
class Run:
    """One data set of an experiment.

    Attributes:
        cell: its place in the experiment's grid and, once masked, its mask.
        values: steps x variables, recordings stacked; stored row by row.
        facts: what any method may know: `lags`, and `processes` or `categories`.
        truth: `edges` as (cause, effect, lag), and for influence networks the leaf `layout`.
        source: the whole sample with its test rows, or the user's series. No method sees it.
    """

    cell: dict[str, Any]
    seed: int
    variables: list[str]
    values: np.ndarray
    lengths: np.ndarray
    facts: dict[str, Any]
    truth: dict[str, Any]
    source: bytes | None = None


def random_stream(*names: Any) -> np.random.Generator:
    """A stream that depends on `names` alone, so a run is the same in whichever shard it falls."""
    digest = hashlib.sha256(json.dumps(names, sort_keys=True).encode()).digest()
    return np.random.default_rng(int.from_bytes(digest))


def write_runs(runs: list[Run], path: str | Path, provenance: dict[str, Any]) -> None:
    rows = [
        vars(run)
        | {name: json.dumps(getattr(run, name)) for name in TEXT_FIELDS}
        | {"values": run.values.ravel().astype(float)}
        for run in runs
    ]
    write_table(pa.Table.from_pylist(rows, RUN_SCHEMA), path, provenance)


def read_runs(path: str | Path) -> list[Run]:
    table = read_stored(path)
    runs = []
    rows = table.drop_columns("values").to_pylist()
    for row, values in zip(rows, table["values"], strict=True):
        row |= {name: json.loads(row[name]) for name in TEXT_FIELDS}
        row["lengths"] = np.array(row["lengths"])
        runs.append(Run(values=np.array(values.values).reshape(-1, len(row["variables"])), **row))
    return runs
