"""The first stage: running the network over a region's tiles."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import numba
import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file, save_file
from torch import Tensor

from cityseg_cli.geometry.curves import BITS
from cityseg_cli.geometry.grids import LOCAL_GRID, z_codes
from cityseg_cli.inference.regions import AT_ONCE, Region, regions
from cityseg_cli.kernels.errors import is_out_of_memory
from cityseg_cli.network.attention import Context
from cityseg_cli.network.devices import gpu_work
from cityseg_cli.network.inputs import Surroundings, Voxels, subsample
from cityseg_cli.network.point_network import PointNetwork
from cityseg_cli.store.prepared import PreparedCloud

BATCH_VOXELS = {"cpu": 20_000, "cuda": 3_000_000}  # tiles join a batch until it has this many, or a GPU is full
GPU_BYTES = 8000  # a generous allowance for each voxel
GPU_SHARE = 4 * 2**30  # bytes for each region that uses a GPU at the same time, past the first `AT_ONCE`

Result = TypeVar("Result")


@dataclass(frozen=True)
class EncodedTiles:
    """The voxels of one or more tiles. A voxel in the overlap of two is listed for each."""

    features: Tensor  # (N, width) on the network's device
    keys: Tensor  # (N,) the tile's number in the batch, then the Z code
    voxels: Tensor  # (N,) in the scene
    weights: Tensor  # (N,)


def regions_at_once(device: torch.device) -> int:
    """How many may use the device. A region's own steps on the CPU leave a GPU free for the others."""
    cores = numba.get_num_threads()
    return max(AT_ONCE, min(cores, torch.cuda.mem_get_info(device)[0] // GPU_SHARE) if device.type == "cuda" else cores)


def batch_voxels(device: torch.device) -> int:
    if device.type == "cuda":
        return min(BATCH_VOXELS["cuda"], torch.cuda.mem_get_info(device)[0] // GPU_BYTES // regions_at_once(device))
    return BATCH_VOXELS[device.type]


def _turn(vote: int) -> NDArray[np.float64]:
    """The eight quarter turns and mirrorings of a square, the first being none."""
    matrix = np.eye(3)
    matrix[:2, :2] = np.linalg.matrix_power([[0, -1], [1, 0]], vote) * [1, -1 if vote >= 4 else 1]
    return matrix


class TileEncoder:
    @gpu_work()
    def __init__(self, network: PointNetwork, device: torch.device, votes: int = 1) -> None:
        self.network, self.votes = network.for_inference(device), votes
        self.device = next(self.network.parameters()).device  # with its number: a new thread starts on the first GPU
        self.batch_voxels, self._at_once = batch_voxels(device), regions_at_once(device)
        self._queue, self._places = threading.Lock(), threading.Semaphore(self._at_once)

    def within_memory(self, region: Region, work: Callable[[Region, Iterator[EncodedTiles]], Result]) -> Result:
        """The work's result for the region's tiles. If the GPU's memory runs out, it begins again, a tile at a time.

        It then has the GPU to itself, so that it does not fail because of what another thread holds. Tiles are never
        cut smaller, which would change the labels.
        """
        try:
            with self._taking(1):
                return work(region, self.encode(region))
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
        with self._taking(self._at_once):
            return work(region, self.encode(region, singly=True))

    @contextmanager
    def _taking(self, places: int) -> Iterator[None]:
        with self._queue:  # two threads that each held some would wait for ever for the rest
            for _ in range(places):
                self._places.acquire()
        try:
            yield
        finally:
            self._places.release(places)

    @torch.no_grad()
    def encode(self, region: Region, singly: bool = False) -> Iterator[EncodedTiles]:
        shown = np.arange(len(region.scene.local))
        if (share := self.network.config.random_share) < 1:
            sample = subsample(replace(region.scene.local, rows=shown), share, np.random.default_rng(0))
            shown = np.union1d(sample.rows, region.own[:1])
        for vote in range(self.votes):
            local, context = region.scene.local, region.scene.context
            if vote:  # whole metres, so that each voxel stays one voxel
                turn = _turn(vote)
                shift = (turn.sum(1) < 0) * np.ceil(context.xyz[:, :2].max() + 1) + vote * np.array([1, 3, 1])
                local, context = local.moved(turn, shift), context.moved(turn, shift)
            surroundings, keys = Surroundings.of(context, local), z_codes(local.xyz, LOCAL_GRID)
            encoded = self.network.encode_context(surroundings.context(context).to(self.device), shared=True)
            batch = []
            for voxels, weights in region.tiles(shown[np.argsort(keys[shown])]):
                batch.append((surroundings.describe(local, voxels, keys[voxels], LOCAL_GRID), voxels, weights))
                if singly or sum(len(tile[1]) for tile in batch) >= self.batch_voxels:
                    yield self._run(batch, encoded)
                    batch = []
            if batch:
                yield self._run(batch, encoded)

    def _run(
        self, batch: list[tuple[Voxels, NDArray[np.intp], NDArray[np.float32]]], context: Context | None
    ) -> EncodedTiles:
        tiles, voxels, weights = zip(*batch, strict=True)
        packed = Voxels.pack(tiles).to(self.device)
        joined = (torch.from_numpy(np.concatenate(part)) for part in (voxels, weights))
        return EncodedTiles(self.network(packed, context), packed.keys, *joined)


class StoredEncoder(TileEncoder):
    """Runs the network over one cloud once, and answers from files after that."""

    def __init__(self, encoder: TileEncoder, cloud: PreparedCloud, folder: Path) -> None:
        super().__init__(encoder.network, encoder.device, encoder.votes)
        self._folder, self._files = folder, dict[tuple[int, int], list[Path]]()
        with gpu_work(cloud.facts.source):
            for region in regions(cloud, self.network.config.context_radius):
                self._files[region.scene.origin] = encoder.within_memory(region, self._store)

    def _store(self, region: Region, batches: Iterator[EncodedTiles]) -> list[Path]:
        paths: list[Path] = []
        for tiles in batches:
            paths.append(self._folder / f"{len(self._files)}-{len(paths)}.safetensors")
            save_file(vars(tiles), paths[-1])
        return paths

    def encode(self, region: Region, singly: bool = False) -> Iterator[EncodedTiles]:
        for parts in map(load_file, self._files[region.scene.origin]):
            sizes = torch.bincount(parts["keys"] >> 3 * BITS).tolist() if singly else len(parts["keys"])
            for tile in zip(*(values.split(sizes) for values in parts.values()), strict=True):
                yield self._loaded(**dict(zip(parts, tile, strict=True)))

    def _loaded(self, features: Tensor, keys: Tensor, voxels: Tensor, weights: Tensor) -> EncodedTiles:
        return EncodedTiles(features.to(self.device), keys, voxels, weights)
