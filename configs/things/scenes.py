"""The outlined scenes, each as a cloud of one region with a mask for each thing."""

from dataclasses import dataclass
from pathlib import Path

import laspy
import numpy as np
import yaml
from degrading import as_cloud
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from views import View

from cityseg_cli.clouds.points import Points
from cityseg_cli.geometry.grids import LOCAL_GRID

SCENES = yaml.safe_load(Path(__file__).with_name("scenes.yaml").read_text())
CLASSES = ("ground", "water", "tree", "roof", "vehicle")
OF_FLAIR = {5: 1, 13: 1, 6: 2, 7: 2, 8: 2, 1: 3, 18: 3}  # the place among them of each code of its masks


@dataclass(frozen=True)
class Outlined:
    points: Points  # from the origin on
    sure: dict[str, NDArray[np.bool_]]  # (X, Y) on the local grid, by the words between bars
    maybe: dict[str, NDArray[np.bool_]]
    classes: NDArray[np.intp] | None  # (X, Y) of `CLASSES`. A picture has no walls, so the network cannot read it.


def drawn(shapes: list[list[float]], box: list[float], pixel: float) -> NDArray[np.bool_]:
    """(X, Y) over the box."""
    scale = pixel / LOCAL_GRID
    image = Image.new("1", (round((box[2] - box[0]) * scale), round((box[3] - box[1]) * scale)))
    pen = ImageDraw.Draw(image)
    for shape in shapes:
        places = (np.reshape(shape[: len(shape) // 2 * 2], (-1, 2)) - box[:2]).ravel() * scale
        if len(shape) == 3:
            pen.circle(places.tolist(), shape[2] * scale, 1)
        elif len(shape) == 5:
            pen.line(places.tolist(), 1, round(shape[4] * scale))
        else:
            (pen.rectangle if len(shape) == 4 else pen.polygon)(places.tolist(), 1)
    return np.asarray(image)[::-1].T


def _from_pictures(scene: dict, views: dict[str, View]) -> tuple[Points, list[float], float]:
    """A point for each cell, degraded as a cloud's colours are. Without heights, only what is `raised` stands up."""
    rasters = [[views[name].load(Path()) for name in row] for row in scene["pictures"]]
    first, random = rasters[0][0], np.random.default_rng(0)
    side, count = round(len(first.rgb) * first.pixel / LOCAL_GRID), len(rasters)
    chips = [[np.asarray(Image.fromarray(chip.rgb).resize((side, side))).clip(1) for chip in row] for row in rasters]
    rgb = np.vstack([np.hstack([as_cloud(chip, random) for chip in row]) for row in chips])[::-1].swapaxes(0, 1)
    box, pixel = [0, 0, *[count * len(first.rgb)] * 2], side * LOCAL_GRID / len(first.rgb)
    z = np.zeros(rgb.shape[:2])
    if first.heights is not None:
        z += np.block([[chip.heights for chip in row] for row in rasters])[::-1].T
    for words, shapes in scene["things"].items():
        z += drawn(shapes, box, pixel) * scene.get("raised", {}).get(words.split("|")[0], 0)
    seen = rgb.any(2)
    xyz = np.column_stack([(np.argwhere(seen) + 0.5) * LOCAL_GRID, z[seen] + random.normal(0, 0.02, seen.sum())])
    return Points(xyz, rgb[seen]), box, pixel


def picture_classes(scene: dict, views: dict[str, View], points: Points) -> NDArray[np.intp]:
    """From the producer's masks, if any. What else stands up is a vehicle if it is low, and else a roof."""
    cells = tuple((points.xyz[:, :2] / LOCAL_GRID).astype(int).T)
    classes, z = np.zeros(np.max(cells, 1) + 1, np.intp), points.xyz[:, 2]
    classes[cells] = np.select([z > 4.5, z > 1], [3, 4])
    if (masks := [[views[name].mask() for name in row] for row in scene["pictures"]])[0][0] is not None:
        for code, number in OF_FLAIR.items():
            classes[np.block(masks)[::-1].T[: len(classes), : classes.shape[1]] == code] = number
    return classes


def _from_survey(scene: dict, views: dict[str, View]) -> tuple[Points, list[float], float]:
    cloud, box, pixel = laspy.read(views[scene["survey"]].path), scene["box"], scene["pixel"]
    xyz = np.asarray(cloud.xyz)
    xyz -= [xyz[:, 0].min() + box[0] * pixel, xyz[:, 1].max() - box[3] * pixel, 0]
    inside = ((xyz[:, :2] >= 0) & (xyz[:, :2] < np.subtract(box[2:], box[:2]) * pixel)).all(1)
    return Points(xyz[inside], np.stack([cloud.red, cloud.green, cloud.blue], 1)[inside]), box, pixel


def outlined(scene: dict, views: dict[str, View]) -> Outlined:
    points, box, pixel = (_from_survey if "survey" in scene else _from_pictures)(scene, views)
    things = {words: shapes for words, shapes in scene["things"].items() if not words.endswith("?")}
    sure = {words: drawn(shapes, box, pixel) for words, shapes in things.items()}
    maybe = {words: drawn(scene["things"].get(f"{words.split('|')[0]}?", []), box, pixel) for words in things}
    return Outlined(points, sure, maybe, None if "survey" in scene else picture_classes(scene, views, points))
