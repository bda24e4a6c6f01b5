"""The shape of the network."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from cityseg_cli.documents import Settings

Width = Annotated[int, Field(gt=0, multiple_of=16)]
Attribute = Literal["colour", "intensity", "returns"]


class Levels(Settings):
    """One entry for each level, finest first. Each level's voxels are twice the size of the last one's."""

    widths: Annotated[tuple[Width, ...], Field(min_length=1, max_length=8)]
    convolutions: tuple[NonNegativeInt, ...]
    attentions: tuple[NonNegativeInt, ...]

    @model_validator(mode="after")
    def _same_length(self) -> Self:
        if not len(self.widths) == len(self.convolutions) == len(self.attentions):
            raise ValueError("widths, convolutions and attentions need one entry each for every level")
        return self


class NetworkConfig(Settings):
    encoder: Levels = Levels(widths=(32, 48, 64, 96, 128), convolutions=(1, 1, 2, 2, 1), attentions=(0, 0, 0, 0, 2))
    decoder: Levels = Levels(widths=(32, 32, 64, 96), convolutions=(1, 1, 1, 1), attentions=(0, 0, 0, 0))
    # None sends the global branch through the local encoder.
    context: Levels | None = Levels(widths=(16, 32, 48, 64), convolutions=(0, 1, 1, 2), attentions=(0, 0, 0, 0))
    context_radius: Annotated[PositiveFloat, Field(ge=16, le=512)] = 40.0  # metres
    cross_attention: bool = True
    blocks: Literal["light", "ptv3"] = "light"  # PTv3's take positions from their convolution, not from rotations
    inputs: tuple[Attribute, ...] = ("colour", "intensity", "returns")  # beside the coordinates
    random_share: Annotated[float, Field(ge=0.001, le=1)] = 1.0  # of the raw points, kept at random before the grid
    patch: PositiveInt = 64  # voxels that attend to each other
    head_width: Width = 32  # channels of an attention head
    mlp_ratio: PositiveInt = 2
    embedding: Width = 64  # numbers per point that the text is compared with

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if len(self.decoder.widths) != len(self.encoder.widths) - 1:
            raise ValueError("the decoder needs one level fewer than the encoder")
        parts = self.encoder, self.decoder, self.context or self.encoder
        attended = [width for part in parts for width, n in zip(part.widths, part.attentions, strict=True) if n]
        if any(width % self.head_width for width in [*attended, self.encoder.widths[-1]]):
            raise ValueError("head_width must divide the encoder's last width and that of each level with attention")
        return self
