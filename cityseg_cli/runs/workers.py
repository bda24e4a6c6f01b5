"""Sharing files out: in this process, in several, or on a Dask cluster, all through one executor."""

import itertools
import os
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from multiprocessing import get_context, parent_process
from pathlib import Path
from queue import SimpleQueue
from typing import Any, TypeVar

import torch

from cityseg_cli.errors import CitysegError, explained
from cityseg_cli.machine import tune_process
from cityseg_cli.network.devices import share_cores

Item = TypeVar("Item")
Result = TypeVar("Result")


def attempt(work: Callable[[Item], Result], path: Path, item: Item | CitysegError) -> Result | CitysegError:
    """Whatever goes wrong with one file, such as running out of memory, the others still get their turn.

    The error of an earlier stage is passed on.
    """
    if isinstance(item, CitysegError):
        return item
    try:
        with explained(path):
            return work(item)
    except CitysegError as error:
        return error
    except Exception as error:
        return CitysegError(f"{path}: failed with {error!r}. If memory did not run out, please report this.")


def each_file(
    executor: Executor | None, work: Callable[[Item], Result], items: Mapping[Path, Item], most: int | None = None
) -> Iterator[tuple[Path, Result | CitysegError]]:
    """Each file's result or error, as they come. At `most` so many have been handed out and not yet yielded."""
    if executor is None:
        yield from ((path, attempt(work, path, item)) for path, item in items.items())
        return
    waiting, finished = iter(items.items()), SimpleQueue[tuple[Path, Future[Any]]]()

    def submit(count: int | None) -> None:
        for path, item in itertools.islice(waiting, count):
            future = executor.submit(attempt, work, path, item)
            future.add_done_callback(partial(lambda path, future: finished.put((path, future)), path))

    submit(most)
    for _ in items:
        path, future = finished.get()
        if future.exception() is None:
            yield path, future.result()
        else:
            yield path, CitysegError(f"{path}: its worker died. Use fewer workers if memory ran out, and --resume.")
        submit(1)


def _start_worker(number: int, workers: int) -> None:
    def end_with_parent() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()
    tune_process()
    share_cores(workers)
    if torch.cuda.is_available():
        torch.cuda.set_device(number % torch.cuda.device_count())


class Processes(ThreadPoolExecutor):
    """Each thread has one process, and replaces it if it dies. In an ordinary pool, one death fails all later work."""

    def __init__(self, workers: int) -> None:
        super().__init__(workers)
        self.workers, self._numbers, self._own = workers, itertools.count(), threading.local()
        self._pools: dict[int, ProcessPoolExecutor] = {}

    def submit(self, work: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Future[Any]:
        return super().submit(self._run, work, *arguments, **keywords)

    def _run(self, work: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        if not hasattr(self._own, "number"):
            self._own.number = next(self._numbers)
        number = self._own.number
        if number not in self._pools:
            self._pools[number] = ProcessPoolExecutor(1, get_context("spawn"), _start_worker, (number, self.workers))
        try:
            return self._pools[number].submit(work, *arguments, **keywords).result()
        except BrokenExecutor:
            del self._pools[number]
            raise

    def close(self) -> None:
        self.shutdown(cancel_futures=True)
        for pool in self._pools.values():
            pool.shutdown()


@contextmanager
def open_executor(workers: int, scheduler: str | None) -> Iterator[Executor | None]:
    """None stands for this process."""
    if scheduler:
        try:
            from distributed import Client

            client = Client(scheduler, timeout=15)
        except ImportError as error:
            raise CitysegError('--scheduler needs Dask. Install it with: pip install ".[dask]"') from error
        except (OSError, ValueError) as error:
            raise CitysegError(f"{scheduler}: no Dask scheduler answers there. Check the address.") from error
        with client:
            yield client.get_executor(pure=False)
    elif workers > 1:
        with closing(Processes(workers)) as processes:
            yield processes
    else:
        yield None
