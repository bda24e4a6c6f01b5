"""What the vector formats write: layers, and features in them."""

from collections.abc import Mapping
from dataclasses import dataclass

import shapely

Value = str | int | float | None  # None and NaN are written as empty
Fields = Mapping[str, type[str] | type[int] | type[float]]  # a Shapefile keeps ten letters of each name


@dataclass(frozen=True)
class Layer:
    name: str
    fields: Fields
    geometry: str = "Polygon"  # as GDAL names the type


@dataclass(frozen=True)
class Feature:
    layer: str
    geometry: shapely.Geometry  # in the files' coordinates
    values: Mapping[str, Value]  # a field that is left out is empty
