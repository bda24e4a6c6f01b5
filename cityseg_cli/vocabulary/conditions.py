"""A phrase as it was read: nouns, and the conditions that their points must meet."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, StrEnum, auto

from cityseg_cli.vocabulary.nouns import Noun
from cityseg_cli.vocabulary.qualifiers import ColourBox
from cityseg_cli.vocabulary.taxonomy import Taxonomy


class Measure(StrEnum):
    HEIGHT = auto()  # metres of a thing's top over the ground
    LENGTH = auto()  # metres in plan
    AREA = auto()  # square metres in plan
    SLOPE = auto()  # degrees
    DISTANCE = auto()  # metres in plan


@dataclass(frozen=True)
class Range:
    measure: Measure
    low: float = 0
    high: float = math.inf

    @property
    def limit(self) -> float:
        """The largest number in it."""
        return self.low if self.high == math.inf else self.high

    def __str__(self) -> str:
        unit = {Measure.AREA: " m²", Measure.SLOPE: "°"}.get(self.measure, " m")
        low, high = (f"{round(limit, 2):,.10g}" for limit in (self.low, self.high))
        span = f"over {low}" if self.high == math.inf else f"{low} to {high}" if self.low else f"under {high}"
        return f"{self.measure} {span}{unit}"


@dataclass(frozen=True)
class Colour:
    name: str
    boxes: tuple[ColourBox, ...]

    def __str__(self) -> str:
        return f"colour {self.name}"


@dataclass(frozen=True)
class Facing:
    azimuth: float  # degrees clockwise from Y, of the way down
    within: float  # degrees to either side

    def __str__(self) -> str:
        return f"facing {self.azimuth:g}° ± {self.within:g}°"


class Placing(StrEnum):
    ON = "on"
    OVER = "over"
    UNDER = "under"
    NEAR = "from"
    WITH = "with"
    PART = "part of"


@dataclass(frozen=True)
class Relation:
    placing: Placing
    others: tuple["Term", ...] = ()  # any of them
    distance: Range | None = None  # for NEAR


Condition = Range | Colour | Facing | Relation


@dataclass(frozen=True)
class Clause:
    options: tuple[Condition, ...]  # one must hold
    negated: bool = False

    def implies(self, other: "Clause") -> bool:
        return self.negated == other.negated and all(
            any(_implies(*((theirs, own) if self.negated else (own, theirs))) for theirs in other.options)
            for own in self.options
        )

    def meaning(self, taxonomy: Taxonomy) -> str:
        options = (" nor " if self.negated else " or ").join(_meaning(option, taxonomy) for option in self.options)
        return f"not {options}" if self.negated else options


@dataclass(frozen=True)
class Term:
    noun: Noun
    clauses: tuple[Clause, ...] = ()  # all must hold

    def where(self, *clauses: Clause) -> "Term":
        return replace(self, clauses=(*self.clauses, *clauses))

    def conditions(self) -> Iterator[Condition]:
        return (option for clause in self.clauses for option in clause.options)

    def with_others(self) -> Iterator["Term"]:
        """Itself, and every term that its relations refer to."""
        yield self
        for condition in self.conditions():
            if isinstance(condition, Relation):
                yield from (term for other in condition.others for term in other.with_others())

    def implies(self, other: "Term") -> bool:
        """Whether its conditions are at least as narrow."""
        return all(any(own.implies(theirs) for own in self.clauses) for theirs in other.clauses)

    def meaning(self, taxonomy: Taxonomy) -> str:
        meanings = ((clause.meaning(taxonomy), min(len(clause.options), len(self.clauses))) for clause in self.clauses)
        clauses = " and ".join(f"({meaning})" if count > 1 else meaning for meaning, count in meanings)
        return f"{self.noun.meaning(taxonomy)} [{clauses}]" if clauses else self.noun.meaning(taxonomy)


def _meaning(condition: Condition, taxonomy: Taxonomy) -> str:
    if not isinstance(condition, Relation):
        return str(condition)
    others = " or ".join(other.meaning(taxonomy) for other in condition.others)
    return f"{condition.distance or ''} {condition.placing} {others}".lstrip()


def _implies(own: Condition | None, other: Condition | None) -> bool:
    match own, other:
        case Range(), Range():
            return own.measure == other.measure and own.low >= other.low and own.high <= other.high
        case Relation(), Relation():
            return (own.placing, own.others) == (other.placing, other.others) and _implies(own.distance, other.distance)
        case Colour(), Colour():
            return own.name.endswith(other.name)
    return own == other


class Form(Enum):
    """What counts as one whole thing, and as one part of a single colour and slope."""

    SURFACE = auto()  # each place by itself, but for the area of a patch
    LINE = auto()  # the same, for what is upright or thin
    PLANT = auto()  # a crown
    VEHICLE = auto()
    ROOF = auto()  # colour and slope by the face
    BUILDING = auto()  # as most of its roof is
    OBJECT = auto()

    @staticmethod
    def of(noun: Noun, taxonomy: Taxonomy) -> "Form":
        if noun.new:
            return Form.OBJECT
        leaves = noun.mask(taxonomy)
        for form, names in _FORMS:
            if taxonomy.known_leaves(*names)[leaves].all():
                return form
        return Form.SURFACE


# The first that covers all of a noun's classes counts.
_FORMS = (
    (Form.PLANT, ("vegetation",)),
    (Form.VEHICLE, ("vehicle",)),
    (Form.LINE, ("facade", "barrier", "wire")),
    (Form.OBJECT, ("object", "sports field", "swimming pool", "lake", "chimney", "pylon", "bridge", "tank", "pier")),
    (Form.ROOF, ("roof", "solar panel", "rooftop parking")),
    (Form.BUILDING, ("structure",)),
)
