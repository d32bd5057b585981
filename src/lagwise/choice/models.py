"""The order in which models are tried: by the kinds of column, then linear, then with curves."""

from typing import Any

import pandas as pd

from lagwise.adjust.chain import Adjusted
from lagwise.cgp.estimator import CGPLiNGAM
from lagwise.choice.curves import discrete_columns, with_curves
from lagwise.choice.linear import better_linear, own_row
from lagwise.choice.request import Choice, Request
from lagwise.core.errors import InputError, quoted
from lagwise.core.settings import names_in
from lagwise.core.threads import one_thread
from lagwise.data.convert import as_series
from lagwise.estimator.continuous import ContinuousModel
from lagwise.estimator.regression import RegressionModel
from lagwise.nonlinear.estimator import MOST_VARIABLES, NonlinearVAR
from lagwise.svar.estimator import StructuralVAR


def _only(model: RegressionModel, reason: str) -> Choice[RegressionModel]:
    return Choice(model, reason, [own_row(model)])


def _steady(request: Request, data: Any) -> tuple[Choice[RegressionModel], Adjusted]:
    """The best model with one graph for all times, and the table as it was adjusted."""
    curved, free = request.build(NonlinearVAR), request.build(StructuralVAR)
    wide = len(data.variables) > MOST_VARIABLES and not (data.categories or curved.kinds)
    if request.models == {"nonlinear"} or ("nonlinear" in request.models and not wide):
        adjusted = curved.choose_adjustments(data)
        if request.models == {"nonlinear"}:
            return _only(curved.fit(adjusted), "no other model was allowed."), adjusted
        if names := discrete_columns(curved, adjusted.stages[0]):
            reason = f"a linear equation does not suit {quoted(names)}."
            return _only(curved.fit(adjusted), reason), adjusted
    elif curved.kinds:
        raise InputError("`kinds` needs the nonlinear model, which `models` rules out.")
    else:
        adjusted = free.choose_adjustments(data)
    if "svar" in request.models:
        choice = better_linear(free.fit(adjusted), adjusted, request)
    else:
        shared = request.build(CGPLiNGAM).fit(adjusted)
        choice = Choice(shared, "no other linear model was allowed.", [own_row(shared)])
    if "nonlinear" not in request.models:
        return choice, adjusted
    return with_curves(choice, adjusted, request), adjusted


@one_thread()
def choose(request: Request, data: Any, time: str | None, recording: str | None) -> ContinuousModel:
    """The fitted model, with a note on why it was chosen and the scores of those compared."""
    series = as_series(data, time=time, recording=recording, wanted=names_in(request.settings))
    choice, _ = _steady(request, series)
    model = choice.model
    model.notes_.append(f"{type(model).__name__} was chosen, as {choice.reason}")
    model.model_scores_ = pd.DataFrame(choice.rows)
    return model
