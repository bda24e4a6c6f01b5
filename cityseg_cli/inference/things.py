"""Labels that are looked for in the picture, and new ones as leaves through the graph encoder (the paper's 3.4)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from cityseg_cli.network.checkpoint import Checkpoint
from cityseg_cli.network.loading import blank
from cityseg_cli.vocabulary.catalogue import unchecked_classes
from cityseg_cli.vocabulary.labels import Label
from cityseg_cli.vocabulary.lexicon import Lexicon
from cityseg_cli.vocabulary.mapping import TaxonomyMapping
from cityseg_cli.vocabulary.taxonomy import Leaves, Node, Taxonomy, plain
from cityseg_cli.vocabulary.text import embed_phrases, node_texts, unit


@dataclass(frozen=True)
class Thing:
    number: int  # of its label
    phrases: tuple[str, ...]
    leaves: Leaves  # the trained ones of its class or, for a new thing, of its parents
    trained: bool = False
    confined: bool = False  # to its parents, because the user named them. A guess is only a hint.


def new_things(mapping: TaxonomyMapping, labels: Sequence[Label]) -> list[Thing]:
    things = []
    for number, label in enumerate(labels, start=1):
        if new := label.new:
            within = mapping.trained_leaves(
                np.asarray(mapping.edited.covers[list(new.parents)].any(0) | (not new.parents))
            )
            things.append(Thing(number, new.phrases, within, confined="/" in label.words or bool(label.leaves.any())))
    return things


def unchecked_things(taxonomy: Taxonomy, owners: NDArray[np.intp], labels: Sequence[Label]) -> list[Thing]:
    """The unchecked classes that a label names, or has alone. `owners` is each trained leaf's label."""
    things, lexicon = [], Lexicon(taxonomy)
    classes = {name: taxonomy.known_leaves(name) for name in unchecked_classes()}
    for number, label in enumerate(labels, start=1):
        own = {name: leaves for name, leaves in classes.items() if leaves.any() and (owners[leaves] == number).all()}
        alone = sum(map(np.sum, own.values())) == (owners == number).sum()
        said = {meaning.nodes: words for words in label.nouns or [label.words] if (meaning := lexicon.listed(words))}
        for name, leaves in own.items():
            # A synonym says more than the class's name: a vineyard is not every crop.
            if (synonym := said.get(tuple(taxonomy.named(name)))) or alone:
                things.append(Thing(number, (plain(synonym or name),), leaves, trained=True))
    return things


def _text(phrases: Sequence[str], model: Checkpoint) -> NDArray[np.float32]:
    return unit(np.mean(list(embed_phrases(phrases, model.phrases).values()), 0, np.float32))


@torch.no_grad()
def graph_vectors(model: Checkpoint, things: Sequence[Thing]) -> Tensor:
    """(things, TEXT_WIDTH) a class vector for each, as a new leaf under its parent."""
    from cityseg_cli.network.graph import GraphEncoder

    graph, trained = blank(GraphEncoder), model.trained_taxonomy.nodes
    graph.load_state_dict(model.graph)
    added = (Node("", (), None if thing.leaves.all() else int(thing.leaves.argmax())) for thing in things)
    own = (_text(thing.phrases, model) for thing in things)
    texts = np.vstack([node_texts(model.trained_taxonomy, model.phrases), *own])
    centred = functional.normalize(torch.from_numpy(texts) - model.text_mean)
    return graph(centred, Taxonomy((*trained, *added)), len(trained))[len(trained) :]
