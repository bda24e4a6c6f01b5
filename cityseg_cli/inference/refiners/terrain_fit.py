"""Fitting the terrain to the network's ground, for the last stage to measure each point against."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from cityseg_cli.geometry.facets import facet_grid
from cityseg_cli.geometry.spikes import spike_points
from cityseg_cli.geometry.terrain import Terrain
from cityseg_cli.inference.scores import Scores
from cityseg_cli.inference.things import Thing
from cityseg_cli.vocabulary.taxonomy import Taxonomy


class TerrainFit:
    def __init__(self, taxonomy: Taxonomy, things: Sequence[Thing]) -> None:
        """Water is part of the terrain, and so are new kinds of ground."""
        self.leaf_sets = [taxonomy.known_leaves("ground", "water")]
        self.new_labels = [thing.number for thing in things if self.leaf_sets[0][thing.leaves].all()]

    def __call__(self, scores: Scores) -> Scores:
        groups = [*scores.groups.within(self.leaf_sets[0]).tolist(), *map(scores.groups.last_of, self.new_labels)]
        xyz, found = scores.voxels.xyz, np.flatnonzero(scores.probabilities[:, groups].sum(1).numpy() > 0.5)
        if not len(found):
            return scores
        size, shape = facet_grid(xyz)
        on_spikes = spike_points(xyz, found, size, shape)
        rows = torch.from_numpy(found[on_spikes])
        others = scores.probabilities[rows]
        others[:, groups] *= 1e-6
        scores.probabilities[rows] = others / others.sum(1, keepdim=True)
        return replace(scores, terrain=Terrain.fit(xyz, found[~on_spikes], size, shape), ground=groups)
