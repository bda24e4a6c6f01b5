"""The cosine head of the paper's equation 6."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from cityseg_cli.kernels.operations import add_product
from cityseg_cli.network.backbone import Activation, Linear
from cityseg_cli.vocabulary.text import TEXT_WIDTH


class CosineHead(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.embed = nn.Sequential(Linear(inputs, width), Activation(width))
        self.projection = nn.Parameter(torch.randn(width, TEXT_WIDTH) * TEXT_WIDTH**-0.5)
        self.log_temperature = nn.Parameter(torch.tensor(math.log(0.045)))

    def cosines(self, x: Tensor, texts: Tensor) -> Tensor:
        """(N, classes) between each point's embedding and each unit text vector.

        The embedding, `hidden @ projection`, is never formed: the projection is folded into the texts, and the
        embedding's length comes from the projection's Gram matrix.
        """
        hidden = self.embed(x.float())
        width, spare = hidden.shape[1], -len(texts) % 16  # the kernel takes columns in sixteens
        both = functional.pad(torch.cat([self.projection, texts]) @ self.projection.T, (0, 0, 0, spare))
        gram, products, _ = add_product(both.new_zeros(len(both)), hidden, both).split([width, len(texts), spare], 1)
        return products * (torch.linalg.vecdot(gram, hidden)[:, None] + 1e-8).rsqrt()

    def logits(self, cosines: Tensor) -> Tensor:
        return cosines * (-self.log_temperature).exp()
