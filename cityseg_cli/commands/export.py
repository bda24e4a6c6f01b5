"""cityseg export"""

from typing import Annotated

import typer

import cityseg_cli
from cityseg_cli.commands.console import err, out, progress, say
from cityseg_cli.commands.options import Columns, Crs, Units, Up, ZUnits


def export(
    inputs: Annotated[list[str], typer.Argument(help="Segmented or classified clouds: files, folders or globs.")],
    output: Annotated[
        str,
        typer.Option(
            "--output",
            "-o",
            metavar="PATH",
            help="Objects (.gpkg, .geojson, .shp, .dxf, .csv), blocks (.city.json), a raster (.tif), a cloud (.las, "
            ".laz, .copc.laz, .ply) or a folder of clouds.",
        ),
    ],
    keep: Annotated[list[str] | None, typer.Option(metavar="WORDS", help='Only these labels: "roof,car".')] = None,
    drop: Annotated[list[str] | None, typer.Option(metavar="WORDS", help='All but these. "none" is label 0.')] = None,
    split: Annotated[bool, typer.Option("--split", help="Clouds: a folder for each label.")] = False,
    ids: Annotated[bool, typer.Option("--ids", help="Clouds: add the id of each point's object.")] = False,
    copc: Annotated[bool, typer.Option("--copc", help="A folder of clouds: write COPC.")] = False,
    terrain: Annotated[bool, typer.Option("--terrain", help="Rasters: the ground's level in place of labels.")] = False,
    surface: Annotated[bool, typer.Option("--surface", help="Rasters: the level of the highest points.")] = False,
    canopy: Annotated[bool, typer.Option("--canopy", help="Rasters: the height of the vegetation.")] = False,
    above_ground: Annotated[bool, typer.Option("--above-ground", help="Rasters: the height of everything.")] = False,
    contours: Annotated[
        float | None, typer.Option(metavar="INTERVAL", help="Contours in place of objects, in the cloud's own unit.")
    ] = None,
    layer: Annotated[
        str | None, typer.Option(metavar="NAME", help="Objects: only this layer.", show_default="all in a GeoPackage")
    ] = None,
    footprints: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Objects: your own outlines of buildings (.gpkg, .geojson, .shp)."),
    ] = None,
    footprint_id: Annotated[str | None, typer.Option(metavar="FIELD", help="The field that names them.")] = None,
    footprint_layer: Annotated[str | None, typer.Option(metavar="NAME", help="The layer that has them.")] = None,
    resolution: Annotated[
        float | None, typer.Option(metavar="METRES", help="Size of a cell.", show_default="from the point spacing")
    ] = None,
    min_area: Annotated[
        float | None, typer.Option(metavar="M2", help="Leave out smaller objects.", show_default="by label")
    ] = None,
    wgs84: Annotated[
        bool | None,
        typer.Option("--wgs84/--no-wgs84", help="Objects in longitude and latitude.", show_default="only in GeoJSON"),
    ] = None,
    classes: Annotated[bool, typer.Option("--classes", help="Go by the classification, not the labels.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace earlier exports.")] = False,
    units: Units = None,
    z_units: ZUnits = None,
    crs: Crs = None,
    up: Up = None,
    columns: Columns = None,
) -> None:
    """Turn segmented clouds into objects, rasters or smaller clouds. The extension picks the product.

    Examples:

    cityseg export tile.cityseg.las -o tile.gpkg

    cityseg export out/ -o terrain.tif --terrain

    cityseg export tile.cityseg.las -o clean.laz --drop "car,tree"
    """
    from cityseg_cli.reports.tables import plain_table

    kept, dropped = (None if words is None else ",".join(words) for words in (keep, drop))
    reading = cityseg_cli.ReadOptions(units, z_units, crs, columns=columns, up=up)
    options = cityseg_cli.ExportOptions(
        kept,
        dropped,
        split,
        terrain,
        resolution,
        min_area,
        wgs84,
        overwrite,
        reading,
        classes,
        surface=surface,
        canopy=canopy,
        above_ground=above_ground,
        contours=contours,
        layer=layer,
        ids=ids,
        copc=copc,
        footprints=footprints,
        footprint_id=footprint_id,
        footprint_layer=footprint_layer,
    )
    with progress("Exporting") as advance:
        exported = cityseg_cli.export(inputs, output, options, advance)
    for path, content in exported.files.items():
        say(f"Wrote {path}: {content}")
    for note in exported.notes:
        err.print(f"Note: {note}", soft_wrap=True)
    if exported.objects:
        rows = [(label, f"{total.count:,}", f"{total.area:,.1f}") for label, total in exported.objects.items()]
        out.print(plain_table(["Label"], ["Objects", "Area, m²"], rows))
