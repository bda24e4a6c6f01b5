"""Labels that the model was not trained on, as texts, and as leaves through the graph encoder (the paper's 3.4)."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from cityseg_cli.network.checkpoint import Checkpoint
from cityseg_cli.vocabulary.labels import Label
from cityseg_cli.vocabulary.lexicon import Lexicon
from cityseg_cli.vocabulary.mapping import TaxonomyMapping
from cityseg_cli.vocabulary.taxonomy import Leaves, Node, Taxonomy
from cityseg_cli.vocabulary.text import embed_phrases, node_texts, unit

SAME_THING = 0.72  # the cosine from which another word is a synonym, and so no rival


@dataclass(frozen=True)
class Thing:
    number: int  # of its label
    words: str
    candidates: Leaves  # the trained leaves that it may take points from
    texts: Tensor  # (1 + rivals, TEXT_WIDTH) its own first


def _text(phrases: Sequence[str], model: Checkpoint) -> NDArray[np.float32]:
    return unit(np.mean(list(embed_phrases(phrases, model.phrases).values()), 0, np.float32))


def describe_things(model: Checkpoint, mapping: TaxonomyMapping, labels: Sequence[Label]) -> list[Thing]:
    """A new thing's rivals are the classes under its parent, the lexicon's other kinds of it, and the other things."""
    new = {number: label.new for number, label in enumerate(labels, start=1) if label.new}
    texts = {number: _text(thing.phrases, model) for number, thing in new.items()}
    taxonomy, mean, things = mapping.edited, model.text_mean.numpy(), []
    for number, thing in new.items():
        within = np.asarray(taxonomy.covers[list(thing.parents)].any(0) | (not thing.parents))
        meanings = Lexicon(taxonomy).meanings
        phrases = [node.phrases for node in compress(taxonomy.nodes, within)]
        phrases += [(words,) for words, meaning in meanings.items() if meaning.part and within[meaning.nodes[0]]]
        rivals = np.array([_text(own, model) for own in phrases])
        distinct = unit(rivals - mean) @ unit(texts[number] - mean) < SAME_THING
        distinct[0] = True  # the parent itself
        rows = np.vstack([texts[number], rivals[distinct], *(texts[other] for other in new if other != number)])
        things.append(Thing(number, labels[number - 1].words, mapping.trained_leaves(within), torch.from_numpy(rows)))
    return things


@torch.no_grad()
def graph_vectors(model: Checkpoint, things: Sequence[Thing]) -> Tensor:
    """(things, TEXT_WIDTH) a class vector for each, as a new leaf under its parent."""
    from cityseg_cli.network.graph import GraphEncoder

    with torch.random.fork_rng(devices=[]):
        graph, trained = GraphEncoder(), model.trained_taxonomy.nodes
    graph.load_state_dict(model.graph)
    added = (Node("", (), None if thing.candidates.all() else int(thing.candidates.argmax())) for thing in things)
    texts = [
        torch.from_numpy(node_texts(model.trained_taxonomy, model.phrases)),
        *(thing.texts[:1] for thing in things),
    ]
    centred = functional.normalize(torch.cat(texts) - model.text_mean)
    return graph(centred, Taxonomy((*trained, *added)), len(trained))[len(trained) :]
