import numpy as np
import pytest

import lagwise as lw
from lagwise.core import reuse
from lagwise.core.storage import dumps
from lagwise.datasets.curved import simulate_curved
from lagwise.datasets.regimes import simulate_regimes
from lagwise.estimator import preparation


def test_discover_prepares_a_table_once(monkeypatch):
    calls, check = [], preparation._check_redundancy
    monkeypatch.setattr(preparation, "_check_redundancy", lambda *it: calls.append(check(*it)))
    data = np.random.default_rng(0).laplace(size=(300, 3))
    assert len(lw.discover(data).model_scores_) == 2
    assert len(calls) == 1


def test_a_result_is_kept_only_within_its_block():
    step = reuse.reused(object)
    with reuse.reusing():
        first = step()
        assert step() is first
    assert step() is not step()
    with reuse.reusing():
        assert step() is not first


@pytest.mark.parametrize("simulate", [simulate_curved, simulate_regimes])
def test_no_model_changes_what_the_next_one_reuses(monkeypatch, simulate):
    rng = np.random.default_rng(0)
    values = simulate(rng, n_steps=1000).values
    data = np.where(rng.random(values.shape) < 0.05, np.nan, values)
    shared = dumps(lw.discover(data))
    monkeypatch.setattr(reuse, "MOST_KEPT", 0)
    assert dumps(lw.discover(data)) == shared
