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
from cityseg_cli.vocabulary.taxonomy import Leaves, Taxonomy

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
        self.truths: dict[bytes, Leaves] = {}
        self.counts: Counter[tuple[bytes, int]] = Counter()  # by true set of leaves and predicted class
        self.unlabelled = 0

    def add(self, codes: NDArray[Any], predicted: NDArray[Any], meanings: Mapping[int, Label]) -> None:
        size = len(self.labels) + 1
        pairs, counts = np.unique(codes.astype(np.int64) * size + predicted, return_counts=True)
        for pair, count in zip(pairs.tolist(), counts.tolist(), strict=True):
            code, chosen = divmod(pair, size)
            if code in meanings:
                key = meanings[code].leaves.tobytes()
                self.truths[key] = meanings[code].leaves
                self.counts[key, chosen] += count
            else:
                self.unlabelled += count

    def _allowed(self, truth: Leaves) -> list[int]:
        """Where the truth has codes for both roof and solar panel, its "roof" does not mean the panels on it."""
        allowed = np.unique(self.owners[truth]).tolist()
        if any(np.array_equal(label.leaves, truth) for label in self.labels):
            told_apart = self.truths.keys() - {truth.tobytes()}
            return [number for number in allowed if self.labels[number - 1].leaves.tobytes() not in told_apart]
        return allowed

    def scores(self) -> Scores:
        """The means leave out class 0, and classes that no point certainly has."""
        size, ambiguous = len(self.labels) + 1, 0
        confusion, excluded = np.zeros((size, size), np.int64), np.zeros(size, np.int64)
        allowed = {key: self._allowed(truth) for key, truth in self.truths.items()}
        for (key, predicted), count in self.counts.items():
            if len(allowed[key]) == 1:
                confusion[allowed[key][0], predicted] += count
            else:
                ambiguous += count
                excluded[predicted] += count * (predicted not in allowed[key])
        hits, true = confusion.diagonal(), confusion.sum(1)
        chosen = confusion.sum(0) + excluded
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
            confusion=confusion.tolist(),
            points=int(true.sum()),
            ambiguous_points=ambiguous,
            unlabelled_points=self.unlabelled,
        )


def own_classes(meanings: Sequence[Label]) -> list[Label]:
    """The classes that these codes stand for. A list of names that overlaps another code's is a doubt, not a class."""
    distinct = list({label.leaves.tobytes(): label for label in meanings}.values())
    overlaps = Counter(a.words for a in distinct for b in distinct if (a.leaves & b.leaves).any())
    return [label for label in distinct if " or " not in label.words or overlaps[label.words] == 1]
