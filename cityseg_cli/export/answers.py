"""What an export takes each point for: its label, as the user has corrected it, or its class; and which are ground."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cityseg_cli.clouds.classes import codes_of_labels, with_classification, written_codes
from cityseg_cli.clouds.cloud import Cloud, read_answers, shared_legend
from cityseg_cli.clouds.labels import GROUND, KEY_POINT, ROAD, UNCLASSIFIED
from cityseg_cli.clouds.points import NO_CODE, Points
from cityseg_cli.errors import CitysegError
from cityseg_cli.export.legend import Legend
from cityseg_cli.vocabulary.labels import NOISE_CLASSES
from cityseg_cli.vocabulary.schemes import Scheme

_CODES = 256


@dataclass(frozen=True)
class ExportPoints:
    """Consecutive points of a file."""

    xyz: NDArray[np.float64]  # (N, 3) in the file's own coordinates
    labels: NDArray[np.uint16]
    confidence: NDArray[np.float32]
    mapped: NDArray[np.bool_]  # neither noise nor withheld
    classified: NDArray[np.bool_]  # of any class but 0
    ground_class: NDArray[np.bool_]  # ground by `classification`
    ground_label: NDArray[np.bool_]  # ground by its label, which counts where `classification` has no ground
    tone: NDArray[np.uint8]  # the logarithm of red, or else of intensity, in steps of 4%: it tells roofings apart


def choose_legend(clouds: Sequence[Cloud], by_class: bool) -> Legend:
    """That of the labels, or if no cloud has any, that of the classes."""
    labelled = [cloud for cloud in clouds if cloud.legend()]
    if by_class or not labelled:
        return _class_legend(clouds)
    if other := next((cloud for cloud in clouds if not cloud.legend()), None):
        raise CitysegError(
            f"{other.path}: it has no cityseg labels, but {labelled[0].path} has. Segment it too, or export all by "
            "their classification with --classes."
        )
    return Legend(shared_legend(clouds), clouds[0].legend_classes())


def _class_legend(clouds: Sequence[Cloud]) -> Legend:
    """The labels that `segment` gives by default, in their order, then any other classes that the points have."""
    found = np.zeros(_CODES, bool)
    for cloud in clouds:
        if (classified := with_classification(cloud)) is None:
            raise _no_classes(cloud)
        for points in classified.file_chunks():
            found[_codes(points).clip(0)] = True
    if not found[UNCLASSIFIED + 1 :].any():
        raise _no_classes(clouds[0])
    scheme = Scheme.read("asprs").content
    words = {entry.code: entry.label for entry in scheme.written}
    words |= {code: kind.words for code, kind in NOISE_CLASSES.items()}
    known = {KEY_POINT: "ground"} | {code: names[0] for code, names in scheme.codes.items()}
    for code in np.flatnonzero(found).tolist():
        if code > UNCLASSIFIED:
            words.setdefault(code, known.get(code, f"class {code}"))
    names = list(dict.fromkeys(words.values()))
    return Legend(names, label_of_code={code: names.index(name) + 1 for code, name in words.items()})


def _no_classes(cloud: Cloud) -> CitysegError:
    if cloud.legend():
        return CitysegError(f"{cloud.path}: its points have no classes. Leave --classes out, to export its labels.")
    return CitysegError(
        f"{cloud.path}: the file has no cityseg labels and no classes. Run `cityseg segment` on it and use the output."
    )


def _codes(points: Points) -> NDArray[np.int32]:
    assert points.codes is not None
    return np.where(points.codes < _CODES, points.codes, NO_CODE)


def answers(cloud: Cloud, legend: Legend, ground: Collection[int] | None = None) -> Iterator[ExportPoints]:
    """`ground` names the labels that are ground, whatever the classes say."""
    by_class = legend.label_of_code is not None
    own_codes = [] if by_class else codes_of_labels(cloud, np.arange(len(legend.names))).tolist()
    label_of_code = legend.label_of_code or {code: own_codes.index(code) for code in own_codes if code > UNCLASSIFIED}
    label_table = np.array([label_of_code.get(code, 0) for code in range(_CODES)], np.uint16)
    # In --labels "car=11" or "roof=7", a standard code has another meaning.
    ground_codes = [code for code in (GROUND, KEY_POINT, ROAD) if label_table[code] in {0, *legend.meeting("ground")}]
    noise = [code for code in NOISE_CLASSES if label_table[code] in {0, *legend.noise()}]
    for code in noise:
        label_table[code] = label_table[code] or legend.noise_label(NOISE_CLASSES[code])
    ground_labels, classified = list(legend.ground() if ground is None else ground), with_classification(cloud)

    for points, labels, confidence, answered in _read(classified or cloud, label_table if by_class else None):
        codes = _codes(points) if classified else np.zeros(len(labels), np.int32)
        as_written, is_noise = np.zeros(len(labels), bool), np.isin(codes, noise)
        if classified and not by_class:
            wanted = codes_of_labels(cloud, labels)
            as_written = (codes == wanted) & ((wanted > UNCLASSIFIED) | (GROUND in own_codes))
            written = (written_codes(cloud, points) == wanted) & (wanted > 0) & (answered | (labels > 0))
            edited = written & (codes != wanted) & (codes > 0)
            labels, confidence = np.where(edited, label_table[codes], labels), np.where(edited, 1, confidence)
            answered = answered | edited
            came_as_noise = is_noise & (label_table[codes] > 0) & ~np.isin(labels, list(legend.noise()))
            labels = np.where(came_as_noise, label_table[codes], labels)
        ground_label = np.isin(labels, ground_labels)
        ground_class = np.isin(codes, ground_codes) | ground_label & as_written if ground is None else ground_label
        mapped = (answered | ground_class) & ~is_noise
        mapped &= True if points.withheld is None else ~points.withheld
        yield ExportPoints(
            points.xyz, labels, confidence, mapped, codes > 0, ground_class, ground_label, _tones(points)
        )


def _tones(points: Points) -> NDArray[np.uint8]:
    values = points.colour[:, 0] if points.colour is not None and points.colour.any() else points.intensity
    if values is None:
        return np.zeros(len(points.xyz), np.uint8)
    return np.asarray(16 * np.log2(1 + np.fmax(values, 0, dtype=np.float32).clip(max=60_000)), np.uint8)


def _read(
    cloud: Cloud, label_table: NDArray[np.uint16] | None
) -> Iterator[tuple[Points, NDArray[np.uint16], NDArray[np.float32], NDArray[np.bool_]]]:
    """As `read_answers`, or with a table, from the classes."""
    if label_table is None:
        yield from read_answers(cloud, metres=False)
        return
    for points in cloud.file_chunks():
        count = len(points.xyz)
        yield points, label_table[_codes(points).clip(0)], np.ones(count, np.float32), np.ones(count, bool)
