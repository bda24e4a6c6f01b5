import json
import subprocess
import sys

import numpy as np
import pytest
import torch

from cityseg_cli.datasets.store import open_stores
from cityseg_cli.files import CONFIGS
from cityseg_cli.network.checkpoint import Checkpoint
from cityseg_cli.training.config import Crops, TrainingConfig, read_config
from cityseg_cli.training.crops import CropSource
from cityseg_cli.training.loop import one_cycle
from cityseg_cli.training.withholding import Syllabus

CLASSES = "ground,tree,roof,facade"


def test_both_stages_lift_held_out_iou_far_above_an_untrained_model(cityseg, tmp_path):
    for name, tiles, seed in (("town", 8, 1), ("unseen", 2, 2)):
        shape = "--size", 64, "--place", "suburb", "--sensor", "photogrammetry", "--density", 20
        cityseg("simulate", "-o", name, "--tiles", tiles, "--seed", seed, "--workers", 1, *shape)
        cityseg("preprocess", name, "--dataset", "simulated", "-o", f"{name}-store")

    def mean_iou(run, *options):
        cityseg("eval", "unseen-store", "--model", run, "--json", "scores.json", *options)
        return json.loads((tmp_path / "scores.json").read_text())["mean_iou"]

    for run, steps in (("untrained", (0, 0)), ("run", (40, 150))):
        cityseg("train", "town-store", "--stage", 1, "--config", "tiny", "--steps", steps[0], "-o", run)
        cityseg("train", "town-store", "--stage", 2, "--steps", steps[1], "-o", run)
    trained, untrained = mean_iou("run", "--labels", CLASSES), mean_iou("untrained", "--labels", CLASSES)
    assert trained > max(55, untrained + 35)
    assert mean_iou("run/stage1.safetensors") > 30

    cityseg("segment", "unseen", "--labels", CLASSES, "--model", "run", "-o", "labelled")
    cityseg("eval", "labelled", "--truth", "unseen", "--dataset", "simulated", "--json", "scores.json")
    assert json.loads((tmp_path / "scores.json").read_text())["mean_iou"] == pytest.approx(trained, abs=0.5)
    refusal = cityseg("segment", "unseen", "--labels", "roof", "--model", "run/stage1.safetensors", ok=False)
    assert "base classes" in refusal.err


@pytest.fixture
def store(cityseg, write_las, tmp_path):
    """Two datasets: a field with one small pond in a corner, and a wood."""
    random = np.random.default_rng(0)
    xyz = random.uniform(0, [160, 160, 0.1], (100_000, 3))
    write_las(tmp_path / "field.las", xyz, classification=np.where((xyz[:, :2] < 4).all(1), 9, 2))
    write_las(tmp_path / "wood.las", random.uniform(0, 20, (5000, 3)), classification=np.full(5000, 5))
    cityseg("preprocess", "field.las", "-o", "store")
    cityseg("preprocess", "wood.las", "--dataset", "ign", "-o", "store")
    return tmp_path / "store"


def crops_with(words, store, taxonomy, **settings):
    config = Crops(voxels=2000, batch=1, loss_points=256, **settings)
    source = CropSource(open_stores([store]), Syllabus.of(taxonomy), 2, config, 16, seed=0)
    wanted = [row.tolist() for row in source.targets].index(taxonomy.leaves(words).tolist())
    return np.mean([bool((source[step, range(1)].targets == wanted).any()) for step in range(150)])


def test_balanced_crops_find_a_rare_class(store, taxonomy):
    shares = {"asprs": 1, "ign": 0}
    assert crops_with("water", store, taxonomy, datasets=shares, balanced=1) > 0.06
    assert crops_with("water", store, taxonomy, datasets=shares, balanced=0) < 0.04


def test_datasets_get_their_shares(store, taxonomy):
    assert crops_with("vegetation", store, taxonomy, datasets={"asprs": 1, "ign": 3}) == pytest.approx(0.75, abs=0.1)


def test_the_same_command_trains_the_same_model(cityseg, store, tmp_path):
    for run in "ab":
        cityseg("train", store, "--stage", 1, "--config", "tiny", "--steps", 3, "-o", run)
    assert (tmp_path / "a/stage1.safetensors").read_bytes() == (tmp_path / "b/stage1.safetensors").read_bytes()
    assert "already trained" in cityseg("train", store, "--stage", 1, "-o", "a", ok=False).err


def test_two_processes_train_as_one_does(cityseg, store, tmp_path):
    (tmp_path / "c.yaml").write_text((CONFIGS / "tiny.yaml").read_text() + "losses: {lovasz: 0}\n")
    command = "train", store, "--stage", "1", "--config", "c.yaml", "--steps", "5", "--device", "cpu", "-o"
    cityseg(*command, "one")
    torchrun = sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2", "--master-addr", "127.0.0.1"
    subprocess.run([*torchrun, "-m", "cityseg_cli", *command, "two"], check=True)
    one, two = (
        [*map(json.loads, (tmp_path / run / "stage1.jsonl").read_text().splitlines())] for run in ("one", "two")
    )
    assert [step["voxels"] for step in two] == [step["voxels"] for step in one]
    assert [step["loss"] for step in two] == pytest.approx([step["loss"] for step in one], abs=0.05)


def test_continuing_from_the_bundled_model(cityseg, store, tmp_path):
    cityseg("train", store, "--stage", 2, "--init", "default", "--steps", 0, "-o", "run")
    torch.testing.assert_close(Checkpoint.load(tmp_path / "run").classes, Checkpoint.load().classes, atol=2e-3, rtol=0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("optimiser: {rat: 0.1}", "unknown key 'optimiser.rat'"),
        ("crops: {batch: many}", "crops.batch"),
        ("crops: {datasets: {asprs: 1, typo: 1}}", "asprs, ign"),
        ("network: {encoder: {widths: [20], convolutions: [1], attentions: [0]}}", "multiple of 16"),
        ("- a list", "key: value"),
    ],
)
def test_a_wrong_config_gets_one_message_and_leaves_nothing(text, message, cityseg, store, tmp_path):
    (tmp_path / "bad.yaml").write_text(text)
    result = cityseg("train", store, "--stage", 1, "--config", "bad.yaml", "-o", "run", ok=False)
    assert message in result.err
    assert len(result.err.splitlines()) == 1
    assert not (tmp_path / "run").exists()


def test_a_dataset_with_only_strays_labelled_is_refused(cityseg, write_las, tmp_path):
    xyz = np.vstack([np.random.default_rng(0).uniform(0, [20, 20, 1], (500, 3)), [5, 5, 90]])
    cityseg("preprocess", write_las(tmp_path / "t.las", xyz, classification=[0] * 500 + [14]), "-o", "strays")
    assert "strays, far" in cityseg("train", "strays", "--stage", 1, "--config", "tiny", "-o", "run", ok=False).err


def test_stage_two_needs_a_start(cityseg, store):
    assert "--init" in cityseg("train", store, "--stage", 2, "-o", "run", ok=False).err


def test_one_cycle_rises_to_the_peak_and_falls_to_nearly_nothing():
    assert [one_cycle(progress, 0.1) for progress in (0, 0.1, 1)] == pytest.approx([0.1, 1, 0.002])


def test_the_default_config_is_the_defaults():
    assert read_config("default") == TrainingConfig()
