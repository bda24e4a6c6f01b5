"""GeoTIFFs of labels and of elevations, written block by block."""

import errno
import warnings
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import rasterio
from rasterio.errors import RasterioIOError
from rasterio.io import DatasetWriter

from cityseg_cli.errors import CitysegError
from cityseg_cli.export.label_tops import LabelTops, gap_reach
from cityseg_cli.export.legend import Legend
from cityseg_cli.export.palette import label_colours
from cityseg_cli.export.plane import Plane
from cityseg_cli.export.request import Advance
from cityseg_cli.export.squares import RasterWindow, Squares

BLOCK = 1024  # cells; a multiple of the file's tiles, so that none is compressed twice
MOST_CELLS = 10**11
NO_LEVEL = -9999.0
_SOFTWARE = {"TIFFTAG_SOFTWARE": "cityseg"}
_CACHE_BYTES = 2**26
BlockValues = Callable[[RasterWindow], np.ndarray]


def write_labels(
    draft: Path, squares: Squares, legend: Legend, labels: set[int], pixel: float, advance: Advance
) -> None:
    """The uppermost of these labels in each cell."""
    dtype = np.min_scalar_type(len(legend.names))
    no_label, gap = np.iinfo(dtype).max, gap_reach(pixel, squares.spacing)

    def block_labels(block: RasterWindow) -> np.ndarray:
        view = LabelTops(squares, block.grown(4 * gap), len(legend.words), gap)
        return np.where(view.surveyed, view.top_labels(labels), no_label)[block.inside(view.window)]

    with _created(draft, squares.extent(pixel), squares.plane, dtype=dtype, nodata=no_label) as raster:
        raster.write_colormap(1, dict(enumerate(label_colours(legend.words))))
        raster.set_band_description(1, "label")
        raster.update_tags(1, **{f"LABEL_{label}": name for label, name in enumerate(legend.names)})
        _fill(raster, squares, pixel, block_labels, advance)


def write_levels(
    draft: Path, squares: Squares, name: str, metres: BlockValues, pixel: float, advance: Advance
) -> tuple[float, float]:
    """They are written in the cloud's own unit, which is the one that its CRS names. Returns the lowest and highest."""
    ends = []

    def block_levels(block: RasterWindow) -> np.ndarray:
        levels = metres(block) / squares.plane.vertical.size
        if len(known := levels[np.isfinite(levels)]):
            ends.extend([float(known.min()), float(known.max())])
        return np.nan_to_num(levels, nan=NO_LEVEL)

    with _created(draft, squares.extent(pixel), squares.plane, dtype="float32", nodata=NO_LEVEL, predictor=3) as raster:
        raster.set_band_description(1, name)
        raster.set_band_unit(1, squares.plane.vertical.name)
        _fill(raster, squares, pixel, block_levels, advance)
    return min(ends, default=0), max(ends, default=0)


def is_our_raster(path: Path) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"), rasterio.open(path, driver="GTiff") as raster:
            return _SOFTWARE.items() <= raster.tags().items()
    except RasterioIOError:
        return False


@contextmanager
def _created(draft: Path, extent: RasterWindow, plane: Plane, **profile: object) -> Iterator[DatasetWriter]:
    rows, columns = extent.shape
    if rows * columns > MOST_CELLS:
        raise CitysegError(
            f"The clouds span {columns * extent.pixel / 1000:,.0f} by {rows * extent.pixel / 1000:,.0f} km, too much "
            f"for one raster of {extent.pixel:g} m. Export each site apart, or give a larger --resolution."
        )
    width, height = extent.pixel / plane.scale
    profile |= {"tiled": True, "compress": "deflate", "sparse_ok": True, "bigtiff": "if_safer"}
    transform = rasterio.Affine(width, 0, extent.west * width, 0, -height, extent.north * height)
    with (
        warnings.catch_warnings(action="ignore", category=rasterio.errors.NotGeoreferencedWarning),
        rasterio.Env(GDAL_CACHEMAX=_CACHE_BYTES),
        rasterio.open(draft, "w", "GTiff", columns, rows, 1, plane.crs, transform, **profile) as raster,
    ):
        raster.update_tags(**_SOFTWARE)
        yield raster


def _fill(raster: DatasetWriter, squares: Squares, pixel: float, values: BlockValues, advance: Advance) -> None:
    """Write the blocks, close the file and read it back: GDAL does not report a disk that fills as it closes one."""
    extent, blocks, checksums = squares.extent(pixel), squares.blocks(pixel, BLOCK), {}
    for block in blocks:
        place = rasterio.windows.Window(block.west - extent.west, extent.north - block.north, *block.shape[::-1])
        raster.write(cells := values(block)[::-1].astype(raster.dtypes[0], order="C"), 1, window=place)
        checksums[place] = zlib.crc32(cells.data)
        advance(1 / len(blocks))
    raster.close()
    with suppress(RasterioIOError), rasterio.open(Path(raster.name)) as written:
        if all(zlib.crc32(written.read(1, window=place)) == checksum for place, checksum in checksums.items()):
            return
    raise OSError(errno.ENOSPC, "it could not be written whole")
