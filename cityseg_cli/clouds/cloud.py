"""The base class of every format's reader and writer, and reading back the labels that cityseg wrote."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cityseg_cli.clouds.checksums import add_checksum
from cityseg_cli.clouds.labels import legend_text, parse_classes, parse_entry, parse_legend, parse_units
from cityseg_cli.clouds.options import ReadOptions
from cityseg_cli.clouds.points import Chunk, Labelling, Points
from cityseg_cli.clouds.units.check import checked
from cityseg_cli.clouds.units.declarations import Declaration
from cityseg_cli.clouds.units.frame import Frame, choose_frame
from cityseg_cli.clouds.units.remembered import still_valid, summary, under
from cityseg_cli.errors import CitysegError, damaged, explained, no_points, not_labelled
from cityseg_cli.files import atomic

MAX_COORDINATE = 1e12  # past the size of the Earth in millimetres: only no-data markers are larger


class Cloud(ABC):
    """A point cloud on disk. It holds no points in memory, so it is cheap to keep."""

    format: str  # for people: "LAZ 1.4, point format 6"
    fields: tuple[str, ...]  # as the file names them
    has_high_noise = True  # whether its output has class 18
    count: int | None = None  # of the points, if the header says
    stated_bounds: NDArray[np.float64] | None = None  # the header's lowest and highest corner, which may be false
    decoded_copy: Path | None = None  # where a compressed file may keep its points, so that they are decoded only once

    def __init__(self, path: Path, options: ReadOptions) -> None:
        self.path = path
        self.options = options

    @cached_property
    def frame(self) -> Frame:
        """How the file's numbers become metres."""
        frame = choose_frame(self.path, self._unit_options, self._declaration, self.sample_xyz)
        if self._unit_options == self.options:
            return frame
        return replace(frame, description=f"{frame.description}, as when it was labelled")

    def use_steps(self, steps: str | None) -> Self:
        """Take the `Frame.steps` of another file of its CRS, so that their metres agree across a UTM zone's edge."""
        self.frame = replace(self.frame, steps=steps)
        return self

    @cached_property
    def _unit_options(self) -> ReadOptions:
        """The user's, over those that a labelled file was made with."""
        if (remembered := parse_units(self._legend_text())) is None:
            return self.options
        return under(self.options, still_valid(remembered, self.legend_entry("declared"), self._declaration()))

    def _units_to_remember(self) -> ReadOptions:
        """What a reader of the output must be told, because the output will not declare it."""
        return self._unit_options

    def sample_xyz(self) -> NDArray[np.float64]:
        """The coordinates of some points, at little cost."""
        return next(self.file_chunks()).xyz

    def probes(self) -> Iterator[NDArray[np.float64]]:
        """The coordinates of a few runs of points from all over the file, if the format can jump to them."""
        return iter(())

    def chunks(self) -> Iterator[Points]:
        """All points in file order, in metres. After the last, a file that cannot be a survey is refused."""
        yield from map(self.frame.in_metres, checked(self.path, self.frame, self.file_chunks()))

    def file_chunks(self) -> Iterator[Points]:
        """All points in file order, in the file's own coordinates."""
        return self._checked(self._points(), lambda points: points.xyz)

    def labelled_chunks(self, metres: bool = True) -> Iterator[tuple[Points, NDArray[np.uint16], NDArray[np.float32]]]:
        """All points with the labels and confidences that cityseg wrote. A file without them is refused."""
        for points in map(self.frame.in_metres, self.file_chunks()) if metres else self.file_chunks():
            if points.labels is None or points.confidence is None:
                raise not_labelled(self.path)
            yield points, points.labels, points.confidence

    def _checked(self, chunks: Iterable[Chunk], xyz_of: Callable[[Chunk], NDArray[np.float64]]) -> Iterator[Chunk]:
        count = 0
        with explained(self.path):
            for chunk in chunks:
                xyz = xyz_of(chunk)
                if not -MAX_COORDINATE < xyz.min(initial=0) <= xyz.max(initial=0) < MAX_COORDINATE:
                    row = int((abs(xyz) < MAX_COORDINATE).all(axis=1).argmin())
                    raise CitysegError(
                        f"{self.path}: point {count + row + 1:,} has missing, NaN or infinite coordinates "
                        f"{xyz[row].tolist()}. Remove such points, or export the file again without them."
                    )
                count += len(xyz)
                yield chunk
        if not count:
            raise no_points(self.path)

    def check_codes(self, codes: Sequence[int], las14: bool) -> None:
        """Refuse, before any work is done, class codes or an upgrade that `write` could not store."""
        for code in codes:
            if not 0 <= code <= 255:
                raise CitysegError(f"{self.path}: class code {code} cannot be stored. Use codes from 0 to 255.")

    def check_destination(self, destination: Path) -> None:  # noqa: B027 (most formats refuse none)
        """Refuse, before any work is done, points that `write` could not store under this name."""

    def write(self, destination: Path, labelling: Labelling, las14: bool = False) -> None:
        """Write a copy with the labels added, whole or not at all. LAS is compressed if the name ends in .laz."""
        self.check_codes([code for code in labelling.codes if code is not None], las14)
        labelling = replace(labelling, reading=self._units_to_remember(), declared=summary(self._declaration()))
        remedy = "Check the free space and the permissions, or choose another place with -o."
        with explained(destination, remedy), atomic(destination) as draft:
            self._write(draft, destination, labelling, las14)
            if labelling.run:
                add_checksum(draft)

    def legend(self) -> tuple[str, ...] | None:
        """The words for label 1, 2, ..., if cityseg wrote this file. A subset by classes has none."""
        text = self._legend_text()
        return parse_legend(self.path, text) if text else None

    def _subset_legend(self) -> bytes:
        """Its own, or else one without labels, by which the subset is known for an output."""
        nothing = np.empty(0, np.uint16), np.empty(0, np.float32)
        blank = Labelling((), *nothing, (None,), reading=self._unit_options, declared=summary(self._declaration()))
        return self._legend_text() or legend_text(blank).encode()

    def legend_classes(self) -> dict[str, list[str]]:
        """The classes that labels were read as, where the file records them."""
        return parse_classes(self._legend_text())

    def is_crop(self) -> bool:
        return self.legend_entry("crop") is True

    def is_marked(self) -> bool:
        """Whether its confidences hold the classes that cityseg wrote."""
        return self.legend_entry("marked") is True

    def legend_entry(self, key: str) -> Any:
        return parse_entry(self._legend_text(), key)

    def _legend_text(self) -> bytes:
        return b""

    def notes(self, low: NDArray[np.float64], high: NDArray[np.float64]) -> tuple[str, ...]:
        """Harmless faults of the file, given the true corners of its points."""
        return ()

    def _declaration(self) -> Declaration:
        return Declaration()

    @abstractmethod
    def _points(self) -> Iterator[Points]: ...

    @abstractmethod
    def _write(self, draft: Path, destination: Path, labelling: Labelling, las14: bool) -> None: ...


def shared_legend(clouds: Sequence[Cloud]) -> tuple[str, ...]:
    first = clouds[0].legend() or ()
    for cloud in clouds:
        if not (words := cloud.legend()):
            raise not_labelled(cloud.path)
        if words != first:
            raise CitysegError(
                f"{cloud.path}: its labels differ from those of {clouds[0].path} ({', '.join(words)}, against "
                f"{', '.join(first)}). Give them separately, or segment them with the same --labels."
            )
    return first


def read_answers(
    cloud: Cloud, metres: bool = True
) -> Iterator[tuple[Points, NDArray[np.uint16], NDArray[np.float32], NDArray[np.bool_]]]:
    """Chunks with their labels, their confidences, and which of the points the model answered for.

    Noise, strays and withheld points get no answer, which a file stores as a confidence of 0.
    """
    last = len(cloud.legend() or ())
    for points, labels, confidence in cloud.labelled_chunks(metres):
        if labels.max() > last:
            raise damaged(cloud.path, f"a point has label {labels.max()}, but its legend ends at {last}")
        confidence = np.nan_to_num(confidence).clip(0, 1)
        answered = confidence > 0
        yield points, labels, confidence, answered if points.withheld is None else answered & ~points.withheld
