"""What a fitted influence network answers. Each query takes data in any form that `fit` does."""

from typing import Any

import numpy as np
import pandas as pd

from lagwise.core.errors import check_count
from lagwise.influence.export import unroll
from lagwise.influence.particles import N_PARTICLES, log_likelihoods
from lagwise.influence.prediction import InfluencePrediction
from lagwise.influence.readings import NO_TILT
from lagwise.influence.sampling import draw_sequences


class InfluenceQueries(InfluencePrediction):
    """Adds the likelihood, sampling and export."""

    def score_samples(
        self,
        data: Any,
        *,
        time: str | None = None,
        recording: str | None = None,
        n_particles: int = N_PARTICLES,
    ) -> np.ndarray:
        """Each recording's log-likelihood, with latents and gaps summed out.

        Parameters
        ----------
        data : array or table of shape (n_slices, n_variables)
            Anything that `fit` takes.
        time, recording : str, optional
            The columns that hold each row's time and recording.
        n_particles : int, default 512
            Of the particle filter. More give a less noisy estimate.

        Returns
        -------
        ndarray of shape (n_recordings,)
            In nats.

        Examples
        --------
        >>> import numpy as np, lagwise as lw
        >>> data = np.random.default_rng(0).integers(2, size=(300, 2))
        >>> data[1:, 1] = data[:-1, 0]
        >>> model = lw.InfluenceNetwork(lags=1).fit(data)
        >>> model.score_samples([data[:100], data[100:]]).shape
        (2,)
        """
        check_count("n_particles", n_particles)
        readings = self.readings(self._read(data, time, recording).series)
        return log_likelihoods(self.network_, readings, n_particles, self.random_state)

    def score(
        self,
        data: Any,
        y: None = None,
        *,
        time: str | None = None,
        recording: str | None = None,
        n_particles: int = N_PARTICLES,
    ) -> float:
        """The log-likelihood of all of `data`.

        Parameters
        ----------
        data : array or table of shape (n_slices, n_variables)
            Anything that `fit` takes.
        y : None
            Ignored, as in scikit-learn's unsupervised estimators.
        time, recording : str, optional
            The columns that hold each row's time and recording.
        n_particles : int, default 512
            Of the particle filter. More give a less noisy estimate.

        Returns
        -------
        float
            The sum of `score_samples`, in nats.

        Examples
        --------
        >>> import numpy as np, lagwise as lw
        >>> data = np.random.default_rng(0).integers(2, size=(300, 2))
        >>> data[1:, 1] = data[:-1, 0]
        >>> model = lw.InfluenceNetwork(lags=1).fit(data)
        >>> model.score(data) > model.score(data[::-1])
        True
        """
        scores = self.score_samples(data, time=time, recording=recording, n_particles=n_particles)
        return float(scores.sum())

    def sample(
        self, n_slices: int, n_sequences: int = 1, random_state: int | None = None
    ) -> pd.DataFrame:
        """Simulate new recordings from the network.

        Parameters
        ----------
        n_slices : int
            The length of each.
        n_sequences : int, default 1
            How many.
        random_state : int, optional
            The seed; by default the model's own.

        Returns
        -------
        DataFrame of shape (n_sequences * n_slices, n_modelled)
            Indexed by recording and time. A bin is given as its median.

        Examples
        --------
        >>> import numpy as np, lagwise as lw
        >>> data = np.random.default_rng(0).integers(2, size=(300, 2))
        >>> data[1:, 1] = data[:-1, 0]
        >>> model = lw.InfluenceNetwork(lags=1).fit(data)
        >>> model.sample(5, n_sequences=3).shape
        (15, 2)
        """
        self.require_fit()
        check_count("n_slices", n_slices)
        check_count("n_sequences", n_sequences)
        rng = np.random.default_rng(self.random_state if random_state is None else random_state)
        symbols = draw_sequences(self.network_, rng, n_sequences, n_slices, self._tilt(n_slices))[0]
        steps = [range(n_sequences), range(n_slices)]
        columns = {c.name: c.decode(symbols[..., i].ravel()) for i, c in enumerate(self.codings_)}
        if names := self.measured:
            amounts = np.stack(
                [columns[it].reshape(n_sequences, n_slices) for it in names], axis=-1
            )
            columns |= dict(
                zip(names, self._as_given(amounts, names).reshape(-1, len(names)).T, strict=True)
            )
        return pd.DataFrame(columns, pd.MultiIndex.from_product(steps, names=["recording", "time"]))

    def to_pgmpy(self, n_slices: int | None = None) -> Any:
        """Unroll the network for pgmpy, which the extra `lagwise[pgmpy]` installs.

        Parameters
        ----------
        n_slices : int, optional
            By default just enough to show every delay.

        Returns
        -------
        pgmpy.models.DiscreteBayesianNetwork
            With nodes `column@slice`, `process:latent i@slice` and any `driver i@slice`.

        Examples
        --------
        >>> import numpy as np, lagwise as lw
        >>> data = np.random.default_rng(0).integers(2, size=(300, 2))
        >>> data[1:, 1] = data[:-1, 0]
        >>> model = lw.InfluenceNetwork(lags=1).fit(data)
        >>> model.to_pgmpy().has_edge("x0:latent 0@0", "x1:latent 0@1")
        True
        """
        self.require_fit()
        n_slices = max(self.lags_, self.network_.depth) + 1 if n_slices is None else n_slices
        check_count("n_slices", n_slices)
        latents = [f"{row.process}:latent {row.latent}" for row in self.latents_.itertuples()]
        latents += [f"driver {number + 1}" for number in range(len(self.network_.drivers))]
        return unroll(self.network_, latents, self.codings_, n_slices, self._tilt(n_slices))

    def _tilt(self, n_slices: int) -> np.ndarray:
        return NO_TILT if self.baseline_ is None else self.baseline_.opening(n_slices)
