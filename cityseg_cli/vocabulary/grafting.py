"""Using a model with a taxonomy that was edited after it was trained."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cityseg_cli.vocabulary.labels import Label, NewThing
from cityseg_cli.vocabulary.taxonomy import Taxonomy, plain


@dataclass(frozen=True)
class Graft:
    trained: Taxonomy
    edited: Taxonomy

    @cached_property
    def places(self) -> NDArray[np.intp]:
        """Each trained leaf's node in the edited tree, or -1.

        A renamed class keeps its old name as a synonym. A removed one falls to the nearest class above it.
        """
        old = [plain(node.name) for node in self.trained.nodes]
        added = [(index, node) for index, node in enumerate(self.edited.nodes) if plain(node.name) not in old]
        by_name = {plain(synonym): index for index, node in added for synonym in node.synonyms}
        by_name |= {plain(node.name): index for index, node in enumerate(self.edited.nodes)}
        lineages = ([old[above] for above in self.trained.lineage(leaf)] for leaf in range(len(old)))
        return np.array([next((by_name[name] for name in names if name in by_name), -1) for names in lineages])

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
