import os
import sys
from dataclasses import dataclass

import laspy
import numba
import numpy as np
import pytest
import torch

from cityseg_cli.commands.app import main
from cityseg_cli.errors import CitysegError
from cityseg_cli.inference import segmenter
from cityseg_cli.inference.refiners.surfaces import tells_surfaces_apart
from cityseg_cli.inference.things import unchecked_things
from cityseg_cli.network.image_encoder import load_encoder
from cityseg_cli.network.siglip import load_siglip
from cityseg_cli.vocabulary import text
from cityseg_cli.vocabulary.taxonomy import DEFAULT_TAXONOMY
from cityseg_cli.vocabulary.taxonomy_file import read_taxonomy
from tests.browser import open_browser

if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"  # before anything imports Triton

MOST_PROCESSES = 4  # each may hold CLIP and a browser


def pytest_xdist_auto_num_workers(config):
    """The whole suite is shared among processes, a file at a time. Tests that are named run in this one."""
    return 0 if config.args_source is pytest.Config.ArgsSource.ARGS else min(MOST_PROCESSES, numba.get_num_threads())


def pytest_xdist_setupnodes():
    """Each process has about one core. Numba keeps two threads, so that the code for several is still tested."""
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", NUMBA_NUM_THREADS="2", OMP_WAIT_POLICY="passive")


@dataclass
class Result:
    code: int
    out: str
    err: str


@pytest.fixture
def command(capsys, monkeypatch, tmp_path):
    """Runs the command in this process, in an empty folder, with no cached embeddings."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CITYSEG_CACHE", str(tmp_path / ".cache"))

    def run(*arguments, ok=True):
        monkeypatch.setattr(sys, "argv", ["cityseg", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_:
            main()
        result = Result(exit_.value.code, *capsys.readouterr())
        assert (result.code == 0) == ok, result.err
        return result

    return run


@pytest.fixture
def cityseg(command, monkeypatch):
    """The command, with no way to load CLIP."""
    monkeypatch.setitem(sys.modules, "open_clip", None)
    monkeypatch.setattr(text, "_clip", text._clip.__wrapped__)
    return command


@pytest.fixture(scope="session")
def clip():
    try:
        text.load_clip("for these tests")
    except CitysegError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def browser():
    with open_browser() as opened:
        yield opened


@pytest.fixture(scope="session", autouse=True)
def _model_alone():
    """Tests run as with --no-picture, which is quick and needs no download, unless they ask for `picture`."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(segmenter, "tells_surfaces_apart", lambda *_: False)
        patch.setattr(segmenter, "unchecked_things", lambda *_: [])
        yield


@pytest.fixture
def picture(monkeypatch):
    monkeypatch.setattr(segmenter, "tells_surfaces_apart", tells_surfaces_apart)
    monkeypatch.setattr(segmenter, "unchecked_things", unchecked_things)


@pytest.fixture(scope="session")
def siglip():
    try:
        return load_siglip(torch.device("cpu"))
    except CitysegError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def dino():
    try:
        load_encoder(torch.device("cpu"))
    except CitysegError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def taxonomy():
    return read_taxonomy(DEFAULT_TAXONOMY)


@pytest.fixture(scope="session")
def write_las():
    def write(path, xyz, point_format=7, **fields):
        header = laspy.LasHeader(version="1.4" if point_format > 5 else "1.2", point_format=point_format)
        header.scales, header.offsets = np.full(3, 0.001), np.floor(np.median(xyz, axis=0))
        las = laspy.LasData(header, laspy.ScaleAwarePointRecord.zeros(len(xyz), header=header))
        las.x, las.y, las.z = np.asarray(xyz).T
        for name, values in fields.items():
            las[name] = values
        las.write(path)
        return path

    return write
