"""The folder of results for one data set."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from lagwise.core.errors import InputError
from lagwise.core.storage import dumps
from lagwise.core.threads import one_thread
from lagwise.data.store import write_table
from lagwise.estimator.base import Estimator
from lagwise.estimator.bootstrap import Bootstrap
from lagwise.estimator.functions import check_assumptions
from lagwise.report.exports import to_csv, to_dot
from lagwise.report.findings import Findings
from lagwise.report.folder import holding, replacing
from lagwise.report.page import render_page
from lagwise.report.pictures import begin_pictures

RESULT_FILES = (
    "edges.csv",
    "edges.parquet",
    "scores.csv",
    "graph.graphml",
    "graph.dot",
    "graph.png",
    "graph.pdf",
    "model.lagwise",
    "report.html",
)
BOOTSTRAP_FILE = "bootstrap.parquet"
_ALL_FILES = (*RESULT_FILES, BOOTSTRAP_FILE)


@contextmanager
def reserved(folder: Path, overwrite: bool, inputs: Iterable[str] = ()) -> Iterator[None]:
    """Hold `folder` for this run, unless its results would replace what was not offered up."""
    with holding(folder):
        taken = [folder / name for name in _ALL_FILES if (folder / name).exists()]
        for path in taken:
            if path.is_dir() or path.resolve() in [Path(source).resolve() for source in inputs]:
                raise InputError(f"The results would replace {path}. Choose another folder.")
        if taken and not overwrite:
            raise InputError(
                f"{folder} already holds {taken[0].name}. Choose another folder, or ask to "
                "`overwrite` its results."
            )
        yield


@one_thread()
def write_results(
    folder: str | Path,
    data: Any,
    model: Estimator,
    *,
    replicates: pd.DataFrame | None = None,
    title: str = "Causal graph",
    reproduce: str = "",
    provenance: Mapping[str, Any] | None = None,
    overwrite: bool = False,
    time: str | None = None,
    recording: str | None = None,
) -> Findings:
    """Write a fitted model's tables, graph files, model file and report to a folder.

    No file is replaced until all are complete. A folder that another run is writing to is refused.

    Parameters
    ----------
    folder : str or Path
        Made if it does not exist.
    data : array or table of shape (n_steps, n_variables)
        What `model` was fitted to.
    model : Estimator
        A fitted model.
    replicates : DataFrame, optional
        Those of a `Bootstrap`. They add probabilities and intervals to the edges.
    title : str, default "Causal graph"
        The report's heading.
    reproduce : str, optional
        The command that makes these results, to be shown in the report.
    provenance : mapping, optional
        Stored in the Parquet files.
    overwrite : bool, default False
        Replace results that the folder already holds.
    time, recording : str, optional
        The columns that hold each row's time and recording.

    Returns
    -------
    Findings
        What the report shows, such as `summary`, `edges` and `checks`.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import numpy as np, lagwise as lw
    >>> data = np.random.default_rng(0).laplace(size=(500, 2))
    >>> data[1:, 1] += 0.8 * data[:-1, 0]
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     findings = lw.write_results(folder, data, lw.discover(data))
    ...     pathlib.Path(folder, "report.html").exists()
    True
    >>> findings.edges[["cause", "effect", "lag"]].values.tolist()
    [['x0', 'x1', 1]]
    """
    folder, provenance = Path(folder), provenance or {}
    with reserved(folder, overwrite):
        series = (adjusted := model.adjusted(data, time=time, recording=recording)).series
        bootstrap = None if replicates is None else Bootstrap(model, replicates)
        findings = Findings(series, model, check_assumptions(model, series), bootstrap, adjusted)
        contents = _contents(findings, title, reproduce, provenance) | {BOOTSTRAP_FILE: replicates}
        with replacing(folder, _ALL_FILES) as scratch:
            for name, content in contents.items():
                if isinstance(content, bytes):
                    (scratch / name).write_bytes(content)
                elif content is not None:
                    write_table(content, scratch / name, provenance)
    return findings


def _contents(
    findings: Findings, title: str, reproduce: str, provenance: Mapping[str, Any]
) -> dict[str, bytes | pd.DataFrame | None]:
    model = findings.model
    edges, nodes, signed = findings.edges, model.nodes, model.signed
    pictures = begin_pictures(findings)
    return {
        "edges.csv": to_csv(edges),
        "edges.parquet": edges,
        "scores.csv": to_csv(findings.ranked_pairs),
        "graph.dot": to_dot(edges, nodes, signed, model.confounded_pairs),
        "model.lagwise": dumps(model),
        "report.html": render_page(findings, pictures, title, reproduce, provenance),
        **next(pictures),
    }
