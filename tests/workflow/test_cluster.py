import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

from lagwise.study.scaffold import PROJECT

HESITANT = """
import time
from pathlib import Path

def fit(data, task):
    if task.seed == 3 and Path("hesitate").exists():
        Path("hesitating").touch()
        time.sleep(120)
    return {"edges": [(data.columns[data.iloc[0].argmax()], data.columns[0], 0)]}
"""
CONFIG = {
    "seeds": 4,
    "seed_block": 2,
    "methods": {"hesitant": {"function": "hesitant.py:fit"}},
    "experiments": {
        "one": {
            "generator": "cgp",
            "grid": {"lags": [1, 2], "n_steps": 200},
            "together": ["lags"],
            "methods": ["hesitant"],
        }
    },
}
TABLE = "tables/one.parquet"


@pytest.fixture(scope="module")
def new_study(study_folder, tmp_path_factory):
    def make():
        study = study_folder(tmp_path_factory.mktemp("cluster") / "study", CONFIG)
        (study.path / "hesitant.py").write_text(HESITANT)
        return study

    return make


@pytest.fixture(scope="module")
def local_table(new_study):
    study = new_study()
    study.run("all_tables")
    return study.table(TABLE)


def test_the_generic_profile_gives_a_local_runs_table(new_study, local_table):
    study = new_study()
    submit = study.path / "submit"
    submit.write_text('#!/bin/sh\necho "$1 $2" >>submitted\nsh "$3" >/dev/null 2>&1 &\necho $!\n')
    submit.chmod(0o755)
    command = "./submit {resources.mem_mb} {resources.runtime}"
    profile = ["--profile", "profiles/generic", "--cluster-generic-submit-cmd", command]
    study.run(*profile, "--seconds-between-status-checks", "1", "--", "all_tables")
    pd.testing.assert_frame_equal(study.table(TABLE), local_table)
    requests = [line.split() for line in (study.path / "submitted").read_text().splitlines()]
    assert len(requests) == 9
    assert all(int(memory) >= 1000 and int(minutes) >= 5 for memory, minutes in requests)


def test_a_killed_run_resumes_with_the_same_table(new_study, local_table):
    study = new_study()
    (study.path / "hesitate").touch()
    run = subprocess.Popen(study.command("all_tables"), cwd=study.path, start_new_session=True)
    try:
        while not (study.path / "hesitating").exists():
            assert run.poll() is None
            time.sleep(0.1)
    finally:
        os.killpg(run.pid, signal.SIGKILL)
        run.wait()
    (study.path / "hesitate").unlink()
    shard = (
        study.path
        / "results/test/fit/one/lags~1+2__n_steps~200/kind~none/hesitant/seeds_2-3.parquet"
    )
    assert not shard.exists()
    shard.with_name(".cut-short.parquet").write_bytes(b"PAR1")  # what a kill during a write leaves
    study.run("--unlock")
    study.run("all_tables")
    pd.testing.assert_frame_equal(study.table(TABLE), local_table)


@pytest.mark.skipif("LAGWISE_TEST_SLURM" not in os.environ, reason="opt-in; see docs/cluster.md")
def test_slurm_gives_a_local_runs_tables_though_a_job_is_cancelled(study_folder, tmp_path):
    local, cluster = study_folder(tmp_path / "local"), study_folder(tmp_path / "cluster")
    settings = ["--config", "name=test", f"environments={PROJECT / '.envs'}"]
    local.run(*settings)
    plugin = ["--target", tmp_path / "plugin", "--constraint", PROJECT / "envs/core.txt"]
    install = [sys.executable, "-m", "uv", "pip", "install", "--compile-bytecode", *plugin]
    subprocess.run([*install, "snakemake-executor-plugin-slurm"], check=True)
    profile = ["--profile", "profiles/slurm", "--slurm-status-command", "squeue"]
    hurry = ["--slurm-init-seconds-before-status-checks", "3", "--slurm-no-account"]
    script = ["unshare", "--net", "--mount", "--uts", "--pid", "--fork", "--mount-proc", "bash"]
    subprocess.run(
        [
            *script,
            Path(__file__).with_name("in_slurm.sh"),
            *cluster.command(*profile, *hurry, *settings),
        ],
        cwd=cluster.path,
        env=os.environ | {"PYTHONPATH": str(tmp_path / "plugin")},
        check=True,
    )
    assert "JobState=CANCELLED" in (cluster.path / "slurm" / "jobs.log").read_text()
    results = local.path / "results" / "test"
    tables = [*results.glob("tables/*.parquet"), *results.glob("datasets/*/edges.parquet")]
    assert len(tables) > 5
    for path in (table.relative_to(results) for table in tables):
        pd.testing.assert_frame_equal(cluster.table(path), local.table(path), check_exact=True)
