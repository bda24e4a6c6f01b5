"""The id of the object that each point belongs to."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
import pyogrio
import shapely
from numpy.typing import NDArray
from rasterio import Affine, features
from scipy import ndimage

from cityseg_cli.clouds.cloud import Cloud
from cityseg_cli.clouds.units.axes import upright
from cityseg_cli.export.answers import answers
from cityseg_cli.export.legend import Legend
from cityseg_cli.export.objects.finding import LAYER, Inventory
from cityseg_cli.export.plane import Plane
from cityseg_cli.export.request import Advance, ExportOptions
from cityseg_cli.export.surveys import read_survey
from cityseg_cli.export.vectors import write_geopackage
from cityseg_cli.files import ScratchFolder
from cityseg_cli.geometry.cells import cell_key, key_cell
from cityseg_cli.store.buckets import Buckets
from cityseg_cli.store.prepared import zeros_on_disk

_PIXEL = 0.2  # metres
TILE, _REACH = 512, 5  # cells; a point this far outside an outline still belongs to it
_PLACE = np.dtype([("row", "i8"), ("x", "u2"), ("y", "u2"), ("label", "u2")], True)  # X and Y are cells of a tile


class _Objects:
    def __init__(self, objects: Path, plane: Plane, legend: Legend) -> None:
        self._objects, self._plane, self._legend = objects, plane, legend

    def ids(self, cloud: Cloud) -> NDArray[np.uint32]:
        """That of the object of the point's own label which lies there, or 0."""
        ids, start = zeros_on_disk(cloud.count or 0, np.uint32), 0
        with closing(Buckets(_PLACE)) as buckets:
            for part in answers(cloud, self._legend):
                rows = np.flatnonzero(part.mapped & (part.labels > 0))
                xy = self._plane.to_metres(upright(part.xyz[rows], cloud.frame.up))[:, :2]
                tiles, cells = np.divmod(np.floor(xy / _PIXEL).astype(np.int64), TILE)
                places = np.empty(len(rows), _PLACE)
                places["row"], places["label"], (places["x"], places["y"]) = start + rows, part.labels[rows], cells.T
                buckets.add(places, cell_key(*tiles.T))
                start += len(part.labels)
            for key, places in buckets.drain():
                for label, raster in self._rasters(np.multiply(key_cell(key), TILE)):
                    own = places[places["label"] == label]
                    ids[own["row"]] = raster[own["y"], own["x"]]
        return ids

    def _rasters(self, corner: NDArray[np.int64]) -> Iterator[tuple[int, NDArray[np.uint32]]]:
        """Each label with its ids over the tile."""
        size, side = _PIXEL / self._plane.scale, TILE + 2 * _REACH
        low, high = (corner - _REACH) * size, (corner - _REACH + side) * size
        transform = Affine(size[0], 0, low[0], 0, size[1], low[1])
        *_, shapes, (labels, ids) = pyogrio.raw.read(self._objects, LAYER, None, ["label_id", "id"], bbox=(*low, *high))
        outlines = shapely.clip_by_rect(shapely.from_wkb(shapes), *low, *high)
        drawn = [row for row in np.argsort(-shapely.area(outlines)) if not outlines[row].is_empty]  # small ones on top
        for label in np.unique(labels[drawn]).tolist():
            own = ((outlines[row], ids[row]) for row in drawn if labels[row] == label)
            raster = features.rasterize(own, (side, side), transform=transform, dtype="uint32")
            distances, nearest = ndimage.distance_transform_edt(raster == 0, return_indices=True)
            yield label, np.where(distances <= _REACH, raster[tuple(nearest)], 0)[_REACH:, _REACH:]


def point_ids(
    clouds: Sequence[Cloud], legend: Legend, options: ExportOptions, advance: Advance
) -> Iterator[NDArray[np.uint32]]:
    """Those of each cloud in turn. The objects wait in a GeoPackage, whose index gives those of one tile."""
    plane = Plane.shared_by(clouds)
    with ScratchFolder() as folder:
        with read_survey(clouds, plane, legend, options, lambda share: advance(share / 2)) as survey:
            inventory = Inventory(survey)
            found = inventory.features(lambda share: advance(share / 2))
            write_geopackage(path := folder / "objects.gpkg", inventory.layers[:1], found, None)
        yield from map(_Objects(path, plane, legend).ids, clouds)
