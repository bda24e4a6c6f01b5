"""Giving each voxel of a recognised thing to its label, whatever the network took it for."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from cityseg_cli.errors import CitysegError
from cityseg_cli.inference.points import MOST
from cityseg_cli.inference.recognition.recogniser import Advance, Recogniser, SegmentedRegion
from cityseg_cli.inference.regions import Region
from cityseg_cli.inference.scores import Scores
from cityseg_cli.inference.things import Thing
from cityseg_cli.store.prepared import PreparedCloud

LIKELY = 0.3  # the probability from which a voxel may be of a thing's parent


class NamedThings:
    """It comes after the terrain is fitted, so that the terrain is the same whatever is named."""

    def __init__(self, things: Sequence[Thing], recogniser: Recogniser) -> None:
        self.things, self.recogniser, self.taxonomy = things, recogniser, recogniser.model.taxonomy

    def check(self, cloud: PreparedCloud) -> None:
        colour, step = cloud.records("context")["colour"], 1 << 20
        parts = (colour[start : start + step] for start in range(0, len(colour), step))
        thing = next((thing for thing in self.things if not thing.trained), None)
        if thing and len(colour) and not any((part != colour[0]).any() for part in parts):
            nearest = self.taxonomy.nodes[thing.leaves.argmax()].name
            raise CitysegError(
                f"{cloud.facts.source}: '{thing.phrases[0]}' is not a trained class, so only colour could show it, and "
                f"this cloud has none. Ask for a known class such as '{nearest}', or teach it with `cityseg teach`."
            )

    def __call__(self, scores: Scores, region: Region, advance: Advance) -> Scores:
        if not (segmented := self.recogniser.segment(region, scores, advance)):
            return scores
        asked = [(thing.phrases, thing.leaves if thing.trained else None) for thing in self.things]
        best, groups = torch.full((len(scores.voxels),), 0.5), torch.full((len(scores.voxels),), -1)
        for thing, pieces in zip(self.things, self.recogniser.probabilities(segmented, asked), strict=True):
            voxels = torch.cat([pieces > 0.5, torch.tensor([False])])[segmented.piece_of].nonzero()[:, 0]
            voxels = voxels[self._may_be(thing, scores, segmented, voxels)]
            voxels = voxels[pieces[segmented.piece_of[voxels]] > best[voxels]]
            own = scores.groups.of_leaf[thing.leaves.argmax()] if thing.trained else scores.groups.last_of(thing.number)
            best[voxels], groups[voxels] = pieces[segmented.piece_of[voxels]], int(own)
        for thing in self.things:
            if thing.trained:
                self._overrule(thing, scores, segmented.piece_of >= 0)
        voxels = (groups >= 0).nonzero()[:, 0]
        scores.probabilities[voxels] = _with_share(
            scores.probabilities[voxels], groups[voxels], best[voxels], scores.ground
        )
        return scores

    def _may_be(self, thing: Thing, scores: Scores, segmented: SegmentedRegion, voxels: Tensor) -> Tensor:
        """Under its top, a thing has what is of its class or joined to the top, but a kind of roof has no walls."""
        of_class = scores.probabilities[voxels][:, scores.groups.within(thing.leaves)].sum(1) > LIKELY
        roofing = self.taxonomy.known_leaves("roof")[thing.leaves].all()
        shown = (segmented.on_top if roofing else segmented.joined)[voxels]
        return of_class if thing.confined else of_class | shown

    def _overrule(self, thing: Thing, scores: Scores, seen: Tensor) -> None:
        """The network's answer was part of the evidence. Where there is a picture, it now goes to the parent."""
        parent = self.taxonomy.nodes[thing.leaves.argmax()].parent
        for group in scores.groups.within(thing.leaves) if parent is not None else ():
            moved = scores.probabilities[:, group] * seen
            scores.probabilities[:, group] -= moved
            scores.probabilities[:, scores.groups.of_leaf[parent]] += moved


def _with_share(probabilities: Tensor, groups: Tensor, shares: Tensor, ground: Sequence[int]) -> Tensor:
    """With each row's share given to its group. The ground's advantage on the terrain is taken off beforehand."""
    probabilities *= 1 - shares[:, None]
    apart = ~torch.isin(groups, torch.tensor(ground, dtype=torch.int64))
    probabilities[:, ground] *= torch.where(apart, math.exp(-MOST), 1)[:, None]
    return probabilities.scatter_add_(1, groups[:, None], shares[:, None])
