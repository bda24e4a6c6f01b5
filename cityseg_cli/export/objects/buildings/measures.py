"""A building's heights, its volume and the faces of its roof, from its outline and its block's relief."""

from dataclasses import dataclass

import numpy as np
import shapely

from cityseg_cli.export.objects.buildings.faces import Faces
from cityseg_cli.export.objects.buildings.outlines import regular_regions
from cityseg_cli.export.objects.buildings.relief import Cells, Numbers, Relief, grouped, spread
from cityseg_cli.export.objects.slopes import Slope
from cityseg_cli.geometry.masks import Mask

_LEAST_FACE = 2.0  # m²
_LEAST_RIDGE = 4.0  # m² of a face that may be the highest
_OBSTACLE = 0.25  # metres over a face
_SPIRE = 3.0  # metres over the ridge, past which the top is no chimney
_SPIRE_AREA = 2.0  # m² of it


@dataclass(frozen=True)
class RoofFace:
    outline: shapely.Polygon  # in the relief's metres
    slope: Slope
    level: float  # metres, at its middle
    bare: float  # its share without panels, chimneys or equipment

    @property
    def surface(self) -> float:
        return float(self.outline.area * self.slope.surface)

    @property
    def free(self) -> float:
        return self.surface * self.bare


@dataclass(frozen=True)
class Building:
    outline: shapely.Polygon  # in the relief's metres
    ground: float  # levels, in metres. This one is NaN if no ground is near.
    eave: float
    ridge: float
    top: float
    volume: float  # m³
    roofed: float  # the share of the outline in which a roof was seen
    confidence: float
    faces: list[RoofFace]  # largest first


def measure(
    relief: Relief, faces: Faces, roofs: Numbers, panels: Mask, outline: shapely.Polygon, cells: Cells
) -> Building:
    """`cells` are those of the block that lie in the outline. One at least shows the building itself."""
    points, numbers, fitted = relief.points.ravel()[cells], faces.numbers.flat[cells], faces.fitted.flat[cells]
    centres, cell_area = relief.centres.reshape(-1, 2)[cells], relief.cell**2
    sizes = np.bincount(numbers, fitted) * cell_area
    kept = (sizes >= min(_LEAST_FACE, sizes.max()))[numbers]

    rows, columns = np.divmod(cells, relief.mask.shape[1])
    corner, own = np.array([columns.min(), rows.min()]), (rows - rows.min(), columns - columns.min())
    raster = np.zeros((np.ptp(rows) + 1, np.ptp(columns) + 1), np.int32)
    raster[own] = numbers * kept
    raster = spread(raster, np.ones(raster.shape, bool))
    numbers, kept = raster[own], kept & (fitted | ~fitted.any())
    levels = faces.levels(numbers, centres)
    over = points["z"] - faces.levels(numbers, relief.xy.reshape(-1, 2)[cells])
    taken = panels.flat[cells] | (over > _OBSTACLE)

    ground = float(np.median(points["z"] - points["height"]))
    roof = roofs.flat[cells]
    main = roof == np.bincount(roof[kept], np.fmax(levels - ground, 1)[kept]).argmax()  # the bulkiest
    large = kept & (sizes >= min(_LEAST_RIDGE, sizes.max()))[numbers]
    ridge = max(float(np.quantile(points["z"][large][each], 0.98)) for each in grouped(numbers[large]).values())
    eave = min(float(np.quantile(levels[main & kept], 0.01)), ridge)
    is_spire = np.count_nonzero(points["z"] > ridge + _SPIRE) * cell_area >= _SPIRE_AREA
    top = float(points["z"].max()) if is_spire else ridge
    volume = float(np.maximum(np.where(over > _OBSTACLE, points["z"], levels.clip(max=ridge)) - ground, 0).mean())

    shift, pieces = corner * relief.cell, [(int(numbers[0]), outline)]
    if np.ptp(numbers):
        regions = regular_regions(raster, relief.cell, _LEAST_FACE, shapely.transform(outline, lambda xy: xy - shift))
        pieces = [(number, shapely.transform(shape, lambda xy: xy + shift)) for number, shape in regions]
    found = []
    for number, shape in sorted(pieces, key=lambda piece: (-round(piece[1].area, 3), piece[1].bounds)):
        inside = shapely.contains_xy(shape, *centres.T)
        level = float(faces.levels(np.array(number), np.array(shape.centroid.coords[0])))
        slope = Slope.of(np.array([*-faces.planes[number, :2], 1]))
        found.append(RoofFace(shape, slope, level, 1 - taken[inside].mean() if inside.any() else 0))
    roofed = min(len(cells) * cell_area / outline.area, 1)
    confidence = float(points["confidence"][points["own"]].mean())
    return Building(outline, ground, eave, ridge, top, volume * outline.area, roofed, confidence, found)
