import json
import re
from dataclasses import replace

import numpy as np
import pytest
import torch

from cityseg_cli.files import CONFIGS
from cityseg_cli.network.checkpoint import Checkpoint
from cityseg_cli.training.learner import Learner
from cityseg_cli.training.options import StageSetup, TrainOptions
from cityseg_cli.training.replay import MAYBE_ABSENT, absence_weights, drift, replay_loss
from cityseg_cli.training.withholding import TrainingClasses
from cityseg_cli.vocabulary.taxonomy import DEFAULT_TAXONOMY, Node, Taxonomy


@pytest.fixture(scope="module")
def poolless(tmp_path_factory):
    """The bundled model, less its leaf for swimming pools."""
    model, path = Checkpoint.load(), tmp_path_factory.mktemp("model") / "poolless.safetensors"
    classes = TrainingClasses.of(model.taxonomy, ["swimming pool"])
    replace(model, taxonomy=classes.trained, classes=model.classes[~classes.withheld]).save(path)
    return path


def test_replay_is_on_only_for_plain_fine_tuning(tmp_path):
    def weight(config, stage=2):
        return StageSetup.of(tmp_path, TrainOptions(stage, config, init="default")).config.replay.weight

    (tmp_path / "own.yaml").write_text("optimiser: {rate: 0.001}")
    assert weight(None) and weight(str(tmp_path / "own.yaml"))
    assert not weight(None, stage=1)
    assert not any(weight(str(path)) for path in (CONFIGS / "bundled").glob("round*.yaml"))


def test_old_classes_stay_where_they_were_when_one_is_added(poolless, taxonomy):
    start = Checkpoint.load(poolless)
    learner = Learner(start, taxonomy)
    assert learner.added == taxonomy.named("swimming pool")
    old = np.delete(np.arange(len(taxonomy.nodes)), learner.added)
    torch.testing.assert_close(learner.classes()[old], start.classes, atol=2e-4, rtol=0)


def test_a_new_class_is_kept_only_from_where_it_is_absent(taxonomy):
    def sure(grown, new, *names):
        table = absence_weights(taxonomy, grown, grown.named(new))
        return [table[taxonomy.named(name)[0], 0] for name in names]

    assert sure(taxonomy, "swimming pool", "swimming pool", "lake", "car") == [0, 1, 1]
    courts = Taxonomy((*taxonomy.nodes, Node("tennis court", (), taxonomy.named("sports field")[0])))
    assert sure(courts, "tennis court", "sports field", "grass") == pytest.approx([MAYBE_ABSENT, 1])


def test_replay_never_teaches_a_new_class(taxonomy):
    """Not even at points that the simulator knows to be of it, where only the old classes' odds are held."""
    (pool,), answers = taxonomy.named("swimming pool"), torch.eye(2, len(taxonomy.nodes) - 1)
    absent = torch.from_numpy(absence_weights(taxonomy, taxonomy, [pool])[[pool, *taxonomy.named("lake")]])
    logits = torch.zeros(2, len(taxonomy.nodes), requires_grad=True)
    replay_loss(logits, answers, [pool], absent).backward()
    assert logits.grad[0, pool] == 0 < logits.grad[1, pool]
    assert logits.grad[0].abs().sum() > 0


def test_only_what_a_label_leaves_open_is_held():
    answers, logits = torch.tensor([[0.6, 0.3, 0.1]] * 4), torch.tensor([[0.2, 0.1, 0.7]] * 4).log()
    allowed = torch.tensor([[0, 0, 1], [1, 1, 0], [0, 0, 0], [1, 1, 1]], dtype=torch.bool)
    everything = 0.9 * np.log(3) - 0.1 * np.log(7)
    assert drift(logits, answers, allowed).tolist() == pytest.approx([0, 0, 0, everything], abs=1e-6)


def test_a_class_is_learnt_from_a_partly_labelled_tile_and_replay_keeps_the_others(cityseg, poolless, tmp_path):
    shape = "--size", 64, "--place", "resort", "--sensor", "photogrammetry", "--density", 15
    cityseg("simulate", "-o", "tile", "--tiles", 1, "--seed", 1, "--workers", 1, *shape)
    (tmp_path / "pools.yaml").write_text("codes: {110: swimming pool}")
    cityseg("preprocess", "tile", "--dataset", "pools.yaml", "-o", "partly")
    cityseg("preprocess", "tile", "--dataset", "simulated", "-o", "truth")

    def scores(run, *changes):
        small = "--set", "crops={voxels: 2000, batch: 2}", "--set", "replay.tiles=2", "--steps", 30
        small += "--set", "optimiser.rate=0.001"  # high enough to forget in so few steps
        command = "train", "partly", "--stage", 2, "--init", poolless, "--taxonomy", DEFAULT_TAXONOMY, "-o", run
        result = cityseg(*command, *small, *changes)
        assert "New classes: swimming pool" in result.err
        if not changes:
            assert float(re.findall(r"swimming pool +0.0 to \S+ +0.0 to (\S+)", result.out)[0]) > 80
            assert float(re.findall(r"building +\S+ to \S+ +- +(\S+)", result.out)[0]) > 95
        cityseg("eval", "truth", "--model", run, "--labels", "swimming pool,ground,building", "--json", "s.json")
        return [row["iou"] for row in json.loads((tmp_path / "s.json").read_text())["classes"]]

    (pool, *others), (_, *forgotten) = scores("run"), scores("alone", "--set", "replay.weight=0")
    assert pool > 30
    assert 100 - np.mean(others) < 0.75 * (100 - np.mean(forgotten))
