"""The `lagwise` command. Heavy imports wait until the arguments are parsed."""

import argparse
import json
import os
import re
import shlex
import sys
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from lagwise import __version__
from lagwise.analysis.options import Options
from lagwise.data.options import TableOptions
from lagwise.errors import InputError, check_count
from lagwise.startup import short_lived

MOST_PRINTED_EDGES = 60


@short_lived()
def console() -> int:
    return main()


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else list(arguments)
    given = vars(_build_parser().parse_args(arguments))
    try:
        if given.pop("command") == "init":
            _init(given["folder"])
        else:
            _fit(given, shlex.join(["lagwise", *arguments]))
    except InputError as error:
        return _fail(_with_flags(str(error)))
    except BrokenPipeError:  # the reader, such as head, has seen enough; the files are written
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        return _fail(str(error))
    except MemoryError:
        return _fail("Out of memory. Use fewer columns, rows or lags.")
    except KeyboardInterrupt:
        return _fail("Interrupted.", 130)
    return 0


def _fail(message: str, status: int = 1) -> int:
    print(f"lagwise: {message}", file=sys.stderr)
    return status


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _with_flags(message: str) -> str:
    """A message names options as `max_lags`; here they are spelt --max-lags."""
    names = "|".join(["overwrite", *(option.name for option in fields(Options))])
    message = re.sub(f"`({names})`", lambda found: _flag(found[1]), message)
    message = re.sub(f"`({names})=(\\w+)`", lambda found: f"{_flag(found[1])} {found[2]}", message)
    return re.sub(r"`(\w+=\w+)`", r"--settings \1", message)


def _build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="lagwise", description="Causal graphs from time series with gaps and hidden state."
    )
    parser.add_argument("--version", action="version", version=f"lagwise {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    fit = commands.add_parser(
        "fit",
        help="learn a graph from one table",
        description="Learn a graph from one table, print its edges, and write them with a report.",
        usage="lagwise fit FILE --out DIR [options]",
        argument_default=argparse.SUPPRESS,
    )
    fit.add_argument("--out", required=True, type=Path, metavar="DIR", help="the results' folder")
    fit.add_argument("--overwrite", action="store_true", help="replace earlier results there")
    fit.add_argument("--jobs", type=int, metavar="N", help="processes for the bootstrap")
    table, model = fit.add_argument_group("the table"), fit.add_argument_group("the model")
    table_options = {option.name for option in fields(TableOptions)}
    for option in fields(Options):
        flag = {**option.metadata, "help": option.metadata["help"].replace("%", "%%")}
        if option.name == "path":
            fit.add_argument("path", **flag)
        else:
            group = table if option.name in table_options else model
            group.add_argument(_flag(option.name), **flag)
    init = commands.add_parser("init", help="write a study folder that Snakemake can run")
    init.add_argument("folder", type=Path, metavar="DIR")
    return parser


def _to_options(given: dict[str, Any]) -> Options:
    for name in ("log", "difference"):
        if given.get(name) == []:
            given[name] = True
    for edge in (*given.get("forbidden", ()), *given.get("required", ())):
        if len(edge) == 3 and edge[2].isdecimal():
            edge[2] = int(edge[2])
    if "settings" in given:
        given["settings"] = dict(map(_parse_setting, given["settings"]))
    return Options(**given)


def _parse_setting(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"`settings` takes NAME=VALUE, not {text!r}.")
    try:
        return name, json.loads(value.lower() if value in ("True", "False") else value)
    except json.JSONDecodeError:
        return name, value


def _init(folder: Path) -> None:
    from lagwise.study.scaffold import create_study

    create_study(folder)
    print(f"Wrote a study. Run it with: cd {shlex.quote(str(folder))} && snakemake --cores 2")


def _fit(given: dict[str, Any], command: str) -> None:
    from lagwise.analysis.fitting import fit_series
    from lagwise.analysis.loading import describe_source, load_series
    from lagwise.analysis.results import check_folder, write_results
    from lagwise.replicates import run_replicates

    folder, overwrite = given.pop("out"), given.pop("overwrite", False)
    n_jobs = given.pop("jobs", -1)
    options = _to_options(given)
    check_count("`bootstrap`", options.bootstrap, 0)
    check_count("`seed`", options.seed, 0)
    check_folder(folder, overwrite, [options.path, given.get("processes", options.path)])
    series = load_series(options)
    model = fit_series(series, options)
    replicates = None
    if options.bootstrap:
        numbers = range(options.bootstrap)
        replicates = run_replicates(
            model, series, numbers, seed=options.seed, n_jobs=n_jobs, progress=True
        )
    findings = write_results(
        folder,
        series,
        model,
        replicates=replicates,
        title=Path(options.path).name,
        reproduce=command,
        provenance=describe_source(options),
        overwrite=overwrite,
    )
    print(findings.as_text(MOST_PRINTED_EDGES))
    print(f"\nThe report is {folder / 'report.html'}")
