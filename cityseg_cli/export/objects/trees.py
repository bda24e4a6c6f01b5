"""One object a tree. A block of the survey holds the trees whose tops lie in it, so a forest may be of any size."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy import ndimage

from cityseg_cli.export.features import Fields
from cityseg_cli.export.label_tops import Tops, elevations, places_and_confidences
from cityseg_cli.export.objects.components import THREADS, outlines
from cityseg_cli.export.objects.kinds import Kind, MapObject, Survey
from cityseg_cli.export.request import Advance
from cityseg_cli.export.squares import RasterWindow
from cityseg_cli.geometry.crowns import PIXEL, Numbers, find_crowns
from cityseg_cli.geometry.ground import Levels
from cityseg_cli.machine import in_threads

BLOCK, _HALO = 512, 80  # cells
_FIELDS: Fields = {"top_x": float, "top_y": float, "crown_diameter_m": float}
_LOWEST_TREE, _HIGHEST_HEDGE, _WIDEST_HEDGE = 2.5, 3.5, 3.0  # metres
_HEDGE_SHAPE = 2.5  # times as long as wide
_LEAST_CROWN = 0.4  # m² for each metre of height; less is a scrap of a wire or a wall with the wrong label
_FEWEST_POINTS = 3
_SPIKE = 5.0  # metres over all but two of the cells within 1 m, of a bird or a wire


@dataclass(frozen=True)
class _Canopy:
    """Rasters over a block and its halo."""

    block: RasterWindow
    tops: Tops
    heights: Levels  # over the ground
    labels: NDArray[np.uint16]
    crowns: Numbers
    basins: Numbers


def tree_kind(survey: Survey) -> Kind:
    legend = survey.legend
    labels = legend.within("tree") | {label for label, name in enumerate(legend.names) if name == "high vegetation"}
    return Kind(labels, partial(_trees, survey, labels), _FIELDS)


def _trees(survey: Survey, labels: set[int], advance: Advance) -> Iterator[MapObject]:
    blocks = survey.squares.blocks(PIXEL, BLOCK)
    for canopy in in_threads(partial(_canopy, survey, labels), blocks, THREADS):
        if canopy:
            yield from _block_trees(survey, canopy)
        advance(1 / len(blocks))


def _canopy(survey: Survey, labels: set[int], block: RasterWindow) -> _Canopy | None:
    view = survey.tops(window := block.grown(_HALO))
    if not (tops := view.highest(labels).reshape(window.shape)).any():
        return None
    ground = ndimage.uniform_filter(survey.ground.over(window), 3)  # its cells of 1 m are steps on a slope
    heights = _without_spikes(np.where(tops > 0, np.nan_to_num(elevations(tops) - ground), 0))
    found = find_crowns(view.filled(heights.ravel()))
    crowns = _without_hedges(found.of_cells(), found.surface)
    return _Canopy(block, tops, heights, view.top_labels(labels), crowns, found.basins)


def _block_trees(survey: Survey, canopy: _Canopy) -> Iterator[MapObject]:
    block, tops, heights, crowns = canopy.block, canopy.tops, canopy.heights, canopy.crowns
    window, plane = block.grown(_HALO), survey.squares.plane
    shapes = outlines(crowns.astype(np.int32), window.west, window.south)
    core = np.zeros(window.shape, bool)
    core[block.inside(window)] = True
    for number, box in enumerate(ndimage.find_objects(crowns), start=1):
        if box is None or (own := (crowns[box] == number) & (heights[box] > 0)).sum() < _FEWEST_POINTS:
            continue
        summit = own & (canopy.basins[box] == number)
        rows, columns = np.nonzero(summit if summit.any() else own)
        highest = tops[box][rows, columns].argmax()
        top = box[0].start + rows[highest], box[1].start + columns[highest]
        if not core[top] or heights[top] < _LOWEST_TREE:
            continue
        cells = _rounded(max(shapes[number], key=shapely.area))
        across, up, _ = places_and_confidences(tops[top])
        place = np.array([window.west + top[1] + across, window.south + top[0] + up]) * PIXEL
        area = cells.area * PIXEL**2 * float(plane.stretch(place).diagonal().prod())
        if area < _LEAST_CROWN * heights[top]:
            continue
        label = int(np.bincount(canopy.labels[box][own]).argmax())
        confidence = float(places_and_confidences(tops[box][own])[2].mean())
        x, y = (place / plane.scale).round(2 + max(round(math.log10(plane.scale[0])), 0)).tolist()  # to about 1 cm
        values = {"top_x": x, "top_y": y, "crown_diameter_m": round(2 * math.sqrt(area / math.pi), 2)}
        outline = shapely.transform(cells, lambda xy: xy * (PIXEL / plane.scale))
        yield MapObject(survey.new_id(label), label, outline, area, float(heights[top]), confidence, values=values)


def _without_spikes(heights: Levels) -> Levels:
    return np.where(heights > ndimage.rank_filter(heights, -3, 5) + _SPIKE, 0, heights)


def _without_hedges(crowns: Numbers, surface: Levels) -> Numbers:
    """A hedge is a long and narrow chain of low crowns."""
    tall = np.bincount(crowns.ravel(), surface.ravel() > _HIGHEST_HEDGE) > 0
    chains, count = ndimage.label(low := (crowns > 0) & ~tall[crowns])
    widths = np.zeros(count + 1)
    np.maximum.at(widths, chains[low], 2 * ndimage.distance_transform_edt(low)[low])
    is_long = np.bincount(chains[low], minlength=count + 1) > _HEDGE_SHAPE * widths**2
    return np.where((is_long & (widths * PIXEL <= _WIDEST_HEDGE))[chains], 0, crowns)


def _rounded(crown: shapely.Polygon) -> shapely.Polygon:
    """Through the middles of the cells' outer edges, which neighbours share. In cells."""
    corners = shapely.get_coordinates(crown.exterior.segmentize(1))
    return shapely.polygons(np.rint(corners[1:] + corners[:-1]) / 2).simplify(0)
