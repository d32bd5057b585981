"""The rows of a delimited text file."""

import csv
import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from lagwise.core.errors import InputError
from lagwise.data.clocks.spellings import is_time_of_day
from lagwise.data.files.archives import unpacked
from lagwise.data.files.kinds import DATE
from lagwise.data.files.layout import Row, first_rows
from lagwise.data.options import TableOptions
from lagwise.data.shape import MOST_CELLS, check_expansion, check_size

# What spreadsheets and loggers write. A few accents cannot tell more alphabets apart.
ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1251", "cp932", "gb18030", "cp949"),
)
DELIMITERS = (",", ";", "\t", "|", " ")
LONGEST_LINE = 2**22
_SAMPLE_BYTES = 20_000
SPACES = r"\s+"


class TextFile:
    """A text file whose size, encoding and delimiter are known."""

    place = "line"

    def __init__(self, path: Path, options: TableOptions) -> None:
        self.path, self.options = path, options
        with unpacked(path, options.sheet) as (stream, self.notes):
            self.n_lines, sample = _survey(path, stream)
        self.encoding = options.encoding or self._detect_encoding(sample)
        given = options.delimiter or self._declared_delimiter() or self._sniff_delimiter()
        self.delimiter = {"tab": "\t", "\\t": "\t", "space": SPACES}.get(given, given)
        self.head = first_rows(self._rows(), options)
        self._complete_header()

    def _complete_header(self) -> None:
        """Give a header that is one cell short its last cell, if the rows show where it belongs."""
        width = len(self.head[-1].cells)
        top = max((at for at, it in enumerate(self.head) if len(it.cells) != width), default=-1)
        names, body = self.head[top].cells, self.head[top + 1 :]
        if len(names) != width - 1 or len(body) <= max(top, 1) or self.options.no_header:
            return
        with self._open() as text:
            line = next(islice(text, body[0].line - 1, None))
        cells = body[0].cells
        stamps = [
            at
            for at in range(len(names))
            if re.fullmatch(DATE, cells[at]) and is_time_of_day(cells[at + 1])
        ]
        if re.match(r'"\d+"', line) and line.count('"') < 2 * width:
            names.insert(0, "")  # R quotes the numbers of its rows, and gives them no name
        elif self.delimiter == SPACES and len(stamps) == 1:
            names.insert(stamps[0] + 1, f"{names[stamps[0]]} (hour)")

    def _detect_encoding(self, sample: bytes) -> str:
        import chardet

        name = chardet.detect(sample, include_encodings=ENCODINGS, compat_names=False)["encoding"]
        if name is None:
            raise InputError(
                f"{self.path} cannot be read: it is not text. If it is a workbook, a Parquet file "
                "or an archive, give its name that ending; otherwise give its `encoding`."
            )
        if not name.startswith(("utf", "ascii")):
            self.notes.append(f"The text was taken to be {name} (`encoding` sets another).")
        return name

    @contextmanager
    def _open(self) -> Iterator[IO[str]]:
        try:
            with unpacked(self.path, self.options.sheet) as (stream, _):
                yield io.TextIOWrapper(stream, self.encoding)
        except UnicodeError as error:
            raise InputError(
                f"{self.path} is not {self.encoding} text. Save it as CSV UTF-8, or give its "
                "`encoding`, such as cp1250."
            ) from error

    def _declared_delimiter(self) -> str | None:
        """That of a first line such as `sep=;`, which Excel obeys."""
        with self._open() as text:
            declared = re.fullmatch(r'"?sep=(.)"?\W*', text.readline(100), re.IGNORECASE)
        return declared[1] if declared else None

    def _sniff_delimiter(self) -> str:
        with self._open() as text:
            lines = islice(text, self.options.skip_rows, None)
            # A comment says nothing of the table, and half a quoted cell would mislead.
            rows = (it for it in lines if it.strip() and it[0] != "#" and not it.count('"') % 2)
            head = "".join(row[:_SAMPLE_BYTES].rstrip("\n") + "\n" for row in islice(rows, 300))
        if not head:
            raise InputError(f"{self.path} holds no table.")
        if _is_plain_csv(head):
            return ","
        import clevercsv  # it takes longer to load than a small table does to fit

        every = min(1 + len(head) // 3000, 1 + head.count("\n") // 8)
        sample = "\n".join(map(_unpadded, head.replace("\0", "").splitlines()[::every]))
        dialect = clevercsv.Sniffer().sniff(sample, list(DELIMITERS))
        if dialect is None:
            raise InputError(f"It is unclear what separates the cells of {self.path}. {_GIVE}")
        if dialect.delimiter == " ":
            self.notes.append("Spaces were taken to separate the cells (`delimiter` sets a mark).")
        return {" ": "space", "": ","}.get(dialect.delimiter or "", dialect.delimiter or "")

    def _rows(self) -> Iterator[Row]:
        """Each row after `skip_rows`, with the numbers of its first and last lines."""
        skipped = last = self.options.skip_rows or 0
        with self._open() as text:
            lines = (line.lstrip("\ufeff") for line in islice(text, skipped, None))
            delimiter = self.delimiter
            if delimiter == SPACES:
                lines, delimiter = (re.sub(r"^# +", "#", " ".join(it.split())) for it in lines), " "
            elif len(delimiter) > 1:
                lines, delimiter = (re.sub(self.delimiter, "\x1f", it) for it in lines), "\x1f"
            reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
            try:
                for cells in reader:
                    first, last = last + 1, skipped + reader.line_num
                    yield Row(first, cells)
            except csv.Error as error:
                raise InputError(
                    f"The row on line {last + 1} of {self.path} does not end ({error}). {_QUOTES}"
                ) from error

    def rows_from(
        self, line: int, width: int, as_text: list[int], gaps: list[str], decimal: str
    ) -> pd.DataFrame:
        """The rows from `line` on, indexed by line, with one more column for any surplus cell."""
        n_rows = max(1, self.n_lines - line + 1)
        check_size(n_rows, width)
        check_expansion(self.path, n_cells=n_rows * width)
        places = range(width + 1)
        separator = " " if self.delimiter == SPACES else self.delimiter.replace("\\", "")
        with self._open() as text, warnings.catch_warnings(action="ignore"):
            for _ in islice(text, line - 1):
                pass
            try:
                table = pd.read_csv(
                    _Headed(separator.join(map(str, places)) + "\n", text),
                    sep=self.delimiter,
                    decimal=decimal,
                    usecols=places,
                    index_col=False,
                    skipinitialspace=True,
                    skip_blank_lines=False,
                    keep_default_na=False,
                    na_values={place: [""] if place in as_text else gaps for place in places},
                    dtype=dict.fromkeys(as_text, str),
                ).set_axis(places, axis=1)
            except pd.errors.ParserError as error:
                if "out of memory" in str(error):
                    raise MemoryError from error
                row = re.search(r"starting at row (\d+)", str(error))
                where = f"line {line + int(row[1]) - 1}" if row else str(error).strip()
                raise InputError(
                    f"A row of {self.path} does not end ({where}). {_QUOTES}"
                ) from error
        return self._by_line(table, line)

    def _by_line(self, table: pd.DataFrame, line: int) -> pd.DataFrame:
        """Without empty lines, which unlike rows of empty cells are no steps."""
        filled = table.notna().any(axis=1).to_numpy()
        n_filled = int(filled.sum())
        if filled[:n_filled].all() and len(table) == self.n_lines - line + 1:
            return table.set_axis(pd.RangeIndex(line, line + len(table)))
        rows = (
            it.line * (1 if len(it.cells) > 1 else -1) for it in self._rows() if it.line >= line
        )
        lines = np.fromiter(rows, np.int64)
        if len(lines) != len(table):
            raise InputError(f"The rows of {self.path} cannot be told apart. {_QUOTES}")
        return table.set_axis(abs(lines))[filled | (lines > 0)]


_GIVE = "Give the `delimiter`."
_QUOTES = "Check that every quote is closed, and the `delimiter`."


class _Headed(io.TextIOBase):
    """A header and then a stream. With a header of its own, pandas takes rows of any length."""

    def __init__(self, header: str, rest: IO[str]) -> None:
        self.header, self.rest = header, rest

    def read(self, size: Any = -1) -> str:
        header, self.header = self.header, ""
        return header or self.rest.read(size)

    def readline(self, size: Any = -1) -> Any:
        return self.read() if self.header else self.rest.readline(size)


def _unpadded(line: str) -> str:
    """Without the spaces that separate nothing: padding, and those in a cell such as 5 May 2020."""
    line = re.sub(r" *([,;|\t]) *|( ) +", r"\1\2", line)
    worded = re.search(r"[,;|\t]", line) and re.search(r"[^\W\d]", line)
    return line.replace(" ", "") if worded else line


def _survey(path: Path, stream: IO[bytes]) -> tuple[int, bytes]:
    """The number of lines, within the limits, and a sample of those that show the encoding.

    Digits are alike in most encodings, and a sample full of them drowns the few accents.
    """
    n_bytes = n_lines = 0
    start = sample = unfinished = b""
    while block := stream.read(LONGEST_LINE // 4):
        n_bytes += len(block)
        start, block = start or block[:1000], unfinished + block
        end = 1 + max(block.rfind(b"\n"), block.rfind(b"\r", 0, -1))
        block, unfinished = block[:end], block[end:]
        feeds, returns = (np.count_nonzero(np.frombuffer(block, np.uint8) == it) for it in b"\n\r")
        n_lines += int(max(feeds, returns))
        check_expansion(path, n_bytes, n_lines)
        if n_lines > MOST_CELLS or len(unfinished) > LONGEST_LINE:
            raise InputError(
                f"{path} is past the limit of {MOST_CELLS:,} lines, or of {LONGEST_LINE:,} bytes "
                "in a line. Check that it is a table with a row for each time step."
            )
        if len(sample) < _SAMPLE_BYTES and not block.isascii():
            sample += b"".join(it for it in block.splitlines(keepends=True) if not it.isascii())
    if not unfinished.isascii():
        sample += unfinished
    n_lines += bool(unfinished.strip(b"\0"))
    # Lines cannot be cut out of UTF-16, whose every other byte is zero, by their bytes.
    return n_lines, start if b"\0" in start[:8] or not sample else sample[:_SAMPLE_BYTES]


def _is_plain_csv(head: str) -> bool:
    """Whether each line has the same number of commas, and no other mark could part the cells."""
    lines, others = head.splitlines(), set(DELIMITERS) - {",", " "}
    counts = {it.count(",") for it in lines}
    regular = len(counts) == 1 and counts.pop() > 1 and " " not in lines[0]
    return regular and not any(it in head for it in others)
