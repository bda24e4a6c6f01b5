"""Every view from above that may be labelled or trained on: aerial pictures, and coloured training surveys."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import laspy
import numpy as np
import yaml
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from cityseg_cli.geometry.overhead import top_points

DRONE_PIXEL, LIDAR_PIXEL = 0.15, 0.25  # metres, at which surveys are rendered
DENSE = 20  # points a square metre, from which a survey fills the finer pixels
WIDEST_ROOF = 45  # metres. Wider things count as ground in the heights.
UNLICENSED = {"kampala"}  # its owner states no licence


@dataclass(frozen=True)
class Raster:
    """North up. A position is (column, row) from a picture's top left corner, or a survey's own (x, y)."""

    rgb: NDArray[np.uint8]  # (rows, columns, 3), black where there is no data
    pixel: float  # metres
    heights: NDArray[np.float32] | None = None  # (rows, columns) rough metres above ground
    corner: NDArray[np.float64] | None = None  # a survey's (x, y) at the top left

    def to_pixels(self, positions: NDArray[np.float64]) -> NDArray[np.float64]:
        return positions if self.corner is None else (positions - self.corner) / [self.pixel, -self.pixel]

    def to_positions(self, pixels: NDArray[np.float64]) -> NDArray[np.float64]:
        return pixels if self.corner is None else pixels * [self.pixel, -self.pixel] + self.corner


@dataclass(frozen=True)
class View:
    name: str
    source: str  # the set in a sets.yaml, or the site in sites.yaml
    group: str  # views that may show the same place share it, so split by this
    path: Path
    pixel: float | None  # metres; None for a survey, whose density decides

    def load(self, work: Path) -> Raster:
        """A survey is rendered once, into `work`."""
        if self.pixel is None:
            cache = work / f"{self.name.replace('/', '_')}.npz"
            if not cache.exists():
                work.mkdir(parents=True, exist_ok=True)
                np.savez(cache, **vars(render(self.path)))
            with np.load(cache) as saved:
                return Raster(saved["rgb"], float(saved["pixel"]), saved["heights"], saved["corner"])
        picture, heights = Image.open(self.path).convert("RGB"), None
        if self.source == "flair":  # 0.2 m a grey level
            grey = Image.open(self.path.parent / "height" / f"{self.path.stem}.png")
            heights = np.asarray(grey.resize(picture.size, Image.Resampling.BILINEAR), np.float32) * 0.2
        return Raster(np.asarray(picture), self.pixel, heights)

    def mask(self) -> NDArray[np.uint8] | None:
        """The producer's mask, where the set has them."""
        folder = self.path.parent.with_name("masks") if self.path.parent.name == "images" else self.path.parent
        path = folder / f"{self.path.stem}.png"
        return np.asarray(Image.open(path).convert("L")) if path.exists() else None


Load = Callable[[View], Raster]


def render(path: Path) -> Raster:
    cloud = laspy.read(path)
    xyz, rgb = np.asarray(cloud.xyz), np.stack([cloud.red, cloud.green, cloud.blue], 1)
    rgb = np.maximum(rgb >> 8 if rgb.max() > 255 else rgb, 1).astype(np.uint8)
    pixel = DRONE_PIXEL if len(xyz) / np.ptp(xyz[:, :2], axis=0).prod() > DENSE else LIDAR_PIXEL
    top = top_points(xyz, pixel)
    z = np.where(top >= 0, xyz[top, 2], xyz[:, 2].max()).astype(np.float32)
    step = round(1 / pixel)
    ground = ndimage.grey_opening(ndimage.median_filter(z[::step, ::step], 3), WIDEST_ROOF, mode="nearest")
    ground = ground.repeat(step, 0).repeat(step, 1)[: z.shape[0], : z.shape[1]]
    corner = xyz[:, :2].min(0) + np.array([0, len(top) * pixel])
    return Raster(rgb[top] * (top >= 0)[..., None], pixel, np.where(top >= 0, z - ground, 0), corner)


def list_views(data: Path, folders: Sequence[str] = ("pictures", "more-pictures")) -> dict[str, View]:
    """By name. Surveys that are for scoring are never listed."""
    views = []
    for folder in map(data.joinpath, folders):
        for source, facts in yaml.safe_load((folder / "sets.yaml").read_text()).items():
            for path in sorted((folder / source).rglob("*.jpg")) if source not in UNLICENSED else []:
                name, group = path.relative_to(folder).with_suffix("").as_posix(), source
                if source == "flair":  # named by their coordinates; these cells cut through no zone
                    x, y = map(int, path.stem.split("_"))
                    group = f"flair-{round(x / 7000)}-{round(y / 25000)}"
                views.append(View(name, source, group, path, facts["metres_per_pixel"]))
    for path in sorted((data / "textures" / "solar-roofs" / "images").iterdir()):
        views.append(View(f"pv01/{path.stem}", "pv01", "pv01", path, 0.1))
    for site in yaml.safe_load((data / "sites.yaml").read_text()):
        if site["split"] == "train" and site["colour"]:
            for path in sorted((data / "train" / site["name"]).glob("*.laz")):
                with laspy.open(path) as file:
                    if "red" in file.header.point_format.dimension_names:
                        views.append(View(f"{site['name']}/{path.stem}", site["name"], site["name"], path, None))
    return {view.name: view for view in views}
