"""The principal axes of the image encoder's features, on aerial pictures."""

from pathlib import Path

import numpy as np
import torch
from PIL import Image

from cityseg_cli.inference.surface_view import PATCHES, SIDE
from cityseg_cli.network.image_encoder import WIDTH, load_encoder
from cityseg_cli.network.likeness import LOOKS, Likeness

PICTURES = {"flair": 18, "banepa": 10, "namie": 8, "ucmerced": 18}


def fit_axes(data: Path) -> Likeness:
    """They are half whitened, so that the first few do not decide every comparison."""
    rng, encoder, parts = np.random.default_rng(0), load_encoder(torch.device("cpu")), []
    for name, count in PICTURES.items():
        for path in rng.choice(sorted((data / "pictures" / name).rglob("*.jpg")), count, replace=False):
            picture = Image.open(path).convert("RGB")
            side = min(*picture.size, 400)
            image = torch.from_numpy(np.array(picture.crop((0, 0, side, side)).resize((SIDE, SIDE))))
            parts.append(encoder(image.permute(2, 0, 1).float(), PATCHES).flatten(0, 1))
    features, likeness, blocks = torch.cat(parts), Likeness(), []
    for tap, kept in zip(features.split(WIDTH, 1), LOOKS, strict=True):
        variances, axes = torch.linalg.eigh(tap.T.cov())
        blocks.append((axes * variances.clamp(min=1e-6) ** -0.25).flip(1)[:, :kept])
    likeness.mean, likeness.axes = features.mean(0).half().float(), torch.block_diag(*blocks).half().float()
    return likeness
