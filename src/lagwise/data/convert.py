"""Arrays, DataFrames and lists of them become a `Series`."""

from typing import Any

import numpy as np
import pandas as pd

from lagwise.data.series import Series


def as_series(data: Any, *, time: str | None = None, recording: str | None = None) -> Series:
    """Return `data` as a `Series`; one that already is passes through."""
    if isinstance(data, Series):
        return data
    frames = [pd.DataFrame(part) for part in (data if isinstance(data, list) else [data])]
    table = pd.concat(frames)
    lengths = [len(frame) for frame in frames]
    if recording is not None:
        table = table.sort_values(recording, kind="stable")
        lengths = np.unique(table.pop(recording), return_counts=True)[1].tolist()
    if time is not None:
        table.pop(time)
    names = tuple(name if isinstance(name, str) else f"x{name}" for name in table.columns)
    return Series(table.to_numpy(dtype=float), names, np.cumsum([0, *lengths]))
