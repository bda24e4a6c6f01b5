"""Lines of text as rows of numbers."""

import csv
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from operator import methodcaller
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from cityseg_cli.clouds.formats.streams import wrong_count
from cityseg_cli.errors import CitysegError

BATCH_LINES = 50_000
MAX_COLUMNS = 300  # with our own two, within the 341 extra fields that LAS can describe
MAX_LINE = 65_536  # characters
_COMMENT = re.compile(r"\s*(//|#(?!N/A|[A-Z/0]+[!?]))")  # #N/A and #DIV/0! are a spreadsheet's values
_MISSING = ("", "na", "n/a", "#n/a", "null", "none")
_SWAP_MARKS = str.maketrans(",.", ".,")

CellReader = Callable[[str], float | None]
Coders = Mapping[int, CellReader]  # by column: turns a word into its number


@dataclass(frozen=True)
class Dialect:
    separator: str | None = None  # None is any run of blanks
    decimal_comma: bool = False

    def cells(self, line: str) -> list[str]:
        text = line[:MAX_LINE].strip("\r\n") if self.separator else " ".join(line[:MAX_LINE].split())
        cells = next(csv.reader([text], delimiter=self.separator or " ", skipinitialspace=True))
        return [cell.strip() for cell in cells]

    def number(self, cell: str) -> float | None:
        """NaN for a missing value, None for anything else that is not a number."""
        try:
            return float(self.with_points(cell))
        except ValueError:
            return np.nan if cell.lower() in _MISSING else None

    def not_a_number(self, place: str, cell: str) -> CitysegError:
        mark = "comma" if self.decimal_comma else "point"
        return CitysegError(
            f"{place}: {cell[:40]!r} is not a plain number with a decimal {mark} and no thousands separator. "
            "Correct or remove it."
        )

    def with_points(self, text: str) -> str:
        """The marks are swapped, so that a thousands separator is an error and never a decimal point."""
        return text.translate(_SWAP_MARKS) if self.decimal_comma else text


def is_comment(line: str) -> bool:
    return bool(_COMMENT.match(line))


def parse_rows(
    place: str, first: int, lines: list[str], dtype: np.dtype, dialect: Dialect, coders: Coders | None = None
) -> np.ndarray:
    """A table of float64 columns, without blank lines and comments. Messages call the lines `place` `first`, ..."""
    width = len(dtype.names or ())
    # Swapping the marks would change words, and a comment could pass for a row that starts with one.
    if not (coders and (dialect.decimal_comma or any(map(is_comment, lines)))):
        with suppress(ValueError), warnings.catch_warnings(action="ignore"):  # numpy warns if every line is blank
            values = _parse_regular(lines, dialect, coders or {})
            if values.shape[1] == width:
                return values.view(dtype)[:, 0]
    # Empty cells, comments and mistakes need a look at each line.
    readers = [(coders or {}).get(column, dialect.number) for column in range(width)]
    rows = [
        _parse_row(f"{place} {number:,}", cells, readers, dialect)
        for number, line in enumerate(lines, first)
        if any(cells := dialect.cells(line)) and not is_comment(line)
    ]
    return np.array(rows, np.float64).reshape(-1, width).view(dtype)[:, 0]


def _parse_regular(lines: Iterable[str], dialect: Dialect, coders: Coders) -> np.ndarray:
    if dialect.separator:
        lines = map(methodcaller("rstrip", f"{dialect.separator} \r\n"), lines)
    if dialect.decimal_comma:
        lines = "\n".join(map(str.rstrip, lines)).translate(_SWAP_MARKS).split("\n")
    converters: Any = {column: partial(_read_word, coder) for column, coder in coders.items()} or None
    return np.loadtxt(lines, delimiter=dialect.separator, converters=converters, comments=None, quotechar='"', ndmin=2)


def _read_word(coder: CellReader, cell: str) -> float | None:
    if '"' in cell:  # numpy does not see a quote that follows a blank
        raise ValueError(cell)
    return coder(cell.strip())


def read_ascii(path: Path, file: BinaryIO, dtype: np.dtype, count: int) -> Iterator[tuple[list[str], np.ndarray]]:
    """The next `count` points of a PLY or PCD body, in batches: their lines, and their values."""
    for start in range(0, count, BATCH_LINES):
        wanted = min(BATCH_LINES, count - start)
        lines = [line.decode("latin-1") for line in islice(filter(bytes.strip, file), wanted)]
        table = parse_rows(f"{path}, point", start + 1, lines, dtype, Dialect())
        if len(table) < wanted:
            raise wrong_count(path, count, start + len(table))
        yield lines, table


def _parse_row(place: str, cells: list[str], readers: list[CellReader], dialect: Dialect) -> list[float | None]:
    if len(cells) < len(readers) or any(cells[len(readers) :]):
        raise CitysegError(
            f"{place}: expected {len(readers)} values but found {len(cells)}. Correct or remove it; "
            "if it is the last, the file may be cut short."
        )
    row = [read(cell) for read, cell in zip(readers, cells, strict=False)]
    if None in row:
        raise dialect.not_a_number(place, cells[row.index(None)])
    return row
