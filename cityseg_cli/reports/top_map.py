"""A survey from above, drawn in one pass and in bounded memory, whatever its extent turns out to be."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from cityseg_cli.errors import CitysegError
from cityseg_cli.geometry.overhead import highest_per_cell, point_spacing, top_surface
from cityseg_cli.geometry.strays import on_main_site
from cityseg_cli.reports.survey import RECORD, Chunk, Records, Survey, joined

FINEST = 0.05  # metres a pixel
LONGEST = 8192  # pixels along a side: browsers refuse much larger canvases


@dataclass(frozen=True)
class TopMap:
    """Images are (rows, columns), north up."""

    records: Records  # the points that are drawn
    seen: NDArray[np.int32]  # which of them each pixel shows, or -1
    pixel: float  # metres
    west: float
    north: float
    left_out: float  # the share of the surveyed ground that lies too far away to be shown

    @property
    def covered(self) -> NDArray[np.bool_]:
        return self.seen >= 0

    def image(self, values: NDArray[Any]) -> NDArray[Any]:
        """From a value for each record. Pixels outside the cloud hold any of them."""
        return np.ascontiguousarray(values).take(self.seen, axis=0)

    @cached_property
    def hillshade(self) -> NDArray[np.float32]:
        return hillshade(self.image(self.records["xyz"][:, 2].astype(np.float32)), self.covered, self.pixel)

    def relief(self) -> NDArray[np.uint8]:
        return np.clip(self.image(brightness(self.records)) * self.hillshade, 0, 255).astype(np.uint8)

    def colours(self) -> NDArray[np.uint8] | None:
        """The cloud's own, with the relief where a part has none."""
        if not np.ptp(self.records["colour"], axis=0).any():
            return None
        colours = self.image(self.records["colour"])
        if (missing := ndimage.grey_opening(self.covered & ~colours.any(axis=2), 5)).any():
            colours[missing] = self.relief()[missing][:, None]
        return colours


def hillshade(heights: NDArray[np.float32], covered: NDArray[np.bool_], pixel: float) -> NDArray[np.float32]:
    """1 on level ground, lit from the north-west, and darker at the foot of things."""
    slopes = (ndimage.correlate1d(heights, [-0.5, 0, 0.5], axis) / pixel for axis in (0, 1))
    south, east = (ndimage.uniform_filter(np.clip(slope, -2, 2), 2) for slope in slopes)
    light = (1 + 0.6 * (south + east)) / np.sqrt(1 + 0.3 * (south**2 + east**2))
    weight = covered.astype(np.float32)
    around, share = (ndimage.uniform_filter(part, round(8 / pixel) | 3) for part in (heights * weight, weight))
    sunk = np.clip((around / np.maximum(share, 1e-3) - heights) / 5, 0, 1)
    shade = np.clip(0.6 + 0.4 * light, 0.45, 1.25) * (1 - 0.3 * sunk)
    return np.where(ndimage.minimum_filter(covered, 4), shade, np.float32(1))


def brightness(records: Records) -> NDArray[np.float32]:
    """Greys from the rank of the intensity, whose scale differs from sensor to sensor."""
    intensity = records["intensity"]
    steps = np.unique(np.quantile(intensity[:: len(records) // 100_000 + 1], np.linspace(0.02, 0.98, 17)))
    greys = np.linspace(140, 225, len(steps)) if len(steps) > 1 else [200]
    return np.interp(intensity, steps, greys).astype(np.float32)


class TopMapBuilder:
    """Keeps the highest point of each cell that has any. The cells double in size whenever there are too many."""

    def __init__(self, pixels: int) -> None:
        self._pixels, self._cell = pixels, FINEST
        self._parts = [np.empty(0, RECORD)]

    def add(self, chunk: Chunk) -> None:
        rows = chunk.answered
        self._parts.append(chunk.records(rows[_highest(chunk.points.xyz.take(rows, axis=0), self._cell)]))
        if sum(map(len, self._parts)) > 1.5 * self._pixels:
            self._merge()

    def _merge(self) -> Records:
        records = joined(self._parts)
        self._parts.clear()
        while len(records := _thinned(records, self._cell)) > self._pixels:
            self._cell *= 2
        self._parts.append(records)
        return records

    def build(self, survey: Survey) -> TopMap:
        if not len(everything := self._merge()):
            raise CitysegError(
                f"{survey.clouds[0].path}: there is nothing to draw, because every point is noise or withheld. "
                "Check its classes with `cityseg info`."
            )
        records = everything[on_main_site(everything["xyz"][:, :2])]
        left_out = 1 - len(records) / len(everything)
        width, height = np.ptp(records["xyz"][:, :2], axis=0)
        spacing = self._cell * point_spacing(_cells(records["xyz"], self._cell), self._cell)
        fitting = max(math.sqrt(width * height / self._pixels), max(width, height) / LONGEST)
        pixel = self._cell * max(1, math.ceil(fitting / self._cell - 0.01), int(0.8 * spacing / self._cell))
        records = _thinned(records, pixel) if pixel > self._cell else records
        cells = _cells(records["xyz"], pixel)
        seen = np.ascontiguousarray(top_surface(cells, records["xyz"][:, 2], pixel).T[::-1])
        return TopMap(
            records, seen, pixel, float(cells[:, 0].min() * pixel), float(cells[:, 1].max() + 1) * pixel, left_out
        )


def _cells(xyz: NDArray[np.float64], side: float) -> NDArray[np.int64]:
    # The small shift keeps points of a regular grid off the cells' borders, where rounding would scatter them.
    return np.floor((xyz[:, :2] + 1e-5) / side).astype(np.int64)


def _highest(xyz: NDArray[np.float64], side: float) -> NDArray[np.int64]:
    return highest_per_cell(_cells(xyz, side), xyz[:, 2])


def _thinned(records: Records, side: float) -> Records:
    return records.take(_highest(records["xyz"], side))
