"""Whether a table calls for the nonlinear model: by its kinds of column, or by its curves.

Real series are always a little curved, so curves must change the graph or clearly predict better.
"""

from dataclasses import replace

import numpy as np

from lagwise.adjust.chain import Adjusted
from lagwise.adjust.inputs import Inputs
from lagwise.choice.request import Choice, Request, row_of
from lagwise.core.errors import InputError
from lagwise.core.series import Series
from lagwise.estimator.linear import LinearModel
from lagwise.estimator.preparation import useless_columns
from lagwise.estimator.regression import RegressionModel
from lagwise.nonlinear.additive import Additive
from lagwise.nonlinear.estimator import MOST_VARIABLES, NonlinearVAR
from lagwise.nonlinear.kinds import read_kinds
from lagwise.nonlinear.search import has_ties
from lagwise.nonlinear.selection import A_WEIGHT
from lagwise.nonlinear.signs import Signs
from lagwise.regression.density import CONTRAST_PENALTY
from lagwise.regression.feedback_likelihood import log_determinant
from lagwise.regression.penalties import edge_penalty
from lagwise.svar.estimator import StructuralVAR

# Set on simulations. In twice the log-likelihood a row, which is about the share of the noise
# variance that is saved.
NEW_EDGE = 0.01  # in one variable, where curves change the graph
CLEARLY = 0.05  # in one variable, where they do not
# A hidden driver or a sensor bends every line a little, if its noise is skewed. Public rivers,
# markets and fMRI informed these two.
PLAIN_SHARE = 0.03  # of a residual, that a curve must then show at first sight
PLAINLY = 0.1  # in the mean variable, that curves must then gain
WILD = 8.0  # mean absolute residuals; one row further out must not decide
FEWEST_ROWS = 20  # on which two models are compared


def discrete_columns(model: NonlinearVAR, series: Series) -> list[str]:
    """Those that a linear equation does not suit. A switch that is set by hand needs none."""
    kinds = {name: it for name, it in read_kinds(series, model.kinds).items() if it != "continuous"}
    for name in useless_columns(series) if kinds else ():
        kinds.pop(name, None)
    switches = [it for it in kinds if kinds[it] == "binary" and it not in series.categories]
    inputs = Inputs.of(series.select(switches)).names if switches else frozenset()
    return [name for name in kinds if name not in inputs]


def _residuals(model: RegressionModel, series: Series, names: list[str]) -> np.ndarray:
    own = series.select(model.modelled)
    return model.equations.along(own).residuals(own.values, own.bounds)[:, own.places(names)]


def _has_hidden_parts(linear: LinearModel) -> bool:
    """Whether it models drivers, noisy sensors, or feedback that is faster than the readings."""
    if not isinstance(linear, StructuralVAR):
        return False
    broad = linear.hidden_drivers_ and not linear.hidden_drivers_.are_small
    return bool(broad or linear.has_feedback_ or "noise" in linear.allowed_for)


def _leaves_curves(linear: LinearModel, series: Series) -> bool:
    own, present = series.select(linear.modelled), linear.equations.matrices[0] != 0
    residuals = _residuals(linear, series, linear.modelled)
    signs = Signs(own.values, residuals, own.bounds, present, linear.lags_searched)
    shown, share = signs.curvature()
    if _has_hidden_parts(linear):
        return share > PLAIN_SHARE
    return shown or ("volatility" not in linear.allowed_for and signs.seems_reversed())


def _gains(curved: NonlinearVAR, linear: LinearModel, series: Series) -> np.ndarray:
    """For each continuous variable, on the cells that both models have residuals for."""
    names = [it for it in curved.modelled if curved.kinds_[it] == "continuous"]
    names, gains = [it for it in names if it in linear.modelled], []
    residuals = np.stack([_residuals(it, series, names) for it in (curved, linear)]).T
    for both, values in zip(residuals, series.select(names).values.T, strict=True):
        seen, costs = ~np.isnan(both).any(axis=1), []
        far = WILD * np.abs(both[seen] - np.median(both[seen], axis=0)).mean() if seen.any() else 0
        for left in both[seen].T if seen.sum() >= FEWEST_ROWS else ():
            left = (left - np.median(left)).clip(-far, far) / values[seen].std()
            law = Additive.of(left, has_ties(values[seen]))
            penalty = CONTRAST_PENALTY * law.density.n_parameters / len(left)
            costs.append(2 * law.costs(left, np.zeros(1)).mean() + penalty)
        gains.append(costs[1] - costs[0] if costs else 0.0)
    return np.array(gains or [0.0]) - 2 * log_determinant(linear.equations.matrices[0]) / len(
        linear.modelled
    )


def _pairs(model: RegressionModel) -> set[tuple[str, str]]:
    return {
        it
        for it in zip(model.edges_["cause"], model.edges_["effect"], strict=True)
        if it[0] != it[1]
    }


def with_curves(
    choice: Choice[LinearModel], adjusted: Adjusted, request: Request
) -> Choice[RegressionModel]:
    """`choice`, or a nonlinear model of the same `adjusted` table if that is better."""
    linear, series = choice.model, adjusted.series
    if len(series.variables) > MOST_VARIABLES:
        linear.notes_.append(f"No curves were sought, as there are over {MOST_VARIABLES} columns.")
        return choice
    if not _leaves_curves(linear, series := linear.without_outliers(series)):
        return choice
    try:
        curved = request.build(NonlinearVAR).fit(adjusted)
    except InputError as error:
        linear.notes_.append(f"Some effects seem curved, but no curves could be fitted. {error}")
        return choice
    gains = _gains(curved, linear, series)
    # It may also fit better for other reasons, such as by mending a baseline. Those do not count.
    bends = np.array(list(curved.curvature_.values()))
    gains = min(gains, bends, key=np.sum)
    total = curved.n_rows_ * gains.sum()
    lead = total - A_WEIGHT * max(curved.n_parameters_ - linear.n_parameters_, 0)
    lead -= edge_penalty(1, len(gains) ** 2 * (curved.lags_searched[0] + 1))  # for the search
    row = choice.row
    rows = [*choice.rows, row_of(curved, row["log_likelihood"] + total / 2, row["score"] - lead)]
    if (
        curved.hidden_drivers_
        and curved.hidden_drivers_.inflation > 1
        and _has_hidden_parts(linear)
    ):
        matters = False  # they are not modelled, so their bends cannot be told from an effect's
    elif _has_hidden_parts(linear):
        # One variable will do if the curve has been tested beside the drivers.
        matters = (gains.max() if curved.hidden_drivers_ else gains.mean()) > PLAINLY
    else:
        matters = gains.max() > (CLEARLY if _pairs(curved) == _pairs(linear) else NEW_EDGE)
    if lead > 0 and matters:
        reason = f"some effects are not straight lines: its score is better by {lead:,.1f}."
        return Choice(curved, reason, rows)
    if lead > 0:
        linear.notes_.append(
            "Some effects seem curved, but not plainly enough to change the model."
        )
    return replace(choice, rows=rows)
