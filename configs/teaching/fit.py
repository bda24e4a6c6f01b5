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
DAMAGE = 4.0  # what a fall in a class's IoU costs, beyond the fall itself
AFAR = 0.9  # the first path input at about 25 m
SHARPNESS = 3.0  # the power of the probabilities in the soft IoU


def answer(likeness: Likeness, task: Task, clicks: list[int], rows: slice = slice(None), part: str = "both") -> Tensor:
    """(rows, classes), as `Corrector.mix` gives it. `part` may be "local" alone, or "afar", as on another tile."""
    pairs, paths, weights = task.pairs[clicks, rows].float(), task.paths[clicks, rows].float(), torch.tensor(1e-6)
    if part != "local":
        logits, labels = likeness.general(pairs)[..., 0], task.truth[clicks]
        among, gains = logits[:, clicks].T, torch.ones(task.before.shape[1])
        for label in labels.unique().tolist():
            gains[label] = likeness.gain(among[labels == label][:, labels == label], task.is_thing and label == 1)
        general = logits.clamp(-12, 10).exp() * gains[labels, None]
        weights = weights + (general * (paths[..., 0] > AFAR) if part == "afar" else general)
    if part != "afar":
        weights = weights + local_logits(likeness, pairs, paths).clamp(-12, 10).exp()
    pooled = weights.T.square() @ torch.eye(task.before.shape[1])[task.truth[clicks]]
    sums = task.before[rows] + (pooled + 1e-12).sqrt()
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
    if task.is_thing:
        return 0.3 * surprise - 0.6 * (scores + 0.15).log().mean()
    gain = (scores - earlier - DAMAGE * (earlier - scores).relu()).mean()
    return 0.3 * surprise - 2 * gain


def fit(likeness: Likeness, tasks: Sequence[Task], steps: int) -> None:
    rng, optimiser = np.random.default_rng(0), torch.optim.AdamW(likeness.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=steps, pct_start=0.1)
    kinds = [[task for task in tasks if task.is_thing == thing] for thing in (False, True)]
    for network in (likeness.general, likeness.local):
        network[-1].bias.data.fill_(-2.5)
    likeness.variety[-1].weight.data.zero_()
    for _ in range(steps):
        for group in (kinds[0], kinds[0], kinds[1], kinds[1]):
            task = group[rng.integers(len(group))]
            first, later = (rng.integers(1, 7), rng.integers(-2, 4)) if task.is_thing else rng.integers([1, 0], [12, 8])
            clicks = play(likeness, task, first, max(later, 0), rng)
            part = rng.choice(["both", "local", "afar"], p=[0.7, 0.2, 0.1] if task.is_thing else [0.55, 0.2, 0.25])
            loss(task, answer(likeness, task, clicks, part=part)).backward()
        torch.nn.utils.clip_grad_norm_(likeness.parameters(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()


@torch.no_grad()
def report(likeness: Likeness, tasks: Sequence[Task]) -> None:
    rng, rows = np.random.default_rng(0), {}
    for task in tasks:
        for _ in range(4):
            clicks = play(likeness, task, *((5, 0) if task.is_thing else (10, 10)), rng)
            answers = task.before, *(answer(likeness, task, clicks, part=part) for part in ("both", "local", "afar"))
            before, after, local, afar = (ious(task, _hard(each)) * 100 for each in answers)
            key = "things" if task.is_thing else task.name.split()[1].rstrip("0123"), task.name.split("-")[0]
            rows.setdefault(key, []).append(
                [before.mean(), after.mean(), local.mean(), afar.mean(), (before - after).max().relu()]
            )
    for key, values in sorted(rows.items()):
        print(
            "{:9} {:6} mean IoU {:.1f}, taught {:.1f}, local {:.1f}, afar {:.1f}; worst fall {:.1f}".format(
                *key, *np.mean(values, 0)
            )
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, required=True, help="keeps the encoded scenes and their tasks")
    parser.add_argument("--steps", type=int, default=1300)
    parser.add_argument("--hold-out", action="store_true", help="score on scenes that are left out; write nothing")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    if not (axes := args.work / "axes.safetensors").exists():
        save_file(dict(fit_axes(args.data).named_buffers()), axes)
    torch.manual_seed(0)
    likeness = Likeness()
    likeness.load_state_dict(load_file(axes), strict=False)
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
