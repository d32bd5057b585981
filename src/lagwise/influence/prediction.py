"""What a fitted influence network says of cells and latents that were not seen."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from lagwise.adjust.chain import Adjusted
from lagwise.confounding.summary import HiddenDrivers
from lagwise.core.errors import check_count
from lagwise.core.series import Series
from lagwise.data.frames import as_frame
from lagwise.estimator.base import Estimator
from lagwise.influence.baseline import StateBaseline
from lagwise.influence.coding import Coding, encode
from lagwise.influence.model import Network
from lagwise.influence.posteriors import posteriors
from lagwise.influence.readings import GAP, Readings

N_SWEEPS = 200  # a judgement between the noise of a probability and the time of a query
# Judged long enough: earlier slices add nothing on the next, unless these are blank throughout.
PREDICTION_CONTEXT = 200


class InfluencePrediction(Estimator):
    """Posteriors, imputation and prediction, all by Gibbs sampling."""

    network_: Network
    codings_: tuple[Coding, ...]
    latents_: pd.DataFrame
    random_state: int
    baseline_: StateBaseline | None = None
    hidden_drivers_: HiddenDrivers | None = None

    def latent_posteriors(
        self,
        data: Any,
        *,
        time: str | None = None,
        recording: str | None = None,
        n_sweeps: int = N_SWEEPS,
    ) -> pd.DataFrame:
        """The probability of each latent chain's states, given all of the data.

        Parameters
        ----------
        data : array or table of shape (n_slices, n_variables)
            Anything that `fit` takes.
        time, recording : str, optional
            The columns that hold each row's time and recording.
        n_sweeps : int, default 200
            Of the Gibbs sampler. More give less noisy probabilities.

        Returns
        -------
        DataFrame of shape (n_slices, n_latent_states)
            A column for each (process, latent, state).

        Examples
        --------
        >>> import numpy as np, lagwise as lw
        >>> data = np.random.default_rng(0).integers(2, size=(300, 2))
        >>> data[1:, 1] = data[:-1, 0]
        >>> model = lw.InfluenceNetwork(lags=1).fit(data)
        >>> model.latent_posteriors(data)["x0"].shape
        (300, 2)
        """
        series = self._read(data, time, recording).series
        beliefs = self._beliefs(self.readings(series), n_sweeps)
        latents = self.latents_[["process", "latent", "n_states"]].to_numpy()
        columns = [(process, i, state) for process, i, size in latents for state in range(size)]
        header = pd.MultiIndex.from_tuples(columns, names=["process", "latent", "state"])
        return pd.DataFrame(np.hstack(beliefs[: len(latents)]), as_frame(series).index, header)

    def cell_posteriors(
        self,
        data: Any,
        *,
        time: str | None = None,
        recording: str | None = None,
        n_sweeps: int = N_SWEEPS,
    ) -> pd.DataFrame:
        """The probability of each cell's states. An observed cell is certain.

        Parameters
        ----------
        data : array or table of shape (n_slices, n_variables)
            Anything that `fit` takes.
        time, recording : str, optional
            The columns that hold each row's time and recording.
        n_sweeps : int, default 200
            Of the Gibbs sampler. More give less noisy probabilities.

        Returns
        -------
        DataFrame of shape (n_slices, n_variable_states)
            A column for each (variable, state).

        Examples
        --------
        >>> import numpy as np, lagwise as lw
        >>> data = np.random.default_rng(0).integers(2, size=(300, 2))
        >>> data[1:, 1] = data[:-1, 0]
        >>> model = lw.InfluenceNetwork(lags=1).fit(data)
        >>> model.cell_posteriors(np.array([[1, 0], [0, np.nan]]))["x1"].round().values.tolist()
        [[1.0, 0.0], [0.0, 1.0]]
        """
        series = self._read(data, time, recording).series
        laws = self._cell_laws(self.readings(series), n_sweeps)
        return self._law_table(laws, as_frame(series).index)

    def impute(
        self,
        data: Any,
        *,
        time: str | None = None,
        recording: str | None = None,
        n_sweeps: int = N_SWEEPS,
    ) -> pd.DataFrame:
        """Fill each gap with its likeliest state, or with that bin's median.

        Parameters
        ----------
        data : array or table of shape (n_slices, n_variables)
            Anything that `fit` takes.
        time, recording : str, optional
            The columns that hold each row's time and recording.
        n_sweeps : int, default 200
            Of the Gibbs sampler. More give less noisy probabilities.

        Returns
        -------
        DataFrame of shape (n_slices, n_variables)
            `data` on its full clock, in its own units.

        Examples
        --------
        >>> import numpy as np, lagwise as lw
        >>> data = np.random.default_rng(0).integers(2, size=(300, 2))
        >>> data[1:, 1] = data[:-1, 0]
        >>> model = lw.InfluenceNetwork(lags=1).fit(data)
        >>> int(model.impute(np.array([[1, 0], [0, np.nan]])).loc[1, "x1"])
        1
        """
        given = self._on_clock(data, time, recording)
        adjusted, frame = self._read(given), as_frame(given)
        laws = self._cell_laws(self.readings(adjusted.series), n_sweeps)
        for name, guesses in self._likeliest(laws, adjusted).items():
            cells = frame[name].to_numpy(guesses.dtype)
            frame[name] = np.where(pd.isna(cells), guesses, cells)
        return frame

    def predict_proba(
        self,
        data: Any,
        *,
        time: str | None = None,
        recording: str | None = None,
        n_sweeps: int = N_SWEEPS,
    ) -> pd.DataFrame:
        """The law of each variable in the slice after each recording's last.

        Parameters
        ----------
        data : array or table of shape (n_slices, n_variables)
            Anything that `fit` takes.
        time, recording : str, optional
            The columns that hold each row's time and recording.
        n_sweeps : int, default 200
            Of the Gibbs sampler. More give less noisy probabilities.

        Returns
        -------
        DataFrame of shape (n_recordings, n_variable_states)
            A column for each (variable, state).

        Examples
        --------
        >>> import numpy as np, lagwise as lw
        >>> data = np.random.default_rng(0).integers(2, size=(300, 2))
        >>> data[1:, 1] = data[:-1, 0]
        >>> model = lw.InfluenceNetwork(lags=1).fit(data)
        >>> model.predict_proba(np.array([[0, 0], [1, 0]]))["x1"].round().values.tolist()
        [[0.0, 1.0]]
        """
        ahead, laws = self._look_ahead(self._read(data, time, recording), n_sweeps)
        last = ahead.series.bounds[1:] - 1
        return self._law_table((law[last] for law in laws), _recording_index(ahead.series))

    def predict(
        self,
        data: Any,
        *,
        time: str | None = None,
        recording: str | None = None,
        n_sweeps: int = N_SWEEPS,
    ) -> pd.DataFrame:
        """The likeliest state of each variable in the slice after each recording's last.

        Parameters
        ----------
        data : array or table of shape (n_slices, n_variables)
            Anything that `fit` takes.
        time, recording : str, optional
            The columns that hold each row's time and recording.
        n_sweeps : int, default 200
            Of the Gibbs sampler. More give less noisy probabilities.

        Returns
        -------
        DataFrame of shape (n_recordings, n_modelled)
            A bin is given as its median.

        Examples
        --------
        >>> import numpy as np, lagwise as lw
        >>> data = np.random.default_rng(0).integers(2, size=(300, 2))
        >>> data[1:, 1] = data[:-1, 0]
        >>> model = lw.InfluenceNetwork(lags=1).fit(data)
        >>> int(model.predict(np.array([[0, 0], [1, 0]])).loc[0, "x1"])
        1
        """
        ahead, laws = self._look_ahead(self._read(data, time, recording), n_sweeps)
        last = ahead.series.bounds[1:] - 1
        columns = {name: it[last] for name, it in self._likeliest(laws, ahead).items()}
        return pd.DataFrame(columns, _recording_index(ahead.series))

    def _read(self, data: Any, time: str | None = None, recording: str | None = None) -> Adjusted:
        return self.adjusted(data, self.modelled, time=time, recording=recording)

    def readings(self, series: Series, part: Series | None = None) -> Readings:
        """The symbols and the tilt of an adjusted `series`, or of a `part` of each recording."""
        part = series if part is None else part
        readings = encode(part, self.codings_)
        if self.baseline_ is None:
            return readings
        whole = readings if part is series else encode(series, self.codings_)
        baseline = self.baseline_.adapted(series, whole, self.network_, self.random_state)
        return replace(readings, tilt=baseline.factors(part))

    def _look_ahead(self, data: Adjusted, n_sweeps: int) -> tuple[Adjusted, Iterable[np.ndarray]]:
        """The end of each recording with one more slice, and the law of each of their cells."""
        ahead = data.ahead(max(PREDICTION_CONTEXT, data.look_back), 1)
        return ahead, self._cell_laws(self.readings(data.series, ahead.series), n_sweeps)

    def _likeliest(self, laws: Iterable[np.ndarray], data: Adjusted) -> dict[str, np.ndarray]:
        """Each column's likeliest state in every row, in the units of the data passed."""
        guesses = {
            coding.name: coding.decode(law.argmax(axis=1))
            for coding, law in zip(self.codings_, laws, strict=True)
        }
        series = data.series
        names = list({it: None for step in data.transforms for it in step.among(guesses)})
        values = series.values.copy()
        for name, place in zip(names, series.places(names), strict=True):
            values[:, place] = np.where(np.isnan(values[:, place]), guesses[name], values[:, place])
        return guesses | dict(zip(names, data.restore(values).T[series.places(names)], strict=True))

    def _beliefs(self, readings: Readings, n_sweeps: int) -> list[np.ndarray]:
        check_count("n_sweeps", n_sweeps)
        rng = np.random.default_rng(self.random_state)
        return posteriors(self.network_, readings, n_sweeps, rng)

    def _cell_laws(self, readings: Readings, n_sweeps: int) -> Iterable[np.ndarray]:
        beliefs, network = self._beliefs(readings, n_sweeps), self.network_
        for symbols, chain, emission in zip(
            readings.symbols, network.leaf_chain, network.emissions, strict=True
        ):
            certain = np.eye(emission.shape[1])[symbols]
            yield np.where((symbols == GAP)[:, None], beliefs[chain] @ emission, certain)

    def _law_table(self, laws: Iterable[np.ndarray], index: pd.Index) -> pd.DataFrame:
        columns = [(coding.name, label) for coding in self.codings_ for label in coding.labels]
        header = pd.MultiIndex.from_tuples(columns, names=["variable", "state"])
        return pd.DataFrame(np.hstack(list(laws)), index, header)


def _recording_index(series: Series) -> pd.Index:
    return pd.Index(series.recordings or range(len(series.lengths)), name="recording")
