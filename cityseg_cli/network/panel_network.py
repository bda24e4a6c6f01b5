"""Solar panels in a picture from above: the first five blocks of a ResNet-18 (He et al., 2016), and a light decoder."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from cityseg_cli.network.image_encoder import standardised

STRIDE = 8  # cells along the coarsest feature. A picture's sides are multiples of it.
WIDTHS, HIDDEN = (64, 128, 256), 32


class _Block(nn.Module):
    """Its parts have the names that the pretrained weights give them."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1, self.bn1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs)
        self.conv2, self.bn2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False), nn.BatchNorm2d(outputs)
        shortcut = [nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs)] if stride > 1 else []
        self.downsample = nn.Sequential(*shortcut)

    def forward(self, x: Tensor) -> Tensor:
        return (self.bn2(self.conv2(self.bn1(self.conv1(x)).relu_())) + self.downsample(x)).relu_()


class PanelNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        fine, middle, coarse = WIDTHS
        self.conv1, self.bn1 = nn.Conv2d(3, fine, 7, 2, 3, bias=False), nn.BatchNorm2d(fine)
        self.layer1 = nn.Sequential(_Block(fine, fine), _Block(fine, fine))
        self.layer2 = nn.Sequential(_Block(fine, middle), _Block(middle, middle))
        self.layer3 = nn.Sequential(_Block(middle, coarse))
        self.lateral = nn.ModuleList(nn.Conv2d(width, HIDDEN, 1) for width in WIDTHS)
        self.cells = nn.Conv2d(HIDDEN, 4, 3, padding=1)

    def forward(self, images: Tensor) -> Tensor:
        """(N, X, Y) logits of (N, 3, X, Y) from 0 to 255. They are enlarged, or frames would be lost at once."""
        x = functional.interpolate(standardised(images), scale_factor=2, mode="bilinear")
        with torch.no_grad():  # the first layer stays as it was pretrained
            x = functional.max_pool2d(self.bn1(self.conv1(x.contiguous(memory_format=torch.channels_last))), 3, 2, 1)
        x, levels = x.relu_(), []
        for layer, lateral in zip((self.layer1, self.layer2, self.layer3), self.lateral, strict=True):
            levels.append(lateral(x := layer(x)))
        x = levels.pop()
        for level in reversed(levels):
            x = level + functional.interpolate(x, scale_factor=2, mode="bilinear")
        return functional.pixel_shuffle(self.cells(x.relu_()), 2)[:, 0].float()
