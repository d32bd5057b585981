"""Paths that leak: where a step is too coarse for a link, its cause's causes seem to act as well.

If m acts on e all through a step, no few terms of m's readings say all that it does. Whatever
drives m then tells a little more of m between its readings, and so passes for a cause of e.
"""

from collections.abc import Sequence

import numpy as np

from lagwise.nonlinear.fitted import Fitted

# Set on simulated flows.
MANY_TERMS = 3  # of one cause in one equation: they approximate a link, and do not describe it
LEAK = 0.3  # the most that leaks, as a share of the evidence for the link


def leaking_pairs(fits: Sequence[Fitted]) -> np.ndarray:
    """`[effect, cause]`: the pairs that such a path may explain."""
    size, variables = len(fits), fits[0].screen.library.variables
    evidence, counts = np.zeros((2, size, size))
    for effect, fit in enumerate(fits):
        for cause in {it for it in variables[list(fit.losses)].tolist() if it < size} - {effect}:
            terms = [it for it in fit.ordered if cause in variables[list(it.parents)]]
            evidence[effect, cause], counts[effect, cause] = fit.loss_of(terms), len(terms)
    leaks = np.zeros((size, size), dtype=bool)
    for effect, middle in np.argwhere(counts >= MANY_TERMS):
        leaks[effect] |= (evidence[effect] < LEAK * evidence[effect, middle]) & (
            evidence[effect] < evidence[middle]
        )
    return leaks & (evidence > 0)
