"""Score tests of the terms that an equation lacks: which few are worth a fit."""

from collections.abc import Callable
from functools import cache, cached_property, lru_cache

import numpy as np
from numba import njit
from scipy.linalg.lapack import dtrtri

from lagwise.nonlinear.glm import ROUNDING
from lagwise.nonlinear.terms import MOST_CACHED_CELLS, Library, Term
from lagwise.regression.sums import products, weighted_gram

COPY = 2e-5  # of a sum of squares in single precision; a function with less left adds nothing
LEAST_SIDE = 5  # rows on each side of a threshold
# Limits on cost.
MOST_PAIRS = 100_000  # of factors, in one screen
MOST_PAIR_ROWS = 2e8  # pairs times rows, past which later factors meet on a part of the rows
FEWEST_LEADING = 64  # factors that meet all others on all rows
SHORTLIST = 16  # products that are tested beside the terms of the equation


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _growing_gains(own: np.ndarray, shared: np.ndarray, links: np.ndarray) -> np.ndarray:
    """`[parent, n - 1]`: what a parent's first n functions add, by Gaussian elimination.

    `shared` has their products with the equation's orthonormal columns; `links`, with its scores.
    """
    count, width = own.shape[:2]
    gains, left = np.zeros((count, width)), np.empty((width, width))
    for parent in range(count):
        link, total = links[parent].copy(), 0.0
        for a in range(width):
            for b in range(a + 1):
                left[a, b] = own[parent, a, b]
                for c in range(shared.shape[2]):
                    left[a, b] -= shared[parent, a, c] * shared[parent, b, c]
        for a in range(width):
            if left[a, a] > COPY * own[parent, a, a]:
                for c in range(link.shape[1]):
                    total += link[a, c] ** 2 / left[a, a]
                for b in range(a + 1, width):
                    factor = left[b, a] / left[a, a]
                    for c in range(a + 1, b + 1):
                        left[b, c] -= factor * left[c, a]
                    for c in range(link.shape[1]):
                        link[b, c] -= factor * link[a, c]
            gains[parent, a] = total
    return gains


def whitening(gram: np.ndarray) -> np.ndarray:
    """What makes the columns that have this `gram` matrix orthonormal."""
    ridge = np.diag(100 * ROUNDING * gram.diagonal() + 1e-200)
    return dtrtri(np.linalg.cholesky(gram + ridge), lower=True)[0]


def white(scores: np.ndarray) -> np.ndarray:
    return whitening(scores @ scores.T) @ scores


class Offer:
    """Some `terms` that are tested beside one equation after another, on the sums that it keeps."""

    def __init__(self, library: Library, terms: tuple[Term, ...]) -> None:
        self.columns = columns = library.columns(terms)[1:]
        self.firsts = np.cumsum([0] + [it.size for it in terms[:-1]])
        self.own = np.einsum("ij,ij->i", columns, columns)
        self.products_with = cache(lambda term: products(columns, library.columns_of(term)).T)

    def correlate(self, signals: np.ndarray) -> np.ndarray:
        """`[signal, column]`."""
        return products(self.columns, np.ascontiguousarray(signals)).T


class Screen:
    """The tests on one library. A gain is in twice the log-likelihood."""

    def __init__(self, library: Library) -> None:
        self.library, self.n_rows = library, library.design.n_rows
        self._cuts = lru_cache(256)(self._cuts_of)
        kept = int(np.clip(MOST_CACHED_CELLS // (4 * SHORTLIST * len(library.rows)), 1, 8))
        self.offer = lru_cache(kept)(lambda terms: Offer(library, terms))
        self.recent: Callable[[object], dict[str, np.ndarray]] = lru_cache(16)(lambda _: {})

    def _gain(self, shares: np.ndarray, width: int) -> np.ndarray:
        """Of explaining these `shares` of the scores, summed over `width` of them."""
        return -self.n_rows * width * np.log1p(-(shares / width).clip(0, 1 - 1e-12))

    def functions(self, shared: np.ndarray, links: np.ndarray) -> np.ndarray:
        """`[parent, n - 1]`: the gain of its first n functions, as in `_growing_gains`."""
        gains = _growing_gains(self.library.own_products, shared, links)
        return self._gain(gains, links.shape[2])

    @cached_property
    def _pair_sizes(self) -> np.ndarray:
        """The inverse variance of each product of two factors, summed; zero within one parent."""
        factors, owners = self.library.factors
        squares = factors**2
        sizes = squares @ squares.T - (factors @ factors.T) ** 2 / factors.shape[1]
        return (owners[:, None] != owners) / sizes.clip(1e-3 * factors.shape[1])

    def _leading(self, terms: list[Term]) -> tuple[np.ndarray, np.ndarray]:
        """Which factors these `terms` have, and those that are multiplied by all others."""
        owners = self.library.factors[1]
        present = np.isin(owners, [parent for term in terms for parent in term.parents])
        early = np.arange(len(owners)) < MOST_PAIRS // len(owners)
        return present, np.flatnonzero(present | early)

    def merits(self, terms: list[Term], scores: np.ndarray) -> np.ndarray:
        """`[leading factor, factor]`: how much their product has to do with the `scores`."""
        factors, (present, leading) = self.library.factors[0], self._leading(terms)
        size, n_rows = factors.shape
        late = ~present[leading] & (leading >= max(MOST_PAIR_ROWS // factors.size, FEWEST_LEADING))
        fewer = min(int(MOST_PAIR_ROWS // (size * max(late.sum(), 1))), n_rows)
        merit = np.zeros((len(leading), size), np.float32)
        for score in white(scores).astype(np.float32):
            if np.where(late, fewer, n_rows).sum() > factors.size / 2:  # all pairs cost no more
                merit += weighted_gram(factors, score)[leading] ** 2
                continue
            for which, count in ((~late, n_rows), (late, fewer)):
                scaled = factors[leading[which], :count]
                scaled *= score[:count]
                merit[which] += (scaled @ factors[:, :count].T) ** 2 * (n_rows / count)
        # A product of parents that the equation has is cheaper, so it needs less to be promising.
        merit *= self._pair_sizes[leading] * (1 + present[leading, None] / 2 + present / 2)
        return merit

    def shortlist(
        self, terms: list[Term], merits: Callable[[], np.ndarray], allowed: np.ndarray
    ) -> list[Term]:
        """The products of `allowed` parents that have most of the `merits` beside `terms`."""
        library, owners = self.library, self.library.factors[1]
        if (usable := allowed[owners]).sum() < 2:
            return []
        leading = self._leading(terms)[1]
        merit, leading = merits()[usable[leading]] * usable, leading[usable[leading]]
        count = min(2 * SHORTLIST, merit.size - 1)
        best = np.argpartition(-merit.ravel(), count)[: count + 1]
        first, second = np.divmod(best[merit.ravel()[best] > 0], len(owners))
        pairs = zip(owners[leading[first]].tolist(), owners[second].tolist(), strict=True)
        return sorted({library.product(*pair) for pair in pairs}.difference(terms))

    def gains(self, offer: Offer, shared: np.ndarray, links: np.ndarray) -> list[float]:
        """Of each term offered, from its products with orthonormal columns and white scores."""
        left = offer.own - (shared**2).sum(axis=0)
        shares = (links**2).sum(axis=0) / left.clip(COPY * offer.own + 1e-9)
        return self._gain(np.add.reduceat(shares, offer.firsts), len(links)).tolist()

    def _cuts_of(self, parent: int) -> tuple[np.ndarray, ...]:
        """A parent's rows from its greatest value down, and for each place where it may be cut:
        the rows above, the cut, and what a line leaves of a step and of a kink there."""
        values = self.library.values(parent)
        order = np.argsort(-values, kind="stable")
        values, n_rows = values[order], len(order)
        side = int(LEAST_SIDE / self.library.design.weight)
        last = np.flatnonzero(values[:-1] > values[1:])
        last = last[(last >= side - 1) & (last < n_rows - side)]
        cuts, above, mean = (values[last] + values[last + 1]) / 2, last + 1, values.mean()
        line, at = values - mean, cuts - mean
        first, second, whole = line.cumsum()[last], (line**2).cumsum()[last], line @ line + 1e-12
        step = above - above**2 / n_rows - first**2 / whole
        kink = second - 2 * at * first + at**2 * above
        kink -= (first - at * above) ** 2 / n_rows + (second - at * first) ** 2 / whole
        return order, values, last, cuts, step.clip(1e-6), kink.clip(1e-6)

    def thresholds(self, parent: int, scores: np.ndarray) -> list[tuple[Term, float]]:
        """The best step and kink, with their gains, in an equation that has the parent's line."""
        order, values, last, cuts, step, kink = self._cuts(parent)
        if not len(cuts):
            return []
        scores = white(scores)[:, order]
        above = scores.cumsum(axis=1)[:, last]
        beyond = (scores * values).cumsum(axis=1)[:, last] - cuts * above
        steps, kinks = (above**2).sum(axis=0) / step, (beyond**2).sum(axis=0) / kink
        gains = self._gain(np.array([steps.max(), kinks.max()]), len(scores))
        return [
            (Term((parent,), "step", cut=float(cuts[steps.argmax()])), gains[0]),
            (Term((parent,), "kink", cut=float(cuts[kinks.argmax()])), gains[1]),
        ]
