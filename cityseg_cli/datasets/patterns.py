"""The file patterns of a scheme. They match the end of a path, in any letter case, with or without its suffix."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

_WILDCARDS = {"**/": "((?:[^/]*/)*?)", "*": "([^/]*)", "?": "([^/])"}


@dataclass(frozen=True)
class Match:
    rank: int  # of the pattern
    text: str  # the end of the path that it matched
    filling: str  # the folders in that, and what the wildcards stood for


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    pattern = re.sub(r"/$", "/*", pattern.strip().replace("\\", "/").removeprefix("./"))
    tokens = re.findall(r"\*\*/|\*+|\[!?(?:\w-\w|\w)+\]|.", pattern)
    body = "".join(map(_translated, tokens))
    return re.compile(rf"(?<![^/]){body}(?:\.[^./]+)?$", re.IGNORECASE)


def _translated(token: str) -> str:
    if token.startswith("[") and len(token) > 1:
        # A range that runs backwards holds nothing, as in a shell.
        members = re.sub(r"(\w)-(\w)", lambda ends: ends[0] if ends[1] <= ends[2] else "\0", token[1:-1])
        return f"([{members.replace('!', '^/')}])"
    return _WILDCARDS.get(token) or _WILDCARDS.get(token[0]) or re.escape(token)


def match(path: Path, patterns: Sequence[str]) -> Match | None:
    """The first pattern that fits."""
    whole = Path(os.path.normpath(path.absolute())).as_posix()
    for rank, pattern in enumerate(patterns):
        if found := _compiled(pattern.removeprefix("**/")).search(whole):
            folders = found[0].rpartition("/")[0]
            return Match(rank, found[0], "/".join([folders, *found.groups()]).casefold())
    return None
