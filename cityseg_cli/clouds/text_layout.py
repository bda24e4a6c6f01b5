"""Working out a text file's separator, decimal mark and columns from its first lines."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cityseg_cli.clouds.columns import AXES, COLOURS, has_axes, table_dtype
from cityseg_cli.clouds.number_rows import COMMENT_MARKS, MAX_COLUMNS, Dialect
from cityseg_cli.errors import CitysegError

SAMPLE_LINES = 1_000
# The comma is last because it may be the decimal mark.
_SPLITTERS = tuple(Dialect(separator) for separator in (";", "\t", "|", None, ","))
_NUMBER = re.compile(r"[-+]?((\d+(\.\d*|,\d+)?|\.\d+)(e[-+]?\d+)?|nan|inf)", re.IGNORECASE)
_NAME_THEM = "Start the file with a line that names the columns, such as: x y z intensity red green blue"


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    dtype: np.dtype  # the columns, all float64
    skipped_lines: int


def find_layout(path: Path, lines: list[str]) -> Layout:
    start, splitter = _first_row(path, lines)
    header, start = _header(path, lines, start, splitter)
    rows = [splitter.cells(line) for line in lines[start:] if not _is_comment(line)]
    # The first mark decides. A cell with the other one is then refused, with its line.
    marks = (mark for row in rows for cell in row if _NUMBER.fullmatch(cell) for mark in ".," if mark in cell)
    dialect = Dialect(splitter.separator, decimal_comma=next(marks, ".") == ",")
    width = len(_trimmed(header or rows[0]))
    if width > MAX_COLUMNS:
        raise CitysegError(f"{path}: {width:,} columns, but at most {MAX_COLUMNS} can be kept. Remove some.")
    known = dict(enumerate(header)) if header else _names_by_content(path, rows, dialect, width)
    names = [known.get(index) or f"column_{index + 1}" for index in range(width)]
    return Layout(dialect, table_dtype(names, ["f8"] * width), start)


def _first_row(path: Path, lines: list[str]) -> tuple[int, Dialect]:
    """The first line with at least three numbers, and more numbers than words."""
    for index, line in enumerate(lines):
        splitter = max(_SPLITTERS, key=lambda candidate: _score(candidate.cells(line)))
        if _score(splitter.cells(line)) and not _is_comment(line):
            return index, splitter
    raise CitysegError(
        f"{path}: no points in its first {SAMPLE_LINES:,} lines. Expected UTF-8 text with x, y and z as numbers, one "
        "point a line, without thousands separators."
    )


def _score(cells: list[str]) -> float:
    numbers = _count_numbers(cells)
    share = numbers / max(1, sum(map(bool, cells)))
    return share if numbers >= len(AXES) and share > 0.5 else 0


def _header(path: Path, lines: list[str], start: int, splitter: Dialect) -> tuple[list[str], int]:
    """The column names, if any, and the line where points start. Titles above them are passed over, points are not."""
    width = len(_trimmed(splitter.cells(lines[start])))
    doubtful = None
    for index in reversed(range(start)):
        line = lines[index].lstrip("#/ ")
        for candidate in (splitter, *_SPLITTERS):
            if has_axes(names := candidate.cells(line)):
                return names, start
        cells = splitter.cells(line)
        if _is_comment(lines[index]) or not any(cells):
            continue
        if _count_numbers(cells) >= 2 and _NUMBER.fullmatch(cells[0]):
            start = index  # a faulty point, which parsing will report
        elif len(_trimmed(cells)) == width > len(AXES) and all(cells[1:width]):
            doubtful = doubtful or f"{path}, line {index + 1}: none of these columns is called x, y and z. {_NAME_THEM}"
    if doubtful:
        raise CitysegError(doubtful)
    return [], start


def _names_by_content(path: Path, rows: list[list[str]], dialect: Dialect, width: int) -> dict[int, str]:
    """Names by position for the columns that leave no doubt. The others are carried along but not used."""
    values = np.array([[dialect.number(cell) for cell in row[:width]] for row in rows if len(row) >= width], float)
    values = values[np.isfinite(values).any(axis=1)]
    names = dict(enumerate(AXES))
    if width > len(AXES) and len(values) > 2 and values[0, 0] in (0, 1) and (np.diff(values[:, 0]) == 1).all():
        raise CitysegError(f"{path}: the first column counts 1, 2, 3, so it may be a point number or x. {_NAME_THEM}")
    if path.suffix.lower() == ".pts" and width in (4, 7):  # Leica's layout
        return names | dict(enumerate(("intensity", *COLOURS), len(AXES)))
    fits = [(column == np.rint(column)).all() and column.min(initial=0) >= 0 for column in values.T]
    for top in (255, 65535):
        starts = [first for first in (3, 4) if sum(fits[first : first + 3]) == 3]
        starts = [first for first in starts if values[:, first : first + 3].max(initial=0) <= top]
        if len(starts) == 1:
            return names | dict(enumerate(COLOURS, starts[0]))
    return names


def _count_numbers(cells: list[str]) -> int:
    return sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)


def _trimmed(cells: list[str]) -> list[str]:
    """Without the empty cells that trailing separators make."""
    return cells[: max((index + 1 for index, cell in enumerate(cells) if cell), default=0)]


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith(COMMENT_MARKS)
