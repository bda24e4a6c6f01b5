"""The flat faces of roofs on a raster, by growing planes from the smoothest places.

Each cell has a point, `xyz`, which is its own where `measured`. Two cells all round the raster lie outside the mask.
"""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

from cityseg_cli.geometry.masks import Mask

Floats = NDArray[np.float64]
Cells = NDArray[np.intp]  # in the flat raster
Numbers = NDArray[np.int32]
SMOOTH = 0.05  # metres, RMS, under which the plane around a cell is known well
FEWEST_POINTS = 6  # of a face
UNFITTED = 1e3
_LEAST_TOLERANCE, _NOISIEST = 0.1, 0.2  # metres off a plane
_LEAST_AREA = 2.0  # m² of a face
_LEAST_SPREAD = 0.22  # metres, RMS, across a face: narrower ones are parapets and gutters
_STEEPEST = math.tan(math.radians(72))
_ALIKE = math.cos(math.radians(20))


def local_planes(xyz: Floats, measured: Mask, mask: Mask, reach: int) -> Floats:
    """(*mask.shape, 4) the plane within `reach` cells of each, and how far the points lie from it; else UNFITTED."""
    steps, local = np.arange(-reach, reach + 1), np.full((mask.size, 4), UNFITTED)
    window = np.add.outer(steps * mask.shape[1], steps).ravel()
    _fit_local(xyz.reshape(-1, 3), measured.ravel(), np.flatnonzero(mask), window, local)
    return local.reshape(*mask.shape, 4)


def grow_faces(xyz: Floats, measured: Mask, mask: Mask, cell: float, panels: Mask) -> tuple[Numbers, Floats, float]:
    """Each cell's face or 0; each face's rise along X and Y and its level at the origin; and the noise in metres.

    `panels` are the cells that may lie on a roof and not in it.
    """
    local = local_planes(xyz, measured, mask, 2 if cell < 0.45 else 1).reshape(-1, 4)
    xyz, cells, width = xyz.reshape(-1, 3), np.flatnonzero(mask), mask.shape[1]
    roughness = local[cells, 3]
    noise = min(float(np.quantile(roughness, 0.25)), _NOISIEST)
    tolerance = max(_LEAST_TOLERANCE, 4 * noise)
    seeds = cells[np.argsort(roughness, kind="stable")[: np.count_nonzero(roughness < tolerance)]]
    faces = mask.ravel().astype(np.int32) - 1
    planes = _grow(xyz, measured.ravel(), panels.ravel(), local, seeds, width, tolerance, _LEAST_AREA / cell**2, faces)
    faces, around = faces.clip(0), np.add.outer([0, -1, 1, -width, width], cells)
    for _ in range(3):
        edges = around[:, np.ptp(faces[around], axis=0) > 0]
        faces[edges[0]] = _settled(xyz[edges[0]], edges, planes, 1.5 * tolerance, faces)
    return faces.reshape(mask.shape), planes, noise


@njit(cache=True, nogil=True)
def _add(sums: Floats, xyz: Floats, cell: int) -> None:
    x, y, z = xyz[cell, 0], xyz[cell, 1], xyz[cell, 2]
    for index, value in enumerate((1.0, x, y, z, x * x, x * y, y * y, x * z, y * z, z * z)):
        sums[index] += value


@njit(cache=True, nogil=True)
def solve_plane(sums: Floats) -> tuple[float, float, float, float, float]:
    """A plane, the RMS distance from it, and the RMS spread in plan along the narrowest way."""
    n = sums[0]
    x, y, z = sums[1] / n, sums[2] / n, sums[3] / n
    xx, xy, yy = sums[4] / n - x * x + 1e-4, sums[5] / n - x * y, sums[6] / n - y * y + 1e-4
    xz, yz, zz = sums[7] / n - x * z, sums[8] / n - y * z, sums[9] / n - z * z
    east, north = (xz * yy - yz * xy) / (xx * yy - xy * xy), (yz * xx - xz * xy) / (xx * yy - xy * xy)
    off = math.sqrt(max(zz - east * xz - north * yz, 0) / (1 + east**2 + north**2) * n / max(n - 3, 1))
    narrowest = (xx + yy) / 2 - math.hypot((xx - yy) / 2, xy)
    return east, north, z - east * x - north * y, off, math.sqrt(max(narrowest, 0))


@njit(cache=True, nogil=True)
def _distance(xyz: Floats, cell: int, east: float, north: float, level: float) -> float:
    rise = xyz[cell, 2] - east * xyz[cell, 0] - north * xyz[cell, 1] - level
    return float(abs(rise) / math.sqrt(1 + east * east + north * north))


@njit(cache=True, nogil=True)
def _fit_local(xyz: Floats, measured: Mask, cells: Cells, window: Cells, local: Floats) -> None:
    """Fill in the plane around each cell, and how far the points lie from it."""
    for cell in cells:
        sums = np.zeros(10)
        for step in window:
            if measured[cell + step]:
                _add(sums, xyz, cell + step)
        if sums[0] >= FEWEST_POINTS - 1:
            local[cell, 0], local[cell, 1], local[cell, 2], local[cell, 3], _ = solve_plane(sums)


@njit(cache=True, nogil=True)
def _grow(
    xyz: Floats,
    measured: Mask,
    panels: Mask,
    local: Floats,
    seeds: Cells,
    width: int,
    tolerance: float,
    least: float,
    faces: Numbers,
) -> Floats:
    """Number the cells of `faces` that are 0, and return the planes."""
    planes, queue, tried, count = np.zeros((len(seeds) + 1, 3)), np.zeros(len(xyz), np.intp), np.zeros(len(xyz)), 0
    for seed in seeds:
        if faces[seed] or tried[seed]:
            continue
        east, north, level = local[seed, 0], local[seed, 1], local[seed, 2]
        queue[0], faces[seed], sums, done, size = seed, count + 1, np.zeros(10), 0, 1
        while done < size:
            cell, done = queue[done], done + 1
            if measured[cell]:
                _add(sums, xyz, cell)
                if sums[0] >= 16 and sums[0] % 8 == 0:
                    east, north, level, _, _ = solve_plane(sums)
            for other in (cell - 1, cell + 1, cell - width, cell + width):
                is_free = not faces[other] and panels[other] == panels[seed]
                if is_free and _distance(xyz, other, east, north, level) < tolerance:
                    a, b, rough = local[other, 0], local[other, 1], local[other, 3] > SMOOTH
                    lengths = math.sqrt((1 + a * a + b * b) * (1 + east * east + north * north))
                    if rough or 1 + a * east + b * north > _ALIKE * lengths:  # else it only cuts through another face
                        queue[size], faces[other], size = other, count + 1, size + 1
        if size >= least and sums[0] >= FEWEST_POINTS:
            east, north, level, _, across = solve_plane(sums)
            if across >= _LEAST_SPREAD and math.hypot(east, north) < _STEEPEST:
                count += 1
                planes[count, 0], planes[count, 1], planes[count, 2] = east, north, level
                continue
        for index in range(size):
            faces[queue[index]], tried[queue[index]] = 0, 1
    return planes[: count + 1]


def _settled(xyz: Floats, around: Cells, planes: Floats, tolerance: float, faces: Numbers) -> Numbers:
    """Each point goes to the face beside it that it lies nearest, which puts the borders on the ridges."""
    choices = faces[around]
    east, north, level = planes[choices].transpose(2, 0, 1)
    distances = abs(xyz[:, 2] - east * xyz[:, 0] - north * xyz[:, 1] - level) / np.sqrt(1 + east**2 + north**2)
    distances[choices == 0] = np.inf
    return np.where(distances.min(0) < tolerance, choices[distances.argmin(0), np.arange(len(xyz))], choices[0])
