"""Using a model with a taxonomy that was edited after it was trained."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cityseg_cli.vocabulary.labels import Label, NewThing
from cityseg_cli.vocabulary.matching import kept_classes
from cityseg_cli.vocabulary.taxonomy import Taxonomy


@dataclass(frozen=True)
class Graft:
    trained: Taxonomy
    edited: Taxonomy

    @cached_property
    def places(self) -> NDArray[np.intp]:
        """Each trained leaf's node in the edited tree, or -1. A removed class falls to the nearest one above it."""
        kept = {old: new for new, old in kept_classes(self.trained, self.edited).items()}
        lineages = map(self.trained.lineage, range(len(self.trained.nodes)))
        return np.array([next((kept[node] for node in lineage if node in kept), -1) for lineage in lineages])

    def trained_leaves(self, values: NDArray[Any]) -> NDArray[Any]:
        """From a value for each edited leaf to one for each trained leaf: zero if it has no place."""
        return np.append(values, np.zeros(1, values.dtype))[self.places]

    def mark_new(self, label: Label) -> Label:
        """A class that was added, with no trained class under it, is a new thing."""
        if label.new or self.trained_leaves(label.leaves).any():
            return label
        top = self.edited.nodes[int(label.leaves.argmax())]
        lineage = self.edited.lineage(top.parent)
        parents = (above for above in lineage if self.trained_leaves(self.edited.covers[above]).any())
        parent = next(parents, None)
        return replace(label, new=NewThing(top.phrases, () if parent is None else (parent,)))
