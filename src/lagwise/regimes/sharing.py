"""The models of given regimes where every term is a line: shared terms have one weight."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from lagwise.core.errors import InputError
from lagwise.core.graphs import reachable
from lagwise.core.knowledge import Knowledge
from lagwise.estimator.regression import RegressionModel
from lagwise.regimes.graphs import JointGraphs
from lagwise.regimes.joint import JointRegressions
from lagwise.regimes.pooled import Family, Pooled, with_lags, withholds
from lagwise.regression.comparison import FEW_TIES
from lagwise.regression.delays import Delay, as_layers
from lagwise.regression.density import fit_noise
from lagwise.regression.design import Design
from lagwise.regression.fit import LinearFit
from lagwise.regression.gaps.completion import first_design
from lagwise.regression.guards.limits import count_windows, rows_needed
from lagwise.regression.guards.rows import defined_rows
from lagwise.regression.moments import side_by_side
from lagwise.regression.ordering import causal_order
from lagwise.regression.orientation import below
from lagwise.regression.penalties import edge_penalty, term_penalties
from lagwise.regression.volatility import weighted

N_BATCHES = 48  # of rows, whose scatter is then known to a fifth
SHORTEST_BATCH = 20


class Sharing:
    """Fits the regimes of a `pooled` structural VAR together."""

    def __init__(self, pooled: Pooled, least_change: float) -> None:
        self.pooled, self.least_change, model = pooled, least_change, pooled.model
        self.data = model.prepared(pooled.table, model._orders()[0])
        if "volatility" in model.allowed_for:
            self.data = weighted(self.data, model.random_state)
        defined = defined_rows(pooled.table)
        self.rows = np.arange(pooled.table.n_steps) if defined is None else defined
        lags, causes = np.nonzero(pooled.terms.any(axis=1))
        delays = set(map(Delay, causes.tolist(), lags.tolist()))
        self.layers = as_layers(delays, pooled.size, pooled.order)
        self.reach = pooled.order if self.layers is None else int(self.layers.max())
        self._whole: Design | None = None
        self._withheld: list[RegressionModel] | None = None

    def _design(self, inside: np.ndarray) -> tuple[Design, np.ndarray]:
        """That of one regime, and each row's place in the table. Gaps are drawn in the regime."""
        data, order = self.data, self.pooled.order
        rng = np.random.default_rng(self.pooled.model.random_state)
        rows, bounds = with_lags(inside[self.rows], data.bounds, self.reach)
        enough = count_windows(bounds, self.reach) >= 2 * rows_needed(self.pooled.size, order)
        if enough and (gaps := np.isnan(data.values[rows])).any() and (~gaps).sum(0).min() > order:
            sizes = None if data.volatility is None else data.volatility[rows]
            part = replace(data, values=data.values[rows], bounds=bounds, volatility=sizes)
            with suppress(InputError):  # a column may stand still throughout the regime
                design = first_design(part, order, rng, self.layers)
                return design, self.rows[rows[design.rows % len(rows)]]
        if self._whole is None:
            crowded = not data.supports(order)
            self._whole = first_design(data, order, rng, self.layers, crowded)
        whole = self._whole
        kept = inside[places := self.rows[whole.rows % len(self.rows)]]
        weights = None if whole.row_weights is None else whole.row_weights[kept]
        count = round(kept.sum() * whole.weight)
        design = replace(whole, rows=whole.rows[kept], n_rows=count, screened=False)
        weights = None if weights is None else weights / weights.mean()
        return replace(design, row_weights=weights), places[kept]

    def _by_layer(self, design: Design, terms: np.ndarray) -> np.ndarray:
        return design.by_layer(
            np.pad(terms, ((0, max(self.reach + 1 - len(terms), 0)), (0, 0), (0, 0)))
        )

    def _penalties(self, designs: list[Design]) -> tuple[np.ndarray, Knowledge]:
        """The pooled fit's terms have been vetted once, and a required pair keeps its lag there."""
        pooled, n_rows = self.pooled, sum(it.n_rows for it in designs)
        full, scores = pooled.knowledge, pooled.listed_by(pooled.model) + pooled.terms
        pinned = full.required_pairs & pooled.terms & (scores == scores.max(axis=0))
        allowed, required, kept = (
            self._by_layer(designs[0], it)
            for it in (full.allowed, full.required | pinned, pooled.terms)
        )
        penalties = term_penalties(n_rows, allowed, kept)
        penalties[pooled.order + 1 :] = edge_penalty(n_rows, pooled.size * self.reach)
        penalties[kept] = np.minimum(penalties[kept], edge_penalty(n_rows, 2))
        seen = sum(it.n_rows * (1.0 if it.shares is None else it.shares) for it in designs) / n_rows
        penalties = np.where(allowed, penalties / np.maximum(seen, 1e-6), np.inf)
        knowledge = Knowledge(allowed, required, full.required_pairs)
        return side_by_side(np.where(required, -np.inf, penalties)), knowledge

    def _thinness(self, places: list[np.ndarray], design: Design) -> np.ndarray:
        """`[effect, column]`: by how much a regime lacks the readings to show a difference.

        Filled gaps pass for readings, and a cause that is seldom seen leaves its effect to the
        variables next to it.
        """
        seen = ~np.isnan(self.pooled.series.values)
        shares = np.array([seen[it].mean(axis=0) for it in places])
        thin = (shares.max(axis=0) / shares.min(axis=0).clip(1e-3)).clip(1)
        causes = np.asarray(self.pooled.terms.any(axis=0))
        through = [np.where(causes | causes.T, it * thin, 1).max(axis=1) for it in causes]
        return np.tile(np.maximum(through, np.maximum.outer(thin, thin)), design.lags + 1)

    def _batches(self, places: list[np.ndarray]) -> list[np.ndarray]:
        """Recordings, where each lies in one regime and they are several; or else stretches."""
        table = self.pooled.table
        subjects = pd.factorize(np.array(table.recordings or range(len(table.lengths))))[0]
        owners = [subjects[table.owners[it]] for it in places]
        if sum(len(np.unique(it)) for it in owners) == subjects.max() + 1 >= len(places) + 4:
            return [it % (4 * N_BATCHES) for it in owners]
        return [it // max(table.n_steps // N_BATCHES, SHORTEST_BATCH) for it in places]

    def _withholding(self, labels: np.ndarray, count: int) -> list[RegressionModel]:
        """The regimes' own fits that show drivers too, if they have most of the rows.

        Regimes that are fitted as one pass for drivers, so this is decided within them, and once.
        """
        if self._withheld is None:
            self._withheld, votes = [], 0
            for regime in range(count) if withholds(self.pooled.model) else ():
                with suppress(InputError):
                    own = self.pooled.fit(labels == regime)
                    self._withheld += [own] * withholds(own)
                    votes += own.n_rows_ if withholds(own) else -own.n_rows_
            self._withheld *= votes > 0
        return self._withheld

    def fit(self, labels: np.ndarray, count: int) -> Family:
        """`labels` has each row's regime, of `count`; a row with another number is not used."""
        designs, places = map(
            list, zip(*(self._design(labels == it) for it in range(count)), strict=True)
        )
        penalties, knowledge = self._penalties(designs)
        regressions = JointRegressions(designs, penalties, self.least_change)
        regressions.doubt(self._thinness(places, designs[0]))
        order = reachable(self.pooled.terms[0]).sum(axis=1).argsort(kind="stable")
        graphs = JointGraphs(regressions, knowledge, np.tile(order, (count, 1)))
        graphs.doubt(self._batches(places))
        if not (withheld := self._withholding(labels, count)):
            graphs.improve()
            with suppress(InputError):  # too few rows for least squares on all terms
                limits = knowledge.allowed[0], knowledge.required[0]
                orders = np.array([causal_order(it.innovations(), *limits) for it in designs])
                (apart := JointGraphs(regressions, knowledge, orders)).improve()
                graphs = min(graphs, apart, key=lambda it: it.cost)
        graphs.sharpen(self.data.tie_shares < FEW_TIES)
        return self._family(graphs, withheld)

    def _family(self, graphs: JointGraphs, withheld: list[RegressionModel]) -> Family:
        pooled, designs = self.pooled, graphs.regressions.designs
        matrices, in_full = graphs.matrices, designs[0].by_true_lag
        used = np.flatnonzero(in_full(np.abs(matrices).sum(axis=0)).any(axis=(1, 2)))
        depth = max([pooled.model.lags_ * bool(withheld), pooled.model._orders()[0], *used]) + 1
        fits = []
        for regime, (design, own, evidence) in enumerate(
            zip(designs, matrices, graphs.evidence, strict=True)
        ):
            intercept = design.moments.intercept(own)
            residuals = design.residuals(own, intercept) / design.row_scales
            still = residuals.std(axis=0) < 1e-6  # such a column has no density of its own
            residuals[:, still] += np.linspace(-1e-6, 1e-6, len(residuals))[:, None]
            noise = fit_noise(residuals, weight=design.weight)
            total = float(noise.evaluate(residuals)[0].sum() * design.weight)
            evidence = np.where(own != 0, evidence, below(np.log(design.n_rows), evidence))
            arrays = in_full(own)[:depth], intercept, noise, in_full(evidence)[:depth]
            fits.append(LinearFit(*arrays, graphs.directions(regime), total, int(np.sum(own != 0))))
        differences = in_full(graphs.differences)[:depth]
        shares = np.array([it.n_rows for it in designs]) / sum(it.n_rows for it in designs)
        edges = self._beside_drivers(fits, shares, withheld) if withheld else fits
        models = [self._model(*it) for it in zip(fits, edges, designs, strict=True)]
        listed = differences * np.any([it.matrices for it in edges], axis=0)
        n_parameters = sum(len(set(it) - {0}) for it in matrices[:, matrices.any(axis=0)].T)
        explained = withholds(pooled.model) and not withheld
        notes = [*pooled.table.notes, *self.data.notes] if explained else pooled.model.notes_
        return Family(models, differences, listed, n_parameters, notes)

    def _beside_drivers(
        self, fits: list[LinearFit], shares: np.ndarray, withheld: list[RegressionModel]
    ) -> list[LinearFit]:
        """The pooled edges, moved as their terms move; and a new one if a regime's fit has it."""
        pooled, depth = self.pooled, len(fits[0].matrices)
        strength, score, oriented = (
            pooled.listed_by(pooled.model, it)[:depth] for it in ("strength", "score", "oriented")
        )
        matrices = np.array([it.matrices for it in fits])
        differs, mean = np.ptp(matrices, axis=0) > 0, np.tensordot(shares, matrices, 1)
        vouched = np.any([pooled.listed_by(it)[:depth] for it in withheld], axis=0)
        new = differs & vouched & (strength == 0) & ~matrices.all(axis=0)
        new[0] = False  # a driver's own changes show there
        found = []
        for fit in fits:
            moved = np.where(
                differs, (strength + fit.matrices - mean) * (fit.matrices != 0), strength
            )
            weights = np.where(strength != 0, moved, fit.matrices * new)
            evidence = np.where(new, fit.evidence, np.where(strength != 0, score, 0.0))
            edges = {"matrices": weights, "evidence": evidence, "oriented": oriented[0] != 0}
            found.append(replace(fit, intercept=-fit.noise.mean, **edges))
        return found

    def _model(self, fit: LinearFit, edges: LinearFit, design: Design) -> RegressionModel:
        model, pooled = self.pooled.twin(), self.pooled.model
        RegressionModel._adopt(model, self.data, fit, design.n_rows)
        results: dict[str, Any] = {
            "predictive_matrices_": model.adjacency_matrices_,
            "predictive_intercept_": model.intercept_,
        }
        if edges is fit:
            allowances = tuple(it for it in model.allowances_ if it[1] == "volatility")
            results |= {"hidden_drivers_": None, "has_feedback_": False, "allowances_": allowances}
        else:
            RegressionModel._adopt(model, self.data, edges, design.n_rows)
            results["scores_"] = np.maximum(model.scores_, pooled.scores_)
        return model._with(**results)
