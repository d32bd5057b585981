"""What a stage is told: its settings, as `study/jobs.py` made them."""

from importlib import import_module
from typing import Any

Job = dict[str, Any]


def resolve(name: str) -> Any:
    """The object that `package.module:name` stands for."""
    module, attribute = name.split(":")
    return getattr(import_module(module), attribute)
