"""Contour lines of the terrain, block by block."""

import math
from collections.abc import Iterator

import numpy as np
import shapely
from contourpy import contour_generator

from cityseg_cli.export.features import Feature, Layer
from cityseg_cli.export.label_tops import gap_reach
from cityseg_cli.export.request import Advance
from cityseg_cli.export.squares import RasterWindow, Squares
from cityseg_cli.export.terrain import terrain_model
from cityseg_cli.geometry.ground import blurred

LAYER = Layer("contours", {"level": float}, "LineString Z")
BLOCK, _HALO = 1024, 6  # cells; the halo is wider than the blur
_BLUR, _TOLERANCE = 1.0, 0.05  # cells
_SHORTEST_RING = 10  # cells; a shorter one is a tuft or a puddle


def contours(squares: Squares, interval: float, pixel: float, advance: Advance) -> Iterator[Feature]:
    """The interval and the levels are in the cloud's own vertical unit. Lines meet end to end at blocks' edges."""
    blocks, plane = squares.blocks(pixel, BLOCK), squares.plane
    for block in blocks:
        window = block.grown(_HALO)
        levels = terrain_model(squares, window, gap_reach(pixel, squares.spacing))
        known = np.isfinite(levels)
        shared = RasterWindow(pixel, block.west, block.south, block.east + 1, block.north + 1).inside(window)
        levels = np.ma.array(blurred(levels, known, _BLUR) / plane.vertical.size, mask=~known)[shared]
        if levels.count():
            generator = contour_generator(z=levels, line_type="Separate")
            for step in range(math.ceil(levels.min() / interval), math.floor(levels.max() / interval) + 1):
                level = round(step * interval, 6)
                for line in map(shapely.linestrings, generator.lines(level)):
                    if not line.is_closed or line.length >= _SHORTEST_RING:
                        cells = shapely.get_coordinates(line.simplify(_TOLERANCE))
                        xy = np.add(cells, (block.west + 0.5, block.south + 0.5)) * (pixel / plane.scale)
                        yield Feature(LAYER.name, shapely.force_3d(shapely.linestrings(xy), level), {"level": level})
        advance(1 / len(blocks))
