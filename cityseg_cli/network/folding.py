"""Loading a small convolutional network for inference."""

from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import TypeVar

import torch
from safetensors.torch import load_file
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval

from cityseg_cli.network.loading import blank

Network = TypeVar("Network", bound=nn.Module)


def load_folded(make: Callable[[], Network], path: Path) -> Network:
    """With each batch norm folded into the convolution that is declared just before it."""
    network = blank(make).eval().requires_grad_(False)
    network.load_state_dict(load_file(path))
    for parent in list(network.modules()):
        for (first, convolution), (second, norm) in pairwise(list(parent.named_children())):
            if isinstance(convolution, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                setattr(parent, first, fuse_conv_bn_eval(convolution, norm))
                setattr(parent, second, nn.Identity())
    return network.to(memory_format=torch.channels_last)
