"""The models of given regimes for any estimator: they share edges, and each fits its weights."""

import numpy as np

from lagwise.core.errors import InputError, quoted
from lagwise.core.knowledge import parse_edges
from lagwise.estimator.regression import RegressionModel
from lagwise.regimes.detection import SHORT_LIST
from lagwise.regimes.joint import CHANGE_PRICE
from lagwise.regimes.pooled import Family, Pooled
from lagwise.regimes.segmentation import Segmenter, contrasts
from lagwise.regimes.survey import suspects


class Apart:
    """Refits the `pooled` model in each regime, with a free choice only where regimes differ."""

    def __init__(self, pooled: Pooled, least_change: float) -> None:
        self.pooled, self.least_change = pooled, least_change

    def _differences(self, labels: np.ndarray, count: int) -> np.ndarray:
        """`[lag, effect, cause]`, by the score test of the pooled fit."""
        scores, size = self.pooled.scores, self.pooled.size
        members = (labels[scores.rows, None] == np.arange(count)).astype(float)
        segmenter = Segmenter(scores, suspects(contrasts(scores, members), SHORT_LIST))
        least = self.least_change**2 * len(members) / 4
        chosen, gains = segmenter.choose(members, segmenter.prices + CHANGE_PRICE + least)
        slopes = ~segmenter.is_level[chosen]
        lag, effect, column = scores.parts(segmenter.terms[chosen[slopes]])
        found = np.zeros(self.pooled.terms.shape)
        np.add.at(found, (lag, effect, column % size), gains[slopes])
        return found

    def _fit(self, inside: np.ndarray, **settings: object) -> RegressionModel:
        pooled = self.pooled
        if "allow_drivers" in pooled.model.get_params():
            settings["allow_drivers"] = False
        model = pooled.fit(inside, **settings)
        if lost := [it for it in model.left_out_ if it not in pooled.model.left_out_]:
            raise InputError(
                f"{quoted(lost)} cannot be modelled in one of the regimes, as "
                f"{model.left_out_[lost[0]]} there. `exclude` it, or use StructuralVAR."
            )
        return model

    def fit(self, labels: np.ndarray, count: int) -> Family:
        """`labels` has each row's regime, of `count`; a row with another number is not used."""
        pooled, names = self.pooled, self.pooled.series.variables
        differences = self._differences(labels, count)
        # A link may show at another lag than its own, or in the other direction.
        free = differences.any(axis=0) | differences[0].T.astype(bool)
        by_lag = pooled.has_free_lags
        edges = pooled.listed_by(pooled.model) != 0
        order = {}
        if (
            longest := np.flatnonzero(differences.any(axis=(1, 2))).max(initial=0)
        ) > pooled.model.lags_:
            order = {"lags": int(longest)}

        def named(terms: np.ndarray) -> list[tuple[object, ...]]:
            cells = np.argwhere(terms).tolist()
            return [(names[c], names[e], lag)[: 2 + by_lag] for lag, e, c in cells]

        # The pooled fit has edges that only mend its mixing of the regimes.
        firsts = [self._fit(labels == it, **order) for it in range(count)]
        confirmed = np.any([pooled.listed_by(it) for it in firsts], axis=0)
        shared = edges & ~free & (confirmed | ~differences.sum(axis=(0, 2)).astype(bool)[:, None])
        closed = np.asarray(~shared & ~free)
        closed = (
            closed[: firsts[0].lags_ + 1]
            if by_lag
            else closed[:1] & ~np.eye(len(names), dtype=bool)
        )
        given = (parse_edges(it, getattr(pooled.model, it)) for it in ("forbidden", "required"))
        forbidden, required = ([it[: 2 + (it[2] is not None)] for it in own] for own in given)
        limits = {"forbidden": forbidden + named(closed), "required": required + named(shared)}
        models = [self._fit(labels == it, **order, **limits) for it in range(count)]
        for model in models:
            model.notes_, model.contradictions_ = [], None

        present = np.array([pooled.listed_by(it) != 0 for it in models])
        evidence = np.maximum(
            differences.sum(axis=0), differences[0].T * ~present[:, 0].all(axis=0)
        )
        moved = (differences > 0) | ~present.all(axis=0) | (not by_lag)
        listed = evidence * (present.any(axis=0) & moved)
        return Family(
            models, differences, listed, sum(it.n_parameters_ for it in models), pooled.model.notes_
        )
