"""From a region to its segments, which may be kept for later words, and from words to each piece's probability."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn import functional

from cityseg_cli.files import BUNDLED_THINGS
from cityseg_cli.geometry.grids import LOCAL_GRID, Window
from cityseg_cli.inference.recognition.evidence import Background, Evidence
from cityseg_cli.inference.recognition.patches import SIDE, patch_grids
from cityseg_cli.inference.recognition.segments import FAMILIES, STEP, Hierarchy, Surface, build_hierarchy
from cityseg_cli.inference.regions import Region
from cityseg_cli.inference.scores import Scores, group_probabilities
from cityseg_cli.inference.view import Picture
from cityseg_cli.network.checkpoint import Checkpoint
from cityseg_cli.network.loading import blank
from cityseg_cli.network.siglip import load_siglip
from cityseg_cli.network.thing_head import ThingHead, joint_odds
from cityseg_cli.vocabulary.catalogue import catalogue
from cityseg_cli.vocabulary.taxonomy import Leaves

ON_TOP = 0.5  # metres under a cell's highest voxel, within which the picture shows a voxel
Advance = Callable[[float], None]


@dataclass(frozen=True)
class SegmentedRegion(Hierarchy):
    tops: Tensor  # (X / STEP, Y / STEP) metres: each cell's height in the scene
    piece_of: Tensor  # (voxels,) the piece over each, or -1
    on_top: Tensor  # (voxels,)
    joined: Tensor  # (voxels,) whether it is of one family with the top of its cell, as a wall is with its roof


@cache
def load_bundled() -> tuple[ThingHead, Background]:
    """As configs/things/fit.py writes them."""
    weights = load_file(BUNDLED_THINGS)
    background = Background.of_catalogue(weights.pop("texts").float(), weights.pop("usual"))
    head = blank(ThingHead).requires_grad_(False)
    head.load_state_dict(weights)
    return head, background


class Recogniser:
    def __init__(self, model: Checkpoint, device: torch.device, folder: Path | None = None) -> None:
        """With a `folder` it serves one cloud, and keeps each region's segments there."""
        self.model, self.device, self.folder = model, device, folder
        members = np.stack([model.taxonomy.known_leaves(name) for name in FAMILIES], 1)[: len(model.classes)]
        self.families = torch.from_numpy(members & (members.cumsum(1) == 1)).float()

    def has_kept(self, region: Region) -> bool:
        return bool((path := self._path(region)) and path.exists())

    def kept(self, region: Region) -> SegmentedRegion | None:
        return SegmentedRegion(**load_file(str(self._path(region)))) if self.has_kept(region) else None

    def _path(self, region: Region) -> Path | None:
        return self.folder and self.folder / "segments{}_{}.safetensors".format(*region.scene.origin)

    @torch.no_grad()
    def segment(self, region: Region, scores: Scores, advance: Advance = lambda _: None) -> SegmentedRegion | None:
        """None if there is no colour. It reads the network's features, which no label has a say in."""
        if kept := self.kept(region):
            return kept
        local, answered = scores.voxels, scores.probabilities.numpy().any(1)
        if not local.colour[answered].any():
            return None
        picture, corner = (
            Picture.of(Window.join([local, region.surroundings()])),
            np.rint(np.divide(region.corner, LOCAL_GRID)).astype(np.intp),
        )
        box = tuple(slice(start, start + SIDE) for start in corner)
        top = picture.top[box]
        seen = np.append(answered, False)[np.minimum(top, len(local))]
        tops = top[::STEP, ::STEP][seen[::STEP, ::STEP]]
        if not len(tops):
            return None
        z, siglip = local.xyz[np.where(seen, top, 0), 2], load_siglip(self.device)
        surface = Surface(
            seen, picture.colour[:, *box], z, self._classify(scores, tops, torch.eye(len(self.families))).numpy()
        )
        grids = patch_grids(siglip, picture, corner, seen, advance)
        hierarchy = build_hierarchy(surface, self.families.numpy(), grids, siglip)
        parts = vars(hierarchy) | {"tops": torch.from_numpy(z[::STEP, ::STEP].copy())}
        segmented = SegmentedRegion(**parts, **self._voxels(scores, np.where(seen, top, -1), corner, hierarchy.pieces))
        if path := self._path(region):
            save_file({name: part.contiguous() for name, part in vars(segmented).items()}, path)
        return segmented

    def _classify(self, scores: Scores, voxels: NDArray[np.intp], membership: Tensor) -> Tensor:
        assert scores.features is not None
        parts = scores.features[voxels], self.model.classes, membership
        return group_probabilities(self.model.network.head, *(part.to(self.device) for part in parts)).cpu()

    def _voxels(
        self, scores: Scores, top: NDArray[np.intp], corner: NDArray[np.intp], pieces: Tensor
    ) -> dict[str, Tensor]:
        xyz = scores.voxels.xyz
        cells = np.floor(xyz[:, :2] / np.float64(LOCAL_GRID)).astype(np.intp) - corner
        inside, (x, y) = ((cells >= 0) & (cells < top.shape)).all(1), cells.clip(0, np.subtract(top.shape, 1)).T
        over = top[x, y]
        piece_of = np.where(inside & (over >= 0), pieces.numpy()[x // STEP, y // STEP], -1)
        on_top = xyz[over, 2] - xyz[:, 2] < ON_TOP
        hidden, joined = np.flatnonzero(~on_top & (piece_of >= 0)), on_top.copy()
        own, above = (self._classify(scores, rows, self.families).argmax(1) for rows in (hidden, over[hidden]))
        joined[hidden] = (own == above).numpy()
        return {
            "piece_of": torch.from_numpy(piece_of),
            "on_top": torch.from_numpy(on_top),
            "joined": torch.from_numpy(joined),
        }

    def probabilities(self, region: Hierarchy, things: Sequence[tuple[Sequence[str], Leaves | None]]) -> Tensor:
        """(things, pieces), for each thing's phrases and, if it is a trained class, its leaves."""
        (head, background), rows = load_bundled(), []
        evidence = Evidence(region, self.families, background)
        for phrases, leaves in things:
            text = functional.normalize(torch.stack([_embedded(words, self.device) for words in phrases]).sum(0), dim=0)
            own = (
                torch.zeros(len(self.families))
                if leaves is None
                else torch.tensor(leaves[: len(self.families)]).float()
            )
            rows.append(joint_odds(head(evidence.features(text, own))[region.levels]).sigmoid())
        return torch.stack(rows)


@cache
def _embedded(words: str, device: torch.device) -> Tensor:
    listed = [entry.words for entry in catalogue()]
    return load_bundled()[1].texts[listed.index(words)] if words in listed else load_siglip(device).embed_words(words)
