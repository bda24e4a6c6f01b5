"""From a phrase's parts to its terms: which noun each qualifier belongs to, and whether it makes sense there."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from cityseg_cli.errors import CitysegError
from cityseg_cli.vocabulary.conditions import (
    Clause,
    Colour,
    Condition,
    Facing,
    Form,
    Measure,
    Placing,
    Range,
    Relation,
    Term,
)
from cityseg_cli.vocabulary.nouns import Noun
from cityseg_cli.vocabulary.qualifiers import qualifiers
from cityseg_cli.vocabulary.quantities import Quantity, read_quantity
from cityseg_cli.vocabulary.taxonomy import Taxonomy
from cityseg_cli.vocabulary.tokens import Adjective

FURTHEST = 200  # metres: the longest distance that may be asked for
NO_CLASS = 'A class is missing from it. Commas separate labels: write "red or white cars", or "ground except road".'
Qualifier = Adjective | Quantity | Colour | Facing | Relation


@dataclass
class Choice:
    """A clause whose noun is not yet known."""

    options: list[Qualifier]
    negated: bool = False


@dataclass
class Item:
    before: list[Choice]
    noun: Noun | None  # none in "except the red ones"
    after: list[Choice] = field(default_factory=list)


class Binder:
    def __init__(self, taxonomy: Taxonomy) -> None:
        self.taxonomy = taxonomy

    def alike(self, one: Noun | None, other: Noun | None) -> bool:
        """Whether they share a base class."""
        if not (one and other):
            return False
        return bool((self.taxonomy.to_base(one.classes(self.taxonomy)) & other.classes(self.taxonomy)).any())

    def is_ground(self, noun: Noun) -> bool:
        return bool((noun.mask(self.taxonomy) & self.taxonomy.known_leaves("ground", "water")).any())

    def terms(self, items: Sequence[Item], understood: Noun | None = None) -> list[Term]:
        """In "red cars and trucks on roads" both are red and on roads. In "red roofs and trees" no tree need be red."""
        terms, last = [], items[-1]
        for index, item in enumerate(items):
            before, after = item.before, item.after
            if not before and not any(other.after for other in items[:index]):
                lenders = [other for other in items[:index] if other.before]
                before = lenders[-1].before if lenders and self.alike(lenders[-1].noun, item.noun) else []
            if not after and item.noun:
                heights = any(is_height(option) for choice in last.after for option in choice.options)
                separate = (item.before and not self.alike(item.noun, last.noun)) or (
                    heights and self.is_ground(item.noun)
                )
                after = [] if separate else last.after
            terms.append(self._term(item.noun or understood, [*before, *after], item.noun is None))
        return terms

    def _term(self, noun: Noun | None, choices: Sequence[Choice], is_understood: bool) -> Term:
        if not noun or (is_understood and not choices):
            raise CitysegError(NO_CLASS)
        term = Term(noun)
        for choice in choices:
            clause = Clause(tuple(self._condition(option, noun) for option in choice.options), choice.negated)
            term = self._narrowed(term, clause) or term.where(clause)
        return term

    def _narrowed(self, term: Term, clause: Clause) -> Term | None:
        """The taxonomy knows which solar panels are on roofs, and which walls are those of buildings."""
        relation, *others = clause.options
        if others or not isinstance(relation, Relation) or relation.placing not in (Placing.ON, Placing.PART):
            return None
        shared = [other.noun.leaves & term.noun.leaves for other in relation.others]
        if not all(shared) or any(other.clauses for other in relation.others):
            return None
        leaves = frozenset().union(*shared)
        if not (leaves := term.noun.leaves - leaves if clause.negated else leaves):
            raise CitysegError("It leaves nothing to label. Leave out less.")
        return replace(term, noun=replace(term.noun, leaves=leaves))

    def limits(self, adjective: Adjective, noun: Noun) -> Range | None:
        known = qualifiers()
        for name, words in known.measures[known.measure_words.get(adjective.text, adjective.text)].items():
            if self._under(noun, name):
                quantity = read_quantity(words, 0)
                return quantity.range if quantity else None
        return None

    def _under(self, noun: Noun, name: str) -> bool:
        """But for a parking lot's share that is on roofs."""
        leaves = noun.classes(self.taxonomy)
        return bool(self.taxonomy.known_leaves(name, "rooftop parking")[leaves].all())

    def _condition(self, qualifier: Qualifier, noun: Noun) -> Condition:
        """With a check that the noun has such a property."""
        form, words = Form.of(noun, self.taxonomy), noun.words
        condition: Condition | None
        if isinstance(qualifier, Adjective):
            if not (condition := self.limits(qualifier, noun)):
                raise CitysegError(
                    f"'{qualifier.text}' has no fixed meaning for '{words}'. Give a number, as in 'taller than 3 m'."
                )
        elif isinstance(qualifier, Quantity):
            if not qualifier.named and (form is Form.VEHICLE or self.is_ground(noun)):
                raise CitysegError(f"Say which way '{words}' is measured: add 'high' or 'long', or give an area in m2.")
            condition = qualifier.range
        else:
            condition = qualifier
        if is_height(condition) and self.is_ground(noun):
            raise CitysegError(f"Heights are measured from the ground, so '{words}' has none. Leave the height out.")
        if _is_slope(condition) and form in (Form.PLANT, Form.VEHICLE, Form.LINE):
            raise CitysegError(f"Only roofs, panels and the ground have a slope or face some way, not '{words}'.")
        return self._checked(condition, noun, form) if isinstance(condition, Relation) else condition

    def _checked(self, relation: Relation, noun: Noun, form: Form) -> Relation:
        if relation.distance and relation.distance.limit > FURTHEST:
            raise CitysegError(f"Distances are measured up to {FURTHEST} m. For more, `export` and use a GIS.")
        others = []
        for other in relation.others:
            if other == Term(noun):
                raise CitysegError(f"That holds for all of '{noun.words}'. Name another class to compare it with.")
            overlaps = (other.noun.classes(self.taxonomy) & noun.classes(self.taxonomy)).any()
            carries = form is Form.SURFACE or self.is_ground(noun) or not self.is_ground(other.noun)
            if not overlaps and (
                relation.placing is Placing.PART or (relation.placing is Placing.WITH and not carries)
            ):
                raise CitysegError(f"'{noun.words}' and '{other.noun.words}' are no parts of each other. Say 'near'.")
            rest = other.noun.leaves - noun.leaves  # a panel on a flat roof need not be flat itself
            if relation.placing is Placing.ON and other.clauses and rest:
                other = replace(other, noun=replace(other.noun, leaves=rest))
            others.append(other)
        return replace(relation, others=tuple(others))

    def excepting(self, term: Term, others: Sequence[Term], without: bool) -> Term:
        for other in others:
            overlaps = (other.noun.classes(self.taxonomy) & term.noun.classes(self.taxonomy)).any()
            if without and not overlaps and self.is_ground(term.noun) and not self.is_ground(other.noun):
                term = term.where(Clause((Relation(Placing.WITH, (other,)),), negated=True))  # "car parks without cars"
            elif without and not overlaps and not self._alike_in_kind(term.noun, other.noun):
                raise CitysegError(f"'{other.noun.words}' is no part of '{term.noun.words}'. Say 'not near'.")
            elif other.noun == term.noun and len(other.clauses) == 1:
                term = term.where(replace(other.clauses[0], negated=not other.clauses[0].negated))
            elif overlaps and (other.clauses or other.noun.new or term.noun.new):
                term = term.where(Clause((Relation(Placing.PART, (other,)),), negated=True))
            else:
                term = replace(term, noun=replace(term.noun, leaves=term.noun.leaves - other.noun.leaves))
        return term

    def _alike_in_kind(self, one: Noun, other: Noun) -> bool:
        """Grass is ground here, but "vegetation without grass" is clear enough."""
        return self.alike(one, other) or (self._under(one, "vegetation") and self._under(other, "grass"))


def is_height(condition: object) -> bool:
    span = condition.range if isinstance(condition, Quantity) else condition
    return isinstance(span, Range) and span.measure is Measure.HEIGHT


def _is_slope(condition: object) -> bool:
    span = condition.range if isinstance(condition, Quantity) else condition
    return isinstance(span, Facing) or (isinstance(span, Range) and span.measure is Measure.SLOPE)
