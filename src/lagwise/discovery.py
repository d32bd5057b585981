"""One call from a table to a graph: choose the order and the model, and say why.

The command line reads its flags from `discover`, so numerical imports wait for a call.
"""

from typing import TYPE_CHECKING, Any

from lagwise.core.errors import InputError
from lagwise.core.settings import Adjust, Auto, Edges, Order, Tiers, Whole

if TYPE_CHECKING:
    from lagwise.core.series import Series
    from lagwise.estimator.linear import LinearModel
    from lagwise.svar.estimator import StructuralVAR

Row = dict[str, Any]


def discover(
    data: Any,
    max_lags: Order | Auto = "auto",
    *,
    time: str | None = None,
    recording: str | None = None,
    forbidden: Edges = None,
    required: Edges = None,
    tiers: Tiers = None,
    lags: Order | Auto | None = None,
    min_lags: Order = 1,
    check_stationarity: bool = True,
    allow_drivers: bool = True,
    allow_feedback: bool = True,
    adjust: Adjust = "auto",
    random_state: Whole | None = 0,
) -> "LinearModel":
    """Fit the better of `CGPLiNGAM` and `StructuralVAR`, at its best order.

    Parameters
    ----------
    data : array or table of shape (n_steps, n_variables)
        Or a list with one such item a recording. NaN is a gap.
    max_lags : int or "auto", default "auto"
        The longest delay to look for. "auto" is 48 steps, or a cycle of the clock up to 100.
    time, recording : str, optional
        The columns that hold each row's time and recording.
    forbidden : list of tuple, optional
        Edges that cannot exist, each as (cause, effect) or (cause, effect, lag).
    required : list of tuple, optional
        Edges that must exist, in the same form.
    tiers : list of list of str, optional
        Groups of names, earliest first. No variable causes one of an earlier tier.
    lags : int or "auto", optional
        The number of lags, instead of the best up to `max_lags`.
    min_lags : int, default 1
        The fewest lags to try.
    check_stationarity : bool, default True
        Adjust for a trend or a unit root, or else refuse it. False fits any drift as it is.
    allow_drivers : bool, default True
        Look for hidden common drivers, and keep only the edges that they do not explain.
    allow_feedback : bool, default True
        Look for feedback that is faster than the sampling. False keeps lag 0 acyclic.
    adjust : "auto", False or list of str, default "auto"
        Adjust the table as it needs, not at all, or only for some of faults, log, cycle, trend,
        shift, recording, time, difference, volatility and noise.
    random_state : int or None, default 0
        The seed of the draws that fill gaps.

    Returns
    -------
    StructuralVAR or CGPLiNGAM
        Fitted. It says why it was chosen in `notes_`, and has the comparison in `model_scores_`.

    Examples
    --------
    >>> import numpy as np, lagwise as lw
    >>> data = np.random.default_rng(0).laplace(size=(500, 2))
    >>> data[1:, 1] += 0.8 * data[:-1, 0]
    >>> model = lw.discover(data)
    >>> model.edges_[["cause", "effect", "lag"]].values.tolist()
    [['x0', 'x1', 1]]
    """
    import pandas as pd

    from lagwise.cgp.estimator import CGPLiNGAM
    from lagwise.core.knowledge import named_lags
    from lagwise.core.threads import one_thread
    from lagwise.estimator.regression import MOST_COMPARED, USUAL_ORDER
    from lagwise.regression.guards.limits import rows_needed
    from lagwise.svar.estimator import StructuralVAR

    settings: dict[str, Any] = {
        "lags": "auto" if lags is None else lags,
        "min_lags": min_lags,
        "max_lags": max_lags,
        "forbidden": forbidden,
        "required": required,
        "tiers": tiers,
        "check_stationarity": check_stationarity,
        "random_state": random_state,
        "adjust": adjust,
    }
    free = StructuralVAR(**settings, allow_drivers=allow_drivers, allow_feedback=allow_feedback)
    free.fit(adjusted := free.choose_adjustments(data, time=time, recording=recording))
    model: LinearModel = free
    rows = [_row(free, free.log_likelihood_, free.noise_, free.n_rows_)]
    if named_lags("forbidden", forbidden) + named_lags("required", required):
        reason = "a constraint names a lag, and CGPLiNGAM has one graph for all lags."
    elif free.hidden_drivers_ is not None:
        reason = "it allows for hidden drivers, which CGPLiNGAM would show as edges."
    elif free.has_feedback_:
        reason = "it allows for feedback within one step, which CGPLiNGAM cannot."
    elif free.contradictions_ is not None:
        reason = "it keeps the allowed edges where the data goes against a constraint."
    elif free.lags_ > MOST_COMPARED and free.refit_settings()["delays"]:
        reason = "it has a long delay, and CGPLiNGAM would need every lag up to it."
    elif free.n_rows_ < rows_needed(len(free.modelled), free.lags_):
        reason = "the rows are too few for CGPLiNGAM, which starts from all terms at once."
    else:
        if lags in (None, "auto") and max_lags == "auto" and free.lags_ < USUAL_ORDER:
            # Free lags found no longer delay, and a process that misfits would seek one at length.
            settings["max_lags"] = USUAL_ORDER
        try:
            shared = CGPLiNGAM(**settings).fit(adjusted)
        except InputError as error:
            reason = f"CGPLiNGAM could not be fitted. {error}"
        else:
            with one_thread():
                model, reason, rows = _compare(free, shared, adjusted.series)
    model.notes_.append(f"{type(model).__name__} was chosen, as {reason}")
    model.model_scores_ = pd.DataFrame(rows)
    return model


def _compare(
    free: "StructuralVAR", shared: "LinearModel", series: "Series"
) -> tuple["LinearModel", str, list[Row]]:
    """The better model on the same rows, the reason, and the scores of both."""
    import numpy as np

    from lagwise.cgp.checks import is_silent_on_directions
    from lagwise.regression.comparison import Trial
    from lagwise.regression.gaps.completion import first_design
    from lagwise.regression.volatility import weighted

    data, rng = free.prepared(series, 1), np.random.default_rng(free.random_state)
    if "volatility" in free.allowed_for:
        data = weighted(data, free.random_state)
    design = first_design(data, max(free.lags_, shared.lags_), rng)
    # The faint terms of a shared graph can pass for sensor noise, so it gets its turn all the same.
    terms = {free: free.predictive_matrices_, shared: shared.adjacency_matrices_}
    trials = {it: Trial(matrices, data, design) for it, matrices in terms.items()}
    rows = [_row(it, on.log_likelihood, on.noise, design.n_rows) for it, on in trials.items()]
    lead = rows[0]["score"] - rows[1]["score"]
    if lead <= 0:
        reason = f"each lag needs its own matrix: its score (BIC) is better by {-lead:,.1f}."
        return free, reason, rows
    if is_silent_on_directions(trials[shared]):
        reason = (
            "the noise is close to Gaussian and no series leads another. One graph for all "
            f"lags scores better by {lead:,.1f}, but only by giving all series one memory."
        )
        return free, reason, rows
    return shared, f"one graph serves all lags: its score (BIC) is better by {lead:,.1f}.", rows


def _row(model: "LinearModel", log_likelihood: float, noise: Any, n_rows: int) -> Row:
    from lagwise.regression.comparison import bic

    return {
        "model": type(model).__name__,
        "lags": model.lags_,
        "n_parameters": model.n_parameters_,
        "log_likelihood": log_likelihood,
        "score": bic(log_likelihood, model.n_parameters_, noise, n_rows),
    }
