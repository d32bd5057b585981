"""The self-contained report of one data set."""

import platform
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from lagwise.core.edges import outlier_table
from lagwise.core.errors import quoted
from lagwise.report.absences import locate, stretches
from lagwise.report.answers import MOST_PAIRS, Answers
from lagwise.report.findings import Findings, words_first
from lagwise.report.footnotes import with_footnotes
from lagwise.report.gallery import exhibits_of
from lagwise.report.methods import describe_methods
from lagwise.report.panels import plot_lag_maps, plot_order_scores
from lagwise.report.pictures import CLOSE_UP_STEPS, MOST_COMPARED, MOST_TRACES
from lagwise.report.templating import fill

PACKAGES = ("lagwise", "numpy", "scipy", "numba", "pandas")


def render_page(
    findings: Findings,
    pictures: Iterator[dict[str, Any]],
    title: str,
    reproduce: str,
    provenance: Mapping[str, Any],
) -> bytes:
    model, series, edges = findings.model, findings.series, findings.edges
    outliers = outlier_table() if model.outliers_ is None else model.outliers_
    order_plot = None
    if model.order_scores_ is not None and len(model.order_scores_) > 1:
        order_plot = plot_order_scores(model.order_scores_, model.lags_)
    adjustments = findings.adjustments
    answers = Answers.of(findings)
    page = fill(
        "data_set.html",
        title=title,
        findings=findings,
        model=model,
        own_lags=edges[edges["cause"] == edges["effect"]],
        lag_maps=plot_lag_maps(edges, findings.units),
        order_plot=order_plot,
        exhibits=exhibits_of(model, findings.sections),
        answers=answers,
        most_compared=MOST_COMPARED,
        close_up=CLOSE_UP_STEPS,
        columns=_describe_columns(findings),
        outliers=locate(outliers["row"].to_numpy(int), series).join(
            outliers[["variable", "value"]].reset_index(drop=True)
        ),
        gaps=stretches(np.isnan(adjustments.before.values), adjustments.before),
        hidden=stretches(adjustments.aside & ~adjustments.outlying, adjustments.before),
        reproduce=reproduce,
        checksum=provenance.get("sha256"),
        settings=", ".join(f"{name}={value!r}" for name, value in model.get_params().items()),
        versions={"Python": platform.python_version()} | {name: version(name) for name in PACKAGES},
        words_first=words_first,
        methods=describe_methods(findings, answers),
        most_traces=MOST_TRACES,
        with_footnotes=with_footnotes,
        most_pairs=MOST_PAIRS,
        **next(pictures),  # last, as another process may still be at them
    )
    return page.encode(errors="replace")


def _describe_columns(findings: Findings) -> pd.DataFrame:
    series, model = findings.series, findings.model
    frame = pd.DataFrame(series.values, columns=series.variables)
    numbers = findings.believed.drop(columns=list(findings.units.unordered))
    table = pd.DataFrame(
        {
            "seen": frame.count(),
            "seen, %": np.floor(1000 * frame.count() / len(frame)) / 10,
            "set aside": pd.Series(findings.adjustments.aside.sum(axis=0), series.variables),
            "mean": numbers.mean(),
            "deviation": numbers.std(),
            "least": numbers.min(),
            "greatest": numbers.max(),
        },
        index=pd.Index(series.variables, name="column"),
    )
    if series.categories:
        table["categories"] = [quoted(series.categories.get(it, ())) for it in table.index]
    if units := findings.units.of_columns:
        table.insert(0, "unit", [units.get(name, "") for name in table.index])
    if processes := model.get_params().get("processes"):
        homes = {str(name): process for process, names in processes.items() for name in names}
        table.insert(0, "process", [homes.get(name, "") for name in table.index])
    return table.reset_index()
