"""The point encoder and decoder: one implementation, shaped by the config."""

from typing import cast, get_args

import torch
from torch import Tensor, nn

from cityseg_cli.geometry.curves import Curve
from cityseg_cli.geometry.neighbours import Runs
from cityseg_cli.geometry.pyramid import Level
from cityseg_cli.kernels.backends import Backend
from cityseg_cli.kernels.operations import (
    add_convolution,
    add_product,
    add_spconv,
    norm_relu,
    pooled_product,
    quantised_norm_relu,
)
from cityseg_cli.kernels.quantised import quantise_weight
from cityseg_cli.network.attention import PatchAttention
from cityseg_cli.network.config import Levels, NetworkConfig
from cityseg_cli.network.inputs import FEATURES

CURVES: tuple[Curve, ...] = get_args(Curve)
# Neighbours are alike, so a convolution's output grows much faster in training than the features it is added to.
CONVOLUTION_GAIN = 0.25


class Linear(nn.Linear):
    def forward(self, x: Tensor, coarser: Tensor | None = None, runs: Runs | None = None) -> Tensor:
        """With `coarser` features, each voxel's parent's take the place of a bias."""
        return add_product(self.bias if coarser is None else coarser, x, self.weight, runs)

    def pooled(self, x: Tensor, runs: Runs) -> Tensor:
        return pooled_product(self.bias, x, self.weight, runs)

    def quantise(self) -> None:
        self.weight = nn.Parameter(quantise_weight(self.weight.T).T, requires_grad=False)


class Activation(nn.Module):
    """Normalises each voxel alone, so that a label never depends on what else is in the batch."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.gain, self.bias = nn.Parameter(torch.ones(width)), nn.Parameter(torch.zeros(width))
        self.quantised = False

    def forward(self, x: Tensor) -> Tensor:
        return (quantised_norm_relu if self.quantised else norm_relu)(x, self.gain, self.bias)


class Convolution(nn.Module):
    """A 3x3x3 submanifold convolution."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.backend = Backend.BUILTIN
        self.weight = nn.Parameter(torch.randn(27 * width, width) * (27 * width) ** -0.5)

    def matrices(self) -> Tensor:
        """(27, inputs, outputs). A quantised weight has that shape already, and its gain."""
        return self.weight.unflatten(0, (27, -1)) * CONVOLUTION_GAIN if self.weight.ndim == 2 else self.weight

    def add(self, base: Tensor, x: Tensor, level: Level) -> Tensor:
        weight = self.matrices()
        if self.backend == Backend.SPCONV:
            return add_spconv(base, x, weight, level.samples, level.cells)
        return add_convolution(base, x, weight, level.neighbours)


class ResidualConvolution(Convolution):
    def __init__(self, width: int) -> None:
        super().__init__(width)
        self.activation = Activation(width)

    def forward(self, x: Tensor, level: Level) -> Tensor:
        return self.add(x, self.activation(x), level)

    def quantise(self) -> None:
        if self.backend == Backend.BUILTIN:
            self.activation.quantised = True
            self.weight = nn.Parameter(quantise_weight(self.matrices()), requires_grad=False)


class PositionEncoding(Convolution):
    """PTv3's xCPE: a convolution, a linear layer and a norm, added to the features."""

    def __init__(self, width: int) -> None:
        super().__init__(width)
        self.mix = nn.Sequential(nn.Linear(width, width), nn.LayerNorm(width))

    def forward(self, x: Tensor, level: Level) -> Tensor:
        return x + self.mix(self.add(torch.zeros_like(x), x, level))


class Stage(nn.Module):
    """One level's blocks: convolutions alternating with attentions."""

    def __init__(self, levels: Levels, index: int, config: NetworkConfig) -> None:
        super().__init__()
        width, convolutions, attentions = levels.widths[index], levels.convolutions[index], levels.attentions[index]
        self.blocks = nn.ModuleList()
        for turn in range(max(convolutions, attentions)):
            if turn < convolutions:
                self.blocks.append(PositionEncoding(width) if config.blocks == "ptv3" else ResidualConvolution(width))
            if turn < attentions:
                curve = CURVES[(sum(levels.attentions[:index]) + turn) % len(CURVES)]
                self.blocks.append(PatchAttention(width, curve, config))
        self.activation = Activation(width)

    def forward(self, x: Tensor, level: Level) -> Tensor:
        for block in self.blocks:
            x = block(x, level)
        return self.activation(x)

    def quantise(self, *readers: nn.Module) -> None:
        """Its convolutions, and with the layers that read it, if any are given, its output."""
        self.activation.quantised = bool(readers)
        for layer in (*self.blocks, *readers):
            if isinstance(layer, Linear | ResidualConvolution):
                layer.quantise()


class Encoder(nn.Module):
    def __init__(self, levels: Levels, config: NetworkConfig) -> None:
        super().__init__()
        inputs = (FEATURES, *levels.widths[:-1])
        self.entries = nn.ModuleList(Linear(*sizes) for sizes in zip(inputs, levels.widths, strict=True))
        self.stages = nn.ModuleList(Stage(levels, index, config) for index in range(len(levels.widths)))

    def forward(self, x: Tensor, pyramid: list[Level]) -> list[Tensor]:
        """Every level's features, finest first."""
        outputs, runs = [], None
        for entry, stage, level in zip(self.entries, self.stages, pyramid, strict=True):
            x = stage(entry(x) if runs is None else cast(Linear, entry).pooled(x, runs), level)
            outputs.append(x)
            runs = level.runs
        return outputs

    def quantise(self, *skips: nn.ModuleList) -> None:
        """`skips` also read each level but the last."""
        readers = [*zip(self.entries[1:], *skips, strict=True), ()]
        for stage, layers in zip(self.stages, readers, strict=True):
            cast(Stage, stage).quantise(*layers)


class Decoder(nn.Module):
    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        widths, skipped = config.decoder.widths, config.encoder.widths
        # The bottleneck is concatenated with the cross-attention's output.
        coarser = (*widths[1:], (1 + config.cross_attention) * skipped[-1])
        self.entries = nn.ModuleList(Linear(*sizes) for sizes in zip(coarser, widths, strict=True))
        self.skips = nn.ModuleList(Linear(*sizes, bias=False) for sizes in zip(skipped[:-1], widths, strict=True))
        self.stages = nn.ModuleList(Stage(config.decoder, index, config) for index in range(len(widths)))

    def forward(self, x: Tensor, skipped: list[Tensor], pyramid: list[Level]) -> Tensor:
        for index in reversed(range(len(self.stages))):
            level = pyramid[index]
            assert level.runs is not None
            x = self.stages[index](self.skips[index](skipped[index], self.entries[index](x), level.runs), level)
        return x

    def quantise(self) -> None:
        readers = [(), *zip(self.entries[:-1], strict=True)]
        for stage, layers in zip(self.stages, readers, strict=True):
            cast(Stage, stage).quantise(*layers)
