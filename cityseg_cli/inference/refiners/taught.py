"""Correcting a region's scores by a taught model's examples."""

from dataclasses import replace

import numpy as np
import torch

from cityseg_cli.inference.refiners.surfaces import Surfaces
from cityseg_cli.inference.scores import Scores
from cityseg_cli.inference.teaching.comparing import Comparer, label_gains
from cityseg_cli.inference.teaching.correcting import Corrector, covered, local_weights, meaning_leaves
from cityseg_cli.inference.teaching.describing import Describer, base_leaves
from cityseg_cli.network.checkpoint import Checkpoint
from cityseg_cli.network.teaching import Teaching


class Taught:
    def __init__(self, model: Checkpoint, teaching: Teaching, device: torch.device, asked: Surfaces | None) -> None:
        """It looks at the picture for its own ends. If labels have `asked` for it, that answer stays in the scores."""
        self.model, self.teaching, self.asked = model, teaching, asked
        self.describer = Describer(model, teaching, device)
        self.gains = label_gains(teaching, model.trained_taxonomy)
        self.leaf_sets = [*self.describer.leaf_sets, *base_leaves(model.taxonomy)]
        self.leaf_sets += [meaning_leaves(meaning, model.taxonomy) for meaning in self.gains]

    def __call__(self, scores: Scores) -> Scores:
        given = scores if self.asked else replace(scores, probabilities=scores.probabilities.clone())
        fused, described = self.describer(given)
        if self.asked:
            scores = replace(fused, blind_to_panels=fused.blind_to_panels and self.asked.panels_asked)
        voxels, supervoxels = scores.voxels, described.supervoxels
        comparer, middles = Comparer(described.descriptors, self.model.trained_taxonomy), supervoxels.middles
        places, weights, own = voxels.xyz[middles] + np.array(scores.origin), [], []
        for example in self.teaching.examples:
            meaning = example.statement.meaning
            weight = comparer.general_weights(self.teaching.likeness, example.exemplars, meaning) * self.gains[meaning]
            if (local := local_weights(example, places, voxels.colour[middles])) is not None:
                weight += local
                own.append(example)
            weights.append((meaning, weight))
        corrector, probabilities = Corrector(scores.groups, self.model.taxonomy), scores.probabilities
        corrector.mix(probabilities, weights, torch.from_numpy(supervoxels.of_voxel))
        if own:
            order = np.argsort(voxels.xyz[:, 0])
            kinds = comparer.kinds.argmax(1).numpy()[supervoxels.of_voxel[order]]
            xyz = voxels.xyz[order] + np.array(scores.origin)
            for meaning, rows in covered(own, xyz, described.on_top[order], kinds):
                probabilities[order[rows]] = corrector.stated(probabilities[order[rows]], meaning)
        return scores
