import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest
from huggingface_hub import constants

from cityseg_cli import doctor as health
from cityseg_cli.kernels import operations


@pytest.fixture
def clip_folder(cityseg, monkeypatch, tmp_path):
    """An open_clip whose download puts a file in an empty cache, and no extras to wait for."""
    folder = tmp_path / "hub" / "models--maker--clip"

    def download(*_, **__):
        for name, text in (("refs/main", "abc"), (f"snapshots/abc/{health.CLIP_FILE}", "weights")):
            (folder / name).parent.mkdir(parents=True)
            (folder / name).write_text(text)
        return SimpleNamespace(eval=lambda: None)

    open_clip = SimpleNamespace(get_pretrained_cfg=lambda *_: {"hf_hub": "maker/clip/"}, create_model=download)
    monkeypatch.setitem(sys.modules, "open_clip", open_clip)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(folder.parent))
    monkeypatch.setattr(health, "EXTRAS", {"gone": (("no_such_extra",), "trials", "pip install it")})
    return folder


def states(result):
    return {line[:15].strip(): line[15:].split()[0] for line in result.out.splitlines()}


def test_absent_pieces_are_no_failure_and_clip_can_be_fetched(cityseg, clip_folder):
    before = cityseg("doctor")
    assert {name for name, state in states(before).items() if state != "ok"} == {
        "DINOv2",
        "SigLIP 2",
        "CLIP",
        "Extra: gone",
    }
    assert "pip install it" in before.out
    assert not clip_folder.exists()
    assert str(clip_folder) in cityseg("doctor", "--fetch-clip").out
    assert states(cityseg("doctor"))["CLIP"] == "ok"


def test_broken_pieces_are_reported_and_the_rest_still_checked(cityseg, clip_folder, monkeypatch, tmp_path):
    (tmp_path / "cracked.py").write_text("raise OSError('libcracked.so is missing')")
    (tmp_path / "needy.py").write_text("import no_such_dependency")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(health, "EXTRAS", {name: ((name,), "", "") for name in ("cracked", "needy")})
    monkeypatch.setattr(operations, "add_convolution", lambda base, *_: base)
    monkeypatch.setitem(sys.modules, "open_clip", None)
    result = cityseg("doctor", ok=False)
    broken = {name for name, state in states(result).items() if state == "broken"}
    assert broken == {"Kernels", "CLIP", "Extra: cracked", "Extra: needy"}
    assert "libcracked.so is missing" in result.out
    assert "could not be loaded" in cityseg("doctor", "--fetch-clip", ok=False).err
    assert states(cityseg("doctor", "--device", "cuda:99", ok=False))["Device"] == "broken"


COMPLETE = {  # each loads the script, then asks what follows "cityseg report --ti"
    "bash": "source ./script; COMP_WORDS=(cityseg report --ti); COMP_CWORD=2; "
    '_cityseg_completion cityseg; echo "$COMPREPLY"',
    "zsh": "compdef() { :; }; _arguments() { echo $@; }; source ./script; words=(cityseg report --ti); CURRENT=3; "
    "_cityseg_completion",
    "fish": "source ./script; complete -C 'cityseg report --ti'",
}


@pytest.mark.parametrize("shell", COMPLETE)
def test_completion_works_without_heavy_imports(shell, tmp_path):
    if not shutil.which(shell) or os.name == "nt":
        pytest.skip(f"needs {shell}")
    command = tmp_path / "cityseg"
    command.write_text(f'#!/bin/sh\nexec "{sys.executable}" -X importtime -m cityseg_cli "$@" 2>>imports\n')
    command.chmod(0o755)
    environment = {**os.environ, "PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}", "HOME": str(tmp_path)}
    line = f"cityseg --show-completion > script; {COMPLETE[shell]}"
    result = subprocess.run([shell, "-c", line], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert "--title" in result.stdout, result.stderr
    imported = {line.split("|")[-1].strip() for line in (tmp_path / "imports").read_text().splitlines()}
    assert imported & {"typer", "torch", "numpy"} == {"typer"}
