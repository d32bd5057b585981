"""Times each feature on new inputs of the usual size and ten times it, and prints the table of
speed.md: `./run python docs/time_features.py`. Cells are CPU seconds on one thread, and peak MB.
"""

import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from subprocess import DEVNULL, Popen

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import pandas as pd

import lagwise as lw
from lagwise.evaluate.influence import true_log_likelihood
from lagwise.simulate.influence import simulate_influence
from lagwise.simulate.linear import simulate_cgp
from lagwise.study.scaffold import create_study


def measured(pid: int) -> str:
    _, status, usage = os.wait4(pid, 0)
    if status:
        sys.exit("A feature failed.")
    seconds = usage.ru_utime + usage.ru_stime
    return f"{seconds:.2f} s, {usage.ru_maxrss / 1024:.0f} MB"


def in_python(call: Callable[[], object]) -> str:
    """In a child of this process, so each feature has its own peak and pays for no import."""
    if (pid := os.fork()) == 0:
        call()
        os._exit(0)
    return measured(pid)


def in_shell(folder: Path, command: str) -> str:
    return measured(Popen(command.split(), cwd=folder, stdout=DEVNULL, stderr=DEVNULL).pid)


def features(folder: Path, scale: float) -> dict[str, Callable[[], object] | str]:
    rng = np.random.default_rng(2027)
    values = simulate_cgp(rng, n_steps=int(2000 * scale), lags=3, n_variables=10).train
    table = pd.DataFrame(values, pd.date_range("2000", periods=len(values), freq="h", name="time"))
    table = table.add_prefix("x")
    table.to_csv(folder / "table.csv")
    gappy = table.mask(rng.random(table.shape) < 0.3)
    count = int(300 * scale)
    sample = simulate_influence(rng, n_sequences=count, n_test=count)
    groups = {f"p{i}": [f"x{j}" for j in group] for i, group in enumerate(sample.columns)}
    sequences = sample.train.astype(float)
    model = lw.discover(table)
    (folder / "own.yaml").write_text("datasets: {own: {path: table.csv}}")
    return {
        "read a CSV": lambda: lw.read_table(folder / "table.csv"),
        "`CGPLiNGAM`": lambda: lw.CGPLiNGAM(lags=3).fit(table),
        "`CGPLiNGAM`, as published": lambda: lw.CGPLiNGAM(lags=3, method="paper").fit(table),
        "`StructuralVAR`": lambda: lw.StructuralVAR(lags=3).fit(table),
        "`discover`: order and model": lambda: lw.discover(table),
        "`discover` with 30% gaps": lambda: lw.discover(gappy),
        "20 bootstrap refits": lambda: lw.bootstrap(model, table, 20, n_jobs=1, progress=False),
        "checks, plots and report": lambda: lw.write_results(
            folder / "a", table, model, overwrite=True
        ),
        "`InfluenceNetwork`": lambda: lw.InfluenceNetwork(groups).fit(sequences),
        "`InfluenceNetwork`, d-AIC": lambda: lw.InfluenceNetwork(
            groups, method="paper", criterion="aic"
        ).fit(sequences),
        "likelihood for KL": lambda: true_log_likelihood(sample.network, sample.test),
        "`lagwise fit`, whole": "lagwise fit table.csv --out b --overwrite",
        "Snakemake, the same as a data set": "snakemake --cores 1 --configfile own.yaml --forceall",
    }


with tempfile.TemporaryDirectory() as scratch:
    folder = Path(scratch)
    create_study(folder)
    for feature in features(folder, 0.2).values():  # imports and compiled code
        if callable(feature):
            feature()
    timings = [
        {
            name: in_python(it) if callable(it) else in_shell(folder, it)
            for name, it in features(folder, scale).items()
        }
        for scale in (1, 10)
    ]
print("| feature | usual | ten times |\n|---|---|---|")
for name in timings[0]:
    print(f"| {name} | {timings[0][name]} | {timings[1][name]} |")
