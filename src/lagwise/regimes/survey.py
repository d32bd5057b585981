"""A first look at every term: do its scores keep one sign for longer than chance would have it?"""

import numpy as np
from scipy.fft import dct

from lagwise.regimes.scores import Scores

BLOCK = 16  # rows that are summed; a regime is longer
MOST_CELLS = 4_000_000  # blocks x terms: a limit on cost
FEWEST_BLOCKS = 8
LOOKS = 2 * np.log(8)  # the price of so many independent kinds of movement, about
ENOUGH_BLOCKS = 32  # for the scatter of their sums to be measured


def block_length(n_rows: int, n_terms: int) -> int:
    most = max(MOST_CELLS // n_terms, FEWEST_BLOCKS)
    return max(min(BLOCK, n_rows // FEWEST_BLOCKS), -(-n_rows // most), 1)


def in_blocks(values: np.ndarray, length: int) -> np.ndarray:
    """`[block, row, column]`, with zeros after the last row."""
    padded = np.zeros((-(-len(values) // length) * length, values.shape[1]), np.float32)
    padded[: len(values)] = values
    return padded.reshape(-1, length, values.shape[1])


def standardised(sums: np.ndarray, information: np.ndarray) -> np.ndarray:
    """blocks x terms: the `sums` of scores, as white noise of unit variance if no weight moves."""
    information = information + 1e-6
    found = sums - information * (sums.sum(axis=0) / information.sum(axis=0))
    found /= np.sqrt(information)
    if len(found) >= ENOUGH_BLOCKS:  # noise that is loud when the term is large scatters them more
        found /= np.sqrt((np.diff(found, axis=0) ** 2).mean(axis=0).clip(2) / 2)
    return found


def surplus(power: np.ndarray, count: np.ndarray | int) -> np.ndarray:
    """Twice the log-likelihood ratio that `count` squares with this sum have a variance above 1."""
    ratio = np.maximum(power / count, 1)
    return count * (ratio - 1 - np.log(ratio))


def persistence(white: np.ndarray) -> np.ndarray:
    """For each column, the best evidence of a slow movement, a period or a single spell."""
    n_blocks = len(white)
    power = np.cumsum(dct(white, axis=0, norm="ortho")[1:] ** 2, axis=0)
    counts = np.unique(np.geomspace(1, max(n_blocks // 2, 1), 10).astype(int))
    best = surplus(power[counts - 1], counts[:, None].astype(np.float32)).max(axis=0)
    if n_blocks > 4:
        band = surplus((power[3:] - power[:-3]).max(axis=0), 3)
        best = np.maximum(best, band - 2 * np.log(n_blocks / 3))
    # Where an effect feeds its own cause, every short block errs one way. That is no spell.
    totals = np.cumsum(np.pad(white - white.mean(axis=0), ((1, 0), (0, 0))), axis=0)
    for length in 2 ** np.arange(1, int(np.log2(n_blocks))):
        peak = ((totals[length:] - totals[:-length]) ** 2).max(axis=0)
        spell = surplus(peak / (length * (1 - length / n_blocks)), 1)
        best = np.maximum(best, spell - 2 * np.log(2 * n_blocks / length))
    return best - LOOKS


def survey(scores: Scores) -> np.ndarray:
    """For each term, the evidence that its weight moves, less its price. A level has none."""
    length = block_length(len(scores.rows), scores.prices.size)
    pulls, precisions = (
        in_blocks(it, length).transpose(0, 2, 1)
        for it in (scores.response * scores.weights, scores.weights**2)
    )
    layers = [in_blocks(scores.values[scores.rows - lag], length) for lag in scores.lags]
    sums = np.stack([pulls @ it for it in layers], axis=1).reshape(len(pulls), -1)
    information = np.stack([precisions @ it**2 for it in layers], axis=1).reshape(sums.shape)
    found = persistence(standardised(sums, information)) - scores.prices.ravel()
    found[scores.levels] = -np.inf
    return found


def suspects(excess: np.ndarray, most: int) -> np.ndarray:
    """The terms with the greatest `excess` of evidence, best first."""
    best = np.argpartition(-excess, min(most, len(excess) - 1))[:most]
    best = best[np.argsort(-excess[best], kind="stable")]
    return best[np.isfinite(excess[best])]
