"""Leaving out the points of a file that the scenes of a small part of it do not need."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
from numba import njit

from cityseg_cli.clouds.points import Points
from cityseg_cli.geometry import wide_roofs
from cityseg_cli.store.prepare import left_out
from cityseg_cli.store.prepared import COLUMN, Box, grown

LARGEST = 25e6  # m² of surroundings, each of which takes 4 bytes


class Surroundings:
    """Takes a file's chunks in turn, and marks as withheld the points that no `PreparedCloud.scene` of a box reads.

    Past the context, a scene looks only at the lowest point of each square metre, for wide roofs.
    """

    def __init__(self, box: Box, radius: float, drop: Collection[int]) -> None:
        """`radius` is the context's, in metres. Points with a code in `drop` will not be prepared."""
        context = grown(box, round(radius * 1000) + COLUMN)  # scenes take whole columns
        self._inner, self._drop = np.array(context) // 1000, drop
        self._outer = np.array(grown(context, wide_roofs.REACH * 1000)) // 1000
        sides = self._outer[2:] - self._outer[:2]
        self._lowest = np.full(sides, np.inf, np.float32) if sides.prod(dtype=float) < LARGEST else None

    def __call__(self, points: Points) -> Points:
        if self._lowest is None:
            return points
        withheld = left_out(points, self._drop)
        _withhold(withheld, np.ascontiguousarray(points.xyz), self._inner, self._outer, self._lowest)
        return replace(points, withheld=withheld)


@njit(cache=True, nogil=True)
def _withhold(withheld: Any, xyz: Any, inner: Any, outer: Any, lowest: Any) -> None:
    for row in range(len(xyz)):
        x, y, z = xyz[row, 0], xyz[row, 1], np.float32(xyz[row, 2])
        if withheld[row] or (inner[0] <= x < inner[2] and inner[1] <= y < inner[3]):
            continue
        withheld[row] = True
        if outer[0] <= x < outer[2] and outer[1] <= y < outer[3]:
            i, j = int(np.floor(x)) - outer[0], int(np.floor(y)) - outer[1]
            if z < lowest[i, j]:
                lowest[i, j], withheld[row] = z, False
