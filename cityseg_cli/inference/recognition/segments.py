"""A region from above as nested segments, each with its shape and SigLIP 2's embedding. No word is involved."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage, sparse
from torch import Tensor
from torch.nn import functional

from cityseg_cli.geometry.grids import LOCAL_GRID
from cityseg_cli.geometry.masks import Mask, nearest
from cityseg_cli.geometry.merging import Segments, membership
from cityseg_cli.inference.recognition.patches import MARGIN, SQUARE, SQUARES, PatchGrid
from cityseg_cli.network.siglip import Siglip

STEP = 2  # cells of the local grid along one of the segments' cells
CELL = STEP * LOCAL_GRID
FAMILIES = ("ground", "water", "vegetation", "building", "structure", "object")  # a leaf is in the first that has it
FINEST, LIMITS = 0.7, (2.5, 5, 9, 16, 28, 50)  # of `Segments.merged`, for each level
LEAST = 8  # cells in a piece
# How much each difference counts in merging: of log brightness and colour, of their local contrast, of log height,
# of the network's families, and of unit embeddings.
BRIGHTNESS, HUE, CONTRAST, HEIGHT, FAMILY, EMBEDDING = 2.5, 8.0, 5.0, 1.0, 0.7, 3.0
RAISED = 1.0  # metres over the ground


@dataclass(frozen=True)
class Surface:
    """The top of a region, on the local grid from its corner."""

    seen: Mask  # (X, Y)
    colour: Tensor  # (3, X, Y) 0 to 255
    z: NDArray[np.float32]  # (X, Y) metres
    leaves: NDArray[np.float32]  # (cells, leaves) the network's probabilities, for the seen among every `STEP`-th cell


@dataclass(frozen=True)
class Hierarchy:
    """The pieces are the finest segments. A segment that lasts through several levels is listed once."""

    pieces: Tensor  # (X / STEP, Y / STEP) each cell's, or -1
    levels: Tensor  # (levels, pieces) the segment that each piece is in
    areas: Tensor  # (segments,) square metres
    compactness: Tensor  # (segments,) one for a square along the axes, and less for the thin or ragged
    raised: Tensor  # (segments,) the share that stands over the ground
    leaves: Tensor  # (segments, leaves) the network's mean probabilities
    embeddings: Tensor  # (sizes of window, segments, WIDTH) float16


def build_hierarchy(
    surface: Surface, families: NDArray[np.float32], grids: Sequence[PatchGrid], model: Siglip
) -> Hierarchy:
    """`families` is (leaves, FAMILIES), one where a leaf is in a family."""
    seen, shares = surface.seen[::STEP, ::STEP], surface.leaves @ families
    heights = _heights(surface.z[::STEP, ::STEP], seen, shares[:, :2].sum(1) > 0.5)
    features = np.column_stack([_look(surface.colour)[seen], np.arcsinh(heights) * HEIGHT, shares * FAMILY])
    segments, piece_of = Segments.of_cells(seen, features).merged(FINEST)
    segments, into = segments.merged(FINEST, LEAST)
    piece_of = into[piece_of]
    pieces, cells = np.full(seen.shape, -1, np.int32), membership(piece_of)
    pieces[seen] = piece_of
    squares = (np.argwhere(seen) * STEP + MARGIN) // SQUARE @ [SQUARES, 1]
    overlaps = sparse.csr_array((np.ones(len(squares), np.float32), (piece_of, squares)), (cells.shape[0], SQUARES**2))

    meaning = grids[1].embed(model, overlaps).unflatten(1, (-1, 16)).sum(2).numpy()  # a random projection
    segments = replace(segments, means=np.hstack([segments.means, meaning * EMBEDDING]))
    levels, members, sides = _nested(segments)
    sizes, overlaps = members @ segments.sizes, members @ overlaps
    raised, leaves = (members @ (cells @ part) / sizes[:, None] for part in (heights[:, None] > RAISED, surface.leaves))
    compactness = np.minimum(16 * sizes / np.maximum(sides, 1) ** 2, 1)
    parts = map(torch.from_numpy, (pieces, levels, sizes * CELL**2, compactness, raised[:, 0], leaves))
    return Hierarchy(*[*parts, torch.stack([grid.embed(model, overlaps).half() for grid in grids])])


def _look(colour: Tensor) -> NDArray[np.float32]:
    """(X / STEP, Y / STEP, 4). In logarithms, shade changes only the brightness."""
    red, green, blue = (colour.float() + 30).log()
    bright = (red + green + blue) / 3
    contrast = functional.avg_pool2d((bright - _blurred(bright)).abs()[None], 7, 1, 3, count_include_pad=False)[0]
    parts = bright * BRIGHTNESS, (red - green) * HUE, ((red + green) / 2 - blue) * HUE, contrast * CONTRAST
    return functional.avg_pool2d(torch.stack(parts), STEP, ceil_mode=True).permute(1, 2, 0).numpy()


def _blurred(values: Tensor) -> Tensor:
    return functional.avg_pool2d(values[None], 5, 1, 2, count_include_pad=False)[0]


def _heights(z: NDArray[np.float32], seen: Mask, is_ground: Mask) -> NDArray[np.float32]:
    """Of the seen cells, over the ground nearby."""
    ground = np.zeros_like(seen)
    ground[seen] = is_ground if is_ground.any() else z[seen] == z[seen].min()
    return np.maximum(z - ndimage.uniform_filter(z[nearest(ground)], 15), 0)[seen]


def _nested(segments: Segments) -> tuple[NDArray[np.intp], sparse.csr_array, NDArray[np.float32]]:
    """The levels; (segments, pieces), one where a piece is in a segment; and the length of each segment's border."""
    level = numbers = np.arange(len(segments.sizes))
    levels, members, sides = [level], [membership(level)], [segments.borders.sum(1)]
    for limit in LIMITS:
        segments, into = segments.merged(limit)
        level, grown, before = into[level], np.bincount(into) > 1, numbers
        numbers = np.empty(len(grown), np.intp)
        numbers[into] = before
        numbers[grown] = sum(map(len, sides)) + np.arange(grown.sum())
        levels.append(numbers[level])
        members.append(membership(level)[grown])
        sides.append(segments.borders.sum(1)[grown])
    return np.stack(levels), sparse.vstack(members, "csr"), np.concatenate(sides)
