"""Causal graphs from time series with gaps and hidden state."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Loaded on first use, so that `lagwise --help` and light stages do not pay for numba and pandas.
_HOMES = {
    "CGPLiNGAM": "linear.cgp",
    "InfluenceNetwork": "influence.network",
    "InputError": "errors",
    "StructuralVAR": "linear.svar",
    "bootstrap": "resampling",
    "check_assumptions": "analysis.checks",
    "discover": "linear.discovery",
    "load": "storage",
    "read_table": "data.read",
    "write_results": "analysis.results",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'lagwise' has no attribute {name!r}")
    return getattr(import_module(f"lagwise.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*globals(), *__all__])
