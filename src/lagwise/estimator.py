"""What every estimator has in common: settings, the edge table and the graph."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from lagwise.data.convert import as_series
from lagwise.data.series import Series
from lagwise.errors import InputError
from lagwise.threads import one_thread

if TYPE_CHECKING:
    import networkx as nx

EDGE_COLUMNS = ("cause", "effect", "lag", "weight", "strength", "score", "oriented")


@dataclass(eq=False)
class Estimator(ABC):
    """Base of the estimators, with scikit-learn's conventions but not its import time.

    Settings are dataclass fields. Results are attributes that end in `_`.

    Attributes:
        edges_: one row an edge, with at least the columns of `EDGE_COLUMNS`.
        scores_: cause x effect evidence for every pair, kept or not.
        variables_: the names of the data's columns.
        left_out_: the reason for each column that was not modelled.
        notes_: what was done and chosen, and why, in plain words.
    """

    @one_thread()
    def fit(self, data: Any, *, time: str | None = None, recording: str | None = None) -> Self:
        """Learn from an array (steps x variables), a DataFrame or a list of them; NaN is a gap."""
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        series = as_series(data, time=time, recording=recording)
        self.variables_: list[str] = list(series.variables)
        self.left_out_: dict[str, str] = {}
        self.notes_: list[str] = list(series.notes)
        self.edges_: pd.DataFrame
        self.scores_: pd.DataFrame
        self._fit(series)
        return self

    @abstractmethod
    def _fit(self, series: Series) -> None:
        """Set `edges_`, `scores_` and the model's own results."""

    @property
    def graph_(self) -> "nx.MultiDiGraph":
        """The rows of `edges_` as a graph, keyed by lag."""
        import networkx as nx

        graph = nx.MultiDiGraph()
        graph.add_nodes_from(self.scores_.index)
        for row in self.edges_.to_dict("records"):
            graph.add_edge(row.pop("cause"), row.pop("effect"), key=row["lag"], **row)
        return graph

    def save(self, path: str | Path) -> None:
        """Write the settings and results to a file that `lagwise.load` reads."""
        from lagwise.data.store import atomic_path
        from lagwise.storage import dumps

        with atomic_path(path) as scratch:
            scratch.write_bytes(dumps(self))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {setting.name: getattr(self, setting.name) for setting in fields(self)}

    def set_params(self, **settings: Any) -> Self:
        for name, value in settings.items():
            if name not in self.get_params():
                raise InputError(f"{type(self).__name__} has no setting {name!r}.")
            setattr(self, name, value)
        return self
