"""What a training config may say. A file lists only what differs from these defaults."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from cityseg_cli.documents import Settings, locate, read_document
from cityseg_cli.files import CONFIGS
from cityseg_cli.network.config import NetworkConfig

Chance = Annotated[float, Field(ge=0, le=1)]


class Augmentation(Settings):
    """The chance of each change, for every crop. Quarter turns, mirroring and shifts always apply."""

    rotate: Chance = 0.4  # by any angle, with scaling and a slight tilt
    thin: Chance = 0.2  # to a sparser survey
    recolour: Chance = 0.9
    drop_colour: Chance = 0.15
    drop_intensity: Chance = 0.35
    drop_returns: Chance = 0.25


class Crops(Settings):
    voxels: Annotated[int, Field(ge=256)] = 12_000  # on average; a crop's side adapts to the density
    batch: PositiveInt = 8
    loss_points: PositiveInt = 1024  # drawn from each crop by class weights
    class_power: Chance = 0.5  # a class weighs its frequency to the minus this
    balanced: Chance = 0.6  # the chance that a crop is centred on a class, not on a place
    favoured: dict[str, PositiveFloat] = {}  # noqa: RUF012 (by class, a factor on that chance)
    datasets: dict[str, NonNegativeFloat] = {}  # noqa: RUF012 (shares of the crops; by default, root of the size)
    planted: dict[str, Chance] = {}  # noqa: RUF012 (by dataset, the chance of simulated panels on its roofs)
    augmentation: Augmentation = Augmentation()


class Optimiser(Settings):
    kind: Literal["adamw", "muon"] = "adamw"  # muon leaves all but the backbone's matrices to AdamW
    rate: PositiveFloat = 0.0025  # at the peak of the one cycle
    text_share: NonNegativeFloat = 0.1  # of that rate, for the graph encoder and the temperature
    warmup: Annotated[float, Field(gt=0, lt=1)] = 0.05
    weight_decay: NonNegativeFloat = 0.05
    clip: PositiveFloat = 2.0


class Losses(Settings):
    lovasz: NonNegativeFloat = 1.0
    hinge: NonNegativeFloat = 0.3  # the paper's alpha
    margin: PositiveFloat = 1.0


class TrainingConfig(Settings):
    network: NetworkConfig = NetworkConfig()
    crops: Crops = Crops()
    optimiser: Optimiser = Optimiser()
    losses: Losses = Losses()
    withheld: tuple[str, ...] = ()  # classes of which training sees neither labels nor names
    stage1_steps: NonNegativeInt = 500
    stage2_steps: NonNegativeInt = 5000
    seed: NonNegativeInt = 0


def read_config(name: str | Path) -> TrainingConfig:
    return read_document(locate(name, CONFIGS, "config"), TrainingConfig)
