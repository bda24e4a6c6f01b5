"""The options and the result of an export. Light to import."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from cityseg_cli.clouds.options import ReadOptions
from cityseg_cli.errors import CitysegError

RESOLUTIONS = (0.05, 100.0)  # metres
ELEVATIONS = ("terrain", "surface", "canopy", "above_ground")
_LEAST_INTERVAL = 0.05
Advance = Callable[[float], None]  # is told each further share of the work that is done


def flag(option: str) -> str:
    return f"--{option.replace('_', '-')}"


@dataclass(frozen=True)
class ExportOptions:
    keep: str | tuple[str, ...] | None = None  # labels, by default all; "none" is label 0
    drop: str | tuple[str, ...] | None = None
    split: bool = False  # clouds: a folder for each label
    terrain: bool = False  # rasters: the ground's level in place of labels
    resolution: float | None = None  # metres; by default about the spacing of the points
    min_area: float | None = None  # m² of the smallest object; by default it depends on the label
    wgs84: bool | None = None  # objects: longitude and latitude in place of the cloud's CRS; by default in GeoJSON
    overwrite: bool = False
    reading: ReadOptions = field(default_factory=ReadOptions)
    classes: bool = False  # by `classification`, even where there are labels
    surface: bool = False  # rasters: the level of the highest points
    canopy: bool = False  # rasters: the vegetation's height over the ground
    above_ground: bool = False  # rasters: everything's height over the ground
    contours: float | None = None  # contour lines in place of objects, at this interval in the cloud's vertical unit
    layer: str | None = None  # objects: only this layer; by default all in a GeoPackage, else "objects"
    ids: bool = False  # clouds: add each point's object
    copc: bool = False  # clouds: COPC, which a name that ends in .copc.laz also asks for
    footprints: str | Path | None = None  # objects: a GIS file of buildings' outlines, to use in place of cityseg's
    footprint_id: str | None = None  # the field that names them; by default one that looks like an id
    footprint_layer: str | None = None  # their layer, if several have polygons

    @property
    def elevation(self) -> str | None:
        """Which of ELEVATIONS is asked for."""
        return next((name for name in ELEVATIONS if getattr(self, name)), None)

    @property
    def of_terrain(self) -> bool:
        return self.terrain or self.contours is not None

    def __post_init__(self) -> None:
        if len(asked := [flag(name) for name in ELEVATIONS if getattr(self, name)]) > 1:
            raise CitysegError(f"{' and '.join(asked)} are different rasters. Export one at a time.")
        if self.contours is not None and not _LEAST_INTERVAL <= self.contours < float("inf"):
            raise CitysegError(f"--contours {self.contours:g}: give an interval of {_LEAST_INTERVAL:g} or more.")
        if self.contours is not None and (self.footprints or self.min_area is not None):
            raise CitysegError("--footprints and --min-area are for objects, not --contours. Export one at a time.")
        if not self.footprints and (self.footprint_id or self.footprint_layer):
            raise CitysegError("--footprint-id and --footprint-layer are for a file of --footprints. Give one.")
        low, high = RESOLUTIONS
        if self.resolution is not None and not low <= self.resolution <= high:
            raise CitysegError(f"--resolution {self.resolution:g}: give metres, from {low:g} to {high:g}.")
        if self.min_area is not None and not 0 <= self.min_area < float("inf"):
            raise CitysegError(f"--min-area {self.min_area:g}: give square metres, 0 or more.")


@dataclass(frozen=True)
class ObjectTotal:
    count: int = 0
    area: float = 0.0  # m²


@dataclass(frozen=True)
class Exported:
    files: dict[Path, str]  # what each holds, for people
    objects: dict[str, ObjectTotal] = field(default_factory=dict)  # by label
    notes: tuple[str, ...] = ()
