"""The scenes that teaching is fitted on, encoded once, with what is known to be true of their supervoxels."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import shapely
import torch
from numpy.typing import NDArray
from PIL import Image
from scipy.spatial import KDTree

from cityseg_cli import Points
from cityseg_cli.clouds.opening import open_cloud
from cityseg_cli.datasets.examples import read_examples
from cityseg_cli.files import CONFIGS, ScratchFolder
from cityseg_cli.inference.teaching.describing import Trait
from cityseg_cli.network.checkpoint import Checkpoint
from cityseg_cli.network.likeness import Likeness
from cityseg_cli.network.teaching import Teaching
from cityseg_cli.simulator.options import Place, Sensor, SimulationOptions
from cityseg_cli.simulator.run import simulate_tile
from cityseg_cli.store.prepare import prepare_points
from cityseg_cli.training.teaching.survey import Survey
from cityseg_cli.vocabulary.schemes import Scheme
from cityseg_cli.vocabulary.taxonomy import Leaves, Taxonomy

# A later class takes its leaves from an earlier one.
CLASSES = {
    **{name: [name] for name in ("roof", "solar panel", "facade", "road", "parking lot", "grass", "bare soil")},
    **{name: [name] for name in ("sports field", "water", "swimming pool", "tree", "vehicle")},
    "paving": ["sidewalk", "paved yard"],
    "shrub": ["shrub", "hedge"],
}
FLAIR_CLASSES = {
    "roof": ["roof"],
    "sealed": ["road", "parking lot", "sidewalk", "paved yard"],
    **{name: [name] for name in ("bare soil", "water", "swimming pool", "tree", "grass")},
}
FLAIR_CODES = {1: "roof", 3: "sealed", 4: "bare soil", 5: "water", 6: "tree", 7: "tree", 10: "grass"}
FLAIR_CODES |= {12: "bare soil", 13: "swimming pool"}
FLAIR_THINGS = {
    2: "pervious",
    3: "sealed",
    4: "soil",
    5: "water",
    9: "vineyard",
    11: "field",
    12: "ploughed",
    13: "pool",
}
SIMULATED_THINGS = (
    *("sports field", "swimming pool", "sand", "gravel", "dirt road", "parking lot", "paved yard", "greenhouse"),
    *("container", "railway", "carport", "solar panel", "palm tree", "conifer", "crop", "truck", "tank", "boat"),
)
TOWNS = [
    *((place, Sensor.PHOTOGRAMMETRY) for place in ("sports", "resort", "commercial", "industrial", "campus", "suburb")),
    *((place, Sensor.LIDAR) for place in ("commercial", "sports")),
]
SURVEYS = ("in-vasai/cloud", "tz-zanzibar/town", "pe-ohuay/village", "us-kentucky-suburb/suburb", "us-autzen/autzen")
MOST_SQUARES, SQUARE = 3, 144  # of a survey: the squares with the most labels, and their metres
BORDER = 0.6  # metres
MOSAICS, SURE = 5, 0.6


@dataclass(frozen=True)
class Scene:
    survey: Survey
    owners: NDArray[np.intp]  # (leaves,) each leaf's class, counted from 1; 0 is any other
    truth: NDArray[np.intp]  # (S,) the class, or -1
    things: dict[str, NDArray[np.intp]]  # (S,) each: 1 on the thing, 0 off it, or -1
    guessed: NDArray[np.bool_]  # (S,) where the truth is only the model's sure answer


def _owners(classes: dict[str, list[str]], taxonomy: Taxonomy) -> NDArray[np.intp]:
    owners = np.zeros(len(taxonomy.nodes), np.intp)
    for number, names in enumerate(classes.values(), start=1):
        owners[taxonomy.known_leaves(*names)] = number
    return owners


def _joined(path: Path) -> Points:
    chunks = list(open_cloud(path).chunks())
    columns = {name: [vars(chunk)[name] for chunk in chunks] for name in vars(chunks[0])}
    return Points(**{name: np.concatenate(parts) for name, parts in columns.items() if parts[0] is not None})


class Scenes:
    def __init__(self, data: Path, work: Path, likeness: Likeness) -> None:
        self.data, self.work, self.likeness, self.model = data, work, likeness, Checkpoint.load()
        self.taxonomy = self.model.taxonomy

    def __iter__(self) -> Iterator[tuple[str, Scene]]:
        makers = {f"town-{number}": (self._town, number) for number in range(len(TOWNS))}
        makers |= {name.partition("/")[0]: (self._survey, name) for name in SURVEYS}
        makers |= {f"flair-{number}": (self._mosaic, number) for number in range(MOSAICS)}
        for name, (make, argument) in makers.items():
            if not (path := self.work / f"{name}.pt").exists():
                torch.save(make(argument), path)
            yield name, torch.load(path, weights_only=False)  # this script's own cache

    def _encode(self, points: Points) -> Survey:
        with ScratchFolder() as scratch:
            cloud = prepare_points([points], "a scene", scratch / "cloud")
            return Survey.encode(cloud, self.model, Teaching(self.likeness, True), torch.device("cpu"))

    def _town(self, number: int) -> Scene:
        (place, sensor), textures = TOWNS[number], self.data / "textures/solar-roofs"
        density = 20 if sensor is Sensor.PHOTOGRAMMETRY else 10
        points = simulate_tile(
            9101 + number, 0, SimulationOptions(144, sensor, Place(place), density, textures=textures)
        )
        survey = self._encode(points if sensor is Sensor.PHOTOGRAMMETRY else replace(points, colour=None))
        leaves = np.full(256, -1)
        for code, label in Scheme.read("simulated").labels(self.taxonomy).items():
            leaves[code] = label.leaves.argmax()
        leaves, owners = leaves[points.codes[_nearest(points.xyz, survey)]], _owners(CLASSES, self.taxonomy)
        things = {name: _flags(self.taxonomy.leaves(name), leaves) for name in SIMULATED_THINGS}
        return Scene(survey, owners, np.append(owners, -1)[leaves], things, np.zeros(len(leaves), bool))

    def _survey(self, name: str) -> Scene:
        with (CONFIGS / "appearance/labels.csv").open() as file:
            rows = [row for row in csv.DictReader(file) if row["view"] == name]
        path = self.data / f"train/{name}.laz"
        xy = open_cloud(path).frame.to_metres(np.array([[row["x"], row["y"], 0] for row in rows], float))[:, :2]
        points = _joined(path)
        squares, counts = np.unique(xy // SQUARE @ [1 << 20, 1], return_counts=True)
        kept = np.isin(points.xyz[:, :2] // SQUARE @ [1 << 20, 1], squares[np.argsort(-counts)[:MOST_SQUARES]])
        survey = self._encode(Points(**{key: part[kept] for key, part in vars(points).items() if part is not None}))

        owners, traits, places = _owners(CLASSES, self.taxonomy), survey.descriptors.traits, survey.middles.xyz.numpy()
        truth, guessed = self._sure_answers(survey, owners), np.ones(len(places), bool)
        seen, low = (traits[:, Trait.HIDDEN] < 0.5).numpy(), (traits[:, Trait.HEIGHT] < 0.3).numpy()
        outlines = CONFIGS / f"bundled/outlines/{path.stem}.geojson"
        for outline in read_examples(outlines) if outlines.exists() else []:
            inside = outline.holds(places[:, :2]) & low
            truth[inside], guessed[inside] = owners[self.taxonomy.leaves(outline.label).argmax()], False
        metres, nearest = KDTree(xy).query(places[:, :2])
        numbers = np.array([(list(CLASSES).index(row["words"]) + 1) if row["words"] in CLASSES else -1 for row in rows])
        labelled = seen & (metres < 0.8) & (numbers[nearest] > 0)
        truth[labelled], guessed[labelled] = numbers[nearest[labelled]], False
        drawn = Path(__file__).with_name("things") / f"{path.stem}.csv"
        return Scene(survey, owners, truth, _drawn_things(drawn, places, seen) if drawn.exists() else {}, guessed)

    def _sure_answers(self, survey: Survey, owners: NDArray[np.intp]) -> NDArray[np.intp]:
        """Where the model says much the same all around. Height parts trees from shrubs."""
        answers = (survey.descriptors.leaves @ torch.eye(len(CLASSES) + 1)[owners]).numpy()
        tree, shrub = (1 + list(CLASSES).index(name) for name in ("tree", "shrub"))
        tall = (survey.descriptors.traits[:, Trait.HEIGHT] > np.log1p(3)).numpy()
        answers[tall, tree], answers[tall, shrub] = answers[tall, tree] + answers[tall, shrub], 0
        neighbours = survey.graph.astype(bool).astype(np.float32)
        around = (answers + neighbours @ answers / neighbours.sum(1).clip(1)[:, None]) / 2
        return np.where((around.max(1) > SURE) & (around.argmax(1) == answers.argmax(1)), around.argmax(1), -1)

    def _mosaic(self, number: int) -> Scene:
        """Four neighbouring pictures of FLAIR with their heights, side by side, as a cloud."""
        paths = sorted((self.data / "pictures/flair").glob("*.jpg"))
        paths = paths[len(paths) * (2 * number + 1) // (2 * MOSAICS) :][:4]

        def mosaic(images: list[Image.Image]) -> NDArray[np.uint8]:
            return np.concatenate([np.concatenate(images[at : at + 2], 1) for at in (0, 2)])

        colour, codes = (mosaic([Image.open(path.with_suffix(end)) for path in paths]) for end in (".jpg", ".png"))
        heights = mosaic([Image.open(path.parent / f"height/{path.stem}.png").resize((512, 512)) for path in paths])
        rows, columns = np.indices(codes.shape).reshape(2, -1)
        xyz = np.column_stack([columns + 100.5, 1200.5 - rows, heights.ravel() + 0.5]) * 0.2
        survey = self._encode(Points(xyz, colour=colour.reshape(-1, 3).clip(1)))
        codes, numbers = codes.ravel()[_nearest(xyz, survey)], np.full(256, -1)
        numbers[list(FLAIR_CODES)] = [list(FLAIR_CLASSES).index(name) + 1 for name in FLAIR_CODES.values()]
        things = {name: (codes == code).astype(np.intp) for code, name in FLAIR_THINGS.items()}
        return Scene(survey, _owners(FLAIR_CLASSES, self.taxonomy), numbers[codes], things, np.zeros(len(codes), bool))


def _drawn_things(path: Path, xyz: NDArray[np.float64], seen: NDArray[np.bool_]) -> dict[str, NDArray[np.intp]]:
    """An outline whose label ends in a question mark may be the thing or not, and so may the border of any."""
    things, outlines = {}, read_examples(path)
    for name in dict.fromkeys(outline.label.rstrip("?") for outline in outlines):
        sure, maybe = (shapely.union_all([o.shape for o in outlines if o.label == name + end]) for end in ("", "?"))
        near = shapely.contains_xy(sure.union(maybe).buffer(BORDER), *xyz[:, :2].T)
        things[name] = np.where(seen & shapely.contains_xy(sure.buffer(-BORDER), *xyz[:, :2].T), 1, -1 * near)
    return things


def _nearest(xyz: NDArray[np.float64], survey: Survey) -> NDArray[np.intp]:
    return KDTree(xyz, 64, compact_nodes=False, balanced_tree=False).query(survey.middles.xyz.numpy())[1]


def _flags(members: Leaves, numbers: NDArray[np.intp]) -> NDArray[np.intp]:
    return np.append(members.astype(np.intp), -1)[numbers]
