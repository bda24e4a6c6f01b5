"""Segmenting files: from a cloud on disk to its labelled copy."""

import shutil
import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from cityseg_cli.clouds.points import Labelling
from cityseg_cli.clouds.source import LAS_SUFFIXES, Cloud, ReadOptions, open_cloud
from cityseg_cli.datasets.prepare import prepare_points
from cityseg_cli.datasets.store import PreparedCloud, zeros_on_disk
from cityseg_cli.errors import CitysegError
from cityseg_cli.files import ScratchFolder, atomic, clear_drafts
from cityseg_cli.inference.segmenter import Segmenter
from cityseg_cli.kernels.backends import Backend
from cityseg_cli.network.checkpoint import Checkpoint
from cityseg_cli.network.devices import choose_device
from cityseg_cli.vocabulary.labels import Label, resolve_labels
from cityseg_cli.vocabulary.schemes import Scheme, asprs_labels

UNCLASSIFIED = 1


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


@dataclass(frozen=True)
class Job:
    source: Path
    destination: Path
    lenders: tuple[Path, ...] = ()  # adjacent files of the same survey

    def absolute(self) -> "Job":
        return Job(self.source.absolute(), self.destination.absolute(), tuple(path.absolute() for path in self.lenders))


@dataclass(frozen=True)
class Outcome:
    destination: Path
    units: str  # how the coordinates were read
    points: list[int]  # for label 0, 1, 2, ...
    confidence: list[float]  # summed over those points
    skipped: int  # noise and withheld points, which are among those of label 0


class FileSegmenter:
    """Loads a model and resolves the labels once, for any number of files."""

    def __init__(self, options: SegmentOptions) -> None:
        self.options, model = options, Checkpoint.load(options.model, options.conv)
        self.taxonomy = model.taxonomy
        if options.labels is None:
            self.labels = asprs_labels(self.taxonomy)
        else:
            self.labels = resolve_labels(options.labels, self.taxonomy)
        self.codes = _class_codes(self.labels, options)
        if options.reclassify and all(code is None for code in self.codes):
            raise CitysegError('--reclassify needs labels with class codes, as in --labels "roof=6".')
        self.noise = Scheme.read("asprs").content.drop
        self.segmenter = Segmenter(model, self.labels, choose_device(options.device), options.votes)
        self.legend = tuple(label.words for label in self.labels)
        self._scratch = ScratchFolder()
        self._prepared: dict[Path, PreparedCloud] = {}

    def done(self, source: Path, destination: Path) -> bool:
        """Whether an earlier run wrote this output. Outputs appear whole, so one that is there is finished."""
        if not destination.exists():
            return False
        earlier = open_cloud(destination)
        if earlier.legend_and_codes() != (self.legend, self.codes):
            raise CitysegError(f"{destination}: it has other labels or codes. Resume with the same, or use another -o.")
        if open_cloud(source, self.options.reading).count not in (None, earlier.count):
            raise CitysegError(f"{destination}: it was not made from {source}. Use another -o.")
        return True

    def _prepare(self, cloud: Cloud, lenders: Sequence[Path]) -> list[PreparedCloud]:
        """Those of the last job are kept if they are needed again, since the next file is often its neighbour."""
        paths = [cloud.path, *lenders]
        for path in set(self._prepared) - set(paths):
            shutil.rmtree(self._prepared.pop(path).folder, ignore_errors=True)
        for path in paths:
            if path not in self._prepared:
                noise = self.noise if path.suffix.lower() in LAS_SUFFIXES else ()  # other formats' codes are not ASPRS
                folder = self._scratch.path / uuid.uuid4().hex
                chunks = (cloud if path == cloud.path else open_cloud(path, self.options.reading)).chunks()
                with atomic(folder) as draft:
                    facts = prepare_points(chunks, str(path), draft, noise).facts
                self._prepared[path] = PreparedCloud(folder, facts)
        return [self._prepared[path] for path in paths]

    def segment(self, job: Job, advance: Callable[[float], None] = lambda _: None) -> Outcome:
        """`advance` is told each further share of the file that is done."""
        cloud = open_cloud(job.source, self.options.reading)
        cloud.check_codes([code for code in self.codes if code is not None], self.options.las14)
        prepared, *lenders = self._prepare(cloud, job.lenders)
        facts = prepared.facts
        advance(0.1)
        by_voxel = self.segmenter.label_voxels(prepared, lenders, lambda voxels: advance(0.8 * voxels / facts.voxels))
        labels, confidence = zeros_on_disk(facts.points, np.uint16), zeros_on_disk(facts.points, np.float32)
        for raw in prepared.raw_chunks():
            points, voxels = raw["point"].astype(np.intp), raw["voxel"].astype(np.intp)
            labels[points], confidence[points] = by_voxel[0][voxels], by_voxel[1][voxels]
        del by_voxel
        labelling = Labelling(self.legend, labels, confidence, self.codes, self.options.reclassify)
        clear_drafts(job.destination)
        cloud.write(job.destination, labelling, self.options.las14)
        advance(0.1)
        counts, sums = np.sum(list(_tallies(labelling)), axis=0)
        return Outcome(
            job.destination,
            cloud.frame.description,
            counts.astype(int).tolist(),
            sums.tolist(),
            facts.points - facts.kept,
        )


def _class_codes(labels: Sequence[Label], options: SegmentOptions) -> tuple[int | None, ...]:
    """Points of no label become unclassified, except that a few labels of the user's never erase the other classes."""
    coded = any(label.code is not None for label in labels)
    rest = UNCLASSIFIED if coded and (options.labels is None or not options.reclassify) else None
    return rest, *(rest if label.code is None else label.code for label in labels)


def _tallies(labelling: Labelling, size: int = 1 << 22) -> Iterator[list[np.ndarray]]:
    for start in range(0, len(labelling.labels), size):
        labels, confidence = labelling.labels[start : start + size], labelling.confidence[start : start + size]
        yield [np.bincount(labels, weights, len(labelling.codes)) for weights in (None, confidence)]
