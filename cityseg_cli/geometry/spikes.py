"""Spikes: small islands of supposed ground that stand over the ground all around, such as a patch of a roof or a crown.

A few such points lift a terrain model over the whole gap that they stand in.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from cityseg_cli.geometry.facets import Facets, Floats
from cityseg_cli.geometry.heights import flat_cells

LARGEST = 300.0  # m² of an island
REACH = 60.0  # metres within which ground is looked for
RISE, SLOPE = 0.25, 0.04  # over that ground: metres, and per metre away
SHARE = 0.8  # of the directions in which there is ground. On a slope or a ridge, fewer lead down.


def spike_points(xyz: Floats, ground: NDArray[np.intp], size: float, shape: tuple[int, int]) -> NDArray[np.bool_]:
    """Which of the ground points lie on a spike. Never all of them."""
    facets = Facets.of(xyz, ground, size, shape)
    surfaces = facets.surfaces()
    cells = np.bincount(surfaces)
    raised, small = np.zeros(len(surfaces), bool), np.flatnonzero(cells[surfaces] < LARGEST / size**2)
    _mark_raised(raised, small, facets.at, facets.xyz, surfaces, cells, size)
    spikes = (np.bincount(surfaces, raised) > cells / 2)[surfaces]
    return spikes[facets.at.take(flat_cells(xyz.take(ground, axis=0) / np.float32(size), shape))]


@njit(cache=True, nogil=True)
def _mark_raised(
    raised: NDArray[np.bool_],
    among: NDArray[np.intp],
    at: NDArray[np.int32],
    xyz: Floats,
    surfaces: NDArray[np.intp],
    cells: NDArray[np.intp],
    size: float,
) -> None:
    """Looks in eight directions for a surface at least as large, so that islands do not bear each other out."""
    for own in among:
        found = lower = 0
        for dx, dy in ((1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1)):
            for step in range(1, int(REACH / size)):
                x, y = int(xyz[own, 0] / size) + dx * step, int(xyz[own, 1] / size) + dy * step
                if not (0 <= x < at.shape[0] and 0 <= y < at.shape[1]):
                    break
                other = at[x, y]
                if other >= 0 and surfaces[other] != surfaces[own] and cells[surfaces[other]] >= cells[surfaces[own]]:
                    found += 1
                    lower += xyz[own, 2] - xyz[other, 2] > RISE + SLOPE * step * size
                    break
        raised[own] = found >= 3 and lower >= SHARE * found
