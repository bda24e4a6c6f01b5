"""The ground surface on a raster: levels from points, filters that ignore empty cells, and filling the gaps."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from cityseg_cli.geometry.masks import Mask, dilated, nearest

Levels = NDArray[np.float32]  # metres; not finite in an empty cell
CellPoints = Iterable[tuple[NDArray[np.intp], NDArray[Any]]]  # in parts: each point's cell in the flat raster, and Z

# Half-widths of openings in cells of 1 m, and how many metres over each the ground may rise.
_OPENINGS = ((1, 0.4), (2, 0.6), (4, 0.9), (8, 1.3), (16, 1.8), (40, 2.4))


def lowest_levels(points: CellPoints, shape: tuple[int, int]) -> Levels:
    """Infinite where a cell is empty."""
    low = np.full(shape, np.inf, np.float32)
    for cells, z in points:
        np.minimum.at(low.reshape(-1), cells, np.ascontiguousarray(z))
    return low


def mean_levels(points: CellPoints, shape: tuple[int, int]) -> Levels:
    """NaN where a cell is empty."""
    sums, counts = np.zeros(shape), np.zeros(shape, np.int64)
    for cells, z in points:
        np.add.at(sums.reshape(-1), cells, z.astype(np.float64))
        np.add.at(counts.reshape(-1), cells, 1)
    return np.divide(sums, counts, np.full(shape, np.nan), where=counts > 0).astype(np.float32)


def erosion(levels: Levels, known: Mask | bool, reach: int) -> Levels:
    """The lowest of the known cells within `reach` cells. Doubling the window is faster than scipy's filter."""
    low, side = np.pad(np.where(known, levels, np.inf), reach, constant_values=np.inf), 1
    while step := min(side, 2 * reach + 1 - side):
        low = np.minimum(low[step:], low[:-step])
        low, side = np.minimum(low[:, step:], low[:, :-step]), side + step
    return low


def opening(levels: Levels, known: Mask | bool, reach: int) -> Levels:
    """Without what stands up and is at most twice the reach wide. Slopes stay."""
    return -erosion(-erosion(levels, known, reach), known, reach)


def without_pits(levels: Levels, known: Mask | bool, reach: int = 1) -> Levels:
    """With holes of at most twice the reach raised to their rim."""
    return -opening(-levels, known, reach)


def blurred(levels: Levels, known: Mask, sigma: float) -> Levels:
    """A Gaussian mean of the known cells, and 0 in the others."""
    sums, weights = (ndimage.gaussian_filter(np.where(known, each, np.float32(0)), sigma) for each in (levels, 1))
    return np.divide(sums, weights, np.zeros_like(sums), where=known)


def bare_earth(low: Levels) -> Levels:
    """The lowest levels of 1 m cells, with NaN for what is not ground.

    This is a progressive morphological filter (Zhang and others, 2003).
    """
    known = np.isfinite(low)
    known &= low > without_pits(low, known) - 1
    bare = known.copy()
    for reach, rise in _OPENINGS:
        bare &= low <= opening(low, known, reach) + rise
    return np.where(bare, low, np.float32(np.nan))


def filled_from_nearest(levels: Levels) -> Levels:
    return levels[nearest(np.isfinite(levels))]


def _without_slits(levels: Levels) -> Levels:
    """An empty cell between two known ones takes their mean. Most gaps are such, and triangles are slow."""
    levels = levels.copy()
    for lines in (levels, levels.T):
        np.copyto(lines[1:-1], (lines[:-2] + lines[2:]) / 2, where=~np.isfinite(lines[1:-1]))
    return levels


def filled_by_triangles(levels: Levels, wanted: Mask) -> Levels:
    """With the wanted cells interpolated between the rims of the gaps, or outside those, taken from the nearest."""
    from scipy.interpolate import LinearNDInterpolator  # slow to import
    from scipy.spatial import QhullError

    levels = np.where(wanted, _without_slits(levels), levels)
    known = np.isfinite(levels)
    if (gaps := wanted & ~known).any() and known.any():
        numbers, _ = ndimage.label(~known, np.ones((3, 3)))
        rim = known & dilated(np.isin(numbers, numbers[gaps]), 1)
        with suppress(QhullError):  # too few corners, or all in a line
            levels[gaps] = LinearNDInterpolator(np.argwhere(rim), levels[rim])(np.argwhere(gaps))
        levels[gaps] = filled_from_nearest(levels)[gaps]
    return levels
