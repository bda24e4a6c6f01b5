"""Cells of a horizontal grid as single numbers, by which points are sorted and grouped."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def cell_key(column: Any, row: Any) -> Any:
    """Of integers or int64 arrays. Keys sort by column, then by row."""
    return (column << 32) + row


def key_cell(key: Any) -> tuple[Any, Any]:
    column = key + 2**31 >> 32
    return column, key - (column << 32)


def run_starts(keys: NDArray[np.int64]) -> NDArray[np.intp]:
    """Where each run of equal keys begins."""
    return np.flatnonzero(np.append(np.ones(len(keys[:1]), bool), keys[1:] != keys[:-1]))
