"""What speaks for and against each segment being the thing that some words name."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from cityseg_cli.inference.recognition.segments import Hierarchy
from cityseg_cli.network.thing_head import FEATURES
from cityseg_cli.vocabulary.catalogue import catalogue

SHARPNESS = 100.0  # of cosines between pictures and words: about SigLIP's own scale
SAME, RELATED = 0.75, 0.35  # the likeness from which two texts are synonyms, and kinds of one thing
NEIGHBOURLY = 0.08  # the softness with which words take their shape and size from the catalogue's
SIZE_SPREAD = 0.6  # of the logarithm of a thing's side
ROWS = 512  # segments, few enough for their embeddings to stay in the cache
# For each kind in the catalogue, how likely the network is to see each of the `FAMILIES`, then to see it raised.
SHAPES = {
    "ground": (1.0, 0.4, 0.1, 0.05, 0.1, 0.05, 0.05),
    "heap": (0.7, 0.05, 0.4, 0.3, 0.5, 1.0, 0.5),
    "water": (0.4, 1.0, 0.05, 0.05, 0.05, 0.02, 0.05),
    "plant": (0.4, 0.1, 1.0, 0.03, 0.05, 0.05, 0.6),
    "building": (0.05, 0.02, 0.03, 1.0, 0.5, 0.2, 0.95),
    "structure": (0.1, 0.02, 0.15, 0.7, 1.0, 0.6, 0.9),
    "object": (0.1, 0.02, 0.1, 0.3, 0.4, 1.0, 0.8),
}


@dataclass(frozen=True)
class Background:
    """The catalogue's things, which the words are compared with."""

    texts: Tensor  # (things, WIDTH)
    log_sides: Tensor  # (things,)
    shapes: Tensor  # (things, FAMILIES + 1)
    usual: Tensor  # (sizes of window, WIDTH) the mean embedding of a segment: some words are like any aerial picture

    @staticmethod
    def of_catalogue(texts: Tensor, usual: Tensor) -> "Background":
        sides, shapes = zip(*((entry.side, SHAPES[entry.kind]) for entry in catalogue()), strict=True)
        return Background(texts, torch.tensor(sides).log(), torch.tensor(shapes), usual)


class Evidence:
    """For one region. What does not depend on the words is worked out once."""

    def __init__(self, hierarchy: Hierarchy, families: Tensor, background: Background) -> None:
        self.hierarchy, self.background = hierarchy, background
        self.families = hierarchy.leaves @ families
        mean = torch.cat([part.float().mean(0) for part in hierarchy.embeddings.split(ROWS, 1)])
        mean.sub_(background.usual.mean(0) / 2).mul_(SHARPNESS)
        rivals = mean @ background.texts.T
        self.most = rivals.amax(1)
        self.rivals = rivals.sub_(self.most[:, None]).clamp_(min=-60).exp_()
        self.looks = functional.normalize(mean.sub_(background.usual.mean(0) * SHARPNESS / 2))
        self.lasting = torch.cat([level.unique() for level in hierarchy.levels]).bincount()

    def features(self, text: Tensor, leaves: Tensor, hidden: Tensor | None = None) -> Tensor:
        """(segments, features). `leaves` are one for those of a trained class. `hidden` things are left out."""
        hierarchy, background = self.hierarchy, self.background
        centre = background.texts.mean(0)
        likeness = functional.normalize(background.texts - centre) @ functional.normalize(text - centre, dim=0)
        known = torch.ones_like(likeness, dtype=torch.bool) if hidden is None else ~hidden
        weights = (likeness / NEIGHBOURLY).where(known, -torch.inf).softmax(0)

        by_window = torch.cat([part.float() @ text for part in hierarchy.embeddings.split(ROWS, 1)], 1)
        by_window = (by_window - (background.usual @ text)[:, None] / 2) * SHARPNESS
        match = by_window.mean(0)
        sets = torch.stack([likeness < SAME, likeness < RELATED], 1) & known[:, None]
        sums = self.rivals @ torch.column_stack([sets.float(), weights])
        rivals, unrelated, alike = sums.log().T + self.most
        lead = match - rivals

        side = hierarchy.areas.log() / 2
        usual_side = weights @ background.log_sides
        spread = (weights @ (background.log_sides - usual_side).square() + SIZE_SPREAD**2).sqrt()
        size, shape = (side - usual_side) / spread, weights @ background.shapes
        family = (self.families @ shape[:-1] + 0.02).log()
        raised = (hierarchy.raised * shape[-1] + (1 - hierarchy.raised) * (1 - shape[-1])).log()

        # Among the region's segments, a thing that is there stands out, and is about as good as the best.
        areas = hierarchy.areas[: hierarchy.levels.shape[1]]
        plausible = (family + raised) / 2 - size.clamp(max=0).square() / 4
        best_match, best_lead = ((values + plausible).max() for values in (match, lead))
        usual_match = match[: len(areas)] @ areas / areas.sum()
        exemplar = functional.normalize((2 * (lead + match / 2 + plausible)).softmax(0) @ self.looks, dim=0)
        columns = {  # each is scaled to a spread of about one
            "match": (match - 8) / 4,
            "narrow_match": (by_window[0] - match) / 2,
            "wide_match": (by_window[-1] - match) / 2,
            "match_gap": ((match - best_match) / 3).asinh(),
            "match_rise": (match - usual_match) / 4,
            "usual_match": background.usual.mean(0) @ text * SHARPNESS / 2 - 3,
            "like_the_best": self.looks @ exemplar * 3 - 2,
            "lead": (lead / 3).asinh(),
            "lead_over_unrelated": ((match - unrelated) / 3).asinh(),
            "neighbours_lead": ((alike - unrelated) / 3).asinh(),
            "lead_gap": ((lead - best_lead) / 3).asinh(),
            "best_lead": best_lead / 4,
            "small": size.clamp(-5, 0) / 2,
            "large": size.clamp(0, 5) / 2,
            "family": family,
            "raised": raised,
            "compactness": hierarchy.compactness.sqrt(),
            "lasting": self.lasting.log(),
            "own_class": (hierarchy.leaves @ leaves).sqrt(),
        }
        return torch.stack([columns[name].expand_as(match) for name in FEATURES], 1)
