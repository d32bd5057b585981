"""How well a set of edges matches the true one. A variable's own lags never count."""

from collections.abc import Iterable, Sequence

import numpy as np

Edge = tuple[str, str, int]


def edges_of(records: Iterable[dict]) -> list[Edge]:
    """From the form in which a fit stores them."""
    return [(edge["cause"], edge["effect"], edge["lag"]) for edge in records]


def comparable(edges: Iterable[Sequence], nodes: Sequence[str], matched: str) -> set[Edge]:
    """The edges among `nodes`: at lag 0 ("instant"), lag by lag ("lagged") or pair by pair."""
    known = set(nodes)
    return {
        (cause, effect, lag if matched == "lagged" else 0)
        for cause, effect, lag in edges
        if cause != effect and {cause, effect} <= known and (matched != "instant" or lag == 0)
    }


def edge_metrics(found: set[Edge], true: set[Edge]) -> dict[str, float]:
    """F1 is 1 where both are empty. In the Hamming distance, a reversed edge costs one."""
    hits, extra, missed = len(found & true), found - true, true - found
    reversed_edges = sum((effect, cause, 0) in missed for cause, effect, lag in extra if lag == 0)
    return {
        "f1": 2 * hits / (len(found) + len(true)) if found or true else 1.0,
        "precision": hits / len(found) if found else np.nan,
        "recall": hits / len(true) if true else np.nan,
        "shd": len(extra) + len(missed) - reversed_edges,
        "exact": float(found == true),
        "found_edges": len(found),
        "false_edges": len(extra),
    }


def auroc(scores: np.ndarray, nodes: Sequence[str], true: set[Edge]) -> float:
    """The chance that a true ordered pair outscores a false one; ties count half."""
    index = {name: position for position, name in enumerate(nodes)}
    is_true = np.zeros(scores.shape, dtype=bool)
    for cause, effect, _ in true:
        is_true[index[cause], index[effect]] = True
    scores = np.where(np.isnan(scores), -np.inf, scores)
    positive = scores[is_true]
    negative = np.sort(scores[~is_true & ~np.eye(len(nodes), dtype=bool)])
    if not positive.size or not negative.size:
        return np.nan
    below, not_above = negative.searchsorted(positive), negative.searchsorted(positive, "right")
    return float(np.mean(below + not_above) / 2 / negative.size)
