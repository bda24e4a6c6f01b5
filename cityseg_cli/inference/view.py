"""CLIP's image tower, looking at a cloud's own colours from above."""

from itertools import product

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from cityseg_cli.geometry.grids import Window
from cityseg_cli.geometry.overhead import top_points
from cityseg_cli.network.attention import bf16
from cityseg_cli.vocabulary.text import load_clip

PIXEL = 0.15  # metres
WINDOW, PATCH = 224, 16  # pixels


class View:
    def __init__(self, device: torch.device) -> None:
        self.device, self.tower = device, load_clip("to look at the cloud").visual.to(device)
        self.mean, self.std = (torch.tensor(self.tower.preprocess_cfg[key]) for key in ("mean", "std"))

    def _patch_features(self, image: Tensor) -> Tensor:
        """(patches, TEXT_WIDTH). The last block attends query to query, without its residual or MLP, as in
        ClearCLIP (Lan et al., 2024): that keeps each patch's feature about its own place."""
        *blocks, last = self.tower.transformer.resblocks
        x = self.tower._embeds(image.permute(2, 0, 1)[None])
        for block in blocks:
            x = block(x)
        projected = functional.linear(last.ln_1(x), last.attn.in_proj_weight, last.attn.in_proj_bias)
        query, _, value = projected.unflatten(2, (3, last.attn.num_heads, -1)).permute(2, 0, 3, 1, 4)
        x = last.attn.out_proj(functional.scaled_dot_product_attention(query, query, value).transpose(1, 2).flatten(2))
        return functional.normalize(self.tower.ln_post(x[0, 1:]) @ self.tower.proj, dim=1)

    @torch.inference_mode()
    def likest(self, points: Window, texts: Tensor) -> NDArray[np.int64]:
        """For each point, the one of the unit `texts` that its place looks most like, or -1 if it has no colour."""
        top = top_points(points.xyz, PIXEL)[::-1]
        margins = [(0, -side % WINDOW) for side in top.shape]
        image = np.pad(points.colour[top] * (top >= 0)[..., None], [*margins, (0, 0)], "symmetric")
        scores = torch.zeros(image.shape[0] // PATCH, image.shape[1] // PATCH, len(texts))
        for row, column in product(*(range(0, side, WINDOW) for side in top.shape)):
            window = torch.from_numpy(image[row : row + WINDOW, column : column + WINDOW])
            if window.any():
                with bf16(self.device):
                    features = self._patch_features(((window / 255 - self.mean) / self.std).to(self.device))
                rows, columns = (slice(start // PATCH, (start + WINDOW) // PATCH) for start in (row, column))
                scores[rows, columns] = (features.float().cpu() @ texts.T).unflatten(0, (WINDOW // PATCH, -1))
        x, y = ((points.xyz[:, :2] - points.xyz[:, :2].min(0)) / PIXEL).astype(np.intp).T // PATCH
        return np.where(points.colour.any(1), scores.argmax(2).numpy()[y, x], -1)
