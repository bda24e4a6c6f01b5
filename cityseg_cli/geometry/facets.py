"""A surface as one small plane for each cell, through its lowest point. Unlike a raster, it keeps steps sharp."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from cityseg_cli.geometry.connectivity import connected
from cityseg_cli.geometry.heights import cell_size, flat_cells, raster_shape

Floats = NDArray[np.float32]
REACH = 5  # cells within which neighbours are looked for
NOISE, BEND = 0.1, 0.08  # how far a neighbour on the same surface may lie off a plane: metres, and per metre away
DROP = 0.3  # metres down to a neighbour, past what a slope explains, that are a wall
RISE = 0.3  # how much a step up counts in an outline: roofs too have things on them

_STEPS = np.array(
    sorted(np.mgrid[-REACH : REACH + 1, -REACH : REACH + 1].reshape(2, -1).T.tolist(), key=np.linalg.norm)
)[1:]
_SECTORS = np.rint(np.arctan2(*_STEPS.T) * 4 / np.pi).astype(np.intp) % 8


def facet_grid(xyz: Floats) -> tuple[float, tuple[int, int]]:
    """The side of a cell for these points, which is 1 m unless they are sparse, and the shape of a raster over them."""
    size = max(1, cell_size(xyz) / 2)
    return size, raster_shape(xyz / np.float32(size))


@dataclass(frozen=True)
class Facets:
    rows: NDArray[np.intp]  # (M,) the points that they pass through
    xyz: Floats  # (M, 3)
    at: NDArray[np.int32]  # (X, Y) each cell's facet, or -1
    neighbours: NDArray[np.int32]  # (M, 8) the nearest facet in each direction, or -1
    slopes: Floats  # (M, 2) along X and Y
    offsets: Floats  # (M,) metres by which the point lies over its neighbours' plane
    roughness: Floats  # (M,) metres by which those lie off it

    @staticmethod
    def of(xyz: Floats, among: NDArray[np.intp], size: float, shape: tuple[int, int]) -> "Facets":
        """Through the lowest of these points in each cell. There must be one."""
        rows = np.full(shape[0] * shape[1], -1)
        _fill_lowest(rows, flat_cells(xyz.take(among, axis=0) / np.float32(size), shape), among, xyz)
        at = np.where(rows >= 0, np.cumsum(rows >= 0, dtype=np.int32) - 1, -1).reshape(shape)
        rows = rows[rows >= 0]
        _fill_neighbours(neighbours := np.full((len(rows), 8), -1, np.int32), at, _STEPS, _SECTORS)
        fit = _fit(lowest := xyz.take(rows, axis=0), neighbours)
        return Facets(rows, lowest, at, neighbours, fit[:, :2], fit[:, 2], fit[:, 3])

    def _misfits(self) -> Floats:
        """(M, 8) how far two facets are from continuing each other, in tolerances. Walls continue nothing."""
        _fill_misfits(misfits := np.full(self.neighbours.shape, 5, np.float32), self.xyz, self.slopes, self.neighbours)
        return misfits

    def surfaces(self) -> NDArray[np.intp]:
        """Each facet's smooth surface, numbered from 0."""
        return connected(np.where(self._misfits() < 1, self.neighbours, -1))

    def walled(self, surfaces: NDArray[np.intp]) -> Floats:
        """For each surface, the share of its outline at which it drops steeply. The edge of the survey is no drop."""
        count = surfaces.max() + 1
        drops, outline = np.zeros(count, np.float32), np.ones(count, np.float32)
        _add_outlines(self.xyz, self.neighbours, surfaces, drops, outline)
        return np.divide(drops, outline, out=drops)


@njit(cache=True, nogil=True)
def _fill_lowest(rows: NDArray[np.intp], cells: NDArray[np.intp], among: NDArray[np.intp], xyz: Floats) -> None:
    for cell, row in zip(cells, among):  # noqa: B905 (Numba has no strict)
        other = rows[cell]
        if other < 0 or (xyz[row, 2], xyz[row, 0], xyz[row, 1]) < (xyz[other, 2], xyz[other, 0], xyz[other, 1]):
            rows[cell] = row


@njit(cache=True, nogil=True)
def _fill_neighbours(table: NDArray[np.int32], at: NDArray[np.int32], steps: Any, sectors: Any) -> None:
    for x in range(at.shape[0]):
        for y in range(at.shape[1]):
            own, missing = at[x, y], 8
            for step in range(len(steps) if own >= 0 else 0):
                i, j = x + steps[step, 0], y + steps[step, 1]
                if 0 <= i < at.shape[0] and 0 <= j < at.shape[1] and at[i, j] >= 0 > table[own, sectors[step]]:
                    table[own, sectors[step]], missing = at[i, j], missing - 1
                    if not missing:
                        break


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _fit(xyz: Floats, neighbours: NDArray[np.int32]) -> Floats:
    """Reweighted least squares, starting level through the point, so that at a step it takes the point's side."""
    out, near = np.empty((len(xyz), 4), np.float32), np.empty((5, 8), np.float32)
    for own in range(len(xyz)):
        for k in range(8):
            other = own if neighbours[own, k] < 0 else neighbours[own, k]
            for axis in range(3):
                near[axis, k] = xyz[other, axis] - xyz[own, axis]
            distance = np.sqrt(near[0, k] ** 2 + near[1, k] ** 2)
            near[3, k], near[4, k] = (other != own) / (1 + distance**2), 1 / (NOISE + BEND * distance)
        east = north = level = rough = 0.0
        for sharpness in (0.35, 0.45, 0.6):
            n, x, y, z, xx, xy, yy, xz, yz, zz = 1e-12, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
            for k in range(8):
                dx, dy, dz = near[0, k], near[1, k], near[2, k]
                w = near[3, k] / (1 + (sharpness * near[4, k] * (dz - level - east * dx - north * dy)) ** 2) ** 2
                n, x, y, z, zz = n + w, x + w * dx, y + w * dy, z + w * dz, zz + w * dz * dz
                xx, xy, yy, xz, yz = (
                    xx + w * dx * dx,
                    xy + w * dx * dy,
                    yy + w * dy * dy,
                    xz + w * dx * dz,
                    yz + w * dy * dz,
                )
            x, y, z = x / n, y / n, z / n
            xx, xy, yy = xx / n - x * x + 0.01, xy / n - x * y, yy / n - y * y + 0.01  # neighbours in a row stay level
            xz, yz = xz / n - x * z, yz / n - y * z
            east, north = (xz * yy - yz * xy) / (xx * yy - xy * xy), (yz * xx - xz * xy) / (xx * yy - xy * xy)
            level, rough = z - east * x - north * y, zz / n - z * z - east * xz - north * yz
        # Assigning a whole row would take Numba two seconds longer to compile.
        out[own, 0], out[own, 1], out[own, 2], out[own, 3] = east, north, -level, np.sqrt(max(rough, 0))
    return out


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _fill_misfits(out: Floats, xyz: Floats, slopes: Floats, neighbours: NDArray[np.int32]) -> None:
    for own in range(len(xyz)):
        for k in range(8):
            other = neighbours[own, k]
            if other >= 0:
                dx, dy, dz = xyz[other, 0] - xyz[own, 0], xyz[other, 1] - xyz[own, 1], xyz[other, 2] - xyz[own, 2]
                distance = np.sqrt(dx * dx + dy * dy)
                there, back = (
                    dz - slopes[own, 0] * dx - slopes[own, 1] * dy,
                    dz - slopes[other, 0] * dx - slopes[other, 1] * dy,
                )
                if abs(dz) < distance + NOISE:
                    out[own, k] = min(max(abs(there), abs(back)) / (NOISE + BEND * distance), 5)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _add_outlines(
    xyz: Floats, neighbours: NDArray[np.int32], surfaces: NDArray[np.intp], drops: Floats, outline: Floats
) -> None:
    for own in range(len(xyz)):
        for other in neighbours[own]:
            if other < 0:
                outline[surfaces[own]] += 1
            elif surfaces[other] != surfaces[own]:
                distance = np.hypot(xyz[other, 0] - xyz[own, 0], xyz[other, 1] - xyz[own, 1])
                fall = xyz[own, 2] - xyz[other, 2]
                drops[surfaces[own]] += fall > DROP + 0.3 * distance
                outline[surfaces[own]] += 1 if fall > -DROP else RISE
