"""The options of every command that runs the network."""

from typing import Annotated

import typer

from cityseg_cli.kernels.backends import Backend

Model = Annotated[
    str,
    typer.Option("--model", metavar="MODEL", help="A run folder, a weights file, or 'default' for the bundled one."),
]
Device = Annotated[str, typer.Option("--device", metavar="DEVICE", help="auto, cpu, cuda or cuda:N.")]
Conv = Annotated[Backend, typer.Option("--conv", help="The sparse convolution. spconv is an extra.")]
Votes = Annotated[int, typer.Option(min=1, max=8, help="Average this many turned and shifted passes.")]
