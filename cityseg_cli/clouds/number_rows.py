"""Lines of text as rows of numbers."""

import csv
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import numpy as np

from cityseg_cli.clouds.streams import wrong_count
from cityseg_cli.errors import CitysegError

BATCH_LINES = 50_000
MAX_COLUMNS = 300  # with our own two, within the 341 extra fields that LAS can describe
MAX_LINE = 65_536  # characters
COMMENT_MARKS = ("#", "//")
_MISSING = ("", "na", "n/a", "#n/a", "null", "none")
_SWAP_MARKS = str.maketrans(",.", ".,")


@dataclass(frozen=True)
class Dialect:
    separator: str | None = None  # None is any run of blanks
    decimal_comma: bool = False

    def cells(self, line: str) -> list[str]:
        text = line[:MAX_LINE].strip("\r\n") if self.separator else " ".join(line[:MAX_LINE].split())
        cells = next(csv.reader([text.replace("\r", " ")], delimiter=self.separator or " ", skipinitialspace=True))
        return [cell.strip() for cell in cells]

    def number(self, cell: str) -> float | None:
        """NaN for a missing value, None for anything else that is not a number."""
        try:
            return float(self.with_points(cell))
        except ValueError:
            return np.nan if cell.lower() in _MISSING else None

    def with_points(self, text: str) -> str:
        """The marks are swapped, so that a thousands separator is an error and never a decimal point."""
        return text.translate(_SWAP_MARKS) if self.decimal_comma else text


def parse_rows(
    path: Path, lines: list[str], dtype: np.dtype, dialect: Dialect, first: int, noun: str = "line"
) -> np.ndarray:
    """A table of float64 columns, without blank lines and comments. Messages count from `noun` number `first`."""
    width = len(dtype.names or ())
    with suppress(ValueError), warnings.catch_warnings(action="ignore"):  # numpy warns if every line is blank
        regular = map(dialect.with_points, lines) if dialect.decimal_comma else lines
        values = np.loadtxt(regular, delimiter=dialect.separator, comments=None, quotechar='"', ndmin=2)
        if values.shape[1] == width:
            return values.view(dtype)[:, 0]
    # Empty cells, comments and mistakes need a look at each line.
    rows = [
        _parse_row(cells, width, dialect, f"{path}, {noun} {number:,}")
        for number, line in enumerate(lines, first)
        if any(cells := dialect.cells(line)) and not cells[0].startswith(COMMENT_MARKS)
    ]
    return np.array(rows, np.float64).reshape(-1, width).view(dtype)[:, 0]


def read_ascii(path: Path, file: BinaryIO, dtype: np.dtype, count: int) -> Iterator[tuple[list[str], np.ndarray]]:
    """The next `count` points of a PLY or PCD body, in batches: their lines, and their values."""
    for start in range(0, count, BATCH_LINES):
        wanted = min(BATCH_LINES, count - start)
        lines = [line.decode("latin-1") for line in islice(filter(bytes.strip, file), wanted)]
        table = parse_rows(path, lines, dtype, Dialect(), start + 1, "point")
        if len(table) < wanted:
            raise wrong_count(path, count, start + len(table))
        yield lines, table


def _parse_row(cells: list[str], width: int, dialect: Dialect, place: str) -> list[float]:
    if len(cells) < width or any(cells[width:]):
        raise CitysegError(
            f"{place}: {len(cells)} values where {width} are expected. Correct or remove it; "
            "if it is the last, the file may be cut short."
        )
    row = []
    for cell in cells[:width]:
        if (value := dialect.number(cell)) is None:
            raise CitysegError(
                f"{place}: {cell[:40]!r} is not a number with a decimal {'comma' if dialect.decimal_comma else 'point'}"
                ". Remove columns and rows of words, and thousands separators."
            )
        row.append(value)
    return row
