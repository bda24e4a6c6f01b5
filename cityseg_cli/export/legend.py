"""What the words of a legend mean, as far as the standard taxonomy knows them."""

from collections.abc import Mapping, Sequence

import numpy as np

from cityseg_cli.clouds.labels import NONE_OF_THEM
from cityseg_cli.errors import CitysegError
from cityseg_cli.vocabulary.labels import Noise, recorded_leaves, split_labels
from cityseg_cli.vocabulary.schemes import asprs_labels
from cityseg_cli.vocabulary.taxonomy import DEFAULT_TAXONOMY, Leaves, plain
from cityseg_cli.vocabulary.taxonomy_file import read_taxonomy

Words = str | Sequence[str]  # a list, or one text with commas


class Legend:
    """Labels are numbers, with 0 for none of them. A word of a model of the user's own covers no class."""

    def __init__(
        self,
        words: Sequence[str],
        classes: Mapping[str, Sequence[str]] | None = None,
        label_of_code: Mapping[int, int] | None = None,
    ) -> None:
        """With `label_of_code`, the labels stand for the points' classes."""
        self.words, self._classes, self.label_of_code = tuple(words), classes or {}, label_of_code
        self.names = (NONE_OF_THEM, *words)
        self._noise = [Noise.named(name) for name in words]
        self._taxonomy = read_taxonomy(DEFAULT_TAXONOMY)
        self._asprs = {label.words: label.leaves for label in asprs_labels(self._taxonomy)}
        self._leaves = np.array([self._covered(name) for name in self.names])

    def _covered(self, *phrases: str, parts: bool = True) -> Leaves:
        recorded = (recorded_leaves(words, self._classes, self._taxonomy, parts) for words in phrases)
        return np.any([*recorded, *(self._asprs[words] for words in map(plain, phrases) if words in self._asprs)], 0)

    def within(self, *phrases: str) -> set[int]:
        """The labels that cover nothing but these classes."""
        outside = self._leaves & ~self._covered(*phrases)
        return set(np.flatnonzero(self._leaves.any(1) & ~outside.any(1)).tolist())

    def meeting(self, *phrases: str) -> set[int]:
        """The labels that cover some of these classes."""
        return set(np.flatnonzero((self._leaves & self._covered(*phrases)).any(1)).tolist())

    def covering(self, phrase: str) -> set[int]:
        """The labels that cover the whole of this class, with no conditions."""
        wanted = self._covered(phrase)
        return {label for label in self.meeting(phrase) if self._covered(self.names[label], parts=False)[wanted].all()}

    def taken_from(self, label: int) -> set[int]:
        """The more specific labels that took points from this one, as "solar panel" does from "roof"."""
        sizes, sharing = self._leaves.sum(1), self.meeting(self.names[label])
        return {other for other in sharing if sizes[other] < sizes[label]}

    def roofs(self) -> set[int]:
        """The labels that show a whole building from above."""
        return self.covering("roof") & self.within("building")

    def ground(self) -> set[int]:
        """The labels of the ground, or none unless they make up the whole of it, and have no roofs or trees too."""
        labels = self.meeting("ground")
        return labels if self.covering("ground") and labels.isdisjoint(self.meeting("roof", "tree")) else set()

    def noise(self, kinds: Noise = Noise.LOW | Noise.HIGH) -> set[int]:
        """The labels that cover nothing but these kinds of noise."""
        return {label for label, own in enumerate(self._noise, start=1) if own and own in kinds}

    def noise_label(self, kind: Noise) -> int:
        return kind.label_among(self._noise)

    def select(self, keep: Words | None, drop: Words | None) -> set[int]:
        """A word picks its label, and those wholly beneath it: "ground" also picks "road"."""
        kept = set(range(len(self.names))) if keep is None else self._named("--keep", keep)
        if chosen := kept - (set() if drop is None else self._named("--drop", drop)):
            return chosen
        raise CitysegError("--drop leaves no label to export. Drop fewer.")

    def _named(self, option: str, phrases: Words) -> set[int]:
        named: set[int] = set()
        for phrase, _ in split_labels(phrases):
            found = {label for label, name in enumerate(self.names) if plain(name) == plain(phrase)}
            if plain(phrase) == "none":
                found = {0}
            elif self._taxonomy.knows(phrase):  # not "low vegetation", whose classes are those of the high
                found |= self.within(phrase)
            else:
                found |= self.noise(Noise.named(phrase))
            if not found:
                raise CitysegError(
                    f"{option} {phrase}: the cloud has no such label. Choose from {', '.join(self.words)} and none, "
                    "or segment it again with this one."
                )
            named |= found
        return named
