"""How close a fitted influence network is to the truth behind simulated sequences."""

from typing import Any

import numpy as np

from lagwise.data.convert import as_series
from lagwise.influence.chains import cross_table
from lagwise.influence.estimator import InfluenceNetwork
from lagwise.influence.gibbs import likeliest
from lagwise.influence.model import Network
from lagwise.influence.particles import N_PARTICLES, log_likelihoods
from lagwise.influence.posteriors import posteriors
from lagwise.influence.readings import GAP, Readings

SWEEPS_FOR_MODES = 16  # a limit on cost


def has_likelihood(model: Any) -> bool:
    """Whether these metrics apply to `model`."""
    return isinstance(model, InfluenceNetwork)


def true_log_likelihood(
    network: Network, sequences: np.ndarray, n_particles: int = N_PARTICLES, seed: int = 0
) -> np.ndarray:
    """log p of each of `sequences` (sequences x slices x columns) under the true network."""
    readings = Readings.from_sequences(sequences, [e.shape[1] for e in network.emissions])
    return log_likelihoods(network, readings, n_particles, seed)


def kl_divergence(
    log_p: np.ndarray,
    model: InfluenceNetwork,
    data: Any,
    *,
    recording: str | None = None,
    n_particles: int = N_PARTICLES,
    seed: int = 0,
) -> tuple[float, float]:
    """Mean log p - log q over the observed variables, in nats a sequence, and its standard error.

    It is infinite if the model has no state for some cell, which it would otherwise get for free.
    """
    series = as_series(data, recording=recording)
    readings = model.readings(series)
    if np.count_nonzero(readings.symbols != GAP) < np.count_nonzero(~np.isnan(series.values)):
        return np.inf, np.nan
    excess = log_p - log_likelihoods(model.network_, readings, n_particles, seed)
    return float(excess.mean()), float(excess.std(ddof=1) / np.sqrt(len(excess)))


def latent_accuracy(
    model: InfluenceNetwork,
    data: Any,
    latents: np.ndarray,
    chain_process: np.ndarray,
    *,
    recording: str | None = None,
    n_sweeps: int = SWEEPS_FOR_MODES,
) -> float:
    """The share of `latents` (sequences x slices x chains) that the posterior modes get right.

    Within each process, chains and then states are paired at their best. A true chain left
    without a partner is guessed by its commonest state. The model's k-th process is process k.
    """
    from scipy.optimize import linear_sum_assignment

    def best_pairing(hits: np.ndarray) -> float:
        return hits[linear_sum_assignment(hits, maximize=True)].sum()

    readings = model.readings(as_series(data, recording=recording))
    guesses = likeliest(posteriors(model.network_, readings, n_sweeps, np.random.default_rng(0)))
    truths = latents.reshape(-1, latents.shape[-1]).T
    shape = (int(truths.max()) + 1, int(guesses.max()) + 1)
    right = 0.0
    for process in np.unique(chain_process):
        own, fitted = truths[chain_process == process], model.network_.chain_process == process
        rivals = [*guesses[fitted], *np.zeros((max(len(own) - fitted.sum(), 0), len(own[0])), int)]
        hits = [[best_pairing(cross_table(true, g, shape)) for g in rivals] for true in own]
        right += best_pairing(np.array(hits))
    return float(right / truths.size)
