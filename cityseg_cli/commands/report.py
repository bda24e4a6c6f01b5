"""cityseg report"""

from pathlib import Path
from typing import Annotated

import typer

import cityseg_cli
from cityseg_cli.commands.console import progress, say
from cityseg_cli.commands.options import Columns, Crs, LabelField, Units, Up, ZUnits
from cityseg_cli.errors import CitysegError


def report(
    inputs: Annotated[list[str], typer.Argument(help="Files that segment wrote, folders or globs.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The page to write.", show_default="NAME.html")
    ] = None,
    title: Annotated[str | None, typer.Option(help="The page's heading.", show_default="the file's name")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an earlier page.")] = False,
    truth: Annotated[
        list[str] | None, typer.Option(help="The file, folder or glob with the true codes. Adds scores and errors.")
    ] = None,
    dataset: Annotated[str | None, typer.Option(help="The label scheme of --truth.", show_default="asprs")] = None,
    model: Annotated[
        str | None, typer.Option(help="For --truth: the model that labelled the files.", show_default="the bundled one")
    ] = None,
    objects: Annotated[bool, typer.Option(help="Count and list the objects, as export does.")] = True,
    label_field: LabelField = None,
    units: Units = None,
    z_units: ZUnits = None,
    crs: Crs = None,
    up: Up = None,
    columns: Columns = None,
) -> None:
    """Write one HTML file with a map, a 3D view and tables. It works offline.

    Example: cityseg report tile.cityseg.las -o tile.html
    """
    from cityseg_cli.clouds.paths import find_inputs

    if not truth and (dataset or model or label_field):
        raise CitysegError("--dataset, --model and --label-field are for scoring. Add --truth, or leave them out.")
    clouds = find_inputs(inputs, labelled=True)
    if output is None and len(clouds) > 1:
        raise CitysegError(f"These {len(clouds)} files make one page. Name it with -o, as in -o survey.html.")
    destination = output or clouds[0].with_suffix(".html")
    reading = cityseg_cli.ReadOptions(units, z_units, crs, label_field, columns, up)
    scoring = dataset or "asprs", model or "default"
    with progress("Reading") as advance:
        cityseg_cli.write_report(
            clouds, destination, reading, overwrite, advance, title, truth or (), *scoring, objects
        )
    say(f"Wrote {destination}")
