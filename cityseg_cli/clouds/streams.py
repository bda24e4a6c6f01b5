"""Moving data in pieces of bounded size."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np

from cityseg_cli.clouds import points

_BLOCK_BYTES = 2**22


def copy_range(source: Path, span: range, target: BinaryIO) -> None:
    with source.open("rb") as file:
        file.seek(span.start)
        target.writelines(file.read(min(_BLOCK_BYTES, span.stop - start)) for start in span[::_BLOCK_BYTES])


def rechunk(pieces: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """The same rows, cut at multiples of CHUNK_POINTS."""
    size = points.CHUNK_POINTS
    waiting: list[np.ndarray] = []
    for piece in pieces:
        waiting.append(piece)
        if sum(map(len, waiting)) >= size:
            *whole, rest = np.split(rows := np.concatenate(waiting), range(size, len(rows) + 1, size))
            waiting = [rest]
            yield from whole
    if sum(map(len, waiting)):
        yield np.concatenate(waiting)
