"""Exporting labelled or classified clouds. The output's name picks the product."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from cityseg_cli.clouds.opening import open_cloud
from cityseg_cli.clouds.options import COPC_SUFFIX, LAS_SUFFIXES
from cityseg_cli.clouds.paths import find_inputs, without_outputs
from cityseg_cli.errors import CitysegError, explained
from cityseg_cli.export.answers import choose_legend
from cityseg_cli.export.clouds import export_clouds
from cityseg_cli.export.request import ELEVATIONS, Advance, Exported, ExportOptions, flag
from cityseg_cli.export.style import RASTER_SUFFIXES
from cityseg_cli.extras import EXTRAS, missing_modules

_PRODUCTS = {
    "objects": (".gpkg", ".geojson", ".json", ".shp", ".dxf", ".csv"),
    "rasters": RASTER_SUFFIXES,
    "clouds": (*LAS_SUFFIXES, ".ply"),
}
_ONLY_FOR = {
    **dict.fromkeys(("split", "ids", "copc"), ("clouds",)),
    **dict.fromkeys(ELEVATIONS, ("rasters",)),
    "resolution": ("objects", "rasters"),
    **dict.fromkeys(("min_area", "wgs84", "contours", "layer", "footprints"), ("objects",)),
}
_SHAPING_OBJECTS = ("resolution", "min_area", "footprints")  # and so their ids
_DEFAULTS = ExportOptions()


def export(
    inputs: str | Path | Sequence[str | Path],
    output: str | Path,
    options: ExportOptions = _DEFAULTS,
    advance: Advance = lambda _: None,
) -> Exported:
    """Turn files, folders or globs of labelled or classified clouds into objects, a raster, or smaller clouds.

    `output` is a .gpkg, .geojson, .shp, .dxf, .csv, .city.json or .tif for one map of all the inputs, or a cloud's name
    or a folder for clouds.
    `advance` is told each further share of the work that is done.
    """
    product, target = _product(output), Path(output).expanduser()
    options = replace(options, copc=True) if target.name.lower().endswith(COPC_SUFFIX) else options
    _check_options(product, target, options)
    with explained(target):
        found = find_inputs([inputs] if isinstance(inputs, str | Path) else inputs, labelled=True, or_others=True)
        taken = without_outputs(found, target)
        clouds = [open_cloud(path, options.reading) for path in taken]
        legend = choose_legend(clouds, options.classes)
        if product != "clouds":
            from cityseg_cli.export.maps import export_map

            return export_map(clouds, target, legend, options, advance)
        exported = export_clouds(clouds, target, legend, options, advance)
    skipped = (
        f"Skipped {path}: what is in {target} is taken for an earlier export." for path in sorted({*found} - {*taken})
    )
    return replace(exported, notes=(*skipped, *exported.notes))


def _product(output: str | Path) -> str:
    path = Path(output).expanduser()
    for product, suffixes in _PRODUCTS.items():
        if path.suffix.lower() in suffixes:
            return product
    if path.is_dir() or not path.suffix or str(output).endswith(("/", os.sep)):
        return "clouds"
    raise CitysegError(
        f"{output}: cannot export a {path.suffix} file. End the name in .gpkg, .geojson, .shp, .dxf or .csv for "
        "objects, .tif for a raster, and .las, .laz, .copc.laz, .ply or / for clouds."
    )


def _check_options(product: str, output: Path, options: ExportOptions) -> None:
    for name, products in _ONLY_FOR.items():
        if options.ids and name in _SHAPING_OBJECTS:
            continue
        if product not in products and (value := getattr(options, name)) is not None and value is not False:
            suffixes = " or ".join("/" if each == "clouds" else _PRODUCTS[each][0] for each in products)
            raise CitysegError(
                f"{output}: {flag(name)} is only for {' and '.join(products)}. "
                f"Leave it out, or end the name in {suffixes}."
            )
    if options.copc and output.suffix.lower() in _PRODUCTS["clouds"] and not output.name.lower().endswith(COPC_SUFFIX):
        raise CitysegError(f"{output}: viewers know COPC by its name. End it in {COPC_SUFFIX}, or give -o a folder.")
    changes = options.keep is not None or options.drop is not None or options.split or options.ids or options.copc
    if product == "clouds" and not changes:
        raise CitysegError(
            f"{output}: this would only copy the cloud. Add --keep, --drop, --split, --ids or --copc, or end the name "
            "in .gpkg, .geojson or .tif."
        )
    if (product != "clouds" or options.ids) and (missing := missing_modules("export")):
        product = "ids" if options.ids else product
        raise CitysegError(f"{output}: {product} need {', '.join(missing)}. Install them with: {EXTRAS['export'][2]}")
