import runpy
from pathlib import Path

import numpy as np
import pyogrio
import pytest
import rasterio
from scipy import ndimage

from cityseg_cli.clouds import points
from cityseg_cli.export import rasters
from cityseg_cli.export.objects import components
from cityseg_cli.export.request import ExportOptions
from cityseg_cli.export.run import export
from cityseg_cli.geometry import masks
from cityseg_cli.simulator.options import Place, Sensor, SimulationOptions
from tests.export.helpers import CARS, LEGEND, UTM, check_town, ground_level, objects, town, write


def test_objects_are_outlined_measured_and_counted(cityseg, tile):
    result = cityseg("export", tile, "-o", "é t!/tile.gpkg")
    check_town(objects(path := Path("é t!/tile.gpkg").rename("tile.gpkg")))
    assert pyogrio.read_info(path, "objects")["crs"] == UTM
    assert f"car {CARS} " in " ".join(result.out.split())


def test_heights_need_no_ground_label(tmp_path):
    xyz, labels = town()
    export(write(tmp_path / "all.las", xyz, labels % 4, LEGEND[:3]), tmp_path / "all.gpkg")
    check_town(objects(tmp_path / "all.gpkg"))
    export(write(tmp_path / "one.las", xyz, labels == 2, ("Solar Panels",)), tmp_path / "one.gpkg")
    [panels] = objects(tmp_path / "one.gpkg")["Solar Panels"]
    assert panels["height_m"] == pytest.approx(9.5 - ground_level(17, 16), abs=0.4)


@pytest.mark.parametrize("seed", range(3))
def test_edges_of_files_blocks_and_chunks_change_nothing(tmp_path, monkeypatch, seed):
    random, (xyz, labels) = np.random.default_rng(seed), town(seed, density=12)
    blobs = ndimage.gaussian_filter(random.normal(size=(60, 40)), 1.2)[tuple(xyz[:, :2].astype(int).T)] > 0
    labels[blobs & (labels == 4)], legend = 5, (*LEGEND, "shrub")
    write(tmp_path / "whole.las", xyz, labels, legend)
    quarters = (xyz[:, :2] > random.uniform((12, 11), (22, 19))) @ (1, 2)
    for n in range(4):
        write(tmp_path / "tiles" / f"{n}.cityseg.laz", xyz[quarters == n], labels[quarters == n], legend)
    results = []
    for source in ("whole.las", "tiles"):
        assert len(export(tmp_path / source, tmp_path / f"{source}.gpkg").notes) == 1  # of kWp
        export(tmp_path / source, tmp_path / f"{source}.tif")
        found = [each for group in objects(tmp_path / f"{source}.gpkg").values() for each in group]
        with rasterio.open(tmp_path / f"{source}.tif") as raster:
            results.append((sorted((o["label"], o["outline"].wkt, o["height_m"]) for o in found), raster.read().data))
        for module in (components, rasters):
            monkeypatch.setattr(module, "BLOCK", int(random.integers(40, 90)))
        monkeypatch.setattr(points, "CHUNK_POINTS", 3000)
    assert results[0] == results[1] and len(results[0][0]) > 12


def test_min_area_drops_objects_but_changes_none(cityseg, tile):
    cityseg("export", tile, "-o", "large.gpkg", "--min-area", 180)
    found = objects("large.gpkg")
    assert sorted(found) == ["ground", "roof"] and len(found["ground"][0]["outline"].interiors) == 2
    cityseg("export", tile, "-o", "empty.gpkg", "--min-area", 1e6)
    assert objects("empty.gpkg") == {}


def test_panels_on_the_ground_are_no_roof_and_a_truck_is_one_vehicle(tmp_path):
    xyz, labels = town()
    xyz[labels == 3, 2] += 2
    labels[labels == 1] = 2
    export(write(tmp_path / "tile.las", xyz, labels, ("roof", "solar panel", "vehicle", "ground")), tmp_path / "a.gpkg")
    counts = {name: len(group) for name, group in objects(tmp_path / "a.gpkg").items()}
    assert counts == {"solar panel": 1, "vehicle": 1, "ground": 1}


def test_dilation_agrees_with_scipy():
    mask = np.random.default_rng(0).random((40, 50)) < 0.01
    for reach in range(9):
        assert np.array_equal(masks.dilated(mask, reach), ndimage.maximum_filter(mask, 2 * reach + 1, mode="constant"))


def test_simulated_towns_are_counted_within_a_tenth(tmp_path):
    count_towns = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "counts.py"))["count_towns"]
    places = (Place.SUBURB, Place.SUBURB, Place.COMMERCIAL)
    towns = [(n, SimulationOptions(112, Sensor.PHOTOGRAMMETRY, place, 16)) for n, place in enumerate(places)]
    for tally in count_towns(tmp_path, towns, ("car",)).values():
        assert tally.built > 25 and tally.exported == pytest.approx(tally.built, rel=0.1)
        assert len(tally.height_errors) > 0.8 * tally.built


def test_an_object_has_one_id_whatever_else_is_exported(tile, tmp_path):
    def ids(name, **options):
        export(tile, tmp_path / name, ExportOptions(**options))
        return {each["outline"].wkt: each["id"] for group in objects(tmp_path / name).values() for each in group}

    every = ids("all.gpkg")
    assert len(set(every.values())) == len(every) > CARS and min(every.values()) > 0
    assert (some := ids("some.gpkg", keep="car,roof", min_area=8.5)) != {} and some.items() < every.items()
