"""Recognising whole things from above, on a drawn scene."""

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw
from scipy import ndimage

import cityseg_cli
from cityseg_cli import CitysegError, Points, SegmentOptions
from cityseg_cli.geometry.merging import Segments
from cityseg_cli.inference.recognition import recogniser
from cityseg_cli.inference.things import unchecked_things
from cityseg_cli.vocabulary.catalogue import catalogue, unchecked_classes
from cityseg_cli.vocabulary.labels import resolve_labels, share_leaves

CORNER = np.array([288 * 2000 - 32, 288 * 20000, 30])  # the court lies in two regions


@pytest.fixture(scope="module")
def park():
    """64 by 48 m of grass with a tennis court and a road, and where the court is."""
    image = Image.new("RGB", (320, 240), (95, 125, 70))
    pen, random = ImageDraw.Draw(image), np.random.default_rng(0)
    pen.rectangle((0, 190, 320, 225), (120, 120, 122))
    pen.rectangle((75, 45, 245, 135), (170, 85, 70))
    pen.rectangle((100, 62, 220, 118), (60, 100, 160), "white")
    for box in (100, 69, 220, 111), (128, 69, 192, 90), (128, 69, 192, 111), (100, 62, 160, 118):
        pen.rectangle(box, None, "white")
    colour = (np.asarray(image).swapaxes(0, 1) + random.normal(0, 5, (320, 240, 1))).clip(1, 255).astype(np.uint8)
    cells = np.argwhere(np.ones((320, 240), bool))
    xyz = np.column_stack([(cells + 0.5) * 0.2, random.normal(0, 0.01, len(cells))]) + CORNER
    return Points(xyz, colour.reshape(-1, 3)), ((cells >= (75, 45)) & (cells <= (245, 135))).all(1)


@pytest.fixture(scope="module")
def encoded(park, siglip):
    cloud = cityseg_cli.EncodedCloud(park[0])
    return cloud, cloud.ask("tennis court,helipad,ground")


def test_a_thing_is_found_whole_and_an_absent_one_is_not(park, encoded):
    labels, court = encoded[1].labels, park[1]
    assert (court & (labels == 1)).sum() / (court | (labels == 1)).sum() > 0.85
    assert not (labels == 2).any() and (labels[~court] == 3).mean() > 0.9


def test_kept_segments_give_the_same_labels_without_the_image_model(encoded, monkeypatch):
    monkeypatch.setattr(recogniser, "load_siglip", None)
    again = encoded[0].ask("tennis court,helipad,ground")
    assert np.array_equal(again.labels, encoded[1].labels) and np.array_equal(again.confidence, encoded[1].confidence)


def test_a_parent_that_the_user_names_confines_a_thing(encoded):
    assert not encoded[0].ask("tree/tennis court").labels.any()


def test_candidates_are_ranked_and_lie_on_the_thing(encoded):
    found = encoded[0].candidates("Tennis court", 5)
    assert [each.score for each in found] == sorted((each.score for each in found), reverse=True)
    cells = np.vstack([each.xyz for each in found if each.score > 0.5]) - CORNER
    assert np.allclose(cells.mean(0), (32, 18, 0), atol=1) and len(cells) * 0.16 == pytest.approx(34 * 18, rel=0.2)
    with pytest.raises(CitysegError, match="Give the words"):
        encoded[0].candidates(" ")


def test_pooling_every_patch_is_the_models_own_embedding(siglip):
    image = torch.rand(1, 3, 224, 224, generator=torch.Generator().manual_seed(0)) * 255
    weights, values = siglip.patches([image])
    own = siglip.image((image / 127.5 - 1).to(siglip.dtype)).float()
    assert torch.cosine_similarity(siglip.embed_pooled((weights[:, :, None] @ values).flatten(1)), own) > 0.995


def test_the_catalogue_is_embedded(siglip, taxonomy):
    texts = recogniser.load_bundled()[1].texts
    assert len(texts) == len({entry.words for entry in catalogue()}) and all(map(taxonomy.knows, unchecked_classes()))
    assert texts[-1] @ siglip.embed_words(catalogue()[-1].words) > 0.995


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("ground,vegetation,building,roof,road,bare soil,vehicle,tree,water", []),
        ("Storage tanks,vineyard", ["storage tanks", "vineyard"]),
        ("vehicle/bus,vehicle", ["bus"]),
        ("lorry or bus", ["lorry", "bus"]),
        ("cars or buses,impervious surface", ["buses"]),
    ],
)
def test_only_unchecked_classes_are_looked_for(words, expected, taxonomy):
    labels = resolve_labels(words, taxonomy)
    assert [
        thing.phrases[0] for thing in unchecked_things(taxonomy, share_leaves(labels, taxonomy), labels)
    ] == expected


def test_without_colour_an_unchecked_class_is_the_networks(park, picture, monkeypatch):
    monkeypatch.setattr(recogniser, "load_siglip", None)
    xyz = park[0].xyz[:12_000]
    alone = cityseg_cli.label_points(xyz, "sand", SegmentOptions(picture=False))
    assert np.allclose(cityseg_cli.label_points(xyz, "sand").confidence, alone.confidence, atol=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_merging_keeps_cells_and_means_and_stops_at_edges(seed):
    random = np.random.default_rng(seed)
    areas = ndimage.zoom(random.integers(0, 3, (5, 6)), 6, order=0)
    seen = ndimage.zoom(random.random((5, 6)), 6, order=0) > 0.15
    values = (areas * 5 + random.normal(0, 0.05, areas.shape))[seen, None].astype(np.float32)
    segments, into = Segments.of_cells(seen, values).merged(1)
    assert len(segments.sizes) == sum(ndimage.label(seen & (areas == kind))[1] for kind in range(3))
    assert np.array_equal(np.bincount(into), segments.sizes) and abs(segments.means[into] - values).max() < 0.5
    assert not segments.borders.diagonal().any()
