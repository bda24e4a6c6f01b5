"""Parting a layer into whole things: crowns, vehicles, roofs and patches. They are numbered from 1."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from cityseg_cli.geometry.connectivity import connected
from cityseg_cli.geometry.crowns import Numbers, basins, find_crowns
from cityseg_cli.geometry.masks import Mask, dilated, nearest
from cityseg_cli.inference.conditions.layers import CELL, QUARTER, Layer

_STEP = 1.5  # metres between neighbouring cells that part two roofs
_ON_ROOF = 10.0  # m² under which something raised, such as a lift's housing, belongs to the roof around it
_DIP = 0.3  # metres under the lower of two tops, from which a dip parts two vehicles
_SIDES: tuple[tuple[Any, Any], ...] = ((np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1]))


def patches(mask: Mask) -> Numbers:
    return np.asarray(ndimage.label(mask, np.ones((3, 3)))[0], np.intp)


def areas(layer: Layer, numbers: Numbers, among: Mask | bool = True) -> NDArray[np.floating]:
    """m² for each number."""
    return np.bincount(numbers.ravel(), (layer["quarters"] * among).ravel()) * QUARTER


def _completed(numbers: Numbers, mask: Mask, reach: int) -> Numbers:
    """The mask's other cells join a thing within so many cells, or else make patches of their own."""
    if numbers.any():
        numbers = numbers[nearest(numbers > 0)] * (dilated(numbers > 0, reach) & mask)
    rest = patches(mask & (numbers == 0))
    return np.where(rest > 0, rest + numbers.max(), numbers)


def crowns(layer: Layer, mask: Mask, trees: bool) -> Numbers:
    """Low foliage beside a crown is its skirt if all are `trees`. Otherwise it is undergrowth, which makes patches."""
    numbers = np.where(mask, find_crowns(layer["height"] * mask).of_cells(), 0)
    raised = mask & (trees | (layer["height"] > 2))
    return _completed(np.where(numbers > 0, numbers, _completed(numbers, raised, 4)), mask, 0)


def vehicles(layer: Layer, mask: Mask) -> Numbers:
    """Those that touch are parted along the dips between their roofs."""
    floor = ndimage.minimum_filter(np.where(mask, layer["height"], np.inf), 25).clip(1, 1e3) - 1  # on a deck, say
    relief = np.where(mask, (layer["height"] - floor).clip(0.1) * layer["quarters"] / 4, 0)
    surface = ndimage.gaussian_filter(relief.astype(np.float32), 0.7) * mask
    numbers, peaks = basins(surface)
    pairs, saddles = [], []
    for one, other in _SIDES:
        differ = (numbers[one] != numbers[other]) & mask[one] & mask[other]
        pairs.append(np.sort([numbers[one][differ], numbers[other][differ]], axis=0))
        saddles.append(np.minimum(surface[one][differ], surface[other][differ]))
    (lower, taller), saddle = np.hstack(pairs), np.concatenate(saddles)
    order = np.argsort(saddle, kind="stable")  # so that a basin's highest saddle is written last
    order = order[surface.take(peaks[lower[order]]) - saddle[order] < _DIP]
    joins = np.full((len(peaks), 1), -1, np.int32)
    joins[lower[order], 0] = taller[order]
    return np.asarray(connected(joins)[numbers])


def roofs(layer: Layer, mask: Mask) -> Numbers:
    """A step parts two, so that a garage's roof is not as high as the house beside it."""
    index = np.where(mask, np.cumsum(mask).reshape(mask.shape) - 1, -1)
    links = np.full((*mask.shape, 2), -1, np.int32)
    for side, (one, other) in enumerate(_SIDES):
        links[one][..., side] = np.where(abs(layer["z"][one] - layer["z"][other]) < _STEP, index[other], -1)
    numbers = np.append(connected(links[mask]) + 1, 0)[index]
    return _completed(numbers * (areas(layer, numbers) >= _ON_ROOF)[numbers], mask, round(2 / CELL))
