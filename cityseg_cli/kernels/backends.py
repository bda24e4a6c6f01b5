"""The choices of convolution. Light to import, so that the command line can use it."""

from enum import StrEnum


class Backend(StrEnum):
    BUILTIN = "builtin"
    SPCONV = "spconv"
