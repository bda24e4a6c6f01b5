"""Segmenting many files, in this process or in workers."""

import os
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from functools import lru_cache, partial
from itertools import zip_longest
from pathlib import Path

from cityseg_cli.errors import CitysegError
from cityseg_cli.inference.options import SegmentOptions
from cityseg_cli.runs.files import FileSegmenter, Job, LabelledJob, Outcome, PreparedJob
from cityseg_cli.runs.prepared_files import Keeper
from cityseg_cli.runs.workers import Processes, attempt, each_file

Results = Iterator[tuple[Path, Outcome | CitysegError]]
STAGES = 3  # preparing, labelling and writing

_one_at_a_time = threading.Lock()  # a Dask worker has many threads, and one file already uses every core


@lru_cache(maxsize=1)
def _segmenter(options: SegmentOptions, run: bytes, shared: Path | None) -> FileSegmenter:
    """`run` keeps a long-lived worker from using an earlier run's weights or files."""
    return FileSegmenter(options, shared)


def _segment(options: SegmentOptions, run: bytes, shared: Path | None, job: Job) -> Outcome:
    with _one_at_a_time:
        return _segmenter(options, run, shared).segment(job)


def segment_files(
    segmenter: FileSegmenter,
    jobs: Mapping[Path, Job],
    executor: Executor | None = None,
    advance: Callable[[float], None] = lambda _: None,
) -> Results:
    """`advance` is told of bytes done."""
    in_hand = 2 * executor.workers if isinstance(executor, Processes) else STAGES
    keeper = Keeper(segmenter.files, {path: job.paths for path, job in jobs.items()}, in_hand)
    if executor is None:
        results = _overlapped(segmenter, jobs, advance)
    else:
        shared, most = (segmenter.files.folder, in_hand) if isinstance(executor, Processes) else (None, None)
        work = partial(_segment, segmenter.options.absolute(), os.urandom(8), shared)
        results = each_file(executor, work, {path: job.absolute() for path, job in jobs.items()}, most)
    for path, result in results:
        keeper.job_done(path)
        advance(path.stat().st_size * (1 if executor else 0.1))
        yield path, result


def _overlapped(segmenter: FileSegmenter, jobs: Mapping[Path, Job], advance: Callable[[float], None]) -> Results:
    """While this thread labels one file, others prepare the next and write the last."""

    def prepare(path: Path) -> PreparedJob | CitysegError:
        return attempt(segmenter.prepare, path, jobs[path])

    def label(prepared: PreparedJob) -> LabelledJob:
        size = prepared.job.source.stat().st_size
        advance(0.1 * size)
        return segmenter.label(prepared, lambda share: advance(0.8 * share * size))

    paths = list(jobs)
    preparing: Future[PreparedJob | CitysegError] | None = None
    writing: tuple[Path, Future[Outcome | CitysegError]] | None = None
    with ThreadPoolExecutor(STAGES - 1) as pool:
        try:
            for path, following in zip_longest(paths, paths[1:]):
                prepared = preparing.result() if preparing else prepare(path)
                preparing = pool.submit(prepare, following) if following else None
                labelled = attempt(label, path, prepared)
                if writing:
                    yield writing[0], writing[1].result()
                if following:
                    writing = path, pool.submit(attempt, segmenter.write, path, labelled)
                else:
                    yield path, attempt(segmenter.write, path, labelled)
        except BaseException:
            segmenter.files.cancelled.set()
            raise
