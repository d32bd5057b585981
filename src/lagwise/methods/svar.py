"""`StructuralVAR` as a method of the workflow."""

from typing import Any

import pandas as pd

from lagwise.compiling import take_turns_compiling
from lagwise.linear.svar import StructuralVAR
from lagwise.methods.shared import as_task_series, warm_up_series


def fit(data: pd.DataFrame, task: Any, **settings: Any) -> StructuralVAR:
    model = StructuralVAR(**{"lags": task.lags, "random_state": task.seed, **settings})
    return model.fit(as_task_series(data, task))


def warm_up(settings: dict[str, Any]) -> None:
    take_turns_compiling("linear")
    for values in warm_up_series():
        StructuralVAR(lags=2).fit(values)
