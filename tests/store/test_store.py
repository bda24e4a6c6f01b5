import numpy as np
import pytest

from cityseg_cli.clouds.points import Points
from cityseg_cli.datasets.stores import open_stores
from cityseg_cli.errors import CitysegError
from cityseg_cli.store.prepare import prepare_points

EVERYWHERE = 200_000


def millimetres(scene, window):
    return np.floor(window.xyz.astype(np.float64) * 1000).astype(np.int64)[:, :2] + scene.origin


def whole(cloud, centre=(0, 0)):
    x, y = (int(value * 1000) for value in centre)
    return cloud.scene((x - EVERYWHERE, y - EVERYWHERE, x + EVERYWHERE, y + EVERYWHERE), 16)


@pytest.mark.parametrize(("seed", "centre"), [(0, (0, 0)), (1, (770_016, 6_277_504)), (2, (-13_600_000, -4_000_000))])
def test_every_point_leads_to_its_own_voxel(seed, centre, tmp_path):
    random = np.random.default_rng(seed)
    exact = (random.normal(0, [800, 800, 200], (30_000, 3)) * random.choice([1, 30], (30_000, 1))).astype(int)
    exact[:, :2] += np.array(centre) * 1000
    codes = random.integers(-1, 9, len(exact), np.int32)
    chunks = [Points(exact[rows] / 1000, codes=codes[rows]) for rows in np.array_split(np.arange(len(exact)), 7)]
    cloud = prepare_points(chunks, "test", tmp_path / "cloud", drop=[7])
    raw, scene = np.concatenate(list(cloud.raw_chunks(999))), whole(cloud, centre)
    kept = exact[codes != 7]
    assert sorted(raw["point"]) == np.flatnonzero(codes != 7).tolist()
    assert np.array_equal(raw["code"], codes[raw["point"]])
    assert len(scene.local) == cloud.facts.voxels == len(np.unique(kept // 200, axis=0))
    assert len(scene.context) == len(np.unique(kept // 1000, axis=0))
    by_row = millimetres(scene, scene.local)[np.argsort(scene.local.rows)]
    assert np.array_equal(by_row[raw["voxel"]] // 200, exact[raw["point"], :2] // 200)
    census = cloud.records("census")
    assert np.array_equal(np.bincount(census["code"] + 1, census["count"]), np.bincount(scene.local.codes + 1))


@pytest.mark.parametrize("depth", [1, 256, 257])
def test_colour_depth_is_unified(depth, tmp_path):
    colour = np.arange(30, dtype=np.uint16).reshape(10, 3) * 8
    xyz = np.arange(10)[:, None] * [1.0, 0, 0]
    cloud = prepare_points([Points(xyz, colour * np.uint16(depth))], "test", tmp_path / "cloud")
    assert np.array_equal(whole(cloud).local.colour, colour)


def test_missing_attributes_are_zero(tmp_path):
    local = whole(prepare_points([Points(np.eye(3))], "test", tmp_path / "cloud")).local
    assert not (local.colour.any() or local.intensity.any() or local.returns.any())
    assert local.codes.tolist() == [-1] * 3


def test_a_store_takes_las_laz_and_ply_and_keeps_namesakes_apart(cityseg, write_las, tmp_path):
    for folder, name in (("a", "t.las"), ("b", "t.las"), ("b", "t.laz")):
        (tmp_path / folder).mkdir(exist_ok=True)
        write_las(tmp_path / folder / name, np.eye(3), classification=[2, 6, 7])
    header = "ply\nformat ascii 1.0\nelement vertex 2\n" + "".join(f"property float {n}\n" for n in [*"xyz", "class"])
    (tmp_path / "a/t.ply").write_text(header + "end_header\n0 0 0 2\n1 1 1 6\n")
    for _ in range(2):
        cityseg("preprocess", "a", "b/*", "-o", "store")
    [dataset] = open_stores([tmp_path / "store"])
    assert [sorted(cloud.records("local")["code"]) for cloud in dataset.clouds] == [[2, 6]] * 4


def test_a_cut_off_store_is_refused(cityseg, write_las, tmp_path):
    cityseg("preprocess", write_las(tmp_path / "t.las", np.eye(3)), "-o", "store")
    [path] = tmp_path.glob("store/*/*/local.bin")
    path.write_bytes(path.read_bytes()[:21])
    with pytest.raises(CitysegError, match="incomplete"):
        open_stores([tmp_path / "store"])


def test_threads_and_spilling_to_disk_change_no_byte(tmp_path, monkeypatch):
    random = np.random.default_rng(0)
    chunks = [Points(random.uniform(-100, 100, (3000, 3))) for _ in range(6)]
    monkeypatch.setattr("cityseg_cli.store.prepare.get_num_threads", lambda: 2)
    prepare_points(chunks, "a", tmp_path / "memory")
    monkeypatch.setattr("cityseg_cli.store.prepare.IN_MEMORY", 200_000)
    monkeypatch.setattr("cityseg_cli.store.prepare.get_num_threads", lambda: 1)
    prepare_points(chunks, "a", tmp_path / "disk")
    assert all(
        path.read_bytes() == (tmp_path / "disk" / path.name).read_bytes() for path in (tmp_path / "memory").iterdir()
    )
