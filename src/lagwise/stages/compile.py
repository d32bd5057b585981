"""Rule `compile`."""

from importlib import import_module
from pathlib import Path

from lagwise.stages.job import Job, run_stage


def compile_kernels(job: Job, inputs: list[str], outputs: list[str]) -> None:
    """Fill numba's cache once, before the fits that would otherwise each do it."""
    import_module(f"lagwise.methods.{job['module']}").warm_up({})
    Path(outputs[0]).touch()


if __name__ == "__main__":
    run_stage(compile_kernels)
