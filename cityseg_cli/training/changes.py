"""What fine-tuning did to each class."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from cityseg_cli.training.crops import CropSource
from cityseg_cli.training.learner import Learner
from cityseg_cli.training.replay import StartingModel
from cityseg_cli.training.validation import fixed_crops

FEWEST = 50  # sampled points, under which a percentage means little
LEAST_SHARE, WELL_KEPT = 0.1, 80  # percent: a rarer class is listed only if it is labelled, or kept worse in simulation


@dataclass(frozen=True)
class ClassChange:
    """Of a class with all under it, in percent. Pairs are before and after. None stands for too few points."""

    name: str
    share: tuple[float, float]  # of the points of the user's clouds
    recall: tuple[float, float] | None  # of the points that are labelled as this class
    kept: float | None  # of the points of the user's clouds that had this class, and whose labels allow it
    kept_simulated: float | None  # of the points of the replayed towns that had it


@dataclass(frozen=True)
class Comparison:
    start: StartingModel
    learner: Learner
    everywhere: CropSource  # the user's clouds, evenly
    labelled: CropSource
    simulated: CropSource

    def changes(self, crops: int) -> list[ClassChange]:
        (before, after, targets), (first, last, labels), (old, new, _) = (
            self._answers(source, crops) for source in (self.everywhere, self.labelled, self.simulated)
        )
        taxonomy, allowed, stated = self.learner.taxonomy, self.everywhere.allowed, self.labelled.allowed
        changes = []
        for node, leaves in zip(taxonomy.nodes, taxonomy.covers, strict=True):
            truly, possibly = ~(stated @ ~leaves)[labels], (allowed @ leaves)[targets]
            had, has = leaves[before], leaves[after]
            found = _percent(leaves[first[truly]]), _percent(leaves[last[truly]])
            change = ClassChange(
                node.name,
                (100 * float(had.mean()), 100 * float(has.mean())),
                None if found[0] is None or found[1] is None else (found[0], found[1]),
                _percent(has[had & possibly]),
                _percent(leaves[new[leaves[old]]]),
            )
            harmed = change.kept_simulated is not None and change.kept_simulated < WELL_KEPT
            if change.recall or harmed or max(change.share) >= LEAST_SHARE:
                changes.append(change)
        return changes

    @torch.no_grad()
    def _answers(self, source: CropSource, crops: int) -> NDArray[Any]:
        """(3, points): the leaf before, the leaf after, and the target."""
        columns, device = [], self.start.classes.device
        old = torch.tensor(self.start.old, device=device)
        for batch in fixed_crops(source, crops, device):
            columns.append(
                torch.stack([old[self.start(batch).argmax(1)], self.learner(batch)[1].argmax(1), batch.targets])
            )
        return torch.cat(columns, 1).cpu().numpy()


def _percent(hits: NDArray[np.bool_]) -> float | None:
    return 100 * float(hits.mean()) if len(hits) >= FEWEST else None
