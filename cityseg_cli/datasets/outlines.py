"""Labelled polygons drawn over a cloud, as GeoJSON in the cloud's own metres."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from cityseg_cli.errors import CitysegError
from cityseg_cli.geometry.grids import LOCAL_GRID

Ring = Annotated[list[tuple[FiniteFloat, FiniteFloat]], Field(min_length=4)]


class _Polygon(BaseModel):
    type: Literal["Polygon"]
    coordinates: Annotated[list[Ring], Field(min_length=1)]  # the outer ring, then holes


class _Properties(BaseModel):
    label: str


class _Feature(BaseModel):
    geometry: _Polygon
    properties: _Properties


class Outlines(BaseModel):
    features: list[_Feature] = []

    @staticmethod
    def read(path: Path) -> "Outlines":
        try:
            return Outlines.model_validate_json(path.read_text(encoding="utf-8-sig"))
        except (ValidationError, UnicodeDecodeError) as error:
            raise CitysegError(
                f"{path}: not outlines. Give UTF-8 GeoJSON of two-dimensional polygons, each with a 'label' property."
            ) from error

    def inside(self, xyz: NDArray[Any], origin: tuple[float, float]) -> Iterator[tuple[str, NDArray[np.bool_]]]:
        """Each label, and which points its polygons hold. `xyz` is in metres from `origin`, never negative."""
        x, y = (xyz[:, :2] / LOCAL_GRID).astype(np.intp).T
        for label in dict.fromkeys(feature.properties.label for feature in self.features):
            mask = Image.new("1", (x.max() + 1, y.max() + 1))
            for feature in self.features:
                for number, ring in enumerate(feature.geometry.coordinates * (feature.properties.label == label)):
                    pixels = np.subtract(ring, origin) / LOCAL_GRID
                    ImageDraw.Draw(mask).polygon(pixels.ravel().tolist(), fill=number == 0)
            yield label, np.asarray(mask)[y, x]
