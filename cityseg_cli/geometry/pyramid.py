"""Voxels at successive halvings of resolution, with their neighbours and their orders along curves.

Voxels are sorted along the Z curve once. Pooling is then a run of equal prefixes, and each level's neighbour table
follows from its parent's by two look-ups, with no hashing.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import torch
from torch import Tensor
from torch.nn import functional

from cityseg_cli.geometry.curves import BITS, Curve, curve_code, z_cells, z_code
from cityseg_cli.geometry.neighbours import Neighbours, Runs, child_neighbours

FEW_VOXELS = 500  # for which a CPU finds neighbours sooner by searching than from coarser levels
_OFFSETS = torch.cartesian_prod(*[torch.arange(-1, 2)] * 3)  # (27, 3)
_REACHED = torch.cartesian_prod(*[torch.arange(2)] * 3)[:, None] + _OFFSETS  # (8 octants, 27, 3)
_PARENT_OFFSET = (((_REACHED >> 1) + 1) * torch.tensor([9, 3, 1])).sum(2)
_OCTANT = ((_REACHED & 1) * torch.tensor([4, 2, 1])).sum(2)


@dataclass(frozen=True)
class Patches:
    """Voxels laid out as equal rows. A short row repeats its last voxel."""

    members: Tensor  # (rows, size) voxel indices
    filled: Tensor  # (rows, size) False for the repeats
    places: Tensor  # (N,) where each voxel stands in the flattened rows


@dataclass(frozen=True)
class Level:
    keys: Tensor  # (N,) int64, ascending: the sample's number, then `bits` bits an axis of Z code
    size: float  # metres
    bits: int
    runs: Runs | None
    coarser: "Level | None"

    @cached_property
    def samples(self) -> Tensor:
        return self.keys >> 3 * self.bits

    @cached_property
    def cells(self) -> Tensor:
        return torch.stack(z_cells(self.keys & (1 << 3 * self.bits) - 1), 1)

    @cached_property
    def centres(self) -> Tensor:
        """(N, 3) metres from the sample's origin."""
        return (self.cells + 0.5) * self.size

    @cached_property
    def neighbours(self) -> Neighbours:
        device = self.keys.device
        if self.coarser is None or self.runs is None:
            if self.keys.is_cpu and len(self.keys) > FEW_VOXELS and self.bits > 2:
                return build_pyramid(self.keys, self.size, 3, self.bits)[0].neighbours
            cells = self.cells[:, None] + _OFFSETS.to(device)
            wanted = self.samples[:, None] << 3 * self.bits | z_code(*cells.clamp(min=0).unbind(2))
            found = torch.searchsorted(self.keys, wanted).clamp(max=len(self.keys) - 1)
            inside = ((cells >= 0) & (cells < 1 << self.bits)).all(2)
            return Neighbours(torch.where(inside & (self.keys[found] == wanted), found, -1).int())
        octants = self.keys & 7
        # The spare first row is the one that an absent parent, -1, reads.
        children = torch.full((len(self.coarser.keys) + 1, 8), -1, dtype=torch.int32, device=device)
        children[self.runs.parents + 1, octants] = torch.arange(len(self.keys), dtype=torch.int32, device=device)
        coarse, steps = self.coarser.neighbours.table, (_PARENT_OFFSET.to(device), _OCTANT.to(device))
        return Neighbours(child_neighbours(coarse, self.runs.parents, octants, children, *steps))

    def patches(self, curve: Curve | Literal["serpentine"], size: int) -> Patches:
        """Cut each sample, along the curve, into the fewest equal stretches of at most `size` voxels."""
        if curve == "z":
            order = torch.arange(len(self.keys), device=self.keys.device)
        else:
            x, y, z = self.cells.unbind(1)
            order = (self.samples << 3 * self.bits | curve_code(curve, x, y, z, self.bits)).argsort()
        counts = torch.bincount(self.samples)
        stretches = (counts + size - 1) // size
        owner = torch.repeat_interleave(stretches)
        rank = torch.arange(len(owner), device=owner.device) - (stretches.cumsum(0) - stretches)[owner]
        starts = (counts.cumsum(0) - counts)[owner] + rank * counts[owner] // stretches[owner]
        ends = functional.pad(starts[1:], (0, 1), value=len(order))
        slots = starts[:, None] + torch.arange(int((ends - starts).max()), device=order.device)
        filled = slots < ends[:, None]
        places = torch.empty_like(order)
        places[order] = filled.flatten().nonzero()[:, 0]
        return Patches(order[slots.minimum(ends[:, None] - 1)], filled, places)


def build_pyramid(keys: Tensor, size: float, depth: int, bits: int = BITS) -> list[Level]:
    """`depth` levels, finest first."""
    if depth == 1:
        return [Level(keys, size, bits, None, None)]
    coarse, parents, counts = torch.unique_consecutive(keys >> 3, return_inverse=True, return_counts=True)
    above = build_pyramid(coarse, size * 2, depth - 1, bits - 1)
    return [Level(keys, size, bits, Runs(parents, functional.pad(counts.cumsum(0), (1, 0))), above[0]), *above]
