"""Measures each target of speed.md, beside an earlier release. Run by time_features.py."""

import json
import os
import pickle
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from shlex import quote, split
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lagwise.datasets.curved import simulate_curved
from lagwise.datasets.influence import simulate_influence
from lagwise.datasets.linear import simulate_cgp, simulate_free_lags
from lagwise.datasets.regimes import simulate_regimes

ROOT = Path(__file__).resolve().parents[1]
LINEAR = {"free lags": simulate_free_lags, "one graph": simulate_cgp}
N_TABLES = 8
LEADS = {5: 5, 20: 30, 50: 100, 100: 400}  # over lingam's default, by the number of variables


class Row(NamedTuple):
    """`measured` over `against`, if there is one, should keep to the `target`."""

    what: str
    measured: float
    against: float | None
    target: str


def run(checkout: Path, command: list[str], threads: int = 1, **variables: str) -> bytes:
    """The shell stays between, or the command would start from this process's peak memory."""
    limits = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], str(threads))
    shell = ["bash", "-c", '"$@"; exit $?', "-", str(checkout / "run"), *command]
    return subprocess.check_output(shell, env=os.environ | limits | variables)


def seconds(checkout: Path, command: str, **variables: str) -> float:
    """On the clock, with two cores to use."""
    started = time.perf_counter()
    run(checkout, split(command), 2, **variables)
    return time.perf_counter() - started


def timed(
    checkout: Path,
    name: str,
    tables: list[Any],
    warm_up: list[Any],
    threads: int = 1,
    traced: bool = False,
    **settings: Any,
) -> dict[str, Any]:
    Path("job.pickle").write_bytes(pickle.dumps((name, settings, warm_up, tables, traced)))
    worker = ["python", str(ROOT / "docs" / "time_fits.py"), "job.pickle"]
    found: dict[str, Any] = json.loads(run(checkout, worker, threads))
    return found


def stream(*key: int) -> np.random.Generator:
    return np.random.default_rng([2027, *key])


def with_gaps(values: np.ndarray) -> np.ndarray:
    return np.where(stream().random(values.shape) < 0.3, np.nan, values)


def small_tables(release: Path) -> Iterator[Row]:
    for truth, simulate in LINEAR.items():
        clean = [
            simulate(stream(seed), n_steps=2000, lags=2, n_variables=8).train
            for seed in range(N_TABLES)
        ]
        cases = ("clean", clean, "at most 3"), ("30% gaps", [*map(with_gaps, clean)], "at most 1")
        for kind, tables, target in cases:
            # Any of the tables may be the first to need some compiled code.
            new, old = (timed(it, "discover", tables, tables)["cpu"] for it in (ROOT, release))
            yield Row(f"`discover`, {truth}, {kind}: CPU seconds", new, old, target)


def gaps(release: Path) -> Iterator[Row]:
    for name, simulate, settings in (
        ("discover", simulate_cgp, {}),
        ("StructuralVAR", simulate_free_lags, {"lags": 3}),
        ("CGPLiNGAM", simulate_cgp, {"lags": 3}),
    ):
        for size, n_steps, count in ((5, 700, N_TABLES), (20, 2000, 3), (10, 20_000, 1)):
            clean = [
                simulate(stream(seed), n_steps=n_steps, lags=3, n_variables=size).train
                for seed in range(count)
            ]
            holed = [*map(with_gaps, clean)]
            new, whole, old = (
                timed(checkout, name, tables, tables, **settings)["cpu"]
                for checkout, tables in ((ROOT, holed), (ROOT, clean), (release, holed))
            )
            yield Row(f"`{name}`, {size} x {n_steps:,}: CPU seconds", new, whole, "at most 5")
            yield Row("the same, against the release with gaps", new, old, "at most 1")


def steps(_: Path) -> Iterator[Row]:
    def linear(simulate: Any) -> Callable[[int], Any]:
        return lambda n: simulate(stream(), n_steps=n, lags=2, n_variables=8).train

    def sequences(n: int) -> list[np.ndarray]:
        return list(simulate_influence(stream(), n_sequences=n // 20, n_slices=20).train)

    columns = simulate_influence(stream(), n_sequences=10, n_slices=20).columns
    groups = {f"p{i}": [f"x{j}" for j in group] for i, group in enumerate(columns)}
    models: list[tuple[str, str, Callable[[int], Any], dict[str, Any]]] = [
        ("discover", "", linear(simulate_free_lags), {}),
        ("StructuralVAR", "", linear(simulate_free_lags), {}),
        ("StructuralVAR", " with gaps", lambda n: with_gaps(linear(simulate_free_lags)(n)), {}),
        ("CGPLiNGAM", "", linear(simulate_cgp), {}),
        ("NonlinearVAR", "", lambda n: simulate_curved(stream(), n_steps=n).values, {}),
        ("Regimes", "", lambda n: simulate_regimes(stream(), n_steps=n).values, {}),
        ("InfluenceNetwork", "", sequences, {"processes": groups}),
    ]
    for name, remark, draw, settings in models:
        short, long = draw(10_000), draw(100_000)
        less, more = (
            timed(ROOT, name, [it], [short], traced=True, **settings) for it in (short, long)
        )
        for key, unit in (("cpu", "CPU seconds"), ("own_megabytes", "peak MB")):
            yield Row(f"`{name}`{remark}: {unit}", more[key], less[key], "at most 12")


def _wide(checkouts: list[Path], size: int, n_steps: int) -> list[dict[str, Any]]:
    sample = simulate_cgp(stream(), n_steps=n_steps, lags=2, n_variables=size)
    true, small = set(np.flatnonzero(sample.matrices[0]).tolist()), sample.train[:500, :10]
    fits = [timed(it, "StructuralVAR", [sample.train], [small], 2, lags=2) for it in checkouts]
    for fit in fits:
        fit["f1"] = 2 * len(true & set(fit["edges"])) / (len(true) + len(fit["edges"]))
    return fits


def wide(release: Path) -> Iterator[Row]:
    new, old = _wide([ROOT, release], 1000, 5000)
    yield Row("1,000 x 5,000: seconds on 2 cores", new["clock"], old["clock"], "at most 0.3")
    yield Row("1,000 x 5,000: CPU seconds", new["cpu"], old["cpu"], "at most 0.3")
    yield Row("1,000 x 5,000: F1 at lag 0", new["f1"], None, "at least 0.99")


def widest(_: Path) -> Iterator[Row]:
    [fit] = _wide([ROOT], 3000, 10_000)
    yield Row("3,000 x 10,000: seconds on 2 cores", fit["clock"], None, "at most 300")
    yield Row("3,000 x 10,000: peak GB", fit["gigabytes"], None, "at most 8")
    yield Row("3,000 x 10,000: F1 at lag 0", fit["f1"], None, "at least 0.99")


def command(release: Path) -> Iterator[Row]:
    values = simulate_free_lags(stream(), n_steps=500, lags=2, n_variables=5).train
    pd.DataFrame(values).add_prefix("x").to_csv("small.csv", index=False)

    def fit(checkout: Path, file: str | Path = "small.csv", **variables: str) -> float:
        return seconds(
            checkout, f"lagwise fit {quote(str(file))} --out out --overwrite", **variables
        )

    new, old = np.min([[fit(ROOT), fit(release)] for _ in range(5)], axis=0)
    yield Row("`lagwise fit`, 5 x 500: seconds", new, None, "at most 1")
    yield Row("the same, against the release", new, old, "at most 1")
    for what, file in ("that table", "small.csv"), ("the weather", ROOT / "resources/weather.csv"):
        with tempfile.TemporaryDirectory() as empty:
            first = fit(ROOT, file, NUMBA_CACHE_DIR=empty)
        yield Row(f"a first run, which compiles, on {what}: seconds", first, None, "at most 30")


def study(_: Path) -> Iterator[Row]:
    run(ROOT, ["lagwise", "init", "."])
    seconds(ROOT, "snakemake --cores 2 environments")
    taken = seconds(ROOT, "snakemake --cores 2")
    yield Row("the default study, after its environments: seconds", taken, None, "at most 300")


def lingam(_: Path) -> Iterator[Row]:
    """From the results of `snakemake benchmark`, if there are any."""
    if not (file := ROOT / "results/quick/tables/speed_linear.parquet").exists():
        return
    means = pd.read_parquet(file).pivot_table("seconds", "n_variables", "method")
    for method, name in ("cgp", "CGPLiNGAM"), ("svar", "StructuralVAR"):
        for size, lead in LEADS.items():
            theirs, ours = means.loc[size, ["varlingam", method]]
            yield Row(f"against `{name}`, {size} variables", theirs, ours, f"at least {lead}")


PARTS = {
    it.__name__: it for it in (small_tables, gaps, steps, wide, widest, command, study, lingam)
}


def measure(part: str, release: Path) -> pd.DataFrame:
    table = pd.DataFrame(PARTS[part](release), columns=Row._fields).astype({"against": float})
    table.insert(3, "ratio", table["measured"] / table["against"])
    values = table["ratio"].fillna(table["measured"])
    met = [
        value <= float(target.split()[-1])
        if "most" in target
        else value >= float(target.split()[-1])
        for value, target in zip(values, table["target"], strict=True)
    ]
    return table.assign(met=["yes" if it else "no" for it in met])
