"""A cloud as seen from above: the highest point of each cell, and what is shown in the cells between points."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cityseg_cli.geometry.cells import cell_key
from cityseg_cli.geometry.ground import without_pits
from cityseg_cli.geometry.masks import Mask, closed, dilated, nearest

GAP = 2.0  # metres. Narrower gaps between points are part of the surface, and so are wider ones in a sparse cloud.
PIT_WIDTH, PIT_DEPTH = 1.2, 2.0  # metres. A narrower, deeper hole is a pulse that went through a crown.
PATCH = 6.4  # metres along the squares in which density is measured


def highest_per_cell(cells: NDArray[np.int64], heights: NDArray[Any]) -> NDArray[np.int64]:
    """The row of the highest point in each cell that has one. `cells` is (N, 2)."""
    from cityseg_cli.geometry.grids import pick_per_key  # Numba is slow to import

    return pick_per_key(cell_key(*cells.T), (heights * -1000).astype(np.int64))[0]


def shown_cells(occupied: Mask, covered: Mask) -> NDArray[np.intp]:
    """In the flat raster, the cell that each one shows: the nearest occupied one where covered, else itself."""
    rows, columns = nearest(occupied)
    own = np.arange(occupied.size).reshape(occupied.shape)
    return np.where(covered, rows.astype(np.intp) * occupied.shape[1] + columns, own)


def top_points(xyz: NDArray[Any], pixel: float, reach: float = 1.0) -> NDArray[np.intp]:
    """(rows, columns), north up: the highest point in each pixel, else the nearest within `reach` metres, else -1."""
    cells = ((xyz[:, :2] - xyz[:, :2].min(0)) / pixel).astype(np.int64)
    highest, top = highest_per_cell(cells, xyz[:, 2]), np.full(cells.max(0) + 1, -1)
    top[tuple(cells[highest].T)] = highest
    return top.take(shown_cells(top >= 0, dilated(top >= 0, int(reach / pixel)))).T[::-1]


def point_spacing(cells: NDArray[np.int64], pixel: float) -> float:
    """The usual distance between these distinct cells, in cells. Edges, voids and strays hardly count."""
    patch = max(4, round(PATCH / pixel))
    _, counts = np.unique(cell_key(*(cells // patch).T), return_counts=True)
    return float(patch * np.sqrt(counts.sum() / np.square(counts).sum()))


def top_surface(cells: NDArray[np.int64], heights: NDArray[Any], pixel: float) -> NDArray[np.int32]:
    """(columns, rows) over the box of the distinct `cells`: which of them is seen there, or -1 outside the cloud.

    Gaps are closed rather than grown over, so that the cloud and the things in it keep their size at any density.
    """
    spacing, cells = point_spacing(cells, pixel), cells - cells.min(0)

    def reach(metres: float, spacings: float) -> int:
        return int(max(metres / pixel, spacings * spacing) + 0.01) // 2

    at = tuple(cells.T)
    surface = np.full(cells.max(0) + 1, -np.inf, np.float32)
    surface[at] = heights
    raised = without_pits(surface, True, reach(PIT_WIDTH, 3))
    seen = np.flatnonzero(raised[at] - surface[at] < PIT_DEPTH)
    owners = np.full(surface.shape, -1, np.int32)
    owners[tuple(cells[seen].T)] = seen
    return owners.take(shown_cells(owners >= 0, closed(np.isfinite(surface), reach(GAP, 4.5))))
