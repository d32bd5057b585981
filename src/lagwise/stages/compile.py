"""Rule `compile`."""

from importlib import import_module
from pathlib import Path

from lagwise.stages.job import Job


def run(job: Job, inputs: list[str], outputs: list[str]) -> None:
    """Fill numba's cache once, before the fits that would otherwise each do it."""
    import_module(f"lagwise.methods.{job['module']}").warm_up({})
    Path(outputs[0]).touch()
