"""The optimisation of one stage."""

import itertools
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch.utils.data import DataLoader

from cityseg_cli.errors import CitysegError
from cityseg_cli.training.config import Optimiser, TrainingConfig
from cityseg_cli.training.crops import CropSource
from cityseg_cli.training.learner import Learner
from cityseg_cli.training.losses import Criterion
from cityseg_cli.training.team import Team


@dataclass(frozen=True)
class Step:
    number: int  # from 1
    progress: float  # 0 to 1
    seconds: float  # since the start
    voxels: int
    loss: float
    rate: float


def one_cycle(progress: float, warmup: float) -> float:
    """The share of the peak rate: half a cosine up from a tenth, and half a cosine down to nearly nothing."""
    if progress < warmup:
        return 0.55 - 0.45 * math.cos(math.pi * progress / warmup)
    return 0.501 + 0.499 * math.cos(math.pi * (progress - warmup) / (1 - warmup))


def _optimisers(learner: Learner, config: Optimiser) -> list[torch.optim.Optimizer]:
    """Each group's `share` is its part of the learning rate."""
    matrices, texts, others = list[torch.Tensor](), list[torch.Tensor](), list[torch.Tensor]()
    for name, parameter in learner.named_parameters():
        if name.startswith("graph.") or name.endswith("temperature"):
            texts.append(parameter)
        elif parameter.ndim == 2 and ".head." not in name and "encoder.entries.0." not in name:
            matrices.append(parameter)
        else:
            others.append(parameter)
    groups: list[dict[str, Any]] = [{"params": others}, {"params": texts, "share": config.text_share}]
    undecayed = torch.optim.AdamW(groups, config.rate, weight_decay=0, fused=True)
    if config.kind == "muon":
        return [undecayed, torch.optim.Muon(matrices, config.rate, config.weight_decay, adjust_lr_fn="match_rms_adamw")]
    return [undecayed, torch.optim.AdamW(matrices, config.rate, weight_decay=config.weight_decay, fused=True)]


def optimise(
    learner: Learner,
    source: CropSource,
    config: TrainingConfig,
    stage: int,
    steps: int | None,
    minutes: float | None,
    team: Team,
) -> Iterator[Step]:
    """Train until the steps or the minutes run out. The one cycle follows whichever is further along."""
    device = team.device
    learner.to(device)
    criterion = Criterion(source.targets, learner.taxonomy, config.losses, stage).to(device)
    optimisers = _optimisers(learner, config.optimiser)
    # On a CPU the network needs every core, so one worker only fills its pauses.
    workers = min(16, torch.get_num_threads()) if device.type == "cuda" else 1
    numbers = itertools.count() if steps is None else range(steps)
    keys = ((number, range(team.rank, config.crops.batch, team.size)) for number in numbers)
    batches = DataLoader(source, batch_size=None, sampler=keys, num_workers=workers)
    started, progress = time.monotonic(), 0.0
    for number, batch in enumerate(batches, start=1):
        if isinstance(batch, CitysegError):
            raise batch
        rate = config.optimiser.rate * one_cycle(progress, config.optimiser.warmup)
        batch = batch.to(device)
        loss = criterion(*learner(batch), batch.targets)
        loss.backward()
        figures = loss.item(), len(batch.local.keys), time.monotonic() - started
        mean_loss, voxels, seconds = team.average(learner.parameters(), *figures)
        if not torch.nn.utils.clip_grad_norm_(learner.parameters(), config.optimiser.clip, foreach=True).isfinite():
            raise CitysegError(f"Training diverged at step {number}. Lower optimiser.rate in the config.")
        for optimiser in optimisers:
            for group in optimiser.param_groups:
                group["lr"] = rate * group.get("share", 1)
            optimiser.step()
            optimiser.zero_grad()
        progress = min(1.0, max(number / steps if steps else 0, seconds / 60 / minutes if minutes else 0))
        yield Step(number, progress, seconds, round(voxels * team.size), mean_loss, rate)
        if progress == 1:
            return
