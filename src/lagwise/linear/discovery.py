"""One call from a table to a graph: choose the order and the model, and say why."""

from typing import Any, Literal

import numpy as np
import pandas as pd

from lagwise.data.convert import as_series
from lagwise.errors import InputError
from lagwise.knowledge import Edges, Tiers, named_lags
from lagwise.linear.base import LinearModel
from lagwise.linear.cgp import CGPLiNGAM
from lagwise.linear.completion import first_sample
from lagwise.linear.density import ENTRY_PRICE, Noise, fit_noise
from lagwise.linear.guards import Prepared, prepare
from lagwise.linear.moments import Sample, side_by_side
from lagwise.linear.ordering import negentropy
from lagwise.linear.orientation import DECISIVE
from lagwise.linear.pruning import edge_penalty
from lagwise.linear.svar import StructuralVAR
from lagwise.threads import one_thread

NEARLY_GAUSSIAN = 0.04  # negentropy, in nats a row
CHANCE_SHAPE = 1.5  # what `negentropy` finds in Gaussian noise, in nats over all rows


@one_thread()
def discover(
    data: Any,
    max_lags: int = 5,
    *,
    time: str | None = None,
    recording: str | None = None,
    forbidden: Edges = None,
    required: Edges = None,
    tiers: Tiers = None,
    lags: int | Literal["auto"] | None = None,
    min_lags: int = 1,
    check_stationarity: bool = True,
    allow_drivers: bool = True,
    random_state: int | None = 0,
) -> LinearModel:
    """Fit the better of `CGPLiNGAM` and `StructuralVAR`, at its best order up to `max_lags`.

    `lags` fixes the order instead. The other settings are those of the estimators. The fitted
    estimator says why it was chosen in `notes_`, and has the comparison in `model_scores_`.
    """
    series = as_series(data, time=time, recording=recording)
    settings: dict[str, Any] = {
        "lags": "auto" if lags is None else lags,
        "min_lags": min_lags,
        "max_lags": max_lags,
        "forbidden": forbidden,
        "required": required,
        "tiers": tiers,
        "check_stationarity": check_stationarity,
        "random_state": random_state,
    }
    free = StructuralVAR(**settings, allow_drivers=allow_drivers).fit(series)
    models: list[LinearModel] = [free]
    reason = _why_free_lags_only(free)
    if reason is None:
        try:
            models.append(CGPLiNGAM(**settings).fit(series))
        except InputError as error:
            reason = f"CGPLiNGAM could not be fitted. {error}"

    model: LinearModel = free
    if reason is None:
        shared = models[1]
        data = prepare(series, 1, check_stationarity=False)
        order = max(free.lags_, shared.lags_)
        sample = first_sample(data, order, np.random.default_rng(random_state))
        trials = [_Trial(it, data, sample) for it in models]
        rows = [_row(it.model, it.log_likelihood, it.noise, sample.n_rows) for it in trials]
        lead = rows[0]["score"] - rows[1]["score"]
        if lead <= 0:
            reason = f"each lag needs its own matrix: its score (BIC) is better by {-lead:,.1f}."
        elif trials[1].is_silent_on_directions():
            reason = (
                "the noise is close to Gaussian and no series leads another. One graph for all "
                f"lags scores better by {lead:,.1f}, but only by giving all series one memory."
            )
        else:
            model = shared
            reason = f"one graph serves all lags: its score (BIC) is better by {lead:,.1f}."
    else:
        rows = [_row(free, free.log_likelihood_, free.noise_, free.n_rows_)]
    model.notes_.append(f"{type(model).__name__} was chosen, as {reason}")
    model.model_scores_ = pd.DataFrame(rows)  # type: ignore[attr-defined]
    return model


def _why_free_lags_only(free: StructuralVAR) -> str | None:
    if named_lags("forbidden", free.forbidden) + named_lags("required", free.required):
        return "a constraint names a lag, and CGPLiNGAM has one graph for all lags."
    if free.hidden_drivers_ is not None:
        return "it allows for hidden drivers, which CGPLiNGAM would show as edges."
    return None


def _row(model: LinearModel, log_likelihood: float, noise: Noise, n_rows: int) -> dict[str, Any]:
    price = model.n_parameters_ * edge_penalty(n_rows, 1) + ENTRY_PRICE * noise.n_parameters
    return {
        "model": type(model).__name__,
        "lags": model.lags_,
        "n_parameters": model.n_parameters_,
        "log_likelihood": log_likelihood,
        "score": price - 2 * log_likelihood,
    }


class _Trial:
    """A fitted model on the rows of `sample`, whose gaps are filled without favour to either."""

    def __init__(self, model: LinearModel, data: Prepared, sample: Sample) -> None:
        self.model, self.sample = model, sample
        weights = model.adjacency_matrices_[:, data.kept[:, None], data.kept]
        self.matrices = np.zeros((sample.lags + 1, sample.size, sample.size))
        self.matrices[: len(weights)] = weights * data.scale / data.scale[:, None]
        self.residuals = sample.residuals(self.matrices, sample.moments.intercept(self.matrices))
        self.noise = fit_noise(self.residuals, weight=sample.weight)
        total = self.noise.evaluate(self.residuals)[0].sum() * sample.weight
        self.log_likelihood = float(total - sample.n_rows * np.log(data.scale).sum())

    def is_silent_on_directions(self) -> bool:
        """Whether neither the shape of the noise nor a lead in time speaks for the edges.

        A shared graph draws its strength from those two. Without them, `StructuralVAR` has more to
        go on: differences in memory, and the skew of the series.
        """
        sample, size = self.sample, self.sample.size
        shape = np.mean([negentropy(it) for it in self.residuals.T]) - CHANCE_SHAPE / sample.n_rows
        unmixing = np.eye(size) - self.matrices[0]
        crossing = np.linalg.solve(unmixing, self.matrices[1:]) * ~np.eye(size, dtype=bool)
        leads = side_by_side(unmixing @ crossing) / self.noise.deviation[:, None]
        evidence = sample.n_rows * np.sum(leads @ sample.moments.covariance[size:, size:] * leads)
        n_edges = np.count_nonzero(self.matrices[0])
        return bool(shape < NEARLY_GAUSSIAN and evidence <= DECISIVE * n_edges)
