import numpy as np
import pandas as pd
import pytest
from pgmpy.structure_score import BIC

from lagwise.baselines.hill_climbing import QuickBIC


@pytest.mark.parametrize("parents", [(), ("b",), ("b", "c", "d")])
def test_quick_counts_give_pgmpys_own_score(parents):
    codes = np.random.default_rng(0).integers([3, 2, 4, 3], size=(40, 4)) - 1
    table = pd.DataFrame(codes, columns=list("abcd")).astype("category")
    expected = BIC(table).local_score("a", parents)
    assert QuickBIC(table).local_score("a", parents) == pytest.approx(expected)
