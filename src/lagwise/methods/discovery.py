"""`discover` as a method of the workflow."""

from typing import Any

import pandas as pd

from lagwise.estimator import Estimator
from lagwise.linear.discovery import discover
from lagwise.methods import cgp, svar
from lagwise.methods.shared import as_task_series


def fit(data: pd.DataFrame, task: Any, **settings: Any) -> Estimator:
    return discover(as_task_series(data, task), **{"random_state": task.seed, **settings})


def warm_up(settings: dict[str, Any]) -> None:
    cgp.warm_up({})
    svar.warm_up({})
