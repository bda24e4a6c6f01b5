from pathlib import Path

import laspy
import numpy as np
import pyproj
import pytest

from cityseg_cli.clouds.opening import open_cloud
from cityseg_cli.export.legend import Legend
from tests.export.helpers import LEGEND, UTM, label, town, write


def test_subsets_keep_every_field_and_record(cityseg):
    xyz, labels = town(density=2)
    path = write(Path("tile.las"), xyz, labels, records=[laspy.VLR("vendor", 7, "", b"secret")])
    cityseg("export", path, "-o", "clean.laz", "--drop", "car", "--drop", "solar panel")
    cityseg("export", path, "-o", "parts/", "--split")
    whole = laspy.read(path)
    for name, kept in (("clean.laz", (1, 4)), ("parts/solar-panel/tile.las", (2,)), ("parts/car/tile.las", (3,))):
        part = laspy.read(name)
        assert part.points.array.tobytes() == whole.points.array[np.isin(labels, kept)].tobytes()
        assert part.header.parse_crs() == pyproj.CRS(UTM) and part.header.maxs == pytest.approx(part.xyz.max(0))
        assert part.vlrs.get_by_id("vendor")[0].record_data == part.evlrs[0].record_data == b"secret"
        assert open_cloud(Path(name)).legend() == LEGEND and Path(name).with_suffix(".qml").exists()
    assert not Path("parts/none").exists()


@pytest.mark.parametrize("encoding", ["ascii", "binary_big_endian"])
def test_ply_subsets_keep_their_bytes(cityseg, encoding):
    head = f"ply\nformat {encoding} 1.0\ncomment mine\nelement vertex 3\n"
    head += "".join(f"property double {name}\n" for name in "xyz") + "element face 1\nproperty list uchar uchar v\n"
    xyz = np.arange(9).reshape(3, 3) + 0.125
    text = "".join(f"{x} {y} {z}0\n" for x, y, z in xyz).encode() + b"3 0 1 2\n"
    body = text if encoding == "ascii" else xyz.astype(">f8").tobytes() + b"\3\0\1\2"
    Path("raw.ply").write_bytes(f"{head}end_header\n".encode() + body)
    result = cityseg("export", label(Path("raw.ply"), Path("a.ply"), np.array([1, 0, 1])), "-o", "b.ply", "--drop=none")
    [part] = open_cloud(Path("b.ply")).file_chunks()
    assert part.xyz.tolist() == xyz[::2].tolist() and part.labels.tolist() == [1, 1] and "face" in result.err
    written = Path("b.ply").read_bytes()
    assert b"comment mine" in written and b"face" not in written and (b"8.1250 " in written) == (encoding == "ascii")


def test_a_word_picks_the_labels_beneath_it():
    legend = Legend(["ground", "road", "low vegetation", "high vegetation", "roof", "solar panel", "my thing"])
    picks = {"ground": {1, 2}, "vegetation": {3, 4}, "low vegetation": {3}, "roofs": {5}, "none; My Thing": {0, 7}}
    assert {words: legend.select(words, None) for words in picks} == picks
    assert legend.select("ground", "road") == {1}


def test_an_input_in_the_output_folder_is_not_skipped_in_silence(cityseg):
    paths = [write(Path(name, f"{name}.las"), *town(density=1)) for name in ("north", "south")]
    assert f"Skipped {paths[0]}" in cityseg("export", *paths, "-o", "north", "--split").err
