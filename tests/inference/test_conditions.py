"""Conditions on the points of a small built scene, which straddles the corner of four regions.

The network is replaced by the true classes, so that each answer is exact.
"""

import laspy
import numpy as np
import pytest
import torch

import cityseg_cli
from cityseg_cli import CitysegError, Points
from cityseg_cli.export.legend import Legend
from cityseg_cli.inference.refiners.terrain_fit import TerrainFit
from cityseg_cli.inference.scores import Scores
from cityseg_cli.inference.segmenter import Segmenter
from cityseg_cli.inference.things import new_things

RED, GREY, WHITE, GREEN = (170, 60, 45), (125, 125, 128), (235, 235, 232), (70, 110, 50)
ORIGIN = np.array([288 * 1000 - 30, 288 * 2000 - 12, 100])
CODE = 64  # of the first leaf


class Street:
    def __init__(self, taxonomy):
        x, y = np.mgrid[0:70:0.3, 0:40:0.3].reshape(2, -1) + 0.11
        self.taxonomy, self.xyz = taxonomy, np.column_stack([x, y, np.zeros_like(x)])
        self.part, self.codes, self.colour = np.empty(len(x), object), np.zeros(len(x), int), np.zeros((len(x), 3))

        def box(west, east, south, north):
            return (x > west) & (x < east) & (y > south) & (y < north)

        self.add("lawn", "grass", x > 0, 0, GREEN)
        self.add("road", "road", box(0, 70, 22, 28), 0, GREY)
        self.add("hall", "roof", box(8, 36, 6, 16), 4, WHITE)  # 280 m², cut at x = 30 and y = 12
        self.add("tower", "roof", box(8, 14, 6, 16), 14, WHITE)
        self.add("south face", "roof", box(48, 58, 6, 10), 3 + (y - 6) * 0.8, RED)
        self.add("north face", "roof", box(48, 58, 10, 14), 3 + (14 - y) * 0.8, GREY)
        self.add("panels", "rooftop solar panel", box(20, 24, 8, 11), 4.05, WHITE)
        for name, east, north, top in (("tall tree", 30, 34, 14), ("low tree", 63, 10, 7)):
            distance = np.hypot(x - east, y - north)
            self.add(name, "broadleaf tree", distance < 3.5, top - 0.4 * distance**2, GREEN)
        for name, south, colour in (("red car", 23, RED), ("white car", 25.4, WHITE), ("car on lawn", 32, WHITE)):
            self.add(name, "car", box(10, 14.4, south, south + 1.8), np.where(abs(x - 12.2) < 1.2, 1.5, 0.9), colour)
        dice = np.random.default_rng(0)
        self.colour = (self.colour + dice.normal(0, 4, self.colour.shape)).clip(1, 255).astype(np.uint16)
        self.colour[dice.random(len(x)) < 0.1] = RED  # speckle
        self.xyz += ORIGIN

    def add(self, part, kind, where, z, colour):
        self.part[where], self.colour[where] = part, colour
        self.codes[where] = CODE + self.taxonomy.named(kind, exact=True)[0]
        self.xyz[where, 2] = np.broadcast_to(z, len(where))[where]

    def parts(self, labels):
        """The parts that each label has, after a check that none is split."""
        found = {}
        for part in dict.fromkeys(self.part):
            counts = np.bincount(labels[self.part == part])
            assert counts.max() > 0.88 * counts.sum(), part
            found.setdefault(counts.argmax(), set()).add(part)
        return [found.get(number, set()) for number in range(1, labels.max() + 1)]

    def ask(self, labels, **changes):
        points = Points(**{"xyz": self.xyz, "colour": self.colour, "codes": self.codes} | changes)
        return cityseg_cli.label_points(points, labels)

    def write(self, path, write_las, rows=slice(None)):
        colours = dict(zip(("red", "green", "blue"), self.colour[rows].T * 257, strict=True))
        return write_las(path, self.xyz[rows], classification=self.codes[rows], **colours)


@pytest.fixture(scope="module")
def street(taxonomy):
    return Street(taxonomy)


@pytest.fixture(autouse=True)
def _true_classes(street, monkeypatch):
    from scipy.spatial import KDTree

    def score(self, region, *_):
        voxels, probabilities = region.scene.local, torch.zeros(len(region.needed), len(self.groups.labels))
        rows = np.flatnonzero(region.needed)
        leaves = street.codes[KDTree(street.xyz).query(voxels.xyz[rows] + region.scene.metres)[1]] - CODE
        probabilities[rows, self.groups.of_leaf[leaves]] = 1
        return TerrainFit(self.taxonomy, [])(Scores(voxels, self.groups, probabilities))

    monkeypatch.setattr(Segmenter, "score", score)


HALL, HOUSE = {"hall", "tower", "panels"}, {"south face", "north face"}


@pytest.mark.parametrize(
    ("labels", "parts"),
    [
        ("roof,red roof,white cars", [HALL | {"north face"}, {"south face"}, {"white car", "car on lawn"}]),
        ("buildings taller than 10 m,trees taller than 10 m", [HALL, {"tall tree"}]),
        ("buildings larger than 260 m2,buildings under 100 m2", [HALL, HOUSE]),
        ("trees taller than 5 m,trees taller than 10 m,roofs above 10 m", [{"low tree"}, {"tall tree"}, {"tower"}]),
        ("flat roofs,south-facing roofs,roofs steeper than 30 degrees", [HALL, {"south face"}, {"north face"}]),
        ("building,white roofs,solar panel", [HOUSE, {"hall", "tower"}, {"panels"}]),
        ("cars on the road,trees near buildings", [{"red car", "white car"}, {"low tree"}]),
        ("cars not on the road or red cars", [{"red car", "car on lawn"}]),
        ("trees within 16 m of buildings taller than 10 m,buildings with no solar panels", [{"tall tree"}, HOUSE]),
        ("buildings with white roofs,vehicles except white cars,vehicles longer than 6 m", [HALL, {"red car"}]),
        ("impervious surface,green space", [HALL | HOUSE | {"road"}, {"lawn", "tall tree", "low tree"}]),
    ],
)
def test_things_are_judged_whole_across_regions(labels, parts, street):
    assert street.parts(street.ask(labels).labels) == parts


@pytest.mark.parametrize(
    ("labels", "parts"),
    [
        ("sports field,grass,tennis court larger than 50 m2", [set(), {"lawn"}, {"road"}]),
        ("sports field,road,tennis court larger than 500 m2", [set(), {"road"}]),
        ("sports field,grey road,tennis court larger than 500 m2", [set(), {"road"}]),
        ("sports field,road,cars on tennis court", [set(), {"road"}, {"red car", "white car"}]),
    ],
)
def test_a_new_thing_that_fails_its_conditions_keeps_the_label_it_would_have_had(labels, parts, street, monkeypatch):
    true_classes = Segmenter.score

    def take_the_road_for_it(self, *given):
        scores, [thing] = true_classes(self, *given), new_things(self.candidates.mapping, self.candidates.labels)
        road = torch.from_numpy(
            abs(scores.voxels.xyz + given[0].scene.metres - ORIGIN - (35, 25, 0)) < (99, 3, 0.5)
        ).all(1)
        scores.probabilities[road] *= 0.05
        scores.probabilities[road, self.groups.last_of(thing.number)] = 0.95
        return scores

    monkeypatch.setattr(Segmenter, "score", take_the_road_for_it)
    assert street.parts(street.ask(labels).labels) == parts


def test_a_face_in_shade_has_the_colour_of_the_one_across_the_ridge(street):
    colour = street.colour.copy()
    colour[street.part == "south face"], colour[street.part == "north face"] = (150, 150, 150), (75, 78, 86)
    assert not street.ask("dark roofs", colour=colour).labels.any()
    colour[street.part == "south face"] = WHITE  # too great a difference for shade
    assert street.parts(street.ask("dark roofs", colour=colour).labels) == [{"north face"}]


def test_a_step_through_a_cell_parts_its_points(street):
    xyz = street.xyz + np.array([0.2, 0.2, 0])
    assert np.array_equal(street.ask("roofs higher than 10 m", xyz=xyz).labels == 1, street.part == "tower")


def test_a_surface_is_judged_place_by_place(street):
    answer, away = street.ask("grass within 3 m of the road"), abs(street.xyz[:, 1] - ORIGIN[1] - 25) - 3
    lawn = street.part == "lawn"
    assert answer.labels[lawn & (away < 2.5)].all() and not answer.labels[~lawn | (away > 3.6)].any()
    assert answer.areas[1] == pytest.approx(2 * 3 * 70, rel=0.12)


def test_files_and_crops_cut_no_thing(street, cityseg, write_las, tmp_path):
    (tmp_path / "tiles").mkdir()
    east = street.xyz[:, 0] > ORIGIN[0] + 25
    (
        street.write(tmp_path / "tiles/west.las", write_las, ~east),
        street.write(tmp_path / "tiles/east.las", write_las, east),
    )
    said = cityseg("segment", "tiles", "-o", "out", "--crs", "EPSG:32633", "-l", "buildings taller than 10 m").out
    assert "as: building [height over 10 m]" in said
    labels = laspy.read(tmp_path / "out/east.las").cityseg_label
    assert set(street.part[east][labels == 1]) == {"hall"} and labels[street.part[east] == "hall"].mean() == 1

    crop = ",".join(map(str, np.tile(ORIGIN[:2], 2) + np.array([31, 2, 44, 20])))
    whole = street.write(tmp_path / "all.las", write_las)
    cityseg("segment", whole, "-l", "buildings over 260 m2", "--crop", crop, "-o", "crop.las")
    cropped = laspy.read(tmp_path / "crop.las")
    assert np.array_equal(cropped.cityseg_label == 1, np.asarray(cropped.z) > ORIGIN[2] + 3)


@pytest.mark.parametrize("kind", ["none", "grey"])
def test_a_colour_is_refused_where_there_is_none(kind, street):
    colour = None if kind == "none" else street.colour[:, [0, 0, 0]]
    with pytest.raises(CitysegError, match="'trees near red roofs' asks for a colour"):
        street.ask("trees near red roofs", colour=colour)
    assert street.parts(street.ask("flat roofs", colour=colour).labels) == [HALL]


def test_what_has_no_colour_is_neither_red_nor_not_red(street):
    colour = street.colour * np.isin(street.part, list(HALL), invert=True)[:, None]
    assert street.parts(street.ask("red roofs,roofs that are not red", colour=colour).labels) == [
        {"south face"},
        {"north face"},
    ]


def test_export_knows_what_a_phrase_is_a_part_of(street, cityseg, write_las, tmp_path):
    cityseg(
        "segment", street.write(tmp_path / "a.las", write_las), "-l", "red roof=6,Bäume,flat ground", "--reclassify"
    )
    cityseg("export", "a.cityseg.las", "-o", "roofs.las", "--keep", "building")
    kept = laspy.read(tmp_path / "roofs.las")
    assert len(kept.points) == pytest.approx((street.part == "south face").sum(), rel=0.12)
    assert (kept.classification == 6).all()


def test_neither_a_part_of_the_ground_nor_a_group_with_roofs_is_the_terrain():
    assert Legend(["flat ground"], {"flat ground": ["part of ground"]}).ground() == set()
    assert Legend(["ground", "flat ground"], {"flat ground": ["part of ground"]}).ground() == {1, 2}
    assert Legend(["ground", "sealed"], {"sealed": ["road", "building"]}).ground() == set()
