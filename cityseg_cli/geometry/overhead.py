"""A cloud as seen from above."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage


def top_points(xyz: NDArray[Any], pixel: float, reach: float = 1.0) -> NDArray[np.intp]:
    """(rows, columns), north up: the highest point in each pixel, else the nearest within `reach` metres, else -1."""
    cells = ((xyz[:, :2] - xyz[:, :2].min(0)) / pixel).astype(np.intp)
    order = np.argsort(xyz[:, 2])
    ranks = np.full(cells.max(0) + 1, -1)
    np.maximum.at(ranks, tuple(cells[order].T), np.arange(len(order)))
    distance, nearest = ndimage.distance_transform_edt(ranks < 0, pixel, return_indices=True)
    return np.where(distance <= reach, order[ranks[tuple(nearest)]], -1).T[::-1]
