"""Everything that `lagwise fit` and a `datasets:` entry can say about one table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from lagwise.data.options import TableOptions, option, several


def count_or_auto(text: str) -> int | str:
    return text if text == "auto" else int(text)


def _edges(help: str) -> Any:
    return several(
        f"{help}: CAUSE EFFECT, or CAUSE EFFECT LAG; repeatable", "NAME", action="append"
    )


@dataclass(frozen=True, kw_only=True)
class Options(TableOptions):
    """A table, and the model to fit to it. A model setting left as None keeps its default."""

    path: str = option("", "a CSV, TSV, Parquet or xlsx file", metavar="FILE")
    lags: int | str | None = option(
        None, "the number of lags, or auto", type=count_or_auto, metavar="N"
    )
    max_lags: int | None = option(None, "the most lags to try", type=int, metavar="N")
    forbidden: Sequence[Sequence[Any]] = _edges("an edge that cannot exist")
    required: Sequence[Sequence[Any]] = _edges("an edge that must exist")
    tiers: Sequence[Sequence[str]] = several(
        "a tier, which no later tier can cause; repeatable", action="append"
    )
    processes: str | Mapping[str, Sequence[str]] | None = option(
        None,
        "a table of variable,process: fit an influence network between the processes",
        metavar="FILE",
    )
    settings: Mapping[str, Any] | None = option(
        None,
        "further settings of the estimator, such as n_latents=2",
        metavar="NAME=VALUE",
        nargs="+",
        action="extend",
    )
    bootstrap: int = option(
        0, "refits that give edge probabilities and intervals, such as 200", type=int, metavar="N"
    )
    seed: int = option(0, "the seed of all random numbers (default: 0)", type=int, metavar="N")

    def for_table(self) -> dict[str, Any]:
        """The keywords of `read_table`."""
        return {setting.name: getattr(self, setting.name) for setting in fields(TableOptions)}

    def read_processes(self) -> Any:
        """The columns of each process, where the options give them or name their file."""
        if isinstance(self.processes, str | Path):
            from lagwise.data.read import read_processes

            return read_processes(self.processes)
        return self.processes
