"""The default method: chains, then the influences between them, then any hidden drivers."""

import numpy as np

from lagwise.influence.chains import smooth
from lagwise.influence.drivers import DriverSearch
from lagwise.influence.grouping import learn_chains
from lagwise.influence.problem import Problem, Solution
from lagwise.influence.rounds import Start, learn_network


def fit_joint(problem: Problem) -> Solution:
    rng = np.random.default_rng(problem.seed)
    chains, owners = learn_chains(problem, rng)
    beliefs = [smooth(chain, problem.readings).astype(np.float32) for chain in chains]
    start = Start(chains, owners, beliefs)
    solution = learn_network(problem, start, rng)
    search = DriverSearch(problem, start, solution, rng)
    return search.best() if problem.drivers is None else search.holding(problem.drivers)
