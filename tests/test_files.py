"""Temporary folders after a kill, and a full disk."""

import subprocess
import sys
import tempfile

import pytest

from cityseg_cli.files import ScratchFolder

OWNER = "from cityseg_cli.files import ScratchFolder; s = ScratchFolder(); print(s.path, flush=True); input()"


@pytest.fixture
def temporary(monkeypatch, tmp_path):
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", None)
    return folder


def test_a_scratch_folder_is_cleared_only_once_its_owner_is_dead(temporary):
    (unrelated := temporary / "cityseg-results").mkdir()
    with subprocess.Popen([sys.executable, "-c", OWNER], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as owner:
        theirs = temporary / owner.stdout.readline().decode().strip()
        (theirs / "points").touch()
        ours = ScratchFolder()
        assert (theirs / "points").exists()
        owner.kill()
    with ScratchFolder() as later:
        assert set(temporary.iterdir()) == {unrelated, ours.path, later}
    del ours
    assert list(temporary.iterdir()) == [unrelated]
