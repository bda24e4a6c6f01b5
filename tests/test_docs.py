"""The commands and the Python that the manual shows, run in the order of each page."""

import itertools
import json
import re
import shlex
import shutil
from pathlib import Path

import laspy
import numpy as np
import pytest
import shapely
import typer.main
from PIL import Image

from cityseg_cli.clouds.opening import open_cloud
from cityseg_cli.commands.app import app
from cityseg_cli.network.checkpoint import Checkpoint
from cityseg_cli.simulator.appearance.material import is_any
from cityseg_cli.simulator.options import Place, Sensor, SimulationOptions
from cityseg_cli.simulator.run import simulate_tile
from cityseg_cli.vocabulary.taxonomy import DEFAULT_TAXONOMY
from tests.datasets import downloads

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
LABELS = "roof,solar panel,ground"
# Added to a command, so that it takes a moment.
SMALL = {
    "teach": ["--no-picture"],
    "simulate": ["--size", 24, "--density", 5, "--workers", 1],
    "train": ["--steps", 1, "--set", "replay.tiles=1", "--set", "crops={voxels: 1000, batch: 1}"],
}
# What a page takes for granted.
BEFORE = {
    "export.md": [f'segment tile.las -l "{LABELS}"', f'segment tiles -l "{LABELS},tree" -o out'],
    "reports.md": ["segment tiles -o out"],
    "datasets.md": ["segment tiles -o out"],
    "taxonomy.md": ["preprocess tiles -o prepared"],
}


def blocks(page, language):
    return [
        text
        for kind, text in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
        if kind == language
    ]


def commands(page):
    lines = (part for block in blocks(page, "") for line in block.splitlines() for part in line.split("&&"))
    return [words[1:] for line in lines if (words := shlex.split(line, comments=True))[:1] == ["cityseg"]]


@pytest.fixture(scope="module")
def town():
    return simulate_tile(3, 0, SimulationOptions(40, Sensor.PHOTOGRAMMETRY, Place.CENTRE, density=8))


@pytest.fixture
def folder(town, write_las, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    red, green, blue = town.colour.T
    codes = np.select([is_any(town.codes, ["roof"]), is_any(town.codes, ["road"])], [6, 2], 1)
    write_las(tmp_path / "tile.las", town.xyz, red=red, green=green, blue=blue, classification=codes)
    for copy in ("tiles/a.las", "theirs/a.las", "corrected/a.las"):
        Path(copy).parent.mkdir(exist_ok=True)
        shutil.copy("tile.las", copy)
    lot = shapely.Point(laspy.read("tile.las").xyz[codes == 6][0, :2]).buffer(3, cap_style="square")
    Path("lots.geojson").write_text(json.dumps({"geometry": lot.__geo_interface__}))
    Path("clicks.csv").write_text(blocks(ROOT / "docs" / "teaching.md", "csv")[0])
    Path("my-codes.yaml").write_text("codes: {2: road, 6: roof}")
    shutil.copy(DEFAULT_TAXONOMY, "my-city.yaml")
    downloads.sensaturban(Path("data_release"), write_las)


def files():
    return {path: path.stat().st_mtime_ns for path in Path().rglob("*") if path.is_file() and path.parts[0][0] != "."}


def check_content(path, verb):
    match path.suffix:
        case ".las" | ".laz" if verb == "simulate" or (verb == "demo" and ".cityseg" not in path.name):
            assert len(np.unique(laspy.read(path).classification)) > 1, path
        case ".las" | ".laz":
            cloud, legend = laspy.read(path), open_cloud(path).legend()
            assert len(cloud) and cloud.cityseg_label.max() <= len(legend), path
            assert cloud.cityseg_confidence.min() >= 0 and 0.5 < cloud.cityseg_confidence.max() <= 1, path
            if verb == "segment" and ".crop" not in path.name:
                check_labels(cloud, legend)
        case ".png" | ".tif":
            assert len(np.unique(pixels(path))) > 1, path
        case ".json" if verb == "eval":
            scores = json.loads(path.read_bytes())
            assert 0 <= scores["mean_iou"] <= scores["mean_accuracy"] <= 100
            assert scores["points"] == np.sum(scores["confusion"]) > 0
        case ".html":
            assert "</html>" in path.read_text("utf-8")
        case ".gpkg" | ".geojson":
            assert len(pytest.importorskip("pyogrio").list_layers(path)), path
        case ".safetensors":
            assert all(weight.isfinite().all() for weight in Checkpoint.load(path).network.parameters()), path


def check_labels(cloud, legend):
    """Every tile on these pages is a copy of tile.las, whose class 6 is its roofs."""
    source = laspy.read("tile.las")
    assert np.array_equal(cloud.xyz, source.xyz)
    for number, words in enumerate(legend, start=1):
        if words.lower() in ("roof", "building"):
            assert np.mean(cloud.cityseg_label[source.classification == 6] == number) > 0.6
            assert np.mean(cloud.cityseg_label[source.classification == 2] == number) < 0.1


def pixels(path):
    if path.suffix == ".png":
        return np.asarray(Image.open(path))
    with pytest.importorskip("rasterio").open(path) as raster:
        return raster.read()


@pytest.mark.parametrize(
    "page", [page for page in PAGES if commands(page) and page.name != "paper.md"], ids=lambda p: p.name
)
def test_the_commands_of_a_page_work(page, command, clip, folder):
    for words in [*map(shlex.split, BEFORE.get(page.name, [])), *commands(page)]:
        before = files()
        result = command(*words, *SMALL.get(words[0], []))
        after = files()
        written = [path for path in after if after[path] != before.get(path)]
        assert result.out or written, words
        assert all(after[path] == before[path] for path in before if path.suffix == ".las"), words
        if words[0] not in ("doctor", "eval", "info", "taxonomy"):
            assert written, words
        for option, name in itertools.pairwise(words):
            if option in ("-o", "--json", "--csv", "--markdown", "--submission"):
                assert any(path.is_relative_to(name) for path in written), words
        if words[0] == "eval" and "--submission" not in words:
            assert re.search(r"mIoU\D+\d", result.out), words
        for path in written:
            check_content(path, words[0])


def test_the_papers_commands_are_well_formed():
    """They need the benchmarks' data and eight GPUs."""
    for verb, *words in commands(ROOT / "docs" / "paper.md"):
        assert typer.main.get_command(app).commands[verb].make_context(verb, words).params


def test_the_python_works(folder, capsys):
    names = {}
    exec("\n".join(blocks(ROOT / "docs" / "python.md", "python")), names)
    assert "road,sidewalk [" in capsys.readouterr().out
    for path in (
        names["outcome"].destination,
        Path("tile.png"),
        Path("tile.html"),
        Path("roofs.gpkg"),
        names["weights"],
    ):
        check_content(path, "segment")
    assert len(names["roofs"]) > 100
    assert names["prepared"].points == len(names["las"])
    assert names["scores"].points > 0
    assert {row.name: row.iou for row in names["checked"].classes}["building"] > 60


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_modules_that_a_page_names_exist(page):
    text = page.read_text("utf-8")
    folders = re.findall(r"`((?:cityseg_cli|configs|taxonomies|tests|benchmarks)/[\w/.-]*)`", text)
    for name in [*re.findall(r"[\w/]+\.py\b", text), *folders]:
        assert (ROOT / name).exists() or any((ROOT / "cityseg_cli").rglob(name)), name


@pytest.mark.parametrize("words", [[], ["segment"], ["taxonomy", "add"]])
def test_help_shows_no_type_beside_a_flag(words, command):
    text = command(*words, "--help").out
    assert "--help" in text and "bool" not in text


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", words.lower()).replace(" ", "-") for words in headings]


def test_every_command_has_an_example_in_its_help():
    pending = list(typer.main.get_command(app).commands.values())
    for command in pending:
        pending += getattr(command, "commands", {}).values()
        assert hasattr(command, "commands") or "cityseg " in command.help, command.name
