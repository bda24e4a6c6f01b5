"""The Python API, and the options of `segment` for looking at a result."""

import os

import laspy
import numpy as np
import pytest
import torch
from PIL import Image

import cityseg_cli
from cityseg_cli import CitysegError, Points
from cityseg_cli.clouds.paths import find_inputs
from cityseg_cli.inference import encode
from cityseg_cli.inference.encode import TileEncoder
from cityseg_cli.simulator.options import Place, Sensor, SimulationOptions
from cityseg_cli.simulator.run import simulate_tile

LABELS = ["roof", "tree", "ground"]
CORNER = np.array([575_980, 5_759_980, 100])  # the town straddles four regions


@pytest.fixture(scope="module")
def town():
    return simulate_tile(7, 0, SimulationOptions(56, Sensor.PHOTOGRAMMETRY, Place.SUBURB, density=12))


@pytest.fixture
def tile(town, write_las, tmp_path):
    red, green, blue = town.colour.T
    return write_las(tmp_path / "Château d'eau 1.las", town.xyz + CORNER, red=red, green=green, blue=blue)


def test_every_public_name_imports():
    assert all(getattr(cityseg_cli, name).__name__ == name for name in cityseg_cli.__all__)


def test_a_call_leaves_the_process_alone(town, monkeypatch):
    monkeypatch.delenv("LRU_CACHE_CAPACITY", raising=False)
    monkeypatch.setattr("cityseg_cli.machine.ctypes", None)  # so that any call of mallopt fails
    before = dict(os.environ)
    cityseg_cli.label_points(town.xyz[:2000], LABELS)
    assert dict(os.environ) == before


def test_a_bad_file_does_not_stop_preprocess(tile, tmp_path):
    (tmp_path / "A.las").write_bytes(b"not a cloud")
    with pytest.raises(CitysegError, match=r"A\.las"):
        cityseg_cli.preprocess(tmp_path, tmp_path / "store")
    assert len(list(tmp_path.glob("store/asprs/*/cloud.json"))) == 1


def test_files_arrays_and_an_encoded_cloud_give_one_answer(tile, town, monkeypatch):
    [outcome] = cityseg_cli.segment(tile, LABELS).outcomes
    written = laspy.read(outcome.destination)
    for colour in (town.colour, town.colour >> 8, town.colour / 65535):
        assert np.array_equal(
            cityseg_cli.label_points(Points(written.xyz, colour), LABELS).labels, written.cityseg_label
        )
    cloud = cityseg_cli.EncodedCloud(str(tile))
    monkeypatch.setattr(TileEncoder, "_run", lambda *_: pytest.fail("the network ran again"))
    assert cloud.ask("car").legend == ("car",)
    answer = cloud.ask(LABELS)
    assert np.array_equal(answer.labels, written.cityseg_label)
    assert np.array_equal(answer.confidence, written.cityseg_confidence)
    assert answer.areas == outcome.areas


def test_a_gpus_free_memory_sets_the_batch_and_the_batch_changes_no_label(town, monkeypatch):
    sizes = []
    for free in (2**28, 2**42):
        monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _, free=free: (free, 2**42))
        sizes.append(encode.batch_voxels(torch.device("cuda")))
    assert sizes[0] < 20_000 and sizes[1] == encode.BATCH_VOXELS["cuda"]
    answers = []
    for size in (1, sizes[1]):
        monkeypatch.setitem(encode.BATCH_VOXELS, "cpu", size)
        answers.append(cityseg_cli.label_points(np.add(town.xyz, [70, 70, 0]), LABELS).labels)  # over four tiles
    assert (answers[0] == answers[1]).mean() > 0.9995


def test_areas_cover_the_town_and_are_those_of_the_report(tile, tmp_path):
    [outcome] = cityseg_cli.segment(tile, LABELS).outcomes
    assert sum(outcome.areas) == pytest.approx(56**2, rel=0.03)
    totals = cityseg_cli.write_report(outcome.destination, tmp_path / "report.html")
    assert [row.area for row in totals] == pytest.approx(outcome.areas, rel=0.01)


@pytest.mark.parametrize(
    "points",
    [
        np.zeros((0, 3)),
        np.zeros((5, 2)),
        np.full((5, 3), np.nan),
        Points(np.zeros((5, 3)), np.zeros((4, 3))),
        Points(np.zeros((5, 3)), np.full((5, 3), -1)),
        Points(np.zeros((5, 3)), intensity=np.zeros((5, 1))),
    ],
)
def test_bad_arrays(points):
    with pytest.raises(CitysegError, match="Give"):
        cityseg_cli.label_points(points, "roof")


def test_a_bad_file_is_raised_after_the_others_are_done(tile, tmp_path):
    (tmp_path / "A.las").write_bytes(b"no cloud")
    with pytest.raises(CitysegError, match=r"A\.las"):
        cityseg_cli.segment(tmp_path, LABELS, tmp_path / "out")
    assert {path.stem for path in (tmp_path / "out").iterdir()} == {tile.stem}


def test_a_crop_has_the_windows_points_with_the_labels_of_a_whole_run(cityseg, tile):
    assert "Area m²" in cityseg("segment", tile, "--labels", "roof,tree").out
    cityseg("segment", tile, "--labels", "roof,tree", "--crop", "575990, 5759985,576012,5759999")
    whole, part = (laspy.read(tile.with_suffix(f"{tag}.cityseg.las")) for tag in ("", ".crop"))
    inside = ((whole.xyz[:, :2] >= [575990, 5759985]) & (whole.xyz[:, :2] < [576012, 5759999])).all(1)
    assert np.array_equal(part.points.array, whole.points.array[inside])


def test_a_square_crop_and_its_preview(cityseg, tile, tmp_path):
    result = cityseg("segment", tile, "--crop", "20", "--preview", "-o", "out/")
    cloud, picture, style = (tmp_path / "out" / f"{tile.stem}.crop.{suffix}" for suffix in ("las", "png", "qml"))
    part = laspy.read(cloud)
    assert np.ptp(part.xyz[:, :2], axis=0) == pytest.approx([20, 20], abs=0.3)
    assert f"{len(part.points):,} points" in result.out
    assert Image.open(picture).width > 1000 and style.exists()


def test_a_preview_replaces_only_an_earlier_preview(cityseg, tile, tmp_path):
    Image.new("RGB", (4, 4)).save(tmp_path / "ortho.png")
    assert "leaves it alone" in cityseg("segment", tile, "ortho.png", "--preview", "--resume", ok=False).err
    assert Image.open(tmp_path / "ortho.png").size == (4, 4)
    cityseg("segment", tile, "--preview", "all.png")
    assert "--overwrite" in cityseg("segment", tile, "--preview", "all.png", "-o", "b.las", ok=False).err
    assert "Wrote all.png" in cityseg("segment", tile, "--preview", "all.png", "--resume").out


def test_a_crop_is_never_taken_for_the_whole(cityseg, tile, tmp_path):
    cityseg("segment", tile, "--crop", "10", "-o", "out/a.las")
    assert "only a crop" in cityseg("segment", tile, "--resume", "-o", "out/a.las", ok=False).err
    cityseg("segment", tile, "-o", "out/b.las")
    assert find_inputs([tmp_path / "out"], labelled=True) == [tmp_path / "out/b.las"]


def test_a_crop_passes_over_the_files_outside_it(tile, town, write_las, tmp_path):
    write_las(tmp_path / "far.las", town.xyz)
    options = cityseg_cli.SegmentOptions(crop=(575990, 5759985, 576012, 5759999))
    [outcome] = cityseg_cli.segment(tmp_path, "roof", tmp_path / "out", options, preview=True).outcomes
    assert outcome.destination.name == f"{tile.stem}.crop.las"


@pytest.mark.parametrize("options", [{"crop": 0}, {"route": "clip"}, {"votes": 9}])
def test_bad_options(options):
    with pytest.raises(CitysegError):
        cityseg_cli.SegmentOptions(**options)


@pytest.mark.parametrize("crop", ["0", "big", "1,2,3", "5,5,1,1", "nan", "1,5,2,5,3,5,4,5", "0,0,10,10"])
def test_bad_crops(crop, cityseg, tile, tmp_path):
    assert "crop" in cityseg("segment", tile, "--crop", crop, ok=False).err
    assert list(tmp_path.glob("*.las")) == [tile]
