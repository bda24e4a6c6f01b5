"""Refining a store's coarse or missing labels by geometry, outlines and a model, checked against CLIP's view."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
import yaml
from numpy.typing import NDArray

from cityseg_cli.clouds.points import NO_CODE
from cityseg_cli.datasets.examples import Example, read_examples
from cityseg_cli.datasets.stores import Dataset, open_stores
from cityseg_cli.errors import CitysegError
from cityseg_cli.files import atomic
from cityseg_cli.geometry.planes import flat_and_upright
from cityseg_cli.inference.regions import Region, regions
from cityseg_cli.inference.segmenter import Segmenter
from cityseg_cli.inference.view import View
from cityseg_cli.network.checkpoint import Checkpoint
from cityseg_cli.network.devices import choose_device, gpu_work
from cityseg_cli.store.prepare import copy_with_codes
from cityseg_cli.store.prepared import PreparedCloud, Scene
from cityseg_cli.vocabulary.labels import Label, resolve_labels
from cityseg_cli.vocabulary.taxonomy import REST, Leaves
from cityseg_cli.vocabulary.text import node_texts

CONFIDENT = 0.85  # the probability from which the model's label is accepted


@dataclass(frozen=True)
class RelabelOptions:
    model: str | None = None  # the teacher; without one, only geometry and outlines narrow the labels
    view: str | None = None  # classes among which CLIP chooses; the teacher is believed only as far as it agrees
    outlines: Path | None = None  # a folder with NAME.geojson for a cloud prepared from NAME.*
    absent: str | None = None  # classes that occur nowhere outside the outlines
    device: str = "auto"


class _Refiner:
    def __init__(self, options: RelabelOptions) -> None:
        model, device = Checkpoint.load(options.model or "default"), choose_device(options.device)
        self.taxonomy = taxonomy = model.taxonomy
        self.radius = model.network.config.context_radius
        absent = resolve_labels(options.absent, taxonomy) if options.absent else []
        self.possible = ~np.any([np.zeros(len(taxonomy.nodes), bool), *(label.leaves for label in absent)], axis=0)
        leaves = [Label(node.name, taxonomy.leaves(REST + node.name, exact=True)) for node in taxonomy.nodes]
        self.teacher = Segmenter(model, leaves, device) if options.model else None
        seen = [label.leaves for label in resolve_labels(options.view, taxonomy)] if options.view else []
        self.view = View(device) if seen else None
        self.allows = np.array([*(taxonomy.covers @ leaves for leaves in seen), np.zeros(len(taxonomy.nodes), bool)])
        self.texts = torch.from_numpy(node_texts(taxonomy, model.phrases)[[leaves.argmax() for leaves in seen]])

    def narrow(self, region: Region, allowed: Leaves, outlines: list[Example]) -> Leaves:
        """(voxels, leaves) what each voxel may be, from what its code allows."""
        scene, leaves = region.scene, self.taxonomy.leaves
        narrowed = allowed & self.possible
        if self.teacher:
            narrowed = self._teacher_labels(self.teacher.score(region).by_label()[:, 1:], narrowed, scene)
        if all(map(self.taxonomy.knows, ("building", "roof", "facade"))):
            building = np.flatnonzero(_within(narrowed, leaves("building")))
            for name, found in zip(("roof", "facade"), flat_and_upright(scene.local.xyz[building]), strict=True):
                rows = building[found]
                rows = rows[(narrowed[rows] & leaves(name)).any(1)]
                narrowed[rows] &= leaves(name)
        xy = scene.local.xyz[:, :2] + np.divide(scene.origin, 1000)
        for outline in outlines:
            # Seen from above, a road's outline also holds the trees and cars over it. They are left alone.
            wanted, rows = leaves(outline.label, exact=True), np.flatnonzero(outline.holds(xy))
            rows = rows[_within(narrowed[rows], self.taxonomy.to_base(wanted)) & (allowed[rows] & wanted).any(1)]
            narrowed[rows] = allowed[rows] & wanted
        return np.where(narrowed.any(1, keepdims=True), narrowed, allowed)

    def _teacher_labels(self, votes: torch.Tensor, allowed: Leaves, scene: Scene) -> Leaves:
        """The deepest class that the teacher is sure of, given what is allowed, and that CLIP does not contradict:
        left alone, a teacher only confirms its own mistakes."""
        covers, nodes = self.taxonomy.covers, self.taxonomy.nodes
        votes *= torch.from_numpy(allowed)
        sure = (votes @ torch.from_numpy(covers).float().T > CONFIDENT * votes.sum(1, keepdim=True)).numpy()
        seen = self.view.best_match(scene.local, self.texts) if self.view else None
        chosen = np.full(len(sure), len(nodes))
        for index, node in enumerate(nodes):  # parents come first, so a deeper class overrides them
            taken = sure[:, index] & (chosen == (len(nodes) if node.parent is None else node.parent))
            if seen is not None:
                taken &= self.allows[seen, index]
            chosen[taken] = index
        return np.asarray(allowed & np.vstack([covers, np.ones(len(nodes), bool)])[chosen])


def _within(sets: Leaves, leaves: Leaves) -> NDArray[np.bool_]:
    return np.asarray(~sets[:, ~leaves].any(1))


def _new_codes(
    cloud: PreparedCloud, meanings: dict[int, Label], outlines: list[Example], refiner: _Refiner, sets: dict[bytes, int]
) -> NDArray[np.int32]:
    """Each voxel's code. `sets` numbers the sets of leaves met so far, packed into bits."""
    codes, anything = np.full(cloud.facts.voxels, NO_CODE, np.int32), np.ones_like(refiner.possible)
    for region in regions(cloud, refiner.radius):
        old, inverse = np.unique(region.scene.local.codes, return_inverse=True)
        allowed = np.array([meanings[code].leaves if code in meanings else anything for code in old])[inverse]
        narrowed = refiner.narrow(region, allowed, outlines)[region.own]
        packed = np.packbits(narrowed, axis=1)
        distinct, inverse = np.unique(packed.view(f"V{packed.shape[1]}")[:, 0], return_inverse=True)
        numbers = np.array([sets.setdefault(bytes(bits), len(sets)) for bits in distinct])
        unknown = narrowed[:, refiner.possible].all(1)
        codes[region.scene.local.rows[region.own]] = np.where(unknown, NO_CODE, numbers[inverse])
    return codes


def _relabel_dataset(
    dataset: Dataset, folder: Path, refiner: _Refiner, outlines: Path | None, advance: Callable[[int], None]
) -> None:
    taxonomy, sets = refiner.taxonomy, dict[bytes, int]()
    meanings = dataset.scheme.labels(taxonomy)
    for cloud in dataset.clouds:
        path = outlines / f"{Path(cloud.facts.source).stem}.geojson" if outlines else None
        drawn = read_examples(path) if path and path.exists() else []
        if not all(outline.rings for outline in drawn):
            raise CitysegError(f"{path}: it holds points, which label no area. Draw polygons, or use `cityseg teach`.")
        copy_with_codes(cloud, _new_codes(cloud, meanings, drawn, refiner, sets), folder / cloud.folder.name)
        advance(cloud.facts.voxels)
    unpacked = {
        code: np.unpackbits(np.frombuffer(bits, np.uint8), count=len(taxonomy.nodes)) for bits, code in sets.items()
    }
    scheme = {"version": 1, "codes": {code: taxonomy.describe(bits.astype(bool)) for code, bits in unpacked.items()}}
    text = yaml.safe_dump(scheme, default_flow_style=None, sort_keys=False, allow_unicode=True)
    (folder / "scheme.yaml").write_text(
        f"# Model-labelled by cityseg relabel. Train on it; never score on it.\n{text}", "utf-8"
    )


@gpu_work()
def relabel(stores: list[Path], output: Path, options: RelabelOptions, advance: Callable[[float], None]) -> list[Path]:
    """Write a copy of each dataset, under its own name and with codes of its own, into the store `output`."""
    if options.view and not options.model:
        raise CitysegError("--view is a second opinion on a model's labels. Give --model too.")
    if options.outlines and not any(options.outlines.glob("*.geojson")):
        raise CitysegError(f"{options.outlines}: no outlines here. Give a folder with a NAME.geojson for each cloud.")
    datasets = open_stores(stores)
    folders = [output / dataset.name for dataset in datasets]
    for folder in folders:
        if folder.exists() or folders.count(folder) > 1:
            raise CitysegError(f"{folder}: a dataset of this name would be replaced. Give -o another store.")
    refiner, total = (_Refiner(options), sum(cloud.facts.voxels for dataset in datasets for cloud in dataset.clouds))
    for dataset, folder in zip(datasets, folders, strict=True):
        with atomic(folder) as draft:
            _relabel_dataset(dataset, draft, refiner, options.outlines, lambda voxels: advance(voxels / max(total, 1)))
    return folders
