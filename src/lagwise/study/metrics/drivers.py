"""What a fit makes of the pairs of variables that share a hidden driver."""

from itertools import combinations
from typing import Any

import numpy as np

from lagwise.datasets.delayed import DrivenSample
from lagwise.study.metrics.graphs import comparable, edges_of
from lagwise.study.runs import Run


def score_fit(
    fit: dict[str, Any], run: Run, sample: DrivenSample, job: dict[str, Any]
) -> dict[str, Any]:
    """A method that cannot report such pairs has reported none."""
    driven = {
        frozenset(pair)
        for reached in abs(sample.loadings).sum(axis=0).T > 0
        for pair in combinations(set(np.array(run.variables)[reached]) & set(fit["nodes"]), 2)
    }
    reported = set(map(frozenset, fit["confounded_pairs"] or []))
    found, true = (
        comparable(edges, fit["nodes"], "summary")
        for edges in (edges_of(fit["edges"]), run.truth["edges"])
    )
    return {
        "pair_recall": len(reported & driven) / len(driven) if driven else np.nan,
        "false_pairs": len(reported - driven),
        "driven_edges": sum({cause, effect} in driven for cause, effect, _ in found - true),
    }
