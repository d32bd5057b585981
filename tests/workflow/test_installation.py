"""An installed lagwise, away from the checkout. It needs a package index and ten minutes."""

import os
import subprocess
import sys

import pandas as pd
import pytest

from lagwise.study.scaffold import PROJECT

PYTHONS = os.environ.get("LAGWISE_TEST_INSTALL", "").split()
UV = [sys.executable, "-m", "uv"]


def requirement(source, folder):
    if source == "git":
        return f"lagwise @ git+{PROJECT.as_uri()}"
    subprocess.run([*UV, "build", "--wheel", "--out-dir", folder, PROJECT], check=True)
    return next(folder.glob("*.whl"))


@pytest.mark.skipif(not PYTHONS, reason="opt-in; see docs/architecture.md")
@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.parametrize("python", PYTHONS or [None])
def test_an_installed_lagwise_fits_a_table_and_runs_the_default_study(python, source, tmp_path):
    venv, study = tmp_path / "venv", tmp_path / "study"
    subprocess.run([*UV, "venv", "--python", python, venv], check=True)
    install = [*UV, "pip", "install", "--compile-bytecode", "--python", venv]
    subprocess.run([*install, requirement(source, tmp_path)], check=True)

    def run(command, folder=study):
        variables = os.environ | {"PATH": f"{venv / 'bin'}:{os.defpath}"}
        subprocess.run(command.split(), cwd=folder, env=variables, check=True)

    run("lagwise init study", tmp_path)
    run("snakemake --cores 2")
    run("snakemake --report study.html")
    run("lagwise fit resources/weather.csv --out weather --seasonal day")
    assert len(pd.read_csv(study / "weather" / "edges.csv"))
    scores = pd.concat(map(pd.read_parquet, study.glob("results/quick/tables/*.parquet")))
    # Explosive series are refused by design, so some fits fail, but no method always does.
    assert (scores["status"] == "ok").groupby(scores["method"]).any().all()
    assert {"varlingam", "dynotears", "pcmci", "din"} <= set(scores["method"])
    assert "data:image/png" in (study / "results/quick/report.html").read_text()
