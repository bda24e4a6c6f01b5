"""The contract of `segment`, with the bundled model."""

import os
import subprocess
import sys

import laspy
import numpy as np
import pytest
from PIL import Image

from cityseg_cli.clouds.opening import open_cloud
from cityseg_cli.commands import demo
from cityseg_cli.export.palette import label_colours
from cityseg_cli.simulator.appearance.material import is_any
from cityseg_cli.simulator.options import Place, Sensor, SimulationOptions
from cityseg_cli.simulator.run import simulate_tile

LABELS = "roof,tree,ground"
TREES = ["broadleaf tree", "conifer", "palm tree"]


@pytest.fixture(scope="module")
def town():
    return simulate_tile(7, 0, SimulationOptions(64, Sensor.LIDAR, Place.SUBURB, density=10, colour=True))


@pytest.fixture
def tile(town, write_las, tmp_path):
    """Writes the town, which straddles the corner of four regions."""

    def write(name="tile.las", rows=slice(None), extra=(), point_format=7, **fields):
        red, green, blue = town.colour.T
        columns = {"red": red, "green": green, "blue": blue, "intensity": town.intensity.astype(np.uint16)} | fields
        xyz = np.vstack([town.xyz[rows] + [575_980, 5_759_980, 100], *extra])
        return write_las(
            tmp_path / name, xyz, point_format, **{n: np.resize(v[rows], len(xyz)) for n, v in columns.items()}
        )

    return write


@pytest.fixture
def labels_of(cityseg):
    def run(path, *options):
        cityseg("segment", path, "--labels", LABELS, "--overwrite", *options)
        return np.asarray(laspy.read(path.with_suffix(f".cityseg{path.suffix}")).cityseg_label)

    return run


def test_every_point_comes_back_labelled_beside_the_input(cityseg, tile, town, tmp_path):
    before = tile().read_bytes()
    result = cityseg("segment", "tile.las", "--labels", "Roofs,solar panel")
    source, labelled = laspy.read(tmp_path / "tile.las"), laspy.read(tmp_path / "tile.cityseg.las")
    assert (tmp_path / "tile.las").read_bytes() == before
    assert all(np.array_equal(source[name], labelled[name]) for name in source.point_format.dimension_names)
    assert open_cloud(tmp_path / "tile.cityseg.las").legend() == ("Roofs", "solar panel")
    assert "rooftop solar" in result.out
    assert labelled.cityseg_label.dtype == np.uint16
    neither, roof, panel = np.bincount(labelled.cityseg_label[is_any(town.codes, ["roof"])], minlength=3)
    assert roof > panel
    assert neither < 0.1 * (roof + panel)
    assert (labelled.cityseg_label[is_any(town.codes, TREES)] == 0).mean() > 0.95
    surface = labelled.cityseg_confidence[town.codes >= 64]
    assert (surface == 0).mean() < 0.001  # taken for noise
    surface = surface[surface > 0]
    assert surface.min() > 1 / 3 - 1e-6
    assert surface.max() <= 1


def test_the_same_command_gives_the_same_bytes(cityseg, tile, tmp_path):
    for name in ("a.laz", "b.laz"):
        cityseg("segment", tile(), "-o", name)
    assert (tmp_path / "a.laz").read_bytes() == (tmp_path / "b.laz").read_bytes()


def test_order_duplicates_depth_scale_and_strays_change_nothing(tile, town, labels_of):
    clean, count = labels_of(tile()), len(town.xyz)
    order = np.random.default_rng(0).permutation(np.r_[:count, :500])
    assert np.array_equal(labels_of(tile(rows=order)), clean[order])
    red, green, blue = town.colour.T >> 8
    assert np.array_equal(labels_of(tile(red=red, green=green, blue=blue)), clean)
    coarse = town.intensity.astype(np.uint16) >> 4
    assert np.array_equal(labels_of(tile(intensity=coarse)), labels_of(tile(intensity=coarse * 8)))
    strays = [[576_001, 5_760_001, 1400], [576_002, 5_759_990, -900], [776_000, 5_760_000, 100]]
    strays += [[576_000 + step, 5_760_000, -32_768] for step in range(40)]
    assert np.array_equal(labels_of(tile(extra=strays))[:count], clean)


def test_more_votes_agree_with_one(tile, labels_of):
    assert 0.95 < (labels_of(tile(), "--votes", 8) == labels_of(tile())).mean() < 1


def test_no_labels_fills_in_asprs_classes(cityseg, tile, town, tmp_path):
    earlier = np.resize(np.uint8([0, 1, 0, 1, 0, 1, 9, 7]), len(town.xyz))
    free = earlier < 2
    cityseg("segment", tile(classification=earlier), "-o", "filled.las")
    filled = np.asarray(laspy.read(tmp_path / "filled.las").classification)
    assert np.array_equal(filled[~free], earlier[~free])
    assert {1, 2, 3, 4, 5, 6} <= set(filled[free]) <= {1, 2, 3, 4, 5, 6, 7, 9, 14, 15, 17, 18}
    for names, code in ((["roof"], 6), (["grass", "road"], 2), (TREES, 5)):
        assert (filled[free & is_any(town.codes, names)] == code).mean() > 0.85

    cityseg("segment", "tile.las", "-o", "changed.las", "--reclassify")
    changed = laspy.read(tmp_path / "changed.las")
    assert (changed.classification[earlier == 9] != 9).mean() > 0.9
    assert (changed.classification[earlier == 7] == 7).all()
    assert not changed.cityseg_label[earlier == 7].any()


def test_a_users_codes_never_erase_other_classes(cityseg, tile, town, tmp_path):
    cityseg("segment", tile(classification=np.full(len(town.xyz), 2)), "--labels", "roof=64,tree", "--reclassify")
    labelled = laspy.read(tmp_path / "tile.cityseg.las")
    assert np.array_equal(labelled.classification, np.where(labelled.cityseg_label == 1, 64, 2))


@pytest.mark.parametrize("count", [1, 2, 30])
def test_tiny_clouds(count, tile, labels_of):
    assert len(labels_of(tile(rows=slice(count)))) == count


def test_a_cloud_of_nothing_but_noise(tile, town, labels_of):
    assert not labels_of(tile(classification=np.full(len(town.xyz), 7))).any()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["broken.las", "--labels", "roof"], "broken.las"),
        (["cut.las", "-o", "out/"], "cut.las"),
        (["missing.las"], "missing.las"),
        (["tile.las", "--labels", ""], "empty"),
        (["tile.las", "--labels", " , "], "empty"),
        (["tile.las", "--labels", "[bold]banana"], "is needed to read '[bold]banana'"),
        (["tile.las", "--labels", "bananas"], "'bananas' is not a known class"),
        (["tile.las", "--labels", "roof=64"], "--las14"),
        (["tile.las", "--labels", "roof", "--reclassify"], "class codes"),
        (["tile.las", "-o", "tile.las", "--overwrite"], "never changed"),
        (["tile.las", "--model", "broken.las"], "not a cityseg model"),
        (["tile.las", "--model", "nowhere"], "no model here"),
        (["tile.las", "--device", "cuda:99"], "no GPU"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_nothing(arguments, message, cityseg, tile, tmp_path):
    (tmp_path / "cut.las").write_bytes(tile(rows=slice(999), point_format=3).read_bytes()[:9000])
    (tmp_path / "broken.las").write_text("not a cloud")
    before = sorted(tmp_path.rglob("*"))
    result = cityseg("segment", *arguments, ok=False)
    assert message in result.err
    assert len(result.err.splitlines()) == 1
    assert sorted(tmp_path.rglob("*")) == before


def test_a_folder_run_carries_on_past_a_bad_file(cityseg, tile, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.las").write_text("not a cloud")
    tile("in/b é.laz", rows=slice(999))
    assert "1 of 2 files failed" in cityseg("segment", "in", "-o", "out", ok=False).err
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["b é.laz", "b é.qml"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_name_that_is_not_utf8(cityseg, tile, tmp_path):
    name = os.fsdecode(b"K\xf6ln.las")
    cityseg("segment", tile(name, rows=slice(99)), "-o", "out/")
    cityseg("preprocess", name, "-o", "store")
    assert len(laspy.read(tmp_path / "out" / name)) == 99


def test_demo(cityseg, tmp_path):
    cityseg("demo")
    [picture] = tmp_path.glob("cityseg-demo/*.png")
    image = Image.open(picture)
    panel = np.array(image.crop((image.width // 2 + 8, 0, image.width, 600)), int)
    assert sum((abs(panel - colour).max(2) < 8).sum() > 50 for colour in label_colours(demo.LABELS.split(","))) >= 6


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "cityseg_cli", *map(str, arguments)]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return {line.split("|")[-1].strip() for line in log.splitlines()}


def test_commands_load_only_what_they_need(tile):
    heavy = {"torch", "open_clip", "torch_geometric"}
    assert imported_by("segment", tile(rows=slice(999)), "--labels", "automobiles") & heavy == {"torch"}
    for arguments in (["--help"], ["taxonomy", "show"], ["info", tile(rows=slice(999))]):
        assert not imported_by(*arguments) & heavy
