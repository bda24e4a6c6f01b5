"""The plane that maps are drawn on: the files' own X and Y, scaled to metres, so that nothing has to be warped back."""

import io
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image, TiffImagePlugin, TiffTags
from pyproj import CRS, Transformer
from pyproj.exceptions import CRSError
from rasterio.io import MemoryFile

from cityseg_cli.clouds.cloud import Cloud
from cityseg_cli.clouds.formats.las import header as las_header
from cityseg_cli.clouds.formats.las.cloud import LasCloud
from cityseg_cli.clouds.units.axes import upright
from cityseg_cli.clouds.units.crs import from_crs
from cityseg_cli.clouds.units.declarations import DEGREES, METRES, Kind, Unit
from cityseg_cli.clouds.units.projections import FROM_DEGREES, Floats, ground_scale, middle, to_radians
from cityseg_cli.errors import CitysegError

_SCALE_STEP = 0.02  # scales are rounded to this share, so that the rasters of neighbouring tiles have one grid
_GEOCENTRIC, _GEOGRAPHIC = "EPSG:4978", "EPSG:4979"


@dataclass(frozen=True)
class Plane:
    crs: CRS | None
    kind: Kind
    horizontal: Unit
    vertical: Unit
    scale: Floats  # the plane's metres in a unit of X and of Y
    steps: str | None = None  # PROJ steps to longitude and latitude, if the plane is not true to scale
    notes: tuple[str, ...] = ()

    @staticmethod
    def shared_by(clouds: Sequence[Cloud]) -> "Plane":
        first, *others = clouds
        for other in others:
            if _system(other) != _system(first):
                raise CitysegError(
                    f"{other.path}: its CRS or units ({_described(other)}) are not those of {first.path} "
                    f"({_described(first)}). Export them apart, or if they are the same, name the CRS with --crs."
                )
        frame = first.frame
        crs: CRS | None
        notes: tuple[str, ...]
        if frame.declared.kind is Kind.GEOCENTRIC:
            notes = ("A geocentric CRS has no map, so the result is in WGS 84 longitude and latitude.",)
            crs, across, up, steps = CRS(_GEOGRAPHIC), DEGREES, METRES, FROM_DEGREES
        else:
            crs, notes = _output_crs(first)
            across, up, steps = frame.horizontal, frame.vertical, to_radians(frame.declared)
        plane = Plane(crs, frame.declared.kind, across, up, np.full(2, across.size), notes=notes)
        if (stretched := next((cloud for cloud in clouds if cloud.frame.steps), None)) is None:
            return plane
        plane, sample = replace(plane, steps=steps), upright(stretched.sample_xyz(), stretched.frame.up)
        centre = middle(sample)
        lengths = np.hypot(*plane._ground_scale(plane._mapped((sample if centre is None else centre[None])[:1])[0, :2]))
        return replace(plane, scale=np.exp(np.rint(np.log(lengths) / _SCALE_STEP) * _SCALE_STEP))

    def stretch(self, xy: Floats) -> Floats:
        """(2, 2): from a step on the plane at this point to true metres, turned so that the plane's Y stays Y."""
        if not self.steps:
            return np.eye(2)
        along_x, along_y = (self._ground_scale(xy / self.scale) / self.scale).T
        height = np.hypot(*along_y)
        return np.array([[abs(np.linalg.det([along_x, along_y])), 0], [along_x @ along_y, height**2]]) / height

    def to_metres(self, xyz: Floats) -> Floats:
        return self._mapped(xyz) * (*self.scale, self.vertical.size)

    def unmapped(self, xy: Floats) -> Floats:
        """The upright file's X, Y and Z of places in a product, at height 0."""
        xyz = np.column_stack([xy, np.zeros(len(xy))])
        if self.kind is not Kind.GEOCENTRIC:
            return xyz
        return np.column_stack(Transformer.from_crs(_GEOGRAPHIC, _GEOCENTRIC, always_xy=True).transform(*xyz.T))

    def _mapped(self, xyz: Floats) -> Floats:
        if self.kind is not Kind.GEOCENTRIC:
            return xyz
        return np.column_stack(Transformer.from_crs(_GEOCENTRIC, _GEOGRAPHIC, always_xy=True).transform(*xyz.T))

    def _ground_scale(self, xy: Floats) -> Floats:
        assert self.steps
        size = self.horizontal.size
        return ground_scale(self.steps, xy * size, 1 if self.kind is Kind.PLANAR else 1e-5) * size


def _system(cloud: Cloud) -> tuple[str | None, Kind, Unit, Unit]:
    return cloud.frame.declared.key, cloud.frame.declared.kind, cloud.frame.horizontal, cloud.frame.vertical


def _described(cloud: Cloud) -> str:
    return f"{cloud.frame.declared.name or 'no CRS'}, {cloud.frame.description}"


def _output_crs(cloud: Cloud) -> tuple[CRS | None, tuple[str, ...]]:
    """The file's CRS, by its EPSG code if it has one, and without what --units or --z-units contradict."""
    frame, remedy = cloud.frame, "so the result has none. Name it with --crs."
    try:
        crs = CRS(frame.declared.wkt) if frame.declared.wkt else _from_geokeys(cloud)
    except CRSError:
        crs = None
    if crs is None:
        return None, (f"The cloud {'has an unreadable' if frame.declared.key else 'declares no'} CRS, {remedy}",)
    if "z" not in frame.up:
        return None, ("The cloud lies on its side, so the result has no CRS.",)
    stated = from_crs(crs, "")
    if stated.horizontal != frame.horizontal:
        return None, (f"The cloud's CRS is not in {frame.horizontal.name}, {remedy}",)
    if stated.vertical not in (None, frame.vertical) or (crs.is_compound and crs.sub_crs_list[-1].name == "unknown"):
        crs = crs.to_2d()
    return CRS(code) if (code := crs.to_epsg()) else crs, ()


def _from_geokeys(cloud: Cloud) -> CRS | None:
    """A system that is spelled out key by key. GDAL reads those from a TIFF, so they are put into one."""
    if not (isinstance(cloud, LasCloud) and cloud.frame.declared.key):
        return None
    tags = TiffImagePlugin.ImageFileDirectory_v2()
    layouts = (las_header.GEOKEYS, TiffTags.SHORT, "<u2"), (las_header.GEOKEY_DOUBLES, TiffTags.DOUBLE, "<f8")
    for (_, tag), kind, dtype in layouts:  # the records have the numbers of the tags
        data = cloud.header.payload((las_header.GEOKEYS[0], tag))
        if values := np.frombuffer(data, dtype, len(data) // np.dtype(dtype).itemsize).tolist():
            tags.tagtype[tag], tags[tag] = kind, tuple(values)
    tag = las_header.GEOKEY_TEXT[1]
    tags.tagtype[tag], tags[tag] = TiffTags.ASCII, cloud.header.payload(las_header.GEOKEY_TEXT).replace(b"\0", b"|")
    Image.new("L", (1, 1)).save(tiff := io.BytesIO(), "TIFF", tiffinfo=tags)
    with warnings.catch_warnings(action="ignore"), MemoryFile(tiff.getvalue()) as file, file.open() as raster:
        crs = CRS(raster.crs.to_wkt()) if raster.crs else None
    return None if crs is None or crs.is_engineering else crs
