"""The city-scale point network of the paper's section 3.2: local and global branches, joined at the bottleneck."""

import torch
from torch import Tensor, nn

from cityseg_cli.geometry.grids import CONTEXT_GRID, LOCAL_GRID
from cityseg_cli.geometry.pyramid import build_pyramid
from cityseg_cli.network.attention import Context, ContextAttention, bf16
from cityseg_cli.network.backbone import Decoder, Encoder
from cityseg_cli.network.config import NetworkConfig
from cityseg_cli.network.head import CosineHead
from cityseg_cli.network.inputs import Voxels


class PointNetwork(nn.Module):
    """A GPU runs all but the head in bf16. A CPU that has bf16 multiplies in it, and keeps features as float32."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.config = config
        self.local_encoder = Encoder(config.encoder, config)
        self.context_encoder = Encoder(config.context, config)
        self.context_attention = ContextAttention(config)
        self.decoder = Decoder(config)
        self.head = CosineHead(config.decoder.widths[0], config.embedding)

    def encode_context(self, voxels: Voxels, shared: bool = False) -> Context:
        """Equation 2."""
        pyramid = build_pyramid(voxels.keys, CONTEXT_GRID, len(self.config.context.widths))
        with bf16(voxels.keys.device, voxels.keys.is_cuda):
            features = self.context_encoder(voxels.features, pyramid)[-1]
        return Context(features, pyramid[-1].centres, pyramid[-1].samples, shared)

    def forward(self, voxels: Voxels, context: Context) -> Tensor:
        """Equations 1, 3 and 4: the features of each local voxel, for the head."""
        pyramid = build_pyramid(voxels.keys, LOCAL_GRID, len(self.config.encoder.widths))
        with bf16(voxels.keys.device, voxels.keys.is_cuda):
            *skipped, bottleneck = self.local_encoder(voxels.features, pyramid)
            attended = self.context_attention(bottleneck, pyramid[-1], context)
            return self.decoder(torch.cat([bottleneck, attended.to(bottleneck.dtype)], 1), skipped, pyramid)
