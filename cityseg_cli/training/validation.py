"""Scoring a model as it trains, on fixed crops of held-out clouds, in a time that does not grow with them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from statistics import fmean

import numpy as np
import torch

from cityseg_cli.datasets.stores import Dataset
from cityseg_cli.errors import CitysegError
from cityseg_cli.evaluation.metrics import NothingToScore, Tally, own_classes
from cityseg_cli.training.config import Augmentation, TrainingConfig
from cityseg_cli.training.crops import Batch, CropSource
from cityseg_cli.training.learner import Learner
from cityseg_cli.training.withholding import TrainingClasses
from cityseg_cli.vocabulary.labels import Label

_UNCHANGED = Augmentation(**dict.fromkeys(Augmentation.model_fields, 0))


def for_scoring(config: TrainingConfig, balanced: float) -> TrainingConfig:
    """Single crops, unaugmented, and the same in every run."""
    crops = config.crops.generic(batch=1, class_power=0, balanced=balanced, loss_points=4096, augmentation=_UNCHANGED)
    return config.model_copy(update={"crops": crops, "seed": 0, "hierarchy": True})


def fixed_crops(source: CropSource, count: int, device: torch.device) -> Iterator[Batch]:
    for number in range(count):
        if isinstance(batch := source[number, range(1)], CitysegError):
            raise batch
        yield batch.to(device)


class Validator:
    def __init__(
        self, datasets: Sequence[Dataset], classes: TrainingClasses, stage: int, config: TrainingConfig
    ) -> None:
        self.taxonomy, self.crops = classes.trained, config.validation.crops
        self.sources = [CropSource([dataset], classes, stage, for_scoring(config, 0.5)) for dataset in datasets]

    @torch.no_grad()
    def score(self, learner: Learner, device: torch.device) -> float | None:
        """The mean over the datasets of the mean IoU in the classes of their codes. None if no class is certain."""
        scores = []
        for source in self.sources:
            labels = [Label(" or ".join(self.taxonomy.describe(leaves)), leaves) for leaves in source.targets]
            tally = Tally(own_classes(labels), self.taxonomy)
            membership = np.eye(len(tally.labels) + 1, dtype=np.float32)[tally.owners]
            for batch in fixed_crops(source, self.crops, device):
                shares = learner(batch)[1].softmax(1).cpu().numpy() @ membership
                tally.add(batch.targets.cpu().numpy(), shares.argmax(1), dict(enumerate(labels)))
            with suppress(NothingToScore):
                scores.append(tally.scores().mean_iou)
        return fmean(scores) if scores else None
