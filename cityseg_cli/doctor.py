"""What works on this machine. Everything is imported late, since any piece may be the broken one."""

import importlib
import platform
import shutil
import tempfile
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Literal

from cityseg_cli.errors import CitysegError
from cityseg_cli.extras import EXTRAS

State = Literal["ok", "absent", "broken"]  # only optional pieces are ever absent
CLIP_FILE = "open_clip_model.safetensors"


@dataclass(frozen=True)
class Finding:
    name: str
    state: State
    detail: str


class _Absent(Exception):
    """An optional piece is not there. The message says what it is for and how to get it."""


def check_health(device: str = "auto") -> Iterator[Finding]:
    """Each finding as soon as it is made. Nothing is downloaded, and no failure is raised."""
    checks: dict[str, Callable[[], str]] = {
        "cityseg": _versions,
        "Files": partial(_imported, "laspy", "lazrs", "pyproj"),
        "Device": partial(_device, device),
        "Kernels": partial(_kernels, device),
        "Model": _model,
        "DINOv2": _dino,
        "SigLIP 2": _siglip,
        "CLIP": _clip,
        "Graph encoder": partial(_imported, "torch_geometric"),
        "Working space": _working_space,
        **{f"Extra: {name}": partial(_extra, *extra) for name, extra in EXTRAS.items()},
    }
    return (Finding(name, *_outcome(check)) for name, check in checks.items())


def _outcome(check: Callable[[], str]) -> tuple[State, str]:
    try:
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            return "ok", check()
    except _Absent as absent:
        return "absent", str(absent)
    except CitysegError as error:
        return "broken", str(error)
    except Exception as error:  # a broken installation can raise anything
        cause = " ".join(str(error).split())[:300].rstrip(".")
        return "broken", f"{type(error).__name__}: {cause}. Reinstall what this names."


def fetch_clip() -> Path:
    """Download CLIP unless it is cached, and check that it loads. Returns the folder that an offline machine needs."""
    from cityseg_cli.vocabulary.text import load_clip

    load_clip("for the cache")
    return _hub_folder(_clip_repository())


def fetch_dino() -> Path:
    """As `fetch_clip`, for DINOv2."""
    import torch

    from cityseg_cli.network.image_encoder import REPOSITORY, load_encoder

    load_encoder(torch.device("cpu"))
    return _hub_folder(REPOSITORY)


def fetch_siglip() -> Path:
    """As `fetch_clip`, for SigLIP 2."""
    import torch

    from cityseg_cli.network.siglip import REPOSITORY, load_siglip

    load_siglip(torch.device("cpu"))
    return _hub_folder(REPOSITORY)


def _versions() -> str:
    return f"{version('cityseg-cli')}, Python {platform.python_version()}, {platform.system()} {platform.machine()}"


def _imported(*modules: str) -> str:
    for name in modules:
        importlib.import_module(name)
    packages = (importlib.import_module(name.partition(".")[0]) for name in modules)
    return ", ".join(f"{package.__name__} {getattr(package, '__version__', '')}".strip() for package in packages)


def _extra(modules: tuple[str, ...], purpose: str, remedy: str) -> str:
    try:
        return _imported(*modules)
    except ModuleNotFoundError as error:
        if error.name not in {name.partition(".")[0] for name in modules}:
            raise
        raise _Absent(f"No {error.name}. Needed only for {purpose}: {remedy}") from error


def _device(name: str) -> str:
    import torch

    from cityseg_cli.network.devices import choose_device, gpu_fault

    device = choose_device(name)
    if device.type == "cuda":
        free, total = torch.cuda.mem_get_info(device)
        found = f"{torch.cuda.get_device_name(device)}, {free / 2**30:.1f} of {total / 2**30:.1f} GiB free"
    else:
        found = f"{torch.backends.cpu.get_cpu_capability()}, {torch.get_num_threads()} threads"
    gpus = f"CUDA GPUs: {torch.cuda.device_count()}" if torch.version.cuda else "built without CUDA"
    passed_over = name == "auto" and device.type == "cpu" and torch.cuda.is_available()
    reason = f"; {gpu_fault(torch.device('cuda'))}" if passed_over else ""
    return f"{device} ({found}); torch {torch.__version__}, {gpus}{reason}"


def _kernels(name: str) -> str:
    """Run the convolution that `segment` would use, and compare it with plain torch."""
    import torch

    from cityseg_cli.kernels import operations, reference
    from cityseg_cli.network.devices import choose_device

    device, random = choose_device(name), torch.Generator().manual_seed(0)
    x, weight = torch.randn(64, 32, generator=random), torch.randn(27, 32, 32, generator=random) / 30
    table = torch.randint(-1, 64, (64, 27), generator=random, dtype=torch.int32)
    table[:, 13] = torch.arange(64)
    neighbours = operations.Neighbours(table.to(device))
    result = operations.add_convolution(torch.zeros_like(x).to(device), x.to(device), weight.to(device), neighbours)
    if not torch.allclose(result.float().cpu(), reference.convolve(x, weight, table), atol=0.05):
        raise CitysegError(f"The convolution gives wrong results on {device}. Reinstall numba and torch.")
    if device.type == "cpu":
        return f"{_imported('numba')}; a test convolution is right"
    if fault := operations.triton_fault(device):
        return f"plain torch, which is slower, since Triton does not run ({fault}); a test convolution is right"
    return f"{_imported('triton')}; a test convolution is right"


def _model() -> str:
    from cityseg_cli.network.checkpoint import Checkpoint

    return f"the bundled one loads, with {len(Checkpoint.load().taxonomy.nodes)} classes"


def _clip_repository() -> str:
    import open_clip

    from cityseg_cli.vocabulary.text import CLIP_MODEL, CLIP_WEIGHTS

    return open_clip.get_pretrained_cfg(CLIP_MODEL, CLIP_WEIGHTS)["hf_hub"].rstrip("/")


def _hub_folder(repository: str) -> Path:
    from huggingface_hub import constants

    return Path(constants.HF_HUB_CACHE, f"models--{repository.replace('/', '--')}")


def _cached(repository: str, files: Iterable[str], revision: str | None, advice: str) -> str:
    from huggingface_hub import try_to_load_from_cache

    folder = _hub_folder(repository)
    if not all(isinstance(try_to_load_from_cache(repository, file, revision=revision), str) for file in files):
        raise _Absent(f"Not in {folder}. {advice}")
    return f"cached in {folder}"


def _dino() -> str:
    from cityseg_cli.network.image_encoder import FILE, REPOSITORY, REVISION

    advice = "It tells surfaces apart by their look. To fetch it: cityseg doctor --fetch-dino"
    return _cached(REPOSITORY, [FILE], REVISION, advice)


def _siglip() -> str:
    from cityseg_cli.network.siglip import FILES, REPOSITORY, REVISION

    advice = "It finds things by their look. To fetch it: cityseg doctor --fetch-siglip"
    return _cached(REPOSITORY, FILES, REVISION, advice)


def _clip() -> str:
    advice = "Known words need no CLIP. To fetch it: cityseg doctor --fetch-clip"
    return _cached(_clip_repository(), [CLIP_FILE], None, advice)


def _working_space() -> str:
    folder = tempfile.gettempdir()
    return f"{shutil.disk_usage(folder).free / 2**30:,.1f} GiB free in {folder}"
