"""Running the network over a prepared cloud, in overlapping tiles that vote.

Tiles lie on a fixed lattice of the cloud's own coordinates, so a point's label does not depend on the file's extent.
A square of tiles, a region, shares one encoding of its context.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from cityseg_cli.datasets.store import PreparedCloud, Scene, grown, zeros_on_disk
from cityseg_cli.errors import CitysegError
from cityseg_cli.geometry.heights import heights_above
from cityseg_cli.network.attention import Context
from cityseg_cli.network.checkpoint import Checkpoint
from cityseg_cli.network.inputs import Surroundings, Voxels
from cityseg_cli.vocabulary.labels import Label, share_leaves

TILE = 96  # metres
OVERLAP = 6  # metres that a tile reaches into each neighbour
TILES = 3  # along a region
REGION = TILES * TILE * 1000  # millimetres
BATCH_VOXELS = {"cpu": 20_000, "cuda": 3_000_000}  # tiles join a batch until it has this many, or a GPU is full
GPU_BYTES = 8000  # a generous allowance for each voxel
HEAD_ROWS = {"cpu": 8192, "cuda": 1 << 20}  # on a CPU, few enough for their logits to stay in the cache


@dataclass(frozen=True)
class _Tile:
    voxels: Voxels
    points: NDArray[np.intp]  # (M,) in the scene
    voxel_of: NDArray[np.int64]  # (M,)
    weights: NDArray[np.float32]  # (M,)


def _turn(vote: int) -> NDArray[np.float64]:
    """The eight quarter turns and mirrorings of a square, the first being none."""
    matrix = np.eye(3)
    matrix[:2, :2] = np.linalg.matrix_power([[0, -1], [1, 0]], vote) * [1, -1 if vote >= 4 else 1]
    return matrix


def _weights(coordinate: NDArray[np.float32], start: float) -> NDArray[np.float32]:
    """One in the middle of a tile, falling across the overlap to nothing at its edge."""
    inside = np.minimum(coordinate - np.float32(start - OVERLAP), np.float32(start + TILE + OVERLAP) - coordinate)
    return np.square(np.clip(inside / (2 * OVERLAP), 0, 1))


@dataclass(frozen=True)
class Region:
    scene: Scene  # with the overlap into the regions around it
    corner: tuple[float, float]  # metres, in the scene's frame
    own: NDArray[np.intp]  # the scene's local voxels that are this region's to label

    def tiles(self) -> Iterator[tuple[NDArray[np.intp], NDArray[np.float32]]]:
        """The points and weights of each tile that has points of its own and a say about some of this region's."""
        xyz, own = self.scene.local.xyz, np.zeros(len(self.scene.local), bool)
        own[self.own] = True
        east, north = ([_weights(xyz[:, axis], self.corner[axis] + n * TILE) for n in range(TILES)] for axis in (0, 1))
        for across, along in product(east, north):
            points = np.flatnonzero((across > 0) & (along > 0))
            across, along = across[points], along[points]
            # The weight on the lattice's line is 0.25.
            if np.minimum(across, along).max(initial=0) > 0.24 and own[points].any():
                yield points, across * along


def regions(cloud: PreparedCloud, radius: float, lenders: Sequence[PreparedCloud] = ()) -> Iterator[Region]:
    for x, y in np.unique(np.stack([cloud.columns["x"], cloud.columns["y"]], 1) // REGION, axis=0) * REGION:
        scene = cloud.scene(grown((x, y, x + REGION, y + REGION), OVERLAP * 1000), radius, lenders)
        corner = (x - scene.origin[0]) / 1000, (y - scene.origin[1]) / 1000
        east, north = (scene.local.xyz[:, axis] - np.float32(corner[axis]) for axis in (0, 1))
        inside = (np.minimum(east, north) >= 0) & (np.maximum(east, north) < TILES * TILE)
        own = np.flatnonzero(inside & (scene.local.rows >= 0))
        if len(own):
            yield Region(scene, corner, own)


class Segmenter:
    def __init__(self, model: Checkpoint, labels: Sequence[Label], device: torch.device, votes: int = 1) -> None:
        for label in labels:
            if model.stage == 1 and not np.array_equal(model.taxonomy.to_base(label.leaves), label.leaves):
                raise CitysegError(
                    f"After stage 1 a model knows only the base classes ({', '.join(model.taxonomy.bases)}), "
                    f"not '{label.words}'. Train stage 2, or choose among those."
                )
        self.labels, self.device, self.votes = labels, device, votes
        self.network, self.classes = model.network.to(device).eval(), model.classes.to(device)
        self.batch_voxels = BATCH_VOXELS[device.type]
        if device.type == "cuda":
            self.batch_voxels = min(self.batch_voxels, torch.cuda.mem_get_info(device)[0] // GPU_BYTES)
        owners = torch.from_numpy(share_leaves(labels, model.taxonomy))
        self.membership = torch.nn.functional.one_hot(owners, len(labels) + 1).to(device, torch.float32)

    def label_voxels(
        self, cloud: PreparedCloud, lenders: Sequence[PreparedCloud], advance: Callable[[int], None]
    ) -> tuple[NDArray[np.uint16], NDArray[np.float32]]:
        """Each local voxel's label and confidence. Both are 0 for strays far above or below the rest."""
        labels, confidence = zeros_on_disk(cloud.facts.voxels, np.uint16), zeros_on_disk(cloud.facts.voxels, np.float32)
        for region in regions(cloud, self.network.config.context_radius, lenders):
            votes, own = self.vote(region), region.own
            best, chosen = (part.numpy() for part in votes.max(1))
            rows = region.scene.local.rows[own]
            labels[rows] = self._split_by_height(chosen, region.scene)[own]
            confidence[rows] = best[own] / votes.sum(1).numpy()[own]
            advance(len(own))
        return labels, confidence

    @torch.no_grad()
    def vote(self, region: Region) -> Tensor:
        """(voxels of the scene, labels + 1) weighted sums of probabilities."""
        scene = region.scene
        votes = torch.zeros(len(scene.local), self.membership.shape[1])
        for vote in range(self.votes):
            local, context = scene.local, scene.context
            if vote:
                turn = _turn(vote)
                shift = (turn.sum(1) < 0) * np.ceil(context.xyz[:, :2].max() + 1) + vote * np.array([1, 3, 1])
                local, context = local.moved(turn, shift), context.moved(turn, shift)
            surroundings = Surroundings.of(context, local)
            encoded = self.network.encode_context(surroundings.context(context).to(self.device), shared=True)
            batch: list[_Tile] = []
            for points, weights in region.tiles():
                voxels, voxel_of = surroundings.local(local.take(points), self.network.config.random_share)
                batch.append(_Tile(voxels, points, voxel_of, weights))
                if sum(len(tile.voxels.keys) for tile in batch) >= self.batch_voxels:
                    self._add(votes, batch, encoded)
                    batch = []
            if batch:
                self._add(votes, batch, encoded)
        return votes

    def _add(self, votes: Tensor, batch: list[_Tile], context: Context | None) -> None:
        head = self.network.head
        features = self.network(Voxels.pack([tile.voxels for tile in batch]).to(self.device), context)
        parts = features.split(HEAD_ROWS[self.device.type])
        shares = torch.cat(
            [head.logits(head.cosines(part, self.classes)).softmax(1) @ self.membership for part in parts]
        )
        for tile, share in zip(batch, shares.cpu().split([len(tile.voxels.keys) for tile in batch]), strict=True):
            weighted = share.index_select(0, torch.from_numpy(tile.voxel_of)) * torch.from_numpy(tile.weights)[:, None]
            votes.index_add_(0, torch.from_numpy(tile.points), weighted)

    def _split_by_height(self, chosen: NDArray[np.int64], scene: Scene) -> NDArray[np.int64]:
        """Hand points over to the labels that start at a height. The first label is then the ground."""
        tiers = [
            (number, label.leaves, label.above)
            for number, label in enumerate(self.labels, start=1)
            if label.above is not None
        ]
        if not tiers:
            return chosen
        xyz, result = scene.local.xyz, chosen.copy()
        heights = heights_above(xyz[chosen == 1] if (chosen == 1).any() else xyz, xyz)
        for number, leaves, above in tiers:
            lowest = 1 + [np.array_equal(label.leaves, leaves) for label in self.labels].index(True)
            result[(chosen == lowest) & (heights >= above)] = number
        return result
