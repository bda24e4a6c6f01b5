"""Pictures on the cells of the local grid with what is known of their panels, and training crops of them."""

import csv
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from degrading import Pixels, as_cloud, recoloured
from numpy.typing import NDArray
from panel_drawing import Canvas, array, glazing, main_direction, roofing, shade, sheet
from PIL import Image
from scipy import ndimage
from views import Load, View

from cityseg_cli.geometry.grids import LOCAL_GRID

SIDE = 80  # cells along a crop
NO, UNKNOWN, YES = 0, 1, 2
# Sources in which no panel was seen but those that have a labelled point.
WITHOUT_PANELS = ("ucmerced", "banepa", "tz-zanzibar", "pe-ohuay", "us-autzen", "in-vasai", "fresno/none")
AROUND_PANEL = 60  # cells from such a point that are left unknown
FIRST_FLIGHT, LAST_FLIGHT = "2021", "2024"  # the years between which the pictures of Bern may have been taken


@dataclass
class Scene:
    name: str
    source: str
    rgb: Pixels
    truth: NDArray[np.uint8]  # (rows, columns) NO, UNKNOWN or YES
    points: NDArray[np.intp]  # (N, 2) rows and columns of labelled points
    words: list[str]  # (N,)
    from_cloud: bool = False
    registered: bool | None = None  # whether a register says that it had panels when it was taken

    def rows(self, first: int, last: int) -> "Scene":
        inside = np.flatnonzero((self.points[:, 0] >= first) & (self.points[:, 0] < last))
        points, words = self.points[inside] - [first, 0], [self.words[index] for index in inside]
        return replace(self, rgb=self.rgb[first:last], truth=self.truth[first:last], points=points, words=words)

    def mark_points(self) -> None:
        for (row, column), words in zip(self.points, self.words, strict=True):
            if words == "solar panel" or "solar panel" not in words:
                self.truth[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2] = YES * (words == "solar panel")


def _on_cells(array: NDArray[np.uint8], pixel: float, how: Image.Resampling) -> NDArray[np.uint8]:
    return np.array(Image.fromarray(array).resize([round(n * pixel / LOCAL_GRID) for n in array.shape[1::-1]], how))


def labelled_scenes(labels: list[dict[str, str]], views: dict[str, View], load: Load) -> list[Scene]:
    rows_of, scenes = defaultdict(list), []
    for row in labels:
        rows_of[row["view"]].append(row)
    for view in views.values():
        raster, rows = load(view), rows_of[view.name]
        rgb = _on_cells(raster.rgb, raster.pixel, Image.Resampling.BICUBIC if view.pixel else Image.Resampling.NEAREST)
        rgb[~rgb.any(2)] = rgb[rgb.any(2)].mean(0)
        pixels = raster.to_pixels(np.array([[row["x"], row["y"]] for row in rows], float).reshape(-1, 2))
        points = (pixels[:, ::-1] * raster.pixel / LOCAL_GRID).astype(np.intp).clip(0, np.array(rgb.shape[:2]) - 1)
        truth = np.full(rgb.shape[:2], NO if view.name.startswith(WITHOUT_PANELS) else UNKNOWN, np.uint8)
        for (row, column), label in zip(points, rows, strict=True):
            if "solar panel" in label["words"]:
                truth[max(row - AROUND_PANEL, 0) : row + AROUND_PANEL, :][
                    :, max(column - AROUND_PANEL, 0) : column + AROUND_PANEL
                ] = UNKNOWN
        if view.source in ("pv01", "flair"):
            mask = _on_cells(view.mask(), raster.pixel, Image.Resampling.NEAREST)
            truth[:] = (mask > 0) * YES if view.source == "pv01" else ndimage.binary_dilation(mask == 1, iterations=4)
        scenes.append(Scene(view.name, view.source, rgb, truth, points, [row["words"] for row in rows], not view.pixel))
        scenes[-1].mark_points()
    return scenes


def with_register(scenes: list[Scene], clone: Path) -> list[Scene]:
    """Adds the rest of Bern's chips, and says of each whether its building's panels are older than the picture."""
    with (clone / "dataset" / "BernSolarPanelBuildings.csv").open(encoding="utf-8-sig") as file:
        plants = [row for row in csv.DictReader(file) if row["_x"]]
    places = np.array([[row["_x"], row["_y"]] for row in plants], float)
    known = {Path(scene.name).name: scene for scene in scenes if scene.source == "bern"}
    for path in sorted(clone.glob("ortophoto/*.png")):
        place = path.stem.removeprefix("ortho_")
        if place not in known:
            rgb = np.array(Image.open(path).convert("RGB"))
            truth = np.full(rgb.shape[:2], UNKNOWN, np.uint8)
            known[place] = Scene(f"bern/{place}", "bern", rgb, truth, np.empty((0, 2), np.intp), [])
        near = np.flatnonzero((abs(places - np.array(place.split("_"), float)) < 8).all(1))
        since = min((plants[index]["BeginningOfOperation"] for index in near), default=FIRST_FLIGHT)
        known[place].registered = True if since < FIRST_FLIGHT else False if since > LAST_FLIGHT else None
    return [scene for scene in scenes if scene.source != "bern"] + list(known.values())


def cut(scene: Scene, middle: NDArray[np.floating], random: np.random.Generator) -> tuple[Pixels, NDArray[np.uint8]]:
    """Turned, mirrored and scaled at random, and reflected at the picture's edges."""
    angle, scale = random.uniform(0, 2 * np.pi), np.exp(random.normal(0, 0.1))
    if random.random() < 0.5:  # keeps the picture's own sharpness
        angle, scale = random.integers(4) * np.pi / 2, 1
    turn = (
        scale
        * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        * [1, random.choice([-1, 1])]
    )
    places = np.rint(np.tensordot(turn, np.indices((SIDE, SIDE)) - SIDE // 2, 1) + middle[:, None, None]).astype(int)
    size = np.array(scene.truth.shape)[:, None, None]
    places %= 2 * size
    at = tuple(np.minimum(places, 2 * size - 1 - places))
    return scene.rgb[at], scene.truth[at]


def planted(
    rgb: Pixels, truth: NDArray[np.uint8], real: list[tuple[Scene, NDArray[np.floating]]], random: np.random.Generator
) -> Pixels:
    """With drawn things, or the panels around one of the `real` places, near its middle. Updates `truth`."""
    values, angle = rgb.astype(np.float32), main_direction(rgb)
    things = [roofing] * (random.random() < 0.3) + [
        random.choice([array, None, glazing, sheet, shade], p=[0.36, 0.17, 0.15, 0.17, 0.15])
        for _ in range(random.integers(1, 3))
    ]
    for draw in things:
        canvas = Canvas(values, random.normal(SIDE / 2, 10, 2), angle + random.integers(4) * np.pi / 2, random)
        if draw:
            cover = draw(canvas)
        else:
            scene, middle = real[random.integers(len(real))]
            colours, known = cut(scene, middle + random.normal(0, 8, 2), random)
            cover = ndimage.uniform_filter((known == YES).astype(np.float32), 3) * (known == YES)
            cover *= canvas.box(canvas.spread(3, 20), canvas.spread(2, 20))
            canvas.paint(cover, colours * np.float32(canvas.spread(0.6, 1.1)))
        truth[cover > 0.5] = YES if draw in (array, None) else NO
    return values.clip(1, 255).astype(np.uint8)


def degraded(rgb: Pixels, from_cloud: bool, random: np.random.Generator) -> Pixels:
    rgb = recoloured(rgb, random)
    rgb = as_cloud(rgb, random) if random.random() < (0.4 if from_cloud else 0.75) else rgb
    return np.where(rgb.any(2, keepdims=True), rgb, rgb.mean((0, 1)).astype(np.uint8))
