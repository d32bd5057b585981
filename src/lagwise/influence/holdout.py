"""Whether the influences help to predict data that the model has not seen."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from lagwise.core.errors import InputError, check_share
from lagwise.data.convert import as_series
from lagwise.influence.particles import N_PARTICLES, log_likelihoods
from lagwise.influence.readings import GAP

if TYPE_CHECKING:
    from lagwise.influence.estimator import InfluenceNetwork


@dataclass(frozen=True)
class HeldOut:
    """Log-likelihoods of the held-out slices, in nats a slice.

    Parameters
    ----------
    coupled : float
        Under the network.
    independent : float
        Under the same method with no edge between processes, but as many hidden drivers.
    n_slices : int
        The held-out slices in which anything was observed.
    n_edges : int
        The influences that were found without them.

    Examples
    --------
    >>> HeldOut(coupled=-1.0, independent=-1.5, n_slices=60, n_edges=1).gain
    0.5
    """

    coupled: float
    independent: float
    n_slices: int
    n_edges: int

    @property
    def gain(self) -> float:
        """What the influences add, in nats a slice."""
        return self.coupled - self.independent


def compare_held_out(
    model: "InfluenceNetwork",
    data: Any,
    *,
    time: str | None = None,
    recording: str | None = None,
    share: float = 0.2,
) -> HeldOut:
    """Refit `model`'s settings without the last `share` of the slices, and score those.

    The cut moves to the start of a recording if one is near. Bins come from the fitted part.

    Parameters
    ----------
    model : InfluenceNetwork
        Fitted or not. It is left as it is.
    data : array or table of shape (n_steps, n_variables)
        Anything that `fit` takes.
    time, recording : str, optional
        The columns that hold each row's time and recording.
    share : float, default 0.2
        The share of the slices to hold out.

    Returns
    -------
    HeldOut
        Their log-likelihood with and without influences.

    Examples
    --------
    >>> import numpy as np, lagwise as lw
    >>> data = np.random.default_rng(0).integers(2, size=(300, 2))
    >>> data[1:, 1] = data[:-1, 0]
    >>> compare_held_out(lw.InfluenceNetwork(lags=1), data).gain > 0.3
    True
    """
    check_share("share", share)
    if model.__sklearn_is_fitted__():
        series = model.adjusted(data, time=time, recording=recording).series
    else:
        series = as_series(data, time=time, recording=recording)
    cut = int((1 - share) * series.n_steps)
    nearest = series.bounds[np.abs(series.bounds - cut).argmin()]
    if abs(nearest - cut) < min(cut, series.n_steps - cut) / 2:
        cut = nearest
    if not cut:
        raise InputError(f"A share of {share} leaves no slice to fit. Lower it.")
    train, test = series.take(np.arange(cut)), series.take(np.arange(cut, series.n_steps))
    coupled = replace(model).fit(train)
    independent = replace(model, structure="none", required=None, lags=coupled.lags_)
    independent.held_drivers = tuple(coupled.network_.sizes[coupled.network_.drivers].tolist())
    independent.fit(train)
    readings = {fit: fit.readings(test) for fit in (coupled, independent)}
    n_slices = int((readings[coupled].symbols != GAP).any(axis=0).sum())
    if not n_slices:
        raise InputError(f"Nothing was observed in the last {test.n_steps:,} slices.")
    with_edges, without = (
        float(log_likelihoods(fit.network_, it, N_PARTICLES, model.random_state).sum())
        for fit, it in readings.items()
    )
    return HeldOut(with_edges / n_slices, without / n_slices, n_slices, len(coupled.edges_))
