"""The labels that a user asks for, and which of the taxonomy's leaves each one gets."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Flag, auto

import numpy as np
from numpy.typing import NDArray

from cityseg_cli.clouds.labels import HIGH_NOISE, LOW_NOISE
from cityseg_cli.errors import CitysegError
from cityseg_cli.vocabulary.conditions import Term
from cityseg_cli.vocabulary.nouns import ALSO, NewThing, Nouns
from cityseg_cli.vocabulary.phrases import read_phrase
from cityseg_cli.vocabulary.taxonomy import REST, Leaves, Taxonomy, plain, singulars

_EXAMPLE = 'as in --labels "roof,solar panel"'
MAX_LABELS, MAX_LENGTH = 65_535, 200
MAX_UNKNOWN = 100  # labels that are not in the taxonomy
PART = "part of "  # in a legend, before a class of which a label has only the points that meet its conditions
# A comma between digits is part of a number, unless it ends a code.
_ENTRY = re.compile(r"(?:[<>]=|=\s*\d*|\d+(?:,\d+)*|[^,;\n])+")


class Noise(Flag):
    """Noise is no class of the taxonomy: it is found by a rule, before the network runs."""

    LOW = auto()
    HIGH = auto()

    @property
    def words(self) -> str:
        return "noise" if len(self) > 1 else f"{str(self.name).lower()} noise"

    @staticmethod
    def named(words: str) -> "Noise":
        """The kinds that a label's words ask for, if any."""
        return next(filter(None, map(_NOISE_WORDS.get, singulars(plain(words)))), Noise(0))

    def label_among(self, labels: Sequence["Noise"]) -> int:
        """The most specific of the labels that ask for this kind, counted from 1, or 0."""
        asking = [(len(kinds), number) for number, kinds in enumerate(labels, start=1) if self in kinds]
        return min(asking, default=(0, 0))[1]


NOISE_CLASSES = {LOW_NOISE: Noise.LOW, HIGH_NOISE: Noise.HIGH}
_NOISE_WORDS = {
    **{kind.words: kind for kind in Noise},
    **dict.fromkeys(("noise", "noise point", "outlier"), Noise.LOW | Noise.HIGH),
    "low point": Noise.LOW,
}


@dataclass(frozen=True)
class Label:
    words: str
    leaves: Leaves
    code: int | None = None  # for `classification`
    above: float | None = None  # metres over the ground from which it takes over from an earlier label of its leaves
    new: NewThing | None = None
    noise: Noise = Noise(0)  # noqa: RUF009 (immutable)
    terms: tuple[
        Term, ...
    ] = ()  # of a phrase that is more than a set of leaves. `leaves` are then all that they cover.
    nouns: tuple[str, ...] = ()  # the words for each, if it names several: "car or bus"

    def meaning(self, taxonomy: Taxonomy) -> str:
        if self.noise:
            return self.noise.words
        if self.terms:
            return "; ".join(term.meaning(taxonomy) for term in self.terms)
        return self.new.meaning(taxonomy) if self.new else ", ".join(taxonomy.describe(self.leaves))

    def recorded(self, taxonomy: Taxonomy) -> list[str]:
        """Its classes, for a file's legend."""
        return [PART + name if self.terms else name for name in taxonomy.describe(self.leaves)]


def noise_labels(taxonomy: Taxonomy) -> list[Label]:
    """Those of the standard classification."""
    nothing = np.zeros(len(taxonomy.nodes), bool)
    return [Label(kind.words, nothing, code, noise=kind) for code, kind in NOISE_CLASSES.items()]


def split_labels(text: str | Sequence[str]) -> list[tuple[str, int | None]]:
    """ "roof=6, solar panel" as words and codes."""
    entries = [entry.strip() for entry in (_ENTRY.findall(text) if isinstance(text, str) else text)]
    asked: list[tuple[str, int | None]] = []
    for entry in filter(None, entries):
        words, *code = (part.strip().strip("\"'“”‘’") for part in re.split("(?<![<>])=", entry, maxsplit=1))  # noqa: RUF001
        if not words or (code and not (code[0].isdecimal() and int(code[0]) <= 255)):
            raise CitysegError(
                f"Cannot read the label '{entry}'. Give words, and after = a code from 0 to 255: roof=6."
            )
        asked.append((words, int(code[0]) if code else None))
    if not asked:
        raise CitysegError(
            f"The label list is empty. Name a class, {_EXAMPLE}, or leave --labels out for ASPRS classes."
        )
    if len(asked) > MAX_LABELS or max(len(words) for words, _ in asked) > MAX_LENGTH:
        raise CitysegError(
            f"Too many labels, or too long a one. Give up to {MAX_LABELS:,}, of {MAX_LENGTH} letters each."
        )
    return asked


def _resolve_label(words: str, nouns: Nouns) -> Label:
    taxonomy = nouns.taxonomy
    if (noise := Noise.named(words)) and not taxonomy.knows(words):
        return Label(words, np.zeros(len(taxonomy.nodes), bool), noise=noise)
    terms = list(dict.fromkeys(read_phrase(words, nouns)))
    leaves = np.any([term.noun.mask(taxonomy) for term in terms], axis=0)
    if len(terms) == 1 and not terms[0].clauses:
        return Label(words, leaves, new=terms[0].noun.new)
    if any(term.clauses or term.noun.new for term in terms):
        return Label(words, leaves, terms=tuple(terms))
    return Label(words, leaves, nouns=tuple(term.noun.words for term in terms))


def _without_second_class(label: Label, labels: Sequence[Label], nouns: Nouns) -> Label:
    """A bare "wall" leaves the facades to another label that covers them."""
    noun = nouns.known(label.words)
    for name in filter(None, map(ALSO.get, singulars(plain(noun.words if noun else "")))):
        second = nouns.taxonomy.known_leaves(name)
        if (label.leaves & ~second).any() and any(
            (other.leaves & second).any() for other in labels if other is not label
        ):
            return replace(label, leaves=label.leaves & ~second)
    return label


def resolve_labels(text: str | Sequence[str], taxonomy: Taxonomy, new_things: bool = False) -> list[Label]:
    """A label for a new thing has no leaves. It is refused unless `new_things` allows it, and so are conditions."""
    entries, nouns = split_labels(text), Nouns(taxonomy)
    if sum(not taxonomy.knows(plain(words).removeprefix(REST)) for words, _ in entries) > MAX_UNKNOWN:
        raise CitysegError(f"Too many labels are not in the taxonomy. Give up to {MAX_UNKNOWN} such in one run.")
    labels = [replace(_resolve_label(words, nouns), code=code) for words, code in entries]
    labels = [_without_second_class(label, labels, nouns) for label in labels]
    seen: dict[object, Label] = {}
    for label in labels:
        if label.terms and not new_things:
            raise CitysegError(f"Only `segment` takes a phrase such as '{label.words}'. Here, name a class or a group.")
        if (label.new or label.noise) and not new_things:
            raise CitysegError(f"'{label.words}' is not a known class. {taxonomy.hint(plain(label.words))}")
        earlier = seen.setdefault((label.new, label.noise, frozenset(label.terms), label.leaves.tobytes()), label)
        if earlier is not label:
            raise CitysegError(
                f"The labels '{earlier.words}' and '{label.words}' mean the same class ({label.meaning(taxonomy)}). "
                "Keep one, or write CLASS/WORDS for a part of a class."
            )
    return labels


def recorded_leaves(
    words: str, classes: Mapping[str, Sequence[str]], taxonomy: Taxonomy, parts: bool = False
) -> Leaves:
    """What a label in a file's legend covers: the classes recorded for it, or else what its words name, if anything.

    Classes of which it has only a part count with `parts`.
    """
    leaves = np.zeros(len(taxonomy.nodes), bool)
    for name in classes.get(words, [words]):
        name = name.removeprefix(PART) if parts else name
        if taxonomy.knows(plain(name).removeprefix(REST)):
            leaves |= taxonomy.leaves(name, exact=words in classes)
    return leaves


def breadth(leaves: Leaves, leaf: int, taxonomy: Taxonomy) -> tuple[int, int]:
    """Of the labels that cover a leaf, the least broad gets it: the one that starts lowest, then the smallest."""
    return int(leaves[list(taxonomy.lineage(leaf))].sum()), int(leaves.sum())


def share_leaves(labels: Sequence[Label], taxonomy: Taxonomy) -> NDArray[np.intp]:
    """Each leaf's label, counted from 1, or 0."""
    owners = np.zeros(len(taxonomy.nodes), np.intp)
    for leaf in range(len(owners)):
        candidates = [
            (breadth(label.leaves, leaf, taxonomy), number)
            for number, label in enumerate(labels, start=1)
            if label.leaves[leaf]
        ]
        owners[leaf] = min(candidates)[1] if candidates else 0
    return owners
