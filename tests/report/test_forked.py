"""The command's second process changes no result, and nothing depends on its life."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from lagwise.report.results import RESULT_FILES

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="there is no fork elsewhere")

PRELUDE = """
import os, sys
from lagwise.report.forked import beside, second_process
os.sched_getaffinity = lambda _: {0, 1}
FIRST = os.getpid()
def place():
    return "first" if os.getpid() == FIRST else "second"
"""


def run(code, *arguments):
    """It returns only once both processes have ended, as they share the pipes."""
    command = [sys.executable, "-c", PRELUDE + code, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


def test_the_command_writes_the_same_files_and_loads_no_figure_itself(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    values = np.random.default_rng(0).laplace(size=(400, 3))
    values[1:, 1] += 0.8 * values[:-1, 0]
    values[:, 2] += np.arange(400) / 10  # so that the page compares it before and after
    pd.DataFrame(values, columns=list("xyz")).to_csv("table.csv", index=False)
    arguments = ["fit", "table.csv", "--out", "out"]
    # Not in this process, as a stored table names the libraries that were loaded.
    done = run("from lagwise.cli import main; sys.exit(main(sys.argv[1:]))", *arguments)
    assert done.returncode == 0
    alone = (tmp_path / "out").rename("alone")
    assert "before and after" in (alone / "report.html").read_text()

    done = run("from lagwise.cli import console; console(); print(*sys.modules)", *arguments)
    for name in RESULT_FILES:
        assert (tmp_path / "out" / name).read_bytes() == (alone / name).read_bytes(), name
    slow = {"matplotlib.figure", "networkx", "scipy.optimize"}
    assert "numba" in done.stdout.split() and not slow & set(done.stdout.split())


@pytest.mark.parametrize(
    ("mishap", "argument", "expected"),
    [
        ("pass", "0", "second second"),
        ("os.kill(os.getpid(), 9)", "0", "second first"),
        ("raise MemoryError", "0", "second first"),
        ("pass", "lambda: 'cannot be sent'", "first first"),
    ],
)
def test_the_first_process_does_what_the_second_does_not(mishap, argument, expected):
    done = run(f"""
def job(_):
    yield place()
    if place() == "second":
        {mishap}
    yield place()
with second_process(int):
    print(*beside(job, {argument}))
""")
    assert (done.stdout.strip(), done.stderr) == (expected, "")


def test_an_error_in_the_job_is_raised_once_and_in_the_first_process():
    done = run("""
def job():
    yield int(place())
with second_process(int):
    next(beside(job))
""")
    assert done.stderr.count("ValueError") == 1 and done.stderr.endswith("'first'\n")


def test_the_second_process_does_not_outlive_a_killed_command():
    assert run("with second_process(int): os.kill(FIRST, 9)").returncode == -9
