from pathlib import Path

import laspy
import numpy as np
import pytest
import shapely

from cityseg_cli.clouds.opening import open_cloud
from cityseg_cli.export import ids
from tests.export.helpers import CARS, label, objects, town, write


@pytest.mark.parametrize("crs", ["EPSG:32610", "EPSG:4326"])
def test_points_carry_the_id_of_their_object_across_tiles(cityseg, monkeypatch, crs):
    monkeypatch.setattr(ids, "TILE", 100)
    xyz, labels = town(density=12)
    for name, rows in (("west", xyz[:, 0] < 15), ("east", xyz[:, 0] >= 15)):
        write(Path(f"tiles/{name}.cityseg.laz"), xyz[rows], labels[rows], crs=crs)
    cityseg("export", "tiles", "-o", "all.gpkg")
    cityseg("export", "tiles", "-o", "ids/", "--ids")
    found, seen = {each["id"]: each for group in objects("all.gpkg").values() for each in group}, set()
    for name in ("west", "east"):
        before, after = (laspy.read(f"{folder}/{name}.cityseg.laz") for folder in ("tiles", "ids"))
        assert all(np.array_equal(before[field], after[field]) for field in ("X", "row", "cityseg_confidence"))
        assert (after.cityseg_id > 0).mean() > 0.99
        for number in set(after.cityseg_id.tolist()) - {0}:
            own = after.points[after.cityseg_id == number]
            assert set(own.cityseg_label) == {found[number]["label_id"]}
            assert shapely.contains_xy(found[number]["outline"], own.x, own.y).mean() > 0.7
            seen.add(number)
    assert seen == set(found) and len(seen) > CARS
    assert "ids already" in cityseg("export", "ids", "-o", "again/", "--ids", ok=False).err


@pytest.mark.parametrize("encoding", ["ascii", "binary_big_endian"])
def test_ply_gets_ids_too(cityseg, encoding):
    xyz, labels = town(density=4)
    head = f"ply\nformat {encoding} 1.0\nelement vertex {len(xyz)}\n" + "".join(f"property float {a}\n" for a in "xyz")
    body = "".join(f"{x} {y} {z}\n" for x, y, z in xyz).encode() if encoding == "ascii" else xyz.astype(">f4").tobytes()
    Path("raw.ply").write_bytes(f"{head}end_header\n".encode() + body)
    cityseg("export", label(Path("raw.ply"), Path("a.ply"), labels), "-o", "b.ply", "--ids", "--keep", "ground")
    [table] = open_cloud(Path("b.ply"))._tables()
    assert table["x"] == pytest.approx(xyz[labels == 4, 0], abs=1e-4) and np.median(table["scalar_cityseg_id"]) == 4
