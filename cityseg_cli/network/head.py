"""The cosine head of the paper's equation 6."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from cityseg_cli.kernels.operations import add_product, cpu_score
from cityseg_cli.network.backbone import Activation, Linear
from cityseg_cli.vocabulary.text import TEXT_WIDTH


class CosineHead(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.embed = nn.Sequential(Linear(inputs, width), Activation(width))
        self.projection = nn.Parameter(torch.randn(width, TEXT_WIDTH) * TEXT_WIDTH**-0.5)
        self.log_temperature = nn.Parameter(torch.tensor(math.log(0.045)))
        self.root: Tensor | None = None  # of the projection's Gram matrix, once it is quantised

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

    def quantise(self) -> None:
        root = torch.linalg.qr(self.projection.detach().T, "r").R.T
        self.root = functional.pad(root, (0, len(root) - root.shape[1]))

    def quantised_probabilities(self, x: Tensor, texts: Tensor, membership: Tensor) -> Tensor:
        """One softmax over the texts, summed by `membership` (texts, groups)."""
        assert self.root is not None
        weight, bias, gain, shift = self.embed.parameters()
        # What all texts share changes no softmax, and would only add to the rounding.
        powers = self.logits(self.projection @ (texts - texts.mean(0)).T) / math.log(2)
        return cpu_score(x, (weight.T, bias[None], gain, shift), self.root, powers, membership)
