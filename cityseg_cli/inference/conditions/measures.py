"""Measuring a layer: the sizes of whole things, and the colours and slopes of faces. NaN is unknown."""

from collections.abc import Sequence

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy import ndimage

from cityseg_cli.geometry.crowns import Numbers
from cityseg_cli.geometry.faces import UNFITTED, grow_faces, local_planes
from cityseg_cli.geometry.masks import Mask, nearest, opened
from cityseg_cli.inference.conditions.layers import CELL, Layer
from cityseg_cli.inference.conditions.wholes import areas, patches
from cityseg_cli.vocabulary.qualifiers import ColourBox

Values = NDArray[np.floating]
_OTHER_HUE = 0.09  # in chromaticity. Shade moves a colour by about half that.
_DEEPEST_SHADE = 0.4  # of the lit face's brightness
_PITCHED, _STEP, _LEAST_RIDGE = 0.18, 0.7, 3.0  # a rise of 10°; metres between neighbouring cells, and along a ridge
_LEAST_FACE = 3.0  # m² under which a face, such as a dormer's or a bump's, counts as the larger one around it
_OTHER_ROOFING = 20.0  # m² of another hue, from which a part of a face has its own colour


def _ranked(values: Values, numbers: Numbers, among: Mask) -> tuple[Values, NDArray[np.intp], NDArray[np.intp]]:
    """The values in order within each number and a last NaN, then each number's start and count."""
    counts = np.bincount(numbers[among], minlength=numbers.max() + 1)
    ranked = np.append(values[among][np.lexsort((values[among], numbers[among]))], np.nan)
    return ranked, np.where(counts > 0, counts.cumsum() - counts, -1), counts


def heights(layer: Layer, numbers: Numbers, ignored: float) -> Values:
    """Of each thing's top, without its highest so many m², though never more than half of it."""
    ranked, starts, counts = _ranked(-layer["height"], numbers, numbers > 0)
    return np.asarray(-ranked[starts + np.minimum(int(ignored / CELL**2), counts // 2)][numbers].clip(None, 0))


def lengths(numbers: Numbers) -> Values:
    """Along each thing's main axis."""
    own, cells = numbers[numbers > 0], np.argwhere(numbers).astype(float)
    counts, every = np.bincount(own).clip(1), np.arange(numbers.max() + 1)
    x, y = (each - (np.bincount(own, each) / counts)[own] for each in cells.T)
    angle = np.arctan2(2 * np.bincount(own, x * y), np.bincount(own, x * x - y * y))[own] / 2
    along = x * np.cos(angle) + y * np.sin(angle)
    return np.asarray((ndimage.maximum(along, own, every) - ndimage.minimum(along, own, every))[numbers] * CELL)


def tops(layer: Layer) -> NDArray[np.float64]:
    """(X, Y, 3) in metres from the layer's corner."""
    x, y = np.indices(layer.shape) * CELL
    return np.stack([x + layer["x"], y + layer["y"], layer["z"]], -1)


@njit(cache=True, nogil=True)
def cells_like(
    xyz: NDArray[np.float64], own: NDArray[np.int64], tops: NDArray[np.float64], mask: Mask
) -> NDArray[np.intp]:
    """For each point, the flat cell around it whose top is nearest: a ridge or a step may run through its `own`."""
    cells = np.empty(len(xyz), np.intp)
    for row, point in enumerate(xyz):
        x, y = own[row, 0], own[row, 1]
        least, cells[row] = np.inf, x * mask.shape[1] + y
        for i in range(max(x - 1, 0), min(x + 2, mask.shape[0])):
            for j in range(max(y - 1, 0), min(y + 2, mask.shape[1])):
                distance = (tops[i, j, 0] - point[0]) ** 2 + (tops[i, j, 1] - point[1]) ** 2
                distance += (tops[i, j, 2] - point[2]) ** 2
                if mask[i, j] and distance < least:
                    least, cells[row] = distance, i * mask.shape[1] + j
    return cells


def faces(layer: Layer, mask: Mask) -> tuple[Numbers, Values]:
    """Each cell's flat face, and its rise along X and Y. Each block is fitted alone, so the window does not matter."""
    blocks, numbers, rises, count = patches(mask), np.zeros(mask.shape, np.intp), np.full((*mask.shape, 2), np.nan), 0
    for number, box in enumerate(ndimage.find_objects(blocks), start=1):
        box = tuple(slice(span.start - 2, span.stop + 2) for span in box)
        block = blocks[box] == number
        found, planes, _ = grow_faces(tops(layer[box]), layer["own"][box] & block, block, CELL, np.zeros_like(block))
        if found.any():
            sizes = np.bincount(found[found > 0]) * CELL**2
            found = found[nearest(sizes[found] >= min(_LEAST_FACE, sizes.max()))]
            rises[box][block] = planes[found[block], :2]
        numbers[box][block] = found[block] + count + 1
        count += len(planes)
    return numbers, rises


def surface_rises(layer: Layer, mask: Mask) -> Values:
    """Along X and Y, over 2.5 m."""
    planes = local_planes(tops(layer), layer["own"], mask, 2)
    return np.where(planes[..., 3:] < UNFITTED, planes[..., :2], np.nan)


def median_colours(layer: Layer, numbers: Numbers, among: Mask | bool = True) -> Values:
    """(X, Y, 3) of each thing."""
    coloured = (numbers > 0) & layer["colour"].any(2) & among
    channels = (_ranked(layer["colour"][..., n], numbers, coloured) for n in range(3))
    return np.column_stack([ranked[starts + counts // 2] for ranked, starts, counts in channels])[numbers]


def local_colours(layer: Layer, cells: int = 5) -> Values:
    """(X, Y, 3) the mean within a square of so many cells."""
    weights = ndimage.uniform_filter(layer["colour"].any(2).astype(np.float32), cells)[..., None]
    sums = ndimage.uniform_filter(layer["colour"].astype(np.float32), (cells, cells, 1))
    return np.asarray(sums / np.where(weights > 0.5 / cells**2, weights, np.nan))


def _other_hue(one: Values, other: Values) -> Mask:
    return np.asarray(
        np.linalg.norm(one / one.sum(-1)[..., None] - other / other.sum(-1)[..., None], axis=-1) > _OTHER_HUE
    )


def face_colours(layer: Layer, numbers: Numbers, rises: Values) -> Values:
    """(X, Y, 3). Shadows and stains do not count, but neighbours may have tiled one plane in two hues."""
    other = patches(opened(_other_hue(local_colours(layer, 3), median_colours(layer, numbers)) & (numbers > 0), 1))
    large = (other > 0) & (areas(layer, other) >= _OTHER_ROOFING)[other]
    numbers = np.where(large, other + numbers.max(), numbers)
    return _as_lit(median_colours(layer, numbers), numbers, rises, layer["z"])


def _as_lit(colours: Values, numbers: Numbers, rises: Values, z: Values) -> Values:
    """A face that turns from the sun takes the colour of the brightest across a ridge or hip, if shade explains it."""
    cells, lit = np.arange(numbers.size).reshape(numbers.shape), np.full((numbers.max() + 1, 3), np.nan)
    ends = np.hstack([np.stack([grid[:-1], grid[1:]]).reshape(2, -1) for grid in (cells, cells.T)])
    own, other = numbers.ravel()[ends]
    ends = ends[:, (own != other) & (own > 0) & (other > 0) & (abs(np.subtract(*z.ravel()[ends])) < _STEP)]
    ends = np.hstack([ends, ends[::-1]])
    pairs, first, lengths = np.unique(numbers.ravel()[ends], return_index=True, return_counts=True, axis=1)
    (own, other), slopes = colours.reshape(-1, 3)[ends[:, first]], rises.reshape(-1, 2)[ends[:, first]]
    pitched = (np.linalg.norm(slopes, axis=2) > _PITCHED).all(0) & (
        np.linalg.norm(slopes[0] - slopes[1], axis=1) > _PITCHED
    )
    shaded = (own.sum(1) < other.sum(1)) & (own.sum(1) > _DEEPEST_SHADE * other.sum(1)) & ~_other_hue(own, other)
    rows = np.flatnonzero(pitched & shaded & (lengths * CELL >= _LEAST_RIDGE))
    for row in rows[np.argsort(other[rows].sum(1))]:
        lit[pairs[0, row]] = other[row]
    return np.where(np.isnan(lit[numbers]), colours, lit[numbers])


def is_colour(colours: Values, boxes: Sequence[ColourBox]) -> Mask:
    red, green, blue = np.moveaxis(colours, -1, 0) / 255
    value = np.maximum(np.maximum(red, green), blue)
    chroma = value - np.minimum(np.minimum(red, green), blue) + 1e-9
    sixths = np.select(
        [value == red, value == green], [green - blue, blue - red + 2 * chroma], red - green + 4 * chroma
    )
    hue, saturation = sixths / chroma * 60, (chroma / value.clip(1e-3)).clip(0, 1)
    inside = np.zeros(value.shape, bool)
    for box in boxes:
        (first, last), spans = box.hue, ((saturation, box.saturation), (value.clip(0, 1), box.value))
        within = (hue - first) % 360 <= ((last - first) % 360 or 360)
        inside |= np.all([within, *((each >= low) & (each <= high) for each, (low, high) in spans)], axis=0)
    return inside
