"""Each noun from above, on a raster of the whole survey. It is kept on disk, so that regions cut no thing."""

from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cityseg_cli.geometry.cells import cell_key
from cityseg_cli.geometry.crowns import PIXEL
from cityseg_cli.geometry.masks import closed
from cityseg_cli.geometry.overhead import GAP, highest_per_cell, point_spacing, shown_cells
from cityseg_cli.inference.regions import REGION, Region
from cityseg_cli.inference.scores import Scores
from cityseg_cli.store.buckets import Buckets
from cityseg_cli.vocabulary.nouns import Noun

CELL = PIXEL  # metres
SIDE = round(REGION / 1000 / CELL)  # cells along a region
QUARTER = CELL**2 / 4  # m²
_SQUARE = SIDE // 3  # cells along a bucket

# A noun's highest voxel in a cell. X and Y are metres from the cell's corner. Without one of its own, a cell shows the
# nearest voxel of any class, so that things keep their size at any density.
TOP = np.dtype(
    [("x", "f4"), ("y", "f4"), ("z", "f4"), ("height", "f4"), ("colour", "u1", 3), ("quarters", "u1"), ("own", "?")]
)
_RECORD = np.dtype([("cell", "i4", 2), ("top", TOP)])

Layer = NDArray[Any]  # (X, Y) of TOP. The noun is where "quarters" is not 0.


class Layers:
    def __init__(self, members: Mapping[Noun, NDArray[np.intp]], upright: set[Noun]) -> None:
        """`members` has each noun's groups. An `upright` one takes the mean colour of a column, not that of its top."""
        self._members, self._upright = members, upright
        self._buckets = {noun: Buckets(_RECORD) for noun in members}

    def close(self) -> None:
        for buckets in self._buckets.values():
            buckets.close()

    def add(self, region: Region, scores: Scores, of_classes: Scores) -> None:
        """`of_classes` are the scores without the new things that have conditions."""
        xyz, origin = scores.voxels.xyz, np.array(region.scene.origin) / 1000
        fine = (xyz[:, :2] / np.float64(CELL / 2)).astype(np.int64)
        first = fine.min(0) // 2
        fine -= 2 * first
        occupied = np.zeros(fine.max(0) // 2 * 2 + 2, bool)
        occupied[tuple(fine.T)] = True
        gap = int(max(2 * GAP / CELL, 4.5 * point_spacing(np.argwhere(occupied), CELL / 2))) // 2
        shown = shown_cells(occupied, closed(occupied, gap))
        corner = np.rint(np.array(region.corner) / CELL).astype(np.int64) - first
        for noun, groups in self._members.items():
            rows = np.flatnonzero((scores if noun.new else of_classes).probabilities[:, groups].sum(1).numpy() > 0.5)
            if not len(rows):
                continue
            highest, top = rows[highest_per_cell(fine[rows], xyz[rows, 2])], np.full(occupied.shape, -1)
            top[tuple(fine[highest].T)] = highest
            quarters = top.take(shown).reshape(len(top) // 2, 2, -1, 2).swapaxes(1, 2).reshape(len(top) // 2, -1, 4)
            cells = np.argwhere((quarters >= 0).any(2))
            cells = cells[((cells >= corner) & (cells < corner + SIDE)).all(1)]
            quarters = quarters[tuple(cells.T)]
            inside = (quarters >= 0) & (fine[quarters] // 2 == cells[:, None]).all(2)
            ranks = np.where(quarters >= 0, xyz[quarters, 2] + 1e4 * inside, -1)
            chosen = quarters[np.arange(len(cells)), ranks.argmax(1)]

            records, points = np.empty(len(cells), _RECORD), xyz[chosen]
            records["cell"], tops = cells + first + np.rint(origin / CELL).astype(np.int64), records["top"]
            tops["x"], tops["y"] = (points[:, :2] - (cells + first) * CELL).T
            tops["z"] = points[:, 2] + region.scene.floor / 1000
            tops["height"] = scores.terrain.heights(points).metres if scores.terrain else points[:, 2] - xyz[:, 2].min()
            tops["quarters"], tops["own"] = (quarters >= 0).sum(1), inside.any(1)
            colour = scores.voxels.colour
            tops["colour"] = _column_means(colour, fine // 2, rows, chosen) if noun in self._upright else colour[chosen]
            self._buckets[noun].add(records, cell_key(*(records["cell"].astype(np.int64) // _SQUARE).T))

    def read(self, noun: Noun, low: NDArray[np.int64], high: NDArray[np.int64]) -> Layer:
        """From the cell `low` up to `high`. Two cells all round stay empty, so that the rest have neighbours."""
        layer = np.zeros(high - low, TOP)
        for square in product(*map(range, low // _SQUARE, high // _SQUARE + 1)):
            for records in self._buckets[noun].read(cell_key(*square)):
                records = records[((records["cell"] >= low + 2) & (records["cell"] < high - 2)).all(1)]
                layer[tuple((records["cell"] - low).T)] = records["top"]
        return layer


def _column_means(
    colour: NDArray[np.uint8], cells: NDArray[np.int64], rows: NDArray[np.intp], chosen: NDArray[np.intp]
) -> NDArray[np.float64]:
    """Among the voxels `rows`, in the cell of each chosen one."""
    keys, column = np.unique(cell_key(*cells[rows].T), return_inverse=True)
    sums = np.column_stack([np.bincount(column, channel) for channel in colour[rows].T])
    means = sums / np.bincount(column, colour[rows].any(1)).clip(1)[:, None]
    return np.asarray(means[np.searchsorted(keys, cell_key(*cells[chosen].T))])
