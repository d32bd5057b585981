"""What a term of a structural VAR must earn to be kept."""

import numpy as np

from lagwise.linear.pruning import edge_penalty

WEAKEST = 10.0  # no edge is cheaper than BIC makes it for this many rows


def term_prices(
    n_rows: int, allowed: np.ndarray, kept: np.ndarray | None = None, typical: float | None = None
) -> np.ndarray:
    """`[lag, effect, cause]`: what each term must add to twice the log-likelihood.

    The odds against a term are those among its kind (one lag; own or cross) in the graph `kept`.
    Before there is a graph, each variable is expected to have one cause and its own last value.
    At lag 0 the price also follows the evidence of the `typical` edge: among weak edges, weak
    evidence already favours one more, and among strong ones it is more likely chance.
    """
    depth, size = allowed.shape[:2]
    own = np.eye(size, dtype=bool)
    prices = np.full(allowed.shape, edge_penalty(n_rows, depth * size))
    if kept is None:
        prices[1, own] = edge_penalty(n_rows, 1)
        return prices
    for lag in range(depth):
        expected = n_rows if lag or typical is None else max((typical / 5) ** 2, WEAKEST)
        for kind in (own, ~own):
            possible, count = allowed[lag] & kind, kept[lag, kind].sum()
            # Within one step, a pair has room for one edge.
            places = possible.sum() if lag else (possible | possible.T).sum() / 2
            prices[lag, kind] = edge_penalty(expected, (places - count + 1) / (count + 1))
    return prices
