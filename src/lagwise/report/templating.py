"""Fills in the templates of every page, in which any text that is passed stays text."""

import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

from jinja2 import Environment, FileSystemBytecodeCache, PackageLoader, StrictUndefined, __version__
from jinja2.bccache import Bucket

from lagwise.core.caches import private_folder
from lagwise.report.drawing import as_address, render
from lagwise.report.exports import to_csv
from lagwise.report.tables import Table
from lagwise.report.text import counted, format_cell


def fill(template: str, **context: Any) -> str:
    return _environment().get_template(template).render(context)


class _Compiled(FileSystemBytecodeCache):
    """A folder of compiled templates. No page fails for the want of it."""

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError, EOFError, UnpicklingError):
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("lagwise.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    with suppress(OSError):
        # Jinja notices a change to a template, but not one to itself or to the settings above.
        settings = zlib.crc32(Path(__file__).read_bytes())
        pattern = f"template-{__version__}-{settings}-%s"
        # Its own default folder would change the rights of whatever a link of that name leads to.
        environment.bytecode_cache = _Compiled(str(private_folder()), pattern)
    environment.filters |= {
        "cell": format_cell,
        "counted": counted,
        "laid_out": Table.of,
        "picture": lambda figure: as_address(render(figure, "svg")),
        "csv": lambda table: as_address(to_csv(table), "text/csv"),
    }
    return environment
