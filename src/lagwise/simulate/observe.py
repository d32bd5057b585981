"""A simulated sample as the fields of a `Run`: what can be seen, and apart from it the truth."""

from typing import Any

import numpy as np

from lagwise import storage


def observe_linear(sample: Any, rng: np.random.Generator) -> dict[str, Any]:
    names = [f"x{index}" for index in range(sample.train.shape[1])]
    edges = [(names[j], names[i], lag) for lag, i, j in np.argwhere(sample.matrices).tolist()]
    return {
        "variables": names,
        "values": sample.train,
        "lengths": np.array([len(sample.train)]),
        "facts": {},
        "truth": {"edges": edges},
        "source": storage.dumps(sample),
    }


def observe_influence(sample: Any, rng: np.random.Generator) -> dict[str, Any]:
    """Without the latents, and shuffled so that no name or position hints at a column's latent."""
    n_sequences, n_slices, n_columns = sample.train.shape
    place = rng.permutation(n_columns)
    names = [f"s{index}" for index in range(n_columns)]
    places = {f"p{index}": place[list(columns)] for index, columns in enumerate(sample.columns)}
    return {
        "variables": names,
        "values": sample.train.reshape(-1, n_columns)[:, np.argsort(place)],
        "lengths": np.full(n_sequences, n_slices),
        "facts": {
            "processes": {name: [names[i] for i in sorted(it)] for name, it in places.items()},
        },
        "truth": {
            "edges": [
                (f"p{cause}", f"p{effect}", 0) for effect, cause in np.argwhere(sample.graph)
            ],
            "layout": {name: [names[i] for i in it] for name, it in places.items()},
        },
        "source": storage.dumps(sample),
    }
