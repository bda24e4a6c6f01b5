"""The middle of a very wide roof, from where the network sees no wall, is roof and not ground."""

import torch

from cityseg_cli.inference.scores import Scores
from cityseg_cli.vocabulary.taxonomy import REST, Taxonomy


class WideRoofs:
    def __init__(self, taxonomy: Taxonomy) -> None:
        roof = next(filter(taxonomy.knows, ("roof", "building")), None)
        self.leaf_sets = [taxonomy.known_leaves("ground", "water"), taxonomy.leaves(REST + roof)] if roof else []

    def __call__(self, scores: Scores) -> Scores:
        if self.leaf_sets and scores.voxels.lift.any():
            ground, roof = map(scores.groups.within, self.leaf_sets)
            lifted = torch.from_numpy(scores.voxels.lift > 0)
            moved = scores.probabilities[:, ground] * lifted[:, None]
            scores.probabilities[:, ground] -= moved
            scores.probabilities[:, int(roof[0])] += moved.sum(1)
        return scores
