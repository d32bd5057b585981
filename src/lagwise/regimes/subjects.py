"""Regimes that sort subjects, whose weights may differ by degrees and fall into no groups."""

from dataclasses import replace

import numpy as np
import pandas as pd

from lagwise.adjust.timeline import Timeline
from lagwise.regimes.detection import Detection, detect
from lagwise.regimes.pooled import Pooled

MOSTLY = 0.8  # of a subject's rows, in one regime


def _separation(pooled: Pooled, found: Detection) -> float | None:
    """If the regimes sort subjects: how well, by Calinski and Harabasz's ratio beyond chance.

    It is 1 where two groups explain as much of the weights' scatter as they leave.
    """
    if found.probabilities is None:
        return None
    scores = pooled.scores
    subjects = pd.factorize(Timeline.of(pooled.table).subjects[0][scores.rows])[0]
    shares = pd.DataFrame(found.probabilities).groupby(subjects).mean().to_numpy()
    homes = shares.argmax(axis=1)
    if not 1 < len(set(homes)) < len(homes) or shares.max(axis=1).mean() < MOSTLY:
        return None
    terms = np.union1d(scores.present, list(found.switching)).astype(int)
    regressors = scores.regressors(terms)
    parts = regressors * scores.response[:, scores.parts(terms)[1]], regressors**2

    def explained(groups: np.ndarray) -> float:
        sums, sizes = (pd.DataFrame(it).groupby(groups).sum().to_numpy() for it in parts)
        return float(np.sum(sums**2 / sizes.clip(1e-9)))

    one, regimes, each = map(explained, (0 * subjects, homes[subjects], subjects))
    cuts, spare = len(set(homes)) - 1, len(homes) - len(set(homes))
    between = (regimes - one) / cuts - len(terms)
    within = max((each - regimes) / spare - len(terms), np.sqrt(2 * len(terms) / spare))
    return between / within / (len(homes) - 2)


def distinct_groups(pooled: Pooled, found: Detection) -> Detection:
    """What was `found`; but of groups of subjects, the number that is most distinct, or none."""
    if found.probabilities is None or _separation(pooled, found) is None:
        return found
    fewer = (detect(pooled.scores, it) for it in range(2, found.probabilities.shape[1]))
    rated = ((_separation(pooled, it) or 0.0, it) for it in (found, *fewer))
    separation, best = max(rated, key=lambda it: it[0])
    if separation < 1:
        return Detection()
    # What is left to move is then the subjects' own scatter, which has been allowed for.
    return replace(best, unexplained=0.0)
