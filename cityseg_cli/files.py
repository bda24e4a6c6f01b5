"""Where the package's own data lives, and how results reach the disk whole or not at all."""

import os
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_PACKAGE = Path(__file__).parent
# A wheel carries these folders inside the package; a checkout has them beside it.
_DATA = _PACKAGE if (_PACKAGE / "taxonomies").is_dir() else _PACKAGE.parent
TAXONOMIES = _DATA / "taxonomies"
CONFIGS = _DATA / "configs"
BUNDLED_MODEL = _PACKAGE / "default.safetensors"


def _draft_prefix(destination: Path) -> str:
    return f".cityseg-{zlib.crc32(os.fsencode(destination.name)):08x}-"


def clear_drafts(destination: Path) -> None:
    """Remove what a killed run left of this file."""
    for abandoned in destination.parent.glob(f"{_draft_prefix(destination)}*"):
        shutil.rmtree(abandoned, ignore_errors=True)


@contextmanager
def atomic(destination: Path) -> Iterator[Path]:
    """Yield a path to write a file or folder at. It replaces `destination` only if the block ends without an error."""
    destination.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=_draft_prefix(destination), dir=destination.parent) as scratch:
        draft = Path(scratch, "draft.partial")
        yield draft
        if draft.is_dir() and destination.is_dir():
            shutil.move(destination, Path(scratch, "replaced"))
        draft.replace(destination)
