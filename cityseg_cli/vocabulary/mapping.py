"""Finding a model's classes, by their words, in a taxonomy that was edited after training."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cityseg_cli.vocabulary.labels import Label
from cityseg_cli.vocabulary.nouns import NewThing
from cityseg_cli.vocabulary.taxonomy import Taxonomy, plain


@dataclass(frozen=True)
class TaxonomyMapping:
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
        """A class that was added, with no trained class under it, is a new thing. So its parent must have one."""
        if label.noise or label.terms or (label.new is None and self.trained_leaves(label.leaves).any()):
            return label
        top = int(label.leaves.argmax())
        new = label.new or NewThing(self.edited.nodes[top].phrases, (top,))
        parents = (next(filter(self._has_trained, self.edited.lineage(parent)), None) for parent in new.parents)
        return replace(label, new=replace(new, parents=tuple(parent for parent in parents if parent is not None)))

    def _has_trained(self, node: int) -> bool:
        return bool(self.trained_leaves(self.edited.covers[node]).any())


def matching_classes(source: Taxonomy, node: int, taxonomy: Taxonomy) -> list[int]:
    """The classes that share a word with this one or, failing that, with the nearest class above it."""
    words = (phrase for above in source.lineage(node) for phrase in source.nodes[above].phrases)
    return next((taxonomy.named(phrase, exact=True) for phrase in words if taxonomy.knows(phrase)), [])


def kept_classes(before: Taxonomy, after: Taxonomy) -> dict[int, int]:
    """For each class of `after` that `before` has too, its place there. A renamed one has its old name as a synonym."""
    names = {plain(node.name): index for index, node in enumerate(before.nodes)}
    kept = {index: names.pop(plain(node.name)) for index, node in enumerate(after.nodes) if plain(node.name) in names}
    for name, old in names.items():
        if after.knows(name) and len(found := after.named(name, exact=True)) == 1:
            kept.setdefault(found[0], old)
    return kept
