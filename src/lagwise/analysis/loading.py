"""From options to the series."""

import hashlib
from dataclasses import asdict
from pathlib import Path
from typing import Any

from lagwise.analysis.options import Options
from lagwise.data.read import read_table
from lagwise.data.series import Series


def load_series(options: Options) -> Series:
    """The table that `options` describe. With processes, only their columns are read."""
    keywords = options.for_table()
    if options.processes is not None and not options.columns:
        groups = options.read_processes().values()
        keywords["columns"] = [name for group in groups for name in group]
    return read_table(options.path, **keywords)


def describe_source(options: Options) -> dict[str, Any]:
    """The provenance of results: the options, and a checksum of the table."""
    with Path(options.path).open("rb") as file:
        checksum = hashlib.file_digest(file, "sha256").hexdigest()
    return {"options": asdict(options), "sha256": checksum}
