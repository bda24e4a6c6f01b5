"""The pitched roofs of a cloud, as a yardstick: towers and trees come in every height, but houses do not."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

# Lengths are in the cloud's own unit, whatever that is.
CELL_SIDES = (1.5, 2, 3, 4, 6, 8)
REACH = 1000  # from the middle of the cloud; this bounds the rasters and leaves stray points out
WIDEST_BUILDING = 100
LOWEST_ROOF = 2.2
PITCHES = (0.2, 1.5)  # rise over run
FEWEST_CELLS = 4
EAVES_CELLS = 3  # how far from a roof to look for the ground


@dataclass(frozen=True)
class Roofs:
    cell: float  # the side of a square that holds enough points to fit a plane
    areas: NDArray[np.float64]
    heights: NDArray[np.float64]  # above the ground
    rises: NDArray[np.float64]  # from the eaves to the ridge


def pitched_roofs(xyz: NDArray[np.float64]) -> Roofs:
    centred = xyz - np.quantile(xyz, 0.5, axis=0, method="lower")
    near = centred[(abs(centred) < REACH).all(axis=1)]
    if not len(near):
        return Roofs(CELL_SIDES[-1], *np.empty((3, 0)))
    cell, shape, index = _grid(near)
    level, pitch, planar = (raster.reshape(shape) for raster in _planes(near, index, shape[0] * shape[1], cell))
    lowest = np.full(shape, np.inf)
    np.minimum.at(lowest.reshape(-1), index, near[:, 2])
    height = level - ndimage.grey_opening(lowest, int(WIDEST_BUILDING / cell) | 1)
    drop = level - ndimage.minimum_filter(lowest, 2 * EAVES_CELLS + 1)
    patches, _ = ndimage.label(planar & (height > LOWEST_ROOF) & (pitch > PITCHES[0]) & (pitch < PITCHES[1]))
    found = []
    for number, box in enumerate(ndimage.find_objects(patches), 1):
        cells = patches[box] == number
        if cells.sum() < FEWEST_CELLS:
            continue
        above, step = np.median(height[box][cells]), np.median(pitch[box][cells]) * cell
        # A hilltop also stands above its surroundings, but only a roof ends in a drop that its slope cannot explain.
        if np.quantile(drop[box][cells], 0.8) > max(0.6 * above, 1.5 * EAVES_CELLS * step):
            found.append((cells.sum() * cell**2, above, np.ptp(level[box][cells]) + step))
    return Roofs(cell, *np.reshape(found, (-1, 3)).T)


def _grid(xyz: NDArray[np.float64]) -> tuple[float, tuple[int, int], NDArray[np.intp]]:
    """The finest grid whose typical cell has eight points: its side, its shape, and each point's cell."""
    for cell in CELL_SIDES:
        column, row = ((xyz[:, :2] - xyz[:, :2].min(axis=0)) / cell).astype(np.intp).T
        shape = (column.max() + 1, row.max() + 1)
        index = column * shape[1] + row
        counts = np.bincount(index)
        if np.median(counts[counts > 0]) >= 8:
            break
    return cell, shape, index


def _planes(xyz: NDArray[np.float64], index: NDArray[np.intp], cells: int, side: float) -> tuple[np.ndarray, ...]:
    """The least-squares plane of each cell: its level, its pitch, and whether the points lie on it."""
    counts = np.bincount(index, minlength=cells)

    def mean(values: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.bincount(index, values, cells) / np.maximum(counts, 1)

    x, y, z = (values - mean(values)[index] for values in xyz.T)
    xx, xy, yy, xz, yz, zz = (mean(a * b) for a, b in ((x, x), (x, y), (y, y), (x, z), (y, z), (z, z)))
    least_spread = (side**2 / 40) ** 2  # evenly spread points give (side**2 / 12) ** 2, points on a line give 0
    spread = np.maximum(xx * yy - xy * xy, least_spread)
    along_x, along_y = (xz * yy - yz * xy) / spread, (yz * xx - xz * xy) / spread
    planar = (counts >= 6) & (spread > least_spread) & (zz - along_x * xz - along_y * yz < (0.05 * side) ** 2)
    return mean(xyz[:, 2]), np.hypot(along_x, along_y), planar
