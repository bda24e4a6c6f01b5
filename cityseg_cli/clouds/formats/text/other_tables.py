"""Tables that have coordinates but are no cloud: a user's examples, and exported objects."""

import re
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

from cityseg_cli.clouds.formats.number_rows import MAX_LINE, Dialect, is_comment
from cityseg_cli.clouds.formats.text.layout import SAMPLE_LINES

OBJECT_PLACE = ("inside_x", "inside_y")  # the columns that say where an exported object is


def is_other_table(path: Path) -> bool:
    """Examples have a column of labels, and either one of outlines, or only a few rows whose labels are words."""
    lines = []
    with suppress(OSError), path.open(encoding="utf-8-sig", errors="replace") as file:  # opening it says why not
        lines = list(islice(iter(partial(file.readline, MAX_LINE), ""), SAMPLE_LINES))
    if not (lines and (separator := re.search(r"[,;\t|]", lines[0]))):
        return False
    dialect = Dialect(separator[0])
    names = dialect.cells(lines[0].lower())
    if {*OBJECT_PLACE} <= {*names} or {"label", "wkt"} <= {*names}:
        return True
    if "label" not in names or len(lines) == SAMPLE_LINES:
        return False
    column = names.index("label")
    labels = ("".join(dialect.cells(line)[column : column + 1]) for line in lines[1:] if not is_comment(line))
    return any(dialect.number(label.replace(",", ".")) is None for label in labels)
