"""Rule `reference`."""

from lagwise.data.runs import read_runs
from lagwise.data.store import write_table
from lagwise.evaluate.networks import reference_table
from lagwise.stages.job import Job


def run(job: Job, inputs: list[str], outputs: list[str]) -> None:
    """Find the true network's likelihood of each run's test sequences."""
    write_table(reference_table(read_runs(inputs[0]), job["particles"]), outputs[0], job)
