"""Reading words that the taxonomy does not have, by their similarity to those of the lexicon.

Similarity alone cannot tell a synonym from a new thing: "skylight" is as near to "roof" as "rooftop" is. So the lexicon
has examples of both, and of words that mean nothing here, and a kernel regression over them decides.

That regression follows the noun, and takes "school bus" for a bus as readily as "ordinary bus". So a second one judges
each further word by itself, from examples of words that change how a thing looks and of words that do not.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache, cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from cityseg_cli.documents import Settings, read_document
from cityseg_cli.errors import CitysegError
from cityseg_cli.files import BUNDLED_PHRASES, TAXONOMIES
from cityseg_cli.vocabulary.catalogue import BASES, catalogue
from cityseg_cli.vocabulary.languages import without_accents
from cityseg_cli.vocabulary.qualifiers import qualifiers
from cityseg_cli.vocabulary.taxonomy import DEFAULT_TAXONOMY, Taxonomy, plain, singulars
from cityseg_cli.vocabulary.taxonomy_file import read_taxonomy
from cityseg_cli.vocabulary.text import embed_phrases, save_phrases, unit

LEXICON = TAXONOMIES / "lexicon.yaml"
SYNONYM = 0.35  # the score from which words are taken for a synonym, not for some part of the class
MEANINGFUL = 0.12  # the score below which they are refused
DOUBT = 0.2  # added to the visibility of a word that no class's name has: jargon mostly names a kind
INVISIBLE, VISIBLE = -0.3, 0.8  # visibilities under which a word never narrows a class, and over which it always does
_WIDTH, _RIDGE = 0.5, 0.3  # of the kernel


class _LexiconFile(Settings):
    version: Literal[1]
    same: dict[str, tuple[str, ...]]
    kinds: dict[str, tuple[str, ...]]
    visible: tuple[str, ...]
    invisible: tuple[str, ...]
    unrelated: tuple[str, ...]


@dataclass(frozen=True)
class Meaning:
    nodes: tuple[int, ...]  # none for words that mean nothing here
    part: bool = False  # a new thing under those nodes, not the whole of them


@cache
def _file() -> _LexiconFile:
    return read_document(LEXICON, _LexiconFile)


def _entries() -> list[tuple[str, str, bool]]:
    """Each phrase, the class that it goes with, and whether it is only a part of it."""
    sections = (_file().same, False), (_file().kinds, True)
    return [(phrase, name, part) for section, part in sections for name, all_ in section.items() for phrase in all_]


def stems(phrases: Iterable[str]) -> set[str]:
    """Of all their words, so that "parked" is "parking", "hipped" is "hip" and "lorries" is "lorry"."""
    words = (without_accents(word) for phrase in phrases for word in phrase.split())
    return {re.sub(r"(?<=..)(.)(?:\1?(?:ings?|ed)|[eiy]*s?)$", r"\1", word) for word in words}


def _embedded(phrases: Sequence[str]) -> NDArray[np.float32]:
    return unit(np.array(list(embed_phrases(phrases).values()), np.float32))


@cache
def _regression(examples: tuple[str, ...]) -> Callable[[str], NDArray[np.float64]]:
    """Kernel ridge regression on text embeddings: a function from a phrase to the weight of each example's answer."""
    texts = _embedded(examples)
    mean = texts.mean(0)

    def kernel(others: NDArray[np.float32]) -> NDArray[np.float32]:
        return np.asarray(np.exp((unit(others - mean) @ unit(texts - mean).T - 1) / _WIDTH))

    inverse = np.linalg.inv(kernel(texts) + _RIDGE * np.eye(len(examples)))
    return lambda phrase: kernel(_embedded([phrase]))[0] @ inverse


def _visibility(word: str) -> float:
    """From about -1 for a word that a survey cannot show, such as "ordinary", to 1 for one such as "thatched"."""
    examples = dict.fromkeys(_file().visible, 1) | dict.fromkeys(_file().invisible, -1)
    return examples.get(word) or float(_regression(tuple(examples))(word) @ list(examples.values()))


@dataclass(frozen=True)
class Lexicon:
    """The lexicon, limited to this taxonomy's classes."""

    taxonomy: Taxonomy

    @cached_property
    def meanings(self) -> dict[str, Meaning]:
        taxonomy, meanings = self.taxonomy, dict.fromkeys(_file().unrelated, Meaning(()))
        for phrase, name, part in _entries():
            if taxonomy.knows(name):
                meanings[plain(phrase)] = Meaning(tuple(taxonomy.named(name)), part)
        own = (plain(phrase) for node in taxonomy.nodes for phrase in node.phrases)
        return meanings | {phrase: Meaning(tuple(taxonomy.named(phrase))) for phrase in own}

    def listed(self, words: str) -> Meaning | None:
        return next(filter(None, map(self.meanings.get, singulars(plain(words)))), None)

    def read(self, words: str) -> Meaning:
        """CLIP is loaded only for words that are listed nowhere and were not read before."""
        words = plain(words)
        try:
            return self.listed(words) or self._missing_class(words) or self._most_similar(words)
        except CitysegError as error:
            raise CitysegError(f"{error} {self.taxonomy.hint(words)}") from error

    def _missing_class(self, words: str) -> Meaning | None:
        """A class of the bundled taxonomy that this one lacks is a new thing under the nearest class above it."""
        bundled = Lexicon(read_taxonomy(DEFAULT_TAXONOMY))
        meaning = bundled.listed(words)
        for above in bundled.taxonomy.lineage(meaning.nodes[0] if meaning else None):
            if self.taxonomy.knows(name := bundled.taxonomy.nodes[above].name):
                return Meaning(tuple(self.taxonomy.named(name)), part=True)
        return None

    def stems_of(self, meaning: Meaning) -> set[str]:
        """Of the words in all its names."""
        return stems(phrase for phrase, other in self.meanings.items() if other == meaning)

    def _catalogued(self, words: str) -> Meaning:
        """What the catalogue lists is a thing, however unlike the lexicon's words it is."""
        bases = (BASES[entry.kind] for entry in catalogue() if entry.words in singulars(words))
        base = next(filter(self.taxonomy.knows, bases), None)
        return Meaning(tuple(self.taxonomy.named(base)), part=True) if base else Meaning(())

    def _most_similar(self, words: str) -> Meaning:
        meanings = list(dict.fromkeys(self.meanings.values()))
        answers = [meanings.index(meaning) for meaning in self.meanings.values()]
        scores = dict(zip(meanings, np.bincount(answers, _regression(tuple(self.meanings))(words)), strict=True))
        best = self._by_last_noun(words, max(scores, key=scores.__getitem__), scores)
        misspelt = max(scores.values()) < SYNONYM and get_close_matches(words, self.meanings, 1, 0.83)
        if scores[best] < MEANINGFUL or misspelt or not best.nodes:
            return self._catalogued(words)
        likeness = 0 if best.part else scores[best]
        return Meaning(best.nodes, self._catalogued(words).part or self._is_narrower(words, best.nodes, likeness))

    def _by_last_noun(self, words: str, best: Meaning, scores: dict[Meaning, float]) -> Meaning:
        """A "garbage truck" is a truck, though most like a bin. The best stands if its own names have such words."""
        *before, last = words.split()
        noun, whole = self.listed(last), Meaning(best.nodes)
        names = (phrase for phrase, meaning in self.meanings.items() if meaning == whole and " of " not in phrase)
        is_own = stems([last]) <= stems(name.split()[-1] for name in names) or stems(before) <= self.stems_of(whole)
        if not (noun and noun.nodes) or is_own or "of" in before:
            return best
        likely = (meaning for meaning in scores if meaning.nodes == noun.nodes and scores[meaning] >= MEANINGFUL)
        return max(likely, key=scores.__getitem__, default=best)

    def _is_narrower(self, words: str, nodes: tuple[int, ...], likeness: float) -> bool:
        """Whether a word that no name of the class has is more visible than the phrase is like a synonym."""
        usual = self.stems_of(Meaning(nodes)) | stems(qualifiers().neutral)
        further = [word for word in words.split() if not stems([word]) <= usual]
        of_kinds = self.stems_of(Meaning(nodes, part=True))  # "hockey field", as "hockey pitch"
        if stems(further) & (of_kinds | stems(_file().visible)):
            return True
        if " " not in words or further == words.split():  # another noun, which is as visible as any
            return bool(likeness < SYNONYM)
        above = set().union(*(self.stems_of(Meaning((node,))) for node in self.taxonomy.lineage(nodes[0])))
        judged = [word for word in further if not stems([word]) <= above]
        if likeness < SYNONYM:
            return any(_visibility(word) > INVISIBLE for word in judged)
        familiar = stems(phrase for phrase, meaning in self.meanings.items() if meaning.nodes and not meaning.part)
        doubts = (_visibility(word) + DOUBT * (not stems([word]) <= familiar) for word in judged)
        return any(visibility > min(likeness, VISIBLE) for visibility in doubts)


def bundled_phrases() -> list[str]:
    bundled = read_taxonomy(DEFAULT_TAXONOMY)
    own = (phrase for node in bundled.nodes for phrase in node.phrases)
    return [*own, *Lexicon(bundled).meanings, *_file().visible, *_file().invisible]


if __name__ == "__main__":
    save_phrases(embed_phrases(bundled_phrases()), BUNDLED_PHRASES)
