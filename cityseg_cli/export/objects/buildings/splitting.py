"""Which cells of a block make each building."""

import numpy as np
from scipy import ndimage

from cityseg_cli.export.objects.buildings.blocks import HOUSE_AREAS, ONE_STOREY, Block, Roof
from cityseg_cli.export.objects.buildings.faces import Faces
from cityseg_cli.export.objects.buildings.party_walls import WIDTHS, Row
from cityseg_cli.export.objects.buildings.relief import Numbers, Relief, cells_by_number, spread
from cityseg_cli.export.objects.buildings.terraces import DEPTHS, find_rows
from cityseg_cli.export.plane import Floats
from cityseg_cli.geometry.masks import Mask, opened
from cityseg_cli.geometry.planes import covariance

_HEIGHTS = (3.5, 22.0)  # metres of a row of houses
_SIDEWAYS = 5  # how much farther a metre beside a house counts than one behind it
_MOSTLY = 0.65
_PARALLEL = 0.9  # the cosine between two houses of one row


def split_block(relief: Relief, faces: Faces, roofs: Numbers, panels: Mask) -> Numbers:
    block, centres = Block(relief, faces, roofs), relief.centres.reshape(-1, 2)
    rows = {
        number: find_rows(relief, faces, panels, roof.cells) if _HEIGHTS[0] < roof.height < _HEIGHTS[1] else []
        for number, roof in block.roofs.items()
    }
    usual = _usual_width(block, rows)
    houses, depthwise, whole = np.zeros(relief.mask.size, np.int32), [np.zeros(2)], True
    for number, roof in block.roofs.items():
        cut = [(row, row.walls(usual)) for row in rows[number]]
        if not any(walls for _, walls in cut):
            houses[roof.cells] = len(depthwise)
            depthwise.append(np.linalg.eigh(roof.spread)[1][:, 1])
            continue
        whole = False
        for row, walls in cut:
            houses[row.cells] = len(depthwise) + np.searchsorted(walls, centres[row.cells] @ row.axes[:, 0])
            depthwise += [row.axes[:, 1]] * (len(walls) + 1)
        rest = np.zeros(relief.mask.shape, np.int32)
        rest.flat[roof.cells] = houses[roof.cells] == 0
        for cells in cells_by_number(ndimage.label(opened(rest > 0, round(DEPTHS[0] / 2 / relief.cell)))[0]).values():
            houses[cells] = len(depthwise)
            depthwise.append(np.linalg.eigh(covariance(centres[cells]))[1][:, 1])
    if whole and not block.in_row:
        return block.owners
    _share_annexes(houses, np.array(depthwise), block.annexes, centres)
    return spread(houses.reshape(relief.mask.shape), relief.mask)


def _usual_width(block: Block, rows: dict[int, list[Row]]) -> float | None:
    """Of the block's houses that are plain to see, if there are enough and they are narrow."""
    widths = []
    for number, roof in block.roofs.items():
        spans = [width for row in rows[number] for width in row.widths]
        if len(spans) > len(rows[number]):
            widths += spans
        elif roof.has_house_size and roof.height > ONE_STOREY:
            widths.append(roof.sides[0])
    narrow = [width for width in widths if WIDTHS[0] < width < WIDTHS[1]]
    return float(np.median(narrow)) if len(narrow) >= max(3, len(widths) / 2) else None


def _share_annexes(houses: Numbers, depthwise: Floats, annexes: list[Roof], centres: Floats) -> None:
    """Each goes to the house that it lies behind, or is shared out if it lies behind several."""
    by_number = cells_by_number(houses)
    numbers = np.array([*by_number])
    frames = np.stack([depthwise[numbers], depthwise[numbers, ::-1] * (1, -1)], -1)
    placed = [centres[cells] @ frame for cells, frame in zip(by_number.values(), frames, strict=True)]
    middles, halves = np.array([xy.mean(0) for xy in placed]), np.array([xy.std(0) * 3**0.5 for xy in placed])

    def distances(xy: Floats, among: np.ndarray | slice) -> Floats:
        past = (abs(xy @ frames[among] - middles[among, None]) - halves[among, None]).clip(0)
        return np.asarray(past @ (1, _SIDEWAYS))

    for annex in annexes:
        near = np.argsort(distances(annex.xy.mean(0, keepdims=True), slice(None))[:, 0], kind="stable")[:12]
        owners = numbers[near[distances(annex.xy, near).argmin(0)]]
        counts = np.bincount(owners)
        alongside = abs(depthwise[numbers[near]] @ depthwise[counts.argmax()]) > _PARALLEL
        if counts.max() > _MOSTLY * len(owners):
            houses[annex.cells] = counts.argmax()
        elif np.isin(owners, numbers[near[alongside]]).mean() > _MOSTLY or annex.area < HOUSE_AREAS[0]:
            houses[annex.cells] = numbers[near[alongside][distances(annex.xy, near[alongside]).argmin(0)]]
        else:  # it stands in a court, and belongs to none of the houses around
            houses[annex.cells] = houses.max() + 1
