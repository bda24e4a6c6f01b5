"""The flat faces of a block's roofs, joined again where panels or parapets part them."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from cityseg_cli.export.objects.buildings.relief import Numbers, Relief, borders, cells_by_number, spread
from cityseg_cli.export.plane import Floats
from cityseg_cli.geometry.faces import FEWEST_POINTS, SMOOTH, grow_faces, solve_plane
from cityseg_cli.geometry.masks import Mask

_BEND = 0.4  # the change of gradient past which two faces are not tried as one
_MOSTLY = 0.7
_LIFTS = (-0.1, 3.5)  # metres of panels over their roof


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
    xyz = np.stack([relief.points[axis] for axis in "xyz"], -1)
    numbers, planes, noise = grow_faces(xyz, relief.measured, relief.mask, relief.cell, panels)
    if len(planes) == 1:
        level = np.array([[0, 0, 0], [0, 0, np.median(xyz[relief.mask, 2])]])
        return Faces(relief.mask.astype(np.int32), np.zeros_like(relief.mask), level, noise)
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
        if one and one != other and min(sums[one, 0], sums[other, 0]) >= FEWEST_POINTS:
            apart = sum(solve_plane(sums[face])[3] ** 2 * sums[face, 0] for face in (one, other))
            *plane, off, _ = solve_plane(both := sums[one] + sums[other])
            smaller = min(sums[one, 0], sums[other, 0])
            if off**2 * both[0] - apart < smaller * max(SMOOTH**2, 2 * apart / both[0]):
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
