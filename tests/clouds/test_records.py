import lazrs
import numpy as np
import pytest

from cityseg_cli.clouds.formats.las import records
from cityseg_cli.clouds.formats.las.header import read_header


@pytest.fixture(scope="module", params=["a.las", "a.laz", "old.laz"])
def path(request, write_las, tmp_path_factory):
    xyz = np.random.default_rng(0).uniform(0, 100, (160_001, 3))
    point_format = 3 if request.param == "old.laz" else 7
    return write_las(tmp_path_factory.mktemp("records") / request.param, xyz, point_format, gps_time=xyz[:, 0])


def joined(chunks):
    return np.concatenate(list(chunks))


@pytest.mark.parametrize("largest_block", [10**6, 10])
def test_chosen_points_are_those_of_a_whole_reading(path, largest_block, monkeypatch):
    monkeypatch.setattr("cityseg_cli.clouds.points.CHUNK_POINTS", 70_000)
    monkeypatch.setattr(records, "MAX_PARALLEL_CHUNK", largest_block)
    header = read_header(path)
    whole = joined(records.read_rows(path, header))
    for numbers in map(np.array, ([160_000], [49_999, 100_000, 159_999], range(0, 160_001, 7))):
        assert np.array_equal(joined(records.read_chosen(path, header, numbers)), whole[numbers])


def test_only_a_reading_to_the_end_leaves_a_copy_and_it_has_every_field(path, tmp_path, monkeypatch):
    header, copy = read_header(path), tmp_path / "copy"
    whole = joined(records.read_rows(path, header))
    next(records.read_once(path, header, copy))
    assert not list(tmp_path.iterdir())
    joined(records.read_once(path, header, copy, lazrs.SELECTIVE_DECOMPRESS_Z))
    monkeypatch.setattr(records, "read_rows", None)
    assert np.array_equal(joined(records.read_once(path, header, copy)), whole)
