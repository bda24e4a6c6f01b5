"""A user's own footprints in place of the outlines that cityseg would draw, and where the survey disagrees."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely

from cityseg_cli.datasets.features import Table, moved, read_tables, route, valid_polygons
from cityseg_cli.errors import CitysegError
from cityseg_cli.export.features import Feature, Layer
from cityseg_cli.export.label_tops import elevations
from cityseg_cli.export.objects.buildings.outlines import regular_regions
from cityseg_cli.export.objects.buildings.relief import Numbers, Relief, drawn
from cityseg_cli.export.objects.kinds import Survey
from cityseg_cli.export.objects.patches import Patch
from cityseg_cli.export.squares import RasterWindow
from cityseg_cli.geometry.masks import dilated, opened

CHANGES = Layer("changes", {"change": str, "footprint": str, "building": int, "area_m2": float})
_STANDING = 0.3  # of a footprint, that a roof must cover
_OVERHANG = 1.0  # metres by which a roof may reach past its footprint
_NARROWEST = 2.0  # metres of a missing building
_CLEARED = 1.5  # metres over the ground, under which nothing is left of one
_MOST_CELLS = 200  # along a footprint that is looked at
_LIKE_AN_ID = re.compile(r"^[a-z]?id$|[\W_]id$|^id[\W_]|ident|^toid$|^cleabs$", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Footprint:
    name: str
    outline: shapely.Polygon  # in the files' coordinates


class Footprints:
    def __init__(self, survey: Survey, path: Path) -> None:
        self._survey, self._path = survey, path
        self._scale = survey.squares.plane.scale / survey.pixel
        whole = survey.squares.extent(survey.pixel)
        self._all = _read(survey, path, survey.placed(shapely.box(whole.west, whole.south, whole.east, whole.north)))
        self._cells = shapely.transform([each.outline for each in self._all], lambda xy: xy * self._scale)
        self._index, self._unclaimed = shapely.STRtree(self._cells), np.ones(len(self._all), bool)
        self._counts = Counter[str]()

    def outlines(
        self, patch: Patch, relief: Relief, numbers: Numbers, least_area: float
    ) -> list[tuple[shapely.Polygon, Footprint | None]]:
        """In the relief's metres: the footprints that this block stands on, and the buildings that have none."""
        rows = np.sort(self._index.query(patch.cells, "dwithin", _OVERHANG / self._survey.pixel))
        shapes = relief.local(self._cells[rows])
        found: list[tuple[shapely.Polygon, Footprint | None]] = []
        for row, shape in zip(rows, shapes, strict=True):
            cells = relief.cells_in(shape)
            if self._unclaimed[row] and len(cells) * relief.cell**2 >= _STANDING * shape.area:
                self._unclaimed[row] = False
                if relief.points["own"].flat[cells].any():
                    found.append((shape, self._all[row]))
        known, reach = relief.drawn([*shapes]) > 0, math.ceil(_OVERHANG / relief.cell)
        cores = opened(relief.mask & ~dilated(known, reach), int(_NARROWEST / 2 / relief.cell))
        rest = numbers * (dilated(cores, 2 * reach) & ~known if known.any() else relief.mask)
        for _, shape in regular_regions(rest, relief.cell, least_area) if rest.any() else []:
            parts = valid_polygons(shape - shapely.union_all(shapes))
            if parts and (largest := max(parts, key=shapely.area)).area >= least_area:
                found.append((largest, None))
        return found

    def change(self, word: str, outline: shapely.Polygon, area: float, **names: str | int) -> Feature:
        self._counts[word] += 1
        return Feature(CHANGES.name, outline, {"change": word, "area_m2": round(area, 2), **names})

    def unclaimed(self) -> Iterator[Feature]:
        """Those on which no roof was found, but which the survey covers."""
        for row in np.flatnonzero(self._unclaimed):
            if word := self._verdict(cells := self._cells[row]):
                area = cells.area * np.linalg.det(self._survey.to_metres(np.array(cells.bounds[:2])))
                yield self.change(word, self._all[row].outline, area, footprint=self._all[row].name)
        missing, gone, hidden = (self._counts[word] for word in ("missing", "gone", "hidden"))
        self._survey.notes.append(
            f"{self._path}: {np.count_nonzero(~self._unclaimed):,} footprints have a roof, {gone:,} are gone and "
            f"{hidden:,} are hidden. {missing:,} buildings are missing from it. The layer '{CHANGES.name}' lists them."
        )

    def _verdict(self, cells: shapely.Polygon) -> str | None:
        survey = self._survey
        shape = shapely.transform(cells, lambda xy: xy * survey.pixel)
        pixel = max(survey.pixel, math.dist(shape.bounds[:2], shape.bounds[2:]) / _MOST_CELLS)
        west, south, east, north = np.floor(np.divide(shape.bounds, pixel)).astype(int).tolist()
        window = RasterWindow(pixel, west, south, east + 1, north + 1)
        inside = drawn([shapely.transform(shape, lambda xy: xy / pixel - (west, south))], window.shape, 1) > 0
        view = survey.tops(window)
        if not (seen := inside & view.surveyed).any() or seen.sum() < inside.sum() / 2:
            return None
        heights = elevations(view.filled(view.highest(view.tops))) - survey.ground.over(window)
        return "gone" if np.mean(heights[seen] < _CLEARED) > 0.5 else "hidden"


def _read(survey: Survey, path: Path, extent: shapely.Polygon) -> list[Footprint]:
    """Those that meet the extent, each part of a multipolygon by itself."""
    crs, options = survey.squares.plane.crs, survey.options
    tables = {table.name: table for table in read_tables(path, (extent, crs))}
    if options.footprint_layer not in (None, *tables):
        raise CitysegError(f"{path}: it has no layer '{options.footprint_layer}'. Choose from {', '.join(tables)}.")
    shaped = [name for name, table in tables.items() if (shapely.get_dimensions(table.shapes) == 2).any()]
    if len(shaped := [options.footprint_layer] if options.footprint_layer else shaped) > 1:
        raise CitysegError(f"{path}: it has polygons in {', '.join(shaped)}. Choose one with --footprint-layer.")
    found = []
    for table in map(tables.__getitem__, shaped):
        transformer = route(path, table.crs, table.shapes, extent, crs, "the cloud")
        for name, place, shape in zip(_names(survey, path, table), table.places, table.shapes, strict=True):
            if shape is not None:
                parts = valid_polygons(moved(place, shape, transformer) if transformer else shape)
                found += [Footprint(name, part) for part in parts if part.intersects(extent)]
    if not found:
        raise CitysegError(f"{path}: it has no polygon within the survey. Check its CRS, and the cloud's (--crs).")
    return found


def _names(survey: Survey, path: Path, table: Table) -> list[str]:
    """From the chosen field, or else the first that looks like an id, or else the features' numbers."""
    if asked := survey.options.footprint_id:
        field = next((name for name in table.fields if name.lower() == asked.lower()), None)
        if field is None:
            raise CitysegError(f"{path}: it has no field '{asked}'. Choose from: {', '.join(table.fields) or 'none'}.")
    else:
        likely = sorted(filter(_LIKE_AN_ID.search, table.fields), key=lambda name: name.lower() != "id")
        field = next((name for name in likely if len({*_texts(table.fields[name])}) > len(table.shapes) / 2), None)
        source = f"its field '{field}'" if field else "the numbers of its features"
        survey.notes.append(f"{path}: the footprints are named by {source}. Choose a field with --footprint-id.")
    return _texts(table.numbers if field is None else table.fields[field])


def _texts(values: Sequence[object]) -> list[str]:
    """GDAL gives whole numbers as floats if one of them is empty."""
    plain = (int(each) if isinstance(each, float) and each.is_integer() else each for each in values)
    return ["" if each is None or each != each else str(each) for each in plain]
