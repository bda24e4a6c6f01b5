"""The options of a stage, and what they resolve to: the model that it starts from, its config and its classes."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

from cityseg_cli.errors import CitysegError
from cityseg_cli.files import Name
from cityseg_cli.kernels.backends import Backend
from cityseg_cli.network.checkpoint import Checkpoint, stage_file
from cityseg_cli.training.config import TrainingConfig, read_config
from cityseg_cli.training.withholding import TrainingClasses
from cityseg_cli.vocabulary.mapping import kept_classes
from cityseg_cli.vocabulary.taxonomy import DEFAULT_TAXONOMY
from cityseg_cli.vocabulary.taxonomy_file import read_taxonomy

NEW_CLASS_FACTOR = 20.0  # a new class centres crops this much more often: beside 30 others, about a third of them


@dataclass(frozen=True)
class TrainOptions:
    stage: int
    config: str | None = None  # a name or a file; by default "finetune" after a stage 2, the run's own, or "default"
    steps: int | None = None
    minutes: float | None = None
    init: str | None = None  # a model to start from; by default none in stage 1, and the run's stage 1 in stage 2
    taxonomy: Name | None = None
    device: str = "auto"
    overwrite: bool = False
    resume: bool = False
    changes: Sequence[str] = ()  # to the config, as "losses.hinge=0"
    validate: Sequence[Name] = ()  # stores to validate on; by default the val split of those trained on
    accumulate: int = 1  # passes in which each process works through its share of a batch
    conv: Backend = Backend.BUILTIN

    def __post_init__(self) -> None:
        if self.stage not in (1, 2) or self.accumulate < 1 or min(self.steps or 0, self.minutes or 0) < 0:
            raise CitysegError("Give a stage of 1 or 2, accumulate of 1 or more, and no negative steps or minutes.")


@dataclass(frozen=True)
class StageSetup:
    start: Checkpoint | None
    config: TrainingConfig  # with its network and its replay settled
    classes: TrainingClasses

    @staticmethod
    def of(run: Path, options: TrainOptions) -> "StageSetup":
        start = _start(run, options)
        config = _config(run, options, start)
        classes = _classes(options, config, start)
        if start and config.replay.weight:
            kept = kept_classes(start.taxonomy, classes.trained)
            new = {node.name: NEW_CLASS_FACTOR for index, node in enumerate(classes.trained.nodes) if index not in kept}
            crops = config.crops.model_copy(update={"favoured": new | config.crops.favoured})
            config = config.model_copy(update={"crops": crops})
        return StageSetup(start, config, classes)


def _start(run: Path, options: TrainOptions) -> Checkpoint | None:
    if options.init is not None:
        if (start := Checkpoint.load(options.init)).teaching:
            raise CitysegError(
                f"{options.init}: this is a taught model, and training would lose its examples. Start from the model "
                "that it was taught from, and teach the result."
            )
        return start
    if options.stage == 1:
        return None
    if not stage_file(run, 1).is_file():
        raise CitysegError(f"{run}: stage 2 continues from stage 1, which is not here. Train it, or give --init MODEL.")
    return Checkpoint.load(stage_file(run, 1))


def _config(run: Path, options: TrainOptions, start: Checkpoint | None) -> TrainingConfig:
    inherited, tuning = run / "stage1.yaml", start is not None and start.stage == options.stage == 2
    usual = "finetune" if tuning else inherited if options.stage == 2 and inherited.is_file() else "default"
    config = read_config(options.config or usual, options.changes)
    if config.replay.weight and not tuning:
        raise CitysegError(
            "The config's replay.weight needs --stage 2 and --init with a stage 2 model. Give those, or remove it."
        )
    if tuning and config.replay.weight is None:
        weight = float(not config.crops.datasets and not config.withheld)
        config = config.model_copy(update={"replay": config.replay.model_copy(update={"weight": weight})})
    if start is None:
        return config
    chosen = options.config or any(change.strip().startswith("network") for change in options.changes)
    if chosen and "network" in config.model_fields_set and config.network != start.network.config:
        raise CitysegError(
            f"{options.config or '--set'}: its network differs from that of the model to continue from. "
            "Use that model's config, or leave 'network' out."
        )
    return config.model_copy(update={"network": start.network.config})


def _classes(options: TrainOptions, config: TrainingConfig, start: Checkpoint | None) -> TrainingClasses:
    if start and not options.taxonomy and not config.withheld:
        return TrainingClasses.of(start.taxonomy)
    classes = TrainingClasses.of(read_taxonomy(Path(options.taxonomy or DEFAULT_TAXONOMY)), config.withheld)
    if start is None:
        return classes
    model = options.init or "Stage 1"
    for node in compress(classes.full.nodes, classes.withheld):
        if start.taxonomy.knows(node.name):
            raise CitysegError(
                f"{model}: this model knows '{node.name}', which the config withholds. Start again from stage 1."
            )
    if not options.taxonomy and classes.trained != start.taxonomy:
        raise CitysegError(
            f"{model}: its classes are not the bundled ones less those withheld. Give the whole tree with --taxonomy."
        )
    return classes
