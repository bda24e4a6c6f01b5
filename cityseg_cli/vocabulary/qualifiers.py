"""What the adjectives of a phrase mean: the data of qualifiers.yaml."""

from functools import cache
from typing import Literal

from cityseg_cli.documents import Settings, read_document
from cityseg_cli.files import TAXONOMIES

Span = tuple[float, float]


class ColourBox(Settings):
    hue: Span = (0, 360)  # degrees, through 0 if the first is the larger
    saturation: Span = (0, 1)
    value: Span = (0, 1)


class Qualifiers(Settings):
    version: Literal[1]
    colours: dict[str, tuple[ColourBox, ...]]
    shades: dict[str, Span]
    colour_words: dict[str, str]
    measures: dict[str, dict[str, str]]
    measure_words: dict[str, str]
    short_for: dict[str, str]
    neutral: tuple[str, ...]
    names: tuple[str, ...]
    unmeasured: tuple[str, ...]


@cache
def qualifiers() -> Qualifiers:
    return read_document(TAXONOMIES / "qualifiers.yaml", Qualifiers)
