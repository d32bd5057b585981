"""Rule `dataset_report`."""

from pathlib import Path

import pandas as pd
import yaml

from lagwise.data.store import read_stored
from lagwise.datasets.options import Options
from lagwise.datasets.tables import ImportedTable
from lagwise.report.results import write_results
from lagwise.study.imported import series_and_model
from lagwise.study.stages import Job


def run(job: Job, inputs: list[str], outputs: list[str]) -> None:
    """Write for a data set what `lagwise fit` would."""
    blocks = [read_stored(path).to_pandas() for path in inputs[2:]]
    entry = {"datasets": {job["name"]: job["options"]}}
    write_results(
        Path(outputs[0]).parent,
        *series_and_model(*inputs[:2]),
        replicates=pd.concat(blocks, ignore_index=True) if blocks else None,
        title=f"Causal graph of {job['name']}",
        reproduce=yaml.safe_dump(entry, allow_unicode=True, default_flow_style=None),
        provenance=ImportedTable(Options.of(job["options"])).provenance(),
        overwrite=True,
    )
