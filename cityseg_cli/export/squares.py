"""The points of a survey on disk, sorted into squares, so that any window can be read without the rest."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cityseg_cli.clouds.cloud import Cloud
from cityseg_cli.clouds.units.axes import upright
from cityseg_cli.clouds.units.projections import Floats
from cityseg_cli.errors import CitysegError
from cityseg_cli.export.answers import ExportPoints
from cityseg_cli.export.plane import Plane
from cityseg_cli.export.request import Advance
from cityseg_cli.geometry.cells import cell_key, key_cell, run_starts
from cityseg_cli.geometry.strays import SQUARE, Coverage, within
from cityseg_cli.store.buckets import Buckets

_STEPS = 2**16  # of X and Y across a square
RECORD = np.dtype(
    [("x", "u2"), ("y", "u2"), ("z", "f4"), ("label", "u2"), ("confidence", "u1"), ("tone", "u1"), ("ground", "u1")]
)
_BY_LABEL, _BY_CLASS = 1, 2  # why a point is ground
_BATCH = 500_000  # points
_FAR = 1e9  # metres; only no-data markers are larger
_MARGIN = 8 * SQUARE  # metres around the survey within which strays are still mapped
_DENSITY_CELL, _DENSITY_SQUARES = 4.0, 64


@dataclass(frozen=True)
class RasterWindow:
    """Cells of a grid that starts at the plane's origin. Arrays over it are (rows, columns), from the south-west."""

    pixel: float  # metres
    west: int
    south: int
    east: int  # the first column past it
    north: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.north - self.south, self.east - self.west

    def grown(self, by: int) -> "RasterWindow":
        return RasterWindow(self.pixel, self.west - by, self.south - by, self.east + by, self.north + by)

    def inside(self, outer: "RasterWindow") -> tuple[slice, slice]:
        return np.s_[
            self.south - outer.south : self.north - outer.south, self.west - outer.west : self.east - outer.west
        ]


@dataclass(frozen=True)
class Batch:
    """Some of the points of a window."""

    cell: NDArray[np.intp]  # (N,) in the flattened window
    across: Floats  # (N,) 0 to 1 from the cell's west edge
    up: Floats  # (N,) 0 to 1 from its south edge
    z: NDArray[np.float32]  # (N,) metres
    label: NDArray[np.uint16]
    confidence: NDArray[np.uint8]  # (N,) 0 to 255
    tone: NDArray[np.uint8]
    ground: NDArray[np.bool_]


class Squares:
    def __init__(
        self,
        buckets: Buckets,
        clouds: Sequence[Cloud],
        answers: Callable[[Cloud], Iterator[ExportPoints]],
        plane: Plane,
        advance: Advance,
    ) -> None:
        """Read the clouds into `buckets`, without noise and withheld points. `advance` is told each share of them."""
        self.plane, self._buckets, self._advance = plane, buckets, advance
        self._total = sum(cloud.count or 0 for cloud in clouds)
        self._classified: set[int] = set()  # the squares in which `classification` says what is ground
        self.with_ground = 0  # files
        self.overlapping: list[Cloud] = []  # those that lie mostly on top of earlier ones
        parts, points, earlier = [], 0, np.empty((0, 4))
        for cloud in clouds:
            if (whole := self._add_cloud(cloud, answers(cloud))) is None:
                continue
            parts.append(whole.without_far_clumps())
            points += whole.counts.sum()
            low, high = parts[-1].without_strays().bounds().reshape(2, 2)
            shared = (np.minimum(high, earlier[:, 2:]) - np.maximum(low, earlier[:, :2])).clip(0).prod(1)
            self.overlapping += [cloud] * bool((shared > (high - low).prod() / 2).any())
            earlier = np.vstack([earlier, [*low, *high]])
        if not parts:
            raise CitysegError(f"{clouds[0].path}: all its points are noise or withheld, so there is nothing to map.")
        coverage = Coverage.join(parts)
        self._coverage = coverage.where(within(coverage.low, coverage.without_strays().bounds(), _MARGIN))
        self._keys = set(self._coverage.keys.tolist())
        self.has_ground = self.with_ground > len(parts) / 2  # a tile may be all water or roof
        self.left_out = int(points - self._coverage.counts.sum())  # points far from the rest

    def _add_cloud(self, cloud: Cloud, chunks: Iterator[ExportPoints]) -> Coverage | None:
        parts, classified, ground = [], set[int](), 0
        for chunk in chunks:
            xyz = self.plane.to_metres(upright(chunk.xyz, cloud.frame.up))
            self._advance(len(xyz) / self._total if cloud.count else 0)
            usable = chunk.mapped & (np.maximum(abs(xyz[:, 0]), abs(xyz[:, 1])) < _FAR)
            if not usable.any():
                continue
            rows: Any = slice(None) if usable.all() else usable
            x, y = (np.floor(xyz[rows, axis] * (_STEPS / SQUARE)).astype(np.int64) for axis in (0, 1))
            records, keys = np.empty(len(x), RECORD), cell_key(x // _STEPS, y // _STEPS)
            records["x"], records["y"], records["z"] = x % _STEPS, y % _STEPS, xyz[rows, 2]
            records["label"], records["confidence"] = chunk.labels[rows], np.rint(chunk.confidence[rows] * 255)
            records["ground"] = np.where(chunk.ground_class, _BY_CLASS, chunk.ground_label * _BY_LABEL)[rows]
            records["tone"] = chunk.tone[rows]
            self._buckets.add(records, keys)
            parts.append(Coverage.of((np.column_stack([x, y]) + 0.5) * (SQUARE / _STEPS)))  # where `read` puts them
            ground, keys = max(ground, records["ground"].max()), keys[chunk.classified[rows]]
            classified.update(np.unique(keys[run_starts(keys)]).tolist())
        self.with_ground += bool(ground)
        self._classified |= classified if ground == _BY_CLASS else set()
        return Coverage.join(parts) if parts else None

    @cached_property
    def spacing(self) -> float:
        """Metres between points, in the sparser parts of the survey."""
        side, counts = round(SQUARE / _DENSITY_CELL), []
        for x, y in map(key_cell, sorted(self._keys)[:: math.ceil(len(self._keys) / _DENSITY_SQUARES)]):
            window = RasterWindow(_DENSITY_CELL, x * side, y * side, (x + 1) * side, (y + 1) * side)
            counts.append(sum(np.bincount(batch.cell, minlength=side * side) for batch in self.read(window)))
        cells = np.concatenate(counts)
        return float(_DENSITY_CELL / np.sqrt(np.quantile(cells[cells > 0], 0.25)))

    def extent(self, pixel: float) -> RasterWindow:
        return RasterWindow(pixel, *_cells(self._coverage.bounds(), pixel))

    def blocks(self, pixel: float, side: int) -> list[RasterWindow]:
        """Windows that share out the extent, where it has points: in rows from the north, each from the west."""
        whole, found = self.extent(pixel), set[tuple[int, int]]()
        for bounds in np.hstack([self._coverage.low, self._coverage.high]):
            west, south, east, north = _cells(bounds, pixel)
            rows = range((whole.north - north) // side, (whole.north - south - 1) // side + 1)
            found.update(product(rows, range((west - whole.west) // side, (east - 1 - whole.west) // side + 1)))
        starts = [(whole.west + column * side, whole.north - row * side) for row, column in sorted(found)]
        return [RasterWindow(pixel, x, max(y - side, whole.south), min(x + side, whole.east), y) for x, y in starts]

    def read(self, window: RasterWindow) -> Iterator[Batch]:
        spans = ((window.west, window.east), (window.south, window.north))
        xs, ys = [range(math.floor(a * window.pixel / SQUARE), math.ceil(b * window.pixel / SQUARE)) for a, b in spans]
        rows, columns = window.shape
        for square in (square for square in product(xs, ys) if cell_key(*square) in self._keys):
            least = _BY_CLASS if cell_key(*square) in self._classified else _BY_LABEL
            for records in self._buckets.read(cell_key(*square), _BATCH):
                x = ((records["x"] + 0.5) / _STEPS + square[0]) * (SQUARE / window.pixel) - window.west
                y = ((records["y"] + 0.5) / _STEPS + square[1]) * (SQUARE / window.pixel) - window.south
                inside = (x >= 0) & (x < columns) & (y >= 0) & (y < rows)
                kept: Any = slice(None) if inside.all() else np.flatnonzero(inside)
                x, y = x[kept], y[kept]
                column, row = x.astype(np.intp), y.astype(np.intp)
                z, label, confidence, tone = (records[name][kept] for name in ("z", "label", "confidence", "tone"))
                ground = records["ground"][kept] >= least
                yield Batch(row * columns + column, x - column, y - row, z, label, confidence, tone, ground)


def _cells(bounds: Floats, pixel: float) -> tuple[int, int, int, int]:
    west, south, east, north = np.floor(bounds / pixel).astype(int).tolist()
    return west, south, east + 1, north + 1
