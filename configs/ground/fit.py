"""Fits the ground network to the stores that configs/bundled/build.sh prepares, and writes the bundled weights.

python configs/ground/fit.py WORK
"""

import sys
from collections import deque
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from crops import GROUND, UNKNOWN, Survey, crop, read_survey
from safetensors.torch import save_file
from torch import Tensor
from torch.nn import functional

from cityseg_cli.datasets.stores import open_stores
from cityseg_cli.files import BUNDLED_GROUND
from cityseg_cli.network.attention import bf16
from cityseg_cli.network.ground_network import GroundNetwork
from cityseg_cli.vocabulary.taxonomy import DEFAULT_TAXONOMY
from cityseg_cli.vocabulary.taxonomy_file import read_taxonomy

STEPS, BATCH, FRESH, RATE = 15_000, 8, 4, 4e-3  # making a crop takes as long as learning from it, so each is used twice
SHARES = {
    "ordinary": 7,
    "landforms": 14,
    "streets": 7,
    "sparse": 20,
    "ign": 16,
    "ign-complete": 1.5,
    "ign-buildings": 0.5,
}
SHARES |= {"ahn": 8, "asprs": 3, "autzen": 13, "ground-only": 1, "open-ground": 9}


def read_surveys(work: Path) -> tuple[list[Survey], list[float]]:
    """With the share of the crops that each gets."""
    taxonomy, random, surveys, shares = read_taxonomy(DEFAULT_TAXONOMY), np.random.default_rng(0), [], []
    for dataset in open_stores([work / name for name in ("simulated", "real", "more")]):
        found = list(filter(None, (read_survey(cloud, dataset.scheme, taxonomy, random) for cloud in dataset.clouds)))
        sides = np.sqrt([survey.area for survey in found])
        surveys += found
        shares += list(sides / sides.sum() * SHARES[dataset.name] / sum(SHARES.values()))
    return surveys, shares


def batches(surveys: list[Survey], shares: list[float]) -> Iterator[list[Tensor]]:
    random, recent = np.random.default_rng(1), deque[tuple[Tensor, ...]](maxlen=600)
    while True:
        fresh: list[tuple[Tensor, ...]] = []
        while len(fresh) < FRESH:
            fresh += filter(None, [crop(surveys[random.choice(len(surveys), p=shares)], random)])
        recent += fresh
        chosen = fresh + [recent[index] for index in random.integers(len(recent), size=BATCH - FRESH)]
        inputs, *rest = zip(*chosen, strict=True)
        yield [torch.stack([each.permute(1, 2, 0) for each in inputs]).permute(0, 3, 1, 2), *map(torch.stack, rest)]


def train(network: GroundNetwork, surveys: list[Survey], shares: list[float]) -> None:
    kernels = [each for each in network.parameters() if each.dim() == 4 and len(each) > 1]
    matrices = [kernel.data.permute(0, 2, 3, 1).view(len(kernel), -1) for kernel in kernels]  # Muon takes no others
    optimisers = (
        torch.optim.Muon(matrices, RATE, weight_decay=0.03, momentum=0.9, adjust_lr_fn="match_rms_adamw"),
        torch.optim.Adam(
            [each for each in network.parameters() if each.dim() < 4 or len(each) == 1], RATE / 2, fused=True
        ),
    )
    schedules, errors = [torch.optim.lr_scheduler.LinearLR(each, 1, 0.01, STEPS) for each in optimisers], []
    for step, (inputs, truth, heights) in zip(range(1, STEPS + 1), batches(surveys, shares), strict=False):
        with bf16(torch.device("cpu")):
            logits = network(inputs)
        known = truth != UNKNOWN
        # False ground does more harm the higher it stands, and a sparse crop counts nearly in full.
        weights = known * (1 + heights.clamp(0, 3) / 6) / (known.sum((1, 2), keepdim=True) + 500) ** 0.6
        losses = functional.binary_cross_entropy_with_logits(
            logits, (truth == GROUND).float(), weights, reduction="sum"
        )
        network.zero_grad()
        (losses / weights.sum()).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
        for matrix, kernel in zip(matrices, kernels, strict=True):
            matrix.grad = kernel.grad.permute(0, 2, 3, 1).reshape_as(matrix)
        for each in (*optimisers, *schedules):
            each.step()
        errors.append((((logits > 0) != truth) * weights).sum().item() / weights.sum().item())
        if step % 250 == 0:
            print(f"step {step}: {np.mean(errors[-250:]):.2%} of the cells wrong", flush=True)
            save_file({name: value.half().contiguous() for name, value in network.state_dict().items()}, BUNDLED_GROUND)


if __name__ == "__main__":
    torch.manual_seed(0)
    train(GroundNetwork().to(memory_format=torch.channels_last), *read_surveys(Path(sys.argv[1])))
