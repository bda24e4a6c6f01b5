"""Sharing a kernel's rows among threads. Numba's own parallel loops take three times as long to compile."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numba


@cache
def _pool(_process: int) -> ThreadPoolExecutor:
    """A forked process has none of its parent's threads."""
    return ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS)


def over_rows(work: Callable[[slice], None], count: int, least: int = 2048) -> None:
    """Call `work` on slices of `count` rows, on as many threads as Numba is set to use and have `least` rows each."""
    shares = max(1, min(numba.get_num_threads(), count // least))
    own, *rest = (slice(count * share // shares, count * (share + 1) // shares) for share in range(shares))
    others = [_pool(os.getpid()).submit(work, rows) for rows in rest]
    work(own)
    for other in others:
        other.result()
