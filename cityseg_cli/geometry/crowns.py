"""Parting a canopy height model into the crowns of single trees.

Each peak's watershed basin starts as a crown. Neighbours then merge, round by round, while a small model says that they
are one tree: agglomeration as in Nunez-Iglesias and others (2013). `benchmarks/fit_crowns.py` fits the model.
"""

from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from cityseg_cli.geometry.ground import Levels, blurred
from cityseg_cli.geometry.masks import closed, dilated

PIXEL = 0.5  # metres
WEIGHTS = Path(__file__).with_suffix(".npz")
Numbers = NDArray[np.intp]
Floats = NDArray[np.float64]
_LOWEST = 1.5  # metres under which foliage is undergrowth
_BLUR, _SURROUNDINGS = 0.7, 3.0  # cells
_SHARPENING = 0.7  # the share of the surroundings' height that is taken off, so that a shoulder has a peak too
_WIDEST = 1200 / PIXEL**2  # cells of a crown
_GROVE = 400 / PIXEL**2  # cells
# Low trees in a wood often share a basin, and would be undercounted. So their crowns merge only at higher log odds.
_LOW_AND_TALL, _LEAST_ODDS = (8.0, 16.0), (1.6, 0.0)  # metres; log odds


def canopy(heights: Levels) -> Levels:
    """From each cell's foliage over the ground, or 0: a smooth surface without pits or lines such as wires."""
    mask = closed(heights > _LOWEST, 1)
    mask &= dilated(ndimage.binary_opening(mask), 1)
    heights = np.where(mask & (heights > _LOWEST), heights, 0)
    return np.where(mask, blurred(np.maximum(heights, ndimage.median_filter(heights, 3)), mask, _BLUR).clip(0.01), 0)


def basins(surface: Levels, sharpening: float = 0) -> tuple[Numbers, Numbers]:
    """Each cell's number, by the peak that the steepest way up leads to, and each number's peak in the flat raster.

    Number 0 is outside the canopy. The others rise with their peaks.
    """
    relief = np.where(surface > 0, surface - sharpening * blurred(surface, surface > 0, _SURROUNDINGS), -1000)
    (rows, columns), own = surface.shape, np.arange(surface.size).reshape(surface.shape)
    padded, steepest, uphill = np.pad(relief, 1, constant_values=-1000), np.zeros_like(surface), own.copy()
    for up, across in product((-1, 0, 1), repeat=2):
        if step := up * columns + across:
            rise = (padded[1 + up :, 1 + across :][:rows, :columns] - relief) / np.float32(np.hypot(up, across))
            better = ((rise >= steepest) if step > 0 else (rise > steepest)) & (surface > 0)  # level ground drains too
            np.copyto(steepest, rise, where=better)
            np.copyto(uphill, own + step, where=better)
    ends = uphill.ravel()
    peaks = np.flatnonzero((uphill == own) & (surface > 0))
    peaks = np.r_[0, peaks[np.argsort(surface.take(peaks), kind="stable")]]
    while not np.array_equal(further := ends[ends], ends):
        ends = further
    numbers = np.zeros(surface.size, np.intp)
    numbers[peaks[1:]] = np.arange(1, len(peaks))
    return numbers[ends].reshape(surface.shape), peaks


class Crowns:
    """A crown has the number of its tallest basin."""

    def __init__(self, heights: Levels) -> None:
        """As for `canopy`."""
        self.surface = surface = canopy(heights)
        self.basins, peaks = basins(surface, _SHARPENING)
        self.numbers = np.arange(len(peaks))
        self.tops, self._peaks = surface.take(peaks), np.column_stack(np.unravel_index(peaks, surface.shape))
        y, x = np.nonzero(self.basins)
        moments = (np.ones(len(x)), y, x, y * y, x * x, surface[y, x], abs(heights - surface)[y, x], heights[y, x] > 0)
        self._moments = [np.bincount(self.basins[y, x], each, len(peaks)) for each in moments]
        self._groves = _groves(surface, peaks, self._moments)
        self.in_wood = self._groves[0] >= np.log(_GROVE)
        sides, levels, numbers, padded = [], [], np.pad(self.basins, 1), np.pad(surface, 1)
        for one, other in ((np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1])):
            differ = numbers[one] != numbers[other]
            sides.append(np.column_stack([numbers[one][differ], numbers[other][differ]]))
            levels.append(np.minimum(padded[one][differ], padded[other][differ]))
        self._sides, self._levels = np.vstack(sides), np.concatenate(levels)  # of each cell's edge between crowns

    def of_cells(self) -> Numbers:
        return self.numbers[self.basins]

    def merge(self, pairs: Numbers, scores: Floats) -> bool:
        """Those with a score over 0 that is the best of both crowns. So the result depends only on what is near."""
        best, ranks = np.full(len(self.numbers), -1), np.argsort(np.argsort(scores, kind="stable"))
        np.maximum.at(best, pairs.ravel(), ranks.repeat(2))
        taller, lower = pairs[(scores > 0) & (best[pairs] == ranks[:, None]).all(1)].T
        into = np.arange(len(self.numbers))
        into[lower] = taller
        self.numbers, sides = into[self.numbers], into[self._sides]
        apart = sides[:, 0] != sides[:, 1]
        self._sides, self._levels = sides[apart], self._levels[apart]
        return bool(len(lower))

    def neighbours(self) -> tuple[Numbers, Floats]:
        """The pairs that touch, with the taller first, and what the model is told of each."""
        count, sides = len(self.numbers), self._sides
        outline, inner = np.bincount(sides.ravel(), minlength=count), sides.min(1) > 0
        bare = np.bincount(sides[~inner].max(1), minlength=count)
        keys, pair, contact = np.unique(
            sides[inner].max(1) * count + sides[inner].min(1), return_inverse=True, return_counts=True
        )
        a, b = np.divmod(keys, count)
        saddle, seam = np.zeros(len(keys), np.float32), np.bincount(pair, self._levels[inner]) / contact
        np.maximum.at(saddle, pair, self._levels[inner])
        moments = np.array([np.bincount(self.numbers, each, count) for each in self._moments], float)
        both, tops = moments[:, a] + moments[:, b], self.tops
        features = [
            np.log(np.hypot(*(self._peaks[a] - self._peaks[b]).T)),
            np.log(np.hypot(*(self._peaks[a].T - both[1:3] / both[0])) + 1),
            np.arcsinh(4 * (tops[b] - saddle)),
            np.arcsinh(2 * (tops[b] - seam)),
            np.arcsinh(2 * (tops[a] - seam)),
            *_shape(both, tops[a]),
            np.log(both[6] / both[0] + 0.05),  # roughness
            both[7] / both[0],  # cover
            *self._groves[:, a],
            np.minimum(both[0] / np.exp(self._groves[0, a]), 1),
        ]
        for each in (a, b):
            features += [np.log(tops[each] + 1), contact / outline[each], bare[each] / outline[each]]
            features += _shape(moments[:, each], tops[each])
        possible = both[0] <= _WIDEST
        return np.column_stack([a, b])[possible], np.column_stack(features)[possible]


def _groves(surface: Levels, peaks: Numbers, moments: list[Any]) -> Floats:
    """The size and shape of the connected canopy around each basin. All large ones are alike, so extent has no say."""
    groves = ndimage.label(surface, np.ones((3, 3)))[0].take(peaks)
    sums = np.array([np.bincount(groves, each)[groves] for each in moments]).clip(1e-6)
    size, irregularity, _ = _shape(sums, surface.take(peaks))
    return np.where(sums[0] < _GROVE, [size, irregularity], [[np.log(_GROVE)], [1]])


def _shape(moments: Floats, top: Levels) -> list[Floats]:
    """Size, how far from a disc, and how pointed."""
    cells, (y, x, yy, xx, level) = moments[0], moments[1:6] / moments[0]
    spread = (yy - y * y + xx - x * x).clip(0) + 1 / 6
    return [np.log(cells), np.log(spread * 2 * np.pi / cells), np.arcsinh(10 * (top - level) / np.sqrt(cells))]


def find_crowns(heights: Levels) -> Crowns:
    crowns = Crowns(heights)
    while True:
        pairs, features = crowns.neighbours()
        least = np.interp(crowns.tops[pairs[:, 0]], _LOW_AND_TALL, _LEAST_ODDS)
        least *= crowns.in_wood[pairs[:, 0]]
        if not crowns.merge(pairs, same_tree(features, _weights()) - least):
            return crowns


def same_tree(features: Floats, weights: dict[str, Floats]) -> Floats:
    """Log odds, from one hidden layer."""
    return np.tanh(features @ weights["hidden"] + weights["hidden_bias"]) @ weights["output"] + weights["output_bias"]


@cache
def _weights() -> dict[str, Floats]:
    with np.load(WEIGHTS) as file:
        return dict(file)
