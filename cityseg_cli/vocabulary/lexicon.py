"""Reading words that the taxonomy does not have, by their similarity to those of the lexicon.

Similarity alone cannot tell a synonym from a new thing: "skylight" is as near to "roof" as "rooftop" is. So the lexicon
has examples of both, and of words that mean nothing here, and a kernel regression over them decides.
"""

from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cache, cached_property
from typing import Literal

import numpy as np

from cityseg_cli.documents import Settings, read_document
from cityseg_cli.errors import CitysegError
from cityseg_cli.files import BUNDLED_PHRASES, TAXONOMIES
from cityseg_cli.vocabulary.catalogue import BASES, catalogue
from cityseg_cli.vocabulary.taxonomy import DEFAULT_TAXONOMY, Taxonomy, plain, singulars
from cityseg_cli.vocabulary.taxonomy_file import read_taxonomy
from cityseg_cli.vocabulary.text import embed_phrases, save_phrases, unit

LEXICON = TAXONOMIES / "lexicon.yaml"
SYNONYM = 0.35  # the score from which words are taken for a synonym, not for some part of the class
MEANINGFUL = 0.12  # the score below which they are refused
_WIDTH, _RIDGE = 0.5, 0.3  # of the kernel


class _LexiconFile(Settings):
    version: Literal[1]
    same: dict[str, tuple[str, ...]]
    kinds: dict[str, tuple[str, ...]]
    qualifiers: tuple[str, ...]
    unrelated: tuple[str, ...]


@dataclass(frozen=True)
class Meaning:
    nodes: tuple[int, ...]  # none for words that mean nothing here
    part: bool = False  # a new thing under those nodes, not the whole of them
    score: float = field(default=0, compare=False)  # of a guess


@cache
def _file() -> _LexiconFile:
    return read_document(LEXICON, _LexiconFile)


def _entries() -> list[tuple[str, str, bool]]:
    """Each phrase, the class that it goes with, and whether it is only a part of it."""
    sections = (_file().same, False), (_file().kinds, True)
    return [(phrase, name, part) for section, part in sections for name, all_ in section.items() for phrase in all_]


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

    def _words_of(self, meaning: Meaning) -> set[str]:
        return {word for phrase, other in self.meanings.items() if other == meaning for word in phrase.split()}

    def _catalogued(self, words: str) -> Meaning:
        """What the catalogue lists is a thing, however unlike the lexicon's words it is."""
        bases = (BASES[entry.kind] for entry in catalogue() if entry.words in singulars(words))
        base = next(filter(self.taxonomy.knows, bases), None)
        return Meaning(tuple(self.taxonomy.named(base)), part=True) if base else Meaning(())

    def _most_similar(self, words: str) -> Meaning:
        meanings = list(dict.fromkeys(self.meanings.values()))
        answers = np.array([[meaning == other for other in meanings] for meaning in self.meanings.values()])
        embeddings = embed_phrases([*self.meanings, words])
        texts = unit(np.array(list(embeddings.values()), np.float32))
        texts = unit(texts - texts.mean(0))
        kernel = np.exp((texts @ texts.T - 1) / _WIDTH)
        scores = np.linalg.solve(kernel[:-1, :-1] + _RIDGE * np.eye(len(answers)), kernel[-1, :-1]) @ answers
        best, score = meanings[int(scores.argmax())], scores.max()
        misspelt = score < SYNONYM and get_close_matches(words, self.meanings, 1, 0.83)
        if score < MEANINGFUL or misspelt or not best.nodes:
            return self._catalogued(words)
        usual, of_kinds = (self._words_of(meaning) for meaning in (best, Meaning(best.nodes, part=True)))
        narrowed = set(words.split()) & {*_file().qualifiers, *of_kinds} - usual  # "hockey field", as "hockey pitch"
        return Meaning(best.nodes, best.part or score < SYNONYM or bool(narrowed), score)


def bundled_phrases() -> list[str]:
    bundled = read_taxonomy(DEFAULT_TAXONOMY)
    return [*(phrase for node in bundled.nodes for phrase in node.phrases), *Lexicon(bundled).meanings]


if __name__ == "__main__":
    save_phrases(embed_phrases(bundled_phrases()), BUNDLED_PHRASES)
