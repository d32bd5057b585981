"""The order in which models are tried: by the kinds of column, linear, curves, then regimes."""

from functools import partial
from typing import Any

import pandas as pd

from lagwise.adjust.chain import Adjusted
from lagwise.cgp.estimator import CGPLiNGAM
from lagwise.choice.curves import discrete_columns, with_curves
from lagwise.choice.linear import better_linear, own_row
from lagwise.choice.request import Choice, Request, fitted, row_of
from lagwise.core.errors import InputError, quoted
from lagwise.core.reuse import reusing
from lagwise.core.settings import names_in
from lagwise.core.threads import one_thread
from lagwise.data.cells import answers_as_numbers
from lagwise.data.convert import as_series
from lagwise.estimator.continuous import ContinuousModel
from lagwise.estimator.regression import RegressionModel
from lagwise.nonlinear.estimator import MOST_VARIABLES, NonlinearVAR
from lagwise.regimes.choice import with_regimes
from lagwise.regimes.level_search import levelled
from lagwise.regression.penalties import edge_penalty
from lagwise.svar.estimator import StructuralVAR


def _only(model: RegressionModel, reason: str) -> Choice[RegressionModel]:
    return Choice(model, reason, [own_row(model)])


def _steady(
    request: Request, data: Any, adjusted: Adjusted | None = None
) -> tuple[Choice[RegressionModel], Adjusted]:
    """The best model with one graph for all times, and the table as it was adjusted."""
    curved, free = request.build(NonlinearVAR), request.build(StructuralVAR)
    # A wide table that needs the nonlinear model goes to it all the same, which names its limit.
    needs_kinds = curved.kinds or answers_as_numbers(data).categories
    wide = len(data.variables) > MOST_VARIABLES and not needs_kinds
    if request.models == {"nonlinear"} or ("nonlinear" in request.models and not wide):
        adjusted = adjusted or curved.choose_adjustments(data)
        if request.models == {"nonlinear"}:
            return _only(curved.fit(adjusted), "no other model was allowed."), adjusted
        if names := discrete_columns(curved, adjusted.stages[0]):
            reason = f"a linear equation does not suit {quoted(names)}."
            return _only(curved.fit(adjusted), reason), adjusted
    elif curved.kinds:
        raise InputError("`kinds` needs the nonlinear model, which `models` rules out.")
    else:
        adjusted = adjusted or free.choose_adjustments(data)
    if "svar" in request.models:
        choice = better_linear(fitted(request, StructuralVAR, adjusted), adjusted, request)
    else:
        shared = request.build(CGPLiNGAM).fit(adjusted)
        choice = Choice(shared, "no other linear model was allowed.", [own_row(shared)])
    if "nonlinear" not in request.models:
        return choice, adjusted
    return with_curves(choice, adjusted, request), adjusted


def _changing(
    choice: Choice[RegressionModel], adjusted: Adjusted, request: Request
) -> Choice[ContinuousModel]:
    """`choice`, or regimes if its graph clearly changes over time."""
    steady = choice.model
    if "regimes" not in request.models or (isinstance(steady, NonlinearVAR) and steady.cut_short_):
        return choice
    kinds = {getattr(steady, "kinds_", {}).get(it, "continuous") for it in steady.modelled}
    lines = "svar" in request.models and kinds == {"continuous"}
    plain = partial(fitted, request, StructuralVAR, adjusted)
    other = lines and not isinstance(steady, StructuralVAR)
    model = with_regimes(steady, adjusted, plain if other else None)
    if model is None:
        return choice
    # On as many rows as the models that were compared before.
    row = choice.row
    gain = model.log_likelihood_ * steady.n_rows_ / model.n_rows_ - steady.log_likelihood_
    more = model.n_parameters_ - steady.n_parameters_
    score = row["score"] - 2 * gain + more * edge_penalty(steady.n_rows_, 1)
    rows = [*choice.rows, row_of(model, row["log_likelihood"] + gain, score)]
    inner = type(model.estimator).__name__
    return Choice(model, f"the graph changes over time. Each regime is a {inner}.", rows)


@one_thread()
@reusing()
def choose(request: Request, data: Any, time: str | None, recording: str | None) -> ContinuousModel:
    """The fitted model, with a note on why it was chosen and the scores of those compared."""
    series = as_series(data, time=time, recording=recording, wanted=names_in(request.settings))
    steady, adjusted = _steady(request, series)
    choice = _changing(steady, adjusted, request)
    if choice is steady and "regimes" in request.models:
        level = levelled(steady.model, adjusted)
        choice = steady if level is None else _steady(request, series, level)[0]
    model = choice.model
    model.notes_.append(f"{type(model).__name__} was chosen, as {choice.reason}")
    model.model_scores_ = pd.DataFrame(choice.rows)
    return model
