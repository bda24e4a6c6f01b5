"""cityseg preprocess"""

from pathlib import Path
from typing import Annotated

import typer

from cityseg_cli.commands.cloud_options import Crs, LabelField, Units, ZUnits
from cityseg_cli.commands.console import complain, exit_if_failed, progress, say
from cityseg_cli.errors import CitysegError, explained


def preprocess(
    inputs: Annotated[list[str], typer.Argument(help="Point cloud files, folders or globs.", show_default=False)],
    output: Annotated[Path, typer.Option("--output", "-o", help="The store to add them to.")],
    dataset: Annotated[
        str, typer.Option(help="What the codes mean: a bundled label scheme, or a YAML file.")
    ] = "asprs",
    label_field: LabelField = None,
    units: Units = None,
    z_units: ZUnits = None,
    crs: Crs = None,
) -> None:
    """Prepare labelled clouds for train and eval.

    Example: cityseg preprocess town/ --dataset simulated -o prepared/
    """
    from cityseg_cli.clouds.paths import find_inputs
    from cityseg_cli.clouds.source import ReadOptions, open_cloud
    from cityseg_cli.datasets.prepare import add_to_store, labelled_share
    from cityseg_cli.vocabulary.schemes import Scheme

    sources, scheme, failed = find_inputs(inputs), Scheme.read(dataset), []
    with progress("Preparing", len(sources)) as advance:
        for source in sources:
            try:
                with explained(source):
                    cloud = open_cloud(source, ReadOptions(units, z_units, crs, label_field))
                    prepared = add_to_store(cloud, scheme, output)
            except CitysegError as error:
                complain(error)
                failed.append(source)
            else:
                say(
                    f"Prepared {source}: {prepared.facts.points:,} points, {prepared.facts.voxels:,} voxels, "
                    f"{labelled_share(prepared, scheme):.0%} labelled by the {scheme.path.stem} scheme, "
                    f"read in {cloud.frame.description}"
                )
            advance(1)
    exit_if_failed(failed, len(sources))
