"""A network's hidden drivers in the terms that every model reports them in."""

from dataclasses import replace

import numpy as np
import pandas as pd

from lagwise.confounding.summary import HiddenDrivers
from lagwise.core.series import Series
from lagwise.influence.coding import Coding
from lagwise.influence.drivers import touched
from lagwise.influence.posteriors import posteriors
from lagwise.influence.problem import Problem, Solution
from lagwise.influence.readings import GAP, Readings

N_SWEEPS = 40  # a judgement between the noise of a course and the time of a fit


def _amounts(solution: Solution, readings: Readings, driver: int) -> np.ndarray:
    """A number for each of the driver's states: the scale on which its children differ most.

    It has mean 0 and variance 1. This is the first axis of a correspondence analysis.
    """
    states, sizes = solution.states, solution.network.sizes
    members = np.eye(sizes[driver])[states[driver]]
    roots = np.sqrt(members.mean(axis=0)).clip(1e-9)
    tables = []
    for chain, lag in touched(solution.network, driver).items():
        child = np.eye(sizes[chain])[states[chain]]
        child = (child - child.mean(axis=0)) / np.sqrt(child.mean(axis=0)).clip(1e-9)
        tables.append(readings.delayed(members.T - roots[:, None] ** 2, lag) @ child)
    axes = np.linalg.svd(np.hstack([0 * roots[:, None], *tables]) / roots[:, None])[0]
    return axes[:, 0] / roots


def _loading(course: np.ndarray, symbols: np.ndarray, coding: Coding) -> float:
    """The correlation with a column's bins; for states, which have no order, the ratio."""
    seen = symbols != GAP
    course, symbols = course[seen] - course[seen].mean(), symbols[seen]
    spread = max(course.std(), 1e-12)
    if coding.cuts is not None:
        return float(np.mean(course * symbols) / symbols.std() / spread)
    means = np.bincount(symbols, course) / np.bincount(symbols).clip(1)
    return float(means[symbols].std() / spread)


def summarise_drivers(
    problem: Problem, solution: Solution, codings: tuple[Coding, ...], processes: list[str]
) -> HiddenDrivers:
    """Its variables are the columns, and its pairs are of processes."""
    assert solution.apparent is not None
    network, readings = solution.network, solution.tilted(problem.readings)
    beliefs = posteriors(network, readings, N_SWEEPS, np.random.default_rng(problem.seed))
    labels = [f"driver {number + 1}" for number in range(len(network.drivers))]
    loadings = np.zeros((len(codings), len(labels)))
    delays, courses = np.zeros(loadings.shape, int), np.empty((readings.n_rows, len(labels)))
    for number, driver in enumerate(network.drivers):
        amounts, reach = _amounts(solution, readings, driver), touched(network, driver)
        first = min(reach.values(), default=0)
        for leaf, chain in enumerate(network.leaf_chain.tolist()):
            if chain in reach:
                # A draw, unlike the expected course, does not overstate what it shares with them.
                drawn = readings.delayed(amounts[solution.states[driver]], reach[chain])
                loadings[leaf, number] = _loading(drawn, readings.symbols[leaf], codings[leaf])
                delays[leaf, number] = reach[chain] - first
        binned = np.array([it.cuts is not None for it in codings])
        signed = loadings[:, number] * binned
        sign = -1 if signed[np.abs(signed).argmax()] < 0 else 1
        loadings[binned, number] = sign * signed[binned] + 0
        courses[:, number] = readings.delayed(sign * beliefs[driver] @ amounts, first)
    gone = sorted((cause, effect) for effect, cause in solution.apparent.pairs - solution.pairs)
    names = [coding.name for coding in codings]
    return HiddenDrivers(
        pd.DataFrame(loadings, names, labels),
        1.0,
        len(solution.apparent.pairs),
        pd.DataFrame(delays, names, labels),
        pd.DataFrame(
            [[processes[it] for it in pair] for pair in gone], columns=["cause", "effect"]
        ),
        Series(courses, tuple(labels), readings.bounds),
    )


def by_process(drivers: HiddenDrivers, processes: dict[str, list[str]]) -> HiddenDrivers:
    """With a row for each process in place of its columns: that of the one that follows most."""
    assert drivers.delays is not None
    leaders = pd.DataFrame(
        {name: drivers.loadings.loc[columns].abs().idxmax() for name, columns in processes.items()}
    ).T

    def picked(table: pd.DataFrame) -> pd.DataFrame:
        return leaders.apply(lambda names: table.loc[names, names.name].set_axis(names.index))

    return replace(drivers, loadings=picked(drivers.loadings), delays=picked(drivers.delays))
