"""Loading a frozen network at its first use, which may be in several regions' threads at once."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, wraps
from typing import TypeVar

import torch

from cityseg_cli.errors import CitysegError

Network = TypeVar("Network")
_LOADING = threading.RLock()


def blank(make: Callable[[], Network]) -> Network:
    """A network to load weights into. The calling program keeps its own random numbers."""
    with _LOADING, torch.random.fork_rng(devices=[]):
        return make()


def once(load: Callable[[torch.device], Network]) -> Callable[[torch.device], Network]:
    """Like `cache`, under which each of the threads that came together would load a copy."""
    cached = cache(load)

    @wraps(load)
    def locked(device: torch.device) -> Network:
        with _LOADING:
            return cached(device)

    return locked


def hub_file(repository: str, name: str, revision: str) -> str:
    """Downloaded unless it is cached. The revision is fixed, so a cached copy needs no network."""
    from huggingface_hub import hf_hub_download

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    return hf_hub_download(repository, name, revision=revision)


@contextmanager
def download_explained(need: str, option: str, otherwise: str) -> Iterator[None]:
    """`option` is the one of `doctor` that fetches the model."""
    try:
        yield
    except Exception as error:  # a broken download raises the errors of whichever HTTP client the hub uses
        raise CitysegError(
            f"{need}, and could not be loaded ({type(error).__name__}). Run this once with a network connection, or "
            f"`cityseg doctor {option}`. {otherwise}"
        ) from error
