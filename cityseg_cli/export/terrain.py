"""The level of the ground: a terrain model from ground points, and the base of objects' heights."""

import threading
from collections.abc import Collection
from functools import lru_cache
from itertools import product

import numpy as np

from cityseg_cli.export.squares import RasterWindow, Squares
from cityseg_cli.geometry.ground import (
    CellPoints,
    Levels,
    bare_earth,
    filled_by_triangles,
    filled_from_nearest,
    lowest_levels,
    mean_levels,
)
from cityseg_cli.geometry.masks import Mask, closed

REACH = 80  # metres from which ground is fetched to bridge a gap
_TILE, _CACHED_TILES = 512, 64  # of the levels under objects, in cells of 1 m


def terrain_model(squares: Squares, block: RasterWindow, gap: int) -> Levels:
    """Each cell's mean ground point. Triangles span the cells with other points, and gaps of twice `gap` cells."""
    window = block.grown(max(round(REACH / block.pixel), 2 * gap))
    occupied, wanted, core = np.zeros(window.shape, bool), np.zeros(window.shape, bool), block.inside(window)
    levels = mean_levels(_points(squares, window, None, occupied), window.shape)
    wanted[core] = closed(occupied, gap)[core]
    return filled_by_triangles(levels, wanted)[core]


class GroundLevels:
    """From the ground points if `ground`, else from the shape of the lowest points of `others`."""

    def __init__(self, squares: Squares, ground: bool, others: Collection[int]) -> None:
        self._squares, self._ground, self._others = squares, ground, others
        self._tile, self._lock = lru_cache(_CACHED_TILES)(self._make_tile), threading.Lock()

    def over(self, window: RasterWindow) -> Levels:
        rows, columns = (
            np.floor((np.arange(start, stop) + 0.5) * window.pixel).astype(np.intp)
            for start, stop in ((window.south, window.north), (window.west, window.east))
        )
        levels = np.empty(window.shape, np.float32)
        for y, x in product(np.unique(rows // _TILE).tolist(), np.unique(columns // _TILE).tolist()):
            up, across = rows // _TILE == y, columns // _TILE == x
            with self._lock:  # or two threads would make the same tile
                tile = self._tile(x, y)
            levels[np.ix_(up, across)] = tile[np.ix_(rows[up] % _TILE, columns[across] % _TILE)]
        return levels

    def _make_tile(self, x: int, y: int) -> Levels:
        tile = RasterWindow(1.0, x * _TILE, y * _TILE, (x + 1) * _TILE, (y + 1) * _TILE)
        window = tile.grown(REACH)
        occupied, wanted, core = np.zeros(window.shape, bool), np.zeros(window.shape, bool), tile.inside(window)
        points = _points(self._squares, window, None if self._ground else self._others, occupied)
        levels = mean_levels(points, window.shape) if self._ground else bare_earth(lowest_levels(points, window.shape))
        wanted[core] = occupied[core]
        return filled_from_nearest(filled_by_triangles(levels, wanted))[core]


def _points(
    squares: Squares, window: RasterWindow, labels: Collection[int] | None, occupied: Mask | None = None
) -> CellPoints:
    """Those with these labels, or the ground points. Cells with points of any label are marked in `occupied`."""
    for batch in squares.read(window):
        if occupied is not None:
            occupied.reshape(-1)[batch.cell] = True
        chosen = batch.ground if labels is None else np.isin(batch.label, list(labels))
        yield batch.cell[chosen], batch.z[chosen]
