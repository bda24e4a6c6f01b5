"""Embedding any number of segments from one pass of SigLIP 2 over a region's picture.

The model pools its patches by attention. Pooling only those of a segment gives that segment's embedding, as in
TextRegion (Xiao et al., 2025), and the patches have seen its surroundings. Windows overlap and come in several sizes.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from torch import Tensor

from cityseg_cli.geometry.grids import LOCAL_GRID
from cityseg_cli.inference.regions import REGION
from cityseg_cli.inference.view import Picture
from cityseg_cli.network.siglip import PATCHES, WIDTH, Siglip

WINDOWS = ((224, 160), (448, 240), (896, 480))  # side and stride in cells: 0.2, 0.4 and 0.8 m a pixel
SQUARE = 16  # cells along a square of the grid on which all windows' patches are summed
MARGIN = 13 * SQUARE  # cells that the widest window reaches past the region
SIDE = round(REGION / 1000 / LOCAL_GRID)
SQUARES = (SIDE + 2 * MARGIN) // SQUARE
BATCH = 4  # windows


@dataclass(frozen=True)
class PatchGrid:
    """Over the windows of one size, from `MARGIN` before a region's corner."""

    weights: Tensor  # (SQUARES, SQUARES, heads)
    values: Tensor  # (SQUARES, SQUARES, heads, WIDTH / heads) times the weights

    def embed(self, model: Siglip, overlaps: sparse.csr_array) -> Tensor:
        """(segments, WIDTH) unit vectors, from how much of each segment lies in each square."""
        weights, values = (
            torch.from_numpy(overlaps @ part.reshape(SQUARES**2, -1).numpy()) for part in vars(self).values()
        )
        pooled = values.unflatten(1, (weights.shape[1], -1)).div_(weights[..., None] + 1e-12).view(-1, WIDTH)
        return torch.cat([model.embed_pooled(part) for part in pooled.split(2048)])


def patch_grids(
    model: Siglip,
    picture: Picture,
    corner: NDArray[np.intp],
    wanted: NDArray[np.bool_],
    advance: Callable[[float], None],
) -> list[PatchGrid]:
    """One for each size of window. `corner` is the region's cell in the picture, and `wanted` is (SIDE, SIDE).

    `advance` is told each further share of the work.
    """
    lattices = [
        [(x, y) for x, y in product(range(0, SIDE, stride), repeat=2) if wanted[x : x + stride, y : y + stride].any()]
        for _, stride in WINDOWS
    ]
    grids, heads = [], model.image.attn_pool.num_heads
    for (side, stride), lattice in zip(WINDOWS, lattices, strict=True):
        grid = PatchGrid(torch.zeros(SQUARES, SQUARES, heads), torch.zeros(SQUARES, SQUARES, heads, WIDTH // heads))
        squares, starts = side // SQUARE, np.reshape(lattice, (-1, 2)) - (side - stride) // 2 // SQUARE * SQUARE
        patch_of = torch.arange(squares) * PATCHES // squares
        patch_of = patch_of[:, None] * PATCHES + patch_of
        fade = torch.hann_window(squares + 2, periodic=False)[1:-1].sqrt()
        for batch in (starts[at : at + BATCH] for at in range(0, len(starts), BATCH)):
            found = model.patches([picture.cut(corner + start, side) for start in batch])
            for (x, y), attention, values in zip((batch + MARGIN) // SQUARE, *found, strict=True):
                # The root keeps a few patches from speaking for a whole segment.
                weights = attention.T[patch_of].sqrt() * (fade[:, None] * fade)[..., None]
                grid.weights[x : x + squares, y : y + squares] += weights
                grid.values[x : x + squares, y : y + squares] += values.transpose(0, 1)[patch_of] * weights[..., None]
            advance(len(batch) / sum(map(len, lattices)))
        grids.append(grid)
    return grids
