"""The error that users are meant to read."""

from collections.abc import Iterator
from contextlib import contextmanager


class CitysegError(Exception):
    """Something the user can put right. The message names the file, the cause and the remedy."""


@contextmanager
def explained(subject: object = None) -> Iterator[None]:
    """Turn what the operating system refuses, while working on `subject`, into a CitysegError."""
    try:
        yield
    except OSError as error:
        places = "".join(
            f"{place}: " for place in dict.fromkeys(str(name) for name in (subject, error.filename) if name)
        )
        raise CitysegError(f"{places}{error.strerror or error}. Check the path, permissions and free space.") from error
