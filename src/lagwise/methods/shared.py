"""What the adapters of our own estimators share."""

from typing import Any

import numpy as np
import pandas as pd

from lagwise.data.series import Series


def as_task_series(data: pd.DataFrame, task: Any) -> Series:
    categories = {name: tuple(it) for name, it in task.categories.items() if name in data}
    bounds = np.concatenate([[0], np.cumsum(task.lengths)])
    values = np.array(data, order="C")
    return Series(values, tuple(data.columns), bounds, categories=categories)


def warm_up_series() -> list[np.ndarray]:
    """A small table, whole and with gaps, to lead a linear estimator through its kernels."""
    rng = np.random.default_rng(0)
    values = rng.laplace(size=(121, 3)).cumsum(axis=1)
    values = values[1:] + 0.5 * values[:-1]
    return [values, np.where(rng.random(values.shape) < 0.03, np.nan, values)]
