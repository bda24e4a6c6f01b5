from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import rasterio

from cityseg_cli.errors import CitysegError
from cityseg_cli.export.palette import label_colours
from cityseg_cli.export.request import ExportOptions
from cityseg_cli.export.run import export
from cityseg_cli.export.style import write_style
from tests.export.helpers import LEGEND, ORIGIN, ground_level, town, write


@pytest.mark.parametrize("terrain_first", [False, True])
def test_a_terrain_has_its_own_part_of_a_style_that_it_shares_with_a_cloud(tile, tmp_path, terrain_first):
    steps = [
        lambda: export(tile, tmp_path / "a.laz", ExportOptions(keep="roof")),
        lambda: export(tile, tmp_path / "a.tif", ExportOptions(terrain=True)),
    ]
    for step in steps[::-1] if terrain_first else steps:
        step()
    root = ElementTree.parse(tmp_path / "a.qml").getroot()
    ends = [float(root.findtext(f"pipe/rasterrenderer/contrastEnhancement/{end}Value")) for end in ("min", "max")]
    assert ends == pytest.approx([100, 100 + ground_level(60, 40)], abs=0.1) and root.find("renderer") is not None


@pytest.mark.parametrize(
    ("count", "place", "spread"),
    [(20, -ORIGIN, 0), (30_000, -ORIGIN, 0), (9000, -ORIGIN, 20), (800, (400_000, -900_000, 0), 10)],
)
def test_far_clumps_do_not_widen_a_raster(tmp_path, count, place, spread):
    xyz, labels = town(density=8)
    clump = place + np.random.default_rng(0).uniform(-spread, spread, (count, 3))
    path = write(tmp_path / "a.las", np.vstack([clump, xyz]), np.r_[[4] * count, labels], crs=None, scale=0.01)
    notes = export(path, tmp_path / "a.tif", ExportOptions(resolution=0.5)).notes
    with rasterio.open(tmp_path / "a.tif") as raster:
        assert raster.shape == pytest.approx((80, 120), abs=1)
    assert f"{count:,} points that lie far" in notes[-1]


def test_raster_has_colours_names_and_no_stray_extent(cityseg):
    xyz, labels = town()
    xyz[0, :2], labels[xyz[:, 0] > 55] = (9000, 9000), 0
    surveyed = (abs(xyz[:, 0] - 45) > 4) | (abs(xyz[:, 1] - 20) > 4)
    path = write(Path("tile.las"), xyz[surveyed], labels[surveyed])
    cityseg("export", path, "-o", "tile.tif", "--resolution", 0.5)
    with rasterio.open("tile.tif") as raster:
        places = np.add(ORIGIN[:2], [(12, 12), (20, 12), (11, 30), (5, 5), (58, 5), (45, 20)])
        assert np.ravel(list(raster.sample(places))).tolist() == [1, 2, 3, 4, 0, raster.nodata]
        assert raster.res == (0.5, 0.5) and raster.shape == pytest.approx((80, 120), abs=1)
        assert [raster.colormap(1)[n][:3] for n in range(5)] == label_colours(LEGEND)
        assert raster.tags(1)["LABEL_2"] == "solar panel"
    entries = ElementTree.parse("tile.qml").findall("pipe/rasterrenderer/colorPalette/paletteEntry")
    assert [entry.get("label") for entry in entries[1:]] == list(LEGEND)
    cityseg("export", path, "-o", "tile.tif", "--terrain", "--overwrite")
    assert [each.get("type") for each in ElementTree.parse("tile.qml").iter("rasterrenderer")] == ["singlebandgray"]
    with rasterio.open("tile.tif") as raster:
        levels = raster.read(1, masked=True)
        x, y = np.array(raster.xy(*np.nonzero(~levels.mask))) - ORIGIN[:2, None]
    assert abs(levels.compressed() - ORIGIN[2] - ground_level(x, y))[x < 55].max() < 0.05
    assert levels.mask[2:-2, 2:-2].sum() * 0.25 == pytest.approx(64, rel=0.3)


def test_styles_share_a_name_keep_words_as_text_and_spare_the_users_own(tmp_path):
    legend = ['<a href="x">&', "forêt\x01"]
    style = write_style(tmp_path / "a.cityseg.laz", legend)
    assert write_style(tmp_path / "a.cityseg.tif", legend) == style == tmp_path / "a.cityseg.qml"
    root = ElementTree.parse(style).getroot()
    assert [part.tag for part in root] == ["renderer", "pipe"] and root[0].get("attribute") == "cityseg_label"
    assert [each.get("label") for each in root.iter("category")] == ["none of them", legend[0], "forêt "]
    style.write_text("<qgis/>")
    assert write_style(tmp_path / "a.cityseg.laz", legend) is None and style.read_text() == "<qgis/>"
    assert write_style(tmp_path / "b.ply", legend) is None


def test_a_raster_cut_short_by_a_full_disk_is_refused(tile, tmp_path):
    resource = pytest.importorskip("resource")
    limits, shares = resource.getrlimit(resource.RLIMIT_FSIZE), []

    def fill_the_disk_at_the_end(share):
        shares.append(share)
        if sum(shares) > 0.99:
            resource.setrlimit(resource.RLIMIT_FSIZE, (2500, limits[1]))

    try:
        with pytest.raises(CitysegError, match="free space"):
            export(tile, tmp_path / "x.tif", ExportOptions(terrain=True), fill_the_disk_at_the_end)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("z_unit", [1, 1200 / 3937])
def test_elevations_share_the_terrains_grid_and_unit(tmp_path, z_unit):
    crs = "EPSG:32610" + "+6360" * (z_unit != 1)
    path = write(tmp_path / "a.las", *town(density=20), ("roof", "solar panel", "hedge", "ground"), crs, z_unit)
    cells, metres = {}, {}
    for name in ("terrain", "surface", "canopy", "above_ground"):
        export(path, tmp_path / f"{name}.tif", ExportOptions(**{name: True}))
        with rasterio.open(tmp_path / f"{name}.tif") as raster:
            cells[name] = raster.read(1, masked=True)
            metres[name] = np.ravel(list(raster.sample(np.add(ORIGIN[:2], [(12, 17), (11, 30), (50, 5)])))) * z_unit
    assert abs((cells["surface"] - cells["terrain"]).clip(0) - cells["above_ground"]).max() < 1e-3
    assert metres["surface"][0] == pytest.approx(110, abs=0.1)
    assert metres["above_ground"] == pytest.approx([10 - ground_level(12, 17), 1.5, 0], abs=0.1)
    assert metres["canopy"] == pytest.approx([0, 1.5, 0], abs=0.1)
