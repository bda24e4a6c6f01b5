"""The error that users are meant to read."""


class CitysegError(Exception):
    """Something the user can put right. The message names the file, the cause and the remedy."""
