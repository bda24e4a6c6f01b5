import dataclasses

import numpy as np
import pytest
import torch
from torch.nn import functional

from cityseg_cli.errors import CitysegError
from cityseg_cli.geometry.curves import z_code
from cityseg_cli.geometry.grids import Window
from cityseg_cli.kernels.products import HAS_BYTES
from cityseg_cli.network.attention import rotate
from cityseg_cli.network.checkpoint import Checkpoint
from cityseg_cli.network.graph import GraphEncoder
from cityseg_cli.network.head import CosineHead
from cityseg_cli.network.inputs import FEATURES, Surroundings, Voxels
from cityseg_cli.network.likeness import Likeness
from cityseg_cli.network.point_network import PointNetwork
from cityseg_cli.network.teaching import Teaching
from cityseg_cli.training.config import Losses, read_config
from cityseg_cli.training.losses import Criterion, lovasz


def voxels(count, side, start=0):
    keys = z_code(*torch.randint(side, (2, count)) + start, torch.randint(4, (count,))).unique()
    return Voxels(keys, torch.randn(len(keys), FEATURES))


@pytest.fixture
def network(monkeypatch):
    monkeypatch.setattr("cityseg_cli.network.attention.has_bf16", lambda _: False)
    torch.manual_seed(0)
    return PointNetwork(read_config("tiny").network)


def test_a_sample_does_not_depend_on_its_batch(network):
    local, context = [voxels(3000, 100), voxels(40, 30)], [voxels(500, 20), voxels(90, 8)]
    together = network(Voxels.pack(local), network.encode_context(Voxels.pack(context)))
    alone = [network(one, network.encode_context(around)) for one, around in zip(local, context, strict=True)]
    torch.testing.assert_close(together, torch.cat(alone), atol=1e-4, rtol=0)


def test_context_counts_within_its_radius_and_not_beyond(network):
    local, here = voxels(500, 20), voxels(50, 4)

    def answer(extra):
        both = Voxels(torch.cat([here.keys, extra.keys]), torch.cat([here.features, extra.features]))
        return network(local, network.encode_context(both))

    alone = network(local, network.encode_context(here))
    assert (answer(voxels(50, 4, start=8)) - alone).abs().max() > 1e-3
    torch.testing.assert_close(answer(voxels(50, 4, start=32)), alone, atol=1e-5, rtol=0)


@pytest.mark.parametrize("settings", [{}, {"blocks": "ptv3", "head_width": 16, "patch": 100}])
def test_the_kernels_for_inference_agree_with_those_for_training(network, settings):
    network = changed(network, **settings)
    local = Voxels.pack([voxels(3000, 400), voxels(1, 30)])
    context = network.encode_context(voxels(900, 90), shared=True)
    expected = network(local, context)
    with torch.no_grad():
        assert (network(local, context) - expected).norm() < 2e-4 * expected.norm()
        copy = network.for_inference(torch.device("cpu"))
        assert (copy(local, context) - expected).norm() < 0.04 * expected.norm()
    assert torch.equal(network(local, context), expected)


@torch.no_grad()
@pytest.mark.skipif(not HAS_BYTES, reason="needs AVX2")
@pytest.mark.parametrize(("count", "classes", "groups"), [(1, 2, 1), (2000, 76, 7), (50, 32, 20)])
def test_the_quantised_head_gives_the_plain_one_s_probabilities(count, classes, groups):
    torch.manual_seed(0)
    head, x, texts = CosineHead(32, 64), torch.randn(count, 32), functional.normalize(torch.randn(classes, 512), dim=1)
    membership = functional.one_hot(torch.arange(classes) % groups).float()
    expected = head.logits(head.cosines(x, texts)).softmax(1) @ membership
    head.quantise()
    torch.testing.assert_close(head.quantised_probabilities(x, texts, membership), expected, atol=0, rtol=0.06)


def test_rotary_products_depend_on_relative_position_only():
    torch.manual_seed(0)
    x, at = torch.randn(2, 32), torch.rand(2, 3) * 20

    def product(positions):
        return torch.dot(*rotate(x, positions, 1.0)).item()

    assert product(at + torch.tensor([3.0, -7, 11])) == pytest.approx(product(at), abs=1e-3)
    assert product(at * 2) != pytest.approx(product(at), abs=1e-2)


def test_folded_head_is_the_cosine_of_the_full_embedding():
    torch.manual_seed(0)
    head, x, texts = CosineHead(32, 48), torch.randn(50, 32), functional.normalize(torch.randn(7, 512), dim=1)
    expected = functional.cosine_similarity((head.embed(x) @ head.projection)[:, None], texts[None], dim=2)
    torch.testing.assert_close(head.cosines(x, texts), expected, atol=1e-5, rtol=0)


def test_graph_encoder_starts_as_the_identity_and_passes_messages_along_edges(taxonomy):
    torch.manual_seed(0)
    graph, texts = GraphEncoder(), functional.normalize(torch.randn(len(taxonomy.nodes), 512), dim=1)
    torch.testing.assert_close(graph(texts, taxonomy), texts)
    torch.nn.init.normal_(graph.residual)
    changed = texts.clone()
    changed[taxonomy.named("river")] *= -1
    moved = (graph(changed, taxonomy) - graph(texts, taxonomy)).abs().amax(1) > 1e-5
    assert taxonomy.describe(moved.numpy()) == ["water"]


def test_checkpoint_round_trip(tmp_path, taxonomy):
    model = Checkpoint.load()
    model.save(tmp_path / "m.safetensors")
    again = Checkpoint.load(tmp_path / "m.safetensors")
    assert again.taxonomy == model.taxonomy == taxonomy
    assert (tmp_path / "m.safetensors").stat().st_size <= 15e6
    for field in dataclasses.fields(Checkpoint):
        ours, theirs = getattr(model, field.name), getattr(again, field.name)
        if field.name == "network":
            ours, theirs = ours.state_dict(), theirs.state_dict()
        if field.name != "taxonomy":
            torch.testing.assert_close(ours, theirs, atol=0, rtol=0)


def test_a_newer_checkpoint_is_refused(tmp_path, monkeypatch):
    model = dataclasses.replace(Checkpoint.load(), teaching=Teaching(Likeness(), picture=False))
    with monkeypatch.context() as patch:
        patch.setattr("cityseg_cli.network.checkpoint.FORMAT_VERSION", 3)
        model.save(tmp_path / "m.safetensors")
    with pytest.raises(CitysegError, match="Upgrade"):
        Checkpoint.load(tmp_path / "m.safetensors")


def test_lovasz_is_one_minus_iou_for_hard_predictions():
    inside, outside = torch.tensor([[1.0, 1, 1, 0, 0, 0]]), torch.tensor([[0.0, 0, 0, 1, 1, 0]])
    assert lovasz(torch.tensor([[1.0, 1, 0, 1, 0, 1]]), inside, outside).item() == pytest.approx(1 - 2 / 4)


def test_a_coarse_label_costs_the_summed_probability_of_its_leaves(taxonomy):
    criterion = Criterion(taxonomy.leaves("water")[None], taxonomy, Losses(lovasz=0), stage=1)
    logits = torch.zeros(1, len(taxonomy.nodes))
    expected = -np.log(5 / len(taxonomy.nodes))
    assert criterion(logits, logits, torch.tensor([0])).item() == pytest.approx(expected)


def test_hinge_pulls_to_the_class_and_pushes_from_its_siblings(taxonomy):
    sets = np.array(
        [taxonomy.leaves("river"), taxonomy.leaves("water"), taxonomy.leaves("river") | taxonomy.leaves("car")]
    )
    criterion = Criterion(sets, taxonomy, Losses(), stage=2)
    distances = torch.full((1, len(taxonomy.nodes)), 1.5)
    for name, distance in (("river", 0.5), ("lake", 0.4), ("conifer", 0.2)):
        distances[0, taxonomy.named(name)] = distance
    hinges = [criterion.hinge(1 - distances**2 / 2, torch.tensor([target])).item() for target in range(3)]
    assert hinges == pytest.approx([0.5 + 0.6 / 3, 0.4 + 0.8 / 4, 0], abs=1e-5)


def changed(network, **settings):
    return PointNetwork(network.config.model_copy(update=settings))


def test_an_attribute_that_is_left_out_looks_like_one_that_the_cloud_lacks(network):
    random, count = np.random.default_rng(0), 500
    full = Window(
        random.uniform(0, 8, (count, 3)).astype(np.float32),
        random.integers(1, 255, (count, 3), np.uint8),
        random.random(count, np.float32),
        random.choice(np.uint8([0x11, 0x12, 0x22]), count),
        np.zeros(count, np.int32),
        np.ones(count, np.uint8),
        np.arange(count),
        np.zeros(count, np.float32),
    )

    def answer(model, points):
        around = Surroundings.of(points, points)
        return model(around.voxelise(points, 0.2)[0], model.encode_context(around.context(points)))

    for name in network.config.inputs:
        blind = changed(network, inputs=tuple(set(network.config.inputs) - {name}))
        blind.load_state_dict(network.state_dict())
        lacking = dataclasses.replace(full, **{name: np.zeros_like(getattr(full, name))})
        assert torch.equal(answer(blind, full), answer(network, lacking))
        assert not torch.equal(answer(blind, full), answer(network, full))


def test_focal_loss_discounts_by_the_probability_of_the_truth(taxonomy):
    logits, right = torch.zeros(1, len(taxonomy.nodes)), 5 / len(taxonomy.nodes)
    criterion = Criterion(taxonomy.leaves("water")[None], taxonomy, Losses(lovasz=0, focal=2), stage=1)
    assert criterion(logits, logits, torch.tensor([0])).item() == pytest.approx(-((1 - right) ** 2) * np.log(right))
