"""The small learned model that decides, from the evidence about nested segments, where a named thing is."""

import torch
from torch import Tensor, nn

FEATURES = (
    *("match", "narrow_match", "wide_match", "match_gap", "match_rise", "usual_match", "like_the_best"),
    *("lead", "lead_over_unrelated", "neighbours_lead", "lead_gap", "best_lead"),
    *("small", "large", "family", "raised", "compactness", "lasting", "own_class"),
)  # inference/recognition/evidence.py works them out
HIDDEN = 12


class ThingHead(nn.Module):
    """It sees no embedding, only how well words and segments match, so it serves words that it was not fitted to."""

    def __init__(self) -> None:
        super().__init__()
        self.direct = nn.Linear(len(FEATURES), 2)
        self.bent = nn.Sequential(nn.Linear(len(FEATURES), HIDDEN), nn.Tanh(), nn.Linear(HIDDEN, 2))

    def forward(self, features: Tensor) -> Tensor:
        """(..., 2) for each segment: the log-odds that it is the thing, and its say among those that overlap it."""
        return self.direct(features) + self.bent(features)


def joint_odds(answers: Tensor) -> Tensor:
    """The log-odds of each piece, from the (levels, ..., 2) answers about the segments that it is in."""
    return torch.linalg.vecdot(answers[..., 0], answers[..., 1].softmax(0), dim=0)
