"""What a user can choose about segmenting. Light to import, so that the command line can use it."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path

from cityseg_cli.clouds.options import ReadOptions
from cityseg_cli.errors import CitysegError
from cityseg_cli.kernels.backends import Backend

MAX_VOTES = 8


class Route(StrEnum):
    """What decides where a new thing is."""

    BOTH = "both"
    GRAPH = "graph"  # the paper's: a leaf from the graph encoder
    VIEW = "view"  # the picture from above


@dataclass(frozen=True)
class SegmentOptions:
    labels: str | tuple[str, ...] | None = None  # by default the ASPRS classes
    model: str | Path = "default"
    device: str = "auto"
    votes: int = 1
    reclassify: bool = False
    las14: bool = False
    reading: ReadOptions = field(default_factory=ReadOptions)
    conv: Backend = Backend.BUILTIN
    taxonomy: str | Path | None = None  # by default the model's
    route: Route | str = Route.VIEW
    crop: float | tuple[float, ...] | None = (
        None  # a side in metres, or west, south, east and north in the file's coordinates
    )

    picture: bool = True  # whether the view from above has a say about trained classes

    def __post_init__(self) -> None:
        if not 1 <= self.votes <= MAX_VOTES:
            raise CitysegError(f"Cannot average {self.votes} votes. Choose from 1 to {MAX_VOTES}.")
        if self.route not in list(Route):
            raise CitysegError(f"'{self.route}' is no route. Choose from {', '.join(Route)}.")
        crop = self.crop_numbers
        square, box = len(crop) == 1 and crop[0] >= 1, len(crop) == 4 and crop[0] < crop[2] and crop[1] < crop[3]
        if self.crop is not None and not (all(abs(number) < 1e12 for number in crop) and (square or box)):
            raise CitysegError(
                "Cannot use this crop. Give the side of a square in metres, such as 100, "
                "or WEST,SOUTH,EAST,NORTH in the file's coordinates, with decimal points."
            )

    @property
    def crop_numbers(self) -> tuple[float, ...]:
        return (self.crop,) if isinstance(self.crop, int | float) else tuple(self.crop or ())

    def with_labels(self, labels: str | Sequence[str] | None) -> "SegmentOptions":
        """With these labels, if there are any. A bad list is refused here, before torch takes its time to load."""
        from cityseg_cli.vocabulary.labels import split_labels

        if labels is None:
            return self
        split_labels(labels)
        return replace(self, labels=labels if isinstance(labels, str) else tuple(labels))

    def absolute(self) -> "SegmentOptions":
        """For workers, which have other working folders."""
        model = self.model if self.model == "default" else Path(self.model).absolute()
        return replace(self, model=model, taxonomy=self.taxonomy and Path(self.taxonomy).absolute())


def parse_crop(text: str) -> tuple[float, ...]:
    try:
        return tuple(map(float, re.split(r"[\s,;]+", text.strip(" ()[]").removesuffix("m").strip())))
    except ValueError:
        return (math.nan,)
