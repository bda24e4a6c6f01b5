"""Runs over many files: seams, resuming, and workers."""

import os
import struct
import subprocess
import sys
import time
from concurrent.futures import BrokenExecutor

import laspy
import numpy as np
import pytest
from pyproj import CRS, Transformer

import cityseg_cli
from cityseg_cli import ReadOptions, SegmentOptions
from cityseg_cli.clouds.formats.las.cloud import LasCloud
from cityseg_cli.clouds.opening import open_cloud
from cityseg_cli.errors import damaged
from cityseg_cli.files import atomic
from cityseg_cli.inference.segmenter import Segmenter
from cityseg_cli.runs import prepared_files
from cityseg_cli.runs.adjacency import footprint
from cityseg_cli.runs.workers import open_executor
from cityseg_cli.simulator.options import Place, Sensor, SimulationOptions
from cityseg_cli.simulator.run import simulate_tile
from cityseg_cli.store.prepare import prepare_cloud

LABELS = "--labels", "roof,facade,tree,road,grass,car", "--no-picture"
CUT = 30.37


@pytest.fixture(scope="module")
def town():
    return simulate_tile(3, 0, SimulationOptions(64, Sensor.LIDAR, Place.CENTRE, density=8, colour=True))


@pytest.fixture
def quarters(town, write_las, tmp_path):
    """The town as whole.laz and as four files in cut/. Returns each point's file."""
    which = (town.xyz[:, :2] > CUT) @ [1, 2]
    (tmp_path / "cut").mkdir()
    for name, rows in [("whole.laz", which >= 0), *((f"cut/{n}.laz", which == n) for n in range(4))]:
        colour = dict(zip(("red", "green", "blue"), town.colour[rows].T, strict=True))
        write_las(tmp_path / name, town.xyz[rows] + [770_000, 6_277_000, 0], **colour)
    return which


def labels(folder, which):
    found = np.zeros(len(which), int)
    for number in range(4):
        found[which == number] = laspy.read(folder / f"{number}.laz").cityseg_label
    return found


def test_a_cut_survey_agrees_with_the_uncut_one_only_with_a_declared_crs(cityseg, quarters, town, tmp_path):
    cityseg("segment", "whole.laz", *LABELS)
    cityseg("segment", "cut", *LABELS, "--crs", "EPSG:2154", "-o", "joined")
    cityseg("segment", "cut", *LABELS, "-o", "apart")
    cityseg("segment", "cut/0.laz", *LABELS, "-o", "alone/")
    whole, near = laspy.read(tmp_path / "whole.cityseg.laz").cityseg_label, abs(town.xyz[:, :2] - CUT).min(1) < 5
    assert (labels(tmp_path / "joined", quarters) == whole)[near].mean() > 0.999
    assert (tmp_path / "apart/0.laz").read_bytes() == (tmp_path / "alone/0.laz").read_bytes()


@pytest.mark.parametrize("kind", ["turned", "withheld buffers", "buffers", "two zones"])
def test_tiles_whose_boxes_overlap_have_no_seams(cityseg, town, write_las, tmp_path, kind):
    which, turn, crs = (town.xyz[:, :2] > CUT) @ [1, 2], np.radians(25 * (kind == "turned")), "EPSG:2154"
    xy = (town.xyz[:, :2] - CUT) @ [[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]]
    origin = [770_000, 6_277_000]
    if kind == "two zones":  # the cut is at 6° east
        origin, crs = Transformer.from_crs(4326, 3395).transform(10, 6), "EPSG:3395"
    xyz, reach = np.column_stack([xy + origin, town.xyz[:, 2]]), 10 * ("buffers" in kind)
    (tmp_path / "cut").mkdir()
    write_las(tmp_path / "whole.laz", xyz)
    taken = [
        ((town.xyz[:, :2] - CUT) * [n % 2 * 2 - 1, n // 2 * 2 - 1] > -reach).all(1) | (which == n) for n in range(4)
    ]
    for n, rows in enumerate(taken):
        write_las(tmp_path / f"cut/{n}.laz", xyz[rows], withheld=(which[rows] != n) & (kind == "withheld buffers"))
    for name in ("whole.laz", "cut"):
        cityseg("segment", name, *LABELS, "--crs", crs, "-o", "out/")
    whole, near = laspy.read(tmp_path / "out/whole.laz").cityseg_label, abs(town.xyz[:, :2] - CUT).min(1) < 2
    steps = [open_cloud(tmp_path / f"out/{name}.laz").frame.steps for name in (*range(4), "whole")]
    alike = [n for n in range(4) if steps[n] == steps[-1]]  # another zone has another lattice
    assert len(alike) == (2 if kind == "two zones" else 4)
    for n in alike:
        same = laspy.read(tmp_path / f"out/{n}.laz").cityseg_label == whole[taken[n]]
        assert same[(near & (which == n))[taken[n]]].mean() > 0.995


def test_a_footprint_ignores_strays(write_las, tmp_path):
    xyz = np.vstack([np.random.default_rng(0).uniform([-20, 5, 0], [50, 60, 1], (5000, 3)), [200_000, 0, 0]])
    assert footprint(open_cloud(write_las(tmp_path / "t.las", xyz))) == pytest.approx((-20, 5, 50, 60), abs=0.2)


def test_resume_finishes_the_rest(cityseg, quarters, tmp_path):
    command = "segment", "cut", *LABELS, "--crs", "EPSG:2154", "-o", "out"
    cityseg(*command)
    kept, lost = tmp_path / "out/0.laz", tmp_path / "out/1.laz"
    stamp, content = kept.stat().st_mtime_ns, lost.read_bytes()
    lost.unlink()
    killed = atomic(lost)
    killed.__enter__().write_text("half a file")
    assert "already exists" in cityseg(*command, ok=False).err
    assert "3 of 4 files are already done" in cityseg(*command, "--resume").out
    assert (kept.stat().st_mtime_ns, lost.read_bytes()) == (stamp, content)
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == [
        f"{n}.{end}" for n in range(4) for end in ("laz", "qml")
    ]
    coded = LABELS[1].replace("roof", "roof=6")
    assert "other labels" in cityseg("segment", "cut", "-l", coded, *command[4:], "--resume", ok=False).err
    (tmp_path / "whole.laz").replace(tmp_path / "cut/0.laz")
    assert "not made from" in cityseg(*command, "--resume", ok=False).err


def test_outputs_inside_a_globbed_tree_are_not_inputs(cityseg, quarters):
    command = "segment", "cut/**/*.laz", *LABELS, "-o", "cut/out/"
    cityseg(*command)
    assert "4 of 4 files are already done" in cityseg(*command, "--resume").out


def test_a_dead_worker_fails_only_its_own_task():
    with open_executor(2, None) as executor:
        deaths = [executor.submit(os._exit, 1) for _ in range(2)]
        assert list(executor.map(abs, range(-5, 0))) == [5, 4, 3, 2, 1]
        assert all(isinstance(death.exception(), BrokenExecutor) for death in deaths)


def test_workers_give_the_same_labels_and_carry_on(cityseg, quarters, tmp_path):
    cityseg("segment", "cut", *LABELS, "--crs", "EPSG:2154", "-o", "one")
    (tmp_path / "cut/bad.laz").write_text("not a cloud")
    result = cityseg("segment", "cut", *LABELS, "--crs", "EPSG:2154", "-o", "two", "--workers", 2, ok=False)
    assert "1 of 5 files failed" in result.err
    assert (labels(tmp_path / "one", quarters) == labels(tmp_path / "two", quarters)).mean() > 0.999


def test_a_dask_cluster_outlives_a_killed_worker(cityseg, quarters, tmp_path):
    distributed = pytest.importorskip("distributed")
    cityseg("segment", "cut", *LABELS, "-o", "here")
    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=0, **local) as cluster, distributed.Client(cluster) as client:
        address = cluster.scheduler_address
        start = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--host", "127.0.0.1", "--nthreads", "1"]
        processes = [subprocess.Popen([*start, "--no-nanny", "--no-dashboard"], cwd="/") for _ in range(2)]
        try:
            client.wait_for_workers(2, timeout=60)
            command = ["segment", "cut", *LABELS, "-o", "there", "--scheduler", address]
            processes.append(subprocess.Popen([sys.executable, "-m", "cityseg_cli", *command]))
            deadline = time.monotonic() + 120
            while not all(client.processing().values()):
                assert time.monotonic() < deadline
                time.sleep(0.05)
            processes[0].kill()
            assert processes[2].wait(300) == 0
        finally:
            for process in processes:
                process.kill()
                process.wait()
    assert (labels(tmp_path / "here", quarters) == labels(tmp_path / "there", quarters)).mean() > 0.999


@pytest.mark.parametrize("suffix", [".las", ".laz"])
def test_a_header_shortens_the_footprint_pass_only_if_the_points_bear_it_out(write_las, monkeypatch, tmp_path, suffix):
    xyz = np.random.default_rng(0).uniform(0, [300, 100, 5], (260_000, 3))
    xyz = xyz[np.argsort(xyz[:, 0])]
    path = write_las(tmp_path / f"t{suffix}", xyz)
    with monkeypatch.context() as patched:
        patched.setattr(LasCloud, "file_chunks", lambda _: pytest.fail("the whole file was read"))
        assert footprint(open_cloud(path)) == pytest.approx((0, 0, 300, 100), abs=0.1)
    data = bytearray(path.read_bytes())
    for east in (0, xyz[50_000, 0], 200_000):
        struct.pack_into("<d", data, 179, east)
        path.write_bytes(data)
        assert footprint(open_cloud(path)) == pytest.approx((0, 0, 300, 100), abs=0.1)


def test_a_neighbour_with_a_hidden_fault_fails_alone(cityseg, quarters, monkeypatch, tmp_path):
    chunks = LasCloud.chunks

    def failing(cloud):
        if cloud.path.name == "1.laz":
            raise damaged(cloud.path, "a chunk that no probe reached")
        return chunks(cloud)

    monkeypatch.setattr(LasCloud, "chunks", failing)
    result = cityseg("segment", "cut/0.laz", "cut/1.laz", *LABELS, "--crs", "EPSG:2154", "-o", "out", ok=False)
    assert "1 of 2 files failed" in result.err
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["0.laz", "0.qml"]


@pytest.mark.parametrize("room", [True, False])
def test_each_file_is_prepared_once_and_removed_after_its_last_use(write_las, monkeypatch, tmp_path, room):
    random, prepared, folders, left = np.random.default_rng(0), [], [], []
    ring = [(0, 0), (1, 0), (2, 0), (2, 1), (2, 2), (1, 2), (0, 2), (0, 1)]  # the last file needs the first
    for number, (x, y) in enumerate(ring):
        write_las(tmp_path / f"{number}.laz", random.uniform(0, [50, 50, 0.1], (300, 3)) + np.array([x, y, 0]) * 50)

    def prepare(cloud, folder, sift):
        prepared.append(cloud.path.stem)
        folders.append(folder.parents[2])
        return prepare_cloud(cloud, folder, sift)

    monkeypatch.setattr(prepared_files, "prepare_cloud", prepare)
    monkeypatch.setattr(prepared_files, "SHARE_OF_DISK", 1 if room else -1)
    options = SegmentOptions(reading=ReadOptions(crs="EPSG:2154"))
    run = cityseg_cli.segment(
        tmp_path, "ground", tmp_path / "out", options, on_file=lambda _: left.append([*folders[0].iterdir()])
    )
    assert [outcome.destination.stem for outcome in run.outcomes] == list("01234567")
    assert set(prepared) == set("01234567") and (len(prepared) == 8) == room
    assert left[0] and not left[-1]


def test_what_cannot_be_written_is_refused_before_inference(cityseg, write_las, town, monkeypatch, tmp_path):
    monkeypatch.setattr(Segmenter, "label_points", lambda *_: pytest.fail("inference began"))
    write_las(tmp_path / "waves.las", town.xyz[:4], 9, scanner_channel=[0, 1, 0, 1], wavepacket_index=[1] * 4)
    assert "several scanner channels" in cityseg("segment", "waves.las", "-o", "a.laz", ok=False).err
    write_las(tmp_path / "old.las", town.xyz[:4], 3)
    assert "--las14" in cityseg("segment", "old.las", "-l", "roof=64", ok=False).err


def test_other_units_give_the_labels_of_metres(cityseg, town, tmp_path):
    metres = town.xyz[(town.xyz[:, :2] < 40).all(1)].round(3) + np.array([640_000, 5_400_000, 0])

    def labels_in(crs):
        xyz = np.column_stack(Transformer.from_crs(CRS(32631).to_3d(), crs, always_xy=True).transform(*metres.T))
        np.savetxt(tmp_path / "t.xyz", xyz, "%.10f")
        cityseg("segment", "t.xyz", *LABELS, "--crs", crs, "--overwrite")
        return laspy.read(tmp_path / "t.cityseg.laz").cityseg_label

    expected, utm = labels_in("EPSG:32631"), "+proj=utm +zone=31 +datum=WGS84"
    for crs in (f"{utm} +units=us-ft +vunits=us-ft", f"{utm} +units=ft +vunits=m", "EPSG:4979", "EPSG:4978"):
        assert (labels_in(crs) == expected).mean() > 0.99, crs
