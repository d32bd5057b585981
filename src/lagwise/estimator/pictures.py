"""What a model may ask the report to draw. These hold numbers and plain text, and no markup."""

from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True, eq=False)
class Curve:
    """An effect `y` at the values `x` of its cause, within a band from `low` to `high`.

    Attributes
    ----------
    readings
        Evenly spaced quantiles of the cause, from its least to its greatest.
    levels
        The name of each point, where the cause has a few states and nothing between them.
    """

    title: str
    x_label: str
    y_label: str
    x: np.ndarray
    y: np.ndarray
    low: np.ndarray
    high: np.ndarray
    readings: np.ndarray
    levels: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Surface:
    """The joint effect of two causes, as `values[y, x]`. Levels are as in `Curve`."""

    title: str
    x_label: str
    y_label: str
    value_label: str
    x: np.ndarray
    y: np.ndarray
    values: np.ndarray
    x_levels: tuple[str, ...] = ()
    y_levels: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Course:
    """A line for each column of `values`, whose index is as `as_frame` makes it.

    With `shares`, each row sums to 1 and they are drawn as bands: a timeline.
    """

    title: str
    y_label: str
    values: pd.DataFrame
    shares: bool = False


@dataclass(frozen=True, eq=False)
class Graphs:
    """Tables like `edges_`, by their titles, drawn side by side in one layout."""

    edges: dict[str, pd.DataFrame]


Picture = Curve | Surface | Course | Graphs
