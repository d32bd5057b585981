"""What the adapters of our own estimators share."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from filelock import FileLock
from numba.core import event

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


class _Turns(event.Listener):
    def __init__(self, path: Path) -> None:
        self.lock = FileLock(path, thread_local=True)

    def on_start(self, _: event.Event) -> None:
        self.lock.acquire(poll_interval=0.01)

    def on_end(self, _: event.Event) -> None:
        self.lock.release()


@cache
def take_turns_compiling(family: str) -> None:
    """Let one job at a time at numba's cache, whose index two writers can leave pointing astray."""
    event.register("numba:compiler_lock", _Turns(Path("results", f".{family}.lock")))
