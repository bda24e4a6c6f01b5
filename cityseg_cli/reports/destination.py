"""Where a picture or a page may be written."""

from collections.abc import Sequence
from pathlib import Path

from cityseg_cli.errors import CitysegError


def check_destination(path: Path, suffixes: Sequence[str], overwrite: bool) -> None:
    """No cloud has one of these suffixes, so an input is never replaced."""
    if path.suffix.lower() not in suffixes or path.is_dir():
        raise CitysegError(f"{path}: this is not the name of a {suffixes[0]} file. Give one that ends so.")
    if path.exists() and not overwrite:
        raise CitysegError(f"{path}: already exists. Add --overwrite to replace it, or choose another -o.")
