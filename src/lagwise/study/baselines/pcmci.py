"""PCMCI+ and LPCMCI with partial correlations, from the tigramite package."""

from typing import Any

import numpy as np
import pandas as pd
from tigramite.data_processing import DataFrame
from tigramite.independence_tests.parcorr import ParCorr
from tigramite.lpcmci import LPCMCI
from tigramite.pcmci import PCMCI

from .tables import standardised

MISSING_FLAG = 1e9


def frame_of(data: pd.DataFrame, task: Any) -> DataFrame:
    """Gaps go in under the package's own missing flag."""
    values = standardised(data).fillna(MISSING_FLAG).to_numpy(copy=True)
    recordings = dict(enumerate(np.split(values, np.cumsum(task.lengths)[:-1])))
    mode = "multiple" if len(recordings) > 1 else "single"
    return DataFrame(recordings, missing_flag=MISSING_FLAG, analysis_mode=mode)


def graph_of(found: dict[str, np.ndarray], names: pd.Index) -> dict[str, Any]:
    """A link that may be an effect is an edge. An undirected one is listed both ways."""
    links = found["graph"]
    edges = [
        (names[cause], names[effect], lag, links[cause, effect, lag].endswith(">"))
        for cause, effect, lag in np.argwhere(np.isin(links, ["-->", "o->", "x->", "o-o", "x-x"]))
    ]
    ruled_out = np.char.startswith(links, "<")
    return {
        "edges": pd.DataFrame(edges, columns=["cause", "effect", "lag", "oriented"]),
        "scores": np.where(ruled_out, 0.0, np.abs(found["val_matrix"])).max(axis=2),
    }


def fit(data: pd.DataFrame, task: Any, *, alpha: float = 0.01) -> dict[str, Any]:
    """PCMCI+ (Runge, 2020)."""
    found = PCMCI(frame_of(data, task), ParCorr()).run_pcmciplus(tau_max=task.lags, pc_alpha=alpha)
    return graph_of(found, data.columns)


def fit_latent(data: pd.DataFrame, task: Any, *, alpha: float = 0.05) -> dict[str, Any]:
    """LPCMCI (Gerhardus and Runge, 2020). A link with two arrowheads is a hidden common cause."""
    found = LPCMCI(frame_of(data, task), ParCorr()).run_lpcmci(tau_max=task.lags, pc_alpha=alpha)
    joined = np.argwhere((found["graph"] == "<->").any(axis=2))
    pairs = [data.columns[pair].tolist() for pair in joined if pair[0] != pair[1]]
    return graph_of(found, data.columns) | {"confounded_pairs": pairs}
