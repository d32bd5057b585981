"""What `lagwise fit` does to a table, as a method of the workflow."""

from typing import Any

import pandas as pd

from lagwise.analysis.fitting import fit_series
from lagwise.analysis.options import Options
from lagwise.estimator import Estimator
from lagwise.methods.shared import as_task_series


def fit(data: pd.DataFrame, task: Any, **options: Any) -> Estimator:
    return fit_series(as_task_series(data, task), Options(processes=task.processes, **options))
