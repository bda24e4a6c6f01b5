"""What every writer adds to a file: the two fields, the legend, and class codes by the rule of the contract."""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cityseg_cli.clouds.points import NO_CODE, Labelling
from cityseg_cli.clouds.source import Chunk, damaged
from cityseg_cli.errors import CitysegError

LABEL, CONFIDENCE = "cityseg_label", "cityseg_confidence"
LEGEND_FORMAT = 1
UNCLASSIFIED_CODES = (NO_CODE, 0, 1)
LOW_NOISE, OVERLAP, HIGH_NOISE = 7, 12, 18


def legend_text(labelling: Labelling) -> str:
    """ASCII JSON with one value a line, so that it also fits the comments of a PLY header."""
    return json.dumps({"format": LEGEND_FORMAT, "labels": labelling.legend, "codes": labelling.codes}, indent=0)


def parse_legend(path: Path, text: bytes) -> tuple[tuple[str, ...], tuple[int | None, ...]]:
    """The labels' words and the class codes."""
    try:
        legend = json.loads(text)
        if legend["format"] > LEGEND_FORMAT:
            raise CitysegError(f"{path}: its legend was written by a newer cityseg. Upgrade cityseg-cli to read it.")
        return tuple(map(str, legend["labels"])), tuple(legend["codes"])
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise damaged(path, "its cityseg legend cannot be read") from error


def with_labels(
    path: Path, chunks: Iterable[Chunk], labelling: Labelling, length: Callable[[Any], int] = len
) -> Iterator[tuple[Chunk, Labelling]]:
    """Each chunk of a file with its own part of the answer."""
    stop = 0
    for chunk in chunks:
        start, stop = stop, stop + length(chunk)
        if stop > len(labelling.labels):
            break
        part = slice(start, stop)
        yield chunk, replace(labelling, labels=labelling.labels[part], confidence=labelling.confidence[part])
    if stop != len(labelling.labels):
        raise CitysegError(
            f"{path}: the file does not have the {len(labelling.labels):,} points that were labelled. "
            "If it changed meanwhile, run the command again."
        )


def has_codes(labelling: Labelling) -> bool:
    return any(code is not None for code in labelling.codes)


def class_changes(
    labelling: Labelling, current: NDArray[np.integer], flagged: NDArray[np.bool_] | bool = False
) -> tuple[NDArray[np.intp], NDArray[np.int32]]:
    """The rows whose class changes, and their new codes. `flagged` marks withheld and overlap points."""
    table = np.array([NO_CODE if code is None else code for code in labelling.codes], np.int32)
    wanted = table[labelling.labels]
    if labelling.reclassify:
        free = ~np.isin(current, (LOW_NOISE, OVERLAP, HIGH_NOISE))
    else:
        free = np.isin(current, UNCLASSIFIED_CODES)
    rows = np.flatnonzero(free & (wanted != NO_CODE) & np.logical_not(flagged))
    return rows, wanted[rows]


def as_codes(path: Path, name: str, values: NDArray) -> NDArray[np.int32]:
    """A field as class codes. NaN and negative numbers mean that a point has none."""
    codes = np.where(values >= 0, values.astype(np.float64), NO_CODE)
    wrong = (codes != np.floor(codes)) | (codes > np.iinfo(np.int32).max)
    if wrong.any():
        raise CitysegError(
            f"{path}: field {name} holds {codes[wrong][0]:g}, which is not a class code. "
            "Name the field of classes with --label-field."
        )
    return codes.astype(np.int32)


def no_such_field(path: Path, name: str, fields: Iterable[str]) -> CitysegError:
    return CitysegError(f"{path}: there is no field {name}. Give --label-field one of: {', '.join(fields)}.")
