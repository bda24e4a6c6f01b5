"""The options that several commands share: for reading clouds, and for running the network."""

from functools import partial
from typing import Annotated

import typer

from cityseg_cli.kernels.backends import Backend

_for_reading = partial(typer.Option, rich_help_panel="Reading files")

Inputs = Annotated[list[str], typer.Argument(help="Point cloud files, folders or globs.")]
Units = Annotated[
    str | None,
    _for_reading(
        metavar="UNIT",
        help="Overrides the file's units: metres, feet, us-feet, inches, km, cm, mm, degrees, or metres per unit.",
    ),
]
ZUnits = Annotated[str | None, _for_reading(metavar="UNIT", help="Units of the heights, if they differ.")]
Crs = Annotated[
    str | None, _for_reading("--crs", metavar="CRS", help="Overrides the file's CRS: a code such as EPSG:2263, or WKT.")
]
Up = Annotated[str | None, _for_reading(metavar="AXIS", help="The axis that points up: z, y, x, -z, -y or -x.")]
Columns = Annotated[
    str | None, _for_reading(metavar="NAMES", help="The columns of a text file, such as id,x,y,z,intensity,_,r,g,b.")
]
LabelField = Annotated[
    str | None,
    _for_reading(metavar="NAME", help="The field of class codes, if it is not called classification, class or label."),
]

Model = Annotated[
    str,
    typer.Option("--model", metavar="MODEL", help="A run folder, a weights file, or 'default' for the bundled one."),
]
Device = Annotated[str, typer.Option("--device", metavar="DEVICE", help="auto, cpu, cuda or cuda:N.")]
Conv = Annotated[Backend, typer.Option("--conv", help="The sparse convolution. spconv is an extra.")]
Votes = Annotated[int, typer.Option(min=1, max=8, help="Average this many turned and shifted passes.")]
NoPicture = Annotated[
    bool, typer.Option("--no-picture", help="Compare places by shape and colour, without DINOv2. Less accurate.")
]
