"""Which columns of a process share a latent chain."""

from functools import cache
from itertools import combinations

import numpy as np

from lagwise.influence.chains import Chain, cross_table, run_em, start_chain
from lagwise.influence.problem import Problem
from lagwise.influence.readings import GAP, Readings

# Limits on cost.
ROWS_FOR_GROUPING = 6_000
N_STRETCHES = 12  # evenly spaced, from which those rows are taken
PARTNERS_A_LEAF = 3  # refusals after which a leaf is no longer offered for merging
TRIAL_ITERATIONS, FINAL_ITERATIONS = 12, 8  # of EM, on those rows and on all
# Judgements.
LEAST_DEPENDENCE = 3.3  # standard deviations, for two leaves to be tried on one chain
PSEUDO_COUNT = 1.0
FAVOURED_PSEUDO_COUNT = 6.0  # for the symbol that a state emits most


def emission_prior(emissions: tuple[np.ndarray, ...]) -> tuple[np.ndarray, ...]:
    """Pseudo-counts that favour the symbol most typical of each state.

    A chain that hardly depends on its past does not fix its own emissions, and under a flat prior
    they would fade to uniform before any influence on the chain was looked for.
    """
    typical = [(table - table.mean(axis=0)).argmax(axis=1) for table in emissions]
    return tuple(
        np.where(np.arange(table.shape[1]) == best[:, None], FAVOURED_PSEUDO_COUNT, PSEUDO_COUNT)
        for table, best in zip(emissions, typical, strict=True)
    )


def dependence(readings: Readings, first: int, second: int) -> float:
    """The G statistic of two columns within a slice, as a normal deviate (Wilson-Hilferty)."""
    shape = readings.n_symbols[first], readings.n_symbols[second]
    n_strata, lead = readings.strata.max() + 1, readings.symbols[first]
    lead = np.where(lead == GAP, GAP, readings.strata * shape[0] + lead)
    parts = cross_table(lead, readings.symbols[second], (n_strata * shape[0], shape[1]))
    parts = parts.reshape(n_strata, *shape)
    shares = parts.sum(axis=2) / np.maximum(parts.sum(axis=(1, 2)), 1)[:, None]
    counts, expected = parts.sum(axis=0), shares.T @ parts.sum(axis=1)
    seen, freedom = counts > 0, (shape[0] - 1) * (shape[1] - 1)
    statistic = 2 * counts[seen] @ np.log(counts[seen] / expected[seen])
    return (np.cbrt(statistic / freedom) - 1 + 2 / (9 * freedom)) / np.sqrt(2 / (9 * freedom))


def _excerpt(readings: Readings) -> Readings:
    """Stretches from all over the data: the grouping is plain long before the edges are."""
    if readings.n_rows <= ROWS_FOR_GROUPING:
        return readings
    length = ROWS_FOR_GROUPING // N_STRETCHES
    starts = np.linspace(0, readings.n_rows - length, N_STRETCHES).astype(int)
    return readings.take((starts[:, None] + np.arange(length)).ravel())


def _refine(chain: Chain, readings: Readings, n_iterations: int) -> Chain:
    return run_em(chain, readings, n_iterations, PSEUDO_COUNT, emission_prior(chain.emissions))


def _group(
    problem: Problem, excerpt: Readings, columns: tuple[int, ...], rng: np.random.Generator
) -> list[Chain]:
    """Merge the chains of dependent columns, most dependent first, while the AIC improves."""

    @cache
    def fit(leaves: tuple[int, ...]) -> Chain:
        guess = start_chain(excerpt, leaves, problem.states_for(leaves), rng)
        return _refine(guess, excerpt, TRIAL_ITERATIONS)

    def score(leaves: tuple[int, ...]) -> float:
        chain = fit(leaves)
        free = chain.transition.size - 1 + sum(e.size - len(e) for e in chain.emissions)
        return chain.log_likelihood - free

    strengths = {pair: dependence(problem.readings, *pair) for pair in combinations(columns, 2)}
    ranked = sorted(strengths, key=strengths.__getitem__, reverse=True)
    group: dict[int, tuple[int, ...]] = {leaf: (leaf,) for leaf in columns}
    refusals = dict.fromkeys(columns, 0)
    for forced in (False, True) if problem.n_latents else (False,):
        for first, second in ranked:
            if len(set(group.values())) <= (problem.n_latents or 1):
                break
            if group[first] == group[second]:
                continue
            merged = tuple(sorted(group[first] + group[second]))
            if not forced:
                tired = min(refusals[first], refusals[second]) >= PARTNERS_A_LEAF
                if tired or strengths[first, second] < LEAST_DEPENDENCE:
                    continue
                if score(merged) < score(group[first]) + score(group[second]):
                    refusals[first] += 1
                    refusals[second] += 1
                    continue
            group |= dict.fromkeys(merged, merged)
    return [fit(leaves) for leaves in sorted(set(group.values()))]


def learn_chains(problem: Problem, rng: np.random.Generator) -> tuple[list[Chain], np.ndarray]:
    """The chains of all processes, fitted as if independent, and each chain's process."""
    excerpt = _excerpt(problem.readings)
    groups = [_group(problem, excerpt, columns, rng) for columns in problem.processes]
    chains = [
        _refine(chain, problem.readings, FINAL_ITERATIONS) for group in groups for chain in group
    ]
    return chains, np.repeat(np.arange(len(groups)), [len(group) for group in groups])
