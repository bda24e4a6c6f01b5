"""Exports that follow `classification`: a producer's, or a user's corrections."""

from pathlib import Path

import laspy
import numpy as np
import pytest
import rasterio

from cityseg_cli.clouds.opening import open_cloud
from cityseg_cli.clouds.points import Labelling
from tests.export.helpers import LEGEND, ORIGIN, ground_level, objects, town

XYZ, LABELS = town(density=8)
TRUE_CLASSES = np.array([0, 6, 6, 64, 2], np.uint8)[LABELS]
MISTAKEN = np.where(LABELS < 3, 4, LABELS)  # the house is taken for ground


@pytest.fixture
def write(cityseg, write_las):
    def tile(classes, labels=None, codes=(None,) * 5, legend=LEGEND):
        source = write_las(Path("raw.las"), XYZ + ORIGIN, classification=np.resize(np.uint8(classes), len(XYZ)))
        if labels is None:
            return source
        confidence = np.full(len(XYZ), 0.9, np.float32)
        open_cloud(source).write(
            Path("a.las"), Labelling(legend, np.uint16(labels), confidence, codes, marked=any(codes))
        )
        return Path("a.las")

    return tile


@pytest.fixture
def terrain_error(cityseg):
    def measure(path, *options):
        cityseg("export", path, "-o", "terrain.tif", "--terrain", "--overwrite", *options)
        with rasterio.open("terrain.tif") as raster:
            places = np.mgrid[3:58:2, 3:38:2].reshape(2, -1).T
            levels = np.ravel(list(raster.sample(places + ORIGIN[:2])))
        return abs(levels - ORIGIN[2] - ground_level(*places.T)).max()

    return measure


@pytest.mark.parametrize("rest", [0, 1])
def test_the_terrain_follows_a_producers_ground(write, terrain_error, rest):
    path = write(np.where(LABELS == 4, 2, rest), MISTAKEN)
    assert terrain_error(path) < 0.1 < 5 < terrain_error(path, "--keep", "ground")
    assert terrain_error(write(TRUE_CLASSES, LABELS == 1, (None, None), ("roof",))) < 0.1


def test_the_terrain_takes_labels_where_the_classes_have_no_ground(write, terrain_error):
    for classes in (0, 1, 70, np.where(XYZ[:, 0] + ORIGIN[0] < 494_016, TRUE_CLASSES, 0)):
        assert terrain_error(write(classes, LABELS)) < 0.1
    assert terrain_error(write(0, LABELS, (1, 2, 8, 11, 20))) < 0.1  # the user's own meanings for the codes


@pytest.mark.parametrize(("code", "roofs"), [(6, 1), (1, 0), (18, 0)])
def test_every_product_follows_a_users_corrections(cityseg, write, terrain_error, code, roofs):
    las = laspy.read(path := write(0, MISTAKEN, (1, 6, None, None, 2)))
    las.classification[LABELS < 3] = code
    las.write(path)
    assert (terrain_error(path) < 0.1) == (code != 18)  # noise leaves a gap in the survey
    cityseg("export", path, "-o", "a.gpkg")
    assert len(objects("a.gpkg").get("roof", [])) == roofs and "car" in objects("a.gpkg")
    cityseg("export", path, "-o", "ground.las", "--keep", "ground")
    assert len(laspy.read("ground.las")) == np.count_nonzero(LABELS == 4)


def test_a_classified_cloud_needs_no_labels(cityseg, write, terrain_error):
    Path("tiles").mkdir()
    write(TRUE_CLASSES).rename("tiles/raw.las")
    assert terrain_error("tiles") < 0.1
    cityseg("export", "tiles", "-o", "a.gpkg")
    [house] = (found := objects("a.gpkg"))["building"]
    assert house["area_m2"] == pytest.approx(200, rel=0.06) and np.isnan(house["confidence"]) and "class 64" in found
    for _ in range(2):
        cityseg("export", "tiles", "-o", "tiles/houses.laz", "--keep", "building", "--overwrite")
    assert laspy.read("tiles/houses.laz").points == laspy.read("tiles/raw.las").points[TRUE_CLASSES == 6]


def test_classes_can_be_chosen_over_labels(cityseg, write):
    path = write(TRUE_CLASSES, MISTAKEN)
    assert "--classes" in cityseg("export", path, "raw.las", "-o", "a.gpkg", ok=False).err
    cityseg("export", path, "-o", "a.gpkg", "--classes")
    assert len(objects("a.gpkg")["building"]) == 1


def test_a_ply_is_split_by_its_classification(cityseg):
    header = "ply\nformat ascii 1.0\nelement vertex 3\n"
    header += "".join(f"property float {name}\n" for name in ("x", "y", "z", "label", "scalar_Classification"))
    Path("a.ply").write_text(f"{header}end_header\n0 0 0 6 2\n5 5 5 2 6\n9 9 0 6 2\n")
    for _ in range(2):
        cityseg("export", "a.ply", "-o", "parts/", "--split", "--overwrite")
    assert Path("parts/building/a.ply").read_text().endswith("end_header\n5 5 5 2 6\n")


@pytest.mark.parametrize(
    ("legend", "codes"),
    [(("ground", "low noise", "high noise"), (1, 2, 7, 18)), (("ground", "Outliers"), (None,) * 3)],
)
def test_noise_is_ours_and_the_producers(cityseg, write_las, legend, codes):
    source = write_las(Path("raw.las"), XYZ[:5] + ORIGIN, classification=np.uint8([1, 1, 1, 7, 18]))
    labelling = Labelling(legend, np.uint16([1, 1, 2, 0, 0]), np.float32([1, 1, 0, 0, 0]), codes, marked=any(codes))
    open_cloud(source).write(Path("a.las"), labelling)
    for option, labels in (("keep", [2, 0, 0]), ("drop", [1, 1])):
        cityseg("export", "a.las", "-o", f"{option}.las", f"--{option}", "noise")
        assert laspy.read(f"{option}.las").cityseg_label.tolist() == labels
