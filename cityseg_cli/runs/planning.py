"""The jobs of a run: each file with its neighbours, and the digests of them all."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor
from functools import partial
from pathlib import Path

import numpy as np

from cityseg_cli.clouds.opening import open_cloud
from cityseg_cli.clouds.options import ReadOptions
from cityseg_cli.errors import CitysegError
from cityseg_cli.runs.adjacency import SLACK, Footprint, Occupancy, depths, find_neighbours, footprint, meeting, moved
from cityseg_cli.runs.files import FileSegmenter, Job
from cityseg_cli.runs.resuming import file_digest
from cityseg_cli.runs.workers import Result, each_file


def _place(reading: ReadOptions, path: Path) -> tuple[str, str | None, Footprint] | None:
    """The file's CRS, the steps of its frame and its footprint, if it declares the first."""
    cloud = open_cloud(path, reading)
    return (cloud.frame.declared.key, cloud.frame.steps, footprint(cloud)) if cloud.frame.declared.key else None


def _occupancy(reading: ReadOptions, steps: str | None, path: Path) -> Occupancy:
    return Occupancy.of(open_cloud(path, reading).use_steps(steps))


def _of_readable(
    executor: Executor | None, work: Callable[[Path], Result], paths: Iterable[Path]
) -> dict[Path, Result]:
    """In the order given. A file that cannot be read is left out, and its own job reports why."""
    items = {path: path.absolute() for path in paths}
    results = dict(each_file(executor, work, items))
    return {path: result for path in items if not isinstance(result := results[path], CitysegError)}


def _neighbours(
    sources: list[Path], reading: ReadOptions, reach: float, executor: Executor | None
) -> dict[Path, tuple[Path, ...]]:
    systems: dict[str, dict[Path, tuple[str | None, Footprint]]] = defaultdict(dict)
    for path, place in _of_readable(executor, partial(_place, reading), sources).items():
        if place:
            systems[place[0]][path] = place[1:]
    neighbours: dict[Path, tuple[Path, ...]] = {}
    for places in systems.values():
        for steps in {steps for steps, _ in places.values()}:
            neighbours |= _neighbours_in_frame(places, steps, reading, reach, executor)
    return neighbours


def _neighbours_in_frame(
    places: Mapping[Path, tuple[str | None, Footprint]],
    steps: str | None,
    reading: ReadOptions,
    reach: float,
    executor: Executor | None,
) -> dict[Path, tuple[Path, ...]]:
    """Those of the files whose frame has these steps, among all the files of their CRS."""
    own = {path: box for path, (its_steps, box) in places.items() if its_steps == steps}
    own_boxes = np.array(list(own.values()))
    boxes = {path: moved(box, its_steps, steps) for path, (its_steps, box) in places.items()}
    boxes = {path: box for path, box in boxes.items() if path in own or depths(box, own_boxes).max() > -reach}
    overlapping = {path for path, others in meeting(boxes, SLACK).items() if others}
    occupancies = _of_readable(executor, partial(_occupancy, reading, steps), overlapping)
    boxes = {path: box for path, box in boxes.items() if path in occupancies or path not in overlapping}
    return {path: near for path, near in find_neighbours(boxes, occupancies, reach).items() if path in own}


def plan_jobs(
    segmenter: FileSegmenter, sources: list[Path], destinations: Mapping[Path, Path], executor: Executor | None = None
) -> dict[Path, Job]:
    """One for each source that has a destination. All the sources may give context."""
    reach = max(segmenter.context_radius, segmenter.segmenter.candidates.reach)
    neighbours = _neighbours(sources, segmenter.options.reading, reach, executor) if len(sources) > 1 else {}
    needed = {other for path in destinations for other in (path, *neighbours.get(path, ()))}
    digests = defaultdict(str, _of_readable(executor, file_digest, needed))
    return {
        path: Job(path, destination, digests[path], {other: digests[other] for other in neighbours.get(path, ())})
        for path, destination in destinations.items()
    }
