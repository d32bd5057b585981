"""The command line that all stages share: `python -m STAGE JOB --input ... --output ...`."""

import argparse
import json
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


def run_stage(stage: Callable[[Job, list[str], list[str]], None]) -> None:
    parser = argparse.ArgumentParser(description=stage.__doc__)
    parser.add_argument("job", type=json.loads, help="the job's settings, as JSON")
    parser.add_argument("--input", nargs="*", default=[])
    parser.add_argument("--output", nargs="+", required=True)
    arguments = parser.parse_args()
    try:
        stage(arguments.job, arguments.input, arguments.output)
    except InputError as error:
        sys.exit(f"lagwise: {error}")
