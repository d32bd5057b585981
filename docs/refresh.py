"""Rewrites the figures of these pages and the README from `results/`: `python docs/refresh.py`.

A table stands between `<!-- KIND: {arguments} -->` and `<!-- end -->`; `of` is STUDY/EXPERIMENT.
A picture `figures/STUDY.EXPERIMENT.FIGURE.png` is copied. Whatever has no results is left alone.
With the names of studies, as in `docs/refresh.py untidy`, only what comes from them is rewritten.
"""

import re
import shutil
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from lagwise.report.comparisons import compare, counted_values, paired_test, with_failures
from lagwise.report.metrics import name_of
from lagwise.report.summaries import summarise
from lagwise.report.text import format_cell

ROOT = Path(__file__).parents[1]
METHODS = yaml.safe_load((ROOT / "workflow" / "methods.yaml").read_text())
AXES = ("n_steps", "lags", "family", "n_sequences")
Picks = dict[str, list] | None


def picked(scores: pd.DataFrame, picks: Picks) -> pd.DataFrame:
    for column, values in (picks or {}).items():
        scores = scores[scores[column].isin(values)]
    return scores


def scores_of(of: str, where: Picks = None) -> pd.DataFrame:
    study, pattern = of.split("/")
    files = sorted((ROOT / "results" / study / "tables").glob(f"{pattern}.parquet"))
    if not files:
        raise FileNotFoundError(of)
    return picked(pd.concat(map(pd.read_parquet, files), ignore_index=True), where)


def means(of: str, show: list[str], by: list[str] | None = None, **rest: Any) -> pd.DataFrame:
    """As in a study's summaries, a failed fit scores 0 on a metric from 0 to 1."""
    by, scores = by or [], scores_of(of, **rest)
    scores = with_failures(scores, [it for it in ("experiment", "kind", *AXES) if it in scores])
    return summarise(scores, [*by, "method"], show).sort_values(by, kind="stable")


def grid(of: str, show: str, across: str, by: list[str] | None = None, **rest: Any) -> pd.DataFrame:
    by = by or []
    scores = scores_of(of, **rest)
    rows = [*by, "method"]
    table = summarise(scores, [*rows, across], [show]).pivot(
        index=rows, columns=across, values=show
    )
    order = (
        pd.MultiIndex.from_frame(scores[rows].drop_duplicates())
        if by
        else scores["method"].unique()
    )
    table = table.reindex(order).dropna(how="all")
    table.columns = [f"{name_of(across)} {value}" for value in table.columns]
    table["seeds"] = scores.groupby(rows)["seed"].nunique()
    table = table.join(summarise(scores, rows, []).set_index(rows)["failed"])
    return table.reset_index().sort_values(by, kind="stable")


def by_kind(of: str, show: str, further: list[str] | None = None, **rest: Any) -> pd.DataFrame:
    """A column for each method. The mean over kinds leaves out the `further` ones."""
    scores = scores_of(of, **rest)
    table = scores.pivot_table(show, "kind", "method", dropna=False)
    table = table.reindex(index=scores["kind"].unique(), columns=scores["method"].unique())
    main = table.drop(index=further or [])
    rows = {f"**mean of these {len(main)}**": main.mean()}
    rows |= {kind: table.loc[kind] for kind in further or []}
    rows["seeds"] = scores.groupby("method")["seed"].nunique()
    rows["fits that failed"] = (scores["status"] != "ok").groupby(scores["method"]).sum()
    table = pd.concat([main, pd.DataFrame(rows).T]).round(2)
    return table.rename(columns=lambda name: METHODS[name]["label"]).reset_index(names="kind")


def medians(of: str, show: list[str], by: list[str], **rest: Any) -> pd.DataFrame:
    groups = scores_of(of, **rest).groupby([*by, "method"], sort=False)
    return groups[show].median().reset_index().sort_values(by, kind="stable")


def choices(of: str, by: list[str], **rest: Any) -> pd.DataFrame:
    """How often each model was returned, and how often with a hidden cause."""
    scores = scores_of(of, **rest)
    chosen = pd.get_dummies(scores["chosen"].fillna("failed"), dtype=int)
    counts = chosen.assign(**{"with a hidden cause": (scores["any_driver"] == 1).astype(int)})
    return counts.groupby([scores[axis] for axis in by], sort=False).sum().reset_index()


def by_set(of: str, show: str, sets: list[str]) -> pd.DataFrame:
    """A column for each set of tables, in which a fit without a result is named."""
    scores = scores_of(of, {"experiment": sets})

    def cell(fits: pd.DataFrame) -> str:
        lost = fits[fits["status"] != "ok"]
        if len(lost) < len(fits):
            mean = format_cell(counted_values(fits, show, ["case"])[fits.index].mean())
            return mean + f" ({len(lost)} without a result)" * (len(lost) > 0)
        if (lost["status"] == "timeout").all():
            return f"stopped after {lost['seconds'].mean():.0f} s"
        return "failed"

    cells = scores.groupby(["method", "experiment"], sort=False)[list(scores)].apply(cell)
    table = cells.unstack(fill_value="").reindex(columns=sets, fill_value="")
    return table.reindex([name for name in METHODS if name in table.index]).reset_index()


def interval(test: Any) -> str:
    return "{} ({} to {})".format(*(format_cell(test[it]) for it in ("difference", "low", "high")))


def paired(of: str, show: str, against: str, by: list[str], unit: str, **rest: Any) -> pd.DataFrame:
    """Each method less `against`, over the repetitions in the column `unit`."""
    scores = scores_of(of, **rest)
    axes = [it for it in ("experiment", "case", "kind", *AXES) if it in scores]
    table = compare(scores, show, against, axes, by=by, unit=unit).dropna(subset="pairs")
    table[f"less {METHODS[against]['label']}"] = [interval(row) for _, row in table.iterrows()]
    return table[[*by, "method", "pairs", table.columns[-1], "verdict"]]


def gains(of: str, methods: list[str], **rest: Any) -> pd.DataFrame:
    """In SNR, over that setting of VAR-LiNGAM which has the highest mean in each cell."""
    scores, axes = scores_of(of, **rest), ["n_steps", "lags"]
    rivals = scores[scores["method"].str.startswith("varlingam")]
    mean = rivals.groupby([*axes, "method"])["snr"].transform("mean")
    best = rivals[mean == mean.groupby([rivals[it] for it in axes]).transform("max")]
    best = best.drop_duplicates([*axes, "seed"]).assign(method="best")
    rows = []
    for method in methods:
        pair = pd.concat([scores[scores["method"] == method], best])
        pooled = compare(pair, "snr", "best", axes).iloc[0]
        cells = compare(pair, "snr", "best", axes, by=axes).query("method != 'best'")
        rows.append(
            {
                "method": method,
                "gain (dB)": interval(pooled),
                "pairs": pooled["pairs"],
                "least in a cell": cells["difference"].min(),
                "cells": len(cells),
                "better in": (cells["verdict"] == "better").sum(),
                "worse in": (cells["verdict"] == "worse").sum(),
            }
        )
    return pd.DataFrame(rows)


def contrast(
    of: str, show: str, first: Picks = None, second: Picks = None, way: str = "less", **rest: Any
) -> dict[str, float]:
    """The mean of `show` in the `first` fits, less that in the `second`, with its interval.

    Fits are paired on every axis on which both sides pick the same. The lengths of an influence
    network share a truth, and so count as one pair.
    """
    scores = scores_of(of, **rest)
    scores[show] = np.log(scores[show]) if way == "ratio" else scores[show]
    sides = [first or {}, *([second] if second else [])]
    keys = [it for it in (*AXES, "seed") if it in scores and sides[0].get(it) == sides[-1].get(it)]
    values = [picked(scores, side).groupby(keys)[show].mean() for side in sides]
    differences = (values[0] - values[1] if second else values[0]).dropna()
    differences = differences.groupby([it for it in keys if it != "n_sequences"]).mean()
    if differences.empty:
        raise FileNotFoundError(of)
    test = pd.Series(paired_test((differences > 0) * 1.0 if way == "share" else differences))
    return {**(np.exp(test) if way == "ratio" else test), "pairs": len(differences)}


def judged(
    study: str, says: str, above: float = -np.inf, below: float = np.inf, **test: Any
) -> dict:
    found = contrast(**test | {"of": f"{study}/{test['of']}"})
    inside = above < found["low"] and found["high"] < below
    outside = found["high"] <= above or below <= found["low"]
    bounds = {"above": above, "below": below}
    return {
        "test": says,
        "needs": " and ".join(f"{word} {it}" for word, it in bounds.items() if np.isfinite(it)),
        "found": interval(found),
        "pairs": found["pairs"],
        "met": "yes" if inside else "no" if outside else "unclear",
    }


def claims(of: str) -> pd.DataFrame:
    """`of` is STUDY/PAPER, with the tests of each of that paper's claims in claims.yaml."""
    (study, paper), rows = of.split("/"), []
    for claim, tests in yaml.safe_load((ROOT / "docs/claims.yaml").read_text())[paper].items():
        first, *others = results = [judged(study, **test) for test in tests]
        met = {result["met"] for result in results}
        verdict = "in part" if "yes" in met else "no" if "no" in met else "not shown"
        rows.append(
            {"claim": claim, "holds?": f"**{'yes' if met == {'yes'} else verdict}**"} | first
        )
        rows += [{"claim": "", "holds?": ""} | result for result in others]
    return pd.DataFrame(rows)


def headline(of: str) -> pd.DataFrame:
    """`of` names the file here that lists the rows."""
    rows = []
    for says, row in yaml.safe_load((ROOT / "docs" / f"{of}.yaml").read_text()).items():
        found = means(row["of"], [row["show"]], where=row.get("where")).set_index("method")
        ours, *others = (
            f"{format_cell(found.loc[it, row['show']])} ({METHODS[it]['label']})"
            for it in row["methods"]
        )
        rows.append({"measure": says, "lagwise": ours, "others": "<br>".join(others)})
    return pd.DataFrame(rows)


def costs(of: str) -> pd.DataFrame:
    """From the last line of each job's log. All that a fit job spends outside fits is start-up."""
    root, rows = ROOT / "results" / of, []
    for log in (root / "logs").rglob("*.log"):
        start_up, total = map(float, re.findall(r"\d+\.\d+", log.read_text().splitlines()[-1]))
        path = log.relative_to(root / "logs")
        part = "simulating, scoring, figures and report"
        if path.parts[0] == "compile":
            part, start_up = "compiling", total
        elif path.parts[0] == "fit":
            fits = pd.read_parquet(root / path.with_suffix(".parquet"), columns=["seconds"])
            part = METHODS[path.parent.name].get("environment")
            part = f"fits by {part}" if part else "fits by lagwise"
            start_up = total - fits["seconds"].sum()
        rows.append({"part": part, "jobs": 1, "CPU minutes": total / 60, "starting": start_up / 60})
    if not rows:
        raise FileNotFoundError(of)
    table = pd.DataFrame(rows).groupby("part").sum().sort_values("CPU minutes", ascending=False)
    table.loc["all jobs"] = table.sum()
    return table.astype({"jobs": int}).reset_index()


def written(of: str, also: list[str] | None = None) -> pd.DataFrame:
    """What one of the other scripts here wrote."""
    files = [ROOT / "results" / f"{of}.csv"]
    files += [files[0].with_stem(it) for it in also or []]
    return pd.concat(map(pd.read_csv, files))


def markdown(table: pd.DataFrame) -> str:
    if "method" in table:
        table = table.assign(method=[METHODS[name]["label"] for name in table["method"]])
    if "failed" in table and not table["failed"].any():
        table = table.drop(columns="failed")
    lines = [map(name_of, table.columns), ["---"] * table.shape[1]]
    lines += [map(format_cell, row) for row in table.itertuples(index=False)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def is_wanted(study: str) -> bool:
    return study in sys.argv[1:] or len(sys.argv) == 1


def refreshed(block: re.Match[str]) -> str:
    [(kind, arguments)] = yaml.safe_load(block[1]).items()
    if not is_wanted(arguments["of"].split("/")[0]):
        return block[0]
    kinds = means, medians, grid, by_kind, by_set, choices, paired, gains, claims, headline, costs
    makers = {it.__name__: it for it in (*kinds, written)}
    try:
        table = makers[kind](**arguments)
    except FileNotFoundError:
        print(f"No results for {arguments['of']}, so its table stays.", file=sys.stderr)
        return block[0]
    return f"<!-- {block[1]} -->\n\n{markdown(table)}\n<!-- end -->"


for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
    text = re.sub(
        r"<!-- (\w+: \{.*?\}) -->\n.*?<!-- end -->", refreshed, page.read_text(), flags=re.S
    )
    page.write_text(text)
    for name in re.findall(r"\(figures/(\w+\.\w+\.\w+)\.png\)", text):
        study, experiment, figure = name.split(".")
        source = ROOT / "results" / study / "figures" / experiment / f"{figure}.png"
        if is_wanted(study) and source.exists():
            shutil.copyfile(source, ROOT / "docs" / "figures" / f"{name}.png")
