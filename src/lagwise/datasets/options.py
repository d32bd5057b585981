"""Everything that `lagwise fit` and a `datasets:` entry can say about one table."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from lagwise.core.options import option
from lagwise.core.registry import DEFAULT_MODEL, MODELS, choose_model
from lagwise.core.settings import Groups, Setting, Whole
from lagwise.data.options import TableOptions


@dataclass(frozen=True, kw_only=True)
class Options(TableOptions):
    """A table, and the model to fit to it. The model's own settings are options too."""

    path: str = option("", "a CSV, TSV, Parquet or xlsx file", metavar="FILE")
    model: str | None = option(
        None,
        f"the model to fit (default: {DEFAULT_MODEL}); with --help, list its settings",
        choices=list(MODELS),
    )
    processes: str | Groups | None = option(
        None,
        "a table of variable,process: fit an influence network between the processes",
        metavar="FILE",
    )
    settings: Mapping[str, Any] | None = option(
        None,
        "settings of the model in another form, such as n_latents=2",
        metavar="NAME=VALUE",
        nargs="+",
        action="extend",
    )
    bootstrap: Whole = option(
        0, "refits that give edge probabilities and intervals, such as 200", type=int, metavar="N"
    )
    seed: Whole = option(0, "the seed of all random numbers (default: 0)", type=int, metavar="N")

    @classmethod
    def of(cls, entry: Mapping[str, Any]) -> "Options":
        """From options among which the model's settings stand by their own names."""
        own = {name: value for name, value in entry.items() if name in OPTION_NAMES}
        further = {name: value for name, value in entry.items() if name not in own}
        own["settings"] = further | (own.get("settings") or {})
        return cls(**own)

    @property
    def model_name(self) -> str:
        given = [name for name in OPTION_NAMES if getattr(self, name) is not None]
        return choose_model(self.model, [*given, *(self.settings or ())])

    def for_table(self) -> dict[str, Any]:
        """The keywords of `read_table`."""
        return {setting.name: getattr(self, setting.name) for setting in fields(TableOptions)}


OPTION_NAMES = tuple(option.name for option in fields(Options))


def model_options(name: str) -> dict[str, Setting]:
    """The settings of a model that stand among the options. Its `random_state` is the `seed`."""
    taken = (*OPTION_NAMES, "random_state")
    return {key: setting for key, setting in MODELS[name].settings.items() if key not in taken}
