"""Everything that training changes: the point network and the graph encoder, over frozen text embeddings."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from cityseg_cli.network.checkpoint import Checkpoint
from cityseg_cli.network.config import NetworkConfig
from cityseg_cli.network.graph import GraphEncoder
from cityseg_cli.network.point_network import PointNetwork
from cityseg_cli.training.crops import Batch
from cityseg_cli.vocabulary.taxonomy import Taxonomy
from cityseg_cli.vocabulary.text import embed_phrases, node_texts


class Learner(nn.Module):
    texts: Tensor  # (nodes, TEXT_WIDTH) unit vectors

    def __init__(self, start: Checkpoint | NetworkConfig, taxonomy: Taxonomy) -> None:
        super().__init__()
        self.taxonomy, self.graph = taxonomy, GraphEncoder()
        known = Checkpoint.load().phrases | (start.phrases if isinstance(start, Checkpoint) else {})
        self.phrases = embed_phrases((phrase for node in taxonomy.nodes for phrase in node.phrases), known)
        raw = torch.from_numpy(node_texts(taxonomy, self.phrases))
        if isinstance(start, Checkpoint):
            self.network, self.text_mean = start.network, start.text_mean
            self.graph.load_state_dict(start.graph)
        else:
            self.network, self.text_mean = PointNetwork(start), raw.mean(0).half().float()
        self.register_buffer("texts", functional.normalize(raw - self.text_mean, dim=1))

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Cosines and logits, (loss points, leaves)."""
        features = self.network(batch.local, self.network.encode_context(batch.context))
        cosines = self.network.head.cosines(features.index_select(0, batch.rows), self.graph(self.texts, self.taxonomy))
        return cosines, self.network.head.logits(cosines)

    def checkpoint(self, stage: int) -> Checkpoint:
        classes, graph = self.graph(self.texts, self.taxonomy).detach(), self.graph.state_dict()
        return Checkpoint(self.network, self.taxonomy, stage, classes, graph, self.phrases, self.text_mean)
