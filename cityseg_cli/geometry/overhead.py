"""A cloud as seen from above."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

GAP = 2.0  # metres. Narrower gaps between points are part of the surface, and so are wider ones in a sparse cloud.
PIT_WIDTH, PIT_DEPTH = 1.2, 2.0  # metres. A narrower, deeper hole is a pulse that went through a crown.
PATCH = 6.4  # metres along the squares in which density is measured


def top_points(xyz: NDArray[Any], pixel: float, reach: float = 1.0) -> NDArray[np.intp]:
    """(rows, columns), north up: the highest point in each pixel, else the nearest within `reach` metres, else -1."""
    cells = ((xyz[:, :2] - xyz[:, :2].min(0)) / pixel).astype(np.intp)
    order = np.argsort(xyz[:, 2])
    ranks = np.full(cells.max(0) + 1, -1)
    np.maximum.at(ranks, tuple(cells[order].T), np.arange(len(order)))
    distance, nearest = ndimage.distance_transform_edt(ranks < 0, pixel, return_indices=True)
    return np.where(distance <= reach, order[ranks[tuple(nearest)]], -1).T[::-1]


def cell_keys(cells: NDArray[np.int64]) -> NDArray[np.int64]:
    """One number for each (column, row)."""
    return cells[:, 0] << 32 | cells[:, 1] & 0xFFFF_FFFF


def point_spacing(cells: NDArray[np.int64], pixel: float) -> float:
    """The usual distance between these distinct cells, in cells. Edges, voids and strays hardly count."""
    patch = max(4, round(PATCH / pixel))
    _, counts = np.unique(cell_keys(cells // patch), return_counts=True)
    return float(patch * np.sqrt(counts.sum() / np.square(counts).sum()))


def top_surface(cells: NDArray[np.int64], heights: NDArray[Any], pixel: float) -> NDArray[np.int32]:
    """(columns, rows) over the box of the distinct `cells`: which of them is seen there, or -1 outside the cloud.

    Gaps are closed rather than grown over, so that the cloud and the things in it keep their size at any density.
    """
    spacing, cells = point_spacing(cells, pixel), cells - cells.min(0)

    def closed(image: NDArray[Any], metres: float, spacings: float) -> NDArray[Any]:
        return ndimage.grey_closing(image, int(max(metres / pixel, spacings * spacing) + 0.01) | 1)

    at = tuple(cells.T)
    surface = np.full(cells.max(0) + 1, -np.inf, np.float32)
    surface[at] = heights
    covered = closed(np.isfinite(surface).view(np.uint8), GAP, 4.5)
    seen = np.flatnonzero(closed(surface, PIT_WIDTH, 3)[at] - surface[at] < PIT_DEPTH)
    owners = np.full(surface.shape, -1, np.int32)
    owners[tuple(cells[seen].T)] = seen
    nearest = ndimage.distance_transform_edt(owners < 0, return_distances=False, return_indices=True)
    return np.where(covered, owners[tuple(nearest)], -1)
