from pathlib import Path

import laspy
import numpy as np
import pyproj
import pytest

from cityseg_cli.clouds import points
from cityseg_cli.clouds.opening import open_cloud
from cityseg_cli.export import copc
from tests.export.helpers import LEGEND, ORIGIN, UTM, label, town, write


@pytest.mark.parametrize("seed", range(3))
def test_copc_holds_every_point_once_in_a_node_that_contains_it(cityseg, monkeypatch, seed):
    monkeypatch.setattr(copc, "NODE_POINTS", 400)
    monkeypatch.setattr(copc, "_SAMPLE", 5000)
    monkeypatch.setattr(points, "CHUNK_POINTS", 3000)
    xyz, labels = town(seed, density=6)
    xyz[: 1000 * seed] = xyz[0] + (0, 0, 300 * (seed - 1))  # a heap of equal points, and a stray one
    path = write(Path("a.las"), xyz, labels, records=[laspy.VLR("vendor", 7, "", b"secret")])
    cityseg("export", path, "-o", "a.copc.laz")
    start, whole = Path("a.copc.laz").read_bytes(), laspy.read(path)
    assert (start[377:381], start[393:395], start[501:589]) == (b"copc", b"\1\0", bytes(88))
    with laspy.CopcReader.open("a.copc.laz") as reader:
        every, info, entries = reader.query(), reader.copc_info, reader.root_page.entries
        assert all(np.array_equal(every[name][np.argsort(every.row)], whole[name]) for name in ("X", "cityseg_label"))
        assert (info.gps_min, info.gps_max) == (0, whole.gps_time.max()) and reader.header.parse_crs() == UTM
        assert len(reader.query(level=0)) == pytest.approx(400, rel=0.2)
    plain, first = laspy.read("a.copc.laz"), 0
    for key, entry in sorted(entries.items(), key=lambda item: item[1].offset):
        side = 2 * info.halfsize / 2**key.level
        inside = (plain.xyz[first : (first := first + entry.point_count)] - info.center + info.halfsize) / side
        assert (abs(inside - (key.x, key.y, key.z) - 0.5) <= 0.5 + 1e-6).all()
        assert not key.level or any(key in other.childs() for other in entries)
    assert first == len(xyz) and plain.evlrs.get_by_id("vendor")[0].record_data == b"secret"
    assert open_cloud(Path("a.copc.laz")).legend() == LEGEND and Path("a.copc.qml").exists()


def test_older_point_formats_become_copc_in_a_folder(cityseg):
    xyz, labels = town(density=4)
    las = laspy.create(point_format=3, file_version="1.2")
    las.header.add_crs(pyproj.CRS(UTM))
    las.header.offsets, las.xyz, las.red = ORIGIN, xyz + ORIGIN, labels * 1000
    las.write("raw.las")
    path = label(Path("raw.las"), Path("a.las"), labels)
    cityseg("export", path, "-o", "web/", "--copc", "--ids", "--drop", "ground")
    with laspy.CopcReader.open("web/a.copc.laz") as reader:
        every = reader.query()
        assert reader.header.point_format.id == 7 and reader.header.global_encoding.wkt
        assert reader.header.parse_crs() == UTM and len(every) == (labels != 4).sum()
        assert np.array_equal(every.red, every.cityseg_label * 1000) and (every.cityseg_id > 0).mean() > 0.95
        assert list(reader.header.point_format.dimension_names)[-1] == "cityseg_id"
