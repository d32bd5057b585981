"""What a fitted influence network answers. Each query takes data in any form that `fit` does."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from lagwise.data.convert import as_frame, as_series
from lagwise.errors import check_count
from lagwise.influence.coding import Coding, encode
from lagwise.influence.export import unroll
from lagwise.influence.gibbs import posteriors
from lagwise.influence.model import Network
from lagwise.influence.particles import log_likelihoods
from lagwise.influence.readings import GAP, Readings
from lagwise.influence.sampling import draw_sequences

N_SWEEPS = 200
N_PARTICLES = 512
# Slices before these say nothing more of the next one, unless the columns are blank throughout.
PREDICTION_CONTEXT = 200


class InfluenceQueries:
    """Likelihood, posteriors, imputation, prediction, sampling and export."""

    network_: Network
    codings_: tuple[Coding, ...]
    latents_: pd.DataFrame
    lags_: int
    random_state: int

    def score_samples(
        self,
        data: Any,
        *,
        time: str | None = None,
        recording: str | None = None,
        n_particles: int = N_PARTICLES,
    ) -> np.ndarray:
        """Each recording's log-likelihood in nats, with latents and gaps summed out."""
        check_count("n_particles", n_particles)
        readings = encode(as_series(data, time=time, recording=recording), self.codings_)
        return log_likelihoods(self.network_, readings, n_particles, self.random_state)

    def score(
        self,
        data: Any,
        *,
        time: str | None = None,
        recording: str | None = None,
        n_particles: int = N_PARTICLES,
    ) -> float:
        """The log-likelihood of all of `data`."""
        series = as_series(data, time=time, recording=recording)
        return float(self.score_samples(series, n_particles=n_particles).sum())

    def latent_posteriors(
        self,
        data: Any,
        *,
        time: str | None = None,
        recording: str | None = None,
        n_sweeps: int = N_SWEEPS,
    ) -> pd.DataFrame:
        """A row a slice, and a column for each (process, latent, state)."""
        series = as_series(data, time=time, recording=recording)
        beliefs = self._beliefs(encode(series, self.codings_), n_sweeps)
        latents = self.latents_[["process", "latent", "n_states"]].to_numpy()
        columns = [(process, i, state) for process, i, size in latents for state in range(size)]
        header = pd.MultiIndex.from_tuples(columns, names=["process", "latent", "state"])
        return pd.DataFrame(np.hstack(beliefs), as_frame(series).index, header)

    def cell_posteriors(
        self,
        data: Any,
        *,
        time: str | None = None,
        recording: str | None = None,
        n_sweeps: int = N_SWEEPS,
    ) -> pd.DataFrame:
        """A row a slice, and a column for each (variable, state). An observed cell is certain."""
        series = as_series(data, time=time, recording=recording)
        laws = self._cell_laws(encode(series, self.codings_), n_sweeps)
        return self._law_table(laws, as_frame(series).index)

    def impute(
        self,
        data: Any,
        *,
        time: str | None = None,
        recording: str | None = None,
        n_sweeps: int = N_SWEEPS,
    ) -> pd.DataFrame:
        """`data` with each gap filled by its likeliest state, or by that bin's median."""
        series = as_series(data, time=time, recording=recording)
        laws = self._cell_laws(encode(series, self.codings_), n_sweeps)
        frame = as_frame(series)
        for coding, law in zip(self.codings_, laws, strict=True):
            guesses = coding.decode(law.argmax(axis=1))
            cells = frame[coding.name].to_numpy(guesses.dtype)
            frame[coding.name] = np.where(pd.isna(cells), guesses, cells)
        return frame

    def predict_proba(
        self,
        data: Any,
        *,
        time: str | None = None,
        recording: str | None = None,
        n_sweeps: int = N_SWEEPS,
    ) -> pd.DataFrame:
        """A row a recording: the law of each variable in the slice after its last."""
        series = as_series(data, time=time, recording=recording)
        past = encode(series, self.codings_)
        left = np.repeat(past.bounds[1:], series.lengths) - np.arange(past.n_rows)
        past = past.take(np.flatnonzero(left <= PREDICTION_CONTEXT))
        bounds = past.bounds + np.arange(len(past.bounds))
        longer = Readings(np.insert(past.symbols, past.bounds[1:], GAP, 1), past.n_symbols, bounds)
        laws = (law[bounds[1:] - 1] for law in self._cell_laws(longer, n_sweeps))
        names = pd.Index(series.recordings or range(len(series.lengths)), name="recording")
        return self._law_table(laws, names)

    def predict(
        self,
        data: Any,
        *,
        time: str | None = None,
        recording: str | None = None,
        n_sweeps: int = N_SWEEPS,
    ) -> pd.DataFrame:
        """A row a recording: the likeliest state (or that bin's median) in the next slice."""
        laws = self.predict_proba(data, time=time, recording=recording, n_sweeps=n_sweeps)
        columns = {c.name: c.decode(laws[c.name].to_numpy().argmax(axis=1)) for c in self.codings_}
        return pd.DataFrame(columns, laws.index)

    def sample(
        self, n_slices: int, n_sequences: int = 1, random_state: int | None = None
    ) -> pd.DataFrame:
        """New recordings, indexed by recording and time. A bin is given as its median."""
        check_count("n_slices", n_slices)
        check_count("n_sequences", n_sequences)
        rng = np.random.default_rng(self.random_state if random_state is None else random_state)
        symbols = draw_sequences(self.network_, rng, n_sequences, n_slices)[0]
        steps = [range(n_sequences), range(n_slices)]
        columns = {c.name: c.decode(symbols[..., i].ravel()) for i, c in enumerate(self.codings_)}
        return pd.DataFrame(columns, pd.MultiIndex.from_product(steps, names=["recording", "time"]))

    def to_pgmpy(self, n_slices: int | None = None) -> Any:
        """A `DiscreteBayesianNetwork` with nodes `column@slice` and `process:latent i@slice`.

        By default it is just long enough to show every delay.
        """
        n_slices = max(self.lags_, 1) + 1 if n_slices is None else n_slices
        check_count("n_slices", n_slices)
        latents = [f"{row.process}:latent {row.latent}" for row in self.latents_.itertuples()]
        return unroll(self.network_, latents, self.codings_, n_slices)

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
