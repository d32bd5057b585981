"""The long delays of a fit, as notes, scores and settings."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from lagwise.estimator.learnt import Learnt
from lagwise.regression.penalties import edge_penalty


def far_edges(learnt: Learnt) -> np.ndarray:
    """`[layer, effect, cause]`: the edges past the order."""
    return learnt.fit.graph.matrices[learnt.design.order + 1 :] != 0


def with_delays_noted(learnt: Learnt, scores: pd.Series, far: range) -> Learnt:
    """With a note on its delays, and a score for the longest after the `scores` of the orders."""
    design, kept, reach = learnt.design, far_edges(learnt), len(learnt.in_full().matrices) - 1
    gains = learnt.fit.graph.evidence[design.order + 1 :][kept]
    gains -= edge_penalty(design.n_rows, design.size * reach)
    lags = np.unique(design.lag_table[design.order + 1 :][kept.any(axis=1)])
    note = (
        f"Order {design.order} scored best of {scores.index[0]} to {scores.index[-1]}. Of the "
        f"longer delays up to {max([reach, *far])}, these have an effect: "
        f"{', '.join(map(str, lags))}."
    )
    scores = scores.copy()
    scores[reach] = scores.min() - gains.sum()
    return replace(learnt, scores=scores, notes=[note])


def as_settings(terms: np.ndarray, names: Sequence[str], orders: range) -> dict[str, Any]:
    """The least `lags` among `orders`, and the `delays`, that hold `terms[lag, effect, cause]`."""
    lags, causes = np.nonzero(terms.any(axis=1))
    far = lags > orders[-1]
    delays = [(names[cause], int(lag)) for lag, cause in zip(lags[far], causes[far], strict=True)]
    return {"lags": int(lags[~far].max(initial=orders[0])), "delays": delays}
