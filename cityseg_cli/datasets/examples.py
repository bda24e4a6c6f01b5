"""A user's examples: labelled points and polygons in a cloud's own coordinates."""

import csv
import io
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from pyproj import CRS, Transformer
from pyproj.exceptions import CRSError

from cityseg_cli.clouds.cloud import Cloud
from cityseg_cli.datasets.features import Feature, moved, read_features, route
from cityseg_cli.errors import explained
from cityseg_cli.files import atomic
from cityseg_cli.spreadsheets import BYTE_ORDER_MARK, no_formula

Ring = tuple[tuple[float, float], ...]


@dataclass(frozen=True)
class Example:
    label: str
    x: float  # of a polygon, a point inside it
    y: float
    z: float | None = None  # None is the top surface
    rings: tuple[Ring, ...] | None = None  # of a polygon: its outline, then its holes

    @staticmethod
    def of(label: str, shape: shapely.Point | shapely.Polygon, z: float | None = None) -> "Example":
        if isinstance(shape, shapely.Point):
            return Example(label, shape.x, shape.y, z)
        inner = shape.representative_point()
        rings = tuple(tuple(ring.coords) for ring in (shape.exterior, *shape.interiors))
        return Example(label, inner.x, inner.y, None, rings)

    @property
    def shape(self) -> shapely.Point | shapely.Polygon:
        return shapely.Polygon(self.rings[0], self.rings[1:]) if self.rings else shapely.Point(self.x, self.y)

    def holds(self, xy: NDArray[Any]) -> NDArray[np.bool_]:
        """Which of these (points, 2) its polygon holds."""
        shapely.prepare(shape := self.shape)
        west, south, east, north = shape.bounds
        x, y = xy[:, 0], xy[:, 1]
        inside = (x >= west) & (x <= east) & (y >= south) & (y <= north)
        inside[inside] = shapely.intersects_xy(shape, x[inside], y[inside])
        return np.asarray(inside)


def read_examples(path: Path, cloud: Cloud | None = None) -> list[Example]:
    """From a CSV, GeoJSON, GeoPackage or Shapefile. Without a cloud, coordinates stay as they are."""
    features = read_features(path)
    by_crs = {crs: [each for each in features if each.crs == crs] for crs in {feature.crs for feature in features}}
    routes = {crs: _route(path, group, cloud) if cloud else None for crs, group in by_crs.items()}
    return [_moved(feature, routes[feature.crs]) for feature in features]


def _route(path: Path, features: Sequence[Feature], cloud: Cloud) -> Transformer | None:
    """From the CRS of these features to the cloud's. None if their coordinates are the cloud's already."""
    target, extent = None, shapely.multipoints(cloud.sample_xyz()[::100, :2]).envelope
    with suppress(CRSError):
        target = CRS(cloud.frame.declared.wkt or "")
    return route(path, features[0].crs, [feature.shape for feature in features], extent, target, str(cloud.path))


def _moved(feature: Feature, transformer: Transformer | None) -> Example:
    if transformer is None:
        return Example.of(feature.label, feature.shape, feature.z)
    # Its height may count from another datum, tens of metres off.
    return Example.of(feature.label, moved(feature.place, feature.shape, transformer))


def examples_as_csv(examples: Sequence[Example]) -> str:
    """Polygons are in a column of WKT."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["x", "y", "z", "label", "WKT"])
    for each in examples:
        outline = shapely.to_wkt(each.shape, rounding_precision=-1) if each.rings else ""
        writer.writerow([each.x, each.y, each.z, no_formula(each.label), outline])
    return BYTE_ORDER_MARK + text.getvalue()


def write_examples(path: Path, examples: Sequence[Example]) -> None:
    """As CSV, whole or not at all."""
    with explained(path, "Check the free space and the permissions."), atomic(path) as draft:
        draft.write_text(examples_as_csv(examples), encoding="utf-8", newline="")
