"""Bringing a graph within the constraints that the data goes against."""

from dataclasses import replace

import numpy as np

from lagwise.core.graphs import add_edge, reachable
from lagwise.regression.design import Design
from lagwise.regression.weights import Weights
from lagwise.svar.search import FreeLagFit, as_fit


def obeying(fit: FreeLagFit, design: Design, allowed: np.ndarray) -> FreeLagFit:
    """`fit` with only `allowed` terms. A lag-0 edge that is not turns round, if it may.

    A search that must do without a real effect makes up for it with false edges, and loses true
    ones. So the search had these terms, and they leave only now.
    """
    terms, evidence, oriented = fit.matrices != 0, fit.evidence.copy(), fit.oriented.copy()
    turning = np.argwhere(terms[0] & ~allowed[0] & allowed[0].T)
    terms &= allowed
    paths = reachable(terms[0])
    for effect, cause in turning[np.argsort(-evidence[0][*turning.T], kind="stable")].tolist():
        if not paths[effect, cause]:
            terms[0, cause, effect] = oriented[cause, effect] = add_edge(paths, cause, effect)
            evidence[0, cause, effect] = evidence[0, effect, cause]
    weights = Weights(design, terms)
    weights.climb()
    order = np.argsort(paths.sum(axis=1), kind="stable")
    obedient = as_fit(weights, evidence * allowed, oriented, order)
    return replace(obedient, turns_on_signs=fit.turns_on_signs)
