"""Regime-PCMCI (Saggioro, de Wiljes, Kretschmer and Runge, 2020), from the tigramite package."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression
from tigramite.rpcmci import RPCMCI

from .pcmci import frame_of, graph_of


def fit(
    data: pd.DataFrame, task: Any, *, n_annealings: int = 10, n_iterations: int = 20
) -> dict[str, Any]:
    """It must be told the numbers of regimes and of changes, and sees no effects at lag 0.

    The defaults are the package's.
    """
    true = np.array(task.told["regimes"])
    search = RPCMCI(frame_of(data, task), prediction_model=LinearRegression(), seed=task.seed)
    found = search.run_rpcmci(
        num_regimes=len(set(true)),
        max_transitions=np.count_nonzero(np.diff(true)),
        max_anneal=n_annealings,
        num_iterations=n_iterations,
        tau_max=task.lags,
        n_jobs=1,
    )
    if found is None:
        raise RuntimeError("no annealing converged")
    models = [graph_of(it, data.columns) for it in found["causal_results"].values()]
    return {
        "edges": pd.concat([model["edges"] for model in models]).drop_duplicates(),
        "regimes": found["regimes"].argmax(axis=0),
        "models": models,
    }
