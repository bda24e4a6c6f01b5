"""The catalogue of what can be seen from above, with each thing's kind of shape and usual size."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

from cityseg_cli.documents import Settings, read_document
from cityseg_cli.files import TAXONOMIES

# The class that each kind of thing is under.
BASES = {name: name for name in ("ground", "water", "building", "structure", "object")}
BASES |= {"heap": "ground", "plant": "vegetation"}


class _CatalogueFile(Settings):
    version: Literal[1]
    unchecked: tuple[str, ...]
    kinds: dict[str, dict[str, float]]


@dataclass(frozen=True)
class Entry:
    words: str
    kind: str
    side: float  # metres


@cache
def _file() -> _CatalogueFile:
    return read_document(TAXONOMIES / "things.yaml", _CatalogueFile)


def catalogue() -> list[Entry]:
    return [Entry(words, kind, side) for kind, sides in _file().kinds.items() for words, side in sides.items()]


def unchecked_classes() -> tuple[str, ...]:
    """Trained classes that the network knows mostly from the simulator, and that a picture from above shows."""
    return _file().unchecked
