"""A small U-Net that judges whether the lowest point of each cell is ground, by the lie of the land alone."""

from itertools import pairwise

import numpy as np
import torch
from numba import njit
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from cityseg_cli.geometry.facets import Facets, Floats
from cityseg_cli.geometry.ground import opening
from cityseg_cli.geometry.masks import dilated, nearest

OPENINGS = (1, 3, 8, 20)  # half-widths in cells
INPUTS = 16 + len(OPENINGS)
WIDTHS = (16, 32, 48, 64, 96)
STRIDE = 2 ** (len(WIDTHS) - 1)
FILLED = 3  # cells over which an empty one takes the inputs of the nearest


def ground_inputs(facets: Facets, size: float) -> Tensor:
    """(INPUTS, X, Y), with the inputs last in memory. Heights are in cells: a sparse survey looks like a small one."""
    known, surfaces = facets.at >= 0, facets.surfaces()
    low = facets.xyz[:, 2][facets.at]
    over = [(low - opening(low, known, reach))[known] / size for reach in OPENINGS]
    area, walled = np.log(np.bincount(surfaces), dtype=np.float32)[surfaces], facets.walled(surfaces)[surfaces]
    own = np.stack([*over, facets.offsets / size, facets.roughness / size, area / 4 - 1, 3 * walled - 1], 1)
    inputs = _inputs(facets.xyz / np.float32(size), facets.neighbours, facets.slopes, own, np.log(size))
    cells = torch.from_numpy(inputs.take(np.where(dilated(known, FILLED), facets.at[nearest(known)], -1), axis=0))
    cells[..., -1] = torch.from_numpy(known)
    return cells.permute(2, 0, 1)


@njit(inline="always")
def _squashed(value: float) -> float:
    """Like a signed logarithm, but quicker."""
    return 2 * value / (abs(value) + 0.3) ** 0.5 / (1 + 0.3 * abs(value) ** 0.5)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _inputs(xyz: Floats, neighbours: NDArray[np.int32], slopes: Floats, own: Floats, scale: float) -> Floats:
    """A row for each facet, and a last one of zeros."""
    out = np.zeros((len(xyz) + 1, INPUTS), np.float32)
    for row in range(len(xyz)):
        for k, other in enumerate(neighbours[row]):
            if other >= 0:
                distance = np.hypot(xyz[other, 0] - xyz[row, 0], xyz[other, 1] - xyz[row, 1])
                out[row, k] = _squashed((xyz[row, 2] - xyz[other, 2]) / (0.5 + 0.5 * distance))
        for k in range(own.shape[1]):
            out[row, 8 + k] = _squashed(own[row, k]) if k < own.shape[1] - 2 else own[row, k]
        out[row, -4], out[row, -3], out[row, -2] = _squashed(slopes[row, 0]), _squashed(slopes[row, 1]), scale
    return out


def _layer(inputs: int, outputs: int, side: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, side, stride, side // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class GroundNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first = _layer(INPUTS, WIDTHS[0])
        self.down = nn.ModuleList(_layer(fine, coarse, stride=2) for fine, coarse in pairwise(WIDTHS))
        self.across = nn.ModuleList(_layer(width, width) for width in WIDTHS[1:])
        self.narrow = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in pairwise(WIDTHS))
        self.up = nn.ModuleList(_layer(width, width) for width in WIDTHS[:-1])
        self.last = nn.Conv2d(WIDTHS[0], 1, 1)

    def forward(self, inputs: Tensor) -> Tensor:
        """(N, X, Y) log-odds of ground."""
        width, height = inputs.shape[2:]
        levels = [self.first(functional.pad(inputs, (0, -height % STRIDE, 0, -width % STRIDE)))]
        for down, across in zip(self.down, self.across, strict=True):
            levels.append((x := down(levels[-1])) + across(x))
        x = levels.pop()
        for level, narrow, up in reversed(list(zip(levels, self.narrow, self.up, strict=True))):
            x = level + functional.interpolate(narrow(x), scale_factor=2)
            x = x + up(x)
        return self.last(x)[:, 0, :width, :height].float()
