"""Rule `import_table`."""

from lagwise.analysis.loading import describe_source
from lagwise.analysis.options import Options
from lagwise.data.runs import write_runs
from lagwise.stages.job import Job
from lagwise.study.datasets import import_run


def run(job: Job, inputs: list[str], outputs: list[str]) -> None:
    """Read a user's table, and its truth if it has one."""
    options = Options(**job["options"])
    write_runs([import_run(options, job["truth"])], outputs[0], job | describe_source(options))
