import subprocess
import sys
from pathlib import Path

import numpy as np
import pyogrio
import pytest

from cityseg_cli.errors import CitysegError
from cityseg_cli.export.run import export
from tests.export.helpers import LEGEND, town, write


def test_two_sites_far_apart_are_both_kept_or_refused(tmp_path):
    xyz, labels = town(density=8)
    small = (xyz[:, :2] < 32).all(1)
    both = np.vstack([xyz, np.add(xyz[small], (400_000, -900_000, 0))]), np.r_[labels, labels[small]]
    path = write(tmp_path / "a.las", *both, scale=0.01)
    assert export(path, tmp_path / "a.gpkg").objects["roof"].count == 2
    with pytest.raises(CitysegError, match="each site apart"):
        export(path, tmp_path / "a.tif")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("raw-a.las -o x.gpkg", "no cityseg labels"),
        ("missing* -o x.gpkg", "no such file"),
        ("a.las -o x.kml", "cannot export a .kml"),
        ("a.las -o x.tif --terrain --canopy", "one at a time"),
        ("a.las -o x.tif --canopy", "such as 'tree'"),
        ("a.las -o x.tif --contours 1", "only for objects"),
        ("a.las -o x.csv --contours 1", "cannot hold contours"),
        ("a.las -o x.dxf --contours 0", "give an interval"),
        ("a.las -o x.shp --layer roofs", "Choose from objects"),
        ("a.las -o x.laz --copc", "End it in .copc.laz"),
        ("a.las -o x.gpkg --ids", "only for clouds"),
        ("a.las -o x.las", "only copy"),
        ("a.las -o x.ply --keep car", "cannot be a .ply"),
        ("a.las -o a.las --keep car --overwrite", "is an input"),
        ("a.las -o x.las --split", "folder"),
        ("a.las -o x.las --keep none", "no point is labelled"),
        ("a.las -o x.gpkg --keep tree", "Choose from roof, solar panel"),
        ("a.las -o x.gpkg --terrain", "only for rasters"),
        ("a.las -o x.tif --resolution nan", "give metres"),
        ("words.las -o x.tif --terrain", "needs the label 'ground'"),
        ("local.las -o x.geojson --wgs84", "--crs"),
        ("a.las words.las -o x.gpkg", "its labels"),
        ("a.las local.las -o x.gpkg", "its CRS"),
    ],
)
def test_refusals_name_the_cause_and_write_nothing(cityseg, arguments, cause):
    xyz, labels = town(density=1)
    write(Path("a.las"), xyz, labels)
    write(Path("words.las"), xyz, labels, (*LEGEND[:3], "road"))
    write(Path("local.las"), xyz, labels, crs=None)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert cause in cityseg("export", *arguments.split(), ok=False).err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("name", ["x.gpkg", "x.geojson", "x.tif", "x.csv", "x.dxf"])
def test_only_earlier_exports_are_replaced(cityseg, name):
    path = write(Path("a.las"), *town(density=1))
    cityseg("export", path, "-o", name)
    assert "--overwrite" in cityseg("export", path, "-o", name, ok=False).err
    cityseg("export", path, "-o", name, "--overwrite")
    if name == "x.gpkg":
        pyogrio.raw.write(name, None, [np.arange(2)], ["mine"], layer="notes")
    else:
        Path(name).write_text("{}")
    assert "leaves it alone" in cityseg("export", path, "-o", name, "--overwrite", ok=False).err


def test_an_earlier_geopackage_is_known_under_any_name(cityseg):
    path = write(Path("a.las"), *town(density=1))
    for _ in range(2):
        assert "objects" in cityseg("export", path, "-o", "é #1 %41/x.gpkg", "--overwrite").out


def test_overlapping_inputs_are_pointed_out(cityseg):
    paths = [write(Path(f"{year}.las"), *town(year, density=1)) for year in (2020, 2024)]
    assert "2024.las overlaps" in cityseg("export", *paths, "-o", "x.tif").err


def test_only_maps_need_the_extra(cityseg, tile, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyogrio", None)
    assert (
        'pyogrio. Install them with: pip install ".[export]"' in cityseg("export", tile, "-o", "x.gpkg", ok=False).err
    )
    cityseg("export", tile, "-o", "x.las", "--keep", "car")


def test_torch_is_not_needed(tile, tmp_path):
    script = "import sys; sys.modules['torch'] = None; from cityseg_cli.commands.app import main; main()"
    subprocess.run([sys.executable, "-c", script, "export", tile, "-o", tmp_path / "x.gpkg"], check=True)
