"""Plain lagged regression between groups of discrete columns: a multivariate Granger test."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from .tables import windows


def _indicators(columns: pd.DataFrame) -> np.ndarray:
    """Centred state indicators, with a gap at the mean."""
    parts = [
        (values == state).where(values.notna()).astype(float)
        for _, values in columns.items()
        for state in np.unique(values.dropna())[1:]
    ]
    table = pd.concat(parts, axis=1)
    return (table - table.mean()).fillna(0.0).to_numpy()


def _log_spread(effect: np.ndarray, predictors: np.ndarray) -> float:
    cross = predictors.T @ effect
    explained = cross.T @ np.linalg.lstsq(predictors.T @ predictors, cross)[0]
    return float(np.linalg.slogdet(effect.T @ effect - explained)[1])


def fit(data: pd.DataFrame, task: Any, *, alpha: float = 0.05) -> dict[str, Any]:
    """Forward selection of each process's lagged causes by Wilks' test, Bonferroni-corrected."""
    blocks = {
        name: windows(_indicators(data[columns]), task.lengths, task.lags)
        for name, columns in task.processes.items()
    }
    pasts = {name: block[:, 1:].reshape(len(block), -1) for name, block in blocks.items()}
    level = alpha / (len(blocks) * (len(blocks) - 1))
    edges = []
    for effect, block in blocks.items():
        present, known = block[:, 0], pasts[effect]
        candidates = [name for name in blocks if name != effect]
        while candidates:
            spread, tests = _log_spread(present, known), {}
            for cause in candidates:
                width = pasts[cause].shape[1]
                rows = len(present) - known.shape[1] - (width + present.shape[1] + 3) / 2
                gain = spread - _log_spread(present, np.hstack([known, pasts[cause]]))
                tests[cause] = (chdtrc(width * present.shape[1], max(rows * gain, 0.0)), -gain)
            best = min(tests, key=tests.__getitem__)
            if not tests[best][0] < level:
                break
            edges.append((best, effect, 1))
            candidates.remove(best)
            known = np.hstack([known, pasts[best]])
    return {"edges": edges}
