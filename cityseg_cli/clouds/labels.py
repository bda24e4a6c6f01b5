"""What every writer adds to a file: the two fields, the legend and class codes."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cityseg_cli.clouds import checksums
from cityseg_cli.clouds.options import ReadOptions
from cityseg_cli.clouds.points import NO_CODE, Chunk, Labelling
from cityseg_cli.errors import CitysegError, damaged

LABEL, CONFIDENCE = "cityseg_label", "cityseg_confidence"
OBJECT_ID = "cityseg_id"  # only `export --ids` adds it
NONE_OF_THEM = "none of them"
LEGEND_FORMAT = 1
UNIT_OPTIONS = ("units", "z_units", "crs", "up")
MAX_OPTION = 500  # characters, some of which JSON escapes; CloudCompare's PLY reader refuses a comment of over 1,024
UNCLASSIFIED, UNCLASSIFIED_CODES = 1, (0, 1)
GROUND, LOW_NOISE, KEY_POINT, ROAD, OVERLAP, HIGH_NOISE = 2, 7, 8, 11, 12, 18
_UNREADABLE = (ValueError, KeyError, TypeError, RecursionError)


def legend_text(labelling: Labelling) -> str:
    """ASCII JSON with one value a line, so that it also fits the comments of a PLY header."""
    legend: dict[str, Any] = {"format": LEGEND_FORMAT, **({checksums.KEY: checksums.BLANK} if labelling.run else {})}
    legend |= {"labels": labelling.legend, "codes": labelling.codes}
    given = {name: getattr(labelling.reading, name, None) for name in UNIT_OPTIONS}
    reading = {name: _in_pieces(text) for name, text in given.items() if text}
    optional = {
        "reading": reading,
        "declared": reading and labelling.declared,
        "classes": labelling.classes,
        "crop": labelling.crop,
        "marked": labelling.marked,
        "run": labelling.run,
    }
    return json.dumps(legend | {key: value for key, value in optional.items() if value}, indent=0)


def _in_pieces(text: str) -> str | list[str]:
    pieces = [text[start : start + MAX_OPTION] for start in range(0, len(text), MAX_OPTION)]
    return pieces if len(pieces) > 1 else text


def parse_legend(path: Path, text: bytes) -> tuple[str, ...]:
    """The labels' words."""
    try:
        legend = json.loads(text)
        if legend["format"] > LEGEND_FORMAT:
            raise CitysegError(f"{path}: its legend was written by a newer cityseg. Upgrade cityseg-cli to read it.")
        if not isinstance(legend["codes"], list):
            raise TypeError("the codes are no list")
        return tuple(map(str, legend["labels"]))
    except _UNREADABLE as error:
        raise damaged(path, "its cityseg legend cannot be read") from error


def parse_classes(text: bytes) -> dict[str, list[str]]:
    with suppress(*_UNREADABLE, AttributeError):
        return {words: list(map(str, names)) for words, names in json.loads(text)["classes"].items()}
    return {}


def parse_entry(text: bytes, key: str) -> Any:
    """None if the legend lacks it. A spoilt legend must not stop a new labelling."""
    with suppress(*_UNREADABLE):
        return json.loads(text)[key]
    return None


def parse_units(text: bytes) -> ReadOptions | None:
    """The options for units that the file was labelled with."""
    with suppress(*_UNREADABLE):
        reading = parse_entry(text, "reading")
        given: dict[str, Any] = {name: "".join(reading[name]) for name in UNIT_OPTIONS if name in reading}
        return ReadOptions(**given)
    return None


def with_labels(
    path: Path, chunks: Iterable[Chunk], labelling: Labelling, length: Callable[[Any], int] = len
) -> Iterator[tuple[Chunk, Labelling]]:
    """Each chunk of a file with its own part of the answer."""
    stop = 0
    for chunk in chunks:
        start, stop = stop, stop + length(chunk)
        if stop > len(labelling.labels):
            break
        yield chunk, labelling.of_points(slice(start, stop))
    if stop != len(labelling.labels):
        raise CitysegError(
            f"{path}: the file does not have the {len(labelling.labels):,} points that were labelled. "
            "If it changed meanwhile, run the command again."
        )


def has_codes(labelling: Labelling) -> bool:
    return any(code is not None for code in labelling.codes)


def class_changes(
    labelling: Labelling, current: NDArray[Any], flagged: NDArray[np.bool_] | bool = False
) -> tuple[NDArray[np.intp], NDArray[np.int32], NDArray[np.float32]]:
    """The rows whose class changes, their new codes, and the confidences to store.

    `flagged` marks withheld and overlap points.
    """
    table = np.array([NO_CODE if code is None else code for code in labelling.codes], np.int32)
    wanted = table[labelling.labels]
    marks = np.zeros(len(wanted), np.uint8) if labelling.own is None else np.array(labelling.own)
    free = np.isin(current, UNCLASSIFIED_CODES) | ~(current >= 0) | (marks > 0)  # NaN and negatives are no class
    coded = (wanted != NO_CODE) & np.logical_not(flagged)
    differing = coded & ~free & (current != wanted) & ~np.isin(current, (LOW_NOISE, OVERLAP, HIGH_NOISE))
    if not labelling.reclassify:
        labelling.count_kept(int(np.count_nonzero(differing & (wanted != UNCLASSIFIED))))
    rows = np.flatnonzero(coded & free | differing & labelling.reclassify)
    marks[rows] = wanted[rows]
    return rows, wanted[rows], _with_marks(labelling.confidence, marks) if labelling.marked else labelling.confidence


def _with_marks(confidence: NDArray[np.float32], marks: NDArray[np.uint8]) -> NDArray[np.float32]:
    """The lowest byte of a confidence holds the class that cityseg wrote, or 0.

    So a later run can tell that class from a producer's or a user's, in any subset and order of the points, with no
    third field. It moves a confidence by under 0.00002. A confidence of 0 has a meaning, and stays.
    """
    below_one = np.minimum(confidence, np.nextafter(np.float32(1), np.float32(0)))
    bits = below_one.view(np.uint32) >> 8 << 8 | marks
    return np.where(confidence > 0, bits.view(np.float32), np.float32(0))


def marks_in(confidence: NDArray[np.float32]) -> NDArray[np.uint8]:
    return confidence.view(np.uint32).astype(np.uint8)


def as_codes(path: Path, name: str, values: NDArray, strict: bool = True) -> NDArray[np.int32]:
    """A field as class codes. NaN and negative numbers mean none, and so, unless `strict`, does any other non-code."""
    if values.dtype.kind == "u" and values.itemsize < 4:
        return values.astype(np.int32)
    codes = np.where(values >= 0, values.astype(np.float64), NO_CODE)
    wrong = (codes != np.floor(codes)) | (codes > np.iinfo(np.int32).max)
    if strict and wrong.any():
        raise CitysegError(
            f"{path}: field {name} holds {codes[wrong][0]:g}, which is not a class code. "
            "Name the field of classes with --label-field."
        )
    return np.where(wrong, NO_CODE, codes).astype(np.int32)


def no_such_field(path: Path, name: str, fields: Iterable[str]) -> CitysegError:
    return CitysegError(f"{path}: there is no field {name}. Give --label-field one of: {', '.join(fields)}.")
