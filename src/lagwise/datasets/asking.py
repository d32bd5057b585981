"""From a fitted model, its table's options and a question to the answer."""

from collections.abc import Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import pandas as pd

from lagwise.core.errors import InputError
from lagwise.core.settings import settings_of
from lagwise.data.options import TableOptions
from lagwise.data.store import atomic_path, read_provenance
from lagwise.datasets.options import Options
from lagwise.datasets.questions import QUESTIONS
from lagwise.datasets.tables import ImportedTable
from lagwise.estimator.base import Estimator
from lagwise.estimator.continuous import ContinuousModel
from lagwise.estimator.functions import load
from lagwise.report.exports import to_csv


def ask(
    model: Estimator,
    options: Options,
    name: str,
    settings: Mapping[str, Any],
    *,
    to_print: bool = False,
) -> pd.DataFrame:
    """In the units of the file: the model repeats its transforms, and undoes them."""
    if not isinstance(model, ContinuousModel):
        raise InputError(f"Answers need a model of continuous series, not {type(model).__name__}.")
    for setting, value in settings.items():
        settings_of(QUESTIONS[name])[setting].check(value)
    plain = replace(options, log=(), difference=(), seasonal=(), keep=model.modelled)
    question, data = QUESTIONS[name](**settings), ImportedTable(plain).read()
    table = question.answer(model, data)
    return table.iloc[question.first_printed_row(data) :] if to_print else table


def stored_fit(results: Path, data: Path | None) -> tuple[Estimator, Options]:
    """The model in a folder of `results` or in a file, and how to read its table or `data`."""
    file = results / "model.lagwise" if results.is_dir() else results
    if not file.is_file():
        raise InputError(f"There is no model in {results}. Make one with `lagwise fit`.")
    edges = file.with_name("edges.parquet")
    stamp = read_provenance(edges) if results.is_dir() and edges.is_file() else {}
    recorded = stamp.get("options", {})
    path = data or recorded.get("path")
    if path is None or (data is None and not Path(path).is_file()):
        fitted = (
            "It does not say which table it was fitted to"
            if path is None
            else f"It was fitted to {path}, which is not here"
        )
        raise InputError(f"The model in {results} needs its table. {fitted}. Give it as `data`.")
    if (
        data is None
        and ImportedTable(Options(path=str(path))).provenance()["sha256"] != stamp["sha256"]
    ):
        raise InputError(
            f"{path} is not the table that the model in {results} was fitted to, or has changed. "
            "To use it all the same, give it as `data`."
        )
    reading = {it.name: recorded[it.name] for it in fields(TableOptions) if it.name in recorded}
    return load(file), Options(path=str(path), **reading)


def write_answer(table: pd.DataFrame, path: str | Path) -> None:
    with atomic_path(path) as scratch:
        scratch.write_bytes(to_csv(table))
