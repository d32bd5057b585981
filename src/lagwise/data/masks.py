"""Which cells of a steps x variables table go unobserved."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from lagwise.data.runs import Run, random_stream
from lagwise.errors import InputError

Shape = tuple[int, int]


def hide_nothing(rng: np.random.Generator, shape: Shape) -> np.ndarray:
    return np.zeros(shape, dtype=bool)


def hide_cells(rng: np.random.Generator, shape: Shape, *, share: float) -> np.ndarray:
    """Each cell on its own, with chance `share`."""
    return rng.random(shape) < share


def hide_outages(
    rng: np.random.Generator, shape: Shape, *, share: float, length: int = 20
) -> np.ndarray:
    """`share` of each column, in blocks of `length` steps that may touch but never overlap."""
    hidden = np.zeros(shape, dtype=bool)
    n_hidden = round(share * shape[0])
    block = np.arange(n_hidden) // length
    for column in hidden.T:
        seen_before = np.sort(rng.integers(shape[0] - n_hidden + 1, size=-(-n_hidden // length)))
        column[np.arange(n_hidden) + seen_before[block]] = True
    return hidden


def hide_variables(rng: np.random.Generator, shape: Shape, *, count: int) -> np.ndarray:
    """`count` whole columns."""
    if count > shape[1] - 2:
        raise InputError(f"Hiding {count} of {shape[1]} variables leaves fewer than two.")
    hidden = np.zeros(shape, dtype=bool)
    hidden[:, rng.choice(shape[1], count, replace=False)] = True
    return hidden


MASKS: dict[str, Callable[..., np.ndarray]] = {
    "none": hide_nothing,
    "cells": hide_cells,
    "outages": hide_outages,
    "variables": hide_variables,
}


def apply_mask(run: Run, kind: str, **settings: Any) -> Run:
    """`run` without its source and its hidden cells. A column hidden whole is dropped."""
    rng = random_stream("mask", run.cell, run.seed, kind, settings)
    hidden = MASKS[kind](rng, (len(run.values), len(run.variables)), **settings)
    kept = np.flatnonzero(~hidden.all(axis=0))
    variables = [run.variables[column] for column in kept]

    def remaining(holder: dict[str, Any], key: str) -> dict[str, Any]:
        if not holder.get(key):
            return holder
        groups = {name: [c for c in group if c in variables] for name, group in holder[key].items()}
        return holder | {key: {name: group for name, group in groups.items() if group}}

    return replace(
        run,
        cell=run.cell | {"mask": kind} | settings,
        variables=variables,
        values=np.where(hidden, np.nan, run.values)[:, kept],
        facts=remaining(run.facts, "processes"),
        truth=remaining(run.truth, "layout"),
        source=None,
    )
