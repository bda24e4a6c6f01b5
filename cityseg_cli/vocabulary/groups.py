"""Words for several classes at once, such as "impervious surface"."""

from functools import cache
from typing import Literal

from cityseg_cli.documents import Settings, read_document
from cityseg_cli.files import TAXONOMIES
from cityseg_cli.vocabulary.taxonomy import Leaves, Taxonomy, plain, singulars


class Group(Settings):
    covers: tuple[str, ...]
    but: tuple[str, ...] = ()
    synonyms: tuple[str, ...] = ()

    def leaves(self, taxonomy: Taxonomy) -> Leaves:
        return taxonomy.known_leaves(*self.covers) & ~taxonomy.known_leaves(*self.but)


class _GroupsFile(Settings):
    version: Literal[1]
    groups: dict[str, Group]


@cache
def groups() -> dict[str, Group]:
    return read_document(TAXONOMIES / "groups.yaml", _GroupsFile).groups


@cache
def _by_words() -> dict[str, Group]:
    return {plain(words): group for name, group in groups().items() for words in (name, *group.synonyms)}


def group_named(words: str) -> Group | None:
    return next(filter(None, map(_by_words().get, singulars(plain(words)))), None)
