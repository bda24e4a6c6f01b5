"""Working on several regions at once, which keeps every core busy through the steps that use only one."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import numba
import torch

from cityseg_cli.network.devices import use_threads

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST = 2  # each holds a region and a tile's features in memory


def in_threads(work: Callable[[Item], Result], items: Iterable[Item], count: int) -> Iterator[Result]:
    """Like `map`, for about `count` items. The threads share out the caller's cores."""
    cores = numba.get_num_threads()
    threads = min(MOST, cores)
    # Numba's own pool, which it uses where there is no OpenMP, serves only one thread at a time.
    if threads == 1 or count < 2 * threads or numba.threading_layer() == "workqueue":
        yield from map(work, items)
        return
    pending: deque[Future[Result]] = deque()
    own, pool = torch.get_num_threads(), ThreadPoolExecutor(threads, "region", use_threads, (cores // threads,))
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(own)
