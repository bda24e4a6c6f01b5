"""Teaching from files, as the `teach` command does it, and what it changed."""

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely

from cityseg_cli.clouds.cloud import Cloud
from cityseg_cli.clouds.labels import NONE_OF_THEM
from cityseg_cli.clouds.opening import open_cloud
from cityseg_cli.clouds.paths import find_inputs
from cityseg_cli.datasets.examples import Example, read_examples
from cityseg_cli.errors import CitysegError, explained
from cityseg_cli.files import Name, as_paths, check_destination
from cityseg_cli.inference.options import SegmentOptions
from cityseg_cli.inference.teaching.correcting import POINT_REACH, meaning_leaves, outline
from cityseg_cli.network.checkpoint import Checkpoint, is_taught
from cityseg_cli.network.teaching import Statement
from cityseg_cli.runs.adjacency import footprint
from cityseg_cli.training.teaching.classes import check_labels
from cityseg_cli.training.teaching.session import Session, example_place, taught_model
from cityseg_cli.training.teaching.survey import FARTHEST
from cityseg_cli.vocabulary.taxonomy import Taxonomy


@dataclass(frozen=True)
class TeachingSummary:
    clouds: list[Path]  # those that examples lie on
    examples: int  # that the model now holds, with any earlier ones
    legend: tuple[str, ...]  # labels that show all that was taught
    new_classes: dict[str, str]  # each with its parent
    moved: dict[tuple[str, str], float]  # square metres from above, from one label to another, the largest first
    contradictions: list[tuple[Example, Example]]  # that give one place two labels
    outside: list[Example]  # that lie on no cloud


@explained()
def teach(
    inputs: Name | Sequence[Name],
    examples: Name | Sequence[Example],
    output: Name,
    options: SegmentOptions = SegmentOptions(),
    *,
    overwrite: bool = False,
    advance: Callable[[float], None] = lambda _: None,
) -> TeachingSummary:
    """Write a model that has learned from the examples: a file of them, or a list in the clouds' own coordinates."""
    check_destination(Path(output), (".safetensors",), overwrite, is_taught)
    clouds = [open_cloud(path, options.reading) for path in find_inputs(as_paths(inputs))]
    if isinstance(examples, str | os.PathLike):
        name, lists = os.fspath(examples), [read_examples(Path(examples), cloud) for cloud in clouds]
    else:
        name, lists = "The examples", [list(examples)] * len(clouds)
    nowhere = CitysegError(
        f"{name}: no example lies on {clouds[0].path}"
        f"{' or the other clouds' if clouds[1:] else ''}. Give x and y in the cloud's own coordinates, which "
        "`cityseg info` shows, or a GIS file with its CRS."
    )
    near = [(cloud, own) for cloud, own in zip(clouds, lists, strict=True) if _may_hold(cloud, own)]
    if not near:
        raise nowhere
    start = Checkpoint.load(options.model, options.conv)
    check_labels([example.label for example in lists[0]], start.taxonomy)
    lessons = [(Session(cloud, options, lambda n: advance(n / len(near)), start), own) for cloud, own in near]
    located = np.array([[session.locate(example) is not None for example in own] for session, own in lessons])
    if not located.any():
        raise nowhere
    model, statements = taught_model(start, lessons)
    assert model.teaching
    model.save(Path(output))

    used, moved = (
        [session for (session, _), own in zip(lessons, located, strict=True) if own.any()],
        defaultdict[tuple[str, str], float](float),
    )
    for session in used:
        before, after = session.answer(start, model), session.answer(model)
        names, changed = (NONE_OF_THEM, *after.legend), before.labels != after.labels
        pairs, cells = np.unique(
            before.labels[changed] * np.int64(len(names)) + after.labels[changed], return_counts=True
        )
        for pair, count in zip(pairs.tolist(), cells.tolist(), strict=True):
            moved[names[pair // len(names)], names[pair % len(names)]] += count * session.grid.pixel**2
    nodes = model.taxonomy.nodes
    return TeachingSummary(
        [session.cloud.path for session in used],
        len(model.teaching.examples),
        after.legend,
        {node.name: nodes[node.parent or 0].name for node in nodes[len(start.taxonomy.nodes) :]},
        dict(sorted(moved.items(), key=lambda item: -item[1])),
        list(dict.fromkeys(pair for own in statements for pair in _contradictions(own, model.taxonomy))),
        [lists[0][index] for index in np.flatnonzero(~located.any(0))],
    )


def _may_hold(cloud: Cloud, examples: Sequence[Example]) -> bool:
    shapes = [outline(example_place(example, cloud)) for example in examples]
    return bool(shapes) and bool(shapely.dwithin(shapely.box(*footprint(cloud)), shapes, FARTHEST).any())


def _contradictions(stated: Sequence[tuple[Example, Statement]], taxonomy: Taxonomy) -> list[tuple[Example, Example]]:
    """Pairs whose labels cannot both be true: points within each other's reach, and polygons that overlap."""
    shapes, pairs = [outline(statement.place) for _, statement in stated], []
    near = shapely.STRtree(shapes).query(shapes, "dwithin", POINT_REACH).T if shapes else np.empty((0, 2), int)
    for first, second in sorted(near[near[:, 0] < near[:, 1]].tolist()):
        (one, a), (other, b) = stated[first], stated[second]
        if a.place.rings and b.place.rings:
            meet = shapes[first].intersection(shapes[second]).area > POINT_REACH**2
        elif a.place.rings or b.place.rings:
            meet = shapes[first].intersects(shapes[second])
        else:
            meet = np.linalg.norm(np.subtract(a.place.xyz, b.place.xyz)) < POINT_REACH
        if meet and not (meaning_leaves(a.meaning, taxonomy) & meaning_leaves(b.meaning, taxonomy)).any():
            pairs.append((one, other))
    return pairs
