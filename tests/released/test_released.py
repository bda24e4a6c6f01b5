"""What cityseg 0.1.0 stored still opens, and gives the answers that it gave then. make.py made both."""

import json
import subprocess
import tarfile
from pathlib import Path

import laspy
import numpy as np
import pytest
import yaml
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from cityseg_cli.inference.refiners.ground_view import GroundView
from cityseg_cli.inference.refiners.terrain_fit import TerrainFit
from cityseg_cli.network import checkpoint
from tests.released.make import ARCHIVE, LABELS, RELEASE, STEPS, STOP

AGREEMENT = 0.99  # of the points: some machines multiply in bf16, and others in float32
MODEL = Path("run/stage2.safetensors")


@pytest.fixture(autouse=True)
def answers(tmp_path):
    """Unpacks the files into the folder that the command runs in."""
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(tmp_path, filter="data")
    with np.load(tmp_path / "answers.npz") as arrays:
        return json.loads((tmp_path / "answers.json").read_text()) | dict(arrays)


@pytest.fixture(autouse=True)
def network_alone(monkeypatch):
    """What a model means is pinned exactly, so the steps that were since added after the network are left out."""
    for refiner in (GroundView, TerrainFit):
        monkeypatch.setattr(refiner, "__call__", lambda _, scores: scores)


def assert_labels(cityseg, model, expected, words=LABELS, *options):
    cityseg("segment", "town.laz", "--model", model, "--labels", words, "-o", "out.laz", *options)
    las, (labels, confidence) = laspy.read("out.laz"), expected
    assert np.mean(las.cityseg_label == labels) >= AGREEMENT
    assert np.mean(np.abs(las.cityseg_confidence - confidence) < 0.05) >= AGREEMENT


def scores(cityseg, *arguments):
    cityseg("eval", *arguments, "--model", "run", "--json", "scores.json")
    return json.loads(Path("scores.json").read_text())


def losses(run):
    return [json.loads(line)["loss"] for line in Path(run, "stage2.jsonl").read_text().splitlines()]


def replace_in(path, old, new):
    assert old in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old, new, 1))


def set_model_version(version):
    with safe_open(MODEL, "np") as file:
        description = json.loads(file.metadata()["cityseg"])
    save_file(load_file(MODEL), MODEL, {"cityseg": json.dumps(description | {"version": version})})


def test_a_run_folder_gives_the_same_labels(cityseg, answers):
    assert_labels(cityseg, "run", answers["run"])


def test_a_released_model_reads_groups_languages_and_phrases(cityseg):
    said = cityseg("segment", "town.laz", "--model", "run", "-l", "green space,Gebäude,Gebäude over 9 m tall").out
    assert "as: grass, vegetation" in said and "as: building [height over 9 m]" in said


def test_a_stage_1_model_gives_the_same_labels(cityseg, answers):
    assert_labels(cityseg, "run/stage1.safetensors", answers["stage1"], "ground,vegetation,building")


def test_the_released_bundled_model_gives_the_same_labels(cityseg, answers):
    try:
        command = ["git", "show", f"{RELEASE}:cityseg_cli/default.safetensors"]
        weights = subprocess.run(command, cwd=ARCHIVE.parent, capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        pytest.skip(f"needs git, and commit {RELEASE} in the history")
    Path("released.safetensors").write_bytes(weights)
    assert_labels(cityseg, "released.safetensors", answers["bundled"])


def test_a_stopped_run_resumes(cityseg, answers):
    result = cityseg("train", "prepared", "--stage", 2, "--steps", STEPS, "--resume", "-o", "stopped")
    assert f"Resuming after step {STOP}" in result.err
    assert len(losses("stopped")) == STEPS
    assert losses("stopped")[:STOP] == losses("run")[:STOP]
    assert_labels(cityseg, "stopped", answers["run"])


def test_stage_2_starts_from_a_released_stage_1_and_its_config(cityseg, answers):
    cityseg("train", "prepared", "--stage", 2, "--steps", 0, "--overwrite", "-o", "run")
    assert yaml.safe_load(Path("run/stage2.yaml").read_text())["crops"]["voxels"] == 1000
    assert_labels(cityseg, "run", answers["stage1"], "ground,vegetation,building")


@pytest.mark.parametrize("store", ["prepared", "new"])
def test_a_store_and_a_new_one_from_its_scheme_give_the_same_scores(cityseg, answers, store):
    if store == "new":
        cityseg("preprocess", "town.laz", "--dataset", "scheme.yaml", "-o", store)
    found, expected = scores(cityseg, store, "--split", "train"), answers["store"]
    for key in ("names", "points", "unlabelled_points"):
        assert found[key] == expected[key]
    ours, theirs = np.array(found["confusion"]), np.array(expected["confusion"])
    assert ours.sum(1).tolist() == theirs.sum(1).tolist()
    assert np.minimum(ours, theirs).sum() >= AGREEMENT * theirs.sum()


def test_an_edited_taxonomy_and_a_scheme_read_the_same(cityseg, answers):
    cityseg("taxonomy", "check", "taxonomy.yaml", "--dataset", "scheme.yaml")
    shown = cityseg("taxonomy", "show", "taxonomy.yaml", "--dataset", "scheme.yaml").out
    assert shown.splitlines()[:11] == answers["taxonomy"].splitlines()[:11]  # the classes, without the footnote
    assert_labels(cityseg, "run", answers["run"], LABELS, "--taxonomy", "taxonomy.yaml")


@pytest.mark.parametrize(("name", "truth"), [("labelled.laz", "town.laz"), ("labelled.ply", "labelled.ply")])
def test_a_labelled_cloud_reads_the_same(cityseg, answers, name, truth):
    """The PLY is in feet, which only its legend says."""
    [info] = json.loads(cityseg("info", name, "--json").out)
    for key in ("points", "minimum", "maximum", "size_metres", "classes", "fields", "legend"):
        assert info[key] == answers["info"][name][key]
    found = scores(cityseg, name, "--truth", truth, "--dataset", "scheme.yaml")
    assert {key: found[key] for key in answers[name]} == answers[name]


def test_a_released_output_is_neither_counted_as_done_nor_replaced(cityseg):
    options = "--model", "run", "--labels", "ground=2,vegetation=5,roof=6,facade,vehicle", "--reclassify"
    before = Path("labelled.laz").read_bytes()
    result = cityseg("segment", "town.laz", *options, "-o", "labelled.laz", "--resume", ok=False)
    assert "did not record its model" in result.err and Path("labelled.laz").read_bytes() == before


def test_an_older_model_goes_through_each_migration(cityseg, answers, monkeypatch):
    def there(description, tensors):
        description["renamed"], tensors["renamed"] = description.pop("stage"), tensors.pop("classes")

    def back(description, tensors):
        description["stage"], tensors["classes"] = description.pop("renamed"), tensors.pop("renamed")
        done.append(True)

    done, latest = [], checkpoint.FORMAT_VERSION
    monkeypatch.setattr(checkpoint, "MIGRATIONS", checkpoint.MIGRATIONS | {latest: there, latest + 1: back})
    monkeypatch.setattr(checkpoint, "FORMAT_VERSION", latest + 2)
    assert_labels(cityseg, "run", answers["run"])
    assert done


@pytest.mark.parametrize(
    ("version", "message"),
    [(checkpoint.FORMAT_VERSION + 1, "newer cityseg"), *((bad, "damaged") for bad in (0, -1, 1.5, "1", True, None))],
)
def test_a_model_of_an_unknown_version_is_refused(cityseg, version, message):
    set_model_version(version)
    assert message in cityseg("segment", "town.laz", "--model", "run", ok=False).err


@pytest.mark.parametrize(
    ("pattern", "old", "new", "line"),
    [
        ("prepared/*/*/cloud.json", b'"version": 1', b'"added": 0, "version": 9', "eval prepared --model run"),
        ("taxonomy.yaml", b"version: 1", b"added: 0\nversion: 9", "taxonomy show taxonomy.yaml"),
        ("taxonomy.yaml", b"version: 1", b"added: 0\nversion: 9", "taxonomy check taxonomy.yaml"),
        ("scheme.yaml", b"version: 1", b"added: 0\nversion: 9", "preprocess town.laz --dataset scheme.yaml -o new"),
        ("labelled.laz", b'"format": 1', b'"format": 9', "info labelled.laz"),
        ("labelled.ply", b'"format": 1', b'"format": 9', "info labelled.ply"),
    ],
)
def test_a_file_from_a_newer_cityseg_says_so(cityseg, pattern, old, new, line):
    """Even if it has keys that this version does not know."""
    [path] = Path().glob(pattern)
    replace_in(path, old, new)
    message = cityseg(*line.split(), ok=False).err
    assert path.name in message
    assert "newer cityseg" in message
