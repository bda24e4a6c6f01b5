"""The nouns of a label: classes, groups and new things, in English or another language."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

import numpy as np

from cityseg_cli.errors import CitysegError
from cityseg_cli.vocabulary.groups import group_named
from cityseg_cli.vocabulary.languages import is_foreign, translate, without_accents
from cityseg_cli.vocabulary.lexicon import Lexicon, Meaning
from cityseg_cli.vocabulary.qualifiers import qualifiers
from cityseg_cli.vocabulary.taxonomy import REST, Leaves, Taxonomy, plain, singulars

ALSO = {"wall": "facade", "pavement": "road"}  # words that also mean a second class
PARAPHRASE = 0.63  # the score from which a further word does not narrow a class: "leisure pool", but not "school bus"


@dataclass(frozen=True)
class NewThing:
    """Something that the model was not trained on."""

    phrases: tuple[str, ...]
    parents: tuple[int, ...]  # the nodes that it may be a part of; none for a new base class

    def meaning(self, taxonomy: Taxonomy) -> str:
        parents = " or ".join(taxonomy.nodes[parent].name for parent in self.parents)
        return f"new, under {parents}" if parents else "new"


@dataclass(frozen=True)
class Noun:
    words: str = field(compare=False)
    leaves: frozenset[int] = frozenset()
    new: NewThing | None = None

    @staticmethod
    def of(words: str, leaves: Leaves) -> "Noun":
        return Noun(words, frozenset(np.flatnonzero(leaves).tolist()))

    def mask(self, taxonomy: Taxonomy) -> Leaves:
        return np.isin(np.arange(len(taxonomy.nodes)), list(self.leaves))

    def classes(self, taxonomy: Taxonomy) -> Leaves:
        """Its leaves, or those of the classes that it is a part of."""
        return np.asarray(taxonomy.covers[list(self.new.parents)].any(0)) if self.new else self.mask(taxonomy)

    def meaning(self, taxonomy: Taxonomy) -> str:
        if self.new:
            return f"{self.new.phrases[0]} ({self.new.meaning(taxonomy)})"
        *others, last = taxonomy.describe(self.mask(taxonomy))
        return f"({', '.join(others)} or {last})" if others else last


class Nouns:
    """Reads nouns in one taxonomy. Its own words come first, then groups, the lexicon and other languages."""

    def __init__(self, taxonomy: Taxonomy) -> None:
        self.taxonomy, self.lexicon = taxonomy, Lexicon(taxonomy)

    def is_name(self, words: str) -> bool:
        """Whether these English words belong together, whatever each means alone."""
        return self._listed(words) is not None or not set(singulars(plain(words))).isdisjoint(qualifiers().names)

    def in_english(self, words: str) -> str:
        english = self.is_name(words) or self.lexicon.listed(words)
        return words if english else translate(words) or words

    def known(self, words: str) -> Noun | None:
        """The classes that the words name, if no guess is needed."""
        leaves = self._listed(words)
        if leaves is None and not self.lexicon.listed(words):
            leaves = self._padded(plain(words))
        if leaves is None and (english := self.in_english(words)) != words:
            leaves = self._listed(words := english)
        if leaves is None:
            return None
        also = filter(None, map(ALSO.get, singulars(plain(words))))
        return Noun.of(words, leaves | self.taxonomy.known_leaves(*also))

    def read(self, words: str) -> Noun:
        noun = self.known(words) or (self._under_class(words) if "/" in words else self._guessed(words))
        if not (noun.leaves or noun.new):
            raise CitysegError(f"This model has none of the classes of '{words}'. {self.taxonomy.hint('')}")
        return noun

    def _listed(self, words: str) -> Leaves | None:
        if self.taxonomy.knows(plain(words).removeprefix(REST)):
            return self.taxonomy.leaves(words)
        if group := group_named(words):
            return group.leaves(self.taxonomy)
        meaning = self.lexicon.listed(words)
        if meaning and meaning.nodes and not meaning.part:
            return np.asarray(self.taxonomy.covers[list(meaning.nodes)].any(0))
        return None

    def _padded(self, words: str) -> Leaves | None:
        """A class with words that say nothing more: "roof areas", "parking spaces for cars"."""
        name, _, purpose = words.partition(" for ")
        name = " ".join(word for word in name.split() if set(singulars(word)).isdisjoint(qualifiers().neutral))
        if not purpose:
            return self._listed(name)
        meaning = self.lexicon.listed(name)
        return self._listed(name) if meaning and self._is_usual(purpose, meaning) else None

    def _is_usual(self, words: str, meaning: Meaning) -> bool:
        """Whether each word is in some name of the class."""
        names = (phrase for phrase, other in self.lexicon.meanings.items() if other == meaning)
        usual = {_stem(word) for phrase in (*names, *qualifiers().neutral) for word in phrase.split()}
        return usual.issuperset(map(_stem, words.split()))

    def _under_class(self, words: str) -> Noun:
        above, _, own = (part.strip() for part in words.rpartition("/"))
        if not (above and own):
            raise CitysegError(f"Cannot read the label '{words}'. Give a class, then a thing in it: roof/green roof.")
        above = above.rpartition("/")[2]
        parent = self.known(above) or Noun.of(above, self.taxonomy.leaves(above))
        if not (named := self.known(own)):
            tops = (leaf for leaf in sorted(parent.leaves) if self.taxonomy.nodes[leaf].parent not in parent.leaves)
            return Noun(words, new=NewThing((plain(own),), tuple(tops)))
        if leaves := named.leaves & parent.leaves:
            return Noun(words, leaves)
        raise CitysegError(f"In '{words}', the class '{own}' is not under '{above}'. Put a comma between two labels.")

    def _guessed(self, words: str) -> Noun:
        words = plain(self.in_english(words))
        if words.startswith(REST):
            return Noun.of(words, self.taxonomy.leaves(words))
        if not (self.is_name(words) or self.lexicon.listed(words)):
            self._check_plain(words)
        meaning = self.lexicon.read(words)
        if not meaning.nodes:
            raise CitysegError(
                f"'{words}' is not a known class, nor like anything that a survey shows. If it is such a thing, say "
                f'what it is a part of, as in "roof/{words}". {self.taxonomy.hint(words)}'
            )
        if meaning.part or (meaning.score < PARAPHRASE and self._is_narrower(words, meaning)):
            return Noun(words, new=NewThing((words,), meaning.nodes))
        return Noun.of(words, np.asarray(self.taxonomy.covers[list(meaning.nodes)].any(0)))

    def _check_plain(self, words: str) -> None:
        """Refuses what is no English noun phrase, of which CLIP would read only a part."""
        every = words.split()
        if any(map(is_foreign, every)) and (not words.isascii() or self._english.isdisjoint(map(_stem, every))):
            raise CitysegError(
                f"Cannot read all of '{words}'. In other languages only classes, groups and colours are understood. "
                f'Say the rest in English, or name a new thing with its class: "roof/moss".'
            )
        for word, following in pairwise(every):
            is_plural = self.taxonomy.knows(word) and word not in self.lexicon.meanings
            if is_plural and following != "of":
                rest = words.partition(f"{word} ")[2]
                raise CitysegError(f"Cannot tell which {word} are '{rest}'. {WHAT_IS_READ}")

    @cached_property
    def _english(self) -> set[str]:
        return {_stem(word) for phrase in self.lexicon.meanings for word in phrase.split()}

    def _is_narrower(self, words: str, meaning: Meaning) -> bool:
        """A class's word beside one that none of its names has, as in "school bus" and "bus depot"."""
        classes = self.taxonomy.covers[list(meaning.nodes)].any(0)
        every = words.split()
        spans = (" ".join(every[start:end]) for end in range(len(every) + 1) for start in range(end))
        named = (leaves for leaves in map(self._listed, spans) if leaves is not None)
        return not self._is_usual(words, meaning) and any((leaves & classes).any() for leaves in named)


WHAT_IS_READ = (
    'A class can be narrowed by colour, height, length, area, slope or the way it faces, and by "on", "near", "under", '
    '"with" and "except", as in "red roofs larger than 100 m2".'
)


def _stem(word: str) -> str:
    return without_accents(word).removesuffix("s").removesuffix("e").removesuffix("i").removesuffix("y")
