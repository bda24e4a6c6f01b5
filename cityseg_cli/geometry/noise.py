"""Noise: points that hang apart from a survey, under its ground or in its sky.

It is found on the 1 m grid, before anything is computed from heights. Voxels that touch form groups. A small group is
noise where it lies outside what the large ones enclose, unless it has the shape of a surface or of a wire.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from cityseg_cli.geometry.connectivity import touching
from cityseg_cli.geometry.ground import erosion, filled_from_nearest, lowest_levels, opening
from cityseg_cli.geometry.heights import cell_size, flat_cells, raster_shape
from cityseg_cli.geometry.planes import covariance, fit_planes

LARGE = 2000  # voxels of a group that is surely part of the survey; fewer if the largest group is small
CROWN = 8  # voxels of a group that may be a crown or a roof, whose trunk or walls were not hit
CHAIN = 3  # cells over which the hits on a pylon or a thin tree still hold together
SKY = 50.0  # metres of empty air over other points, from which even a large group may be a cloud
# Metres under the ground from which a point is noise: beneath a closed surface, which no pulse can pass; in the open,
# where it could be the floor of a pit; and beneath foliage, through which a few pulses do reach the real ground.
UNDER_SURFACE, IN_THE_OPEN, UNDER_FOLIAGE = 1.0, 5.0, 45.0
OVER_ALL = 8.0  # cells over everything within as many, from which a shapeless point is noise
NEIGHBOURS = 16

Points = NDArray[np.float32]
Flags = NDArray[np.bool_]


def find_noise(xyz: Points) -> tuple[Flags, Flags]:
    """Which of these points, one for each voxel of 1 m, are low noise, and which high."""
    size = cell_size(xyz)
    scaled = xyz / np.float32(size)
    shape = raster_shape(scaled)
    cells, z = flat_cells(scaled, shape), xyz[:, 2]
    groups = touching(scaled)
    counts = np.bincount(groups)
    solid = (counts >= min(CROWN, counts.max()))[groups]
    under = lowest_levels([(cells[solid], z[solid])], shape).ravel()
    lowest_group, at_bottom = np.full(under.size, -1), z == under[cells]
    lowest_group[cells[at_bottom]] = groups[at_bottom]
    floating = (z > under[cells] + SKY) & (lowest_group[cells] != groups)  # a tower's walls are over its own foot
    counts *= np.bincount(groups, floating) < counts / 2  # a cloud counts for nothing
    body = (counts >= max(1, min(LARGE, counts.max() / 4)))[groups]
    chains = touching(scaled / np.float32(CHAIN))
    standing = (np.bincount(chains, solid & (counts[groups] > 0)) > 0)[chains]
    loose = np.flatnonzero(~body)
    low, high = np.zeros(len(xyz), bool), np.zeros(len(xyz), bool)
    if not (len(loose) and body.any()):
        return low, high

    bottom = lowest_levels([(cells[body], z[body])], shape)
    top, known = -lowest_levels([(cells[standing], -z[standing])], shape), np.isfinite(bottom)

    def at(raster: NDArray[Any]) -> NDArray[Any]:
        return raster.take(cells[loose])

    level = filled_from_nearest(bottom)
    even = known & (abs(level - ndimage.uniform_filter(level, 3)) < 0.12 * size)
    smooth = ndimage.uniform_filter(even.astype(np.float32), 11)
    covered = at(ndimage.uniform_filter(known.astype(np.float32), 3)) > 0.6
    depth = at(opening(bottom, known, max(2, 16 // size))) - z[loose]
    lowest = at(erosion(bottom, known, 40 // size))
    buried = (
        covered & (at(smooth) > 0.16) & (depth > UNDER_SURFACE * size * np.maximum(1, (0.3 / at(smooth + 1e-3)) ** 2))
    )
    deep = np.isfinite(lowest) & (lowest - z[loose] > np.where(covered, UNDER_FOLIAGE, IN_THE_OPEN))
    near, far = (-at(erosion(-top, np.isfinite(top), reach)) for reach in (round(OVER_ALL), 40 // size))
    ceiling = np.where(np.isfinite(near), near, far) + OVER_ALL * size
    aloft = np.isfinite(ceiling) & (z[loose] > ceiling)

    doubtful = np.flatnonzero(buried | deep | aloft)
    shaped = np.zeros(len(loose), bool)
    shaped[doubtful] = _has_shape(xyz[loose], groups[loose], doubtful, size)
    low[loose], high[loose] = np.where(shaped, buried & (z[loose] < lowest - 1), buried | deep), aloft & ~shaped
    return low, high


def _has_shape(xyz: Points, groups: NDArray[np.intp], asked: NDArray[np.intp], size: int) -> Flags:
    """Whether each asked point belongs to a plane or to a level line, as a tower's roof and a wire do."""
    if not len(asked) or len(xyz) <= NEIGHBOURS:
        return np.zeros(len(asked), bool)
    from scipy.spatial import KDTree  # slow to import

    distances, nearest = KDTree(xyz).query(xyz[asked], NEIGHBOURS)
    offsets = xyz[nearest] - xyz[asked, None]
    variances = fit_planes(covariance(offsets))[1]
    found = (variances[:, 0] < 0.02 * variances[:, 1]) & (distances[:, -1] < 6 * size) | _on_a_line(offsets, size)
    # Edges, and things on a roof or between wires, follow their group or their neighbours.
    marked = np.zeros(len(xyz), bool)
    marked[asked] = found
    in_group = np.bincount(groups[asked], found)[groups[asked]] / np.bincount(groups[asked])[groups[asked]]
    return (in_group > 0.3) | ((marked[nearest] & (distances < 10 * size)).mean(1) > 0.3)


def _on_a_line(offsets: Points, size: int) -> Flags:
    """Whether a line from each point to one of its neighbours, no steeper than 30°, passes through two more."""
    found, squares = np.zeros(len(offsets), bool), np.square(offsets).sum(2)  # nearest first
    tolerance = np.minimum(0.3**2, 0.03**2 * squares[:, -1:].astype(np.float64))
    for other in range(1, offsets.shape[1]):
        length = squares[:, other]
        rows = np.flatnonzero((length > 1) & (length < (30 * size) ** 2) & (offsets[:, other, 2] ** 2 < length / 4))
        around, near = offsets[rows], squares[rows]
        along = np.einsum("nka,na->nk", around, around[:, other])
        lined = near - along * along / near[:, other, None] < tolerance[rows]
        second = np.where(lined & (lined.cumsum(1) == 2), near, 0).max(1)
        found[rows] |= (lined.sum(1) >= 4) & (second < np.where(lined, near, 0).max(1) / 3)
    return found
