"""How far one example speaks for another place: small networks, which configs/teaching/fit.py fits."""

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from cityseg_cli.files import BUNDLED_LIKENESS
from cityseg_cli.network.image_encoder import TAPS, WIDTH

LOOKS = (32, 48, 48)  # principal components that are kept of each of the image encoder's taps
PAIR_INPUTS, PATH_INPUTS, HIDDEN = 28, 4, 32


def _perceptron(inputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(inputs, HIDDEN), nn.SiLU(), nn.Linear(HIDDEN, HIDDEN // 2), nn.SiLU(), nn.Linear(HIDDEN // 2, 1)
    )


class Likeness(nn.Module):
    """`general` and `local` give the log of an example's weight at a place, where the model's answer weighs 1."""

    mean: Tensor
    axes: Tensor

    def __init__(self, weights: dict[str, Tensor] | None = None) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(len(TAPS) * WIDTH))
        self.register_buffer("axes", torch.zeros(len(TAPS) * WIDTH, sum(LOOKS)))
        with torch.random.fork_rng(devices=[]):  # the calling program keeps its own random numbers
            self.general = _perceptron(PAIR_INPUTS)  # for any place, in any survey
            self.local = _perceptron(PAIR_INPUTS + PATH_INPUTS)  # for a place that a path from the example reaches
            self.variety = _perceptron(5)
        if weights:
            self.requires_grad_(False).load_state_dict(weights)

    @staticmethod
    def bundled() -> "Likeness":
        return Likeness(load_file(BUNDLED_LIKENESS))

    def gain(self, among: Tensor, is_new: bool) -> Tensor:
        """A factor for the general weights of one label, from the logits `among` its examples, (N, N).

        The more alike they are, the narrower the class, and the more likeness it takes to be of it.
        """
        found = (2 * among.clamp(-8, 8)).fill_diagonal_(-20).logsumexp(1) / 2 * (len(among) > 1)
        facts = torch.tensor([len(among) == 1, min(len(among), 6) / 3, is_new])
        inputs = torch.cat([torch.stack([found.mean(), found.min()]) / 2, facts])
        return (5 * (self.variety(inputs)[0] / 2).tanh()).exp()

    def look(self, patches: Tensor) -> Tensor:
        """(..., sum(LOOKS)) from the image encoder's features: a unit vector for each tap."""
        parts = ((patches - self.mean) @ self.axes).split(list(LOOKS), -1)
        return torch.cat([functional.normalize(part, dim=-1) for part in parts], -1)
