"""`CGPLiNGAM` as a method of the workflow."""

from itertools import permutations
from typing import Any

import pandas as pd

from lagwise.compiling import take_turns_compiling
from lagwise.linear.cgp import CGPLiNGAM
from lagwise.methods.shared import as_task_series, warm_up_series


def fit(data: pd.DataFrame, task: Any, **settings: Any) -> CGPLiNGAM:
    if "edges" in task.told:
        true = {(cause, effect) for cause, effect, lag in task.told["edges"] if lag == 0}
        pairs = list(permutations(data.columns, 2))
        settings["required"] = [pair for pair in pairs if pair in true]
        settings["forbidden"] = [pair for pair in pairs if pair not in true]
    model = CGPLiNGAM(**{"lags": task.lags, "random_state": task.seed, **settings})
    return model.fit(as_task_series(data, task))


def warm_up(settings: dict[str, Any]) -> None:
    take_turns_compiling("linear")
    for values in warm_up_series():
        CGPLiNGAM(lags=2, method=settings.get("method", "joint")).fit(values)
