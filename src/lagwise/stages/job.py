"""The command line that all stages share: `python -m STAGE JOB --input ... --output ...`."""

import argparse
import json
import os
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any

from lagwise.errors import InputError

Job = dict[str, Any]


def resolve(name: str) -> Any:
    """The object that `package.module:name` stands for."""
    module, attribute = name.split(":")
    return getattr(import_module(module), attribute)


def _cpu_seconds() -> float:
    """Of this process and the workers that it has waited for."""
    return sum(os.times()[:4])


def run_stage(stage: Callable[[Job, list[str], list[str]], None]) -> None:
    parser = argparse.ArgumentParser(description=stage.__doc__)
    parser.add_argument("job", type=json.loads, help="the job's settings, as JSON")
    parser.add_argument("--input", nargs="*", default=[])
    parser.add_argument("--output", nargs="+", required=True)
    arguments = parser.parse_args()
    start_up = _cpu_seconds()
    try:
        stage(arguments.job, arguments.input, arguments.output)
    except InputError as error:
        sys.exit(f"lagwise: {error}")
    print(f"CPU seconds: {start_up:.2f} to start, {_cpu_seconds():.2f} in all")
