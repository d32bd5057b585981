"""The parts of the search for regimes, against other code and against brute force."""

from itertools import product

import numpy as np
import pytest
from hmmlearn.hmm import GaussianHMM
from scipy.stats import norm

from lagwise.regimes.joint import JointRegressions, regime_sets
from lagwise.regimes.pooled import with_lags
from lagwise.regimes.survey import persistence
from lagwise.regression.design import Design
from lagwise.regression.markov import smooth, sticky


def test_the_chain_agrees_with_hmmlearn_over_several_recordings():
    rng = np.random.default_rng(0)
    theirs = GaussianHMM(3, "diag")
    theirs.startprob_, theirs.transmat_ = rng.dirichlet([2] * 3), rng.dirichlet([1] * 3, 3)
    theirs.means_, theirs.covars_ = np.array([[-1.0], [0.0], [2.0]]), np.ones((3, 1))
    values = rng.normal(size=(400, 1)) * 2
    fits, fresh = norm.logpdf(values, theirs.means_.T), np.isin(np.arange(400), [150, 151])
    ours = smooth(fits, theirs.transmat_, fresh, theirs.startprob_)
    total, probabilities = theirs.score_samples(values, [150, 1, 249])
    assert ours.log_likelihood == pytest.approx(total)
    np.testing.assert_allclose(ours.probabilities, probabilities, atol=1e-10)


def test_the_expected_switches_are_those_of_all_paths():
    fits, transitions = np.random.default_rng(1).normal(size=(6, 3)), sticky(3, 0.3)
    moves, total = np.zeros((3, 3)), 0.0
    for path in map(np.array, product(range(3), repeat=6)):
        mass = np.exp(fits[np.arange(6), path].sum()) * transitions[path[:-1], path[1:]].prod()
        np.add.at(moves, (path[:-1], path[1:]), mass)
        total += mass
    np.testing.assert_allclose(smooth(fits, transitions, np.zeros(6, bool)).moves, moves / total)


def test_the_joint_search_finds_the_pattern_and_its_least_squares_weights():
    rng, truth = (
        np.random.default_rng(2),
        np.array([[0.5, 0.4, 0.0], [0.5, 0.0, 0.0], [0.5, 0.4, -0.6]]),
    )
    causes = rng.normal(size=(3, 800, 3))
    effects = np.einsum("rkc,rc->rk", causes, truth) + rng.normal(size=(3, 800)) + [[0], [3], [-1]]
    designs = [
        Design.of(np.column_stack(it), np.arange(800), 0)
        for it in zip(effects, causes, strict=True)
    ]
    regressions = JointRegressions(designs, np.full((4, 4), 12.0))
    open_, moments = np.tile([False, True, True, True], (3, 1)), regressions.covariances[:, 0]
    found = regressions.select(0, open_, moments, np.full(3, 800.0))

    regime, stacked = np.repeat(np.arange(3), 800), causes.reshape(-1, 3)
    literal = np.column_stack([stacked * (truth[regime] != 0), np.eye(3)[regime]])
    slopes, left = np.linalg.lstsq(literal, effects.ravel())[:2]
    np.testing.assert_allclose(found.weights[:, 1:], slopes[:3] * (truth != 0), atol=1e-10)
    literal[:, 1] = stacked[:, 1]
    assert found.differences[2] == pytest.approx(
        np.linalg.lstsq(literal, effects.ravel())[1] - left
    )
    assert found.differences[1] == 0


@pytest.mark.parametrize("count", [2, 5, 6, 12, 13])
def test_any_regime_can_stand_alone_or_be_left_out(count):
    sets, alone = regime_sets(count), np.eye(count, dtype=bool)
    assert sets[0].all() and len(np.unique(sets, axis=0)) == len(sets)
    assert {*map(tuple, alone), *map(tuple, ~alone)} <= set(map(tuple, sets))


def test_a_regime_keeps_the_lags_of_its_rows_within_their_recording():
    inside = np.isin(np.arange(12), [1, 2, 3, 5, 6, 7, 8, 9])
    rows, bounds = with_lags(inside, np.array([0, 7, 12]), 2)
    assert [it.tolist() for it in np.split(rows, bounds[1:-1])] == [
        [0, 1, 2, 3],
        [3, 4, 5, 6],
        [7, 8, 9],
    ]


def test_the_evidence_of_persistence_is_no_larger_than_odds_would_be():
    white = np.random.default_rng(3).normal(size=(200, 5000))
    assert (persistence(white) > 2 * np.log(100)).mean() < 0.01
    white[80:100] += 1.5
    assert (persistence(white) > 2 * np.log(100)).mean() > 0.9


def test_a_slight_bias_in_every_block_of_a_long_table_is_no_spell():
    white = np.random.default_rng(4).normal(size=(20_000, 20))
    assert persistence(white + 0.1) == pytest.approx(persistence(white))
