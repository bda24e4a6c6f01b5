"""Cutting a region into supervoxels: the voxels of one small cube that share an answer and a tone."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial import KDTree
from torch import Tensor

from cityseg_cli.geometry.grids import LOCAL_GRID, Window, pick_per_key, z_codes
from cityseg_cli.geometry.overhead import highest_per_cell, top_surface

CUBE = 8 * LOCAL_GRID  # metres. Regions are a whole number of them.
CONTRAST = 0.09  # the deviation of a cube's tones from which it is split into a light and a dark part
ON_TOP = 0.5  # metres under the surface that is seen from above
NEIGHBOURS, FARTHEST = 10, 2.5 * CUBE


@dataclass(frozen=True)
class Supervoxels:
    of_voxel: NDArray[np.int64]  # (N,)
    middles: NDArray[np.int64]  # (S,) the voxel nearest to the centre of each
    cubes: NDArray[np.int64]  # (N,) each voxel's

    @staticmethod
    def of(voxels: Window, answers: NDArray[np.int64]) -> "Supervoxels":
        """`answers` is a small number for each voxel."""
        nothing = np.zeros(len(voxels), np.int64)
        cubes = pick_per_key(z_codes(voxels.xyz, CUBE), nothing)[1]
        parts = pick_per_key(cubes * (answers.max() + 1) + answers, nothing)[1]
        tone = tones(voxels.colour)[:, :1]
        tone = tone - means(tone, parts)[parts]
        light = (tone > 0) & (means(tone**2, parts) > CONTRAST**2)[parts]
        of_voxel = pick_per_key(parts * 2 + light[:, 0].numpy(), nothing)[1]
        xyz = torch.from_numpy(voxels.xyz) % CUBE
        off_centre = (xyz - means(xyz, of_voxel)[of_voxel]).square().sum(1)
        return Supervoxels(of_voxel, pick_per_key(of_voxel, (off_centre * 1e6).long().numpy())[0], cubes)

    def means(self, values: Tensor) -> Tensor:
        return means(values, self.of_voxel)


def means(values: Tensor, parts: NDArray[np.int64]) -> Tensor:
    """(parts, width) of (N, width)."""
    counts = torch.from_numpy(np.bincount(parts))[:, None]
    return torch.zeros(len(counts), values.shape[1]).index_add_(0, torch.from_numpy(parts), values).div_(counts)


def tones(colour: NDArray[np.uint8]) -> Tensor:
    """(N, 3) lightness and two hues, as logarithms, so that shade changes only the first."""
    red, green, blue = torch.from_numpy(colour).float().add_(10).log_().T
    return torch.stack([(red + green + blue) / 3, red - blue, 2 * green - red - blue], 1)


def surface_voxels(xyz: NDArray[np.float32]) -> NDArray[np.int64]:
    """For each voxel, the one that is seen from above at its place."""
    cells = np.floor(xyz[:, :2] / np.float64(LOCAL_GRID)).astype(np.int64)
    highest = highest_per_cell(cells, xyz[:, 2])
    return np.asarray(highest[top_surface(cells[highest], xyz[highest, 2], LOCAL_GRID)[*(cells - cells.min(0)).T]])


def neighbour_graph(xyz: NDArray[Any]) -> sparse.csr_array:
    """Symmetric, with the metres between each supervoxel and its nearest."""
    metres, others = KDTree(xyz).query(xyz, range(2, NEIGHBOURS + 2), distance_upper_bound=FARTHEST)
    rows, columns = np.nonzero(np.isfinite(metres))
    ends = rows.astype(np.int32), others[rows, columns].astype(np.int32)
    graph = sparse.csr_array((metres[rows, columns].astype(np.float32) + 1e-3, ends), shape=(len(xyz),) * 2)
    return graph.maximum(graph.T).tocsr()
