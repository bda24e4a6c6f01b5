"""Features and weights as bytes, which a CPU multiplies two to eight times as fast as float32.

Each voxel's features, which are never negative, and each column of weights have a scale of their own, so a result does
not depend on the rest of the batch. AVX2 is fast only while it adds products in 16 bits: one sum for the first two of
every four channels, and one for the others. The scales bound the lengths of both vectors, so that by the Cauchy-Schwarz
inequality neither sum can overflow. Processors that add in 32 bits therefore get the same integers.
"""

import math

import torch
from numba.extending import register_jitable
from torch import Tensor

WEIGHT_LENGTH = 127


@register_jitable
def feature_length(channels: int) -> float:
    """Rounding lengthens a vector by at most half the root of its number of channels."""
    return (2**15 - 1) / (WEIGHT_LENGTH + math.sqrt(channels / 2) / 2) - math.sqrt(channels) / 2


def quantise_weight(weight: Tensor) -> Tensor:
    """(..., inputs, outputs) as int32 (..., inputs / 4 + 1, outputs)."""
    halves = weight.detach().float().mT.unflatten(-1, (-1, 2, 2))
    # Since features are not negative, positive and negative weights only take from each other's sum.
    lengths = torch.stack([halves.relu(), halves.neg().relu()]).square().sum((-3, -1)).amax((0, -1)).sqrt()
    scales = (lengths[..., None] / WEIGHT_LENGTH).clamp(min=1e-12)
    rounded = (halves.flatten(-3) / scales).round().to(torch.int8).contiguous()
    return torch.cat([rounded.view(torch.int32), scales.view(torch.int32)], -1).mT.contiguous()
