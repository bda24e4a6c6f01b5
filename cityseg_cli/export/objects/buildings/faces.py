"""The flat faces of a block's roofs, by growing planes from the smoothest places."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numba import njit
from numpy.typing import NDArray

from cityseg_cli.export.objects.buildings.relief import Cells, Numbers, Relief, borders, cells_by_number, spread
from cityseg_cli.export.plane import Floats
from cityseg_cli.geometry.masks import Mask

_LEAST_TOLERANCE, _NOISIEST = 0.1, 0.2  # metres off a plane
_SMOOTH = 0.05  # metres, RMS, under which the plane around a cell is known well
_LEAST_AREA, _FEWEST_POINTS = 2.0, 6  # m² of a face
_LEAST_SPREAD = 0.22  # metres, RMS, across a face: narrower ones are parapets and gutters
_STEEPEST = math.tan(math.radians(72))
_BEND = 0.4  # the change of gradient past which two faces are not tried as one
_MOSTLY = 0.7
_LIFTS = (-0.1, 3.5)  # metres of panels over their roof
_ALIKE = math.cos(math.radians(20))


@dataclass(frozen=True)
class Faces:
    numbers: Numbers  # over the whole block: a chimney or a gap counts as the nearest face
    fitted: Mask  # the cells that lie on their face
    planes: Floats  # (faces + 1, 3): the rise along X and along Y, and the level at the origin
    noise: float  # metres, RMS, by which the points of the smoother places lie off a plane

    def levels(self, numbers: NDArray[np.integer], xy: Floats) -> Floats:
        planes = self.planes[numbers]
        return np.asarray((planes[..., :2] * xy).sum(-1) + planes[..., 2])


def find_faces(relief: Relief, panels: Mask) -> Faces:
    """A block without any, such as a heap of mislabelled branches, gets one level face."""
    xyz = np.column_stack([relief.points[axis].ravel() for axis in "xyz"])
    measured, cells, width = relief.measured.ravel(), np.flatnonzero(relief.mask), relief.mask.shape[1]
    steps = np.arange(-2, 3) if relief.cell < 0.45 else np.arange(-1, 2)
    local = np.full((len(xyz), 4), 1e3)
    _fit_local(xyz, measured, cells, np.add.outer(steps * width, steps).ravel(), local)
    roughness = local[cells, 3]
    noise = min(float(np.quantile(roughness, 0.25)), _NOISIEST)
    tolerance = max(_LEAST_TOLERANCE, 4 * noise)
    seeds = cells[np.argsort(roughness, kind="stable")[: np.count_nonzero(roughness < tolerance)]]
    faces = relief.mask.ravel().astype(np.int32) - 1
    planes = _grow(xyz, measured, panels.ravel(), local, seeds, width, tolerance, _LEAST_AREA / relief.cell**2, faces)
    if len(planes) == 1:
        level = np.array([[0, 0, 0], [0, 0, np.median(xyz[cells, 2])]])
        return Faces(relief.mask.astype(np.int32), np.zeros_like(relief.mask), level, noise)
    faces, around = faces.clip(0), np.add.outer([0, -1, 1, -width, width], cells)
    for _ in range(3):
        edges = around[:, np.ptp(faces[around], axis=0) > 0]
        faces[edges[0]] = _settled(xyz[edges[0]], edges, planes, 1.5 * tolerance, faces)
    numbers = faces.reshape(-1, width)
    found = Faces(spread(numbers, relief.mask), numbers > 0, planes, noise)
    return _merged(_under_panels(found, relief, panels), relief)


def _merged(faces: Faces, relief: Relief) -> Faces:
    """Faces that touch become one if one plane fits them about as well: a parapet or panels may have parted them."""
    numbers, planes, count = faces.numbers, faces.planes.copy(), len(faces.planes)
    used = faces.fitted & relief.measured
    x, y, z = (relief.points[axis][used].astype(np.float64) for axis in "xyz")
    terms = (None, x, y, z, x * x, x * y, y * y, x * z, y * z, z * z)
    sums, roots = np.column_stack([np.bincount(numbers[used], each, count) for each in terms]), np.arange(count)
    pairs = np.unique(np.column_stack([numbers.flat[cells] for cells in borders(numbers)]), axis=0)
    bends = np.hypot(*(planes[pairs[:, 0], :2] - planes[pairs[:, 1], :2]).T)
    for pair in pairs[np.argsort(bends, kind="stable")[: np.count_nonzero(bends < _BEND)]]:
        one, other = roots[pair]
        if one and one != other and min(sums[one, 0], sums[other, 0]) >= _FEWEST_POINTS:
            apart = sum(_solve(sums[face])[3] ** 2 * sums[face, 0] for face in (one, other))
            *plane, off, _ = _solve(both := sums[one] + sums[other])
            smaller = min(sums[one, 0], sums[other, 0])
            if off**2 * both[0] - apart < smaller * max(_SMOOTH**2, 2 * apart / both[0]):
                sums[one], planes[one], roots[roots == other] = both, plane, one
    return replace(faces, numbers=roots[numbers].astype(np.int32), planes=planes)


def _under_panels(faces: Faces, relief: Relief, panels: Mask) -> Faces:
    """A face of panels gives way to the roof that runs on beneath it. Where none does, it stands for the roof."""
    numbers, count = faces.numbers, len(faces.planes)
    sizes = np.bincount(numbers[faces.fitted], minlength=count)
    of_panels = np.bincount(numbers[faces.fitted & panels], minlength=count) > _MOSTLY * sizes
    faces = replace(faces, fitted=faces.fitted & (panels == of_panels[numbers]))
    roofs = np.where(of_panels[numbers] | ~faces.fitted, 0, numbers)
    if not (of_panels.any() and roofs.any()):
        return faces
    nearest, hosts = spread(roofs, relief.mask), np.arange(count, dtype=np.int32)
    for face, cells in cells_by_number(numbers * (of_panels[numbers] & faces.fitted)).items():
        around, counts = np.unique(nearest.flat[cells], return_counts=True)
        middle = relief.xy.reshape(-1, 2)[cells].mean(0)
        lifts = faces.levels(np.array(face), middle) - faces.levels(around, middle)
        if (beneath := (lifts > _LIFTS[0]) & (lifts < _LIFTS[1])).any():
            hosts[face] = around[(counts * beneath).argmax()]
    return replace(faces, numbers=hosts[numbers], fitted=faces.fitted & (hosts[numbers] == numbers))


@njit(cache=True, nogil=True)
def _add(sums: Floats, xyz: Floats, cell: int) -> None:
    x, y, z = xyz[cell, 0], xyz[cell, 1], xyz[cell, 2]
    for index, value in enumerate((1.0, x, y, z, x * x, x * y, y * y, x * z, y * z, z * z)):
        sums[index] += value


@njit(cache=True, nogil=True)
def _solve(sums: Floats) -> tuple[float, float, float, float, float]:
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
        if sums[0] >= _FEWEST_POINTS - 1:
            local[cell, 0], local[cell, 1], local[cell, 2], local[cell, 3], _ = _solve(sums)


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
                    east, north, level, _, _ = _solve(sums)
            for other in (cell - 1, cell + 1, cell - width, cell + width):
                is_free = not faces[other] and panels[other] == panels[seed]
                if is_free and _distance(xyz, other, east, north, level) < tolerance:
                    a, b, rough = local[other, 0], local[other, 1], local[other, 3] > _SMOOTH
                    lengths = math.sqrt((1 + a * a + b * b) * (1 + east * east + north * north))
                    if rough or 1 + a * east + b * north > _ALIKE * lengths:  # else it only cuts through another face
                        queue[size], faces[other], size = other, count + 1, size + 1
        if size >= least and sums[0] >= _FEWEST_POINTS:
            east, north, level, _, across = _solve(sums)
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
