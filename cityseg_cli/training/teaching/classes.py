"""What the examples' labels mean. Words that the model does not know become new classes."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches

import numpy as np
from numpy.typing import NDArray

from cityseg_cli.errors import CitysegError
from cityseg_cli.inference.teaching.describing import kind_leaves
from cityseg_cli.network.fusion import SURFACES
from cityseg_cli.network.teaching import Meaning
from cityseg_cli.vocabulary.labels import MAX_LENGTH, Noise
from cityseg_cli.vocabulary.lexicon import Lexicon
from cityseg_cli.vocabulary.nouns import Nouns
from cityseg_cli.vocabulary.taxonomy import Leaves, Node, Taxonomy, plain

NOT = "not "
MISSPELT = 0.85  # the likeness to a known word from which a bare new word is taken for a slip


def split_negation(label: str) -> tuple[str, bool]:
    """The words of the class, and whether the label denies it."""
    return plain(label).removeprefix(NOT), plain(label).startswith(NOT)


def _named(words: str, taxonomy: Taxonomy) -> Leaves | None:
    noun = Nouns(taxonomy).known(words)
    return noun.mask(taxonomy) if noun and noun.leaves else None


def class_leaves(words: str, taxonomy: Taxonomy) -> Leaves | None:
    """What plain words cover, or None if they are a new class."""
    above, slash, own = (part.strip() for part in words.rpartition("/"))
    if not own or (slash and not above) or len(words) > MAX_LENGTH or set(words) & set(",;="):
        raise CitysegError(
            f"Cannot read the label '{words}'. Give one class, with no comma, semicolon or =, such as road, "
            "roof/asbestos sheet or not solar panel."
        )
    if Noise.named(own):
        raise CitysegError(f"'{own}' cannot be taught: it is found by a rule. Leave these examples out.")
    leaves = _named(own, taxonomy)
    if leaves is not None and slash and not (leaves := leaves & _parent_leaves(above, taxonomy)).any():
        raise CitysegError(f"In '{words}', the class '{own}' is not under '{above}'. Give the new class another name.")
    return leaves


def _parent_leaves(above: str, taxonomy: Taxonomy) -> Leaves:
    words = above.rpartition("/")[2].strip()
    leaves = _named(words, taxonomy)
    return taxonomy.leaves(words) if leaves is None else leaves  # which explains the error


def with_new_classes(taxonomy: Taxonomy, under: Mapping[str, NDArray[np.float32]]) -> Taxonomy:
    """`under` has each label, and the model's probabilities of its trained leaves where that label's examples lie."""
    labels = {split_negation(label): leaves for label, leaves in under.items()}
    for (words, negated), leaves in sorted(labels.items(), key=lambda item: (item[0][1], "/" not in item[0][0])):
        if class_leaves(words, taxonomy) is None:
            if negated:
                raise CitysegError(f"No example shows what '{words}' is, only what it is not. Add one that does.")
            node = Node(words.rpartition("/")[2].strip(), (), _parent(words, leaves, taxonomy))
            taxonomy = Taxonomy((*taxonomy.nodes, node))
    return taxonomy


def check_labels(labels: Iterable[str], taxonomy: Taxonomy) -> None:
    """Refuse a bad one before a cloud is encoded."""
    with_new_classes(taxonomy, dict.fromkeys(labels, np.ones(1, np.float32)))


def _parent(words: str, under: NDArray[np.float32], taxonomy: Taxonomy) -> int:
    """The class that the label or the lexicon names, or else the one under the examples."""
    above, slash, own = words.rpartition("/")
    lexicon, under = Lexicon(taxonomy), np.pad(under, (0, len(taxonomy.nodes) - len(under)))
    if slash:
        candidates = _tops(_parent_leaves(above, taxonomy), taxonomy)
    elif (listed := lexicon.listed(own)) and listed.nodes:
        candidates = list(listed.nodes)
    elif not listed and (close := get_close_matches(own, filter(taxonomy.knows, lexicon.meanings), 1, MISSPELT)):
        raise CitysegError(
            f"'{own}' is no known class, but is much like '{close[0]}'. Correct it, or if it is a new class, say "
            f"what it is a part of, as in ground/{own}."
        )
    else:
        kinds = kind_leaves(taxonomy)
        lineage = taxonomy.lineage(int((under * (kind := kinds[(kinds @ under).argmax()])).argmax()))
        named = [node for node in lineage if kind[node]]
        return named[-1] if any(surface.leaves(taxonomy)[named[0]] for surface in SURFACES) else named[0]
    return candidates[int((taxonomy.covers[candidates] @ under).argmax())]


def _tops(leaves: Leaves, taxonomy: Taxonomy) -> list[int]:
    parents = [node.parent for node in taxonomy.nodes]
    return [leaf for leaf, parent in enumerate(parents) if leaves[leaf] and (parent is None or not leaves[parent])]


def meaning_of(label: str, taxonomy: Taxonomy, trained: int) -> Meaning:
    """A surface's name means that surface: "roof" on a false panel is to make it plain roof, though panels are roof."""
    words, negated = split_negation(label)
    leaves = class_leaves(words, taxonomy)
    assert leaves is not None
    tops, surfaces = _tops(leaves, taxonomy), np.array([surface.leaves(taxonomy) for surface in SURFACES])
    if not negated and surfaces[:, tops].any(0).all():
        leaves = leaves & surfaces[surfaces[:, tops].any(1)].any(0)
    known = [next(node for node in taxonomy.lineage(top) if node < trained) for top in tops]
    kinds = kind_leaves(Taxonomy(taxonomy.nodes[:trained]))
    touched = np.asarray(taxonomy.covers[known].any(0) if min(tops) >= trained else leaves)[:trained]
    related = kinds[kinds @ touched].any(0)
    own, others = (tuple(np.flatnonzero(flags).tolist()) for flags in (leaves, related))
    return Meaning(leaves=own, related=others, negated=negated)
