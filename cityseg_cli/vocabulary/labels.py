"""The labels that a user asks for, and how they share out the taxonomy's leaves."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cityseg_cli.errors import CitysegError
from cityseg_cli.vocabulary.taxonomy import Leaves, Taxonomy

_EXAMPLE = 'as in --labels "roof,solar panel"'


@dataclass(frozen=True)
class Label:
    words: str
    leaves: Leaves
    code: int | None = None  # for `classification`
    above: float | None = (
        None  # metres over the ground from which it takes over from an earlier label of the same leaves
    )


def split_labels(text: str | Sequence[str]) -> list[tuple[str, int | None]]:
    """ "roof=6, solar panel" as words and codes."""
    entries = [entry.strip() for entry in (re.split(r"[,;\n]", text) if isinstance(text, str) else text)]
    asked: list[tuple[str, int | None]] = []
    for entry in filter(None, entries):
        words, equals, code = (part.strip().strip("\"'“”‘’") for part in entry.partition("="))  # noqa: RUF001
        if not words or (equals and not (code.isdecimal() and int(code) <= 255)):
            raise CitysegError(
                f"Cannot read the label '{entry}'. Give words, and after = a code from 0 to 255: roof=6."
            )
        asked.append((words, int(code) if equals else None))
    if not asked:
        raise CitysegError(
            f"The label list is empty. Name a class, {_EXAMPLE}, or leave --labels out for ASPRS classes."
        )
    return asked


def resolve_labels(text: str | Sequence[str], taxonomy: Taxonomy) -> list[Label]:
    labels: list[Label] = []
    for words, code in split_labels(text):
        label = Label(words, taxonomy.leaves(words), code)
        for earlier in labels:
            if np.array_equal(earlier.leaves, label.leaves):
                raise CitysegError(f"The labels '{earlier.words}' and '{words}' mean the same class. Keep one.")
        labels.append(label)
    return labels


def share_leaves(labels: Sequence[Label], taxonomy: Taxonomy) -> NDArray[np.intp]:
    """Each leaf's label, counted from 1, or 0: the one that starts lowest in the tree, then the smallest."""
    owners = np.zeros(len(taxonomy.nodes), np.intp)
    for leaf in range(len(owners)):
        lineage = list(taxonomy.lineage(leaf))
        claims = [
            (label.leaves[lineage].sum(), label.leaves.sum(), number)
            for number, label in enumerate(labels, start=1)
            if label.leaves[leaf]
        ]
        owners[leaf] = min(claims)[2] if claims else 0
    return owners
