"""Overall accuracy, mean accuracy and IoU, from true codes that may each allow several classes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cityseg_cli.errors import CitysegError
from cityseg_cli.vocabulary.labels import Label, share_leaves
from cityseg_cli.vocabulary.taxonomy import Taxonomy

OTHER = "(other)"


@dataclass(frozen=True)
class ClassScore:
    name: str
    points: int  # certainly of this class
    iou: float | None  # percentages; None where there is nothing to divide by
    recall: float | None
    precision: float | None


@dataclass(frozen=True)
class Scores:
    overall_accuracy: float
    mean_accuracy: float
    mean_iou: float
    classes: list[ClassScore]
    names: list[str]  # of the confusion matrix's rows (true) and columns (predicted)
    confusion: list[list[int]]
    points: int  # in the confusion matrix
    ambiguous_points: int  # their code allows several classes: they count only against a class that it excludes
    unlabelled_points: int


class Tally:
    """Counts pooled over files. Class 0 is everything that no label covers."""

    def __init__(self, labels: Sequence[Label], taxonomy: Taxonomy) -> None:
        self.labels, self.owners = labels, share_leaves(labels, taxonomy)
        self.confusion = np.zeros((len(labels) + 1, len(labels) + 1), np.int64)
        self.excluded = np.zeros(len(labels) + 1, np.int64)
        self.ambiguous = self.unlabelled = 0

    def add(self, codes: NDArray[Any], predicted: NDArray[Any], meanings: Mapping[int, Label]) -> None:
        size = len(self.confusion)
        pairs, counts = np.unique(codes.astype(np.int64) * size + predicted, return_counts=True)
        for pair, count in zip(pairs.tolist(), counts.tolist(), strict=True):
            code, chosen = divmod(pair, size)
            allowed = self._allowed(meanings[code]) if code in meanings else []
            if len(allowed) == 1:
                self.confusion[allowed[0], chosen] += count
            elif allowed:
                self.ambiguous += count
                self.excluded[chosen] += count * (chosen not in allowed)
            else:
                self.unlabelled += count

    def _allowed(self, truth: Label) -> list[int]:
        """A code that says just what a label says is that label, even beside a more specific one."""
        same = [n for n, label in enumerate(self.labels, start=1) if np.array_equal(label.leaves, truth.leaves)]
        return same[:1] or np.unique(self.owners[truth.leaves]).tolist()

    def scores(self) -> Scores:
        """The means leave out class 0, and classes that no point certainly has."""
        hits, true = self.confusion.diagonal(), self.confusion.sum(1)
        chosen = self.confusion.sum(0) + self.excluded
        scored = np.flatnonzero(true[1:]) + 1
        if not len(scored):
            asked = ", ".join(label.words for label in self.labels) or "any class"
            raise CitysegError(f"No true code says for certain that a point is one of: {asked}. Check --dataset.")

        def percent(part: int, whole: int) -> float | None:
            return float(100 * part / whole) if whole else None

        union = (true + chosen - hits) * (true > 0)
        classes = [
            ClassScore(label.words, int(true[n]), *(percent(hits[n], whole[n]) for whole in (union, true, chosen)))
            for n, label in enumerate(self.labels, start=1)
        ]
        return Scores(
            overall_accuracy=float(100 * hits.sum() / true.sum()),
            mean_accuracy=float(100 * np.mean(hits[scored] / true[scored])),
            mean_iou=float(100 * np.mean(hits[scored] / union[scored])),
            classes=classes,
            names=[OTHER, *(label.words for label in self.labels)],
            confusion=self.confusion.tolist(),
            points=int(true.sum()),
            ambiguous_points=self.ambiguous,
            unlabelled_points=self.unlabelled,
        )


def own_classes(meanings: Sequence[Label]) -> list[Label]:
    """The classes that these codes stand for. A list of names that overlaps another code's is a doubt, not a class."""
    distinct = list({label.leaves.tobytes(): label for label in meanings}.values())
    overlaps = Counter(a.words for a in distinct for b in distinct if (a.leaves & b.leaves).any())
    return [label for label in distinct if " or " not in label.words or overlaps[label.words] == 1]
