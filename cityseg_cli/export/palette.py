"""The colours of labels, shared by pictures, pages, rasters and styles."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import count

Colour = tuple[int, int, int]

NONE: Colour = (222, 222, 216)
_RESERVED = (NONE, (255, 255, 255), (0, 0, 0))  # white and black are the backgrounds of maps and 3D views
_NATURAL_WORDS: dict[Colour, str] = {
    (200, 78, 60): "roof, rooftop, roofing",
    (228, 124, 72): "building, house, dwelling, structure",
    (240, 190, 150): "facade, building wall, exterior wall",
    (30, 60, 200): "solar panel, solar array, solar farm, pv panel, photovoltaic panel",
    (176, 146, 104): "ground, terrain, land, ground surface",
    (140, 94, 52): "soil, dirt, bare ground, dirt road",
    (238, 224, 130): "sand, beach, dune",
    (96, 96, 104): "road, street, roadway, highway, carriageway",
    (176, 172, 168): "sidewalk, footpath, footway, walkway, path",
    (128, 132, 160): "parking, parking lot, parking area, car park",
    (204, 176, 214): "paved yard, plaza, patio, driveway, forecourt",
    (96, 52, 72): "railway, railroad, rail, train track",
    (160, 208, 112): "grass, lawn, meadow, low vegetation",
    (84, 170, 72): "vegetation, medium vegetation, shrub, bush, hedge, plant",
    (24, 110, 56): "tree, high vegetation, forest, woodland, conifer",
    (176, 184, 40): "crop, crop field, cropland, vineyard",
    (64, 160, 226): "water, river, lake, sea, pond, canal",
    (70, 226, 226): "pool",
    (255, 205, 30): "car, vehicle, automobile, van",
    (255, 150, 0): "truck, lorry, bus",
    (226, 60, 180): "wire, power line, cable",
    (128, 48, 168): "tower, pylon",
    (164, 132, 216): "bridge, bridge deck, overpass",
    (150, 36, 70): "fence, wall, barrier",
    (250, 140, 190): "pole, street light, street furniture",
}
_NATURAL = {words: colour for colour, phrases in _NATURAL_WORDS.items() for words in phrases.split(", ")}
# "cars on the road" are coloured as cars.
_CONDITION = re.compile(r" (?:on|in|near|next|within|with|without|except|not|that|over|under|between|\w+ than) .*")
_NATURAL_GAP, _SPARE_GAP = 35, 100  # least distances in RGB; the second shrinks as the colours run out
_TOLD_APART = 200  # labels; no eye separates more, so further colours are merely unequal
_STRIDE = 0x9E3779  # 2**24 over the golden ratio, and odd, so that it visits every colour once


def label_colours(legend: Sequence[str]) -> list[Colour]:
    """Distinct colours for label 0 (none of them), 1, 2, ... Familiar words get their natural colour."""
    taken = dict.fromkeys(_RESERVED)
    chosen: dict[int, Colour] = {}
    # A whole phrase takes its colour first: "tree" is dark green even if "palm tree" comes before it.
    candidates = sorted(each for index, words in enumerate(legend) for each in _natural(index, words))
    for _, index, colour in candidates:
        if index not in chosen and _distance(colour, taken) >= _NATURAL_GAP:
            chosen[index], taken[colour] = colour, None
    spares = _spares(taken)
    return [NONE, *(chosen.get(index) or next(spares) for index in range(len(legend)))]


def _natural(index: int, words: str) -> Iterator[tuple[int, int, Colour]]:
    """The colour of the phrase's longest familiar ending, then a darker and a lighter one, each with its rank."""
    parts = re.findall(r"[^\W_]+", _CONDITION.sub("", words.casefold()))
    for start in range(max(len(parts) - 3, 0), len(parts)):
        phrase = " ".join(parts[start:])
        for form in (phrase, phrase.removesuffix("s"), phrase.removesuffix("es")):
            if colour := _NATURAL.get(form):
                yield min(start, 1), index, colour
                for rank, goal in ((2, 0), (3, 255)):
                    red, green, blue = (round(0.6 * value + 0.4 * goal) for value in colour)
                    yield rank, index, (red, green, blue)
                return


def _spares(taken: dict[Colour, None]) -> Iterator[Colour]:
    gap: float = _SPARE_GAP
    for step in count(1):
        red, green, blue = (step * _STRIDE % 2**24).to_bytes(3)
        colour = (red, green, blue)
        if colour not in taken and (len(taken) > _TOLD_APART or _distance(colour, taken) >= gap):
            taken[colour] = None
            yield colour
        gap *= 0.997


def _distance(colour: Colour, others: dict[Colour, None]) -> float:
    return min(math.dist(colour, other) for other in others)
