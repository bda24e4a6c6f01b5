"""A block of touching buildings from above, as a raster in true metres."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from numpy.typing import NDArray
from rasterio import Affine, features
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from cityseg_cli.export.objects.components import Sample
from cityseg_cli.export.plane import Floats
from cityseg_cli.geometry.cells import run_starts
from cityseg_cli.geometry.masks import Mask, nearest
from cityseg_cli.geometry.overhead import highest_per_cell

Numbers = NDArray[np.int32]  # a raster of regions, from 1. Outside them it is 0.
Cells = NDArray[np.intp]  # in the flat raster
STAIRS = 0.8  # metres of a straight line in a metre of cells' sides
_FINEST = 0.25  # metres: finer cells show tiles and corrugations, not more of the building
_MOST_CELLS = 2_000_000
_MARGIN = 2  # cells


@dataclass(frozen=True)
class Relief:
    """X and Y are metres from the raster's south-west corner. A cell without a point shows the nearest one."""

    cell: float  # metres
    mask: Mask
    measured: Mask  # the cells with a point of their own
    points: Sample  # (rows, columns): the highest in each cell
    corner: Floats  # in the survey's cells
    to_metres: Floats  # (2, 2) from those

    @staticmethod
    def of(outline: shapely.Polygon, sample: Sample, to_metres: Floats, finest: float = _FINEST) -> "Relief":
        """The outline and the points are in the survey's cells."""
        corners = shapely.get_coordinates(outline) @ to_metres.T
        size = np.ptp(corners, axis=0)
        cell = max(finest, math.sqrt(np.linalg.det(to_metres)), math.sqrt(size.prod() / _MOST_CELLS))
        corner = np.linalg.solve(to_metres, corners.min(0) - _MARGIN * cell)
        columns, rows = np.ceil(size / cell - 1e-6).astype(int) + 2 * _MARGIN
        sample = sample[np.lexsort((sample["x"], sample["y"]))]  # so that ties do not depend on the blocks
        sample["x"], sample["y"] = xy = to_metres @ (np.array([sample["x"], sample["y"]]) - corner[:, None])
        cells = (xy[::-1].T / cell).astype(np.int64).clip(0, (rows - 1, columns - 1))
        highest, owners = highest_per_cell(cells, sample["z"]), np.full((rows, columns), -1)
        owners[tuple(cells[highest].T)] = highest
        relief = Relief(cell, owners < 0, owners >= 0, sample[owners[nearest(owners >= 0)]], corner, to_metres)
        relief.mask[:] = relief.drawn([relief.local(outline)]) > 0
        return relief

    def local(self, cells: shapely.Geometry) -> shapely.Geometry:
        return shapely.transform(cells, lambda xy: (xy - self.corner) @ self.to_metres.T)

    def in_cells(self, local: shapely.Geometry) -> shapely.Geometry:
        return shapely.transform(local, lambda xy: xy @ np.linalg.inv(self.to_metres).T + self.corner)

    def drawn(self, polygons: list[shapely.Polygon]) -> Numbers:
        return drawn(polygons, self.mask.shape, self.cell)

    def cells_in(self, polygon: shapely.Polygon) -> Cells:
        """Those of the mask."""
        west, south, east, north = (np.array(polygon.bounds) / self.cell).clip(0).astype(int)
        box = np.s_[south : north + 1, west : east + 1]
        rows, columns = np.nonzero(self.mask[box] & shapely.contains_xy(polygon, *self.centres[box].transpose(2, 0, 1)))
        return (rows + south) * self.mask.shape[1] + columns + west

    @cached_property
    def xy(self) -> Floats:
        """(rows, columns, 2) of the points."""
        return np.dstack([self.points["x"], self.points["y"]])

    @cached_property
    def centres(self) -> Floats:
        """(rows, columns, 2) X and Y."""
        return np.asarray((np.moveaxis(np.indices(self.mask.shape)[::-1], 0, -1) + 0.5) * self.cell)


def drawn(polygons: list[shapely.Polygon], shape: tuple[int, ...], cell: float) -> Numbers:
    """Each polygon's place in the list, from 1."""
    numbered = [(polygon, number) for number, polygon in enumerate(polygons, start=1)]
    if not numbered:
        return np.zeros(shape, np.int32)
    return np.asarray(features.rasterize(numbered, shape, transform=Affine.scale(cell), dtype="int32"))


def spread(numbers: Numbers, over: Mask) -> Numbers:
    """Each cell of the mask takes the nearest region's number."""
    return np.asarray(numbers[nearest(numbers > 0)] * over)


def borders(numbers: Numbers) -> tuple[Cells, Cells]:
    """The pairs of cells that share a side but not a number, in the flat raster. The first has the lower number."""
    flat, width = numbers.ravel(), numbers.shape[1]
    starts = [np.flatnonzero(flat[:-step] != flat[step:]) for step in (1, width)]  # the margin keeps rows apart
    one, other = np.concatenate(starts), np.concatenate([starts[0] + 1, starts[1] + width])
    swapped = flat[one] > flat[other]
    return np.where(swapped, other, one), np.where(swapped, one, other)


def cells_by_number(numbers: Numbers) -> dict[int, Cells]:
    """In the flat raster, for each number but 0."""
    cells = np.flatnonzero(numbers)
    return {number: cells[rows] for number, rows in grouped(numbers.ravel()[cells]).items()}


def grouped(keys: NDArray[np.integer]) -> dict[int, Cells]:
    """The rows that have each key."""
    order = np.argsort(keys, kind="stable")
    starts = run_starts(keys[order].astype(np.int64))
    return dict(zip(keys[order[starts]].tolist(), np.split(order, starts[1:]), strict=False))


def linked(pairs: NDArray[np.integer], count: int) -> Numbers:
    """For each of `count` things, the group that these (N, 2) links put it in. Thing 0 is in group 0."""
    links = coo_array((np.ones(len(pairs)), tuple(pairs.T)), (count, count))
    return np.asarray(connected_components(links, directed=False)[1], np.int32)


def axes(angle: float) -> Floats:
    """`xy @ axes(angle)` is along that direction, and to the left of it."""
    return np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
