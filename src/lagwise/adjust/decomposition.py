"""Least squares on deterministic terms, through gaps."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import cycle

import numpy as np
from scipy.sparse import csr_array, diags_array, eye_array

from lagwise.adjust.terms import Curve, Levels, LongWander, OwnCurve, OwnLines, Shift, Term
from lagwise.adjust.timeline import Timeline

SWEEPS = 4  # of backfitting; one is exact where the groups are balanced
RIDGE = 1e-3  # in rows; keeps a subject of few readings from wild weights
STIFFNESS = 0.02  # in rows; carries a long wander straight across a gap
CACHED_CELLS = 2**23  # of the bases that are kept; a shift is as quick to make as to copy
WIDEST = 24  # rows of one term's basis


def group_sums(columns: np.ndarray, codes: np.ndarray, n_groups: int) -> np.ndarray:
    """`[variable, group]`."""
    return np.array([np.bincount(codes, column, n_groups) for column in columns])


def blocks(basis: np.ndarray, codes: np.ndarray) -> csr_array:
    """The design in which each group of rows has its own copy of `basis`: rows x weights."""
    width, n_rows = basis.shape
    places = (codes[:, None] * width + np.arange(width)).ravel()
    return csr_array((basis.T.ravel(), places, np.arange(n_rows + 1) * width))


def block_grams(design: csr_array, basis: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """`[variable, group, weight, weight]`, over the readings; one serves all if none is missing."""
    width, seen = len(basis), ~missing if missing.any() else ~missing[:1]
    return np.array([(design.T @ (basis * it).T).reshape(-1, width, width) for it in seen])


class OwnFit:
    """Least squares on one term for each subject, at a cost that their number does not change."""

    def __init__(self, term: OwnCurve, timeline: Timeline, missing: np.ndarray) -> None:
        basis = term.basis(timeline)
        self.design = blocks(basis, timeline.subjects[0])
        ridge = np.full(term.width, RIDGE)
        if isinstance(term, OwnLines):
            ridge *= 1e-9, 1 / term.length
        self.inverses = np.linalg.inv(block_grams(self.design, basis, missing) + np.diag(ridge))

    def __call__(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The weights and the fitted course of `columns`, which are zero in their gaps."""
        moments = (columns @ self.design).reshape(len(columns), *self.inverses.shape[1:3], 1)
        weights = (self.inverses @ moments).reshape(len(columns), -1)
        return weights, weights @ self.design.T


class BandedFit:
    """As `OwnFit`, for a wander: at a cost that the number of its knots does not change."""

    def __init__(self, term: LongWander, timeline: Timeline, missing: np.ndarray) -> None:
        from scipy.sparse.linalg import splu  # slow to import, and only long tables need it

        self.design = design = term.design(timeline)
        rises = diags_array([-1.0, 1.0], offsets=[0, 1], shape=(term.size, term.size + 1))
        gram = design.T @ design + STIFFNESS * rises.T @ rises + 1e-9 * eye_array(term.size + 1)
        gaps = (design[it] for it in (missing if missing.any() else missing[:1]))
        self.factors = [splu((gram - it.T @ it).tocsc(), "NATURAL") for it in gaps]

    def __call__(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        pairs = zip(columns @ self.design, cycle(self.factors), strict=False)
        weights = np.array([factor.solve(moment) for moment, factor in pairs])
        return weights, weights @ self.design.T


def _curves(terms: Sequence[Term]) -> list[Curve]:
    """Those with a full basis."""
    return [it for it in terms if isinstance(it, Curve) and not isinstance(it, LongWander)]


@dataclass(frozen=True, eq=False)
class Decomposition:
    """Each term's `weights[variable, ...]`, and the `residuals[variable, step]`."""

    terms: tuple[Term, ...]
    weights: tuple[np.ndarray, ...]
    residuals: np.ndarray


class Decomposer:
    """Fits any set of terms to the same `columns[variable, step]`."""

    def __init__(self, columns: np.ndarray, timeline: Timeline) -> None:
        self.timeline, self.missing = timeline, np.isnan(columns)
        self.gappy = np.flatnonzero(self.missing.any(axis=1))
        self._cells = np.flatnonzero(self.missing)
        self._gaps = [np.flatnonzero(self.missing[it]) for it in self.gappy]
        self.counts = np.maximum(columns.shape[1] - self.missing.sum(axis=1), 1)
        self.centred = columns - (np.nansum(columns, axis=1) / self.counts)[:, None]
        self.centred[self.missing] = 0
        missing, kept = self.missing, CACHED_CELLS // (WIDEST * columns.shape[1])
        self._basis_of = lru_cache(kept)(lambda term: term.basis(timeline))
        self._own_fit = lru_cache(min(max(kept // 2, 2), 8))(
            lambda term, gaps: (OwnFit if isinstance(term, OwnCurve) else BandedFit)(
                term, timeline, missing & gaps
            )
        )

    def basis(self, terms: Sequence[Term]) -> np.ndarray:
        """A constant and the curves among `terms`, as rows."""
        curves = (
            it.basis(self.timeline)
            if isinstance(it, Shift) or it.size > WIDEST
            else self._basis_of(it)
            for it in _curves(terms)
        )
        return np.vstack([np.ones(self.centred.shape[1]), *curves])

    def _inverses(self, basis: np.ndarray, swept: np.ndarray, terms: Sequence[Term]) -> np.ndarray:
        """`swept` is the sum of squares that each row of `basis` has lost to other terms."""
        gram = basis @ basis.T
        grams = np.repeat(gram[None], len(self.centred) if len(self.gappy) else 1, axis=0)
        for variable, gaps in zip(self.gappy, self._gaps, strict=True):
            lost = basis.take(gaps, axis=1)
            grams[variable] -= lost @ lost.T
        ridges = [0, *(it.ridge for it in _curves(terms) for _ in range(it.size))]
        damping = 1e-11 * gram.diagonal() + 1e-6 * swept + ridges + 1e-300
        return np.linalg.inv(grams + np.diag(damping))

    def _subtract(self, residuals: np.ndarray, part: np.ndarray) -> None:
        residuals -= part
        residuals.put(self._cells, 0)

    def fit(self, terms: Sequence[Term]) -> Decomposition:
        basis, residuals = self.basis(terms), self.centred.copy()
        own = {
            it: self._own_fit(it, bool(len(self.gappy)))
            for it in terms
            if isinstance(it, OwnCurve | LongWander)
        }
        # A shift or a trend is so like the subjects' own lines that backfitting would crawl.
        shares, swept = {}, np.zeros(len(basis))
        for curve in own:
            shares[curve], held = self._own_fit(curve, False)(basis)
            basis, swept = basis - held, swept + np.square(held).sum(axis=1)
        inverses = self._inverses(basis, swept, terms)
        slopes = np.zeros((len(residuals), len(basis)))
        codes = {it: it.codes(self.timeline) for it in terms if isinstance(it, Levels)}
        counts = {it: group_sums(~self.missing, codes[it], it.size + 1).clip(1) for it in codes}
        weights: dict[Term, np.ndarray] = dict.fromkeys(terms, np.zeros(()))
        for _ in range(SWEEPS if (codes or own) and len(terms) > 1 else 1):
            for term, groups in codes.items():
                change = group_sums(residuals, groups, term.size + 1) / counts[term]
                weights[term] = weights[term] + change
                self._subtract(residuals, change[:, groups])
            for curve, fit in own.items():
                change, part = fit(residuals)
                weights[curve] = weights[curve] + change
                self._subtract(residuals, part)
            change = (inverses @ (residuals @ basis.T)[..., None])[..., 0]
            slopes += change
            self._subtract(residuals, change @ basis)
        curves = _curves(terms)
        parts = np.split(slopes[:, 1:], np.cumsum([it.size for it in curves])[:-1], axis=1)
        weights.update(zip(curves, parts, strict=False))
        weights.update({it: weights[it] - slopes @ share for it, share in shares.items()})
        residuals.put(self._cells, np.nan)
        return Decomposition(tuple(terms), tuple(weights[it] for it in terms), residuals)


def course(term: Term, weights: np.ndarray, timeline: Timeline) -> np.ndarray:
    """`[variable, step]`: one term's part of the columns."""
    if isinstance(term, Levels):
        return weights[:, term.codes(timeline)]
    if isinstance(term, OwnCurve):
        return weights @ blocks(term.basis(timeline), timeline.subjects[0]).T
    if isinstance(term, LongWander):
        return weights @ term.design(timeline).T
    assert isinstance(term, Curve)
    return weights @ term.basis(timeline)
