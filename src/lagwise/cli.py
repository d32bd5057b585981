"""The `lagwise` command. Heavy imports wait until the arguments are parsed."""

import os
import shlex
import sys
import warnings
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from lagwise.core.caches import place_caches
from lagwise.core.errors import InputError, check_count
from lagwise.core.interrupts import silent_workers
from lagwise.core.startup import short_lived
from lagwise.datasets.options import Options
from lagwise.datasets.questions import QUESTIONS
from lagwise.flags import (
    build_parser,
    chosen_model,
    question_flags,
    to_options,
    to_question,
    with_flags,
)

MOST_PRINTED_EDGES = 60


@short_lived()
def console() -> int:
    return main(may_fork=True)


def main(arguments: Sequence[str] | None = None, *, may_fork: bool = False) -> int:
    """Only a process that is the command's own `may_fork`."""
    arguments = sys.argv[1:] if arguments is None else list(arguments)
    model = chosen_model(arguments)
    given = vars(build_parser(model).parse_args(arguments))
    command = given.pop("command").replace("-", "_")
    try:
        if command == "init":
            _init(given["folder"])
        elif command in QUESTIONS:
            place_caches(required=True)
            run = {name: given.pop(name) for name in ("results", "data", "out", "overwrite")}
            _ask(command, to_question(given, command), **run)
        else:
            place_caches(required=True)
            run = {name: given.pop(name) for name in ("out", "overwrite", "jobs")}
            _fit(to_options(given, model), shlex.join(["lagwise", *arguments]), may_fork, **run)
    except InputError as error:
        if command in QUESTIONS:
            return _fail(question_flags(str(error), command))
        return _fail(with_flags(str(error), model))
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


def _init(folder: Path) -> None:
    from lagwise.study.scaffold import create_study

    create_study(folder)
    print(f"Wrote a study. Run it with: cd {shlex.quote(str(folder))} && snakemake --cores 2")


def _ask(
    name: str,
    settings: dict[str, Any],
    *,
    results: Path,
    data: Path | None,
    out: Path | None,
    overwrite: bool,
) -> None:
    from lagwise.datasets.asking import ask, stored_fit, write_answer
    from lagwise.report.footnotes import as_text

    model, options = stored_fit(results, data)
    if out is not None and out.exists():
        inputs = [options.path, *(it for it in settings.values() if isinstance(it, str))]
        if out.is_dir() or any(Path(it).is_file() and out.samefile(it) for it in inputs):
            raise InputError(f"The answer would replace {out}. Choose another file.")
        if not overwrite:
            raise InputError(f"{out} exists. Choose another file, or ask to `overwrite` it.")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        table = ask(model, options, name, settings, to_print=out is None)
    if out is not None:
        write_answer(table, out)
        print(f"Wrote {len(table):,} rows to {out}")
    else:
        print(as_text(table))
    for message in dict.fromkeys(str(it.message) for it in caught):
        print(f"lagwise: {question_flags(message, name)}", file=sys.stderr)


def _fit(
    options: Options, command: str, may_fork: bool, *, out: Path, overwrite: bool, jobs: int
) -> None:
    from lagwise.datasets.fitting import fit_series
    from lagwise.datasets.tables import ImportedTable
    from lagwise.report.forked import second_process
    from lagwise.report.pictures import load_libraries
    from lagwise.report.results import reserved, write_results
    from lagwise.resampling import run_replicates

    check_count("`bootstrap`", options.bootstrap, 0)
    check_count("`seed`", options.seed, 0)
    with (
        second_process(load_libraries) if may_fork else nullcontext(),
        reserved(out, overwrite, [options.path, str(options.processes or options.path)]),
    ):
        table = ImportedTable(options)
        series = table.read()
        if sys.stderr and sys.stderr.isatty():  # a large table takes long enough to look stuck
            print(
                "Fitting {:,} steps of {:,} columns.".format(*series.values.shape), file=sys.stderr
            )
        model = fit_series(series, options)
        replicates = None
        if options.bootstrap:
            numbers = range(options.bootstrap)
            with silent_workers():
                replicates = run_replicates(
                    model, series, numbers, seed=options.seed, n_jobs=jobs, progress=True
                )
        findings = write_results(
            out,
            series,
            model,
            replicates=replicates,
            title=f"Causal graph of {Path(options.path).name}",
            reproduce=command,
            provenance=table.provenance(),
            overwrite=overwrite,
        )
    print(with_flags(findings.as_text(MOST_PRINTED_EDGES), options.model_name))
    print(f"\nThe report is {out / 'report.html'}")
