"""Surfaces to measure heights from, on a raster of 1 m whose first cell starts at the origin."""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy import ndimage

Raster = NDArray[np.float32]

OPENINGS = (2, 6, 16, 40)  # half-widths in metres: each removes what is narrower, and keeps slopes
EROSIONS = (8, 40)  # the lowest level within reach, for roofs too wide for any opening
SURFACES = 1 + len(OPENINGS) + len(EROSIONS)


@njit(cache=True, nogil=True)
def lowest_per_cell(xyz: NDArray[np.float32], shape: tuple[int, int]) -> Raster:
    """Infinite where a cell is empty."""
    low = np.full(shape, np.inf, np.float32)
    for row in range(len(xyz)):
        x, y = int(xyz[row, 0]), int(xyz[row, 1])
        low[x, y] = min(low[x, y], xyz[row, 2])
    return low


def raster_shape(*clouds: NDArray[np.float32]) -> tuple[int, int]:
    x, y = (max(int(xyz[:, axis].max(initial=0)) for xyz in clouds) + 1 for axis in (0, 1))
    return x, y


def low_surfaces(xyz: NDArray[np.float32], shape: tuple[int, int]) -> Raster:
    """(X, Y, SURFACES): each cell's lowest point, then the openings and erosions. Empty cells take no part."""
    low = lowest_per_cell(xyz, shape)
    occupied = np.isfinite(low)

    def erode(surface: Any, reach: int) -> Any:
        return ndimage.minimum_filter(np.where(occupied, surface, np.inf), 2 * reach + 1)

    def dilate(surface: Any, reach: int) -> Any:
        return ndimage.maximum_filter(np.where(occupied, surface, -np.inf), 2 * reach + 1)

    without_pits = erode(dilate(low, 1), 1)  # else one low blunder would sink an erosion for 40 m around
    opened = [dilate(erode(low, reach), reach) for reach in OPENINGS]
    return np.stack([low, *opened, *(erode(without_pits, reach) for reach in EROSIONS)], axis=2)


def heights_above(ground: NDArray[np.float32], xyz: NDArray[np.float32]) -> NDArray[np.float32]:
    """Each point's height over the lowest ground point of the nearest cell that has one."""
    low = lowest_per_cell(ground, raster_shape(ground, xyz))
    nearest = ndimage.distance_transform_edt(np.isinf(low), return_distances=False, return_indices=True)
    return xyz[:, 2] - low[tuple(nearest)][xyz[:, 0].astype(np.intp), xyz[:, 1].astype(np.intp)]
