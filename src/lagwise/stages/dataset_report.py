"""Rule `dataset_report`."""

from pathlib import Path

import pandas as pd
import yaml

from lagwise.analysis.loading import describe_source
from lagwise.analysis.options import Options
from lagwise.analysis.results import write_results
from lagwise.data.store import read_stored
from lagwise.stages.job import Job
from lagwise.study.datasets import series_and_model


def run(job: Job, inputs: list[str], outputs: list[str]) -> None:
    """Write for a data set what `lagwise fit` would."""
    blocks = [read_stored(path).to_pandas() for path in inputs[2:]]
    entry = {"datasets": {job["name"]: job["options"]}}
    write_results(
        Path(outputs[0]).parent,
        *series_and_model(*inputs[:2]),
        replicates=pd.concat(blocks, ignore_index=True) if blocks else None,
        title=job["name"],
        reproduce=yaml.safe_dump(entry, allow_unicode=True, default_flow_style=None),
        provenance=describe_source(Options(**job["options"])),
        overwrite=True,
    )
