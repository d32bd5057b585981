import numpy as np
import pandas as pd
import pytest

NAMES = ["rain", "river", "lake", "wind"]


def play(matrices, noise):
    """x(k) = sum over i of matrices[k, i] x(k - i) + noise[k], written out step by step."""
    values, size = np.zeros(noise.shape), noise.shape[1]
    for now, own in enumerate(matrices):
        past = sum(own[lag] @ values[now - lag] for lag in range(1, min(len(own), now + 1)))
        values[now] = np.linalg.solve(np.eye(size) - own[0], past + noise[now])
    return values


def weights(*changes):
    """`[regime, lag, effect, cause]`: rain -> river -> lake, with each regime's own `changes`."""
    matrices = np.zeros((len(changes), 3, 4, 4))
    matrices[:, 1] = 0.4 * np.eye(4)
    matrices[:, 1, 1, 0], matrices[:, 0, 2, 1] = 0.6, 0.5
    for own, edges in zip(matrices, changes, strict=True):
        for (cause, effect, lag), weight in edges.items():
            own[lag, NAMES.index(effect), NAMES.index(cause)] = weight
    return matrices


class Tables:
    weights = staticmethod(weights)

    @staticmethod
    def of(matrices, seed=0, sizes=1.0, levels=0.0):
        """A table with `matrices[step]`, and Laplace noise of these `sizes` and `levels`."""
        noise = np.random.default_rng(seed).laplace(size=(len(matrices), 4))
        return pd.DataFrame(play(matrices, noise * sizes + levels), columns=NAMES)

    @staticmethod
    def edges(model):
        rows = model.edges_.query("cause != effect")[["cause", "effect", "lag"]]
        return set(rows.itertuples(index=False, name=None))

    @staticmethod
    def changes(model):
        return {(it.cause, it.effect, it.lag): it.change for it in model.changes_.itertuples()}


@pytest.fixture(scope="session")
def tables():
    return Tables


@pytest.fixture(scope="session")
def switching():
    """A table in which wind -> lake takes the place of rain -> river now and then; its regimes."""
    labels = np.repeat([0, 1, 0, 1, 0, 1], [300, 200, 250, 300, 200, 250])
    matrices = weights({}, {("rain", "river", 1): 0, ("wind", "lake", 2): -0.6})
    return Tables.of(matrices[labels]), labels
