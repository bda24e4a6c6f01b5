"""One map of all the inputs: objects, a raster of labels, or the terrain."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from cityseg_cli.clouds.cloud import Cloud
from cityseg_cli.errors import CitysegError
from cityseg_cli.export import rasters, vectors
from cityseg_cli.export.answers import ExportPoints, answers
from cityseg_cli.export.label_tops import natural_pixel
from cityseg_cli.export.legend import Legend
from cityseg_cli.export.objects.finding import Inventory
from cityseg_cli.export.objects.kinds import Survey
from cityseg_cli.export.plane import Plane
from cityseg_cli.export.request import Advance, Exported, ExportOptions
from cityseg_cli.export.squares import RECORD, Squares
from cityseg_cli.export.style import RASTER_SUFFIXES, write_style, write_terrain_style
from cityseg_cli.files import atomic, check_destination
from cityseg_cli.store.buckets import Buckets

_TERRAIN_PIXELS = (0.5, 1.0, 2.0, 5.0, 10.0)  # metres; the first that is twice the spacing of the points
_CACHES = (".aux.xml", ".ovr")  # the statistics and overviews that a GIS leaves beside a raster


def export_map(
    clouds: Sequence[Cloud], output: Path, legend: Legend, options: ExportOptions, advance: Advance
) -> Exported:
    labels = legend.select(options.keep, options.drop)
    suffix = output.suffix.lower()
    _check_replaceable(output, options.overwrite)
    plane = Plane.shared_by(clouds)
    locatable = vectors.is_on_earth(plane.crs)
    if options.wgs84 and not locatable:
        raise CitysegError(f"{clouds[0].path}: --wgs84 needs to know where on Earth it is. Name its CRS with --crs.")
    wgs84 = locatable and suffix != ".gpkg" if options.wgs84 is None else options.wgs84
    if suffix not in RASTER_SUFFIXES and not any(labels):
        raise CitysegError("Points of no label make no objects. Keep one of the labels.")

    def half(share: float) -> None:
        advance(share / 2)

    notes, totals = [*plane.notes], {}
    with closing(Buckets(RECORD)) as buckets, atomic(output) as draft:
        squares = Squares(buckets, clouds, partial(_answers, legend, labels, options), plane, half)
        notes += [f"{cloud.path} overlaps other inputs. They were mapped as one." for cloud in squares.overlapping]
        if squares.left_out:
            notes.append(f"{squares.left_out:,} points that lie far from the survey were left out.")
        pixel = options.resolution or natural_pixel(squares.spacing)
        if options.terrain:
            if not squares.with_ground:
                raise CitysegError(
                    f"{clouds[0].path}: a terrain model needs the label 'ground' or points of class 2. Segment it with "
                    "that among the --labels, or with no --labels, or name the labels of the ground with --keep."
                )
            pixel = options.resolution or next(size for size in _TERRAIN_PIXELS if size >= 2 * squares.spacing)
            levels = rasters.write_terrain(draft, squares, pixel, half)
            content = f"the terrain in {plane.vertical.name}"
        elif suffix in RASTER_SUFFIXES:
            rasters.write_labels(draft, squares, legend, labels, pixel, half)
            content = "labels" if legend.label_of_code is None else "classes"
        else:
            inventory = Inventory(Survey(squares, legend, pixel, options), labels)
            features, totals = inventory.features(half), inventory.totals
            if wgs84:
                features = vectors.in_wgs84(features, plane.crs, clouds[0].path)
            write = vectors.write_geopackage if suffix == ".gpkg" else vectors.write_geojson
            write(draft, inventory.layers, features, vectors.WGS84 if wgs84 else plane.crs)
            if suffix != ".gpkg" and not locatable:
                notes.append("It is in the cloud's own coordinates, which a GIS reads but a web map does not.")
            content = f"{sum(total.count for total in totals.values()):,} objects"
    if suffix in RASTER_SUFFIXES:
        for cache in _CACHES:
            output.with_name(output.name + cache).unlink(missing_ok=True)
        if not (write_terrain_style(output, *levels) if options.terrain else write_style(output, legend.words)):
            notes.append(f"QGIS will show it in your own style, {output.with_suffix('.qml')}, unless you rename one.")
    summary = f"{content}, from cells of {pixel:g} m, read in {clouds[0].frame.description}"
    return Exported({output: summary}, totals, tuple(notes))


def _answers(legend: Legend, labels: Collection[int], options: ExportOptions, cloud: Cloud) -> Iterator[ExportPoints]:
    """For a terrain model, --keep names the ground, and --drop takes from it."""
    for part in answers(cloud, legend, labels if options.terrain and options.keep is not None else None):
        if options.terrain and options.drop is not None:
            kept = np.isin(part.labels, list(labels))
            yield replace(part, ground_class=part.ground_class & kept, ground_label=part.ground_label & kept)
        else:
            yield part


def _check_replaceable(output: Path, overwrite: bool) -> None:
    suffix = output.suffix.lower()
    is_ours = rasters.is_our_raster if suffix in RASTER_SUFFIXES else vectors.is_our_geojson
    check_destination(output, (suffix,), overwrite, vectors.is_our_geopackage if suffix == ".gpkg" else is_ours)
    if output.exists() and Path(f"{output}-wal").exists():  # SQLite would replay this journal into the new file
        raise CitysegError(f"{output}: another program has it open. Close it there, or choose another -o.")
