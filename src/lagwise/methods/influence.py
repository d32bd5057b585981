"""`InfluenceNetwork` as a method of the workflow."""

from typing import Any

import numpy as np
import pandas as pd

from lagwise.compiling import take_turns_compiling
from lagwise.influence.chains import run_em, start_chain
from lagwise.influence.network import InfluenceNetwork
from lagwise.influence.readings import Readings
from lagwise.methods.shared import as_task_series


def fit(data: pd.DataFrame, task: Any, **settings: Any) -> InfluenceNetwork:
    if "edges" in task.told:
        edges = [(cause, effect) for cause, effect, _ in task.told["edges"]]
        settings["structure"] = [edge for edge in edges if set(edge) <= set(task.processes)]
    processes = task.told.get("layout", task.processes)
    model = InfluenceNetwork(
        processes, **{"lags": task.lags, "random_state": task.seed, **settings}
    )
    return model.fit(as_task_series(data, task))


def chain_em(
    data: pd.DataFrame, task: Any, *, n_chains: int = 3, iterations: int = 20
) -> dict[str, Any]:
    """For the benchmark: EM on the first columns, each as a hidden Markov chain of its own."""
    symbols = data.iloc[:, :n_chains].to_numpy(int).reshape(len(task.lengths), -1, n_chains)
    n_states = int(symbols.max()) + 1
    readings = Readings.from_sequences(symbols, [n_states] * n_chains)
    rng = np.random.default_rng(task.seed)
    for column in range(n_chains):
        run_em(start_chain(readings, (column,), n_states, rng), readings, iterations, 0.0)
    return {"edges": []}


def warm_up(settings: dict[str, Any]) -> None:
    take_turns_compiling("influence")
    rng = np.random.default_rng(0)
    # Four noisy readings of one state, so that there is an edge to find.
    values = (rng.integers(3, size=(60, 4, 1)) + (rng.random((60, 4, 4)) < 0.2)) % 3
    processes = {"a": ["x0", "x1"], "b": ["x2", "x3"]}
    method = settings.get("method", "joint")
    InfluenceNetwork(processes, lags=1, method=method, criterion="aic").fit(list(values))
