"""Rule `bootstrap`."""

from lagwise.compiling import take_turns_compiling
from lagwise.data.store import write_table
from lagwise.linear.dynamics import LinearDynamics
from lagwise.replicates import run_replicates
from lagwise.stages.job import Job
from lagwise.study.datasets import series_and_model


def run(job: Job, inputs: list[str], outputs: list[str]) -> None:
    """Refit a data set's model on one block of resamples."""
    series, model = series_and_model(*inputs)
    take_turns_compiling("linear" if isinstance(model, LinearDynamics) else "influence")
    write_table(run_replicates(model, series, job["replicates"], seed=job["seed"]), outputs[0], job)
