"""Evidence that does not hang on one row.

Among thousands of pairs with heavy tails and few rows, two extreme readings will meet by chance.
"""

import numpy as np

from lagwise.regression.design import Design
from lagwise.regression.moments import side_by_side

FIRM_SHARE = 0.7  # set on simulations: of its penalty, which a term must earn without its best row


def evidence_without_best_row(design: Design, matrices: np.ndarray) -> np.ndarray:
    """`[effect, term]`: what each non-zero term adds, without the row that favours it most."""
    wide, moments = side_by_side(matrices), design.moments
    evidence = np.full(wide.shape, np.inf)
    for effect in np.flatnonzero(wide.any(axis=1)).tolist():
        terms = np.flatnonzero(wide[effect])
        inverse = np.linalg.inv(moments.covariance[terms[:, None], terms])
        slopes = inverse @ moments.covariance[terms, effect]
        # What the other terms leave of each term, and of the effect.
        own = inverse / inverse.diagonal()[:, None]
        filters = np.vstack([np.c_[np.zeros(len(terms)), own], np.r_[1, -slopes]])
        used = np.r_[effect, terms]
        left = design.filtered(filters, filters @ moments.means[used], used)
        causes, effects = left[:, :-1], left[:, -1:] + left[:, :-1] * slopes
        # A row of the data stands once in each completion of its gaps.
        sums = np.array([causes * effects * np.sign(slopes), causes**2, effects**2])
        sums = sums.reshape(3, -1, design.n_rows, len(terms)).sum(axis=1)
        link, first, second = sums.sum(axis=1, keepdims=True) - sums
        share = link.clip(0) ** 2 / (first * second).clip(1e-300)
        evidence[effect, terms] = -design.n_rows * np.log1p(-share.min(axis=0).clip(0, 1 - 1e-12))
    return evidence
