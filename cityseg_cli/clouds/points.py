"""Points as every reader delivers them, the depth of their colours, and labels as every writer takes them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from cityseg_cli.clouds.options import ReadOptions

NO_CODE = -1
CHUNK_POINTS = 1_000_000  # every format cuts its chunks at multiples of this


@dataclass(frozen=True)
class Points:
    """Consecutive points of a file. An attribute that the file lacks is None."""

    xyz: NDArray[np.float64]  # (N, 3) finite metres, Z up
    colour: NDArray[np.uint16] | None = None  # (N, 3) at the file's own depth, 8 or 16 bits
    intensity: NDArray[np.float32] | None = None  # (N,) on any scale
    return_number: NDArray[np.uint8] | None = None  # (N,) 1 for the first
    return_count: NDArray[np.uint8] | None = None  # (N,)
    codes: NDArray[np.int32] | None = None  # (N,) class codes, NO_CODE where a point has none
    withheld: NDArray[np.bool_] | None = None  # (N,)
    labels: NDArray[np.uint16] | None = None  # (N,) those that cityseg wrote: 1 for the first in the legend, 0 for none
    confidence: NDArray[np.float32] | None = None  # (N,) 0 to 1


@dataclass(frozen=True)
class Labelling:
    """The answer for every point of a file, in file order. The arrays may be memory maps."""

    legend: tuple[str, ...]  # the words for label 1, 2, ...; 0 is none of them
    labels: NDArray[np.uint16]  # (N,)
    confidence: NDArray[np.float32]  # (N,) 0 to 1
    codes: tuple[int | None, ...]  # the class code for label 0, 1, 2, ...; None leaves a point's class alone
    reclassify: bool = False  # also change classified points, except noise, withheld and overlap ones
    reading: ReadOptions | None = None  # `Cloud.write` fills this in, for the legend
    declared: str = ""  # and this: what the file declared, which `reading` overrode
    classes: Mapping[str, Sequence[str]] | None = None  # for a label's words, the classes that they were read as
    crop: bool = False  # whether the file is only a window of its source
    run: Mapping[str, Any] | None = None  # all that decided the answer, as JSON
    own: NDArray[np.uint8] | None = None  # (N,) the class, where an earlier run wrote it, and elsewhere 0
    marked: bool = False  # whether the confidences are to hold the classes that cityseg wrote
    count_kept: Callable[[int], None] = lambda _: None  # is told of points that only `reclassify` would give their code

    def of_points(self, rows: slice | NDArray[np.intp]) -> "Labelling":
        own = None if self.own is None else self.own[rows]
        return replace(self, labels=self.labels[rows], confidence=self.confidence[rows], own=own)


Chunk = TypeVar("Chunk")


@dataclass
class ColourDepth:
    """Colour is 16 bits deep unless all but one in a thousand of the coloured points fit in 8."""

    coloured: int = 0  # points that are not black
    deep: int = 0  # points that do not fit in 8 bits

    def add(self, colour: NDArray[np.uint16] | None) -> None:
        if colour is not None:
            bits = colour[:, 0] | colour[:, 1] | colour[:, 2]
            self.coloured += int(np.count_nonzero(bits))
            self.deep += int(np.count_nonzero(bits > 255))

    @property
    def bits(self) -> int:
        return 16 if self.deep * 1000 > self.coloured else 8

    def to_8_bits(self, colour: NDArray[np.uint16]) -> NDArray[np.uint8]:
        return np.minimum(colour >> self.bits - 8, 255).astype(np.uint8)

    def to_16_bits(self, colour: NDArray[np.uint16]) -> NDArray[np.uint16]:
        return colour if self.bits == 16 else self.to_8_bits(colour) * np.uint16(257)
