"""Scoring a model on prepared stores, or labelled files against their truth. Both count raw points."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import zip_longest
from pathlib import Path

import numpy as np

from cityseg_cli.clouds.paths import OUTPUT_MARK
from cityseg_cli.clouds.source import Cloud, ReadOptions, not_labelled, open_cloud
from cityseg_cli.datasets.store import open_stores
from cityseg_cli.errors import CitysegError
from cityseg_cli.evaluation.metrics import Scores, Tally, own_classes
from cityseg_cli.inference.segmenter import Segmenter
from cityseg_cli.network.checkpoint import Checkpoint
from cityseg_cli.network.devices import choose_device
from cityseg_cli.vocabulary.labels import Label, resolve_labels
from cityseg_cli.vocabulary.schemes import Scheme, asprs_labels
from cityseg_cli.vocabulary.taxonomy import Taxonomy

SAME_PLACE = 0.02  # in the files' units, between a point and its truth: two files may round differently


def evaluate_model(
    stores: Sequence[Path],
    model: str | Path = "default",
    labels: str | Sequence[str] | None = None,
    device: str = "auto",
    votes: int = 1,
    advance: Callable[[float], None] = lambda _: None,
) -> Scores:
    """The classes are those of the stores' codes unless labels are given, or the base classes after stage 1."""
    datasets, checkpoint = open_stores(stores), Checkpoint.load(model)
    taxonomy = checkpoint.taxonomy
    clouds = [(cloud, dataset.scheme.labels(taxonomy)) for dataset in datasets for cloud in dataset.clouds]
    if labels is None and checkpoint.stage == 1:
        labels = taxonomy.bases
    if labels is None:
        present = [(np.unique(cloud.records("census")["code"]), meanings) for cloud, meanings in clouds]
        classes = own_classes([meanings[code] for codes, meanings in present for code in codes if code in meanings])
    else:
        classes = resolve_labels(labels, taxonomy)
    segmenter, tally = Segmenter(checkpoint, classes, choose_device(device), votes), Tally(classes, taxonomy)
    total = max(1, sum(cloud.facts.voxels for cloud, _ in clouds))
    for cloud, meanings in clouds:
        predicted, _ = segmenter.label_voxels(cloud, (), lambda voxels: advance(voxels / total))
        for raw in cloud.raw_chunks():
            tally.add(raw["code"], predicted[raw["voxel"]], meanings)
    return tally.scores()


def evaluate_files(
    predicted: Sequence[Path],
    truths: Sequence[Path],
    scheme: Scheme,
    taxonomy: Taxonomy,
    reading: ReadOptions,
    advance: Callable[[float], None] = lambda _: None,
) -> Scores:
    """The classes are those of the predicted files' legend."""
    pairs = [(open_cloud(path, reading), open_cloud(truth, reading)) for path, truth in _pair(predicted, truths)]
    legend = pairs[0][0].legend()
    for cloud, _ in pairs:
        if cloud.legend() is None:
            raise not_labelled(cloud.path)
        if cloud.legend() != legend:
            raise CitysegError(f"{cloud.path}: its labels differ from those of {predicted[0]}. Score them separately.")
    classes, class_of = _legend_classes(legend or (), taxonomy)
    tally, meanings = Tally(classes, taxonomy), scheme.labels(taxonomy)
    for cloud, truth in pairs:
        _add_pair(tally, cloud, truth, class_of, meanings)
        advance(1 / len(pairs))
    return tally.scores()


def _add_pair(tally: Tally, cloud: Cloud, truth: Cloud, class_of: list[int], meanings: dict[int, Label]) -> None:
    for ours, labels, theirs in zip_longest(cloud.file_chunks(), cloud.label_chunks(), truth.file_chunks()):
        same_count = ours and theirs and len(ours.xyz) == len(theirs.xyz)
        if not same_count or np.abs(ours.xyz - theirs.xyz).max() > SAME_PLACE:
            raise CitysegError(f"{truth.path}: not the same points, in the same order, as {cloud.path}. Check --truth.")
        if theirs.codes is None:
            raise CitysegError(f"{truth.path}: it has no class codes. Name their field with --label-field.")
        scored = slice(None) if theirs.withheld is None else ~theirs.withheld
        tally.add(theirs.codes[scored], np.take(class_of, labels[0][scored]), meanings)


def _legend_classes(legend: Sequence[str], taxonomy: Taxonomy) -> tuple[list[Label], list[int]]:
    """The classes, and each label's number among them. The standard heights of vegetation are one class."""
    standard = asprs_labels(taxonomy) if taxonomy.knows("ground") else []
    if tuple(legend) != tuple(label.words for label in standard):
        return resolve_labels(legend, taxonomy), list(range(len(legend) + 1))
    covered = {entry.label: entry.covers for entry in Scheme.read("asprs").content.written}
    names = list(dict.fromkeys(covered[words] for words in legend))
    return resolve_labels(names, taxonomy), [0, *(names.index(covered[words]) + 1 for words in legend)]


def _pair(predicted: Sequence[Path], truths: Sequence[Path]) -> list[tuple[Path, Path]]:
    if len(predicted) == len(truths) == 1:
        return [(predicted[0], truths[0])]

    def name(path: Path) -> str:
        return path.stem.casefold().removesuffix(OUTPUT_MARK).removesuffix(".copc")

    by_name = defaultdict(list)
    for truth in truths:
        by_name[name(truth)].append(truth)
    pairs = []
    for path in predicted:
        matches = by_name[name(path)]
        if len(matches) != 1:
            raise CitysegError(f"{path}: {len(matches)} truth files have its name. Give --truth exactly one for each.")
        pairs.append((path, matches[0]))
    return pairs
