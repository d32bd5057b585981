"""The tables of a model with regimes: all edges, those that change, spells and drifts."""

from dataclasses import replace

import numpy as np
import pandas as pd

from lagwise.core.edges import EDGE, EDGE_COLUMNS, edge_table, score_table
from lagwise.core.series import Series
from lagwise.data.frames import as_frame
from lagwise.estimator.regression import RegressionModel
from lagwise.regimes.drifting import Paths
from lagwise.regimes.drifts import Drift
from lagwise.regimes.pooled import Family, Pooled
from lagwise.regimes.sections import edge_names


def on_rows(series: Series, values: np.ndarray, names: list[str]) -> Series:
    """Other columns on the clock of `series`."""
    bare = replace(series, categories={}, notes=(), transforms=(), groups=None, units=None)
    return replace(bare, values=values, variables=tuple(names))


def union(family: Family, shares: np.ndarray, names: list[str]) -> pd.DataFrame:
    """The edges of any regime, with their mean weights over the rows, the most certain first."""
    own = zip(family.models, shares, names, strict=True)
    tables = [
        it.edges_.assign(
            signs=np.sign(it.edges_["weight"]),
            weight=it.edges_["weight"] * share,
            strength=it.edges_["strength"].abs() * share,
            regimes=pd.Series(name, it.edges_.index, dtype="str"),
        )
        for it, share, name in own
    ]
    every = pd.concat(tables).sort_values("score", ascending=False, kind="stable")
    edges = every.drop_duplicates(EDGE).set_index(EDGE)
    groups = pd.concat(tables).groupby(EDGE)
    edges[["weight", "strength"]] = groups[["weight", "strength"]].sum()
    edges["strength"] = np.copysign(edges["strength"], edges["weight"])  # signs do not cancel
    edges["regimes"] = groups["regimes"].agg(", ".join).astype("str")
    monotone = groups["monotone"].all() if "monotone" in edges else True
    edges["monotone"] = (groups["signs"].nunique() == 1) & monotone
    edges = edges.drop(columns="signs").reset_index()
    return edges[[*EDGE_COLUMNS, *edges.columns.difference(EDGE_COLUMNS, sort=False)]]


def with_turns(edges: pd.DataFrame, paths: pd.DataFrame) -> pd.DataFrame:
    """An edge whose weight drifts through zero is not monotone."""
    turning = paths.columns[(paths.min() < 0) & (paths.max() > 0)]
    return edges.assign(monotone=edges["monotone"] & ~np.isin(edge_names(edges), turning))


def _kind(weights: np.ndarray, opposite: np.ndarray) -> str:
    """What happens to an edge with these `weights`, whose reverse has the `opposite` ones."""
    if weights.min() < 0 < weights.max():
        return "changes sign"
    if opposite.any():
        return "turns round"
    return "changes" if weights.all() else "vanishes" if weights[0] else "appears"


def change_table(pooled: Pooled, family: Family, names: list[str]) -> pd.DataFrame:
    """A row for each edge that differs among the regimes, the most certain first."""
    lag, effect, cause = terms = np.nonzero(family.listed)
    every = np.array([pooled.listed_by(it, "weight") for it in family.models])
    weights, opposite = every[:, lag, effect, cause], every[:, 0, cause, effect] * (lag == 0)
    kinds = pd.array(list(map(_kind, weights.T, opposite.T)), dtype="str")
    columns = {f"weight_{name}": it for name, it in zip(names, weights, strict=True)}
    table = edge_table(
        pooled.series.variables, terms, change=kinds, **columns, score=family.listed[terms]
    )
    table = table[np.ptp(weights, axis=0) > 0] if pooled.has_free_lines else table
    return table.sort_values("score", ascending=False, kind="stable", ignore_index=True)


def spell_table(timeline: Series) -> pd.DataFrame:
    """A row for each unbroken run of one regime: its first and last time, and its steps."""
    labels, index = timeline.values.argmax(axis=1), as_frame(timeline).index
    apart = len(timeline.lengths) > 1 and not timeline.is_one_record
    starts = np.flatnonzero((np.diff(labels, prepend=-1) != 0) | (timeline.positions == 0) & apart)
    stops, times = np.append(starts[1:], len(labels)), index.get_level_values(-1)
    table = pd.DataFrame({"regime": np.array(timeline.variables)[labels[starts]]}, dtype="str")
    if apart:
        table["recording"] = index.get_level_values(0)[starts]
    return table.assign(first=times[starts], last=times[stops - 1], steps=stops - starts)


def drift_paths(pooled: Pooled, drifts: list[Drift], residuals: np.ndarray) -> Paths:
    """In the data's units, by least squares on the `residuals` of a model with steady weights."""
    scores, values = pooled.scores, pooled.series.values
    rows, centred = scores.rows, np.nan_to_num(values - np.nanmean(values, axis=0))
    lags, effects, causes = terms = pooled.terms_of([it.term for it in drifts])
    paths = np.zeros((len(values), len(drifts)))
    for effect in np.unique(effects):
        own, target = np.flatnonzero(effects == effect), residuals[rows, effect]
        blocks = [drifts[it].basis * centred[rows - lags[it], causes[it], None] for it in own]
        design = (
            np.hstack(blocks) * (weights := scores.weights[:, effect] * (target == target))[:, None]
        )
        sizes = np.linalg.norm(design, axis=0).clip(np.finfo(float).tiny)
        found = np.linalg.lstsq(design / sizes, np.nan_to_num(target) * weights)[0] / sizes
        cuts = np.cumsum([it.shape[1] for it in blocks])[:-1]
        for place, part in zip(own, np.split(found, cuts), strict=True):
            paths[:, place] = np.interp(np.arange(len(values)), rows, drifts[place].basis @ part)
    names = edge_names(edge_table(pooled.series.variables, terms))
    offsets = on_rows(pooled.series, paths - paths.mean(axis=0), names)
    return Paths(terms, np.nanmean(values, axis=0)[causes], offsets)


def with_drifts(
    changes: pd.DataFrame, pooled: Pooled, family: Family, paths: Paths, drifts: list[Drift]
) -> pd.DataFrame:
    """`changes` and a row for each of the `drifts`, with its mean weight in each regime."""
    weights = [pooled.listed_by(it, "weight")[paths.terms] for it in family.models]
    columns = dict(
        zip(changes.columns[changes.columns.str.startswith("weight_")], weights, strict=True)
    )
    table = edge_table(pooled.series.variables, paths.terms, **columns)
    table = table.assign(change="drifts", score=[it.gain for it in drifts])
    return pd.concat([changes, table], ignore_index=True).astype(changes.dtypes)


def mean_of(
    each: list[np.ndarray], shares: np.ndarray, places: np.ndarray, size: int
) -> np.ndarray:
    """The mean of the regimes' vectors or lag matrices, whose variables have these `places`."""
    vectors = each[0].ndim == 1
    mean = np.zeros(size if vectors else (max(map(len, each)), size, size))
    for own, share in zip(each, shares, strict=True):
        mean[places if vectors else np.ix_(np.arange(len(own)), places, places)] += share * own
    return mean


def best_scores(models: list[RegressionModel], names: list[str]) -> pd.DataFrame:
    """Each pair's greatest evidence in any regime."""
    tables = [it.scores_.reindex(index=names, columns=names, fill_value=0.0) for it in models]
    return score_table(names, np.max(tables, axis=0).T)
