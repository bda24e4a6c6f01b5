"""Reading a phrase such as "red or white cars within 5 m of a building" as terms, any of which a point may meet."""

from dataclasses import replace

from cityseg_cli.errors import CitysegError
from cityseg_cli.vocabulary.binding import NO_CLASS, Binder, Choice, Item, Qualifier, is_height
from cityseg_cli.vocabulary.conditions import (
    Colour,
    Facing,
    Form,
    Placing,
    Relation,
    Term,
)
from cityseg_cli.vocabulary.nouns import WHAT_IS_READ, Noun, Nouns
from cityseg_cli.vocabulary.quantities import Quantity
from cityseg_cli.vocabulary.taxonomy import plain
from cityseg_cli.vocabulary.tokens import Adjective, Joint, Token, Words, read_tokens

_JOINING = (Joint.OR, Joint.AND)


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
        self.binder = Binder(nouns.taxonomy)

    def phrase(self) -> list[Term]:
        everything = Noun("everything", frozenset(range(len(self.taxonomy.nodes))))
        whole = self._take(Joint.EVERYTHING)
        terms = [Term(everything)] if whole else self.binder.terms(self._items())
        while self.tokens:
            if isinstance(self._next(1), Joint):  # "but not"
                self._take(Joint.AND, Joint.BUT)
            joint = self._take(Joint.EXCEPT, Joint.WITHOUT, Joint.BUT, Joint.NOT)
            if not joint:
                raise CitysegError(f"Its words do not fit together. {WHAT_IS_READ}")
            items = self._items()
            terms = [
                self.binder.excepting(term, self.binder.terms(items, term.noun), joint is Joint.WITHOUT)
                for term in terms
            ]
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

    def _items(self, placing: Placing | None = None) -> list[Item]:
        """A list of them: the phrase's own, or those of a relation."""
        within_relation = placing is not None
        items = [self._item(within_relation)]
        while self._next() in _JOINING and (at := self._noun_at(1)) is not None:
            if within_relation and not self.binder.alike(items[-1].noun, noun := self._noun(self.tokens[at], [])):
                # In "trees near roads or boats on water", and in "cars on roads or trucks", a new term begins.
                carries = placing is not Placing.ON or Form.of(noun, self.taxonomy) not in (Form.PLANT, Form.VEHICLE)
                if isinstance(self._next(at + 1), Relation) or not carries:
                    break
            self.tokens.pop(0)
            items.append(self._item(within_relation))
        return items

    def _item(self, within_relation: bool) -> Item:
        before = self._choices(self._noun_at(0) or 0)
        if not isinstance(self._next(), Words):
            return Item([], None, self._choices_after(None, within_relation))
        noun = self._noun(self.tokens.pop(0), before)
        return Item(before, noun, self._choices_after(noun, within_relation))

    def _noun(self, token: Token, before: list[Choice]) -> Noun:
        """An adjective stays in a name where it is no condition: "tall grass", "low loader", "light tower"."""
        assert isinstance(token, Words)
        match before:
            case [*_, Choice([Adjective(word) | Colour("light" as word) as last], False)]:
                whole, listed = f"{word} {token.text}", self.nouns.lexicon.listed
                if known := self.nouns.known(token.text):
                    stays = isinstance(last, Adjective) and listed(whole) and not self.binder.limits(last, known)
                else:
                    stays = not (listed(token.text) or "/" in token.text)
                if stays:
                    before.pop()
                    return self.nouns.read(whole)
        return self.nouns.read(token.text)

    def _choices(self, count: int) -> list[Choice]:
        """Of the next so many tokens."""
        choices, left = list[Choice](), len(self.tokens) - count
        while len(self.tokens) > left:
            if not self._qualify(choices):
                raise CitysegError(NO_CLASS)
        return choices

    def _choices_after(self, noun: Noun | None, within_relation: bool) -> list[Choice]:
        """What follows the noun of a relation is its own only if it comes at once, and is a measure that it has."""
        choices: list[Choice] = []
        while True:
            token = self._next()
            joined = isinstance(token, Joint) and token in (*_JOINING, Joint.BUT, Joint.NOT)
            if joined and self._noun_at(1) is not None:
                return choices
            has_it = isinstance(token, Quantity | Facing) and not (
                is_height(token) and noun and self.binder.is_ground(noun)
            )
            if (within_relation and not has_it) or not self._qualify(choices):
                return choices

    def _qualify(self, choices: list[Choice]) -> bool:
        """Takes one qualifier, with the joints before it. "or" offers a choice, and so do two colours in a row."""
        joint = self._next() if choices and self._next() in (*_JOINING, Joint.BUT) else None
        skip = int(joint is not None or self._next() is Joint.BUT)
        negated = self._next(skip) is Joint.NOT
        token = self._next(skip + negated)
        if not isinstance(token, Qualifier):
            return False
        del self.tokens[: skip + negated + 1]
        if isinstance(token, Relation):
            token = replace(token, others=tuple(self.binder.terms(self._items(token.placing))))
        last = choices[-1].options[0] if choices and joint is not Joint.BUT else None
        alike = isinstance(token, Colour | Facing) and type(token) is type(last)
        if joint is Joint.OR and negated:
            raise CitysegError("'or not' is unclear. Give each part as a label of its own.")
        if joint is Joint.OR or (alike and not negated):
            choices[-1].options.append(token)
        else:
            choices.append(Choice([token], negated))
        return True
