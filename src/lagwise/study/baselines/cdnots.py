"""CDNOTS+ with the RCoT test of conditional independence, from Bloomberg's Causal-TS package."""

from typing import Any

import numpy as np
import pandas as pd
import torch
from causalts import run_cdnots_plus
from causalts.ci_tests import create_ci_test

from .tables import interpolated, standardised


def fit(
    data: pd.DataFrame, task: Any, *, alpha: float = 0.01, time_node: bool = True
) -> dict[str, Any]:
    """The defaults are the package's. `time_node` adds time as a possible cause of every column."""
    torch.set_num_threads(1)
    torch.manual_seed(task.seed)
    table, names = standardised(interpolated(data)), data.columns
    test = create_ci_test("rcot", table.to_numpy(), device="cpu")
    found = run_cdnots_plus(table, test, num_lags=task.lags, alpha=alpha, include_C=time_node)
    links = np.argwhere(found.cg_tig[: len(names), : len(names)] == 1)
    return {"edges": [(names[cause], names[effect], lag) for cause, effect, lag in links]}


def warm_up(settings: dict[str, Any]) -> None:
    """The package imports a test when it is first asked for."""
    create_ci_test("rcot", np.eye(2), device="cpu")
