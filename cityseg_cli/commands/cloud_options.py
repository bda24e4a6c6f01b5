"""The options of every command that reads point clouds. They are the fields of `ReadOptions`."""

from typing import Annotated

import typer

_PANEL = "Reading files"

Units = Annotated[
    str | None,
    typer.Option(
        "--units",
        metavar="UNIT",
        help="Units of the coordinates, whatever the file says: metres, feet, us-feet, cm, mm or degrees.",
        rich_help_panel=_PANEL,
    ),
]
ZUnits = Annotated[
    str | None,
    typer.Option("--z-units", metavar="UNIT", help="Units of the heights, if they differ.", rich_help_panel=_PANEL),
]
Crs = Annotated[
    str | None,
    typer.Option(
        "--crs",
        metavar="CRS",
        help="Coordinate system, whatever the file says: a code such as EPSG:2263, or WKT.",
        rich_help_panel=_PANEL,
    ),
]
LabelField = Annotated[
    str | None,
    typer.Option(
        "--label-field",
        metavar="NAME",
        help="The field that holds class codes, if it is not called classification, class or label.",
        rich_help_panel=_PANEL,
    ),
]
