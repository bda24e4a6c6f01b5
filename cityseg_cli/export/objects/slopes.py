"""The tilt and orientation of a roof or an array of panels."""

import math
from dataclasses import dataclass, replace

import numpy as np

from cityseg_cli.export.plane import Floats
from cityseg_cli.geometry.planes import fit_planes, group_covariances

_PATCH_POINTS, _LEAST_PATCH, _FEWEST_IN_PLANE = 12, 0.6, 5  # planes are fitted to square patches; metres
_ROUGH = 0.12  # metres from its plane, RMS, past which a patch spans a step or a ridge
_ALIKE = math.cos(math.radians(10))
_WALL = math.cos(math.radians(70))
_FLAT = 2.0  # degrees, under which a surface faces no way
_CANDIDATES = 64


@dataclass(frozen=True)
class Slope:
    tilt: float  # degrees from the horizontal
    azimuth: float  # degrees clockwise from Y, of the way down; NaN if flat
    surface: float  # the sloping area in a square metre of plan, over all faces

    @staticmethod
    def of(normal: Floats) -> "Slope":
        """Of one plane. Its normal points up, and has any length."""
        east, north, up = (normal / np.linalg.norm(normal)).tolist()
        tilt = math.degrees(math.acos(min(up, 1)))
        return Slope(tilt, math.degrees(math.atan2(east, north)) % 360 if tilt >= _FLAT else math.nan, 1 / up)

    @property
    def fields(self) -> dict[str, float]:
        return {"tilt_deg": round(self.tilt, 1), "azimuth_deg": round(self.azimuth, 1) % 360}


UNKNOWN = Slope(math.nan, math.nan, math.nan)


def main_slope(xyz: Floats, area: float) -> Slope:
    """That of the face which takes up most of the plan. The points are in metres, and spread over `area`."""
    if len(xyz) < _FEWEST_IN_PLANE:
        return UNKNOWN
    xyz = xyz - xyz.min(0)
    side = max(_LEAST_PATCH, math.sqrt(_PATCH_POINTS * area / len(xyz)))
    patches = np.unique(np.floor(xyz[:, :2] / side) @ (1, 2**24), return_inverse=True)[1]
    for grouping in (patches, np.zeros_like(patches)):  # a small thing may fill no patch, but be one plane
        counts, covariances = np.bincount(grouping), group_covariances(xyz, grouping)
        normals, spreads = fit_planes(covariances)
        planar = (spreads[:, 0] < _ROUGH**2) & (spreads[:, 1] > np.maximum(4 * spreads[:, 0], (side / 10) ** 2))
        if (usable := planar & (counts >= _FEWEST_IN_PLANE) & (normals[:, 2] > _WALL)).any():
            return _commonest(normals[usable], counts[usable], covariances[usable])
    return UNKNOWN


def _commonest(normals: Floats, counts: np.ndarray, covariances: Floats) -> Slope:
    """Patches that face alike are fitted together, each about its own centre, so that rows of racks count as one."""
    candidates = normals[:: math.ceil(len(normals) / _CANDIDATES)]
    normal = candidates[np.argmax((candidates @ normals.T > _ALIKE) @ counts)]
    for _ in range(3):
        likeness = normals @ normal
        alike = likeness >= min(_ALIKE, likeness.max())
        normal, _ = fit_planes(np.average(covariances[alike], 0, counts[alike]))
    surface = np.average(1 / np.where(alike, normal[2], normals[:, 2]), weights=counts)
    return replace(Slope.of(normal), surface=float(surface))
