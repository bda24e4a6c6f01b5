"""A run folder: where a stage starts from, and what it leaves."""

import json
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from itertools import compress
from pathlib import Path

import torch
import yaml

from cityseg_cli.datasets.store import open_stores
from cityseg_cli.errors import CitysegError
from cityseg_cli.files import atomic
from cityseg_cli.network.checkpoint import Checkpoint, stage_file
from cityseg_cli.training.config import TrainingConfig, read_config
from cityseg_cli.training.crops import CropSource
from cityseg_cli.training.learner import Learner
from cityseg_cli.training.loop import Step, optimise
from cityseg_cli.training.team import Team, join_team
from cityseg_cli.training.withholding import Syllabus
from cityseg_cli.vocabulary.taxonomy import DEFAULT_TAXONOMY, Taxonomy

SNAPSHOT_SECONDS = 300


@dataclass(frozen=True)
class TrainOptions:
    stage: int
    config: str | None = None  # a name or a file; by default the run's own, or else "default"
    steps: int | None = None
    minutes: float | None = None
    init: str | None = None  # a model to start from; by default none in stage 1, and the run's stage 1 in stage 2
    taxonomy: Path | None = None
    device: str = "auto"
    overwrite: bool = False


def _start(run: Path, options: TrainOptions) -> Checkpoint | None:
    if options.init is not None:
        return Checkpoint.load(options.init)
    if options.stage == 1:
        return None
    if not stage_file(run, 1).is_file():
        raise CitysegError(f"{run}: stage 2 continues from stage 1, which is not here. Train it, or give --init MODEL.")
    return Checkpoint.load(stage_file(run, 1))


def _config(run: Path, options: TrainOptions, start: Checkpoint | None) -> TrainingConfig:
    inherited = run / "stage1.yaml"
    config = read_config(options.config or (inherited if options.stage == 2 and inherited.is_file() else "default"))
    if start is None:
        return config
    if options.config and "network" in config.model_fields_set and config.network != start.network.config:
        raise CitysegError(
            f"{options.config}: its network differs from that of the model to continue from. "
            "Use that model's config, or remove 'network' from this one."
        )
    return config.model_copy(update={"network": start.network.config})


def _syllabus(options: TrainOptions, config: TrainingConfig, start: Checkpoint | None) -> Syllabus:
    if start and not options.taxonomy and not config.withheld:
        return Syllabus.of(start.taxonomy)
    syllabus = Syllabus.of(Taxonomy.read(options.taxonomy or DEFAULT_TAXONOMY), config.withheld)
    if start is None:
        return syllabus
    model = options.init or "Stage 1"
    for node in compress(syllabus.full.nodes, syllabus.withheld):
        if start.taxonomy.knows(node.name):
            raise CitysegError(
                f"{model}: this model knows '{node.name}', which the config withholds. Start again from stage 1."
            )
    if not options.taxonomy and syllabus.taught != start.taxonomy:
        raise CitysegError(
            f"{model}: its classes are not the bundled ones less those withheld. Give the whole tree with --taxonomy."
        )
    return syllabus


def train(stores: Sequence[Path], run: Path, options: TrainOptions, report: Callable[[Step], None]) -> Path | None:
    """Train one stage. Its weights, resolved config and log appear in `run` when it ends.

    Under `torchrun`, only the first process reports, writes, and returns the weights' path.
    """
    with join_team(options.device) as team:
        return _train(stores, run, options, report, team)


def _train(
    stores: Sequence[Path], run: Path, options: TrainOptions, report: Callable[[Step], None], team: Team
) -> Path | None:
    weights = stage_file(run, options.stage)
    if options.stage == 1 and stage_file(run, 2).exists():
        raise CitysegError(f"{run}: it has a stage 2, which would hide a new stage 1. Use another folder.")
    if weights.exists() and not options.overwrite:
        raise CitysegError(f"{weights}: this stage is already trained. Use another folder, or --overwrite.")
    if run.is_file():
        raise CitysegError(f"{run}: this is a file. Give -o a folder for the run.")
    start = _start(run, options)
    config = _config(run, options, start)
    if config.crops.batch % team.size:
        raise CitysegError(f"{team.size} processes cannot share a batch of {config.crops.batch}. Change crops.batch.")
    syllabus = _syllabus(options, config, start)
    radius = config.network.context_radius
    source = CropSource(open_stores(stores), syllabus, options.stage, config.crops, radius, config.seed)
    torch.manual_seed(config.seed)
    learner = Learner(start or config.network, syllabus.taught)
    steps = options.steps
    if steps is None and options.minutes is None:
        steps = config.stage1_steps if options.stage == 1 else config.stage2_steps

    progress = optimise(learner, source, config, options.stage, steps, options.minutes, team)
    if team.rank:
        deque(progress, maxlen=0)
        return None
    run.mkdir(parents=True, exist_ok=True)
    snapshot, saved, log = run / "unfinished.safetensors", 0.0, []
    for step in progress:
        log.append(json.dumps(asdict(step)) + "\n")
        report(step)
        if step.seconds > saved + SNAPSHOT_SECONDS:
            learner.checkpoint(options.stage).save(snapshot)
            saved = step.seconds
    learner.checkpoint(options.stage).save(weights)
    resolved = config.model_dump(mode="json") | {f"stage{options.stage}_steps": len(log)}
    for suffix, text in ((".yaml", yaml.safe_dump(resolved, sort_keys=False)), (".jsonl", "".join(log))):
        with atomic(weights.with_suffix(suffix)) as draft:
            draft.write_text(text, encoding="utf-8")
    snapshot.unlink(missing_ok=True)
    return weights
