"""Runs over many files: in this process, in several, or on a Dask cluster, all through one executor."""

import os
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor, as_completed
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, TypeVar

from cityseg_cli.clouds.source import ReadOptions, open_cloud
from cityseg_cli.errors import CitysegError, explained
from cityseg_cli.inference.adjacency import Footprint, find_lenders, footprint
from cityseg_cli.inference.run import FileSegmenter, Job, Outcome, SegmentOptions

Item = TypeVar("Item")
Result = TypeVar("Result")

_one_at_a_time = threading.Lock()  # a Dask worker has many threads, and one file already uses every core


@lru_cache(maxsize=1)
def _segmenter(options: SegmentOptions, run: bytes) -> FileSegmenter:
    """`run` keeps a long-lived worker from using an earlier run's weights or files."""
    return FileSegmenter(options)


def _segment(options: SegmentOptions, run: bytes, job: Job) -> Outcome:
    with _one_at_a_time:
        return _segmenter(options, run).segment(job)


def _footprint(reading: ReadOptions, path: Path) -> Footprint:
    return footprint(open_cloud(path, reading))


def _attempt(work: Callable[[Item], Result], path: Path, item: Item) -> Result | CitysegError:
    """Whatever goes wrong with one file, such as running out of memory, the others still get their turn."""
    try:
        with explained(path):
            return work(item)
    except CitysegError as error:
        return error
    except Exception as error:
        return CitysegError(f"{path}: failed with {error!r}. If memory did not run out, please report this.")


def _each(
    executor: Executor | None, work: Callable[[Item], Result], items: Mapping[Path, Item]
) -> Iterator[tuple[Path, Result | CitysegError]]:
    """Each file's result or error, as they come."""
    if executor is None:
        yield from ((path, _attempt(work, path, item)) for path, item in items.items())
        return
    futures: dict[Any, Path] = {executor.submit(_attempt, work, path, item): path for path, item in items.items()}
    for future in as_completed(futures):
        path = futures[future]
        if future.exception() is None:
            yield path, future.result()
        else:
            yield path, CitysegError(f"{path}: its worker died. Use fewer workers if memory ran out, and --resume.")


def _lenders(sources: list[Path], reading: ReadOptions, executor: Executor | None) -> dict[Path, tuple[Path, ...]]:
    """A file that cannot be read lends nothing. Its own job reports why."""
    systems = defaultdict(list)
    for path in sources if len(sources) > 1 else []:
        with suppress(CitysegError):
            systems[open_cloud(path, reading).frame.crs_key].append(path)
    lenders: dict[Path, tuple[Path, ...]] = {}
    for system, paths in systems.items():
        if system is not None and len(paths) > 1:
            found = dict(_each(executor, partial(_footprint, reading), {path: path.absolute() for path in paths}))
            lenders |= find_lenders({path: box for path in paths if not isinstance(box := found[path], CitysegError)})
    return lenders


def segment_files(
    segmenter: FileSegmenter,
    sources: list[Path],
    destinations: Mapping[Path, Path],
    executor: Executor | None = None,
    advance: Callable[[float], None] = lambda _: None,
) -> Iterator[tuple[Path, Outcome | CitysegError]]:
    """Segment the sources that have a destination; all may lend context. `advance` is told of bytes done."""
    options = segmenter.options
    lenders = _lenders(sources, options.reading, executor) if destinations else {}
    jobs = {path: Job(path, destination, lenders.get(path, ())) for path, destination in destinations.items()}

    def here(job: Job) -> Outcome:
        return segmenter.segment(job, lambda share: advance(share * job.source.stat().st_size))

    if executor is None:
        yield from _each(None, here, jobs)
        return
    # Workers have other working folders.
    options = options if options.model == "default" else replace(options, model=Path(options.model).absolute())
    work = partial(_segment, options, os.urandom(8))
    for path, result in _each(executor, work, {path: job.absolute() for path, job in jobs.items()}):
        advance(path.stat().st_size)
        yield path, result
