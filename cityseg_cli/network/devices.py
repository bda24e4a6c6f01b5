"""Where the network runs."""

import ctypes
import platform
import re

import numba
import torch

from cityseg_cli.errors import CitysegError


def choose_device(name: str = "auto") -> torch.device:
    """The device by its name. This also readies the process for large tensors."""
    _keep_freed_memory()
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if not re.fullmatch(r"cpu|cuda(:(0|[1-9]\d?))?", name):
        raise CitysegError(f"'{name}' is not a device. Use --device auto, cpu, cuda or cuda:N.")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise CitysegError(f"There is no GPU '{name}': torch sees {torch.cuda.device_count()}. Use --device cpu.")
    return device


def share_cores(processes: int) -> None:
    """Use this process's share of the cores."""
    use_threads(max(1, numba.get_num_threads() // processes))


def use_threads(threads: int) -> None:
    numba.set_num_threads(threads)
    torch.set_num_threads(threads)


def _keep_freed_memory() -> None:
    """Have glibc reuse large blocks. By default it maps each anew, and page faults cost more than the arithmetic."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max, arena_max = -1, -4, -8  # from malloc.h
        libc = ctypes.CDLL(None)
        libc.mallopt(trim_threshold, 2**31 - 1)
        libc.mallopt(mmap_max, 0)
        libc.mallopt(arena_max, 1)
