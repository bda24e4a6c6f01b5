"""Fits the networks that weigh an example, by playing a user who clicks. Writes cityseg_cli/likeness.safetensors."""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from axes import fit_axes
from episodes import Task, Tasks
from safetensors.torch import load_file, save_file
from scenes import Scenes
from torch import Tensor

from cityseg_cli.files import BUNDLED_LIKENESS
from cityseg_cli.network.likeness import Likeness
from cityseg_cli.training.teaching.learning import local_logits

HELD_OUT = ("town-2", "town-4", "town-7", "tz-zanzibar", "us-kentucky-suburb", "flair-1")
DAMAGE = 2.0  # what a fall in a class's IoU costs, beyond the fall itself
SHARPNESS = 3.0  # the power of the probabilities in the soft IoU


def answer(likeness: Likeness, task: Task, clicks: list[int], rows: slice = slice(None), local: bool = True) -> Tensor:
    """(rows, classes), as `Corrector.mix` gives it."""
    pairs = task.pairs[clicks, rows].float()
    weights = likeness.general(pairs)[..., 0].clamp(max=12).exp()
    if local:
        weights = weights + local_logits(likeness, pairs, task.paths[clicks, rows].float()).clamp(-30, 12).exp()
    sums = task.before[rows] + weights.T @ torch.eye(task.before.shape[1])[task.truth[clicks]]
    return sums / sums.sum(1, keepdim=True)


@torch.no_grad()
def play(likeness: Likeness, task: Task, first: int, later: int, rng: np.random.Generator) -> list[int]:
    """Clicks on some of the first mistakes, then on some of what is wrong after those."""
    urgency, count = task.urgency.numpy().astype(float), len(task.urgency)
    clicks = rng.choice(count, min(first, np.count_nonzero(urgency)), False, urgency / urgency.sum()).tolist()
    if later:
        wrong = answer(likeness, task, clicks, slice(count)).argmax(1) != task.truth[:count]
        clicks += rng.permutation(np.setdiff1d(np.flatnonzero(wrong), clicks))[:later].tolist()
    return clicks


def ious(task: Task, shares: Tensor) -> Tensor:
    """Of the classes that the task has enough of."""
    true = torch.eye(shares.shape[1])[task.truth]
    hits, sizes = task.areas @ (shares * true), task.areas @ true
    return (hits / (sizes + task.areas @ shares - hits + 1e-6))[1:][sizes[1:] > 20]


def _hard(probabilities: Tensor) -> Tensor:
    return torch.eye(probabilities.shape[1])[probabilities.argmax(1)]


def _soft(probabilities: Tensor) -> Tensor:
    return ((probabilities + 1e-6).log() * SHARPNESS).softmax(1)


def loss(task: Task, after: Tensor) -> Tensor:
    scores, earlier = ious(task, _soft(after)), ious(task, _soft(task.before))
    weights = task.areas * (torch.bincount(task.truth, task.areas)[task.truth] + 100) ** -0.5
    surprise = -(after.gather(1, task.truth[:, None])[:, 0] + 1e-3).log() @ weights / weights.sum()
    gain = (scores - earlier - DAMAGE * (earlier - scores).relu()).mean()
    return 0.3 * surprise - gain * (0.5 if task.is_thing else 2)


def fit(likeness: Likeness, tasks: Sequence[Task], steps: int) -> None:
    rng, optimiser = np.random.default_rng(0), torch.optim.AdamW(likeness.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=steps, pct_start=0.1)
    kinds = [[task for task in tasks if task.is_thing == thing] for thing in (False, True)]
    for network in (likeness.general, likeness.local):
        network[-1].bias.data.fill_(-4)
    for _ in range(steps):
        for group in (kinds[0], kinds[0], kinds[1]):
            task = group[rng.integers(len(group))]
            first, later = (rng.integers(3, 7), rng.integers(-2, 4)) if task.is_thing else rng.integers([1, 0], [12, 8])
            clicks = play(likeness, task, first, max(later, 0), rng)
            loss(task, answer(likeness, task, clicks, local=rng.random() < 0.8)).backward()
        torch.nn.utils.clip_grad_norm_(likeness.parameters(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()


@torch.no_grad()
def report(likeness: Likeness, tasks: Sequence[Task]) -> None:
    """By source. "Afar" is by likeness alone, as on another tile."""
    rng, rows = np.random.default_rng(0), {}
    for task in tasks:
        for _ in range(6):
            clicks = play(likeness, task, *((5, 0) if task.is_thing else (10, 10)), rng)
            answers = task.before, answer(likeness, task, clicks), answer(likeness, task, clicks, local=False)
            before, after, afar = (ious(task, _hard(each)) * 100 for each in answers)
            key = "things" if task.is_thing else task.name.split()[1].rstrip("0123"), task.name.split("-")[0]
            rows.setdefault(key, []).append([before.mean(), after.mean(), afar.mean(), (before - after).max()])
    for key, values in sorted(rows.items()):
        print(
            "{:9} {:6} mean IoU {:.1f}, taught {:.1f}, afar {:.1f}; worst fall {:.1f}".format(*key, *np.mean(values, 0))
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, required=True, help="keeps the encoded scenes and their tasks")
    parser.add_argument("--steps", type=int, default=1500)
    parser.add_argument("--hold-out", action="store_true", help="score on scenes that are left out; write nothing")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    if not (axes := args.work / "axes.safetensors").exists():
        save_file({name: getattr(fit_axes(args.data), name) for name in ("mean", "axes")}, axes)
    torch.manual_seed(0)
    likeness = Likeness()
    likeness.load_state_dict({name: load_file(axes)[name] for name in ("mean", "axes")}, strict=False)
    scenes, tasks = Scenes(args.data, args.work, likeness), []
    for seed, (name, scene) in enumerate(scenes):
        if not (path := args.work / f"{name}.tasks").exists():
            torch.save(list(Tasks(name, scene, scenes.taxonomy, seed)), path)
        tasks += [task for task in torch.load(path, weights_only=False) if task.urgency.any()]
    held = [args.hold_out and task.name.split()[0] in HELD_OUT for task in tasks]
    fit(likeness, [task for task, out in zip(tasks, held, strict=True) if not out], args.steps)
    report(likeness, [task for task, out in zip(tasks, held, strict=True) if out or not args.hold_out])
    if not args.hold_out:
        save_file({name: values.half() for name, values in likeness.state_dict().items()}, BUNDLED_LIKENESS)


if __name__ == "__main__":
    main()
