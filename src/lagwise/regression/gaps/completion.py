"""Fitting a linear model through gaps, by stochastic EM.

The gaps are first drawn under a free VAR, which favours no graph. Then the model and the draws are
updated in turn, and the last fit is to several draws together, which averages their chance away.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from lagwise.core.reuse import reused
from lagwise.core.windows import window_rows
from lagwise.regression.delays import Delay, as_layers
from lagwise.regression.design import NEARLY_COMPLETE, Design
from lagwise.regression.fit import Estimate, LinearFit
from lagwise.regression.gaps.metropolis import refresh
from lagwise.regression.gaps.posterior import Gaps, band_width, interpolate
from lagwise.regression.guards.limits import rows_needed
from lagwise.regression.guards.prepared import Prepared
from lagwise.regression.moments import Moments

# Limits on memory and time.
SEGMENT_CELLS = 30_000_000  # of the band that is factored at once
POOL_CELLS = 160_000  # of the draws that are fitted together
CHAIN_CELLS = 10_000  # below this, more chains cost little more than one
MOST_DRAWS = 12
MOST_TURNS = 18
# Judgements of how much EM is enough.
ERROR_LEFT = 0.02  # the share of the starting error that the turns should leave
RATES = 0.01, 0.99  # bounds on the share that one turn leaves
FEWEST_TURNS = 9  # before the variances may count as settled
CHANCE_CHANGE = 1.2  # of a log variance between draws, times the root of the rows
DRAWS_IF_ALL_LOST = 25  # the draws grow in proportion to the missing information
DRAWS_A_CHAIN = 4
MOSTLY_FILLED = 0.4  # the `Design.share` below which one more search is needed
EARLY_THINNING = 3  # stages before the last pool this many times fewer draws
MOST_RIDGE = 0.2  # as a share of the noise variance


class _Filler:
    """Draws of the gaps of `data`, as `[draw, step, variable]`."""

    def __init__(self, data: Prepared, layout: Design, rng: np.random.Generator) -> None:
        self.data, self.layout, self.lags, self.rng = data, layout, layout.reach, rng
        self.rows, self.missing = window_rows(data.bounds, self.lags), np.isnan(data.values)
        self.cells, self.weights = np.nonzero(self.missing), data.row_weights(self.rows)
        self.precisions = np.ones(len(data.values))
        self.precisions[self.rows] = 1 if self.weights is None else self.weights
        seen = (~self.missing).astype(np.float32)
        earlier = (np.take_along_axis(seen, self.rows[:, None] - it, 0) for it in layout.lag_table)
        pairs = [seen[self.rows].T @ it for it in earlier]
        self.shares = np.maximum(pairs, 1, dtype=float) / len(self.rows)
        # EM closes in at about the rate at which information is missing.
        lost = 1 - self.shares[0].diagonal().min() * self.shares[0].mean()
        self.turns = int(np.clip(np.log(ERROR_LEFT) / np.log(np.clip(lost, *RATES)), 2, MOST_TURNS))
        self.n_draws = int(
            np.clip(min(DRAWS_IF_ALL_LOST * lost, max(POOL_CELLS / seen.size, 2)), 1, MOST_DRAWS)
        )
        self.n_chains = max(min(self.n_draws // DRAWS_A_CHAIN, CHAIN_CELLS // seen.size), 1)

    def design(self, draws: np.ndarray) -> Design:
        stacked = (self.rows + draws.shape[1] * np.arange(len(draws))[:, None]).ravel()
        values = draws.reshape(-1, draws.shape[2])
        weights = None if self.weights is None else np.tile(self.weights, len(draws))
        layout = replace(self.layout, n_rows=len(self.rows), shares=self.shares)
        return replace(layout, values=values, rows=stacked, row_weights=weights)

    def gaussian(self, last: np.ndarray, model: tuple[np.ndarray, ...], count: int) -> np.ndarray:
        """`count` draws under Gaussian noise. A large table is redrawn a segment at a time."""
        values, bounds, steps = self.data.values, self.data.bounds, self.cells[0]
        matrices, intercept, deviation = model
        model = self.layout.by_true_lag(matrices), intercept, deviation
        per_segment = SEGMENT_CELLS // band_width(steps, self.lags)
        if len(steps) <= per_segment:
            return Gaps(values, bounds, *model, self.precisions).draw(self.rng, count)
        draw, cuts = last.copy(), [*np.unique(steps[::per_segment]), len(values)]
        for first, stop in pairwise(cuts):
            low, high = max(first - self.lags, 0), min(stop + self.lags, len(values))
            draw[first:stop] = values[first:stop]
            inside = np.unique(bounds.clip(low, high)) - low
            gaps = Gaps(draw[low:high], inside, *model, self.precisions[low:high])
            draw[low:high] = gaps.draw(self.rng, 1)[0]
        return draw[None]


def _free_model(moments: Moments, slack: np.ndarray) -> tuple[np.ndarray, ...]:
    """The least-squares VAR with `slack` added to each variance: matrices, intercept, deviation."""
    loose = moments.covariance + np.diag(np.tile(slack, moments.lags + 1))
    moments = replace(moments, covariance=loose)
    root = np.linalg.cholesky(moments.innovation_covariances()[-1])
    unmix = root.diagonal()[:, None] * np.linalg.inv(root)
    matrices = unmix @ moments.reduced_form()
    matrices[0] = np.eye(len(root)) - unmix
    return matrices, moments.intercept(matrices), root.diagonal()


def _all_change(design: Design) -> bool:
    """Whether each column does in these rows. A switch may be thrown during another's gap."""
    return bool((design.values[design.rows] != design.values[design.rows - 1]).any(axis=0).all())


def first_design(
    data: Prepared,
    order: int,
    rng: np.random.Generator,
    delays: np.ndarray | None = None,
    screened: bool = False,
    caution: float = 1.0,
) -> Design:
    """All windows, with any gaps drawn under a free VAR. The last three are as in `Design`."""
    lags, reach = (order, order) if delays is None else (order + len(delays), int(delays.max()))
    complete = ~np.isnan(data.values).any(axis=1)
    rows = window_rows(data.bounds, reach, complete)
    whole = Design(
        data.values, rows, lags, len(rows), delays=delays, screened=screened, caution=caution
    )
    whole = replace(whole, row_weights=data.row_weights(rows))
    if complete.all() or (len(rows) >= 2 * rows_needed(whole.size, lags) and _all_change(whole)):
        data.check_determined(whole.moments)
    if complete.all():
        return whole

    filler = _Filler(data, whole, rng)
    draws = interpolate(data.values.T).T[None]
    # Where a column has few readings for its many regressors, plain EM would end up fitting them
    # exactly. A ridge in proportion to the noise prevents that.
    crowding = whole.size * (lags + 1) / np.count_nonzero(~filler.missing, axis=0)
    variance = np.diff(draws[0], axis=0).var(axis=0)
    for turn in range(filler.turns + 1):
        moments = filler.design(draws[:1]).moments
        model = _free_model(moments, np.minimum(crowding**2, MOST_RIDGE) * variance + 1e-12)
        change, variance = np.abs(np.log(model[2] ** 2 / variance)).mean(), model[2] ** 2
        # Settled: the variances move no more than one draw's chance would move them.
        chance = CHANCE_CHANGE / np.sqrt(len(filler.rows))
        settled = turn == filler.turns or (turn > FEWEST_TURNS and change < chance)
        draws = filler.gaussian(draws[0], model, filler.n_draws if settled else 1)
        if settled:
            break
    return filler.design(draws)


@reused
def seeded_design(
    data: Prepared,
    order: int,
    seed: int | None,
    delays: frozenset[Delay],
    screened: bool,
    caution: float,
) -> Design:
    """The `first_design` from a fresh stream, so that it does not depend on which came before."""
    layers = as_layers(delays, len(data.kept), order)
    return first_design(data, order, np.random.default_rng(seed), layers, screened, caution)


def fit_through_gaps(
    data: Prepared, design: Design, estimate: Estimate, rng: np.random.Generator
) -> tuple[LinearFit, Design]:
    """Fit the `first_design`, then redraw its gaps and refit in turn. Returns the last of each.

    Draws made without an edge hide the evidence for it, so an edge that is missed stays missed.
    The first searches therefore count filled cells as seen, and only the last ones discount them.
    """
    if design.shares is None:
        return estimate(design, None, True), design
    filler = _Filler(data, design, rng)
    generous = np.ones_like(filler.shares)
    stages = [generous] * (design.share < NEARLY_COMPLETE)
    stages += [filler.shares] * (1 + (design.share < MOSTLY_FILLED))
    fit = estimate(replace(design, shares=stages[0]), None, True)
    draws = design.values[None, : len(data.values)]
    for stage, shares in enumerate(stages, 1):
        n_draws = filler.n_draws if stage == len(stages) else -(-filler.n_draws // EARLY_THINNING)
        model = fit.matrices, fit.intercept + fit.noise.mean, fit.noise.deviation
        draws = filler.gaussian(draws[0], model, filler.n_chains)
        pool: list[np.ndarray] = []
        chains = filler.design(draws)
        for _ in range(max(2 * filler.turns // 3, 2, -(-n_draws // filler.n_chains))):
            residuals = chains.residuals(fit.matrices, fit.intercept)
            in_full = replace(fit, matrices=design.by_true_lag(fit.matrices))
            refresh(draws, residuals, filler.rows, filler.cells, in_full, rng, filler.weights)
            pool = [*pool, *draws.copy()][-n_draws:]
            fit = estimate(chains := filler.design(draws), fit, False)
        design = replace(filler.design(np.array(pool)), shares=shares)
        fit = estimate(design, fit, True)
    return fit, design
