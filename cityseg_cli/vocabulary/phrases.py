"""Reading a phrase such as "red or white cars within 5 m of a building" as terms, any of which a point may meet."""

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
from cityseg_cli.vocabulary.nouns import WHAT_IS_READ, Noun, Nouns
from cityseg_cli.vocabulary.qualifiers import qualifiers
from cityseg_cli.vocabulary.quantities import Quantity, read_quantity
from cityseg_cli.vocabulary.taxonomy import plain
from cityseg_cli.vocabulary.tokens import Adjective, Joint, Token, Words, read_tokens

FURTHEST = 200  # metres: the longest distance that may be asked for
_Qualifier = Adjective | Quantity | Colour | Facing | Relation
_JOINING = (Joint.OR, Joint.AND)
_NO_CLASS = 'A class is missing from it. Commas separate labels: write "red or white cars", or "ground except road".'


@dataclass
class _Choice:
    """A clause whose noun is not yet known."""

    options: list[_Qualifier]
    negated: bool = False


@dataclass
class _Item:
    before: list[_Choice]
    noun: Noun | None  # none in "except the red ones"
    after: list[_Choice] = field(default_factory=list)


def read_phrase(phrase: str, nouns: Nouns) -> list[Term]:
    """Every word is accounted for, or the phrase is refused."""
    if noun := nouns.known(phrase):
        return [Term(noun if noun.leaves else nouns.read(phrase))]
    try:
        rest = nouns.known(plain(phrase).removeprefix("non "))
        english = f"everything except {rest.words}" if rest else nouns.in_english(phrase)
        return _Parser(read_tokens(english, nouns), nouns).phrase()
    except CitysegError as error:
        if f"'{phrase.casefold()}'" in str(error).casefold():
            raise
        raise CitysegError(f"Cannot read the label '{phrase}'. {error}") from error


class _Parser:
    def __init__(self, tokens: list[Token], nouns: Nouns) -> None:
        self.tokens, self.nouns, self.taxonomy = tokens, nouns, nouns.taxonomy

    def phrase(self) -> list[Term]:
        everything = Noun("everything", frozenset(range(len(self.taxonomy.nodes))))
        whole = self._take(Joint.EVERYTHING)
        terms = [Term(everything)] if whole else self._terms(self._items())
        while self.tokens:
            self._take(Joint.AND, Joint.BUT) if isinstance(self._next(1), Joint) else None
            joint = self._take(Joint.EXCEPT, Joint.WITHOUT, Joint.BUT, Joint.NOT)
            if not joint:
                raise CitysegError(f"Its words do not fit together. {WHAT_IS_READ}")
            items = self._items()
            terms = [self._except(term, self._terms(items, term.noun), joint is Joint.WITHOUT) for term in terms]
        if terms == [Term(everything)] and whole:
            raise CitysegError('Name a class, or leave one out, as in "everything except ground".')
        if not (terms := [term for term in terms if term.noun.leaves or term.noun.new]):
            raise CitysegError("It leaves nothing to label. Leave out less.")
        return terms

    def _next(self, skip: int = 0) -> Token | None:
        return self.tokens[skip] if skip < len(self.tokens) else None

    def _take(self, *joints: Joint) -> Token | None:
        return self.tokens.pop(0) if self._next() in joints else None

    def _noun_at(self, start: int) -> int | None:
        """Where the noun is, if an item begins here."""
        for at in range(start, len(self.tokens)):
            token, following = self.tokens[at], self._next(at + 1)
            if isinstance(token, Words):
                return at
            joins = token in _JOINING and at > start and not isinstance(following, Words)
            if isinstance(token, Relation) or (isinstance(token, Joint) and not (joins or token is Joint.NOT)):
                break
        return None

    def _items(self, placing: Placing | None = None) -> list[_Item]:
        """A list of them: the phrase's own, or those of a relation."""
        within_relation = placing is not None
        items = [self._item(within_relation)]
        while self._next() in _JOINING and (at := self._noun_at(1)) is not None:
            if within_relation and not self._alike(items[-1].noun, noun := self._noun(self.tokens[at], [])):
                # In "trees near roads or boats on water", and in "cars on roads or trucks", a new term begins.
                carries = placing is not Placing.ON or Form.of(noun, self.taxonomy) not in (Form.PLANT, Form.VEHICLE)
                if isinstance(self._next(at + 1), Relation) or not carries:
                    break
            self.tokens.pop(0)
            items.append(self._item(within_relation))
        return items

    def _item(self, within_relation: bool) -> _Item:
        before = self._choices(self._noun_at(0) or 0)
        if not isinstance(self._next(), Words):
            return _Item([], None, self._choices_after(None, within_relation))
        noun = self._noun(self.tokens.pop(0), before)
        return _Item(before, noun, self._choices_after(noun, within_relation))

    def _noun(self, token: Token, before: list[_Choice]) -> Noun:
        """A "high school" is no school that is high, nor a "light tower" a pale tower."""
        assert isinstance(token, Words)
        if before and len(before[-1].options) == 1 and not before[-1].negated:
            last = before[-1].options[0]
            word = last.text if isinstance(last, Adjective) else last.name if isinstance(last, Colour) else ""
            listed = self.nouns.lexicon.listed(f"{word} {token.text}")
            known = self.nouns.known(token.text)
            stays = not self._meaning(last, known) and listed if known and isinstance(last, Adjective) else False
            new = not (known or self.nouns.lexicon.listed(token.text) or "/" in token.text)
            if stays or (new and (isinstance(last, Adjective) or word == "light")):
                before.pop()
                return self.nouns.read(f"{word} {token.text}")
        return self.nouns.read(token.text)

    def _choices(self, count: int) -> list[_Choice]:
        """Of the next so many tokens."""
        choices, left = list[_Choice](), len(self.tokens) - count
        while len(self.tokens) > left:
            if not self._qualify(choices):
                raise CitysegError(_NO_CLASS)
        return choices

    def _choices_after(self, noun: Noun | None, within_relation: bool) -> list[_Choice]:
        """What follows the noun of a relation is its own only if it comes at once, and is a measure that it has."""
        choices: list[_Choice] = []
        while True:
            token = self._next()
            joined = isinstance(token, Joint) and token in (*_JOINING, Joint.BUT, Joint.NOT)
            if joined and self._noun_at(1) is not None:
                return choices
            if within_relation:
                is_height = isinstance(token, Quantity) and token.range.measure is Measure.HEIGHT
                if not isinstance(token, Quantity | Facing) or (is_height and noun and self._is_ground(noun)):
                    return choices
            if not self._qualify(choices):
                return choices

    def _qualify(self, choices: list[_Choice]) -> bool:
        """Takes one qualifier, with the joints before it. "or" offers a choice, and so do two colours in a row."""
        joint = self._next() if choices and self._next() in (*_JOINING, Joint.BUT) else None
        skip = int(joint is not None or self._next() is Joint.BUT)
        negated = self._next(skip) is Joint.NOT
        token = self._next(skip + negated)
        if not isinstance(token, _Qualifier):
            return False
        del self.tokens[: skip + negated + 1]
        if isinstance(token, Relation):
            token = replace(token, others=tuple(self._terms(self._items(token.placing))))
        last = choices[-1].options[0] if choices and joint is not Joint.BUT else None
        alike = isinstance(token, Colour | Facing) and type(token) is type(last)
        if joint is Joint.OR and negated:
            raise CitysegError("'or not' is unclear. Give each part as a label of its own.")
        if joint is Joint.OR or (alike and not negated):
            choices[-1].options.append(token)
        else:
            choices.append(_Choice([token], negated))
        return True

    def _alike(self, one: Noun | None, other: Noun | None) -> bool:
        """Whether they share a base class."""
        if not (one and other):
            return False
        return bool((self.taxonomy.to_base(one.classes(self.taxonomy)) & other.classes(self.taxonomy)).any())

    def _is_ground(self, noun: Noun) -> bool:
        return bool((noun.mask(self.taxonomy) & self.taxonomy.known_leaves("ground", "water")).any())

    def _terms(self, items: Sequence[_Item], understood: Noun | None = None) -> list[Term]:
        """In "red cars and trucks on roads" both are red and on roads. In "red roofs and trees" no tree need be red."""
        terms, last = [], items[-1]
        for index, item in enumerate(items):
            before, after = item.before, item.after
            if not before and not any(other.after for other in items[:index]):
                lenders = [other for other in items[:index] if other.before]
                before = lenders[-1].before if lenders and self._alike(lenders[-1].noun, item.noun) else []
            if not after and item.noun:
                heights = any(_is_height(option) for choice in last.after for option in choice.options)
                separate = (item.before and not self._alike(item.noun, last.noun)) or (
                    heights and self._is_ground(item.noun)
                )
                after = [] if separate else last.after
            terms.append(self._term(item.noun or understood, [*before, *after], item.noun is None))
        return terms

    def _term(self, noun: Noun | None, choices: Sequence[_Choice], is_understood: bool) -> Term:
        if not noun and choices and all(_is_slope(option) for option in choices[0].options):
            noun = self.nouns.read("ground")  # "slopes over 30 degrees"
        if not noun or (is_understood and not choices):
            raise CitysegError(_NO_CLASS)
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

    def _meaning(self, adjective: Adjective, noun: Noun | None) -> Range | None:
        known = qualifiers()
        limits = known.measures[known.measure_words.get(adjective.text, adjective.text)]
        for name, words in limits.items():
            if noun and self._under(noun, name):
                quantity = read_quantity(words, 0)
                return quantity.range if quantity else None
        return None

    def _under(self, noun: Noun, name: str) -> bool:
        """But for a parking lot's share that is on roofs."""
        leaves = noun.classes(self.taxonomy)
        return bool(self.taxonomy.known_leaves(name, "rooftop parking")[leaves].all())

    def _condition(self, qualifier: _Qualifier, noun: Noun) -> Condition:
        """With a check that the noun has such a property."""
        form, words = Form.of(noun, self.taxonomy), noun.words
        condition: Condition | None
        if isinstance(qualifier, Adjective):
            if not (condition := self._meaning(qualifier, noun)):
                raise CitysegError(
                    f"'{qualifier.text}' has no fixed meaning for '{words}'. Give a number, as in 'taller than 3 m'."
                )
        elif isinstance(qualifier, Quantity):
            if not qualifier.named and (form is Form.VEHICLE or self._is_ground(noun)):
                raise CitysegError(f"Say which way '{words}' is measured: add 'high' or 'long', or give an area in m2.")
            condition = qualifier.range
        else:
            condition = qualifier
        if _is_height(condition) and self._is_ground(noun):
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
            carries = form is Form.SURFACE or self._is_ground(noun) or not self._is_ground(other.noun)
            if not overlaps and (
                relation.placing is Placing.PART or (relation.placing is Placing.WITH and not carries)
            ):
                raise CitysegError(f"'{noun.words}' and '{other.noun.words}' are no parts of each other. Say 'near'.")
            rest = other.noun.leaves - noun.leaves  # a panel on a flat roof need not be flat itself
            if relation.placing is Placing.ON and other.clauses and rest:
                other = replace(other, noun=replace(other.noun, leaves=rest))
            others.append(other)
        return replace(relation, others=tuple(others))

    def _except(self, term: Term, others: Sequence[Term], without: bool) -> Term:
        for other in others:
            overlaps = (other.noun.classes(self.taxonomy) & term.noun.classes(self.taxonomy)).any()
            if without and not overlaps and self._is_ground(term.noun) and not self._is_ground(other.noun):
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
        return self._alike(one, other) or (self._under(one, "vegetation") and self._under(other, "grass"))


def _is_height(condition: object) -> bool:
    span = condition.range if isinstance(condition, Quantity) else condition
    return isinstance(span, Range) and span.measure is Measure.HEIGHT


def _is_slope(condition: object) -> bool:
    span = condition.range if isinstance(condition, Quantity) else condition
    return isinstance(span, Facing) or (isinstance(span, Range) and span.measure is Measure.SLOPE)
